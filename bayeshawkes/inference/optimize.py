"""Point estimates: multi-start L-BFGS-B on the likelihood, or on the PyMC model's posterior."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import fmin_l_bfgs_b
from threadpoolctl import ThreadpoolController

from ..arrays import Floats
from ..events import Events
from ..processes.parameters import Params, Space, Values, join, split
from ..processes.protocol import Model, Process
from .graphs import Density, flat_density, likelihood_density, posterior_density
from .results import Fit, rows

type Objective = Callable[[Floats], tuple[float, Floats]]

# A simpler model's optima seed a richer one's if they are among its best few, and not far below the best.
SEEDS, SEED_MARGIN = 3, 10.0
# The curvature below which a direction counts as flat, in coordinates where most are near 1.
FLAT = 1e-7


_THREADS = ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The matrices here are tiny, and idle BLAS threads would spin on the cores that the chains need."""
    with _THREADS.limit(limits=1, user_api="blas"):
        yield


class Optimum(NamedTuple):
    value: float
    point: Floats


def climb(objective: Objective, start: Floats, bounds: tuple[Floats, Floats] | None, slope: float) -> Optimum:
    """Go uphill until no coordinate's slope is above `slope`."""
    base = objective(start)[0]
    if not len(start) or not np.isfinite(base):
        return Optimum(base if np.isfinite(base) else -np.inf, start)

    def cost(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point)
        # The line search backs off from a high cost, but gives up at an infinite one.
        return (base - value, -gradient) if np.isfinite(value + gradient.sum()) else (1e4, np.zeros(len(point)))

    limits = None if bounds is None else np.column_stack(bounds)
    point, lowest, _ = fmin_l_bfgs_b(cost, start, bounds=limits, m=20, factr=1e3, pgtol=slope, maxiter=2000)
    return Optimum(base - lowest, point)


def curvature(objective: Objective, point: Floats, step: float) -> Floats:
    """Minus the Hessian, from differences of the gradient."""
    rows = [objective(point - move)[1] - objective(point + move)[1] for move in step * np.eye(len(point))]
    matrix = np.nan_to_num(np.reshape(rows, (len(point), len(point)))) / (2 * step)
    return (matrix + matrix.T) / 2


def in_space(space: Space, density: Density) -> Objective:
    def objective(point: Floats) -> tuple[float, Floats]:
        vector, slopes = space.natural(point)
        value, gradient = density(vector)
        return value, space.pull(gradient, vector, slopes)

    return objective


class Search:
    """Finds a process's local maxima of the likelihood, and those of the simpler ones that it starts from."""

    def __init__(self) -> None:
        self._seeds: dict[str, list[Values]] = {}

    def optima(self, process: Process, density: Density | None = None) -> list[Optimum]:
        """The distinct maxima, best first, as points of `process.space`."""
        space = process.space
        objective = in_space(space, density or likelihood_density(process))
        found = [climb(objective, space.locate(start), space.bounds, 1e-3) for start in process.starts(self.seeds)]
        found.sort(key=lambda optimum: -optimum.value)
        if not np.isfinite(found[0].value):
            raise ValueError("The events are impossible under this model, with its fixed values.")
        gaps = -np.diff([optimum.value for optimum in found], prepend=np.inf)
        return [optimum for optimum, gap in zip(found, gaps, strict=True) if gap > 0.01 and optimum.value > -np.inf]

    def seeds(self, process: Process) -> list[Values]:
        key = repr(process.model)
        if key not in self._seeds:
            found = self.optima(process)[:SEEDS]
            self._seeds[key] = [process.space.values(o.point) for o in found if o.value > found[0].value - SEED_MARGIN]
        return self._seeds[key]


def bind(model: Model, events: Events) -> Process:
    if isinstance(events, Events) and len(events) < 2:
        raise ValueError(f"A fit needs at least 2 events, and there {('are none', 'is only one')[len(events)]}.")
    if isinstance(model, Events) or not hasattr(model, "bind"):
        raise TypeError(f"Expected a model such as Hawkes(ExponentialSum(2)) first, not {type(model).__name__}.")
    return model.bind(events)


def _uncertainty(
    report: Callable[[Floats], Params], point: Floats, information: Floats, inside: np.ndarray
) -> tuple[Params, pd.DataFrame]:
    """Standard errors and covariance, by the delta method, with the coordinates on a bound held there."""
    strengths, directions = np.linalg.eigh(information[np.ix_(inside, inside)])
    centre = report(point)
    shapes = {name: np.shape(value) for name, value in centre.items()}
    moves = np.zeros((len(strengths), len(point)))
    moves[:, inside] = 1e-5 * directions.T
    slopes = np.array([join(report(point + move), shapes) - join(report(point - move), shapes) for move in moves])
    slopes = slopes.reshape(len(moves), len(rows(centre))) / 2e-5
    covariance = slopes.T / np.maximum(strengths, FLAT) @ slopes
    flat = np.any(np.abs(slopes[strengths < FLAT]) > 1e-4 * np.abs(join(centre, shapes)) + 1e-12, axis=0)
    errors = split(np.where(flat, np.inf, np.sqrt(np.diag(covariance))), shapes)
    table = pd.DataFrame(covariance, list(rows(centre)), list(rows(centre)))
    return {name: error if error.ndim else float(error) for name, error in errors.items()}, table


def polish(model: Model, process: Process, density: Density, point: Floats, method: str) -> Fit:
    """The fit at the top of the hill that `point` is on."""
    space = process.space
    objective = in_space(space, density)
    point = climb(objective, point, space.bounds, 1e-6).point
    information = curvature(objective, point, 1e-3)
    errors = _uncertainty(lambda at: process.report(space.values(at)), point, information, space.inside(point))
    values = space.values(point)
    return Fit(model, process, method, process.report(values), *errors, process.loglik(values))


@one_thread()
def fit_mle(model: Model, events: Events) -> Fit:
    """Maximum likelihood by L-BFGS-B from several starts, with standard errors from the curvature."""
    process = bind(model, events)
    density = likelihood_density(process)
    return polish(model, process, density, Search().optima(process, density)[0].point, "mle")


def posterior_modes(process: Process, density: Density, search: Search, optima: list[Optimum]) -> list[Optimum]:
    """The posterior's local maxima, best first, from the likelihood's and from the search's own starts."""
    starts = [process.space.values(optimum.point) for optimum in optima]
    starts += [process.space.values(process.space.locate(start)) for start in process.starts(search.seeds)]
    found = [climb(density, process.coordinates.locate(start), None, 1e-2) for start in starts]
    found.sort(key=lambda optimum: -optimum.value)
    modes: list[Optimum] = []
    for optimum in found:
        if np.isfinite(optimum.value) and all(np.abs(optimum.point - m.point).max(initial=0) > 0.1 for m in modes):
            modes.append(optimum)
    if not modes:
        raise ValueError("The events are impossible under this model, with its priors and fixed values.")
    return modes


@one_thread()
def fit_map(model: Model, events: Events, *, flat: bool = False) -> Fit:
    """The mode of the PyMC model's posterior, in the unconstrained coordinates that NUTS moves in.

    With `flat`, the priors are flat and there is no Jacobian, so the mode is the maximum of the likelihood.
    """
    process, search = bind(model, events), Search()
    if flat or not process.space.count:
        density = flat_density(process)
        return polish(model, process, density, search.optima(process, density)[0].point, "flat map")
    density, coordinates = posterior_density(process), process.coordinates
    point = climb(density, posterior_modes(process, density, search, search.optima(process))[0].point, None, 1e-6).point
    information, inside = curvature(density, point, 1e-4), np.ones(len(point), bool)
    errors = _uncertainty(lambda at: process.report(coordinates.values(at)), point, information, inside)
    values = coordinates.values(point)
    return Fit(model, process, "map", process.report(values), *errors, process.loglik(values))
