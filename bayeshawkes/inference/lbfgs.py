"""A projected L-BFGS that runs a multistart search without leaving compiled code.

On an hour of trades, one step of SciPy's L-BFGS-B costs several times the gradient that it asks for.
"""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from ..backend.transforms import Transform, evaluate

MEMORY = 24
# The rows of a run's state. After these come its last steps, and then the falls of the gradient over them.
POINT, GRADIENT, LOWER, UPPER, STEPS = range(5)
FALLS, ROWS = STEPS + MEMORY, STEPS + 2 * MEMORY
VALUE, PAIRS, REACH = range(3)
RUNNING, ARRIVED, JOINED = range(3)
TRIALS = 25


@jit(reorder=True)
def _dot(first: Floats, second: Floats, mask: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i] * mask[i]
    return total


@jit
def _add(total: Floats, weight: float, part: Floats, mask: Floats) -> None:
    for i in range(len(total)):
        total[i] = (total[i] + weight * part[i]) * mask[i]


@jit
def _direction(state: Floats, pairs: int, free: Floats) -> Floats:
    """The quasi-Newton step in the free coordinates, by the two-loop recursion."""
    direction, used, stretch = np.zeros(len(free)), min(pairs, MEMORY), 0.0
    _add(direction, 1.0, state[GRADIENT], free)
    inverses, shares = np.zeros(used), np.zeros(used)
    for age in range(used):
        step, fall = state[STEPS + (pairs - 1 - age) % MEMORY], state[FALLS + (pairs - 1 - age) % MEMORY]
        bend, square = _dot(step, fall, free), _dot(fall, fall, free)
        if bend > 1e-10 * square:
            inverses[age], stretch = 1 / bend, stretch if stretch else bend / square
            shares[age] = _dot(step, direction, free) / bend
            _add(direction, -shares[age], fall, free)
    _add(direction, stretch - 1 if stretch else 0.0, direction, free)
    for age in range(used - 1, -1, -1):
        step, fall = state[STEPS + (pairs - 1 - age) % MEMORY], state[FALLS + (pairs - 1 - age) % MEMORY]
        _add(direction, shares[age] - inverses[age] * _dot(fall, direction, free), step, free)
    return direction


@jit
def _step(function: int, table: int, transform: Transform, state: Floats, marks: Floats, free: Floats) -> bool:
    """Search along the direction, bent at the bounds, and remember the step. Returns whether it gained."""
    point, gradient, size = state[POINT], state[GRADIENT], len(free)
    direction = _direction(state, int(marks[PAIRS]), free)
    length = np.sqrt(_dot(direction, direction, free))
    stride = min(1.0, marks[REACH] / length)
    trial, slopes, step = np.empty(size), np.empty(size), np.empty(size)
    for _ in range(TRIALS):
        for i in range(size):
            trial[i] = min(max(point[i] + stride * direction[i], state[LOWER, i]), state[UPPER, i])
            step[i] = trial[i] - point[i]
        promised = _dot(step, gradient, free)
        if not promised > 0:
            stride /= 4
            continue
        if promised < 1e-15 * abs(marks[VALUE]):
            break
        gain = evaluate(function, table, transform, trial, slopes) - marks[VALUE]
        if gain >= 1e-4 * promised:
            pair = int(marks[PAIRS]) % MEMORY
            # Where the slope did not fall, the quadratic model is wrong, and the next step should be bolder.
            straight = _dot(step, slopes, free) > 0.95 * promised
            for i in range(size):
                state[STEPS + pair, i] = step[i]
                state[FALLS + pair, i] = gradient[i] - slopes[i]
            if straight:
                bend = _dot(step, state[FALLS + pair], free)
                _add(state[FALLS + pair], (max(bend, 0.05 * promised) - bend) / promised, gradient, free)
            for i in range(size):
                point[i], gradient[i] = trial[i], slopes[i]
            marks[VALUE], marks[PAIRS] = marks[VALUE] + gain, marks[PAIRS] + 1
            marks[REACH] = max(4 * stride * length, marks[REACH] / 2)
            return True
        stride *= max(0.1, 0.5 * promised / (promised - gain))
    return False


@jit
def ascend(
    function: int,
    table: int,
    transform: Transform,
    state: Floats,
    marks: Floats,
    known: Floats,
    near: float,
    slope: float,
    steps: int,
) -> int:
    """Take up to `steps` steps uphill, until no free coordinate's slope is above `slope`.

    `state` and `marks` carry a run from call to call. `known` has a row (value, point) per maximum found before,
    whose basin the run has joined once it is within `near` of it.
    """
    point, gradient = state[POINT], state[GRADIENT]
    free = np.empty(len(point))
    for _ in range(steps):
        steepest = 0.0
        for i in range(len(point)):
            free[i] = point[i] < state[UPPER, i] if gradient[i] > 0 else point[i] > state[LOWER, i]
            steepest = max(steepest, abs(gradient[i]) * free[i])
        for other in range(len(known)):
            square = 0.0
            for i in range(len(point)):
                square += (point[i] - known[other, 1 + i]) ** 2
            if square < near**2 and marks[VALUE] <= known[other, 0]:
                return JOINED
        if steepest <= slope:
            return ARRIVED
        if not _step(function, table, transform, state, marks, free):
            if not marks[PAIRS]:
                return ARRIVED
            marks[PAIRS] = 0
    return RUNNING
