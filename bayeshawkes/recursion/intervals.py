"""The table that tells the recursion when the market is open and what the baseline does there.

Each row is a stretch of time on which the baseline is linear. It lies between two nodes, and the baseline
is `(1 - f) * rates[LEFT] + f * rates[RIGHT]`, where `f` runs from `FROM` at `START` to `TO` at `END`. A row
with `OPENS` set begins a segment, and forgets all excitation. Events before the first row are history:
they excite, and are not scored. An event on the edge between two rows belongs to the earlier one.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints

START, END, OPENS, LEFT, RIGHT, FROM, TO = range(7)


def checked_knots(knots: ArrayLike) -> Floats:
    knots = np.asarray(knots, dtype=float)
    if knots.ndim != 1 or not np.all(np.isfinite(knots)) or np.any(np.diff(knots) <= 0):
        raise ValueError("knots must be a list of finite, increasing seconds.")
    return knots


def cut_intervals(segments: Floats, knots: Floats, left: Ints | None = None, right: Ints | None = None) -> Floats:
    """Cut the segments at the knots. The baseline is flat beyond the outer knots.

    The interval after knot `j` lies between nodes `left[j]` and `right[j]`; by default, `j` and `j + 1`.
    """
    edges = np.union1d(segments, knots)
    start, end = edges[:-1], edges[1:]
    segment = np.searchsorted(segments[:, 0], start, "right") - 1
    inside = (segment >= 0) & (end <= segments[segment, 1])
    start, end, segment = start[inside], end[inside], segment[inside]
    intervals = np.zeros((len(start), 7))
    intervals[:, START], intervals[:, END], intervals[:, OPENS] = start, end, start == segments[segment, 0]
    if len(knots) > 1:
        knot = np.clip(np.searchsorted(knots, start, "right") - 1, 0, len(knots) - 2)
        intervals[:, LEFT] = knot if left is None else left[knot]
        intervals[:, RIGHT] = knot + 1 if right is None else right[knot]
        fractions = (intervals[:, [START, END]] - knots[knot, None]) / np.diff(knots)[knot, None]
        intervals[:, [FROM, TO]] = np.clip(fractions, 0, 1)
    return intervals


@register_jitable
def fraction_at(interval: Floats, time: Any) -> Any:
    """`f` at a time on a row. From Python, also at one time on each of several rows, given as columns."""
    share = (time - interval[START]) / (interval[END] - interval[START])
    return (1 - share) * interval[FROM] + share * interval[TO]


def split_intervals(intervals: Floats, times: Floats) -> Floats:
    """The same baseline, with the rows also cut at these times."""
    inside = times[(times > intervals[0, START]) & (times < intervals[-1, END])]
    starts = np.union1d(
        intervals[:, START], inside[inside < intervals[np.searchsorted(intervals[:, START], inside) - 1, END]]
    )
    whole = intervals[np.searchsorted(intervals[:, START], starts, "right") - 1]
    cut = whole.copy()
    cut[:, START], cut[:-1, END] = starts, np.minimum(whole[:-1, END], starts[1:])
    cut[:, OPENS] *= starts == whole[:, START]
    cut[:, [FROM, TO]] = fraction_at(whole.T, cut[:, [START, END]].T).T
    return cut


def intervals_until(intervals: Floats, time: float) -> Floats:
    """The rows up to `time`, the last one cut short."""
    if time < intervals[-1, END]:
        intervals = split_intervals(intervals, np.array([time]))
    return intervals[intervals[:, START] < time]


def stretches_of(intervals: Floats) -> Floats:
    """The (start, end) of each segment."""
    opens = intervals[:, OPENS] > 0
    return np.column_stack([intervals[opens, START], intervals[np.append(opens[1:], True), END]])


def edge_rates(intervals: Floats, rates: Floats) -> Floats:
    """The baseline at the start and the end of each row, (..., rows, 2), for rates on the last axis."""
    left, right = (rates[..., intervals[:, [column]].astype(np.int64)] for column in (LEFT, RIGHT))
    return left + intervals[:, [FROM, TO]] * (right - left)


def exposures(intervals: Floats, nodes: int) -> Floats:
    """The integral of each node's hat function over the open hours, in seconds."""
    length, middle = intervals[:, END] - intervals[:, START], intervals[:, [FROM, TO]].mean(axis=1)
    left = np.bincount(intervals[:, LEFT].astype(np.int64), length * (1 - middle), nodes)
    return left + np.bincount(intervals[:, RIGHT].astype(np.int64), length * middle, nodes)
