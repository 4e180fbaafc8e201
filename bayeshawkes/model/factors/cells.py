"""The open time in cells, in each of which every factor is constant, as `recursion/exposure.py` takes them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...arrays import Floats, Ints
from ...events import Events
from ...recursion.holes import Holes
from ...recursion.intervals import END, LEFT, OPENS, RIGHT, START, fraction_at
from .factor import Factor, Moments

MOST_CELLS = 40_000_000
TOO_MANY = f"These factors cut the record more than {MOST_CELLS:,} times: take fewer steps or events."


def last_events(times: Floats, types: Floats, segments: Floats, at: Floats) -> Moments:
    """The last of these events before each time, within its segment. History leads into the first."""
    since = np.append(-np.inf, segments[:-1, 1])[np.searchsorted(segments[:-1, 1], at)]
    last = np.searchsorted(times, at)
    before, kinds = np.append(-np.inf, times)[last], np.append(0, types if len(types) else 0 * times).astype(int)[last]
    return Moments(at, np.where(before > since, at - before, np.inf), kinds)


def _numbered(columns: Sequence[Any]) -> tuple[Ints, Ints]:
    """A number for each distinct row of these columns, and a row that has each."""
    numbers = np.zeros(len(columns[0]), int)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(distinct) + codes)[0]
    examples = np.empty(numbers.max() + 1, int)
    examples[numbers] = np.arange(len(numbers))
    return numbers, examples


class Cells:
    """`times` are the process's, history first; those that are not `real` only probe. `windows` are their openings.

    Cells that agree in every factor's level, in their window and in what is dead share a combination.
    """

    def __init__(
        self,
        process: Any,
        factors: Sequence[Factor],
        times: Floats,
        types: Floats,
        holes: Holes | None,
        real: np.ndarray,
    ) -> None:
        events: Events = process.events
        intervals, segments, names = process.data["intervals"], process.segments, process.type_names
        self.times, self._intervals, self._nodes, self._true = times, intervals, process.layout.nodes, process.intervals
        live = times + holes.rests if holes else times
        gaps = np.minimum(np.diff(times[real], append=np.inf), np.diff(segments).max())
        cuts = [intervals[:, [START, END]].ravel(), times, live, *(factor.cuts(events, segments) for factor in factors)]
        if sum(np.sum(gaps > lag) for factor in factors for lag in factor.lags or ()) > MOST_CELLS:
            raise ValueError(TOO_MANY)
        cuts += [times[real][gaps > lag] + lag for factor in factors for lag in factor.lags or ()]
        if sum(map(len, cuts)) > MOST_CELLS:
            raise ValueError(TOO_MANY)
        edges = np.unique(np.concatenate(cuts))
        rows = np.searchsorted(intervals[:, START], edges[:-1], "right") - 1
        inside = (rows >= 0) & (edges[1:] <= intervals[rows, END])
        starts, self._ends, self._rows = edges[:-1][inside], edges[1:][inside], rows[inside]
        self.lengths, self.past = self._ends - starts, int(np.searchsorted(times, intervals[0, START]))

        # The cells' middles, and then the times after the history.
        at = np.concatenate([starts + self.lengths / 2, times[self.past :]])
        moments = last_events(times[real], types[real] if len(types) else types, segments, at)
        places = [factor.places(events, moments, names) for factor in factors]
        windows = np.searchsorted(process.windows.opens[1:], at, "right") if process.windows else np.zeros(len(at), int)
        dead = np.zeros((max(len(names), 1), len(at)))
        if holes:
            last = np.searchsorted(times, starts, "right") - 1
            hidden = np.flatnonzero((last >= 0) & (starts < live[last]))
            dead[:, hidden] = holes.shares[1][:, last[hidden]]
        numbers, examples = _numbered([*places, windows, *(dead if holes else ())])
        self.levels, self.at_times = numbers[: len(starts)], numbers[len(starts) :]
        self.places, self.windows, self.alive = (
            [x[examples] for x in places],
            windows[examples],
            1 - dead.take(examples, 1),
        )
        self.seconds = np.bincount(self.levels, self.lengths, len(examples))

        opens = (starts == intervals[self._rows, START]) & (intervals[self._rows, OPENS] > 0)
        entered = np.searchsorted(live if names else times, starts, "right")
        since = np.append(-np.inf, segments[:, 1])[np.searchsorted(segments[:, 1], starts, "right")]
        first = np.where(opens, np.searchsorted(times, since, "right"), np.roll(entered, 1))
        window = np.where(opens, windows[: len(starts)], -1)
        self.table = np.column_stack([starts, self.lengths, self.levels, first, entered, window])

    @cached_property
    def hats(self) -> Any:
        """The integral of each node's hat function over each cell; sparse, (cells, nodes)."""
        interval, count = self._intervals.T[:, self._rows], len(self.lengths)
        right = self.lengths * fraction_at(interval, self._ends - self.lengths / 2)
        seconds, nodes = np.column_stack([self.lengths - right, right]), interval[[LEFT, RIGHT]].T.astype(int)
        return csr_array((seconds.ravel(), nodes.ravel(), 2 * np.arange(count + 1)), shape=(count, self._nodes))

    @cached_property
    def hats_by_level(self) -> Floats:
        """Rows of a combination, a node, and the integral of its hat function over that combination's cells."""
        count = len(self.lengths)
        member = csr_array((np.ones(count), self.levels, np.arange(count + 1)), shape=(count, len(self.seconds)))
        total = (member.T @ self.hats).tocoo()
        return np.column_stack([total.row, total.col, total.data])

    @cached_property
    def owners(self) -> Ints:
        """What gets each cell's compensator: the next time in its segment, or else (numbered after) its close."""
        closes = np.flatnonzero(np.append(self._true[1:, OPENS], 1))
        close, following = closes[np.searchsorted(closes, self._rows)], np.searchsorted(self.times, self._ends)
        within = np.append(self.times, np.inf)[following] <= self._true[close, END]
        return np.where(within, following, len(self.times) + close)
