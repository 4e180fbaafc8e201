"""A driven model with its events: the `Process` that fits and tests work on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import Floats
from ...events import Events
from ...recursion import driven_filter, driven_logs
from ...recursion.driven_filter import EVENT
from ...recursion.driven_grid import COARSE_STEP, chain_on, narrow_nodes
from ...recursion.driven_solve import RATES
from ...recursion.driven_steps import Clock, Steps, changed, cut_steps
from ...recursion.holes import merger_of
from ...recursion.intervals import END, START, intervals_until
from ..baselines import intervals_ahead
from ..days import is_open
from ..learned.baseline import LearnedBaseline
from ..learned.fitting import Fitting
from ..outcomes import Future, Trace
from ..parameters import Parameter, Params, Space, Values, each_draw, reported
from ..protocol import Process
from .learned import DrivenLatent
from .model import DrivenPoisson
from .notes import describe_spreads
from .params import (
    SCALARS,
    node_factors,
    normalised,
    own_values,
    per_node,
    public_params,
    read_params,
    shares_of,
    sizes_of,
)
from .paths import draw_path
from .priors import DrivenPriors
from .refinement import Filtered, Grid, refine
from .starts import find_starts

if TYPE_CHECKING:
    import pymc as pm

LEAST_GAMMA, MOST_GAMMA, MOST_SHARE = 0.501, 50.0, 0.999
LEAST_VOLATILITY, MOST_VOLATILITY = 1e-5, 10.0


class DrivenProcess(Fitting):
    """See `protocol.Process`. `model` must be resolved.

    The graphs run on one coarse grid. Everything else runs on a grid that is refined for the parameters at hand.
    """

    def __init__(self, model: DrivenPoisson, events: Events, stop: float = np.inf) -> None:
        assert model.baseline is not None
        assert model.scales is not None
        self.model, self.events, self.scales, self.gap = model, events, model.scales, 1 / model.scales.rate
        self.baseline, self.layout = model.baseline, model.baseline.layout(events)
        self.intervals, self.vectors = intervals_until(self.layout.intervals, stop), sizes_of(self.layout)
        self.times = events.times[: np.searchsorted(events.times, stop, "right")]
        self.merger = merger_of(events)
        self.steps = self.cut(self.times)
        self.constants = {"gap": np.asarray(self.gap), "m": np.asarray(float(model.m))}
        self.constants |= {"shares": shares_of(self.layout)} if self.vectors else {}
        self.latent = DrivenLatent(model.baseline, events) if isinstance(model.baseline, LearnedBaseline) else None
        self.structure = f"DrivenPoisson {list(self.vectors)} {'sigma' in model.fixed} {bool(self.latent)}"
        self._notes: dict[bytes, dict[str, str]] = {}

    def until(self, time: float) -> "DrivenProcess":
        return DrivenProcess(self.model, self.events, time)

    def cut(self, times: Floats, probes: Floats | None = None, last: bool = False) -> Steps:
        return cut_steps(times, self.events.history, self.intervals, probes, probes_last=last, merger=self.merger)

    @cached_property
    def data(self) -> Values:  # type: ignore[override]
        steps = self.steps
        data = {"gaps": steps.gaps, "kinds": steps.kinds, "warm": np.asarray(float(steps.warm))} | self.constants
        data["dead_constant"] = np.asarray(steps.constant)
        data["nodes"] = narrow_nodes(steps.gaps, self.gap, COARSE_STEP)
        if self.vectors:
            data |= steps.places | {"scored": (steps.kinds == EVENT) * (np.arange(len(steps.gaps)) >= steps.warm) * 1.0}
        return data

    @cached_property
    def tally(self) -> tuple[Floats, Floats]:
        return self.layout.tally(self.events)

    @cached_property
    def own_space(self) -> Space:
        gap, fixed, (counts, seconds) = self.gap, dict(self.model.fixed), self.tally
        if "eps" in fixed:
            fixed["share"] = fixed["eps"] / (fixed["eps"] + gap)
        speed, unit = ("sigma", gap) if "sigma" in fixed else ("volatility", 1.0)
        root = np.sqrt(max(len(self.events), 1))
        scalars: list[tuple[str, float, float, Any, float]] = [
            ("tau0", 1e-4 * gap, self.data["nodes"][-1] / 2, "log", 0.05),
            (speed, LEAST_VOLATILITY * unit, MOST_VOLATILITY * unit, "log", 0.2),
            ("gamma", LEAST_GAMMA, MOST_GAMMA, "log", 0.02),
            ("share", 0.0, MOST_SHARE, "root", 0.2),
        ]
        parameters = [
            Parameter(name, (), lower, upper, link, scale * root, fixed.get(name, np.nan))
            for name, lower, upper, link, scale in scalars
        ]
        held = per_node(fixed, self.layout)
        for name, size in () if self.latent else self.vectors.items():
            axis = 0 if name == "factor" else 1
            if name not in held:
                if not seconds.sum(axis).all():
                    raise ValueError(f"{np.sum(seconds.sum(axis) == 0)} of the baseline's knots have no open time.")
                # Only ratios count, so the entry with the most events is held.
                held[name] = np.where(np.arange(size) == counts.sum(axis).argmax(), 1.0, np.nan)
            parameters.append(
                Parameter(name, (size,), 0, np.inf, "root", np.sqrt(counts.sum(axis) + 1) / 2, held[name])
            )
        return Space(parameters)

    def own_priors(self) -> DrivenPriors:
        return DrivenPriors(self.own_space, self.constants, self.scales, self.model.priors, self.model.fixed)

    @cached_property
    def _starts(self) -> list[Values]:
        return find_starts(self)

    def starts(self, optima: Callable[[Process], list[Values]]) -> list[Values]:
        return self._starts

    def loglik_graph(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        import pytensor.tensor as pt

        from ...recursion.ops.driven import scored_loglik

        params, gaps, parts = public_params(self.laid(values, data, pt), data), data["gaps"], [data["dead_constant"]]
        if self.vectors:
            gaps, factors = changed(gaps, data, node_factors(params, pt))
            parts.append(pt.log(factors * data["scored"] + (1 - data["scored"])).sum())
        chain = chain_on(data["nodes"], params, data["m"], pt)
        return sum(parts, scored_loglik(gaps, data["kinds"], data["warm"], chain))

    def to_pymc(self) -> "pm.Model":
        from ..pymc_model import to_pymc

        return to_pymc(self)

    def _public(self, values: Mapping[str, Any], data: Mapping[str, Any] | None, xp: Any) -> dict[str, Any]:
        return public_params(self.laid(values, data, xp), self.constants) | self.baseline_sizes(values)

    public = _public

    def report(self, values: Values) -> Params:
        params = self._public(values, None, np)
        if "eps" in self.model.fixed:
            params["eps"] = np.full(np.shape(params["eps"]), self.model.fixed["eps"])
        return reported(params)

    def values(self, params: Mapping[str, Any]) -> Values:
        values = self.own(read_params(self.layout, self.model.fixed, params, self.model.m))
        if values["share"] == 1:
            raise ValueError(f"eps is too large to compute with, beside a mean gap of {self.gap:.3g} s.")
        return values

    def own(self, params: Params) -> Values:
        return own_values(params, self.gap, "sigma" in self.model.fixed)

    def consistent(self, params: Params) -> Params:
        return self.report(self.own(params))

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        return {"factor": ("knot",), "level": ("day",)}

    @property
    def labels(self) -> dict[str, Sequence[Any]]:
        return {}

    def continued(self, fitted: "DrivenProcess", draws: Params) -> Params:
        if not self.vectors:
            return draws
        count = len(draws["tau0"])
        factor, level = (draws.get(name, np.ones((count, 1))) for name in ("factor", "level"))
        vectors = {"factor": factor, "level": self.layout.carried(level)}
        # Over more events the factor has another mean, which the hidden gaps take up to leave the rate as it was.
        mean = np.einsum("dl,lk,dk->d", vectors["level"], self.constants["shares"], factor)
        scalars = {name: draws[name] / (1 if name == "gamma" else mean) for name in SCALARS}
        return scalars | normalised({name: vectors[name] for name in self.vectors}, self.constants["shares"])

    def derived(self, params: Params) -> Params:
        return {"volatility": params["sigma"] / (params["eps"] + self.gap)}

    @property
    def caveats(self) -> list[str]:
        if self.latent or not self.vectors:
            return []
        return [
            f"The factor takes the credit for part of any drift slower than about {self.layout.reach:.0f} s; "
            "try wider knots to see how the volatility moves."
        ]

    def notes(self, draws: Params) -> dict[str, str]:
        key = b"".join(np.asarray(draws[name]).tobytes() for name in SCALARS)
        if key not in self._notes:
            self._notes = {key: describe_spreads(self, draws)}
        return dict(self._notes[key])

    def changed_gaps(self, params: Params, steps: Steps) -> tuple[Floats, Floats]:
        return changed(steps.gaps, steps.places, node_factors(params)) if self.vectors else (steps.gaps, np.ones(1))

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
        return refine(self, params, rough)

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

    def _rates_at(self, params: Params, steps: Steps, after: Any, count: int, rng: np.random.Generator) -> Floats:
        """Draws of the hidden rate after these steps, given the steps so far; (steps, count)."""
        gaps, chain, _ = self.inputs(params, steps, self.refined(params, rough=True).grid.nodes)
        weights = driven_filter.filtered(gaps, steps.kinds, chain, after)
        return np.array([rng.choice(chain[RATES], count, p=row / row.sum()) for row in weights])

    def opening_rate(self, params: Params, rng: np.random.Generator) -> float:
        """A draw of the hidden rate at the start, given the history."""
        return float(self._rates_at(params, self.steps, np.array([self.steps.warm - 1]), 1, rng)[0, 0])

    def futures(
        self, params: Params, origins: Floats, lags: Floats, repeats: int, rng: np.random.Generator, most: int
    ) -> Iterator[Future]:
        steps, diffusion = self.probed(origins, last=True), self.model.diffusion(params)
        known = iter(self._rates_at(params, steps, steps.probes, repeats, rng))
        for origin, within in zip(origins, self.is_open(origins), strict=True):
            intervals = intervals_ahead(self.baseline, self.events, self.layout, origin, lags[-1])
            dated = Clock(intervals.copy(), node_factors(params))
            intervals[:, [START, END]] -= origin
            clock = Clock(intervals, node_factors(params))
            readings, factors = clock.read(lags)
            for rate in next(known) if within else [None] * repeats:
                end, scheme = clock.edges[-1], self.model.scheme
                path = draw_path(rng, diffusion, 0.0, end, most, rate=rate, detailed=True, scheme=scheme)
                if self.merger:
                    waits = dated.merged(path.gaps, 0, self.merger) - origin
                    passed = np.searchsorted(waits, lags)
                else:
                    waits, passed = clock.invert(path.times), np.searchsorted(path.times, readings)
                yield Future(waits, np.append(path.rates, path.final_rate)[passed] * factors)
