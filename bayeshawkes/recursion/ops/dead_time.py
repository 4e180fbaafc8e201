"""The tables of dead time as an Op."""

from typing import Any

from .. import dead_tables
from .base import NumbaOp


class LookUp(NumbaOp):
    """(table, low, rows, tau) -> the values and the slopes of `dead_tables.look_up`."""

    loop, differentiable = dead_tables.look_up, 1
    input_ndims, output_ndims, shaped_like = (3, 0, 1, 1), (1, 1), (3, 3)

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        return {3: cotangents[0] * outputs[1]}
