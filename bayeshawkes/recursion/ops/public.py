"""The Hawkes log-likelihood for your own PyMC models."""

from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.tensor import TensorLike, TensorVariable

from ...arrays import Floats
from ...events import Events
from ..dead_loglik import DeadTime
from ..holes import Holes, merger_of
from ..intervals import checked_knots, cut_intervals
from .hawkes import loglik_graph


def _types(events: Events, rates: Any, branching: Any, tau: Any) -> Floats:
    """The type of each event, history first, once the parameters' shapes are checked against them."""
    if events.types is None:
        raise ValueError("branching is by (source, target, term), but these events have no types: see by_side().")
    if len(events.history) and events.history_types is None:
        raise ValueError("The history has no types. Call by_side() before cutting a window with its history.")
    count, sizes = len(events.type_names), {rates.type.shape[0], *branching.type.shape[:2], *tau.type.shape[:-1]}
    if rates.ndim > 2 or tau.ndim not in (1, 3) or sizes - {None, count}:
        raise ValueError(
            f"With {count} types, mu must be ({count},) or ({count}, knots), branching ({count}, {count}, terms), "
            "and tau like branching or (terms,)."
        )
    return np.append([] if events.history_types is None else events.history_types, events.types).astype(float)


def _by_source(branching: Any, tau: Any, count: int) -> tuple[Any, Any, Any, Any]:
    """The recursion's weights, target by target; and for each of its terms, the timescale, source and kernel's term.

    It has a term for each source and timescale. One that belongs to a pair has no weight in the other targets.
    """
    shape = count, count, tau.shape[-1]
    branching, term = pt.specify_shape(branching, shape), pt.arange(shape[-1])
    if tau.ndim == 1:
        weights, tau = branching.transpose(1, 0, 2), pt.tile(tau, (count, 1, 1))
    else:
        weights, tau = branching * np.eye(count)[:, None, :, None], pt.specify_shape(tau, shape)
    source, term, _ = pt.broadcast_arrays(pt.arange(count, dtype="float64")[:, None, None], term, tau)
    return weights.ravel(), tau.ravel(), source.ravel(), term.ravel()


@pytensor.config.change_flags(floatX="float64")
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

    A `branching` by (source, target, term) tells the events' types apart, in the order of `events.type_names`.
    `mu` is then by type first, and `tau` by term or by (source, target, term). Otherwise types are ignored.

    Merged events have their dead time, and `branching` includes what falls in it.
    """
    knots = checked_knots(knots)
    rates, branching, tau = (pt.atleast_1d(pt.as_tensor(x)) for x in (mu, branching, tau))
    typed, nodes, terms = branching.ndim == 3, max(len(knots), 1), tau.shape[-1]
    count, types = 1, np.empty(0)
    if typed:
        count, types = len(events.type_names), _types(events, rates, branching, tau)
        rates = rates[:, None] if rates.ndim == 1 else rates
    if rates.type.shape[-1] not in (None, nodes):
        raise ValueError(f"mu has {rates.type.shape[-1]} values{' per type' * typed} for {len(knots)} knots.")
    if len({branching.type.shape[-1], tau.type.shape[-1]} - {None}) > 1:
        raise ValueError("branching and tau must have the same length.")
    if times is not None and (typed or jumps is not None):
        raise ValueError(
            "With types or jumps the likelihood changes when two events swap, so their times cannot be unknown."
        )
    if events.conditioned:
        raise ValueError("hawkes_loglik scores every event: read the sequences with given_first=False.")
    if times is not None and events.merging:
        raise ValueError(
            'The dead time of merged events follows from their times: for unknown ones, read with ties="spread".'
        )
    if times is not None and pt.as_tensor(times).dtype == "float32":
        raise ValueError("times must be float64: float32 rounds them into ties.")
    known, intervals = np.concatenate([events.history, events.times]), cut_intervals(events.segments, knots)
    # Constants would enter the key of the compiled code, so that each new record would compile anew.
    if times is None:
        times = pytensor.shared(known, name="event_times")
    elif len(events.history):
        times = pt.concatenate([events.history, times])
    source, term, dead, dead_rows = pt.zeros(terms), pt.arange(terms), None, None
    if typed:
        rates = pt.specify_shape(rates, (count, nodes)).ravel()
        branching, tau, source, term = _by_source(branching, tau, count)
    inputs = times, pytensor.shared(intervals, name="event_intervals"), pt.specify_shape(rates, count * nodes)
    if (merger := merger_of(events, typed)) is not None:
        found = DeadTime(events, Holes(merger, known, intervals, types if typed else None, count), nodes)
        data = found.data | (found.tables if jumps is None else {})
        dead = {name: pytensor.shared(x, name=f"event_{name}") for name, x in data.items()}
        dead_rows = (source * count + pt.arange(count)[:, None]).ravel() if jumps is None else None
    table: Any = pt.zeros((0, 0))
    if jumps is not None:
        table = pt.atleast_2d(pt.as_tensor(jumps))
        if table.ndim > 2 or table.type.shape[1] not in (None, len(events)):
            raise ValueError(f"jumps must have one value for each of the {len(events):,} events on its last axis.")
        table = pt.concatenate([pt.ones((table.shape[0], len(events.history))), table], axis=1)
    rows = pt.stack([source, term * pt.gt(table.shape[0], 1)], axis=1)
    marking = (table, pytensor.shared(types, name="event_types"), rows) if typed or jumps is not None else ()
    return loglik_graph((*inputs, branching, tau), marking, dead, dead_rows)
