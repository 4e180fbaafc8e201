"""The Ops behind the dead time of merged events."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pytensor.gradient import grad_undefined
from pytensor.graph import Apply

from .. import dead_tables, jumps, likelihood
from .base import LoglikOp, NumbaOp, connected, refuse_second_derivatives


class DeadLoglik(LoglikOp):
    """`MarkedLoglik` with the three parts of a `Dead`, and without the excitation in dead time."""

    input_ndims, output_ndims, varied = (1, 2, 1, 1, 1, 2, 1, 2, 2, 1, 0), (0, 1, 1, 1, 2), range(2, 6)

    def function(self) -> Callable:
        forward, backward, dense = likelihood.dead_gradient, jumps.dead_jump_gradient, np.ascontiguousarray

        def dead_loglik(
            times: Any,
            intervals: Any,
            rates: Any,
            branching: Any,
            tau: Any,
            sizes: Any,
            types: Any,
            rows: Any,
            holes: Any,
            ties: Any,
            tick: Any,
        ) -> tuple:
            marking, inverses = (dense(sizes), dense(types), dense(rows)), np.zeros(len(times) if len(sizes) else 0)
            at, table, weights, scales = dense(times), dense(intervals), dense(branching), dense(tau)
            dead = dense(holes), dense(ties), tick.item()
            value, gradient = forward(at, marking, dead, table, dense(rates), weights, scales, inverses)
            if len(sizes) and value > -np.inf:
                by_jump = backward(at, marking, dead, table, weights, scales, inverses)
            else:
                by_jump = np.zeros(sizes.shape)
            first, second = len(rates), len(rates) + len(branching)
            return np.asarray(value), gradient[:first], gradient[first:second], gradient[second:], by_jump

        return dead_loglik


class LookUp(NumbaOp):
    """(table, low, rows, tau) -> the values and the slopes of `dead_tables.look_up`."""

    input_ndims, output_ndims = (3, 0, 1, 1), (1, 1)

    def function(self) -> Callable:
        compute, dense = dead_tables.look_up, np.ascontiguousarray

        def look_up(table: Any, low: Any, rows: Any, tau: Any) -> tuple:
            return compute(dense(table), low.item(), dense(rows), dense(tau))

        return look_up

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[3], shapes[3]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        if connected(cotangents[1]):
            return refuse_second_derivatives(self, inputs)
        return [*(grad_undefined(self, i, inputs[i]) for i in range(3)), cotangents[0] * outputs[1]]
