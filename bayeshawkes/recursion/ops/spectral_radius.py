"""The spectral radius of matrices with no negative entry, and its gradient, which PyTensor's `eig` lacks."""

from typing import Any

import numpy as np

from ...arrays import Floats
from ...backend.jit import jit
from .base import NumbaOp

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
    loop, differentiable = perron, 1
    input_ndims, output_ndims = (3,), (1, 3)

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        return {0: cotangents[0][:, None, None] * outputs[1]}
