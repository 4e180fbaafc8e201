"""A driven process on its filter: the log-likelihood, the intensity and the compensator, on a grid that is accurate."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats
from ...events import Events
from ...recursion import driven_filter, driven_logs
from ...recursion.driven_filter import EVENT, FLOOR
from ...recursion.driven_grid import COARSE_STEP, FINE_STEP, chain_on, narrow_nodes, wide_nodes
from ...recursion.driven_steps import Steps, changed, cut_steps
from ...recursion.holes import merger_of
from ..days import is_open
from ..learned.baseline import LearnedBaseline
from ..outcomes import Trace
from ..parameters import Named, Params, Values, each_draw, reported
from ..process import Process
from .learned import DrivenLatent
from .params import baseline_data, node_factors, own_values, public_params, read_params, sizes_of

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


class DrivenLikelihood(Process):
    """The graphs run on one coarse grid. Everything else runs on a grid that is refined for the parameters at hand."""

    def __init__(self, model: Any, events: Events, stop: float = np.inf) -> None:
        super().__init__(model, events, stop)
        self.gap, self.vectors, self.merger = 1 / self.scales.rate, sizes_of(self.layout), merger_of(events)
        self.times = events.times[: np.searchsorted(events.times, stop, "right")]
        self.steps, self.varies = self.cut(self.times), self.layout.nodes > 1
        self.constants = {"gap": np.asarray(self.gap), "m": np.asarray(float(model.m))} | baseline_data(self.layout)
        self.latent = DrivenLatent(self.baseline, events) if isinstance(self.baseline, LearnedBaseline) else None

    @property
    def structure(self) -> str:
        return f"DrivenPoisson {list(self.space.shapes)} {self.layout.grid is not None and self.baseline.key}"

    def cut(self, times: Floats, probes: Floats | None = None, last: bool = False) -> Steps:
        return cut_steps(times, self.events.history, self.intervals, probes, probes_last=last, merger=self.merger)

    @cached_property
    def data(self) -> Values:  # type: ignore[override]
        nodes = narrow_nodes(self.steps.gaps, self.gap, COARSE_STEP)
        return self.step_data(self.steps) | self.constants | {"nodes": nodes}

    def step_data(self, steps: Steps) -> Values:
        """The part of `data` that follows from the events' times."""
        data = {"gaps": steps.gaps, "kinds": steps.kinds, "warm": np.asarray(float(steps.warm))}
        data["dead_constant"] = np.asarray(steps.constant)
        if self.varies:
            data |= steps.places | {"scored": (steps.kinds == EVENT) * (np.arange(len(steps.gaps)) >= steps.warm) * 1.0}
        return data

    def loglik_graph(self, values: Named, data: Named) -> Any:
        import pytensor.tensor as pt

        from ...recursion.ops.driven import scored_loglik

        params, gaps, parts = (
            {**values, **public_params(self.lay(values, data, pt)[0], data)},
            data["gaps"],
            [data["dead_constant"]],
        )
        if self.varies:
            gaps, factors = changed(gaps, data, node_factors(self.baseline, params, data, pt))
            parts.append(pt.log(factors * data["scored"] + (1 - data["scored"])).sum())
        chain = chain_on(data["nodes"], params, data["m"], pt)
        return sum(parts, scored_loglik(gaps, data["kinds"], data["warm"], chain))

    def public(self, values: Named, data: Named | None, xp: Any) -> dict[str, Any]:
        params = public_params(self.lay(values, data, xp)[0], self.constants)
        params |= {p.name: values[p.name] for p in self.baseline.parameters}
        return params | (self.latent.reported(values) if self.latent else {})

    def report(self, values: Values) -> Params:
        params = self.public(values, None, np)
        if "eps" in self.model.fixed:
            params["eps"] = np.full(np.shape(params["eps"]), self.model.fixed["eps"])
        return reported(params)

    def values(self, params: Named) -> Values:
        values = self.own(read_params(self.model, self.layout, params))
        if values["share"] == 1:
            raise ValueError(f"eps is too large to compute with, beside a mean gap of {self.gap:.3g} s.")
        return values

    def own(self, params: Named) -> Values:
        return own_values(params, self.gap, "sigma" in self.model.fixed)

    def changed_gaps(self, params: Params, steps: Steps) -> tuple[Floats, Floats]:
        if not self.varies:
            return steps.gaps, np.ones(1)
        return changed(steps.gaps, steps.places, node_factors(self.baseline, params, self.constants))

    def inputs(self, params: Params, steps: Steps, nodes: Floats) -> tuple[Floats, Floats, Floats]:
        """The changed gaps, the chain, and the factor at the end of each step."""
        gaps, factors = self.changed_gaps(params, steps)
        with np.errstate(all="ignore"):
            chain = chain_on(nodes, params, self.model.m)
        return gaps, chain, np.broadcast_to(factors, gaps.shape)

    def run(self, params: Params, steps: Steps, grid: Grid | None = None) -> Filtered:
        """The filter on this grid, or else on that of the graphs."""
        grid = grid or Grid(self.data["nodes"])
        gaps, chain, factors = self.inputs(params, steps, grid.nodes)
        if grid.floor:
            rates, spent = driven_filter.hazards(gaps, steps.kinds, chain, grid.floor)
        else:
            rates, spent = driven_logs.hazards(gaps, steps.kinds, chain)
        return Filtered(grid, rates * factors * steps.alive, spent)

    def refined(self, params: Params, rough: bool = False) -> Filtered:
        """The filter on a grid that is fine enough for these parameters. Its error goes as the step squared."""
        steps, step, floor = self.steps, COARSE_STEP if rough else FINE_STEP, FLOOR
        gaps, reach = self.changed_gaps(params, steps)[0], params["tau0"] * self.model.diffusion(params).ceiling
        tolerance = (ROUGH_TOLERANCE if rough else TOLERANCE) * np.sqrt(max(len(gaps) / USUAL_EVENTS, 1))
        before = self.run(params, steps, Grid(wide_nodes(gaps, self.gap, 2 * step, reach))).loglik(steps)
        while True:
            nodes = wide_nodes(gaps, self.gap, step, reach)
            result = self.run(params, steps, Grid(nodes, floor))
            if (value := result.loglik(steps)) == -np.inf:
                return result
            if floor and self.run(params, steps, Grid(nodes, HIGHER_FLOOR)).loglik(steps) > value + tolerance:
                floor = 0.0
                continue
            if (error := abs(value - before) / 3) <= tolerance:
                return result
            if len(nodes) > MOST_NODES or len(nodes) * len(gaps) * (1 if floor else LOGS_COST) > MOST_WORK:
                if error > 10 * tolerance:
                    warnings.warn(f"The driven log-likelihood may be {error:.2g} nats off here.", stacklevel=2)
                return result
            before, step = value, step / 2

    def grid_for(self, draws: list[Params]) -> Grid:
        """One grid for all these draws."""
        return self.refined(draws[0], rough=len(draws) > 1).grid

    def loglik(self, values: Values) -> float:
        return self.refined(self.report(values)).loglik(self.steps)

    def trace(self, result: Filtered, steps: Steps) -> Trace:
        (owners, empty), spent, count = steps.owners, result.spent[steps.warm :], len(steps.events)
        residuals, exposure = (np.bincount(owners, x, count)[:count] for x in (spent * ~empty, spent))
        return Trace(result.intensity[steps.events], residuals, exposure)

    def traces(self, draws: Params, times: Floats | None = None) -> Iterator[Trace]:
        steps = self.steps if times is None else self.cut(times)
        sets = each_draw(draws)
        grid = self.grid_for(sets)
        for params in sets:
            yield self.trace(self.run(params, steps, grid), steps)

    def is_open(self, times: Floats) -> np.ndarray:
        return is_open(self.intervals, times)

    def probed(self, times: Floats, last: bool = False) -> Steps:
        """The steps with a pause at each of these increasing times at which the market is open."""
        return self.cut(self.times, times[self.is_open(times)], last)

    def probe(self, params: Params, times: Floats) -> tuple[Floats, Floats]:
        steps, at = self.probed(times), np.zeros(len(times))
        result = self.run(params, steps, self.grid_for([params]))
        at[self.is_open(times)] = result.intensity[steps.probes]
        total = np.append(0, np.cumsum(result.spent[steps.warm :]))
        return at, total[np.searchsorted(steps.ends[steps.warm :], times, "right")]
