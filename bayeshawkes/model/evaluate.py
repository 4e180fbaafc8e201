"""A model at parameters of the user's choice: no fit is needed, and nothing is compiled by PyTensor."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..events import Events
from .model import Model
from .outcomes import Trace
from .parameters import Params
from .process import Process

MOST_EVENTS, MOST_REMEMBERED = 20_000_000, 100_000


@lru_cache(maxsize=4)
def _remembered(model: Model, events: Events) -> Process:
    return model.bind(events)


def _process(model: Model, events: Events, params: Mapping[str, Any]) -> Process:
    """On a short record, binding is most of a call, and users call these in loops."""
    model = model.for_params(params)
    short = isinstance(events, Events) and len(events) + len(events.history) <= MOST_REMEMBERED
    try:
        hash(model)
    except TypeError:
        short = False
    return _remembered(model, events) if short else model.bind(events)


def _bound(model: Model, events: Events, params: Mapping[str, Any]) -> tuple[Process, Params]:
    process = _process(model, events, params)
    return process, process.report(process.values(params))


def _trace(model: Model, events: Events, params: Mapping[str, Any]) -> Trace:
    process, checked = _bound(model, events, params)
    return next(process.traces({name: np.asarray(value)[None] for name, value in checked.items()}))


def loglik(model: Model, events: Events, params: Mapping[str, Any]) -> float:
    """The sum of the log-intensity at the events, less the intensity's integral over the segments."""
    process = _process(model, events, params)
    return process.loglik(process.values(params))


def loglik_terms(model: Model, events: Events, params: Mapping[str, Any]) -> Floats:
    """Each event's part of `loglik`. The last event of a segment also takes the empty stretch after it."""
    return _trace(model, events, params).terms


def residuals(model: Model, events: Events, params: Mapping[str, Any]) -> Floats:
    """The intensity's integral up to each event, from the one before or from the opening of its segment.

    Under the true model they are independent and exponential with mean 1. Events that are given have none.
    """
    return np.delete(_trace(model, events, params).residuals, events.given)


def _probe(model: Model, events: Events, params: Mapping[str, Any], times: ArrayLike, which: int) -> Floats:
    times = np.asarray(times, dtype=float)
    process, checked = _bound(model, events, params)
    if not np.all((times >= events.start) & (times <= events.end)):
        raise ValueError(f"times must lie between the events' start and end, {events.start:g} and {events.end:g} s.")
    order = np.argsort(times.ravel())
    values = np.empty(times.size)
    values[order] = process.probe(checked, times.ravel()[order])[which]
    return values.reshape(times.shape)[()]


def intensity(model: Model, events: Events, params: Mapping[str, Any], times: ArrayLike) -> Floats:
    """Events per second at any times; just before an event's own jump, and 0 between segments."""
    return _probe(model, events, params, times, 0)


def compensator(model: Model, events: Events, params: Mapping[str, Any], times: ArrayLike) -> Floats:
    """The integral of the intensity from the start to each time: the number of events expected so far."""
    return _probe(model, events, params, times, 1)


def checked_count(max_events: float) -> int:
    if not 0 <= max_events < 2**62:
        raise ValueError(f"max_events must be a count, not {max_events!r}.")
    return int(max_events)


def simulate(
    model: Model,
    params: Mapping[str, Any],
    duration: float | None = None,
    *,
    like: Events | None = None,
    seed: int | np.random.Generator | None = None,
    origin: pd.Timestamp | None = None,
    max_events: int = MOST_EVENTS,
    causes: bool = False,
) -> Any:
    """Exact event times, for `duration` seconds from an empty past, or on the segments of `like`, after its history.

    `origin` is the wall-clock time of second 0. A run that passes `max_events` stops with an error. Factors
    follow the states and the outside events of `like`. With `causes`, the result is the events and, for each, the index
    of the one that triggered it: -1 for the baseline, and -2 for the history.
    """
    if (duration is None) == (like is None):
        raise ValueError("Give either a duration in seconds, or like=events.")
    if like is None:
        if duration is None or not 0 < duration < np.inf:
            raise ValueError(f"duration must be a positive number of seconds, not {duration!r}.")
        like = Events([], 0.0, duration, origin=origin)
    path = model.simulate(params, like, np.random.default_rng(seed), checked_count(max_events))
    if len(path.times) > max_events:
        raise ValueError(
            f"The simulation stopped at {max_events:,} events, {path.times[-1] - like.start:.6g} s in. Shorten the "
            "duration, lower the rate, or raise max_events in Python. A Hawkes process with n above 1 explodes."
        )
    if not causes:
        return path.on(like)
    if path.causes is None:
        raise ValueError("In the driven model no event causes another.")
    return path.on(like), path.causes()
