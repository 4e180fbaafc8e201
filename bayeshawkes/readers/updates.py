"""The columns that hold states: every row with a value sets one, whether or not it is an event."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..events.layout import listing
from ..events.states import MAX_LABELS, State, after_ticks
from .cells import Cells, as_text, by_value, numbers
from .labels import EMPTY, NO_VALUE, Labels
from .trade_table import rows_by

_NO_NUMBER = ("", "na", "nan", "none", "-")


@dataclass(frozen=True)
class Updates:
    """The rows of one table that may set states, in its own order."""

    stamps: Ints
    values: Mapping[str, Floats]
    """For each state: numbers or codes of labels, with NaN where a row has none."""
    instruments: NDArray[np.int32] | None
    sequences: NDArray[np.int32] | None

    def __getitem__(self, rows: NDArray) -> Self:
        arrays = {name: x[rows] for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **arrays, values={name: x[rows] for name, x in self.values.items()})


def split_updates(tables: Iterable[Updates], by: Literal["instruments", "sequences"]) -> dict[int, list[Updates]]:
    """The updates of each code, and none for any other."""
    found = defaultdict(list)
    for table in tables:
        codes = getattr(table, by)
        for rows in rows_by(codes) if len(codes) else ():
            found[int(codes[rows[0]])].append(table[rows])
    return found


def state_values(
    cells: Cells, name: str, known: dict[str, Labels | None], decimal: str | None, categories: Sequence[str] = ()
) -> Floats:
    """Numbers if every filled cell is one, and else codes. `known` has each state's labels so far, or None."""
    cells = pc.if_else(cells, "True", "False") if cells.type == "bool" else cells
    values = np.full(len(cells), np.nan) if categories else numbers(cells, decimal)[0]
    values[np.isinf(values)] = np.nan
    others = set(as_text(cells.filter(np.isnan(values))).unique().to_pylist())
    words = sorted(
        x for x in others if x.lower().lstrip("+-") not in (*_NO_NUMBER, "inf") and not NO_VALUE.fullmatch(x)
    )
    if not words and np.isnan(values).all():
        return values
    if words and (values % 1 > 0).any():
        raise ValueError(f"column {name} holds numbers, and also {listing(map(repr, words), 3)}: mend those cells")
    remedy = "group them, or write numbers as plain numbers"
    fresh = Labels("label", MAX_LABELS, f"state {name}", remedy, tuple(categories)) if words else None
    if (labels := known.setdefault(name, fresh)) is None:
        if words:
            raise ValueError(f"column {name} holds {listing(map(repr, words), 3)} here, and numbers in earlier files")
        return values
    codes = by_value(cells, lambda texts: map(labels.code, texts), np.int32)
    return np.where(codes == EMPTY, np.nan, codes)


def place_states(
    updates: Iterable[Updates], labels: Mapping[str, Labels | None], stamps: Ints, times: Floats, origin: int, tick: int
) -> dict[str, State]:
    """The states on the axis of the events with these sorted `stamps`, which were jittered to `times`."""
    found = defaultdict(list)
    for each in updates:
        for name, values in each.values.items():
            found[name].append((each.stamps[filled := ~np.isnan(values)], values[filled]))
    states = {}
    for name, parts in found.items():
        own, values = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(own, kind="stable")
        own, values, names = own[order], values[order], list[str]()
        if (coded := labels.get(name)) is not None:
            places, names = coded.sorted_codes(values.astype(np.int64))
            values = places.astype(float)
        ticks, event_ticks = (own - origin) // tick, (stamps - origin) // tick
        states[name] = after_ticks(ticks, values, names, times, event_ticks, tick / 1e9)
    return states
