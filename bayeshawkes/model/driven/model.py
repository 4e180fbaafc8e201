"""The driven Poisson model: a hidden rate that drifts, a factor for the time of day, and no self-excitation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...arrays import Floats, FrozenDict
from ...events import Events
from ...recursion.driven_steps import Clock
from ...recursion.holes import merger_of
from ...recursion.intervals import OPENS
from ..baselines import Baseline
from ..distributions import Prior
from ..model import Spec, checked_events
from ..outcomes import Path
from ..parameters import Parameter
from ..scales import Scales
from .law import Diffusion
from .params import NAMES, SCALARS, VECTORS, baseline_data, checked, node_factors, normalised, read_params
from .paths import Scheme, check_scheme, draw_path
from .process import DrivenProcess


@dataclass(frozen=True)
class DrivenPoisson(Spec):
    """rate(t) = factor(t) / tau, where the hidden mean gap `tau` moves at each event by a step of

        d tau = sigma^2 (gamma - (m / 2) (tau / tau0)^m) / (eps + tau)^2 dt + sigma sqrt(tau) / (eps + tau) dW.

    The factor has a mean of 1 and the form of `baseline`, which is learned from the events unless it is given.
    `priors` replaces defaults by name, and `fixed` holds parameters at known values. `scheme` is how it is
    simulated. `scales` freezes the numbers that the priors and bounds otherwise take from the events.
    """

    baseline: Baseline | None = None
    m: float = field(default=2.0, kw_only=True)
    scheme: Scheme = field(default="positive", kw_only=True)
    priors: Mapping[str, Prior] = field(default_factory=dict, kw_only=True, hash=False)
    fixed: Mapping[str, Any] = field(default_factory=dict, kw_only=True, hash=False)
    scales: Scales | None = field(default=None, kw_only=True)
    declared: dict[str, Parameter] = field(init=False, repr=False, compare=False)
    rates, kernel, types = VECTORS, None, False
    name = "driven"
    words = "a hidden rate that drifts, in place of excitation"

    def __post_init__(self) -> None:
        check_scheme(self.scheme)
        vars(self)["declared"] = self._declare(*(Parameter(x, lower=0, timescale=x == "tau0") for x in NAMES))
        self._check_priors([name for name in self.declared if name != "factor"])
        vars(self)["fixed"] = FrozenDict(checked(self, self.fixed))

    def __str__(self) -> str:
        return "Driven Poisson" + f" (m = {self.m:g})" * (self.m != 2) + (f", {self.baseline}" if self.baseline else "")

    def bind(self, events: Events) -> DrivenProcess:
        if checked_events(events).conditioned:
            raise ValueError("The driven model scores every event: read the sequences with given_first=False.")
        return DrivenProcess(self.resolve(events), events)

    def diffusion(self, params: Mapping[str, Any]) -> Diffusion:
        return Diffusion.of({name: params[name] for name in SCALARS}, self.m)

    def simulate(self, params: Mapping[str, Any], like: Events, rng: np.random.Generator, most: int) -> Path:
        model = self.for_params(params)
        layout = (baseline := model.chosen_baseline()).layout(like)
        values, data, merger = read_params(self, layout, params), baseline_data(layout), merger_of(like)
        values |= normalised(values, data.get("shares"))
        diffusion, spans, clock, rate = self.diffusion(values), like.segments, None, None
        if data or merger:
            clock = Clock(layout.intervals, node_factors(baseline, values, data))
            edges = clock.edges[np.append(layout.intervals[:, OPENS], 1) > 0]
            spans = np.column_stack([edges[:-1], edges[1:]])
        if len(like.history):
            rate = model.bind(like).opening_rate(values, rng)
        paths: list[Floats] = []
        left = most
        for segment, (start, end) in enumerate(spans):
            path = draw_path(rng, diffusion, start, end, left, rate=rate, detailed=bool(merger), scheme=self.scheme)
            paths.append(clock.merged(path.gaps, segment, merger) if clock and merger else path.times)
            if (left := left - len(paths[-1])) < 0:
                break
            rate = None
        times = paths[0] if len(paths) == 1 else np.concatenate(paths)
        return Path(times if clock is None or merger else clock.invert(times))

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"m": float(self.m), "scheme": self.scheme}
