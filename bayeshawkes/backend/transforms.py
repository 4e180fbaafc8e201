"""A compiled graph as a function of the optimiser's point.

`rows` has one for each coordinate: its place among the graph's inputs, its kind of transform, its scale, and its weight
in the sum that is held at `total` by rescaling its terms. `fixed` holds the inputs that have no coordinate.
"""

import numpy as np

from ..arrays import Floats
from .jit import jit
from .pointers import call_graph

PLACE, KIND, SCALE, SHARED = range(4)
TRANSFORMS = ("plain", "root", "log")
PLAIN, ROOT, LOG = range(3)

type Transform = tuple[Floats, Floats, float]
"""(rows, fixed, total)."""


@jit
def fill_natural(transform: Transform, point: Floats, vector: Floats, slopes: Floats) -> None:
    """Fill in all the inputs at this point, and each one's slope in its coordinate."""
    rows, fixed, total = transform
    for place in range(len(fixed)):
        vector[place] = fixed[place]
    shared = 0.0
    for i in range(len(point)):
        x, kind = point[i] / rows[i, SCALE], rows[i, KIND]
        value = x * x if kind == ROOT else np.exp(x) if kind == LOG else x
        vector[int(rows[i, PLACE])] = value
        slopes[i] = (2 * x if kind == ROOT else value if kind == LOG else 1.0) / rows[i, SCALE]
        shared += value * rows[i, SHARED] if rows[i, SHARED] else 0.0
    for i in range(len(point)):
        if rows[i, SHARED]:
            vector[int(rows[i, PLACE])] *= total / shared
            slopes[i] *= total / shared


@jit
def natural(transform: Transform, points: Floats) -> Floats:
    """The inputs at each row of `points`."""
    vectors, slopes = np.empty((len(points), len(transform[1]))), np.empty(points.shape[1])
    for row in range(len(points)):
        fill_natural(transform, points[row], vectors[row], slopes)
    return vectors


@jit
def evaluate(function: int, table: int, transform: Transform, point: Floats, gradient: Floats) -> float:
    """The graph's value at the point, or minus infinity. Fills in the gradient in the point."""
    rows, fixed, total = transform
    vector, output = np.empty(len(fixed)), np.zeros(1 + len(fixed))
    fill_natural(transform, point, vector, gradient)
    call_graph(function, table, vector, output)
    common, check = 0.0, output[0]
    for i in range(len(point)):
        if rows[i, SHARED] and total > 0:
            common += output[1 + int(rows[i, PLACE])] * vector[int(rows[i, PLACE])] / total
    for i in range(len(point)):
        gradient[i] *= output[1 + int(rows[i, PLACE])] - common * rows[i, SHARED]
        check += gradient[i]
    return output[0] if np.isfinite(check) else -np.inf
