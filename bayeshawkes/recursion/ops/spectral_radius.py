"""The spectral radius of matrices with no negative entry, and its gradient, which PyTensor's `eig` lacks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pytensor.graph import Apply

from ...arrays import Floats
from ...backend.jit import jit
from .base import NumbaOp, connected, refuse_second_derivatives

SQUARINGS = 40


@jit
def perron(matrices: Floats) -> tuple[Floats, Floats]:
    """High powers of `matrix + identity`, over their trace, tend to the product of its leading eigenvectors."""
    radii, slopes = np.zeros(len(matrices)), np.zeros(matrices.shape)
    for i, matrix in enumerate(matrices):
        power = matrix / (matrix.max() + 1e-100) + np.eye(len(matrix))
        for _ in range(SQUARINGS):
            power = power @ power
            power /= np.trace(power)
        radii[i], slopes[i] = (power.T * matrix).sum(), power.T
    return radii, slopes


class SpectralRadius(NumbaOp):
    input_ndims, output_ndims = (3,), (1, 3)

    def function(self) -> Callable:
        compute, dense = perron, np.ascontiguousarray

        def spectral_radius(matrices: Any) -> tuple:
            return compute(dense(matrices))

        return spectral_radius

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0][:1], shapes[0]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        if connected(cotangents[1]):
            return refuse_second_derivatives(self, inputs)
        return [cotangents[0][:, None, None] * outputs[1]]
