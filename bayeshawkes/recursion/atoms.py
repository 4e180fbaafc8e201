"""From a Jacobi matrix to the atoms of its measure (Golub-Welsch), and the gradient of that map."""

import numpy as np

from ..arrays import Floats
from .jit import jit


@jit
def atoms(diagonal: Floats, offdiagonal: Floats) -> tuple[Floats, Floats, Floats]:
    """The eigenvalues, increasing; their shares, which sum to 1; and the eigenvectors, in columns."""
    size = len(diagonal)
    matrix, scale = np.zeros((size, size)), 0.0
    for i in range(size):
        matrix[i, i] = diagonal[i]
        scale += abs(diagonal[i])
    for i in range(size - 1):
        matrix[i, i + 1] = matrix[i + 1, i] = offdiagonal[i]
        scale += abs(offdiagonal[i])
    # LAPACK raises on a matrix that is not finite, where a sampler should only see a rejected point.
    values, vectors = np.full(size, np.nan), np.full((size, size), np.nan)
    if np.isfinite(scale):
        values, columns = np.linalg.eigh(matrix)
        for i in range(size):
            for j in range(size):
                vectors[i, j] = columns[i, j]
    return values, vectors[0] * vectors[0], vectors


@jit
def atoms_pullback(values: Floats, vectors: Floats, by_value: Floats, by_share: Floats) -> tuple[Floats, Floats]:
    """Turn derivatives in the eigenvalues and shares into derivatives in the diagonal and off-diagonal."""
    size = len(values)
    by_diagonal, by_offdiagonal = np.zeros(size), np.zeros(size - 1)
    for j in range(size):
        for m in range(size):
            weight = by_value[j]
            if m != j:
                weight = vectors[0, j] * vectors[0, m] * (by_share[j] - by_share[m]) / (values[j] - values[m])
            for i in range(size):
                by_diagonal[i] += weight * vectors[i, j] * vectors[i, m]
            for i in range(size - 1):
                by_offdiagonal[i] += 2 * weight * vectors[i, j] * vectors[i + 1, m]
    return by_diagonal, by_offdiagonal
