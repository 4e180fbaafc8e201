"""A long record in parts whose log-likelihoods add up, so that several cores can share one gradient.

Each part takes the events before it as history. Where the record is cut follows from the inputs alone, so the
result does not depend on the number of cores, to the last bit.
"""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .blocks import count_until
from .forward import remembered
from .intervals import END, FROM, OPENS, START, TO, fraction_at

LEAST_EVENTS, MOST_PARTS = 50_000, 8
# A cut is left out if more than this share of all the events would be gone through twice for it.
MOST_HISTORY = 0.01


@jit(lean=True)
def _opening(times: Floats, intervals: Floats, time: float) -> tuple[int, int]:
    """The first row that ends after `time`, and the first event of its segment."""
    row = opening = 0
    while row < len(intervals) - 1 and intervals[row, END] <= time:
        row += 1
        opening = row if intervals[row, OPENS] else opening
    return row, count_until(times, intervals[opening - 1, END], True) if opening else 0


@jit
def cuts(times: Floats, intervals: Floats, tau: Floats) -> Floats:
    """The times at which the parts begin, and then infinity."""
    first, parts = count_until(times, intervals[0, START], False), 1
    events = count_until(times, intervals[-1, END], True) - first
    while parts < MOST_PARTS and events >= 2 * parts * LEAST_EVENTS:
        parts *= 2
    found, count = np.empty(parts + 1), 1
    for part in range(1, parts):
        i = first + part * events // parts
        found[count] = cut = (times[i - 1] + times[i]) / 2
        history = i - max(remembered(times, cut, tau), _opening(times, intervals, cut)[1])
        count += times[i - 1] < cut < times[i] and history <= MOST_HISTORY * events
    found[0], found[count] = -np.inf, np.inf
    return found[: count + 1]


@jit
def between(times: Floats, intervals: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """The times and the intervals of the part between two cuts."""
    row, first = _opening(times, intervals, low)
    end = row
    while end < len(intervals) and intervals[end, START] < high:
        end += 1
    rows = intervals[row:end].copy()
    for interval in rows:
        if high < interval[END]:
            interval[END], interval[TO] = high, fraction_at(interval, high)
        if low >= interval[START]:
            interval[START], interval[FROM], interval[OPENS] = low, fraction_at(interval, low), 1.0
    return times[first:], rows
