"""What Hawkes and driven models share: a baseline, priors, fixed values and scales."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ..display import card
from ..events import Events
from .baselines import Baseline, ConstantBaseline, DailyBaseline, PiecewiseLinearBaseline, SpanBaseline, StepBaseline
from .distributions import Prior
from .learned.baseline import LearnedBaseline
from .scales import Scales, measure_scales

if TYPE_CHECKING:
    import pymc as pm

KINDS = ConstantBaseline, StepBaseline, PiecewiseLinearBaseline, DailyBaseline, SpanBaseline, LearnedBaseline
BASELINES = {kind.__name__: kind for kind in KINDS}


def checked_events(events: Events) -> Events:
    if not isinstance(events, Events):
        raise TypeError(f"Expected Events, not {type(events).__name__}: use read_events or Events first.")
    return events


class Described:
    """The base of a model with those four fields."""

    baseline: Baseline | None
    priors: Mapping[str, Prior]
    fixed: Mapping[str, Any]
    scales: Scales | None
    rates: ClassVar[tuple[str, str]]
    """The names of the baseline's values: by knot, and by day."""

    def _check_shared(self, name: str, allowed: Collection[str]) -> None:
        """`allowed` names the parameters that take a prior."""
        if not isinstance(self.baseline, (*BASELINES.values(), type(None))):
            raise TypeError(f"baseline must be a baseline such as ConstantBaseline(), not {self.baseline!r}.")
        if isinstance(self.baseline, LearnedBaseline) and (given := set(self.rates) & {*self.priors, *self.fixed}):
            raise ValueError(f"A learned baseline takes no prior or fixed value for {given.pop()}: choose another.")
        for key, prior in self.priors.items():
            if key not in allowed:
                raise ValueError(f"{name} takes priors for {', '.join(allowed) or 'nothing'}, not for {key!r}.")
            if not isinstance(prior, Prior):
                raise TypeError(f"The prior of {key} must be a Prior, such as Prior('Gamma', alpha=2, beta=1).")

    def chosen_baseline(self, params: Mapping[str, Any] | None = None) -> Baseline:
        """The user's; or else a learned one, unless the values or the priors that were given say otherwise.

        One rate means a constant baseline. Several fixed ones, or levels, need knots that do not depend on the events.
        """
        if self.baseline is not None:
            return self.baseline
        (rate, level), given = self.rates, {**self.fixed, **(params or {})}
        given |= {name: max(x.arguments.values(), key=np.size) for name, x in self.priors.items() if name not in given}
        if np.size(given.get(level, 1)) > 1 or (level in given and rate not in given and params is None):
            return SpanBaseline()
        if rate not in given:
            return LearnedBaseline() if params is None else ConstantBaseline()
        if self._is_one_rate(given[rate]):
            return ConstantBaseline()
        return SpanBaseline() if rate in {*self.fixed, *self.priors} else LearnedBaseline()

    def _is_one_rate(self, value: Any) -> bool:
        return np.size(value) == 1

    def for_params(self, params: Mapping[str, Any]) -> Self:
        return self if self.baseline else self.with_baseline(self.chosen_baseline(params))

    def with_baseline(self, baseline: Baseline) -> Self:
        return replace(self, baseline=baseline)  # type: ignore[type-var]

    def _resolved(self, events: Events) -> dict[str, Any]:
        baseline = self.chosen_baseline().resolve(events)
        return {"baseline": baseline, "scales": self.scales or measure_scales(events, baseline.layout(events))}

    def bind(self, events: Events) -> Any:
        raise NotImplementedError

    def to_pymc(self, events: Events) -> "pm.Model":
        """An ordinary PyMC model, with the parameters under their usual names."""
        return self.bind(events).to_pymc()

    @property
    def parameter_names(self) -> list[str]:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        states = {name: "free, with the default prior" for name in self.parameter_names if name != "level"}
        states |= {name: f"free, with the prior {prior}" for name, prior in self.priors.items()}
        states |= {name: f"fixed at {value}" for name, value in self.fixed.items()}
        return card(str(self), {"baseline": self.chosen_baseline()} | states)

    def _described(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline and {"kind": type(self.baseline).__name__, **asdict(self.baseline)},  # type: ignore[call-overload]
            "priors": {name: {"family": prior.family, **dict(prior.items)} for name, prior in self.priors.items()},
            "fixed": dict(self.fixed),
            "scales": self.scales and asdict(self.scales),
        }

    @staticmethod
    def _fields_from(plain: Mapping[str, Any]) -> dict[str, Any]:
        """The inverse of `_described`."""
        baseline = dict(plain["baseline"] or {})
        return {
            "baseline": BASELINES[baseline.pop("kind")](**baseline) if baseline else None,
            "priors": {name: Prior(**prior) for name, prior in plain["priors"].items()},
            "fixed": plain["fixed"],
            "scales": plain["scales"] and Scales(**plain["scales"]),
        }
