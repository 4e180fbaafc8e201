"""Maximising a compiled graph: roughly by a multistart of L-BFGS, and to the last digits by SciPy's L-BFGS-B."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from ..arrays import Floats
from ..backend import threads, transforms
from ..model.parameters import Parameter, Space
from . import lbfgs
from .graphs import Density

MOST_STEPS = 2000
# Compiled code cannot be interrupted, so each call to it is kept to about this many events times steps.
WORK_PER_CALL = 200_000
# Slopes at which a run has converged: near enough to rank it, and at the top.
NEAR_SLOPE, TOP_SLOPE = 2e-3, 1e-5
# With more events than this, the curvature varies little, so the later runs begin with what the first learnt of it.
MANY_EVENTS = 50_000


class Optimum(NamedTuple):
    value: float
    point: Floats


class Objective:
    """A density in the coordinates of a space, or else in its own. Calling it gives the value and the gradient."""

    def __init__(self, density: Density, space: Space | None = None) -> None:
        self.density = density
        self.space = space or Space([Parameter("all", (density.size,), -np.inf, np.inf, "plain", 1.0)])
        self.arguments = density.function, density.table, self.space.transform

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        gradient = np.empty(len(point))
        return transforms.evaluate(*self.arguments, np.ascontiguousarray(point, dtype=float), gradient), gradient


def multistart(
    objective: Objective, starts: Iterable[Floats], events: int, near: float, slopes: tuple[float, float] | None = None
) -> list[Optimum]:
    """The maxima that these starts lead to, best first. A run that comes `near` an earlier one's end is dropped.

    A run ends at the first of the `slopes`, or if it is the best so far, at the second.
    """
    near_slope, top_slope = slopes or (NEAR_SLOPE, TOP_SLOPE)
    size, steps = objective.space.size, max(1, WORK_PER_CALL // max(events, 1))
    known, memory, pairs = np.empty((0, 1 + size)), np.zeros((lbfgs.ROWS, size)), 0.0
    for start in starts:
        state = memory.copy()
        value, gradient = objective(start)
        if value == -np.inf:
            continue
        state[: lbfgs.STEPS] = start, gradient, *objective.space.bounds
        marks, slope, status = np.array([value, pairs, 1 + np.sqrt(events) / 20]), near_slope, lbfgs.RUNNING
        for _ in range(2 + MOST_STEPS // steps):
            status = lbfgs.ascend(*objective.arguments, state, marks, known, near, slope, min(steps, MOST_STEPS))
            if status == lbfgs.ARRIVED and slope > top_slope and np.all(marks[lbfgs.VALUE] > known[:, 0]):
                slope = top_slope  # The best so far goes on, while it still knows the curvature.
            elif status != lbfgs.RUNNING:
                break
        if not len(known) and events > MANY_EVENTS:
            memory, pairs = state, marks[lbfgs.PAIRS]
        if status != lbfgs.JOINED:
            known = np.vstack([known, [marks[lbfgs.VALUE], *state[lbfgs.POINT]]])
    return [Optimum(row[0], row[1:]) for row in known[np.argsort(-known[:, 0], kind="stable")]]


def maximise(objective: Objective, start: Floats, slope: float = TOP_SLOPE) -> Optimum:
    """L-BFGS-B, until no coordinate's slope is above `slope`."""
    base = objective(start)[0]
    if not len(start) or base == -np.inf:
        return Optimum(base, start)

    def cost(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point)
        # The line search backs off from a high cost, but gives up at an infinite one.
        return (base - value, -gradient) if value > -np.inf else (1e4, np.zeros(len(point)))

    # Gains below the rounding of the value itself would only be chased by the line search.
    settings = {"m": 20, "factr": max(1e3, 100 * abs(base)), "pgtol": slope, "maxiter": MOST_STEPS, "maxls": 10}
    point, lowest, _ = fmin_l_bfgs_b(cost, start, bounds=np.column_stack(objective.space.bounds), **settings)
    return Optimum(base - lowest, point)


def curvature(
    objective: Objective | Density, point: Floats, step: float, tame: Any = False, whitened: int = 0
) -> Floats:
    """Minus the Hessian, from differences of the gradient. They are one-sided among the `tame` coordinates.

    The last `whitened` coordinates, whose own curvature is 1, are integrated out.
    """
    size = len(point) - whitened
    tame = np.broadcast_to(tame, len(point))[:size]
    here = objective(point)[1] if tame.any() else np.empty(0)

    def row(shift: Floats, one_sided: bool) -> Floats:
        ahead = objective(point + shift)[1]
        return (here - ahead) / step if one_sided else (objective(point - shift)[1] - ahead) / (2 * step)

    rows = np.nan_to_num(np.reshape(threads.each(row, step * np.eye(size, len(point)), tame), (size, len(point))))
    matrix = np.where(np.outer(tame, ~tame), rows[:, :size].T, rows[:, :size])
    return (matrix + matrix.T) / 2 - rows[:, size:] @ rows[:, size:].T
