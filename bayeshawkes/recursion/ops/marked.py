"""The Ops behind types, sizes, seasons and pooled windows."""

from typing import Any

from pytensor.graph import Apply

from .. import jumps, likelihood, windows
from .base import LoglikOp, NumbaOp


class MarkedLoglik(LoglikOp):
    """(times, intervals, rates, branching, tau), then the three arrays of a `Marking` and the three of a `Dead`."""

    loop, exposed = likelihood.marked_derivatives, slice(2, 6)
    input_ndims, output_ndims, shaped_like = (1, 2, 1, 1, 1, 2, 1, 2, 2, 1, 0), (0, 1, 1, 1, 2), range(2, 6)


class WindowsLoglik(LoglikOp):
    """The inputs of `MarkedLoglik` and `spans`, with a row of terms for each span; see `recursion/windows.py`."""

    loop, exposed = windows.windows_gradient, slice(2, 6)
    input_ndims, output_ndims, shaped_like = (1, 2, 1, 2, 2, 2, 1, 2, 2, 1, 0, 2), (0, 1, 2, 2, 2), range(2, 6)


class SizeJumps(NumbaOp):
    """(log sizes, groups, exponent) -> jumps with a mean of 1 in each group, and their slopes in the exponent."""

    loop, differentiable = jumps.size_jumps, 1
    input_ndims, output_ndims, shaped_like = (1, 1, 0), (1, 1), (0, 0)

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        return {2: (cotangents[0] * outputs[1]).sum()}


class Interpolate(NumbaOp):
    """(times, intervals, table) -> each row of the table, laid on the intervals, at the times."""

    loop, differentiable = jumps.interpolate, 1
    input_ndims, output_ndims = (1, 2, 2), (2,)

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [(shapes[2][0], shapes[0][0])]

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        return {2: InterpolatePullback()(*inputs, *cotangents)}


class InterpolatePullback(NumbaOp):
    loop = jumps.interpolate_pullback
    input_ndims, output_ndims, shaped_like = (1, 2, 2, 2), (2,), (2,)
