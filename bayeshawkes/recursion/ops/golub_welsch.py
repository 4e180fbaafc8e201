"""The eigenvalues of Jacobi matrices, which are the coordinates of the timescales."""

from typing import Any

from pytensor.graph import Apply

from ..golub_welsch import golub_welsch, golub_welsch_pullback
from .base import NumbaOp


class GolubWelsch(NumbaOp):
    """(diagonal, offdiagonal) of tridiagonal matrices, a row each -> eigenvalues, their shares, eigenvectors."""

    loop, differentiable = golub_welsch, 2
    input_ndims, output_ndims = (2, 2), (2, 2, 3)

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0], shapes[0], (*shapes[0], shapes[0][1])]

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        return dict(enumerate(GolubWelschPullback()(outputs[0], outputs[2], *cotangents)))


class GolubWelschPullback(NumbaOp):
    loop = golub_welsch_pullback
    input_ndims, output_ndims = (2, 3, 2, 2), (2, 2)

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0], (shapes[0][0], shapes[0][1] - 1)]
