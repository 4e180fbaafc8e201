"""The Hawkes log-likelihood as an Op."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.gradient import grad_not_implemented, grad_undefined
from pytensor.graph import Apply
from pytensor.tensor import TensorLike, TensorVariable

from ..events import Events
from ..recursion import likelihood, moves
from ..recursion.pieces import cut_pieces
from .base import NumbaOp, connected


class HawkesLoglik(NumbaOp):
    """(times, pieces, rates, branching, tau) -> the log-likelihood and its gradients in the last three.

    `recursion/pieces.py` describes `pieces` and `rates`. Most models want `hawkes_loglik`, which builds them.
    """

    input_ndims, output_ndims = (1, 2, 1, 1, 1), (0, 1, 1, 1)

    def function(self) -> Callable:
        loglik_gradient, dense = likelihood.loglik_gradient, np.ascontiguousarray

        def hawkes_loglik(times: Any, pieces: Any, rates: Any, branching: Any, tau: Any) -> tuple:
            value, gradient = loglik_gradient(dense(times), dense(pieces), dense(rates), dense(branching), dense(tau))
            first, second = len(rates), len(rates) + len(branching)
            return np.asarray(value), gradient[:first], gradient[first:second], gradient[second:]

        return hawkes_loglik

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [(), *shapes[2:]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        if any(map(connected, cotangents[1:])):
            return [grad_not_implemented(self, i, x, "no second derivatives") for i, x in enumerate(inputs)]
        by_times, *by_parameters = (cotangents[0] * x for x in [HawkesTimeGradient()(*inputs), *outputs[1:]])
        return [by_times, grad_undefined(self, 1, inputs[1]), *by_parameters]


class HawkesTimeGradient(NumbaOp):
    """The gradient of `HawkesLoglik` in its times. It runs only in models whose times are unknown."""

    input_ndims, output_ndims = HawkesLoglik.input_ndims, (1,)

    def function(self) -> Callable:
        time_gradient, dense = moves.time_gradient, np.ascontiguousarray

        def hawkes_time_gradient(times: Any, pieces: Any, rates: Any, branching: Any, tau: Any) -> Any:
            return time_gradient(dense(times), dense(pieces), dense(rates), dense(branching), dense(tau))

        return hawkes_time_gradient

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0]]


def hawkes_loglik(
    events: Events,
    mu: TensorLike,
    branching: TensorLike,
    tau: TensorLike,
    *,
    knots: ArrayLike = (),
    times: TensorLike | None = None,
) -> TensorVariable:
    """The log-likelihood of `events`, as a scalar for `pm.Potential`. It is minus infinity for impossible values.

    The kernel is `sum_k branching[k] / tau[k] * exp(-t / tau[k])`, with `tau` in seconds. `mu` is in events
    per second: one value, or one for each of the increasing `knots` (seconds), between which it is linear.
    `times`, increasing, stand in for `events.times` where the model treats them as unknown.
    """
    knots = np.asarray(knots, dtype=float)
    if knots.ndim != 1 or not np.all(np.isfinite(knots)) or np.any(np.diff(knots) <= 0):
        raise ValueError("knots must be a list of finite, increasing seconds.")
    rates, branching, tau = (pt.atleast_1d(pt.as_tensor(x)) for x in (mu, branching, tau))
    if rates.type.shape[0] not in (None, max(len(knots), 1)):
        raise ValueError(f"mu has {rates.type.shape[0]} values for {len(knots)} knots.")
    if len({branching.type.shape[0], tau.type.shape[0]} - {None}) > 1:
        raise ValueError("branching and tau must have the same length.")
    # Constants would enter the key of the compiled code, so that each new record would compile anew.
    if times is None:
        times = pytensor.shared(np.concatenate([events.history, events.times]), name="event_times")
    elif len(events.history):
        times = pt.concatenate([events.history, times])
    pieces = pytensor.shared(cut_pieces(events.segments, knots), name="event_pieces")
    return HawkesLoglik()(times, pieces, pt.specify_shape(rates, max(len(knots), 1)), branching, tau)[0]
