"""The learned baseline's random walk as an Op."""

from typing import Any

from .. import random_walk
from .base import NumbaOp


class RandomWalk(NumbaOp):
    """(z, score, steps, size, table, gram) -> (x, log-density, tape); see `recursion/random_walk.py`."""

    loop, differentiable = random_walk.transform, 2
    input_ndims, output_ndims = (2, 2, 2, 1, 2, 2), (2, 1, 2)

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        return dict(enumerate(RandomWalkPullback()(*inputs[:5], outputs[0], outputs[2], *cotangents)))


class RandomWalkPullback(NumbaOp):
    loop = random_walk.pullback
    input_ndims, output_ndims, shaped_like = (2, 2, 2, 1, 2, 2, 2, 2, 1), (2, 2, 2, 1), range(4)
