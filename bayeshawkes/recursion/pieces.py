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


def cut_pieces(segments: Floats, knots: Floats, left: Ints | None = None, right: Ints | None = None) -> Floats:
    """Cut the segments at the knots. The baseline is flat beyond the outer knots.

    The interval after knot `j` lies between nodes `left[j]` and `right[j]`; by default, `j` and `j + 1`.
    """
    edges = np.union1d(segments, knots)
    start, end = edges[:-1], edges[1:]
    segment = np.searchsorted(segments[:, 0], start, "right") - 1
    inside = (segment >= 0) & (end <= segments[segment, 1])
    start, end, segment = start[inside], end[inside], segment[inside]
    pieces = np.zeros((len(start), 7))
    pieces[:, START], pieces[:, END], pieces[:, OPENS] = start, end, start == segments[segment, 0]
    if len(knots) > 1:
        interval = np.clip(np.searchsorted(knots, start, "right") - 1, 0, len(knots) - 2)
        pieces[:, LEFT] = interval if left is None else left[interval]
        pieces[:, RIGHT] = interval + 1 if right is None else right[interval]
        fractions = (pieces[:, [START, END]] - knots[interval, None]) / np.diff(knots)[interval, None]
        pieces[:, [FROM, TO]] = np.clip(fractions, 0, 1)
    return pieces


@register_jitable
def fraction_at(piece: Floats, time: Any) -> Any:
    """`f` at a time on a row. From Python, also at one time on each of several rows, given as columns."""
    share = (time - piece[START]) / (piece[END] - piece[START])
    return (1 - share) * piece[FROM] + share * piece[TO]


def split_pieces(pieces: Floats, times: Floats) -> Floats:
    """The same baseline, with the rows also cut at these times."""
    inside = times[(times > pieces[0, START]) & (times < pieces[-1, END])]
    starts = np.union1d(pieces[:, START], inside[inside < pieces[np.searchsorted(pieces[:, START], inside) - 1, END]])
    whole = pieces[np.searchsorted(pieces[:, START], starts, "right") - 1]
    parts = whole.copy()
    parts[:, START], parts[:-1, END] = starts, np.minimum(whole[:-1, END], starts[1:])
    parts[:, OPENS] *= starts == whole[:, START]
    parts[:, [FROM, TO]] = fraction_at(whole.T, parts[:, [START, END]].T).T
    return parts


def pieces_until(pieces: Floats, time: float) -> Floats:
    """The rows up to `time`, the last one cut short."""
    if time < pieces[-1, END]:
        pieces = split_pieces(pieces, np.array([time]))
    return pieces[pieces[:, START] < time]


def stretches_of(pieces: Floats) -> Floats:
    """The (start, end) of each segment."""
    opens = pieces[:, OPENS] > 0
    return np.column_stack([pieces[opens, START], pieces[np.append(opens[1:], True), END]])


def edge_rates(pieces: Floats, rates: Floats) -> Floats:
    """The baseline at the start and the end of each row, (..., rows, 2), for rates on the last axis."""
    left, right = (rates[..., pieces[:, [column]].astype(np.int64)] for column in (LEFT, RIGHT))
    return left + pieces[:, [FROM, TO]] * (right - left)


def exposures(pieces: Floats, nodes: int) -> Floats:
    """The integral of each node's hat function over the open hours, in seconds."""
    length, middle = pieces[:, END] - pieces[:, START], pieces[:, [FROM, TO]].mean(axis=1)
    left = np.bincount(pieces[:, LEFT].astype(np.int64), length * (1 - middle), nodes)
    return left + np.bincount(pieces[:, RIGHT].astype(np.int64), length * middle, nodes)
