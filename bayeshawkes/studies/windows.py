"""Cutting a record into the windows of a study."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..events import Events
from ..events.cleaning import plural, spell_seconds
from ..events.layout import option
from ..model.days import DAY, HOUR, from_wall, wall_seconds
from ..model.lengths import Length, seconds_in

PAIRS = "two-day"
TUESDAY, WEDNESDAY = 1, 2
MOST_WINDOWS = 10_000_000


@dataclass(frozen=True)
class Windows:
    """Windows of `length` seconds, one every `step`, counted from a local midnight, or from 0 with no date.

    With `pairs`, only those that start on a Tuesday or a Wednesday and have events on both of their days.
    """

    length: float
    step: float
    pairs: bool
    min_events: int

    @classmethod
    def named(cls, window: Length, step: Length | None, min_events: int) -> "Windows":
        if not (isinstance(min_events, int | np.integer) and min_events >= 2):
            raise ValueError(f"min_events must be a whole number, at least 2, not {min_events!r}.")
        if str(window).lower() == PAIRS:
            if step is not None:
                raise ValueError(f"The {PAIRS} windows start on Tuesdays and Wednesdays, so they take no step.")
            return cls(2 * DAY, DAY, True, int(min_events))
        length = seconds_in(window, "The window")
        return cls(length, length if step is None else seconds_in(step, "The step"), False, int(min_events))

    def _edges(self, events: Events) -> Floats:
        # Short windows keep their length on the night that the clocks change, so they count elapsed seconds.
        span, midnight = np.array([events.start, events.end]), from_wall(events, np.zeros(1), 0.0)
        first, last = wall_seconds(events, span, 0.0) if self.length > HOUR else span - midnight
        if (count := (last - first + DAY) / self.step) > MOST_WINDOWS:
            limit = f"That is about {count:,.0f} windows, and a study takes at most {MOST_WINDOWS:,}."
            raise ValueError(limit + _stray(events))
        # A rolling window that began before the record would be a shorter copy of a later one.
        starts = self.step * np.arange(first // self.step, (last + HOUR) // self.step + 1)
        edges = np.column_stack([starts, starts + self.length])
        if self.length <= HOUR:
            return edges + midnight
        edges = from_wall(events, edges.ravel(), 0.0).reshape(-1, 2)
        return edges[np.diff(edges[:, 0], append=np.inf) > 0]  # Not those that start in an hour that is skipped.

    def cut(self, events: Events) -> tuple[Floats, int]:
        """The (start, end) of each window to fit; and how many more had some events, but too few."""
        if self.pairs and events.origin is None:
            raise ValueError(f"The {PAIRS} windows need the days of the week, and these events have no date.")
        edges = self._edges(events)
        before = np.searchsorted(events.times, np.where(edges < events.end, edges, np.inf))
        counts = before[:, 1] - before[:, 0]
        if self.pairs:
            weekdays = np.array([events.timestamp(start + HOUR).weekday() for start in edges[:, 0]])
            first_day = np.append(before[1:, 0], len(events)) - before[:, 0]
            counts *= np.isin(weekdays, (TUESDAY, WEDNESDAY)) & (first_day > 0) & (first_day < counts)
        if self.step < self.length and not self.pairs:
            counts[1:] *= edges[:-1, 1] < events.end  # Likewise those after the first that reaches the end.
        enough = counts >= self.min_events
        return edges[enough], int(np.count_nonzero(counts[~enough]))


def _stray(events: Events) -> str:
    """A sentence on the few events at either end, if the gap to the others is most of the record's length."""
    times, gaps = events.times, np.diff(events.times)
    if len(times) < 3 or gaps[last := int(gaps.argmax())] < (events.end - events.start) / 3:
        return ""
    early = last + 1 < len(times) / 2
    count, stray = (last + 1, times[0]) if early else (len(times) - last - 1, times[-1])
    if count > max(1, len(times) // 20):
        return ""
    if events.cleaning and events.cleaning.events == len(events):
        stamp = events.cleaning.first if early else events.cleaning.last  # As it was read, before the jitter.
    else:
        stamp = float(stray) if events.origin is None else events.timestamp(stray).isoformat()
    others = f", with {plural(count - 1, 'other')}," * (count > 1)
    return (
        f" The stamp {stamp}{others} lies {spell_seconds(gaps[last])} {'before' if early else 'after'} the rest: "
        f"mend it, or leave it out with {option('start' if early else 'end')}."
    )
