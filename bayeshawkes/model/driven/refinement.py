"""The grid on which a driven model's filter is accurate, found by halving its step."""

import warnings
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...arrays import Floats
from ...recursion.driven_filter import FLOOR
from ...recursion.driven_grid import COARSE_STEP, FINE_STEP, wide_nodes
from ...recursion.driven_steps import Steps
from ..parameters import Params

if TYPE_CHECKING:
    from .process import DrivenProcess

# The grid is halved until the log-likelihood's error is below this many nats, times the root of the events in units
# of `USUAL_EVENTS`; or until it has this many nodes, or this many nodes times steps. Many draws share a rougher one.
TOLERANCE, ROUGH_TOLERANCE, USUAL_EVENTS = 0.1, 0.5, 15_000
MOST_NODES, MOST_WORK = 40_000, 1e9
# If a higher floor on the weights changes the value, it is found in logs, and that work counts this many times.
HIGHER_FLOOR, LOGS_COST = 1e20 * FLOOR, 4


class Grid(NamedTuple):
    """The mean gaps to filter on, and the least weight of each. With a floor of 0, the slow filter in logs runs."""

    nodes: Floats
    floor: float = FLOOR


class Filtered(NamedTuple):
    """A grid, and for each step the intensity at its end and the compensator over it."""

    grid: Grid
    intensity: Floats
    spent: Floats

    def loglik(self, steps: Steps) -> float:
        with np.errstate(divide="ignore"):
            return float(np.log(self.intensity[steps.events]).sum() - self.spent[steps.warm :].sum())


def refine(process: "DrivenProcess", params: Params, rough: bool) -> Filtered:
    """The filter on a grid that is fine enough for these parameters. Its error goes as the step squared."""
    steps, step, floor = process.steps, COARSE_STEP if rough else FINE_STEP, FLOOR
    gaps, reach = process.changed_gaps(params, steps)[0], params["tau0"] * process.model.diffusion(params).ceiling
    tolerance = (ROUGH_TOLERANCE if rough else TOLERANCE) * np.sqrt(max(len(gaps) / USUAL_EVENTS, 1))
    before = process.run(params, steps, Grid(wide_nodes(gaps, process.gap, 2 * step, reach))).loglik(steps)
    while True:
        nodes = wide_nodes(gaps, process.gap, step, reach)
        result = process.run(params, steps, Grid(nodes, floor))
        if (value := result.loglik(steps)) == -np.inf:
            return result
        if floor and process.run(params, steps, Grid(nodes, HIGHER_FLOOR)).loglik(steps) > value + tolerance:
            floor = 0.0
            continue
        if (error := abs(value - before) / 3) <= tolerance:
            return result
        if len(nodes) > MOST_NODES or len(nodes) * len(gaps) * (1 if floor else LOGS_COST) > MOST_WORK:
            if error > 10 * tolerance:
                warnings.warn(f"The driven log-likelihood may be {error:.2g} nats off here.", stacklevel=2)
            return result
        before, step = value, step / 2
