"""A long record in parts whose log-likelihoods add up, so that several cores can share one gradient.

Each part takes the events before it as history. Where the record is cut follows from the inputs alone, so the
result does not depend on the number of cores, to the last bit.
"""

import numpy as np

from ..arrays import Floats
from .blocks import count_until
from .jit import jit
from .pieces import END, FROM, OPENS, START, TO, fraction_at
from .sweep import remembered

LEAST_EVENTS, MOST_PARTS = 50_000, 8
# A cut is left out if more than this share of all the events would be gone through twice for it.
MOST_HISTORY = 0.01


@jit(lean=True)
def _opening(times: Floats, pieces: Floats, time: float) -> tuple[int, int]:
    """The first row that ends after `time`, and the first event of its segment."""
    row = opening = 0
    while row < len(pieces) - 1 and pieces[row, END] <= time:
        row += 1
        opening = row if pieces[row, OPENS] else opening
    return row, count_until(times, pieces[opening - 1, END], True) if opening else 0


@jit
def cuts(times: Floats, pieces: Floats, tau: Floats) -> Floats:
    """The times at which the parts begin, and then infinity."""
    first, parts = count_until(times, pieces[0, START], False), 1
    events = count_until(times, pieces[-1, END], True) - first
    while parts < MOST_PARTS and events >= 2 * parts * LEAST_EVENTS:
        parts *= 2
    found, count = np.empty(parts + 1), 1
    for part in range(1, parts):
        i = first + part * events // parts
        found[count] = cut = (times[i - 1] + times[i]) / 2
        history = i - max(remembered(times, cut, tau), _opening(times, pieces, cut)[1])
        count += times[i - 1] < cut < times[i] and history <= MOST_HISTORY * events
    found[0], found[count] = -np.inf, np.inf
    return found[: count + 1]


@jit
def between(times: Floats, pieces: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """The times and the pieces of the part between two cuts."""
    row, first = _opening(times, pieces, low)
    end = row
    while end < len(pieces) and pieces[end, START] < high:
        end += 1
    rows = pieces[row:end].copy()
    for piece in rows:
        if high < piece[END]:
            piece[END], piece[TO] = high, fraction_at(piece, high)
        if low >= piece[START]:
            piece[START], piece[FROM], piece[OPENS] = low, fraction_at(piece, low), 1.0
    return times[first:], rows
