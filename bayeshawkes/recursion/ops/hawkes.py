"""The Hawkes log-likelihood as an Op."""

from collections.abc import Mapping
from typing import Any

import pytensor.tensor as pt

from .. import likelihood, time_gradient
from ..dead_loglik import baseline_gain
from ..dead_time import NO_DEAD
from .base import LoglikOp, NumbaOp
from .dead_time import LookUp
from .marked import MarkedLoglik


class HawkesLoglik(LoglikOp):
    """(times, intervals, rates, branching, tau) -> the log-likelihood and its gradients in the last three.

    `recursion/intervals.py` describes `intervals` and `rates`. Most models want `hawkes_loglik`, which builds them.
    """

    loop, exposed = likelihood.plain_derivatives, slice(2, None)
    input_ndims, output_ndims, shaped_like = (1, 2, 1, 1, 1), (0, 1, 1, 1), range(2, 5)

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        return super().derivatives(inputs, outputs, *cotangents) | {0: cotangents[0] * HawkesTimeGradient()(*inputs)}


class HawkesTimeGradient(NumbaOp):
    """The gradient of `HawkesLoglik` in its times. It runs only in models whose times are unknown."""

    loop = time_gradient.time_gradient
    input_ndims, output_ndims, shaped_like = HawkesLoglik.input_ndims, (1,), (0,)


def loglik_graph(inputs: tuple, marking: tuple, dead: Mapping[str, Any] | None, rows: Any = None) -> Any:
    """The log-likelihood at the inputs of `HawkesLoglik`, with any marking, and any data and tables of a `DeadTime`.

    With types and equal jumps the tables serve too, and `rows` gives each weight's row of them.
    """
    if dead is None:
        return (MarkedLoglik()(*inputs, *marking, *NO_DEAD) if marking else HawkesLoglik()(*inputs))[0]
    rates, branching, tau = inputs[2:]
    if not marking:
        alive, rows = HawkesLoglik()(*inputs)[0], tau.zeros_like()
    else:
        holes = dead["dead_holes"] if rows is None else NO_DEAD[0]
        alive = MarkedLoglik()(*inputs, *marking, holes, dead["dead_ties"], dead["dead_tick"])[0]
        if rows is None:
            return alive + baseline_gain(dead, rates)
        tau = tau[pt.arange(rows.shape[0]) % tau.shape[0]]
    lost = LookUp()(dead["dead_table"], dead["dead_low"], rows, tau)[0]
    return alive + baseline_gain(dead, rates) + (branching * lost).sum()
