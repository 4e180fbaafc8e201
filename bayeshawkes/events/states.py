"""A step function of time beside the events, such as the spread or the phase of the market."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats, frozen
from .cleaning import plural
from .layout import listing

MAX_LABELS = 200


@dataclass(frozen=True, init=False, eq=False, repr=False)
class State:
    """Values that each hold from just after their own time up to and including the next one's."""

    times: Floats
    """Seconds on the events' axis, which never fall. Of equal times, the last sets the state."""
    values: Floats
    """Numbers, or codes into `labels`. NaN where none is known, as when a joined record opens without one."""
    labels: tuple[str, ...]
    """Empty for a number."""

    def __init__(self, times: ArrayLike, values: ArrayLike, labels: Sequence[str] = ()) -> None:
        times, values, labels = frozen(times), frozen(values), tuple(map(str, labels))
        if times.ndim != 1 or values.shape != times.shape:
            raise ValueError(f"a state needs one value for each time, not shapes {values.shape} and {times.shape}")
        if not np.isfinite(times).all() or (times[1:] < times[:-1]).any():
            raise ValueError("a state's times must be finite and must not fall; with_state sorts them")
        if np.isinf(values).any():
            raise ValueError("a state's values must be finite")
        if len(labels) > MAX_LABELS:
            raise ValueError(f"a state's {len(labels):,} labels are over the limit of {MAX_LABELS}")
        if len(set(labels)) < len(labels):
            raise ValueError(f"a state's labels must differ: {listing(map(repr, labels))}")
        if labels and not (np.isin(values, range(len(labels))) | np.isnan(values)).all():
            raise ValueError(f"a state's values must be codes from 0 to {len(labels) - 1}, one for each label")
        vars(self).update(times=times, values=values, labels=labels)

    def __repr__(self) -> str:
        kind = f"{plural(len(self.labels), 'label')} ({listing(self.labels, 5)})" if self.labels else "a number"
        return f"<State: {kind}, set {plural(len(self.times), 'time')}>"

    def at(self, times: ArrayLike) -> Floats:
        """The value in force at each time: the last one set strictly before it, or NaN."""
        return np.r_[np.nan, self.values][np.searchsorted(self.times, times)]

    def between(self, start: float, end: float) -> Self:
        """The value in force at `start`, and those set from there up to and including `end`."""
        rows = slice(max(np.searchsorted(self.times, start) - 1, 0), np.searchsorted(self.times, end, "right"))
        return type(self)(self.times[rows], self.values[rows], self.labels)

    def changes(self) -> Self:
        """The same step function, without the values that are overruled at once or repeat the one before."""
        last = np.diff(self.times, append=np.inf) > 0
        times, values = self.times[last], self.values[last]
        before = np.r_[np.nan, values[:-1]]
        new = (values != before) & ~(np.isnan(values) & np.isnan(before))
        return type(self)(times[new], values[new], self.labels)


def held_back(times: Floats, events: Floats, unaware: NDArray) -> Floats:
    """The times of a state's values, each delayed until the first `unaware` of the `events` have passed.

    Rounding and jitter must not carry an event past a value that it came before.
    """
    return np.maximum.accumulate(np.maximum(times, np.r_[-np.inf, events][unaware]))


def after_ticks(
    ticks: NDArray, values: Floats, labels: Sequence[str], events: Floats, event_ticks: NDArray, resolution: float
) -> State:
    """The state whose values act from the end of their `ticks`, so that no event sees one of its own stamp."""
    unaware = np.searchsorted(event_ticks, ticks, "right")
    return State(held_back((ticks + 1) * resolution, events, unaware), values, labels).changes()
