"""Sums over events for Newton's method on a baseline's knots, where the excitation at each event is at hand.

An event lies at the fraction `fractions[i]` of the way from knot `lefts[i]` to the next.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..backend.jit import jit
from .random_walk import dot

BLOCK = 256


@jit
def knot_sums(
    lefts: Ints, fractions: Floats, rates: Floats, terms: np.ndarray, weights: Floats
) -> tuple[float, Floats, Floats]:
    """For the intensity `baseline + weights @ terms`: the sum of its logs; a table by knot; and one by term.

    With `p` the share of an event's intensity that a knot supplies, the first table has the sums of `p`, of `p` times
    the whole baseline's share, and of `p` times each term over the intensity. The second has the information of the
    weights, and then the sums of each term over the intensity.
    """
    count, logs = len(weights), 0.0
    by_knot, by_term = np.zeros((2 + count, len(rates))), np.zeros((count + 1, count))
    work = np.empty((count + 4, BLOCK))
    left, right, inverse, shares = work[0], work[1], work[2], work[3:]
    first = 0
    while first < len(lefts):
        knot, size = lefts[first], 1
        while size < BLOCK and first + size < len(lefts) and lefts[first + size] == knot:
            size += 1
        for i in range(size):
            left[i], right[i] = (1 - fractions[first + i]) * rates[knot], fractions[first + i] * rates[knot + 1]
            inverse[i] = shares[0, i] = left[i] + right[i]
        for k in range(count):
            for i in range(size):
                shares[1 + k, i] = terms[k, first + i]
                inverse[i] += weights[k] * shares[1 + k, i]
        product = 1.0
        for i in range(size):
            product *= inverse[i]
            if not 1e-100 < product < 1e100:
                product, logs = 1.0, logs + np.log(product)
            inverse[i] = 1 / inverse[i]
            left[i], right[i] = left[i] * inverse[i], right[i] * inverse[i]
            by_knot[0, knot], by_knot[0, knot + 1] = by_knot[0, knot] + left[i], by_knot[0, knot + 1] + right[i]
        logs += np.log(product)
        for k in range(count + 1):
            if k:
                by_term[count, k - 1] += dot(shares[k], inverse, size)
            for i in range(size):
                shares[k, i] *= inverse[i]
            by_knot[1 + k, knot] += dot(shares[k], left, size)
            by_knot[1 + k, knot + 1] += dot(shares[k], right, size)
            for other in range(1, k + 1):
                by_term[k - 1, other - 1] += dot(shares[k], shares[other], size)
                by_term[other - 1, k - 1] = by_term[k - 1, other - 1]
        first += size
    return logs, by_knot, by_term
