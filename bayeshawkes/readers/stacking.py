"""Sequences or instruments that a table lists one after another, under a column whose name we do not know."""

import itertools
import re
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays import Ints
from ..events.clock import Trades
from ..events.layout import option
from .cells import sample
from .headings import has_word, words


class Runs:
    """Where the value changes, for each column that keeps its value from row to row."""

    def __init__(self, head: pa.Table) -> None:
        self.rows = 0
        self._examples = {
            name: values[0]
            for name in head.column_names
            if (values := sample(head[name])) and _may_name_sequences(name, values)
        }
        self._starts: dict[str, list[Ints]] = {name: [np.empty(0, np.int64)] for name in self._examples}
        self._last: pa.Table | None = None

    @property
    def columns(self) -> list[str]:
        return list(self._starts)

    def add(self, table: pa.Table) -> None:
        """Take in the table's next rows."""
        for name in self.columns if table.num_rows else []:
            cells = table[name]
            if self._last is not None:
                cells = pa.chunked_array([*self._last[name].chunks, *cells.chunks])
            changed = pc.not_equal(cells[1:], cells[:-1])
            if not pc.any(changed).as_py():
                continue
            starts = np.flatnonzero(changed.fill_null(False).to_numpy()) + self.rows + (self._last is None)
            if len(starts) > 1000 + table.num_rows / 2:
                del self._starts[name]
            else:
                self._starts[name].append(starts)
        if table.num_rows:
            self.rows, self._last = self.rows + table.num_rows, table[-1:]

    def restart(self, trades: Trades, kept: NDArray[np.bool_], groups: Ints | None) -> str | None:
        """Why to refuse, if time starts again where a column changes. `trades` are the rows that were `kept`."""
        if not self._starts:
            return None
        stamps = trades.stamps
        falls, rises = stamps[1:] < stamps[:-1], stamps[1:] > stamps[:-1]
        if not falls.any() or not rises.any():
            return None
        for name, blocks in self._starts.items():
            starts = np.unique(np.r_[0, np.searchsorted(np.flatnonzero(kept), np.concatenate(blocks))])
            starts = starts[starts < len(stamps)]
            turns = min(steps.sum() - steps[starts[1:] - 1].sum() for steps in (falls, rises))
            if turns > 0.05 * len(stamps) or _follows_sides(trades, starts):
                continue
            low, high = np.minimum.reduceat(stamps, starts), np.maximum.reduceat(stamps, starts)
            shared = np.minimum(high[1:], high[:-1]) - np.maximum(low[1:], low[:-1])
            over = shared > np.minimum((high - low)[1:], (high - low)[:-1]) // 4
            if groups is not None:
                over &= groups[starts[1:]] == groups[starts[:-1]]
            lengths = np.diff(np.r_[starts, len(stamps)])
            if lengths[np.r_[over, False] | np.r_[False, over]].sum() >= len(stamps) / 2:
                example = shlex.quote(f"{name}={self._examples[name]}")
                return (
                    f"the time starts again where column {name} changes, so it holds several sequences or "
                    f"instruments: choose one with where= (--where {example}), keep them apart with "
                    f"read_instruments (--instrument {shlex.quote(name)}), or lay them over each other "
                    f"with {option('pool')}"
                )
        return None


def _may_name_sequences(name: str, values: list[str]) -> bool:
    """Not a side or a type; nor a measure with decimals, by which a table may be sorted."""
    if has_word(name, ".*type|kind|action|event|mark|dim|dimension|.*side") and words(name)[-1] not in (
        "id",
        "idx",
        "index",
        "no",
    ):
        return False
    if any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", value) for value in values):
        return False
    return sum(one != other for one, other in itertools.pairwise(values)) < len(values) / 2


def _follows_sides(trades: Trades, starts: Ints) -> bool:
    return trades.sides is not None and np.array_equal(np.flatnonzero(np.diff(trades.sides)) + 1, starts[1:])
