"""Point estimates: the highest maximum of the likelihood, or of the PyMC model's posterior."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from ..arrays import Floats
from ..backend.threads import on_cores
from ..events import Events
from ..model.model import Model
from ..model.parameters import Params, Values, join, rows, split
from ..model.process import Process
from .convergence import Budget
from .graphs import Density, flat_density, likelihood_density, posterior_density
from .heterogeneity import without_noise
from .multistart import Objective, Optimum, curvature, maximise, multistart
from .profile import END, Profile
from .results import Fit, profile_range
from .sparse import sparse_maximum

# A simpler model's optima seed a richer one's if they are among its best few, and not far below the best.
SEEDS, SEED_MARGIN = 3, 10.0
# The optimiser is in the basin of a known maximum once this near to it, times the root of the events: that is a quarter
# in the log of a timescale.
SAME_BASIN = 0.05
# The curvature below which a direction counts as flat, in coordinates where most are near 1.
FLAT = 1e-7
# A learned baseline's errors at its knots come from this many draws of its innovations.
ERROR_DRAWS = 40
# A point of the profile that is this many nats above the maximum leads to a higher one.
HIGHER = 0.02
BASELINES, MANY_VALUES = ("mu", "level", "factor"), 8


_THREADS = ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The matrices here are tiny, and idle BLAS threads would spin on the cores that the chains need."""
    with _THREADS.limit(limits=1, user_api="blas"):
        yield


class Search:
    """Finds local maxima of the likelihood on one set of events, and remembers them for the richer models.

    A long record is shared among `cores`, or among all if that is None.
    """

    def __init__(self, cores: int | None = 1) -> None:
        self.cores = Budget(cores=cores).cores
        self._starts: dict[Model, list[Floats]] = {}
        self._optima: dict[Model, list[Optimum]] = {}
        self._seeds: dict[Model, list[Values]] = {}

    def starts(self, process: Process) -> list[Floats]:
        if (key := process.model) not in self._starts:
            self._starts[key] = [process.space.locate(start) for start in process.starts(self.seeds)]
        return self._starts[key]

    def optima(self, process: Process, density: Density | None = None) -> list[Optimum]:
        """The distinct maxima, best first, as points of `process.space`."""
        if (key := process.model) not in self._optima:
            objective, count = Objective(density or likelihood_density(process), process.space), len(process.events)
            if not (found := multistart(objective, self.starts(process), count, SAME_BASIN * np.sqrt(count))):
                raise ValueError("The events are impossible under this model, with its fixed values.")
            self._optima[key] = found[:1] + [low for high, low in pairwise(found) if high.value - low.value > 0.01]
            near = [optimum for optimum in self._optima[key][:SEEDS] if optimum.value > found[0].value - SEED_MARGIN]
            self._seeds[key] = [process.space.values(optimum.point) for optimum in near]
        return self._optima[key]

    def seeds(self, process: Process) -> list[Values]:
        self.optima(process)
        return self._seeds[process.model]


def bind(model: Model, events: Events) -> Process:
    if isinstance(events, Events) and len(events) < 2:
        raise ValueError(f"A fit needs at least 2 events, and there {('are none', 'is only one')[len(events)]}.")
    if isinstance(model, Events) or not hasattr(model, "bind"):
        raise TypeError(f"Expected a model such as Hawkes(ExponentialSum(2)) first, not {type(model).__name__}.")
    return model.bind(events)


def _uncertainty(
    report: Callable[[Floats], Params], point: Floats, information: Floats, inside: np.ndarray
) -> tuple[Params, pd.DataFrame]:
    """Standard errors and covariance, by the delta method, with the coordinates on a bound held there.

    Coordinates beyond those of the `information` are a learned baseline's. Its knots get errors, and no covariance.
    """
    size, inside = len(information), inside[: len(information)]
    strengths, directions = np.linalg.eigh(information[np.ix_(inside, inside)])
    moves = np.zeros((len(strengths), len(point)))
    moves[:, np.flatnonzero(inside)] = 1e-5 * directions.T
    noise = np.random.default_rng(0).normal(size=(ERROR_DRAWS * (size < len(point)), len(point))) * (
        np.arange(len(point)) >= size
    )
    around = report(point + np.vstack([0 * point, moves, -moves, noise]))
    centre = {name: value[0] for name, value in around.items()}
    shapes = {name: np.shape(value) for name, value in centre.items()}
    table = join(around, shapes, (1 + 2 * len(moves) + len(noise),))
    middle, above, below, drawn = np.split(table, 1 + len(moves) * np.arange(3))
    slopes = (above - below) / 2e-5
    scaled = slopes / np.sqrt(np.maximum(strengths, FLAT))[:, None]
    flat = np.any(np.abs(slopes[strengths < FLAT]) > 1e-4 * np.abs(middle) + 1e-12, axis=0)
    variances = np.square(scaled).sum(0) + np.square(drawn - middle).sum(0) / ERROR_DRAWS
    errors = split(np.where(flat, np.inf, np.sqrt(variances)), shapes)
    kept = {name: name != "mu" or not len(noise) for name in shapes}
    names, scaled = pd.Index(list(rows({x: centre[x] for x in kept if kept[x]}))), scaled[:, join(kept, shapes) > 0]
    covariance = pd.DataFrame(scaled.T @ scaled, names, names)
    return {name: error if error.ndim else float(error) for name, error in errors.items()}, covariance


def _fit_at(model: Model, process: Process, method: str, objective: Objective, point: Floats) -> Fit:
    space = process.space
    # A baseline's many values make most of the curvature's cost, and each is close to normal.
    many = {name: name in BASELINES and prod(shape) > MANY_VALUES for name, shape in space.shapes.items()}
    information = curvature(objective, point, 1e-3, join(many, space.shapes)[space.free] > 0, space.whitened)
    errors = _uncertainty(lambda at: process.report(space.values(at)), point, information, space.inside(point))
    return Fit(model, process, method, process.report(values := space.values(point)), *errors, process.marginal(values))


def _profiled(fit: Fit, objective: Objective, optima: list[Optimum], again: bool = True) -> Fit:
    """With the profile of `n`, if that is free beside a learned baseline. Its error is then its interval's."""
    process: Any = fit.process
    if not (process.latent and process.has_profile):
        return fit
    profile = Profile(process, objective.density, optima)
    profile.follow(fit.errors["n"])
    if again and (best := max(profile.points, key=lambda x: x.value)).value > optima[0].value + HIGHER:
        top = maximise(objective, best.point)
        return _profiled(
            _fit_at(fit.model, process, fit.method, objective, top.point), objective, [top, *optima], False
        )
    lower, upper = profile_range(table := profile.table(), table["n"], 0.9)
    return replace(fit, profile=table, errors=fit.errors | {"n": float(upper - lower) / (2 * END)})


def maximum(model: Model, process: Process, search: Search, flat: bool = False) -> Fit:
    """The fit at the highest maximum that the search finds."""
    if process.sparse:
        return process.sparse.refuse() if flat else sparse_maximum(model, process.sparse)
    density = (flat_density if flat else likelihood_density)(process)
    objective = Objective(density, process.space)
    with on_cores(search.cores, len(process.events)):
        best, *others = search.optima(process, density)
        top = maximise(objective, best.point)
        fit = _fit_at(model, process, "flat map" if flat else "mle", objective, top.point)
        return without_noise(_profiled(fit, objective, [top, *others]))


@one_thread()
def fit_mle(model: Model, events: Events, *, cores: int | None = None) -> Fit:
    """Maximum likelihood by L-BFGS-B from several starts, with standard errors from the curvature.

    A long record is shared among `cores`, by default all. The result does not depend on their number.
    """
    return maximum(model, bind(model, events), Search(cores))


def posterior_modes(process: Process, density: Density, search: Search) -> list[Optimum]:
    """The posterior's local maxima, best first, from the likelihood's and from the search's own starts."""
    with on_cores(search.cores, len(process.events)):
        points = [optimum.point for optimum in search.optima(process)] + search.starts(process)
        starts = (process.coordinates.locate(process.space.values(point)) for point in points)
        found = multistart(Objective(density), starts, len(process.events), near=0.05)
    modes: list[Optimum] = []
    for optimum in found:
        if all(np.abs(optimum.point - m.point).max(initial=0) > 0.1 for m in modes):
            modes.append(optimum)
    if not modes:
        raise ValueError("The events are impossible under this model, with its priors and fixed values.")
    return modes


@one_thread()
def fit_map(model: Model, events: Events, *, flat: bool = False, cores: int | None = None) -> Fit:
    """The mode of the PyMC model's posterior, in the unconstrained coordinates that NUTS moves in.

    With `flat`, the priors are flat and there is no Jacobian, so the mode is the maximum of the likelihood.
    """
    process, search = bind(model, events), Search(cores)
    if flat or not process.space.count:
        return maximum(model, process, search, flat=True)
    density, coordinates = posterior_density(process), process.coordinates
    mode = posterior_modes(process, density, search)[0]
    with on_cores(cores, len(events)):
        point = maximise(Objective(density), mode.point).point
        information, inside = curvature(density, point, 1e-4, whitened=coordinates.whitened), np.ones(len(point), bool)
    errors = _uncertainty(lambda at: process.report(coordinates.values(at)), point, information, inside)
    values = coordinates.values(point)
    return Fit(model, process, "map", process.report(values), *errors, process.marginal(values))
