"""The part of a term's excitation that falls in dead time, as a function of its timescale alone.

Where all jumps are equal, that function follows from the events. It is tabulated once, as a polynomial in log tau for
each third of an octave, good to about 1e-10. A gradient then needs no further pass over the events.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats
from .dead_time import Dead
from .jit import jit
from .likelihood import dead_gradient, marked_gradient
from .pieces import LEFT, RIGHT

STEP = np.log(2) / 3
# Each polynomial has the values and the slopes of this many nodes.
NODES = 6
# The table runs from this part of a tick to this multiple of the longest segment.
LEAST_TICKS, MOST_SEGMENTS = 1e-4, 100.0
# Beside this baseline, no term changes the log of an intensity.
SWAMPING = 1e60
AT_ONCE = 16


def timescale_grid(tick: float, longest: float) -> Floats:
    """The logs of the nodes' timescales."""
    low, high = np.log(LEAST_TICKS * tick), np.log(MOST_SEGMENTS * max(longest, tick))
    return low + STEP * np.arange(AT_ONCE * np.ceil(((high - low) / STEP + NODES) / AT_ONCE))


def tabulate(times: Floats, types: Floats, count: int, dead: Dead, pieces: Floats, grid: Floats) -> Floats:
    """(source, target, cell, power): the events that a unit of branching would have triggered in dead time.

    The recursion adds up the targets' slopes, so with types they come from a spline. Only reports read those tables.
    """
    from scipy.interpolate import CubicSpline

    pieces, rates, found = pieces.copy(), np.full(count, SWAMPING), []
    pieces[:, [LEFT, RIGHT]] = 0
    for source in range(count):
        marking = np.empty((0, 0)), types, np.tile([float(source), 0.0], (AT_ONCE, 1))
        for tau in np.exp(grid).reshape(-1, AT_ONCE):
            inputs = pieces, rates, np.ones(count * AT_ONCE), tau, np.empty(0)
            gain = dead_gradient(times, marking, dead, *inputs)[1] - marked_gradient(times, marking, *inputs)[1]
            found.append(gain[count:].reshape(count + 1, AT_ONCE))
    gains = np.reshape(found, (count, -1, count + 1, AT_ONCE)).swapaxes(1, 2).reshape(count, count + 1, -1)
    values = gains[:, :-1]
    slopes = gains[:, -1:] * np.exp(grid) * STEP if count == 1 else CubicSpline(grid / STEP, values, -1)(grid / STEP, 1)
    near = np.concatenate([sliding_window_view(x, NODES, axis=-1) for x in (values, slopes)], -1)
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
