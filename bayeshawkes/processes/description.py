"""What Hawkes and driven models share: a baseline, priors, fixed values and scales."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, get_args

from ..display import card
from ..events import Events
from .baselines import Baseline, default_baseline
from .distributions import Prior
from .scales import Scales, measure_scales

if TYPE_CHECKING:
    import pymc as pm

BASELINES = {kind.__name__: kind for kind in get_args(Baseline.__value__)}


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

    def _check_shared(self, name: str, allowed: Collection[str]) -> None:
        """`allowed` names the parameters that take a prior."""
        if not isinstance(self.baseline, (*BASELINES.values(), type(None))):
            raise TypeError(f"baseline must be a baseline such as ConstantBaseline(), not {self.baseline!r}.")
        for key, prior in self.priors.items():
            if key not in allowed:
                raise ValueError(f"{name} takes priors for {', '.join(allowed) or 'nothing'}, not for {key!r}.")
            if not isinstance(prior, Prior):
                raise TypeError(f"The prior of {key} must be a Prior, such as Prior('Gamma', alpha=2, beta=1).")

    def _resolved(self, events: Events) -> dict[str, Any]:
        baseline = (self.baseline or default_baseline(events)).resolve(events)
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
        return card(str(self), {"baseline": self.baseline or "to suit the span of the events"} | states)

    def _described(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline and {"kind": type(self.baseline).__name__, **asdict(self.baseline)},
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
