"""Where the dead time of merged events lies, as the arrays that the loops take."""

from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats
from ..events import Events
from .dead_paths import Merger
from .intervals import END, LEFT, OPENS, RIGHT, START, fraction_at, stretches_of


def merger_of(events: Events, typed: bool = False) -> Merger | None:
    if events.merging is None:
        return None
    return events.resolution, np.array([0.0, *(events.merging.within_type if typed else events.merging.overall)])


class Holes:
    """The dead time after each of the increasing `times`. It ends with the tick, or at a close; history has none.

    Times that are not `real` only probe it. With `types`, each of `count` types has its own dead share.
    """

    def __init__(
        self,
        merger: Merger,
        times: Floats,
        intervals: Floats,
        types: Floats | None = None,
        count: int = 1,
        real: np.ndarray | None = None,
    ) -> None:
        (self.tick, self._shares), self.times, self.intervals = merger, times, intervals
        self.types, self.count = types, count
        self._real = (times >= intervals[0, START]) & (True if real is None else real)
        closes = stretches_of(intervals)[:, 1]
        self._segments = np.minimum(np.searchsorted(closes, times), len(closes) - 1)
        ticks = np.floor(times / self.tick)
        # Late in a long record, a float is coarser than a nanosecond, and equal stamps are one float apart.
        tied = (np.diff(ticks) == 0) | ((np.diff(times) <= np.spacing(times[1:])) & self._real[1:] & self._real[:-1])
        new = np.append(True, ~tied | (np.diff(self._segments) > 0))[: len(times)]
        self._firsts = np.maximum.accumulate(np.arange(len(times)) * new)
        seen = self._seen(self._real)
        self.ties = np.empty(0) if types is None else np.append(np.flatnonzero(seen - self._real), np.inf)
        ends = np.minimum((ticks + 1) * self.tick, closes[self._segments])
        self.rests = np.clip(ends - times, 0, self.tick) * (seen > 0)
        """The dead seconds from each time on."""
        self.lengths = np.minimum(self.rests, np.diff(times, append=np.inf))
        """Those of them before the next time."""

    def _seen(self, chosen: np.ndarray) -> Any:
        """The chosen events so far in each time's tick, itself included."""
        total = np.cumsum(chosen)
        return total - (total - chosen)[self._firsts]

    @cached_property
    def shares(self) -> tuple[Floats, Floats]:
        """Each type's dead share just before each time, and just after it; (types, times)."""
        mine = [self._real & (True if self.types is None else self.types == kind) for kind in range(self.count)]
        seen, most = np.array([self._seen(chosen) for chosen in mine]), len(self._shares) - 1
        # An event was seen, so its intensity was not all dead, even if rounding has put one too many in its tick.
        return self._shares[np.minimum(seen, most) - np.array(mine)], self._shares[np.minimum(seen, most)]

    def _own(self, table: Floats) -> Floats:
        return table[0] if self.types is None else table[self.types.astype(int), np.arange(len(self.times))]

    @cached_property
    def constant(self) -> float:
        """The sum over the events of the log of the share that was alive."""
        return float(np.log1p(-self._own(self.shares[0])[self._real]).sum())

    @cached_property
    def scoring(self) -> Floats:
        """The table of a `Dead` for a gradient. With types, each event's own part of the share lasts its tick."""
        before, after = map(self._own, self.shares)
        return np.array([self.lengths, after] if self.types is None else [self.rests, after - before])

    @cached_property
    def tracing(self) -> list[Floats]:
        """The table of a `Dead` for each type's trace."""
        return [np.array([self.lengths, x]) for x in self.shares[1]]

    @cached_property
    def closing(self) -> tuple[Any, Any]:
        """The last time of each segment that has any, and the row that closes that segment."""
        last = np.flatnonzero(np.diff(self._segments, append=np.inf))
        return last, np.flatnonzero(np.append(self.intervals[1:, OPENS], 1))[self._segments[last]]

    def hats(self, nodes: int) -> Any:
        """The integral of each node's hat function over each time's `lengths`; sparse, (times, nodes)."""
        from scipy.sparse import csr_array

        which = np.flatnonzero(self.lengths)
        start, left = self.times[which], self.lengths[which]
        found: list[tuple] = []
        rows = np.searchsorted(self.intervals[:, END], start)
        while not found or len(which):  # Dead time can run on over a knot.
            interval = self.intervals.T[:, rows]
            length = np.minimum(left, interval[END] - start)
            right = length * fraction_at(interval, start + length / 2)
            found += [(length - right, which, interval[LEFT]), (right, which, interval[RIGHT])]
            more = (length < left) & (rows + 1 < len(self.intervals))
            which, start, left, rows = which[more], interval[END][more], (left - length)[more], rows[more] + 1
        seconds, events, places = map(np.concatenate, zip(*found, strict=True))
        return csr_array((seconds, (events, places.astype(int))), shape=(len(self.times), nodes))
