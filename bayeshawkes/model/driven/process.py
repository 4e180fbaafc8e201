"""A driven model with its events: the `Process` that fits and tests work on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Floats
from ...recursion import driven_filter
from ...recursion.driven_solve import RATES
from ...recursion.driven_steps import Clock, Steps
from ...recursion.intervals import END, START
from ..coordinates import Layer
from ..distributions import LEVEL
from ..outcomes import Future
from ..parameters import Parameter, Params, Space, Values
from ..priors import ParameterPrior
from ..process import Optima
from .likelihood import DrivenLikelihood
from .notes import describe_spreads
from .params import SCALARS, mean_shape, node_factors, normalised, per_node
from .paths import draw_path
from .priors import DiffusionPrior, FactorPrior
from .starts import find_starts

LEAST_GAMMA, MOST_GAMMA, MOST_SHARE = 0.501, 50.0, 0.999
LEAST_VOLATILITY, MOST_VOLATILITY = 1e-5, 10.0


class DrivenProcess(DrivenLikelihood):
    _noted: tuple[bytes, dict[str, str]] | None = None

    def own_space(self) -> Space:
        gap, fixed, (counts, seconds) = self.gap, dict(self.model.fixed), self.layout.tally(self.events)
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
            Parameter(name, (), lower, upper, transform, scale * root, fixed.get(name, np.nan))
            for name, lower, upper, transform, scale in scalars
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
                Parameter(
                    name,
                    (size,),
                    0,
                    np.inf,
                    "root",
                    np.sqrt(counts.sum(axis) + 1) / 2,
                    held[name],
                    prior=LEVEL if name == "level" else None,
                )
            )
        own = [replace(self.sized(p), fixed=np.array(fixed.get(p.name), float)) for p in self.baseline.declared]
        return Space(parameters + own)

    def own_priors(self) -> list[Layer]:
        priors, others = self.model.priors, [*self.own_space().parameters.values()][len(SCALARS) :]
        return [DiffusionPrior(self.constants, priors, self.model.fixed)] + [
            FactorPrior(p, self.scales)
            if p.name == "factor" and p.name not in self.model.fixed
            else ParameterPrior(p, priors.get(p.name), self.scales)
            for p in others
        ]

    @cached_property
    def _starts(self) -> list[Values]:
        return find_starts(self)

    def starts(self, optima: Optima) -> list[Values]:
        return self._starts

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        return {"factor": ("knot",), "level": ("day",)} | {p.name: (f"{p.name}_0",) for p in self.baseline.parameters}

    def continued(self, fitted: "DrivenProcess", draws: Params) -> Params:
        count, vectors, shares = len(draws["tau0"]), {}, self.constants.get("shares")
        if self.layout.grid is not None:
            mean = mean_shape(self.baseline, draws, self.constants) / mean_shape(self.baseline, draws, fitted.constants)
        elif shares is not None:
            factor, level = (draws.get(name, np.ones((count, 1))) for name in ("factor", "level"))
            vectors = {"factor": factor, "level": self.layout.carried(level)}
            mean = np.einsum("dl,lk,dk->d", vectors["level"], shares, factor)
        else:
            return draws
        # Over more events the factor has another mean, which the hidden gaps take up to leave the rate as it was.
        scalars = {name: draws[name] / (1 if name == "gamma" else mean) for name in SCALARS}
        return draws | scalars | normalised({name: vectors[name] for name in self.vectors}, shares)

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
        if self._noted is None or self._noted[0] != key:
            self._noted = key, describe_spreads(self, draws)
        return dict(self._noted[1])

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
            ahead = self.baseline.ahead(self.events, self.layout, origin, lags[-1])
            nodes = node_factors(self.baseline, params, self.constants, grid=ahead.grid)
            dated = Clock(ahead.intervals.copy(), nodes)
            ahead.intervals[:, [START, END]] -= origin
            clock = Clock(ahead.intervals, nodes)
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
