"""Columns that hold the time from one event to the next, in place of the time itself."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..arrays import Floats
from ..events.layout import option
from .cells import Cells, numbers
from .headings import names_gaps, names_time, unit_in
from .options import Layout
from .sources import Block
from .stamps import kind_of, read_stamps


def refuse_gaps(cells: Cells, name: str, layout: Layout) -> None:
    """Sorted as if they were times, gaps would pile up near zero and look like strong excitation."""
    named = names_gaps(name) or (name.lower() == "dt" and kind_of(cells) == "number")
    if not named and (layout.time is not None or names_time(name)):
        return
    if pa.types.is_duration(cells.type):
        cells = cells.cast(pa.int64())
    elif kind_of(cells) not in (("number", "epoch") if named else ("number",)):
        return
    values = numbers(cells[:5000], layout.decimal)[0]
    steps = np.diff(values := values[np.isfinite(values)])
    turns = min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0))
    if named and (turns or (len(steps) < 5 and (steps < 0).any())):
        evidence = "its name says so"
    elif turns > 0.25 * np.count_nonzero(steps) and _crowd_at_zero(values):
        evidence = "its values are in no order and crowd near zero"
    else:
        return
    raise ValueError(
        f"column {name} holds gaps between events, not times ({evidence}): sum them with {option('gaps')}, "
        "or take them as times with gaps=False (--no-gaps)"
    )


def summed(blocks: Iterable[Block], name: str, layout: Layout, row_word: str) -> Iterator[Block]:
    """The blocks with the elapsed time in place of each gap. No row may have been filtered out before."""
    elapsed = 0
    for table, rows in blocks:
        if not len(rows):
            continue
        unit = None if kind_of(table[name]) == "clock" else layout.unit or unit_in(name) or "s"
        stamps = read_stamps([table[name]], [name], replace(layout, unit=unit, date=None))
        if len(bad := np.flatnonzero(stamps.values < 0)) or stamps.dated:
            where = f"{row_word} {rows[bad[0] if len(bad) else 0]}"
            raise ValueError(f"{option('gaps')} needs a length of time in every row of {name}, and {where} has none")
        if elapsed + stamps.values.sum(dtype=float) > 2**62:
            raise ValueError(f"the gaps in {name} add up to over a century: give their {option('unit')}")
        times = elapsed + np.cumsum(stamps.values)
        elapsed = int(times[-1])
        yield table.set_column(table.column_names.index(name), name, pa.array(times, pa.duration("ns"))), rows


def _crowd_at_zero(values: Floats) -> bool:
    """Shuffled times fill their range evenly, or in bursts. Gaps fill its lowest third, and thin out smoothly."""
    least, tenth, quarter, most = np.quantile(values, [0, 0.1, 0.25, 0.97], method="lower")
    if len(values) >= 50 and least >= 0 and 1.5 * tenth <= quarter < most / 50:
        return True  # The gaps within bursts, which span decades below those between them.
    values = np.sort(values[values <= 4 * np.quantile(values, 0.9)])  # A stray stamp must not set the range.
    if (count := len(values)) < 10 or values[0] < 0:
        return False
    low = np.count_nonzero(values < values[-1] / 3)
    holes = np.sort(np.diff(np.unique(values[count * 7 // 10 : count * 19 // 20 + 1])))
    bursts = holes[len(holes) * 3 // 4 :].sum() > 0.93 * holes.sum() and len(holes) > 3
    return bool(low > 0.6 * count and low - count / 3 > 3 * np.sqrt(2 * count / 9) and not bursts)
