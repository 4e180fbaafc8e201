"""The Hawkes log-likelihood for your own PyMC models."""

from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.tensor import TensorLike, TensorVariable

from ...events import Events
from ..dead_loglik import plain_dead_time
from ..intervals import checked_knots, cut_intervals
from .hawkes import loglik_graph


def hawkes_loglik(
    events: Events,
    mu: TensorLike,
    branching: TensorLike,
    tau: TensorLike,
    *,
    knots: ArrayLike = (),
    times: TensorLike | None = None,
    jumps: TensorLike | None = None,
) -> TensorVariable:
    """The log-likelihood of `events`, as a scalar for `pm.Potential`. It is minus infinity for impossible values.

    The kernel is `sum_k branching[k] / tau[k] * exp(-t / tau[k])`, with `tau` in seconds. `mu` is in events
    per second: one value, or one for each of the increasing `knots` (seconds), between which it is linear.
    `times`, increasing, stand in for `events.times` where the model treats them as unknown. `jumps` scale
    what each event excites: one per event, or a row of them per term. Those of the history are 1.

    Merged events have their dead time, and `branching` includes what falls in it.
    """
    knots = checked_knots(knots)
    rates, branching, tau = (pt.atleast_1d(pt.as_tensor(x)) for x in (mu, branching, tau))
    if rates.type.shape[0] not in (None, max(len(knots), 1)):
        raise ValueError(f"mu has {rates.type.shape[0]} values for {len(knots)} knots.")
    if len({branching.type.shape[0], tau.type.shape[0]} - {None}) > 1:
        raise ValueError("branching and tau must have the same length.")
    if times is not None and jumps is not None:
        raise ValueError("With jumps the likelihood changes when two events swap, so their times cannot be unknown.")
    if times is not None and events.merging:
        raise ValueError(
            'The dead time of merged events follows from their times: for unknown ones, read with ties="spread".'
        )
    # Constants would enter the key of the compiled code, so that each new record would compile anew.
    if times is None:
        times = pytensor.shared(np.concatenate([events.history, events.times]), name="event_times")
    elif len(events.history):
        times = pt.concatenate([events.history, times])
    intervals = pytensor.shared(cut_intervals(events.segments, knots), name="event_intervals")
    inputs = times, intervals, pt.specify_shape(rates, max(len(knots), 1)), branching, tau
    dead = None
    if (found := plain_dead_time(events, knots)) is not None:
        data = found.data | (found.tables if jumps is None else {})
        dead = {name: pytensor.shared(x, name=f"event_{name}") for name, x in data.items()}
    if jumps is None:
        return loglik_graph(inputs, (), dead)
    table: Any = pt.atleast_2d(pt.as_tensor(jumps))
    if table.ndim > 2 or table.type.shape[1] not in (None, len(events)):
        raise ValueError(f"jumps must have one value for each of the {len(events):,} events on its last axis.")
    table = pt.concatenate([pt.ones((table.shape[0], len(events.history))), table], axis=1)
    rows = pt.arange(tau.shape[0])[:, None] * pt.gt(table.shape[0], 1) * np.array([0.0, 1.0])
    return loglik_graph(inputs, (table, np.empty(0), rows), dead)
