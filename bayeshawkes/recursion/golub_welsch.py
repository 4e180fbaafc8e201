"""From Jacobi matrices to the atoms of their measures (Golub-Welsch), and the gradient of that map.

Every array has a first axis that counts the matrices.
"""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit

MOST_SWEEPS = 30


@jit
def _diagonalise(matrix: Floats, vectors: Floats) -> None:
    """Jacobi's rotations. At five rows or fewer they take a fraction of a call to LAPACK, and never raise."""
    size = len(matrix)
    for _ in range(MOST_SWEEPS):
        turned = False
        for p in range(size - 1):
            for q in range(p + 1, size):
                if not abs(matrix[p, q]) > 1e-18 * (abs(matrix[p, p]) + abs(matrix[q, q])):
                    continue
                ratio = (matrix[q, q] - matrix[p, p]) / (2 * matrix[p, q])
                tangent = (1.0 if ratio >= 0 else -1.0) / (abs(ratio) + np.sqrt(1 + ratio * ratio))
                cosine = 1 / np.sqrt(1 + tangent * tangent)
                sine, turned = tangent * cosine, True
                for i in range(size):
                    a, b, u, v = matrix[i, p], matrix[i, q], vectors[i, p], vectors[i, q]
                    matrix[i, p], matrix[i, q] = cosine * a - sine * b, sine * a + cosine * b
                    vectors[i, p], vectors[i, q] = cosine * u - sine * v, sine * u + cosine * v
                for i in range(size):
                    a, b = matrix[p, i], matrix[q, i]
                    matrix[p, i], matrix[q, i] = cosine * a - sine * b, sine * a + cosine * b
                matrix[p, q] = matrix[q, p] = 0.0
        if not turned:
            break


@jit
def atoms(diagonal: Floats, offdiagonal: Floats) -> tuple[Floats, Floats, Floats]:
    """The eigenvalues, increasing; their shares, which sum to 1; and the eigenvectors, in columns."""
    count, size = diagonal.shape
    values, shares, vectors = np.zeros((count, size)), np.zeros((count, size)), np.zeros((count, size, size))
    matrix, columns = np.empty((size, size)), np.empty((size, size))
    for b in range(count):
        for i in range(size):
            for j in range(size):
                beside = offdiagonal[b, min(i, j)] if abs(i - j) == 1 else 0.0
                matrix[i, j], columns[i, j] = (diagonal[b, i], 1.0) if i == j else (beside, 0.0)
        _diagonalise(matrix, columns)
        for j in range(size):
            rank = 0
            for i in range(size):
                rank += matrix[i, i] < matrix[j, j] or (matrix[i, i] == matrix[j, j] and i < j)
            values[b, rank], shares[b, rank] = matrix[j, j], columns[0, j] ** 2
            for i in range(size):
                vectors[b, i, rank] = columns[i, j]
    return values, shares, vectors


@jit
def atoms_pullback(values: Floats, vectors: Floats, by_value: Floats, by_share: Floats) -> tuple[Floats, Floats]:
    """Turn derivatives in the eigenvalues and shares into derivatives in the diagonal and off-diagonal."""
    count, size = values.shape
    by_diagonal, by_offdiagonal = np.zeros((count, size)), np.zeros((count, size - 1))
    for b in range(count):
        for j in range(size):
            for m in range(size):
                weight = by_value[b, j]
                if m != j:
                    weight = vectors[b, 0, j] * vectors[b, 0, m] * (by_share[b, j] - by_share[b, m])
                    weight /= values[b, j] - values[b, m]
                for i in range(size):
                    by_diagonal[b, i] += weight * vectors[b, i, j] * vectors[b, i, m]
                for i in range(size - 1):
                    by_offdiagonal[b, i] += 2 * weight * vectors[b, i, j] * vectors[b, i + 1, m]
    return by_diagonal, by_offdiagonal
