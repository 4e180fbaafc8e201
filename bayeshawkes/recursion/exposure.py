"""The integral of the excitation over cells of time, in each of which every factor on the intensity is constant.

`cells` has a row for each: its `START` and `LENGTH`; its `LEVELS`, which numbers the combination of the factors' levels
there; and the events `FIRST` to `LAST`, which begin to excite at its start. A `WINDOW` of 0 or more forgets all
excitation first, and takes that row of `tau` from then on. `jumps`, `types` and `rows` are a `Marking`.
"""

import numpy as np
from numba import types as kinds

from ..arrays import Floats
from ..backend.external_calls import NEW_TABLE, NEW_VECTOR, TABLE, VECTOR, external
from ..backend.jit import jit
from .marking import JUMP, SOURCE
from .powers import LOG2_E, exp2

START, LENGTH, LEVELS, FIRST, LAST, WINDOW = range(6)
ARGUMENTS = TABLE, VECTOR, TABLE, VECTOR, TABLE, TABLE
# What is left in a term that has faded. Zero would let it pass through slow subnormal numbers.
FADED = 1e-150


@jit(lean=True, inline=True)
def _entering(event: int, k: int, jumps: Floats, types: Floats, rows: Floats) -> float:
    if len(types) and types[event] != rows[k, SOURCE]:
        return 0.0
    return jumps[int(rows[k, JUMP]), event] if len(jumps) else 1.0


@external(kinds.UniTuple(NEW_TABLE, 3), *ARGUMENTS, TABLE)
def exposures(
    cells: Floats, times: Floats, jumps: Floats, types: Floats, rows: Floats, tau: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """What a unit of each term's branching triggers at each combination of levels, and its slope in `tau`.

    Those have the shape of `weights`, (combinations, terms). The last result is each cell's weighted sum, in one row.
    """
    found, slopes, each = np.zeros(weights.shape), np.zeros(weights.shape), np.zeros((1, len(cells)))
    terms = tau.shape[1]
    sums, lagged, speeds, falls = np.zeros(terms), np.zeros(terms), np.zeros(terms), np.zeros(terms)
    for i in range(len(cells)):
        length, level = cells[i, LENGTH], int(cells[i, LEVELS])
        for k in range(terms if cells[i, WINDOW] >= 0 else 0):
            sums[k], lagged[k], speeds[k] = 0.0, 0.0, 1 / tau[int(cells[i, WINDOW]), k]
        for event in range(int(cells[i, FIRST]), int(cells[i, LAST])):
            lag = cells[i, START] - times[event]
            for k in range(terms):
                jump = _entering(event, k, jumps, types, rows)
                jump = jump * exp2(-LOG2_E * lag * speeds[k]) if lag and jump else jump
                sums[k], lagged[k] = sums[k] + jump, lagged[k] + lag * jump
        total, slope = found[level], slopes[level]
        for k in range(terms):
            decay = exp2(-LOG2_E * length * speeds[k])
            left, later = sums[k] * decay, (lagged[k] + length * sums[k]) * decay
            falls[k] = sums[k] - left
            total[k] += falls[k]
            slope[k] += (lagged[k] - later) * speeds[k] ** 2
            sums[k], lagged[k] = left + FADED, later
        for k in range(terms):
            each[0, i] += weights[level, k] * falls[k]
    return found, slopes, each


@external(NEW_TABLE, *ARGUMENTS, TABLE)
def jump_pullback(
    cells: Floats, times: Floats, jumps: Floats, types: Floats, rows: Floats, tau: Floats, by_exposure: Floats
) -> Floats:
    """Turn derivatives in the first result of `exposures` into derivatives in the jumps."""
    gradient, stop = np.zeros(jumps.shape), len(cells)
    for opening in range(len(cells) - 1, -1, -1):
        if cells[opening, WINDOW] < 0:
            continue
        for k in range(tau.shape[1]):
            rate, later = -LOG2_E / tau[int(cells[opening, WINDOW]), k], 0.0
            for i in range(stop - 1, opening - 1, -1):
                own = by_exposure[int(cells[i, LEVELS]), k]
                later = own + (later - own) * exp2(rate * cells[i, LENGTH])
                for event in range(int(cells[i, FIRST]), int(cells[i, LAST])):
                    if not len(types) or types[event] == rows[k, SOURCE]:
                        gradient[int(rows[k, JUMP]), event] += later * exp2(rate * (cells[i, START] - times[event]))
        stop = opening
    return gradient


@external(
    kinds.Tuple((kinds.float64, NEW_TABLE, NEW_VECTOR, NEW_TABLE, NEW_TABLE)), TABLE, VECTOR, *[TABLE] * 5, VECTOR
)
def factor_gain(
    logs: Floats,
    rates: Floats,
    branching: Floats,
    exposure: Floats,
    counts: Floats,
    alive: Floats,
    hats: Floats,
    windows: Floats,
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """What the factors add to the log-likelihood, and its derivatives in the first four arguments.

    `logs` of the factor, `counts` of events and the share that is `alive` are by target and combination of levels.
    Each combination lies in one of the `windows`, which have a row of `branching` each. A row of `hats` holds a
    combination, a node of the baseline, and the integral of that node's hat function there.
    """
    (targets, levels), terms, nodes, total = logs.shape, exposure.shape[1], len(rates) // len(logs), 0.0
    by_log, by_rate = np.zeros(logs.shape), np.zeros(len(rates))
    by_branching, by_exposure, excess = np.zeros(branching.shape), np.zeros(exposure.shape), np.empty(levels)
    for target in range(targets):
        expected = by_log[target]
        for level in range(levels):
            excess[level] = np.expm1(logs[target, level]) * alive[target, level]
            weights, slopes = branching[int(windows[level]), target * terms :], by_branching[int(windows[level])]
            for k in range(terms):
                expected[level] += weights[k] * exposure[level, k]
                slopes[target * terms + k] -= excess[level] * exposure[level, k]
                by_exposure[level, k] -= excess[level] * weights[k]
        for row in range(len(hats)):
            level, node = int(hats[row, 0]), target * nodes + int(hats[row, 1])
            expected[level] += rates[node] * hats[row, 2]
            by_rate[node] -= excess[level] * hats[row, 2]
        for level in range(levels):
            total += counts[target, level] * logs[target, level] - excess[level] * expected[level]
            expected[level] = counts[target, level] - (excess[level] + alive[target, level]) * expected[level]
    return total, by_log, by_rate, by_branching, by_exposure
