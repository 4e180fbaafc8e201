"""A compiled graph as a function of the optimiser's point.

`links` has a row for each coordinate: its place among the graph's inputs, its link, its scale, and its weight in
the sum that is held at `total` by rescaling its terms. `fixed` holds the inputs that have no coordinate.
"""

import numpy as np

from ..arrays import Floats
from .jit import jit
from .pointers import call_graph

PLACE, LINK, SCALE, SHARED = range(4)
LINKS = ("plain", "root", "log")
PLAIN, ROOT, LOG = range(3)

type Chart = tuple[Floats, Floats, float]
"""(links, fixed, total)."""


@jit
def fill_natural(chart: Chart, point: Floats, vector: Floats, slopes: Floats) -> None:
    """Fill in all the inputs at this point, and each one's slope in its coordinate."""
    links, fixed, total = chart
    for place in range(len(fixed)):
        vector[place] = fixed[place]
    shared = 0.0
    for i in range(len(point)):
        x, link = point[i] / links[i, SCALE], links[i, LINK]
        value = x * x if link == ROOT else np.exp(x) if link == LOG else x
        vector[int(links[i, PLACE])] = value
        slopes[i] = (2 * x if link == ROOT else value if link == LOG else 1.0) / links[i, SCALE]
        shared += value * links[i, SHARED] if links[i, SHARED] else 0.0
    for i in range(len(point)):
        if links[i, SHARED]:
            vector[int(links[i, PLACE])] *= total / shared
            slopes[i] *= total / shared


@jit
def natural(chart: Chart, points: Floats) -> Floats:
    """The inputs at each row of `points`."""
    vectors, slopes = np.empty((len(points), len(chart[1]))), np.empty(points.shape[1])
    for row in range(len(points)):
        fill_natural(chart, points[row], vectors[row], slopes)
    return vectors


@jit
def evaluate(function: int, table: int, chart: Chart, point: Floats, gradient: Floats) -> float:
    """The graph's value at the point, or minus infinity. Fills in the gradient in the point."""
    links, fixed, total = chart
    vector, output = np.empty(len(fixed)), np.zeros(1 + len(fixed))
    fill_natural(chart, point, vector, gradient)
    call_graph(function, table, vector, output)
    common, check = 0.0, output[0]
    for i in range(len(point)):
        if links[i, SHARED] and total > 0:
            common += output[1 + int(links[i, PLACE])] * vector[int(links[i, PLACE])] / total
    for i in range(len(point)):
        gradient[i] *= output[1 + int(links[i, PLACE])] - common * links[i, SHARED]
        check += gradient[i]
    return output[0] if np.isfinite(check) else -np.inf
