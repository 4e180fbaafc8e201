"""The Hawkes log-likelihood as an Op."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pytensor.gradient import grad_undefined
from pytensor.graph import Apply

from ..recursion import likelihood, moves
from .base import NumbaOp, connected, refuse_second_derivatives


class HawkesLoglik(NumbaOp):
    """(times, pieces, rates, branching, tau) -> the log-likelihood and its gradients in the last three.

    `recursion/pieces.py` describes `pieces` and `rates`. Most models want `hawkes_loglik`, which builds them.
    """

    input_ndims, output_ndims = (1, 2, 1, 1, 1), (0, 1, 1, 1)
    exposed = slice(2, None)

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
            return refuse_second_derivatives(self, inputs)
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
