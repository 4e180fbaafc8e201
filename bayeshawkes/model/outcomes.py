"""What a process gives back: its values at the events, and simulated events."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, FrozenDict, Ints
from ..events import Events
from ..recursion.intervals import END, OPENS


class Trace(NamedTuple):
    """One value per event. An event's term of the log-likelihood is `log(intensity) - exposure`."""

    intensity: Floats
    residuals: Floats
    """The compensator since the event before, or since the segment opened."""
    exposure: Floats
    """The residuals, where the last event of a segment also takes the empty stretch up to the close."""

    @property
    def terms(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.intensity) - self.exposure


def tracer(events: Events, intervals: Floats) -> Callable[[Floats, Floats, Floats], Trace]:
    """What makes a `Trace` of the recursion's `trace` on these intervals."""
    history, closes = len(events.history), np.flatnonzero(np.append(intervals[1:, OPENS], 1))
    owners = np.maximum(np.searchsorted(events.times, intervals[closes, END], "right") - 1, 0)

    def finish(intensity: Floats, residuals: Floats, tails: Floats) -> Trace:
        exposure = residuals[history:].copy()
        if len(exposure):
            np.add.at(exposure, owners, tails[closes])
        return Trace(intensity[history:], residuals[history:], exposure)

    return finish


class Path(NamedTuple):
    """Simulated events: one more than was allowed, if there were too many."""

    times: Floats
    labels: Mapping[str, Any] = FrozenDict()
    """Further arguments of `Events`, such as `sizes`."""
    causes: Callable[[], Ints] | None = None
    """Draws the index of each event's cause."""

    def on(self, like: Events) -> Events:
        kept: dict[str, Any] = {"history_types": like.history_types} if "types" in self.labels else {}
        kept |= {"resolution": like.resolution, "merging": like.merging} if like.merging else {}
        kept |= {"states": like.states, "outside": like.outside, "conditioned": like.conditioned}
        return Events(
            self.times, segments=like.segments, history=like.history, origin=like.origin, **self.labels, **kept
        )


class Future(NamedTuple):
    """One simulated continuation of some events."""

    waits: Floats
    """Its events, in seconds after the origin."""
    intensity: Floats
    """Events per second at the lags that were asked for."""
    types: Ints | None = None
