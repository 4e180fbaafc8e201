"""The Hawkes model: a kernel, a baseline, and any priors and fixed values of the user's."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from ..arrays import Floats, FrozenDict
from ..events import Events
from ..recursion.pieces import edge_rates
from ..recursion.simulation import thin
from .baselines import Baseline, ConstantBaseline, default_baseline
from .distributions import Prior
from .hawkes_params import check_fixed, names_of, read_params, recursion_inputs
from .kernels import Kernel, PowerLaw, combine
from .scales import Scales, measure_scales

if TYPE_CHECKING:
    import pymc as pm

    from .hawkes_process import HawkesProcess

BASELINES = {kind.__name__: kind for kind in get_args(Baseline.__value__)}


@dataclass(frozen=True)
class Hawkes:
    """intensity(t) = baseline(t) + sum over earlier events of kernel(t - t_j).

    The baseline suits the span of the events unless it is given. `priors` replaces defaults by name, and
    `fixed` holds parameters at known values; in a list, `None` leaves an entry free. `scales` freezes the
    numbers that the priors and bounds otherwise take from the events.
    """

    kernel: Kernel
    baseline: Baseline | None = None
    priors: Mapping[str, Prior] = field(default_factory=dict, kw_only=True, hash=False)
    fixed: Mapping[str, Any] = field(default_factory=dict, kw_only=True, hash=False)
    scales: Scales | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise TypeError(f"kernel must be a kernel such as ExponentialSum(2), not {self.kernel!r}.")
        if not isinstance(self.baseline, (*BASELINES.values(), type(None))):
            raise TypeError(f"baseline must be a baseline such as ConstantBaseline(), not {self.baseline!r}.")
        allowed = [name for name in names_of(self.kernel) if name != "branching"]
        for name, prior in self.priors.items():
            if name not in allowed:
                raise ValueError(f"{self.name} takes priors for {', '.join(allowed)}, not for {name!r}.")
            if not isinstance(prior, Prior):
                raise TypeError(f"The prior of {name} must be a Prior, such as Prior('Gamma', alpha=2, beta=1).")
        vars(self).update(priors=FrozenDict(self.priors), fixed=FrozenDict(check_fixed(self.kernel, self.fixed)))

    @property
    def name(self) -> str:
        return self.kernel.name

    @property
    def parameter_names(self) -> list[str]:
        return names_of(self.kernel)

    def __str__(self) -> str:
        return f"Hawkes {self.name}" + (f", {self.baseline}" if self.baseline else "")

    def resolve(self, events: Events) -> "Hawkes":
        """This model with the baseline and the scales that it takes from these events frozen."""
        baseline = (self.baseline or default_baseline(events)).resolve(events)
        scales = self.scales or measure_scales(events, baseline.layout(events))
        return replace(self, baseline=baseline, scales=scales)

    def for_params(self, params: Mapping[str, Any]) -> "Hawkes":
        """Where no baseline was given, a single `mu` means a constant one, whatever the span."""
        if self.baseline is None and np.size((dict(self.fixed) | dict(params)).get("mu", 0)) == 1:
            return replace(self, baseline=ConstantBaseline())
        return self

    def bind(self, events: Events) -> "HawkesProcess":
        from .hawkes_process import HawkesProcess

        if not isinstance(events, Events):
            raise TypeError(f"Expected Events, not {type(events).__name__}: use read_events or Events first.")
        return HawkesProcess(self.resolve(events), events)

    def to_pymc(self, events: Events) -> "pm.Model":
        """An ordinary PyMC model, with the parameters under their usual names."""
        return self.bind(events).to_pymc()

    def simulate(self, params: Mapping[str, Any], like: Events, rng: np.random.Generator, most: int) -> Floats:
        layout = (self.for_params(params).baseline or default_baseline(like)).layout(like)
        values = read_params(self.kernel, layout, self.fixed, params)
        rates, branching, tau = recursion_inputs(self.kernel, values, self.kernel.constants())
        left = np.array([np.exp((like.history - like.start) / scale).sum() for scale in tau])
        heights = branching / tau
        return thin(rng, layout.pieces, edge_rates(layout.pieces, rates), heights, tau.copy(), heights * left, most)

    def describe(self) -> dict[str, Any]:
        law = self.kernel.power_law
        return {
            "process": "Hawkes",
            "exponentials": int(self.kernel.exponentials),
            "power_law": law and {"M": int(law.M), "m": float(law.m), "cutoff": bool(law.cutoff)},
            "baseline": self.baseline and {"kind": type(self.baseline).__name__, **asdict(self.baseline)},
            "priors": {name: {"family": prior.family, **dict(prior.items)} for name, prior in self.priors.items()},
            "fixed": dict(self.fixed),
            "scales": self.scales and asdict(self.scales),
        }

    @classmethod
    def from_description(cls, plain: Mapping[str, Any]) -> "Hawkes":
        baseline = dict(plain["baseline"] or {})
        return cls(
            combine(plain["power_law"] and PowerLaw(**plain["power_law"]), plain["exponentials"]),
            BASELINES[baseline.pop("kind")](**baseline) if baseline else None,
            priors={name: Prior(**prior) for name, prior in plain["priors"].items()},
            fixed=plain["fixed"],
            scales=plain["scales"] and Scales(**plain["scales"]),
        )
