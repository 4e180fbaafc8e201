"""When the market was open: closures found in the stamps, and trading hours. All in nanoseconds."""

import datetime
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Ints
from .clock import DAY, SECOND, long_gaps
from .layout import option

type Hours = str | Sequence[str | datetime.time] | Sequence[Sequence[str | datetime.time]]

HOUR = 3600 * SECOND
SHORTEST_HALT = HOUR // 4
TIMES_ORDINARY = 50
"""The gaps of a Hawkes process have an exponential tail, in which one this long has a chance of exp(-84)."""


def find_segments(stamps: Ints, tick: int, windows: Ints | None, max_gap: float | None) -> Ints:
    """(S, 2) spans of trading for sorted stamps, which lie within the `windows` if there are any.

    A segment runs from the start of its first tick to the end of its last, or on to the edge of its window
    if the stretch between them is too short for a closure. Windows without events are left out.
    """
    if windows is None and max_gap is None and not len(long_gaps(stamps, SHORTEST_HALT)):
        return np.array([[stamps[0], stamps[-1] + tick]])
    gaps = np.diff(stamps)
    breaks = np.empty(0, np.int64)
    if windows is not None:
        breaks = np.setdiff1d(np.searchsorted(stamps, windows[:, 0]), [0, len(stamps)]) - 1
        gaps[breaks] = 0
    closures = _find_closures(stamps, gaps, tick) if max_gap is None else np.flatnonzero(gaps > max_gap * SECOND)
    cuts = np.union1d(breaks, closures)
    segments = np.c_[stamps[np.r_[0, cuts + 1]], stamps[np.r_[cuts, -1]] + tick]
    if windows is None:
        return segments
    edges = windows[np.searchsorted(windows[:, 0], segments[:, 0], side="right") - 1]
    outermost = np.c_[np.r_[True, np.isin(cuts, breaks)], np.r_[np.isin(cuts, breaks), True]]
    if max_gap is None:
        gaps[closures] = 0
        ordinary = _ordinary(np.sort(gaps), np.array([len(gaps)]))[0] if gaps.any() else DAY
        max_gap = max(SHORTEST_HALT, TIMES_ORDINARY * float(ordinary)) / SECOND
    return np.where(outermost & (np.abs(edges - segments) <= max_gap * SECOND), edges, segments)


def daily_windows(hours: Hours, first: int, last: int, zone: datetime.tzinfo | None) -> Ints:
    """The trading hours of every local day from the first stamp to the last, as (W, 2)."""
    days = np.arange(first // DAY - 2, last // DAY + 2) * DAY
    windows = (days[:, None, None] + _read_hours(hours)).reshape(-1, 2)
    if zone is not None:
        wall = pd.DatetimeIndex(windows.ravel().view("M8[ns]"))
        placed = wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="shift_forward")
        windows = placed.asi8.reshape(-1, 2)
    if (windows[1:, 0] < windows[:-1, 1]).any():
        raise ValueError(f"the {option('hours')} overlap: {hours!r}")
    return windows


def _read_hours(hours: Hours) -> Ints:
    text = hours if isinstance(hours, str) else "-".join(map(str, np.ravel(np.array(hours, object))))
    clocks = [
        re.fullmatch(r"\s*(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)?\s*", part) for part in re.split("[-,\u2013]", text)
    ]
    seconds = [int(c[1]) * 3600 + int(c[2] or 0) * 60 + int(c[3] or 0) for c in clocks if c]
    if len(seconds) < len(clocks) or len(seconds) % 2 or max(seconds) > 86400:
        raise ValueError(f"{option('hours')} takes 09:30-16:00, or 09:00-11:30,12:30-15:00, not {hours!r}")
    pairs = np.array(seconds).reshape(-1, 2) * SECOND
    pairs[pairs[:, 1] <= pairs[:, 0], 1] += DAY
    return pairs[np.argsort(pairs[:, 0])]


def _find_closures(stamps: Ints, gaps: Ints, tick: int) -> Ints:
    """The gaps that are closures, by the rule in docs/reading.md."""
    long = np.flatnonzero(gaps >= SHORTEST_HALT)
    if not len(long):
        return long
    before = long + 1 - np.searchsorted(stamps, stamps[long] - gaps[long])
    after = np.searchsorted(stamps, stamps[long + 1] + gaps[long]) - long - 1
    long = long[(gaps[long] >= HOUR) | (np.minimum(before, after) >= 100)]
    ordered, lengths = np.sort(gaps), np.unique(gaps[long])
    ordinary = _ordinary(ordered, np.searchsorted(ordered, lengths))
    nights = _find_nights(stamps, gaps, tick)
    for length in lengths[(ordinary > 0) & (lengths / TIMES_ORDINARY > ordinary)]:
        closures = long[gaps[long] >= length]
        if _are_sessions(stamps, closures):
            return np.union1d(closures, nights)
    return nights


def _are_sessions(stamps: Ints, cuts: Ints) -> bool:
    """Whether these cuts leave sessions, and perhaps a stray row. Bursts of a rare process are mostly tiny."""
    first, last = np.r_[0, cuts + 1], np.r_[cuts, len(stamps) - 1]
    counts = last - first + 1
    session = (counts >= 100) | ((counts >= 10) & (stamps[last] - stamps[first] >= SHORTEST_HALT))
    strays = counts[~session]
    return bool(session.mean() >= 0.5 or (len(strays) <= 2 and strays.sum() < 0.01 * len(stamps)))


def _ordinary(ordered: Ints, counts: Ints) -> Ints:
    """For each count, the gap within which half the time of that many shortest gaps is spent."""
    spent = np.cumsum(ordered)
    return np.where(counts > 0, ordered[np.searchsorted(spent, spent[counts - 1] / 2)], 0)


def _find_nights(stamps: Ints, gaps: Ints, tick: int) -> Ints:
    """The gaps that cover hours at which no day has an event. These show even where trading is thin."""
    runs = 1 + np.count_nonzero(gaps >= HOUR)
    if tick > 60 * SECOND or runs < 5:
        return np.empty(0, np.int64)
    minutes = np.flatnonzero(np.bincount(stamps % DAY // (60 * SECOND)))
    empty = np.diff(np.r_[minutes, minutes[0] + 1440])
    middle = int((minutes[empty.argmax()] + empty.max() / 2) * 60 * SECOND)
    nights = np.flatnonzero(np.diff((stamps - middle) // DAY))
    # Runs of events that fell at any hour alike would leave this much of the day empty with such a chance.
    chance = runs * (1 - empty.max() / 1440) ** (runs - 1)
    if not 360 <= empty.max() <= 1320 or chance > 1e-6 or len(stamps) < 3 * (len(nights) + 1):
        return nights[:0]
    return nights[gaps[nights] > 0]
