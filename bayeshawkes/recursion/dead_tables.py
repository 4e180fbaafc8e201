"""The part of a term's excitation that falls in dead time, as a function of its timescale alone.

Where all jumps are equal, that function follows from the events. It is tabulated once, as a polynomial in log tau for
each third of an octave, good to about 1e-10. A gradient then needs no further pass over the events.
"""

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats
from ..backend.external_calls import NEW_TABLE, TABLE, VECTOR, external
from ..backend.jit import jit
from .dead_time import DEAD, Dead, with_work
from .forward import forward_pass, new_workspace
from .intervals import LEFT, RIGHT
from .marking import MARKING, Marking

STEP = np.log(2) / 3
# Each polynomial has the values and the slopes of this many nodes.
NODES = 6
# The table runs from this part of a tick to this multiple of the longest segment.
LEAST_TICKS, MOST_SEGMENTS = 1e-6, 100.0
# Beside this baseline, no term changes the log of an intensity.
SWAMPING = 1e60
AT_ONCE = 16


def timescale_grid(tick: float, longest: float) -> Floats:
    """The logs of the nodes' timescales."""
    return grid_between(LEAST_TICKS * tick, MOST_SEGMENTS * max(longest, tick))


def grid_between(least: float, most: float) -> Floats:
    low, high = np.log(least), np.log(most)
    return low + STEP * np.arange(AT_ONCE * np.ceil(((high - low) / STEP + NODES) / AT_ONCE))


@external(NEW_TABLE, VECTOR, MARKING, DEAD, TABLE, numba.int64, VECTOR)
def _gradients(times: Floats, marking: Marking, dead: Dead, intervals: Floats, count: int, tau: Floats) -> Floats:
    """The log-likelihood's derivative in each target's weights, and then the slopes of those in log tau."""
    work, holes, weights = new_workspace(len(tau), count), with_work(dead, len(tau)), np.ones(count * len(tau))
    rates, gradient = np.full(count, SWAMPING), np.zeros(count + len(weights) + len(tau))
    forward_pass(work, times, marking, intervals, rates, weights, tau, None, gradient, None, None, holes)
    found, owed, scores = np.empty((2 * count, len(tau))), work[1][2:4], work[2]
    for target in range(count):
        for k in range(len(tau)):
            found[target, k] = gradient[count + target * len(tau) + k]
            found[count + target, k] = ((scores[target, 1, k] - owed[1, k]) / tau[k] - scores[target, 0, k]) / tau[k]
    return found


def tabulate(times: Floats, types: Floats, count: int, dead: Dead, intervals: Floats, grid: Floats) -> Floats:
    """(source, target, cell, power): the events that a unit of branching would have triggered in dead time."""
    intervals, alive, found = intervals.copy(), (np.empty((0, 0)), np.empty(0), dead[2]), []
    intervals[:, [LEFT, RIGHT]] = 0
    for source in range(count):
        marking = np.empty((0, 0)), types, np.tile([float(source), 0.0], (AT_ONCE, 1))
        for tau in np.exp(grid).reshape(-1, AT_ONCE):
            found.append(np.subtract(*(_gradients(times, marking, x, intervals, count, tau) for x in (dead, alive))))
    gains = np.reshape(found, (count, -1, 2, count, AT_ONCE)).transpose(2, 0, 3, 1, 4).reshape(2, count, count, -1)
    return polynomials(*gains)


def polynomials(values: Floats, slopes: Floats) -> Floats:
    """A table for `look_up`, from a function's values and its slopes in log tau, on a grid along the last axis."""
    near = np.concatenate([sliding_window_view(x, NODES, axis=-1) for x in (values, slopes * STEP)], -1)
    x, powers = np.arange(NODES)[:, None] - (NODES - 1) / 2, np.arange(2 * NODES)
    return near @ np.linalg.inv(np.vstack([x**powers, powers * x ** (powers - 1.0)])).T


@jit
def look_up(table: Floats, low: float, rows: Floats, tau: Floats) -> tuple[Floats, Floats]:
    """These rows of a table whose grid starts at `low`, and their slopes in `tau`.

    They are flat below the table, and fall as 1 / tau above it.
    """
    values, slopes, cells = np.zeros(len(tau)), np.zeros(len(tau)), table.shape[1]
    for k in range(len(tau)):
        if not 0 < tau[k] < np.inf:
            continue
        place = (np.log(tau[k]) - low) / STEP - (NODES // 2 - 1)
        cell = int(min(max(place, 0.0), cells - 1.0))
        x, value, slope = min(max(place - cell, 0.0), 1.0) - 0.5, 0.0, 0.0
        for power in range(2 * NODES - 1, -1, -1):
            value, slope = value * x + table[int(rows[k]), cell, power], slope * x + value
        if place > cells:
            value *= np.exp(STEP * (cells - place))
            slope = -STEP * value
        values[k], slopes[k] = value, (place > 0) * slope / (STEP * tau[k])
    return values, slopes
