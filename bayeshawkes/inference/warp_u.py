"""The Warp-U transformation, which maps a posterior's modes onto one, so that a chain visits each in its right share.

Fit any mixture `q = sum_j w_j q_j` to the posterior `p`, where `q_j` is a standard Student-t density `t`, moved
to `x_j = mean_j + root_j @ z`. Give each point a label `j` with probability `w_j q_j / q`. Then (z, j) has the
density `t(z) w_j p(x_j) / q(x_j)`. NUTS samples z with j summed out, and j is drawn afterwards. That is exact
for every mixture; a good one leaves z close to a standard normal.

The components cover the first coordinates. Any others are passed on as they are.

A component is one row: log w_j, log(w_j / det root_j), mean_j, root_j, and the inverse of root_j.
"""

from typing import Any

import numba
import numpy as np

from ..arrays import Floats, Ints
from ..backend.jit import jit
from ..backend.pointers import call_graph, pointer

# Heavy tails keep the handover from one component to the next gentle.
FREEDOM = 8.0


@jit(reorder=True)
def add_product(matrix: Floats, vector: Floats, total: Floats) -> None:
    """total += matrix @ vector, for a flat lower-triangular matrix."""
    for i in range(len(vector)):
        row, entry = matrix[i * len(vector) :], 0.0
        for j in range(i + 1):
            entry += row[j] * vector[j]
        total[i] += entry


@jit
def add_transposed(matrix: Floats, vector: Floats, factor: float, total: Floats) -> None:
    """total += factor * matrix.T @ vector."""
    for i in range(len(vector)):
        row, weight = matrix[i * len(vector) :], factor * vector[i]
        for j in range(i + 1):
            total[j] += weight * row[j]


@jit
def _student(z: Floats) -> tuple[float, float]:
    """log t(z), up to a constant; and the factor that turns z into its gradient."""
    square = 0.0
    for entry in z:
        square += entry * entry
    return -(FREEDOM + len(z)) / 2 * np.log1p(square / FREEDOM), -(FREEDOM + len(z)) / (FREEDOM + square)


@jit
def _blend(total: float, term: float, gradient: Floats) -> tuple[float, float]:
    """log(exp(total) + exp(term)) and the term's share of it. `gradient` shrinks to the share of the rest."""
    blended = np.logaddexp(total, term)
    kept = np.exp(total - blended)
    for i in range(len(gradient)):
        gradient[i] *= kept
    return blended, np.exp(term - blended)


@jit
def warped_density(
    function: int, table: int, components: Floats, whole: Floats, gradient: Floats, terms: Floats
) -> float:
    """The log-density of the `whole` of z. Fills in its `gradient`, and the log of each component's term in `terms`."""
    size = int(np.sqrt((components.shape[1] - 2) / 2))
    root, inverse = 2 + size, 2 + size + size * size
    work = np.empty((5, len(whole) + 1))
    output, x, offset, local, slope = work[0], work[1], work[2, :size], work[3, :size], work[4, :size]
    total, z = -np.inf, whole[:size]
    gradient[:] = 0.0
    for i in range(size, len(whole)):
        x[i] = whole[i]
    for j in range(len(components)):
        for i in range(size):
            x[i], slope[i] = components[j, 2 + i], 0.0
        add_product(components[j, root:], z, x)
        call_graph(function, table, x, output)
        mixture = 0.0 if len(components) == 1 else -np.inf
        for k in range(len(components) if len(components) > 1 else 0):
            for i in range(size):
                offset[i], local[i] = x[i] - components[k, 2 + i], 0.0
            add_product(components[k, inverse:], offset, local)
            density, factor = _student(local)
            mixture, share = _blend(mixture, components[k, 1] + density, slope)
            add_transposed(components[k, inverse:], local, share * factor, slope)
        terms[j], check = components[j, 0] + output[0] - mixture, 0.0
        for i in range(size):
            slope[i] = output[1 + i] - slope[i]
            check += slope[i]
        if np.isfinite(terms[j] + check):
            total, share = _blend(total, terms[j], gradient)
            add_transposed(components[j, root:], slope, share, gradient)
            for i in range(size, len(whole)):
                gradient[i] += share * output[1 + i]
        else:
            terms[j] = -np.inf
    if len(components) > 1:
        density, factor = _student(z)
        total += density
        for i in range(size):
            gradient[i] += factor * z[i]
    return total


@jit
def draw_labels(function: int, table: int, components: Floats, draws: Floats, noise: Floats) -> Ints:
    """Each draw's component, given Gumbel `noise` of shape (draws, components)."""
    labels, gradient, terms = np.zeros(len(draws), np.int64), np.empty(draws.shape[1]), np.empty(len(components))
    for i in range(len(draws) if len(components) > 1 else 0):
        warped_density(function, table, components, draws[i], gradient, terms)
        for j in range(len(components)):
            if terms[j] + noise[i, j] > terms[labels[i]] + noise[i, labels[i]]:
                labels[i] = j
    return labels


def nutpie_logp(size: int, z: Any, gradient: Any, logp: Any, context: Any) -> int:
    """`context` holds the graph's address, its table's, and the address and shape of the components."""
    components = numba.carray(pointer(context[2]), (context[3], context[4]), np.float64)
    terms = np.empty(context[3])
    logp[0] = warped_density(
        context[0], context[1], components, numba.carray(z, size), numba.carray(gradient, size), terms
    )
    return 0 if np.isfinite(logp[0]) else 4  # A positive code is a point to reject.
