"""The Ops behind factors on the intensity; see `recursion/exposure.py`."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba.extending import register_jitable

from ...arrays import Floats
from .. import exposure
from .base import LoglikOp, NumbaOp


@register_jitable
def _by_level(
    cells: Floats, times: Floats, jumps: Floats, types: Floats, rows: Floats, tau: Floats, at: Floats
) -> tuple:
    return exposure.exposures(cells, times, jumps, types, rows, tau, np.zeros((len(at), tau.shape[1])))[:2]


class Exposures(NumbaOp):
    """(cells, times, jumps, types, rows, tau, each combination's window) -> the exposures, and their slopes in tau."""

    loop, differentiable = _by_level, 1
    input_ndims, output_ndims = (2, 1, 2, 1, 2, 2, 1), (2, 2)

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        by_tau = pt.zeros_like(inputs[5])[inputs[6].astype("int64")].inc(cotangents[0] * outputs[1])
        return {2: JumpPullback()(*inputs[:6], *cotangents), 5: by_tau}


class JumpPullback(NumbaOp):
    loop = exposure.jump_pullback
    input_ndims, output_ndims, shaped_like = (2, 1, 2, 1, 2, 2, 2), (2,), (2,)


class FactorGain(LoglikOp):
    loop = exposure.factor_gain
    input_ndims, output_ndims, shaped_like = (2, 1, 2, 2, 2, 2, 2, 1), (0, 2, 1, 2, 2), range(4)
