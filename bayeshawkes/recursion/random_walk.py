"""A Gaussian random walk plus a smooth shape, as a function of standard normal `z`.

The values at the knots are `x = walk + size * coefficients @ basis`. The walk's steps have the variances `steps`, the
coefficients are standard normal, and the level is free. Take a Gaussian stand-in for the likelihood,
`exp(score @ x - x @ H @ x / 2)`, with a tridiagonal `H`. `transform` maps `z` to the posterior under that stand-in, by
block elimination in time linear in the knots. So the true posterior of `z` is close to a standard normal whatever
the variances are, and the joint density's maximum over `z` is Laplace's approximation of the marginal likelihood.

`table` holds the row sums of `H`, its off-diagonal, the basis, and the basis times `H`; `gram` is the basis's
information. Each `score` sums to zero. The result has a mean of zero, weighted by the row sums.
"""

import numpy as np
from numba import types

from ..arrays import Floats
from ..backend.external_calls import NEW_TABLE, NEW_VECTOR, TABLE, VECTOR, external
from ..backend.jit import jit

INFORMATION, COUPLING, BASIS = range(3)
# What the elimination leaves at each knot: the precision so far, the step's shrinkage, the weight of the next knot,
# the variance given that knot, the walk, the carried score, and then the carried rows of the basis.
PRECISION, SHRINKAGE, CARRY, VARIANCE, WALK, CARRIED = range(6)
# And of the coefficients: their score, that score whitened, their values, their information, and its inverse root.
SCORE, WHITENED, COEFFICIENTS, MATRICES = range(4)
LEAST_STEP = 1e-24


@jit(reorder=True, lean=True)
def dot(first: Floats, second: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += first[i] * second[i]
    return total


@jit(lean=True)
def _add(total: Floats, weight: float, part: Floats, count: int) -> None:
    for i in range(count):
        total[i] += weight * part[i]


@jit(lean=True)
def _unexplained(table: Floats, score: Floats, x: Floats, share: float, found: Floats) -> None:
    """found = score - share * H @ x."""
    for j in range(len(x)):
        found[j] = score[j] - share * table[INFORMATION, j] * x[j]
    for j in range(len(x) - 1):
        flow = share * table[COUPLING, j] * (x[j + 1] - x[j])
        found[j], found[j + 1] = found[j] - flow, found[j + 1] + flow


@jit(lean=True)
def _eliminate(score: Floats, steps: Floats, table: Floats, count: int, rows: Floats) -> float:
    """Integrate the walk out, knot by knot. Returns the log of the volume that this keeps."""
    last, precision, carried, product, logs = len(score) - 1, table[INFORMATION, 0], score[0], 1.0, 0.0
    for j in range(last):
        step, coupling = steps[j] + LEAST_STEP, table[COUPLING, j]
        shrinkage = 1 / (1 + step * (precision - coupling))
        carry = (1 - step * coupling) * shrinkage
        rows[PRECISION, j], rows[SHRINKAGE, j], rows[CARRY, j] = precision, shrinkage, carry
        rows[VARIANCE, j], rows[CARRIED, j] = step * shrinkage, carried
        precision, carried = table[INFORMATION, j + 1] + carry * precision, score[j + 1] + carry * carried
        product *= shrinkage
        if product < 1e-100:
            product, logs = 1.0, logs + np.log(product)
    rows[PRECISION, last], rows[CARRY, last], rows[VARIANCE, last] = precision, 0.0, 1 / precision
    rows[CARRIED, last] = carried
    for k in range(count):
        rows[CARRIED + 1 + k, 0] = table[BASIS + count + k, 0]
    for j in range(last):
        carry = rows[CARRY, j]
        for k in range(count):
            rows[CARRIED + 1 + k, j + 1] = table[BASIS + count + k, j + 1] + carry * rows[CARRIED + 1 + k, j]
    return (logs + np.log(product / precision)) / 2


@jit(lean=True)
def _invert_root(information: Floats, size: float, inverse: Floats, row: Floats) -> float:
    """The inverse of the lower Cholesky root of `I + size**2 * information`. Returns its log-determinant."""
    product = 1.0
    for i in range(len(inverse)):
        for k in range(i):
            row[k] = size**2 * dot(inverse[k], information[i], k + 1)
        inverse[i, i] = pivot = 1 / np.sqrt(1 + size**2 * information[i, i] - dot(row, row, i))
        for k in range(i):
            _add(inverse[i], -pivot * row[k], inverse[k], k + 1)
        product *= pivot
    return np.log(product)


@jit
def _tables(tape: Floats, knots: int, count: int) -> tuple[Floats, Floats]:
    cut = (CARRIED + 1 + count) * knots
    return tape[:cut].reshape((CARRIED + 1 + count, knots)), tape[cut:].reshape((MATRICES + 2 * count, count))


@jit
def _forward(
    z: Floats, score: Floats, steps: Floats, size: float, table: Floats, gram: Floats, x: Floats, tape: Floats
) -> float:
    knots, count = len(score), len(gram)
    rows, small = _tables(tape, knots, count)
    information, inverse, work = small[MATRICES : MATRICES + count], small[MATRICES + count :], np.empty(knots + count)
    total, variance, carried = 0.0, rows[VARIANCE], rows[CARRIED + 1 :]
    density = _eliminate(score, steps, table, count, rows)
    weighted = np.empty((count, knots))
    for k in range(count):
        for j in range(knots):
            weighted[k, j] = variance[j] * carried[k, j]
        small[SCORE, k] = dot(table[BASIS + k], score, knots) - dot(weighted[k], rows[CARRIED], knots)
    explained = weighted @ carried.T
    for k in range(count):
        for other in range(count):
            information[k, other] = gram[k, other] - explained[k, other]
    density += _invert_root(information, size, inverse, work)
    for k in range(count):
        small[WHITENED, k] = whitened = size * dot(inverse[k], small[SCORE], k + 1)
        _add(small[COEFFICIENTS], whitened + z[k], inverse[k], k + 1)
        density += whitened**2 / 2
    for j in range(knots):
        work[j] = rows[CARRIED, j]
        density += variance[j] * work[j] ** 2 / 2
    for k in range(count):
        _add(work, -size * small[COEFFICIENTS, k], carried[k], knots)
        _add(x, size * small[COEFFICIENTS, k], table[BASIS + k], knots)
    walk = 0.0
    for j in range(knots - 1, -1, -1):
        rows[WALK, j] = walk = rows[CARRY, j] * walk + (variance[j] * work[j] + np.sqrt(variance[j]) * z[count + j])
        x[j] += walk
        total += table[INFORMATION, j]
    level = dot(table[INFORMATION], x, knots) / total
    for j in range(knots):
        x[j] -= level
    _unexplained(table, score, x, 0.5, work)
    return density + np.log(total) / 2 - dot(work, x, knots)


@external(types.Tuple((NEW_TABLE, NEW_VECTOR, NEW_TABLE)), TABLE, TABLE, TABLE, VECTOR, TABLE, TABLE)
def transform(
    z: Floats, score: Floats, steps: Floats, size: Floats, table: Floats, gram: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each row of the first four: `x`; the log of the prior density of `z` over the standard normal's; and a tape.

    A row of `z` has an entry for each row of the basis, and then one for each knot.
    """
    count, knots = len(gram), score.shape[1]
    x, densities = np.zeros(score.shape), np.empty(len(z))
    tapes = np.zeros((len(z), (CARRIED + 1 + count) * knots + (MATRICES + 2 * count) * count))
    for i in range(len(z)):
        densities[i] = _forward(z[i], score[i], steps[i], size[i], table, gram, x[i], tapes[i])
    return x, densities, tapes


@jit
def _through_coefficients(
    z: Floats, size: float, small: Floats, by_shape: Floats, weight: float, by_z: Floats, back: Floats
) -> float:
    """From the derivatives in `size * coefficients`: those in `z`, `size` and, into `back`, information and score."""
    count = small.shape[1]
    information, inverse, work = small[MATRICES : MATRICES + count], small[MATRICES + count :], np.zeros((3, count))
    by_size, by_whitened, by_score, row = dot(small[COEFFICIENTS], by_shape, count), work[0], work[1], work[2]
    for k in range(count):
        by_z[k] = size * dot(inverse[k], by_shape, k + 1)
        by_whitened[k] = by_z[k] + weight * small[WHITENED, k]
        _add(by_score, by_whitened[k], inverse[k], k + 1)
    for i in range(count):
        row[:] = 0.0
        for k in range(i + 1):
            entry = (small[WHITENED, i] + z[i]) * by_z[k] + by_whitened[i] * small[WHITENED, k]
            _add(row, -(entry + weight) / 2 if k == i else -entry, inverse[k], k + 1)
        for k in range(i + 1):
            _add(back[k], inverse[i, k], row, i + 1)
    for i in range(count):
        by_size += 2 * size * dot(back[i], information[i], count) + by_score[i] * small[SCORE, i]
        back[count, i] = size * by_score[i]
    for i in range(count):
        for k in range(i + 1):
            back[i, k] = back[k, i] = size**2 * (back[i, k] + back[k, i]) / 2
    return by_size


@jit
def _backward(given: tuple, by_x: Floats, weight: float, by_z: Floats, by_score: Floats, by_step: Floats) -> float:
    z, score, steps, size, table, x, tape = given
    knots = len(score)
    count = len(z) - knots
    rows, small = _tables(tape, knots, count)
    variance, carry, carried = rows[VARIANCE], rows[CARRY], rows[CARRIED + 1 :]
    work, back = np.zeros((6, knots)), np.zeros((count + 2, count))
    slope, by_mean, by_variance, by_carry, by_carried, mixed = work[0], work[1], work[2], work[3], work[4], work[5]
    by_shape = back[count + 1]

    _unexplained(table, score, x, 1.0, slope)
    common, total, by_walk = 0.0, 0.0, 0.0
    for j in range(knots):
        slope[j] = by_x[j] - weight * slope[j]
        common, total, mixed[j] = common + slope[j], total + table[INFORMATION, j], rows[CARRIED, j]
    _add(slope, -common / total, table[INFORMATION], knots)
    for k in range(count):
        _add(mixed, -size * small[COEFFICIENTS, k], carried[k], knots)
    for j in range(knots):
        by_walk += slope[j]
        deviation = np.sqrt(variance[j])
        by_z[count + j], by_mean[j], by_score[j] = by_walk * deviation, by_walk * variance[j], -weight * x[j]
        by_variance[j] = by_walk * (mixed[j] + z[count + j] / (2 * deviation)) + weight * rows[CARRIED, j] ** 2 / 2
        by_carry[j] = by_walk * rows[WALK, min(j + 1, knots - 1)]
        by_carried[j] = by_mean[j] + weight * variance[j] * rows[CARRIED, j]
        by_walk *= carry[j]
    for k in range(count):
        by_shape[k] = dot(table[BASIS + k], slope, knots) - dot(by_mean, carried[k], knots)
    by_size = _through_coefficients(z, size, small, by_shape, weight, by_z, back)

    by_rows = back[:count] @ carried
    for k in range(count):
        own, by_own, by_sum, shape = carried[k], by_rows[k], back[count, k], size * small[COEFFICIENTS, k]
        for j in range(knots):
            both = by_own[j] + by_sum * rows[CARRIED, j]
            by_variance[j] -= both * own[j]
            by_own[j] = -variance[j] * (both + by_own[j]) - by_mean[j] * shape
        for j in range(knots):
            by_carried[j] -= by_sum * variance[j] * own[j]
        _add(by_score, by_sum, table[BASIS + k], knots)
    by_precision = -(by_variance[knots - 1] * variance[knots - 1] + weight / 2) * variance[knots - 1]
    for j in range(knots - 2, -1, -1):
        step, coupling, precision = steps[j] + LEAST_STEP, table[COUPLING, j], rows[PRECISION, j]
        shrinkage, moved = rows[SHRINKAGE, j], by_carry[j] + by_carried[j + 1] * rows[CARRIED, j]
        for k in range(count):
            moved += by_rows[k, j + 1] * carried[k, j]
            by_rows[k, j] += carry[j] * by_rows[k, j + 1]
        by_carried[j] += carry[j] * by_carried[j + 1]
        moved += by_precision * precision
        by_sum = -shrinkage * (moved * carry[j] + by_variance[j] * variance[j] + weight / 2)
        by_step[j] = shrinkage * (by_variance[j] - moved * coupling) + by_sum * (precision - coupling)
        by_precision = by_precision * carry[j] + by_sum * step
    _add(by_score, 1.0, by_carried, knots)
    return by_size


@external(types.Tuple((NEW_TABLE, NEW_TABLE, NEW_TABLE, NEW_VECTOR)), *[TABLE] * 3, VECTOR, *[TABLE] * 4, VECTOR)
def pullback(
    z: Floats,
    score: Floats,
    steps: Floats,
    size: Floats,
    table: Floats,
    x: Floats,
    tapes: Floats,
    by_x: Floats,
    by_density: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """The derivatives in the first four inputs of `transform`, from those in its first two outputs."""
    by_z, by_score, by_step, by_size = np.empty(z.shape), np.empty(score.shape), np.empty(steps.shape), np.empty(len(z))
    for i in range(len(z)):
        given = z[i], score[i], steps[i], size[i], table, x[i], tapes[i]
        by_size[i] = _backward(given, by_x[i], by_density[i], by_z[i], by_score[i], by_step[i])
    return by_z, by_score, by_step, by_size
