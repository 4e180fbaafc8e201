"""The driven Poisson model: a hidden rate that drifts, a factor for the time of day, and no self-excitation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import Floats, FrozenDict
from ...events import Events
from ...recursion.driven_steps import Clock
from ...recursion.holes import merger_of
from ...recursion.intervals import OPENS
from ..baselines import Baseline
from ..description import Described, checked_events
from ..distributions import Prior
from ..outcomes import Path
from ..scales import Scales
from .law import Diffusion
from .params import NAMES, SCALARS, VECTORS, checked, node_factors, normalised, read_params, shares_of
from .paths import Scheme, check_scheme, draw_path

if TYPE_CHECKING:
    from .process import DrivenProcess


@dataclass(frozen=True)
class DrivenPoisson(Described):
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
    rates = VECTORS

    def __post_init__(self) -> None:
        check_scheme(self.scheme)
        self._check_shared(self.name, [name for name in NAMES if name != "factor"])
        vars(self).update(priors=FrozenDict(self.priors), fixed=FrozenDict(checked(self.fixed, self.m)))

    @property
    def name(self) -> str:
        return "driven"

    @property
    def parameter_names(self) -> list[str]:
        """The names that `fixed` takes."""
        return list(NAMES)

    def __str__(self) -> str:
        return "Driven Poisson" + f" (m = {self.m:g})" * (self.m != 2) + (f", {self.baseline}" if self.baseline else "")

    def resolve(self, events: Events) -> "DrivenPoisson":
        """This model with the baseline and the scales that it takes from these events frozen."""
        return replace(self, **self._resolved(events))

    def bind(self, events: Events) -> "DrivenProcess":
        from .process import DrivenProcess

        return DrivenProcess(self.resolve(checked_events(events)), events)

    def diffusion(self, params: Mapping[str, Any]) -> Diffusion:
        return Diffusion.of({name: params[name] for name in SCALARS}, self.m)

    def simulate(self, params: Mapping[str, Any], like: Events, rng: np.random.Generator, most: int) -> Path:
        model = self.for_params(params)
        layout = model.chosen_baseline().layout(like)
        values = read_params(layout, self.fixed, params, self.m)
        diffusion, spans, clock, rate = self.diffusion(values), like.segments, None, None
        merger, vectors = merger_of(like), normalised(values, shares_of(layout))
        if vectors or merger:
            clock = Clock(layout.intervals, node_factors(vectors))
            edges = clock.edges[np.append(layout.intervals[:, OPENS], 1) > 0]
            spans = np.column_stack([edges[:-1], edges[1:]])
        if len(like.history):
            rate = model.bind(like).opening_rate(values | vectors, rng)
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
        return {"process": "DrivenPoisson", "m": float(self.m), "scheme": self.scheme, **self._described()}

    @classmethod
    def from_description(cls, plain: Mapping[str, Any]) -> "DrivenPoisson":
        return cls(m=plain["m"], scheme=plain["scheme"], **cls._fields_from(plain))
