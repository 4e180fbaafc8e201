"""What `Events` requires of its arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats, frozen
from .cleaning import plural


def increasing(values: ArrayLike, name: str) -> Floats:
    values = np.asarray(values)
    if values.dtype.kind not in "fiu" or values.ndim != 1:
        raise ValueError(f"{name} must be a flat array of seconds; read_events takes dates and tables")
    times = frozen(values)
    if (times[1:] > times[:-1]).all() and np.isfinite(times[:1]).all() and np.isfinite(times[-1:]).all():
        return times
    if len(bad := np.flatnonzero(~np.isfinite(times))):
        raise ValueError(f"{name} has {plural(len(bad), 'NaN or infinite value')}, the first at index {bad[0]}")
    if len(bad := np.flatnonzero(times[1:] < times[:-1])):
        raise ValueError(f"{name} must increase, but fall at index {bad[0] + 1}; read_events sorts them")
    ties = int(np.count_nonzero(times[1:] == times[:-1]))
    raise ValueError(f"{name} has {plural(ties, 'tie')} (equal times); read_events merges or spreads them")


def checked_segments(times: Floats, start: float | None, end: float | None, given: ArrayLike | None) -> Floats:
    if given is None:
        if len(times) < (start is None) + (end is None):
            raise ValueError(f"{plural(len(times), 'event')} cannot mark out a span: give start and end")
        given = [[times[0] if start is None else start, times[-1] if end is None else end]]
    elif start is not None or end is not None:
        raise ValueError("give either start and end, or segments")
    segments = frozen(given)
    if segments.ndim != 2 or segments.shape[1] != 2 or not len(segments) or not np.isfinite(segments).all():
        raise ValueError("segments must be one or more finite (start, end) pairs")
    if len(bad := segments[segments[:, 1] <= segments[:, 0]]):
        raise ValueError(f"end ({bad[0, 1]:g}) must come after start ({bad[0, 0]:g})")
    if (segments[1:, 0] < segments[:-1, 1]).any():
        raise ValueError("segments must be in order and must not overlap")
    after = np.searchsorted(times, segments[:, 1], side="right")
    before = np.maximum(np.searchsorted(times, segments[:, 0]), np.r_[0, after[:-1]])
    if outside := len(times) - int((after - before).sum()):
        span = "the segments" if len(segments) > 1 else f"the span from {segments[0, 0]:g} to {segments[0, 1]:g}"
        raise ValueError(f"times has {plural(outside, 'event')} outside {span}")
    return segments


def per_event(values: NDArray, times: Floats, name: str) -> NDArray:
    if values.shape != times.shape:
        raise ValueError(f"{name} must have one value per event: {len(times):,}, not shape {values.shape}")
    return values
