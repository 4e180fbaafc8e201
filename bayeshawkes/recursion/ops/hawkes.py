"""The Hawkes log-likelihood as an Op."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply

from .. import likelihood, time_gradient
from ..dead_loglik import baseline_gain
from .base import LoglikOp, NumbaOp
from .dead_time import DeadLoglik, LookUp
from .marked import MarkedLoglik


class HawkesLoglik(LoglikOp):
    """(times, intervals, rates, branching, tau) -> the log-likelihood and its gradients in the last three.

    `recursion/intervals.py` describes `intervals` and `rates`. Most models want `hawkes_loglik`, which builds them.
    """

    input_ndims, output_ndims, varied = (1, 2, 1, 1, 1), (0, 1, 1, 1), range(2, 5)
    exposed = slice(2, None)

    def function(self) -> Callable:
        loglik_gradient, dense = likelihood.loglik_gradient, np.ascontiguousarray

        def hawkes_loglik(times: Any, intervals: Any, rates: Any, branching: Any, tau: Any) -> tuple:
            value, gradient = loglik_gradient(
                dense(times), dense(intervals), dense(rates), dense(branching), dense(tau)
            )
            first, second = len(rates), len(rates) + len(branching)
            return np.asarray(value), gradient[:first], gradient[first:second], gradient[second:]

        return hawkes_loglik

    def gradients(self, inputs: Any, outputs: Any) -> dict[int, Any]:
        return super().gradients(inputs, outputs) | {0: HawkesTimeGradient()(*inputs)}


class HawkesTimeGradient(NumbaOp):
    """The gradient of `HawkesLoglik` in its times. It runs only in models whose times are unknown."""

    input_ndims, output_ndims = HawkesLoglik.input_ndims, (1,)

    def function(self) -> Callable:
        compute, dense = time_gradient.time_gradient, np.ascontiguousarray

        def hawkes_time_gradient(times: Any, intervals: Any, rates: Any, branching: Any, tau: Any) -> Any:
            return compute(dense(times), dense(intervals), dense(rates), dense(branching), dense(tau))

        return hawkes_time_gradient

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0]]


def loglik_graph(inputs: tuple, marking: tuple, dead: Mapping[str, Any] | None, rows: Any = None) -> Any:
    """The log-likelihood at the inputs of `HawkesLoglik`, with any marking, and any data and tables of a `DeadTime`.

    With types and equal jumps the tables serve too, and `rows` gives each weight's row of them.
    """
    if dead is None:
        return (MarkedLoglik if marking else HawkesLoglik)()(*inputs, *marking)[0]
    rates, branching, tau = inputs[2:]
    if not marking:
        alive, rows = HawkesLoglik()(*inputs)[0], tau.zeros_like()
    else:
        holes = dead["dead_holes"] if rows is None else np.empty((0, 0))
        alive = DeadLoglik()(*inputs, *marking, holes, dead["dead_ties"], dead["dead_tick"])[0]
        if rows is None:
            return alive + baseline_gain(dead, rates)
        tau = tau[pt.arange(rows.shape[0]) % tau.shape[0]]
    lost = LookUp()(dead["dead_table"], dead["dead_low"], rows, tau)[0]
    return alive + baseline_gain(dead, rates) + (branching * lost).sum()
