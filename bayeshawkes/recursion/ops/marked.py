"""The Ops behind types, sizes, seasons and pooled windows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pytensor.gradient import grad_undefined
from pytensor.graph import Apply

from .. import jumps, likelihood, windows
from .base import LoglikOp, NumbaOp, connected, refuse_second_derivatives


class MarkedLoglik(LoglikOp):
    """(times, intervals, rates, branching, tau, jumps, types, rows), where the last three are a `Marking`."""

    input_ndims, output_ndims, varied = (1, 2, 1, 1, 1, 2, 1, 2), (0, 1, 1, 1, 2), range(2, 6)

    def function(self) -> Callable:
        forward, backward, dense = likelihood.marked_gradient, jumps.jump_gradient, np.ascontiguousarray

        def marked_loglik(
            times: Any, intervals: Any, rates: Any, branching: Any, tau: Any, sizes: Any, types: Any, rows: Any
        ) -> tuple:
            marking, inverses = (dense(sizes), dense(types), dense(rows)), np.zeros(len(times) if len(sizes) else 0)
            at, table, weights, scales = dense(times), dense(intervals), dense(branching), dense(tau)
            value, gradient = forward(at, marking, table, dense(rates), weights, scales, inverses)
            if len(sizes) and value > -np.inf:
                by_jump = backward(at, marking, table, weights, scales, inverses)
            else:
                by_jump = np.zeros(sizes.shape)
            first, second = len(rates), len(rates) + len(branching)
            return np.asarray(value), gradient[:first], gradient[first:second], gradient[second:], by_jump

        return marked_loglik


class WindowsLoglik(LoglikOp):
    """The inputs of `DeadLoglik` and `spans`, with a row of terms for each span; see `recursion/windows.py`."""

    input_ndims, output_ndims, varied = (1, 2, 1, 2, 2, 2, 1, 2, 2, 1, 0, 2), (0, 1, 2, 2, 2), range(2, 6)

    def function(self) -> Callable:
        gradient, dense = windows.windows_gradient, np.ascontiguousarray

        def windows_loglik(times, intervals, rates, branching, tau, sizes, types, rows, holes, ties, tick, spans):  # type: ignore
            found = gradient(
                dense(times),
                dense(intervals),
                dense(rates),
                dense(branching),
                dense(tau),
                (dense(sizes), dense(types), dense(rows)),
                (dense(holes), dense(ties), tick.item()),
                dense(spans),
            )
            return np.asarray(found[0]), found[1], found[2], found[3], found[4]

        return windows_loglik


class SizeJumps(NumbaOp):
    """(log sizes, groups, exponent) -> jumps with a mean of 1 in each group, and their slopes in the exponent."""

    input_ndims, output_ndims = (1, 1, 0), (1, 1)

    def function(self) -> Callable:
        compute, dense = jumps.size_jumps, np.ascontiguousarray

        def size_jumps(logs: Any, groups: Any, exponent: Any) -> tuple:
            return compute(dense(logs), dense(groups), exponent.item())

        return size_jumps

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0], shapes[0]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        if connected(cotangents[1]):
            return refuse_second_derivatives(self, inputs)
        return [*(grad_undefined(self, i, inputs[i]) for i in range(2)), (cotangents[0] * outputs[1]).sum()]


class Interpolate(NumbaOp):
    """(times, intervals, table) -> each row of the table, laid on the intervals, at the times."""

    input_ndims, output_ndims = (1, 2, 2), (2,)

    def function(self) -> Callable:
        compute, dense = jumps.interpolate, np.ascontiguousarray

        def interpolate(times: Any, intervals: Any, table: Any) -> Any:
            return compute(dense(times), dense(intervals), dense(table))

        return interpolate

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [(shapes[2][0], shapes[0][0])]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        return [*(grad_undefined(self, i, inputs[i]) for i in range(2)), InterpolatePullback()(*inputs, cotangents[0])]


class InterpolatePullback(NumbaOp):
    input_ndims, output_ndims = (1, 2, 2, 2), (2,)

    def function(self) -> Callable:
        compute, dense = jumps.interpolate_pullback, np.ascontiguousarray

        def interpolate_pullback(times: Any, intervals: Any, table: Any, by_value: Any) -> Any:
            return compute(dense(times), dense(intervals), dense(table), dense(by_value))

        return interpolate_pullback

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[2]]
