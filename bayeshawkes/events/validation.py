"""What `Events` requires of its arrays, and its types as codes and names."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats, frozen
from .cleaning import plural
from .layout import listing

type Codes = NDArray[np.int16]

MAX_NAMES = 1000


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


def by_name[T](given: Mapping[str, T], what: str) -> Mapping[str, T]:
    if not isinstance(given, Mapping) or not all(isinstance(name, str) and name.strip() for name in given):
        raise ValueError(f"{what} must be a dict whose keys are names")
    return given


def code_types(types: ArrayLike, names: Sequence[str], what: str = "types") -> tuple[Codes, tuple[str, ...]]:
    """Read-only codes from 0, and their names.

    With `names`, numbers are codes already and texts are looked up. Without, the different labels are the
    names, in sorted order.
    """
    names, values = _checked_names(names), np.asarray(types)
    if values.ndim != 1:
        raise ValueError(f"{what} must be a flat array with one label per event")
    # A list that mixes texts with NaN becomes all text in an array, so it is looked at as it was given.
    if len(bad := np.flatnonzero(pd.isna(np.array(types, object) if values.dtype.kind == "U" else values))):
        raise ValueError(f"{what} has no label at index {bad[0]}")
    if values.dtype.kind == "O":
        values = np.array(values.tolist())
    if values.dtype.kind == "f":
        if not (np.isfinite(values) & (values == np.rint(values))).all():
            raise ValueError(f"{what} must be texts or whole numbers")
        values = values.astype(np.int64)
    if names and values.dtype.kind in "iub":
        if len(values) and not 0 <= values.min() <= values.max() < len(names):
            raise ValueError(f"{what} must be codes from 0 to {len(names) - 1}, one for each of type_names")
        return frozen(values, np.int16), names
    found, codes = np.unique(values if values.dtype.kind in "iub" else values.astype(str), return_inverse=True)
    labels = [str(label) for label in found.tolist()]
    if not (names := names or _checked_names(labels)):
        raise ValueError("with no events to take them from, give type_names")
    if strange := [label for label in labels if label not in names]:
        raise ValueError(f"{what} has {listing(map(repr, strange))}, and type_names has {listing(map(repr, names))}")
    return frozen(np.array([names.index(label) for label in labels], np.int16)[codes], np.int16), names


def _checked_names(names: Sequence[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise ValueError(f"type_names must be a sequence of names, not the one text {names!r}")
    if len(names) > MAX_NAMES:
        raise ValueError(f"{len(names):,} types are over the limit of {MAX_NAMES:,}")
    names = tuple(map(str, names))
    if len(set(names)) < len(names) or not all(map(str.strip, names)):
        raise ValueError(f"the names of types must differ and must not be empty: {listing(map(repr, names))}")
    return names
