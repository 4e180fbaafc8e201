"""The learned baseline's random walk as an Op."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pytensor.gradient import grad_undefined
from pytensor.graph import Apply

from .. import random_walk
from .base import NumbaOp, connected


class RandomWalk(NumbaOp):
    """(z, score, steps, size, table, gram) -> (x, log-density, tape); see `recursion/random_walk.py`."""

    input_ndims, output_ndims = (2, 2, 2, 1, 2, 2), (2, 1, 2)

    def function(self) -> Callable:
        transform, dense = random_walk.transform, np.ascontiguousarray

        def walk(z: Any, score: Any, steps: Any, size: Any, table: Any, gram: Any) -> tuple:
            return transform(dense(z), dense(score), dense(steps), dense(size), dense(table), dense(gram))

        return walk

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        given = [x if connected(x) else output.zeros_like() for x, output in zip(cotangents, outputs[:2], strict=False)]
        found = RandomWalkPullback()(*inputs[:5], outputs[0], outputs[2], *given)
        return [*found, *(grad_undefined(self, i, inputs[i]) for i in (4, 5))]


class RandomWalkPullback(NumbaOp):
    input_ndims, output_ndims = (2, 2, 2, 1, 2, 2, 2, 2, 1), (2, 2, 2, 1)

    def function(self) -> Callable:
        pullback, dense = random_walk.pullback, np.ascontiguousarray

        def walk_pullback(
            z: Any, score: Any, steps: Any, size: Any, table: Any, x: Any, tapes: Any, by_x: Any, by_density: Any
        ) -> tuple:
            given = dense(z), dense(score), dense(steps), dense(size), dense(table), dense(x), dense(tapes)
            return pullback(*given, dense(by_x), dense(by_density))

        return walk_pullback

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return list(shapes[:4])
