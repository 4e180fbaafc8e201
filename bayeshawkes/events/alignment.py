"""A user's Series and stamps, placed on the time axis of some events."""

from typing import Any, Protocol

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from ..arrays import Floats
from .cleaning import plural
from .layout import listing, option
from .states import MAX_LABELS, State, after_ticks

_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")


class Axis(Protocol):
    """What is needed of `Events`."""

    @property
    def times(self) -> Floats: ...
    @property
    def history(self) -> Floats: ...
    @property
    def segments(self) -> Floats: ...
    @property
    def resolution(self) -> float: ...
    @property
    def origin(self) -> pd.Timestamp | None: ...


def aligned_state(series: Any, events: Axis, name: str) -> State:
    what = f"state {name}"
    if isinstance(series, State):
        return series
    if not isinstance(series, pd.Series) or not len(series):
        raise ValueError(f"{what} must be a Series of one or more values, indexed by time")
    if isinstance(series.index, pd.RangeIndex | pd.MultiIndex):
        raise ValueError(f"{what} is not indexed by time: give it a DatetimeIndex, or an index of seconds")
    seconds = _seconds(series.index, events, f"the index of {what}")
    values, labels = _coded(series, what)
    order = np.argsort(seconds, kind="stable")
    seconds, values = seconds[order], values[order]
    if len(gaps := order[~np.isfinite(values)]):
        raise ValueError(
            f"{what} has {plural(len(gaps), 'gap')}, the first at {series.index[gaps[0]]}: "
            "fill them in, or drop them so that the value before holds"
        )
    _refuse_late(seconds, events, what)
    if not events.resolution:
        return State(seconds, values, labels).changes()
    ticks = seconds / events.resolution
    # A stamp on a tick's edge may round to just below it, and would then act on that tick's events.
    ticks = np.floor(ticks + np.maximum(1e-6, 4 * np.spacing(np.abs(ticks))))
    return after_ticks(ticks, values, labels, events.times, events.times // events.resolution, events.resolution)


def aligned_outside(given: Any, events: Axis, name: str) -> Floats:
    what = f"the outside events {name}"
    if not isinstance(given, type(events)):
        seconds = _seconds(given if np.ndim(given) else [given], events, what)
    elif given.origin is None and events.origin is not None:
        raise ValueError(f"{what} have no date, and these events have: read them with {option('date')}")
    else:
        zero = 0.0 if given.origin is None else _seconds([given.origin], events, what)[0]
        seconds = zero + np.r_[given.history, given.times]
    seconds = np.unique(seconds)
    _refuse_late(seconds, events, what)
    return seconds


def _seconds(moments: Any, events: Axis, what: str) -> Floats:
    """Numbers are seconds already, and stamps without a zone are local."""
    if np.ndim(moments) != 1:
        raise ValueError(f"{what} must be a flat sequence of stamps or seconds")
    index, origin = pd.Index(moments), events.origin
    if index.hasnans:
        raise ValueError(f"there is no time at position {index.isna().argmax()} of {what}")
    if isinstance(index, pd.TimedeltaIndex):
        return index.as_unit("ns").asi8 / 1e9
    if infer_dtype(index) in _NUMBERS:
        return index.to_numpy(float)
    try:
        stamps = pd.to_datetime(index, format="ISO8601").as_unit("ns")
    except (ValueError, TypeError):
        raise ValueError(f"{what} must be seconds, or stamps in one zone, not {listing(index[:4], 3)}") from None
    if origin is None:
        raise ValueError(f"these events have no date, so {what} must be in seconds")
    if stamps.tz is not None and origin.tz is None:
        raise ValueError(
            f"the events have no time zone, unlike {what} ({stamps.tz}): "
            f"read them with {option('tz')}, or give local stamps without a zone"
        )
    if stamps.tz is None and origin.tz is not None:
        local, stamps = stamps, stamps.tz_localize(origin.tz, ambiguous="NaT", nonexistent="NaT")
        if stamps.hasnans:
            raise ValueError(
                f"{local[stamps.isna()][0]}, in {what}, is skipped or repeated when the clocks change in "
                f"{origin.tz}: give stamps with a zone"
            )
    return (stamps.asi8 - origin.value) / 1e9


def _coded(series: pd.Series, what: str) -> tuple[Floats, tuple[str, ...]]:
    """Numbers, or codes and their labels. NaN for a gap."""
    if not isinstance(series.dtype, pd.CategoricalDtype):
        if (is_numeric_dtype(series) and not is_bool_dtype(series)) or infer_dtype(series) in _NUMBERS:
            return series.to_numpy(float, na_value=np.nan), ()
        if infer_dtype(series) not in ("string", "boolean"):
            raise ValueError(f"{what} must hold numbers or labels, not {infer_dtype(series)} values")
        series = series.astype("category")
    series = series.cat.remove_categories([label for label in series.cat.categories if not str(label).strip()])
    if len(labels := tuple(map(str, series.cat.categories))) > MAX_LABELS:
        raise ValueError(
            f"{what} has {len(labels):,} labels ({listing(labels, 3)}), over the limit of {MAX_LABELS}: "
            "group them, or give numbers as numbers"
        )
    return np.where(series.isna(), np.nan, series.cat.codes), labels


def _refuse_late(seconds: Floats, events: Axis, what: str) -> None:
    if len(seconds) and seconds[0] >= (end := events.segments[-1, 1]):
        raise ValueError(
            f"all of {what} would come after the events, from {seconds[0]:g} s on an axis where these run from "
            f"{events.segments[0, 0]:g} to {end:g} s: check the dates, the zone and the unit"
        )
