"""From Jacobi matrices to the nodes and weights of their measures (Golub-Welsch), and the gradient of that map.

Every array has a first axis that counts the matrices.
"""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from ..backend.lapack import dstev

WITH_VECTORS = ord("V")


@jit
def golub_welsch(diagonal: Floats, offdiagonal: Floats) -> tuple[Floats, Floats, Floats]:
    """The eigenvalues, increasing; their shares, which sum to 1; and the eigenvectors, in rows.

    The shares are NaN where LAPACK fails, as it does on entries that are not finite.
    """
    count, size = diagonal.shape
    values, shares, vectors = diagonal.copy(), np.empty((count, size)), np.empty((count, size, size))
    # LAPACK takes its scalars by address, and overwrites the off-diagonal.
    scalars, work = np.zeros((3, 1), np.int64), np.empty(3 * size)
    job, rows, failed = scalars[0], scalars[1], scalars[2]
    job[0], rows[0] = WITH_VECTORS, size
    for b in range(count):
        for i in range(size - 1):
            work[i] = offdiagonal[b, i]
        matrix = values[b].ctypes, work.ctypes, vectors[b].ctypes
        dstev(job.ctypes, rows.ctypes, *matrix, rows.ctypes, work[size:].ctypes, failed.ctypes)
        for j in range(size):
            shares[b, j] = np.nan if failed[0] else vectors[b, j, 0] ** 2
    return values, shares, vectors


@jit
def golub_welsch_pullback(values: Floats, vectors: Floats, by_value: Floats, by_share: Floats) -> tuple[Floats, Floats]:
    """Turn derivatives in the eigenvalues and shares into derivatives in the diagonal and off-diagonal."""
    count, size = values.shape
    by_diagonal, by_offdiagonal = np.zeros((count, size)), np.zeros((count, size - 1))
    for b in range(count):
        for j in range(size):
            for m in range(size):
                weight = by_value[b, j]
                if m != j:
                    weight = vectors[b, j, 0] * vectors[b, m, 0] * (by_share[b, j] - by_share[b, m])
                    weight /= values[b, j] - values[b, m]
                for i in range(size):
                    by_diagonal[b, i] += weight * vectors[b, j, i] * vectors[b, m, i]
                for i in range(size - 1):
                    by_offdiagonal[b, i] += 2 * weight * vectors[b, j, i] * vectors[b, m, i + 1]
    return by_diagonal, by_offdiagonal
