"""Events as the steps of the driven filter, and the change of time by a piecewise-linear factor.

The hidden rate moves only at events, so to multiply it by a factor is to run the clock at that factor's speed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from .dead_paths import Merger, delayed
from .driven_filter import CLOSE, EVENT, PAUSE
from .holes import Holes
from .intervals import END, FROM, LEFT, OPENS, RIGHT, START, TO, edge_rates


@dataclass(frozen=True, eq=False)
class Steps:
    """Each step lies in one of the `intervals`, and stops at an event, at a probe or at the end of its interval.

    The first `warm` steps are the history, up to the start. `probes` are the steps that stop at the probes.
    The `gaps` leave out dead time, and `alive` is the share of the rate that is not dead at each step's end.
    """

    intervals: Floats
    ends: Floats
    gaps: Floats
    kinds: Floats
    rows: Ints
    warm: int
    probes: Ints
    alive: Floats | float = 1.0

    @cached_property
    def events(self) -> Ints:
        """The steps that stop at a scored event."""
        return self.warm + np.flatnonzero(self.kinds[self.warm :] == EVENT)

    @property
    def constant(self) -> float:
        """What the events' live shares add to the log-likelihood."""
        return float(np.log(np.broadcast_to(self.alive, self.gaps.shape)[self.events]).sum())

    @cached_property
    def owners(self) -> tuple[Ints, np.ndarray]:
        """For each scored step, the event that takes it; and whether it is of the empty stretch before a close."""
        kinds = self.kinds[self.warm :]
        stops = np.flatnonzero(kinds != PAUSE)
        empty = np.repeat(kinds[stops] == CLOSE, np.diff(stops, prepend=-1))
        return np.maximum(np.cumsum(kinds == EVENT) - (kinds == EVENT) - empty, 0), empty

    @cached_property
    def places(self) -> dict[str, Floats]:
        """Where each step lies between two nodes of the factor. The history takes the factor of the start."""
        start, end, first, last = (self.intervals[self.rows, column] for column in (START, END, FROM, TO))
        slope = (last - first) / (end - start)
        return {
            "left": self.intervals[self.rows, LEFT],
            "right": self.intervals[self.rows, RIGHT],
            "middle": first + slope * np.maximum(self.ends - self.gaps / 2 - start, 0),
            "last": np.minimum(first + slope * np.maximum(self.ends - start, 0), last),
        }


def cut_steps(
    times: Floats,
    history: Floats,
    intervals: Floats,
    probes: Floats | None = None,
    *,
    probes_last: bool = False,
    merger: Merger | None = None,
) -> Steps:
    """`probes` are increasing times within the intervals. They come before an event that they tie with, or last."""
    probes, start = np.empty(0) if probes is None else probes, intervals[0, START]
    closing = np.where(np.append(intervals[1:, OPENS], 1), CLOSE, PAUSE)
    inner = [(probes, PAUSE), (times, EVENT)][:: -1 if probes_last else 1]
    parts: list[tuple[Any, Any]] = [(history, EVENT), ([start] * (len(history) > 0), PAUSE)]
    warm = len(history) + (len(history) > 0)
    parts += [*inner, (intervals[:, END], closing)]
    ends = np.concatenate([part for part, _ in parts])
    order = np.argsort(ends, kind="stable")
    ends, kinds = ends[order], np.concatenate([np.full(len(part), kind, float) for part, kind in parts])[order]
    rows = np.searchsorted(intervals[:, END], ends)
    before = np.append(ends[0] if warm else start, ends[:-1])
    before[warm:] = np.maximum(before[warm:], intervals[rows[warm:], START])
    first = warm + len(times) * probes_last
    found = np.flatnonzero((order >= first) & (order < first + len(probes)))
    steps = Steps(intervals, ends, ends - before, kinds, rows, warm, found)
    if merger is None:
        return steps
    holes = Holes(merger, ends, intervals, real=(kinds == EVENT) & (np.arange(len(ends)) >= warm))
    (before, after), lengths = holes.shares, holes.lengths
    return replace(steps, gaps=np.maximum(steps.gaps - np.append(0, (after[0] * lengths)[:-1]), 0), alive=1 - before[0])


def changed(gaps: Any, places: Mapping[str, Any], factors: Any) -> tuple[Any, Any]:
    """The gaps in changed time, and the factor at their ends, from its nodes' values. In numpy or PyTensor."""
    left, right = (factors[places[side].astype("int64")] for side in ("left", "right"))
    return gaps * (left + places["middle"] * (right - left)), left + places["last"] * (right - left)


class Clock:
    """The changed time under a factor with these nodes, on these intervals. It starts at 0 and stops at closures."""

    def __init__(self, intervals: Floats, factors: Floats) -> None:
        self._intervals, lengths = intervals, intervals[:, END] - intervals[:, START]
        self._factors = edge_rates(intervals, factors)
        self._first, last = self._factors.T
        self._slopes = (last - self._first) / lengths
        self.edges = np.append(0, np.cumsum(lengths * (self._first + last) / 2))

    def merged(self, waits: Floats, segment: int, merger: Merger) -> Floats:
        """The times of a segment's events, from the changed time between them, which dead time does not count in."""
        rows = np.cumsum(self._intervals[:, OPENS]) == segment + 1
        return delayed(np.array(waits), self._intervals[rows], self._factors[rows], merger)

    def read(self, times: Floats) -> tuple[Floats, Floats]:
        """The changed time and the factor at times within the intervals."""
        rows = np.minimum(np.searchsorted(self._intervals[:, END], times), len(self._intervals) - 1)
        since = times - self._intervals[rows, START]
        factor = self._first[rows] + self._slopes[rows] * since
        return self.edges[rows] + since * (self._first[rows] + factor) / 2, factor

    def invert(self, readings: Floats) -> Floats:
        """The times of increasing readings above zero. Those that round to one float are moved apart."""
        rows = np.searchsorted(self.edges, readings) - 1
        since, first = readings - self.edges[rows], self._first[rows]
        root = np.sqrt(np.maximum(first**2 + 2 * self._slopes[rows] * since, 0))
        times = self._intervals[rows, START] + 2 * since / (first + root)
        ticks = np.spacing(np.abs(self._intervals[:, [START, END]]).max()) * np.arange(len(times))
        times = np.maximum.accumulate(times - 2 * ticks) + 2 * ticks
        closes = self._intervals[np.append(self._intervals[1:, OPENS], 1) > 0, END]
        return times[times < closes[np.searchsorted(closes, self._intervals[rows, END])]]
