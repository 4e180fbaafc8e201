"""Between the events' seconds and the local time of day, clock changes included."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..events import Events

HOUR = 3600.0
DAY = 24 * HOUR
LEAST_CLOSURE = HOUR / 4
MOST_DAYS = 40_000
SECOND = pd.Timedelta(seconds=1)


def open_seconds(events: Events, times: ArrayLike) -> Floats:
    """The seconds of open market up to each time."""
    return np.interp(np.asarray(times, float), events.segments.ravel(), np.cumsum(np.diff(events.segments) * [0, 1]))


def wall_seconds(events: Events, times: Floats, zero: float) -> Floats:
    """What the local clock shows at `times`, in seconds from a midnight. With no date, midnight is at `zero`."""
    if events.origin is None:
        return times - zero
    wall = (events.origin + pd.to_timedelta(times, unit="s")).tz_localize(None)
    return ((wall - events.origin.tz_localize(None).normalize()) / SECOND).to_numpy()


def from_wall(events: Events, wall: Floats, zero: float) -> Floats:
    """The inverse of `wall_seconds`. A time that the clock shows twice is the first; one that it skips, the next."""
    if events.origin is None:
        return wall + zero
    stamps = events.origin.tz_localize(None).normalize() + pd.to_timedelta(wall, unit="s")
    summer = np.ones(len(stamps), dtype=bool)
    stamps = stamps.tz_localize(events.origin.tz, ambiguous=summer, nonexistent="shift_forward")
    return ((stamps - events.origin) / SECOND).to_numpy()


def clock_times(events: Events, hours: Floats, zero: float) -> Floats:
    """The times at which the local clock shows `hours`, day by day, from before the events until after them."""
    first, last = (wall_seconds(events, np.array([events.start, events.end]), zero) - hours[0] * HOUR) // DAY
    if last - first > MOST_DAYS:
        raise ValueError(f"A baseline that follows the day takes at most {MOST_DAYS} days: use a constant one.")
    wall = (np.arange(first - 1, last + 2)[:, None] * DAY + hours * HOUR).ravel()
    return np.maximum.accumulate(from_wall(events, wall, zero))


def traded_hours(events: Events, segments: Floats) -> Floats:
    """The stretches of the local day that these segments ever cover, as (open, close) in hours.

    They start after the longest daily closure, so a close may be past 24.
    """
    opens, closes = wall_seconds(events, segments.ravel(), events.start).reshape(-1, 2).T
    order = np.argsort(opens % DAY)
    lengths, opens = (closes - opens)[order], opens[order] % DAY
    # Two laps of the day, so that the second sees the sessions that run over midnight.
    opens = np.concatenate([opens, opens + DAY])
    open_until = np.maximum.accumulate(opens + np.tile(lengths, 2))
    closures = (opens[1:] - open_until[:-1])[len(order) - 1 :]
    if closures.max() < LEAST_CLOSURE:
        return np.array([[0.0, 24.0]])
    after = np.roll(np.arange(len(order)), -closures.argmax())
    after = after[closures[after] >= LEAST_CLOSURE]
    starts = opens[after] + DAY * (after < after[0])
    return np.column_stack([starts, np.append(starts[1:], starts[0] + DAY) - np.roll(closures[after], -1)]) / HOUR


def is_open(spans: Floats, times: Floats) -> np.ndarray:
    """Which times lie within the increasing `spans`, whose first two columns are their starts and ends."""
    rows = np.searchsorted(spans[:, 0], times, "right") - 1
    return (rows >= 0) & (times <= spans[rows, 1])


def turn_of_day(first: float, last: float) -> float:
    """The hour midway through the closure between a day's `last` hour and the next day's `first`."""
    return (last - 24 + first) / 2
