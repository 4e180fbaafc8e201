"""What all models share: a baseline, priors, fixed values and scales, and their description as plain data."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ..arrays import FrozenDict
from ..display import card
from ..events import Events
from .baselines import Baseline, ConstantBaseline, SpanBaseline
from .component import Component, component_from
from .distributions import Prior
from .learned.baseline import LearnedBaseline
from .learned.latent import INNOVATIONS
from .learned.walk import SIZES
from .outcomes import Path
from .parameters import Named, Parameter
from .process import Process
from .scales import Scales, measure_scales

if TYPE_CHECKING:
    import pymc as pm

RESERVED = {
    *SIZES,
    INNOVATIONS,
    *"branching excitation season size_exponent jumps volatility n_window n_clock n_resolved".split(),  # noqa: SIM905
    *"times counts intervals grid longest held types rows spans loglik".split(),  # noqa: SIM905
    *"chain draw draws term knot day type source target window walk part hour".split(),  # noqa: SIM905
}
"""The names of the built-in models' own values, of their data, and of their axes."""


def checked_events(events: Events) -> Events:
    if not isinstance(events, Events):
        raise TypeError(f"Expected Events, not {type(events).__name__}: use read_events or Events first.")
    return events


class Model(ABC):
    """An immutable description of a process."""

    @property
    def spec(self) -> Any:
        """What holds its `kernel`, `types`, `baseline`, `priors`, `fixed` and `scales`: itself, or what it pools."""
        return self

    def changed(self, **fields: Any) -> Self:
        """This model with some of those replaced."""
        return replace(self, **fields)  # type: ignore[type-var]

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def words(self) -> str:
        """What kind of model this is, for a reader who does not know its name."""

    @property
    def parameter_names(self) -> list[str]:
        """Those that can be fixed."""
        return list(self.spec.declared)

    @property
    def own_components(self) -> list[Component]:
        """The parts of its kernel, and its baseline, that a user wrote."""
        kernel, baseline = getattr(self.spec, "kernel", None), self.spec.baseline
        return [part for part in (*(kernel.parametric if kernel else ()), baseline) if part and not part.built_in]

    def chosen_baseline(self, params: Named | None = None) -> Baseline:
        """The user's; or else a learned one, unless the values or the priors that were given say otherwise.

        One rate means a constant baseline. Several fixed ones, or levels, need knots that do not depend on the events.
        """
        if (spec := self.spec).baseline is not None:
            return spec.baseline
        (rate, level), given = spec.rates, {**spec.fixed, **(params or {})}
        given |= {name: max(x.arguments.values(), key=np.size) for name, x in spec.priors.items() if name not in given}
        if np.size(given.get(level, 1)) > 1 or (level in given and rate not in given and params is None):
            return SpanBaseline()
        if rate not in given:
            return LearnedBaseline() if params is None else ConstantBaseline()
        if np.ndim(given[rate]) < 2 if spec.types else np.size(given[rate]) == 1:
            return ConstantBaseline()
        return SpanBaseline() if rate in {*spec.fixed, *spec.priors} else LearnedBaseline()

    def for_params(self, params: Named) -> Self:
        """This model, with whatever the shape of these parameters settles."""
        return self if self.spec.baseline else self.changed(baseline=self.chosen_baseline(params))

    def resolve(self, events: Events) -> Self:
        """This model with the baseline and the scales that it takes from these events frozen."""
        return self.changed(**self._resolved(events))

    def _resolved(self, events: Events) -> dict[str, Any]:
        # Independent sequences have no common time for a rate to drift in.
        steady = (
            events.conditioned and self.spec.baseline is None and isinstance(self.chosen_baseline(), LearnedBaseline)
        )
        baseline = (ConstantBaseline() if steady else self.chosen_baseline()).resolve(events)
        return {"baseline": baseline, "scales": self.spec.scales or measure_scales(events, baseline.layout(events))}

    @abstractmethod
    def bind(self, events: Events) -> Process: ...

    def to_pymc(self, events: Events) -> "pm.Model":
        """An ordinary PyMC model, with the parameters under their usual names."""
        from .pymc_model import to_pymc

        return to_pymc(self.bind(events))

    @abstractmethod
    def simulate(self, params: Named, like: Events, rng: np.random.Generator, most: int) -> Path:
        """Events on the segments of `like`, after its history."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Plain data, from which `names.model_from` makes the same model."""

    def _repr_html_(self) -> str:
        states = {name: "free, with the default prior" for name in self.parameter_names if name != "level"}
        states |= {name: f"free, with the prior {prior}" for name, prior in self.spec.priors.items()}
        states |= {name: f"fixed at {value}" for name, value in self.spec.fixed.items()}
        return card(str(self), {"baseline": self.chosen_baseline()} | states)


class Spec(Model):
    """The base of a model that holds its own fields."""

    baseline: Baseline | None
    priors: Mapping[str, Prior]
    fixed: Mapping[str, Any]
    scales: Scales | None
    rates: ClassVar[tuple[str, str]]
    """The names of the baseline's values: by knot, and by day."""

    def _declare(self, *own: Parameter) -> dict[str, Parameter]:
        """These parameters and the baseline's, by name."""
        if not isinstance(self.baseline, Baseline | None):
            raise TypeError(f"baseline must be a baseline such as ConstantBaseline(), not {self.baseline!r}.")
        found = [*own, *(self.baseline.declared if self.baseline else ())]
        if len(declared := {p.name: p for p in found}) < len(found):
            name = next(p.name for p in found if declared[p.name] is not p)
            raise ValueError(f"Two parts of this model call a parameter {name!r}: give yours another name.")
        derived = {kind + name for kind in ("centre_", "spread_") for name in declared}
        for part in self.own_components:
            for name in (p.name for p in part.parameters):
                if name in RESERVED | derived or name.startswith("window_") or name.endswith(("_spread", "_dead")):
                    raise ValueError(f"The name {name!r} is reserved: give {type(part).__name__}'s parameter another.")
            part.check_axes()
        return declared

    def _check_priors(self, allowed: Collection[str]) -> None:
        if isinstance(self.baseline, LearnedBaseline) and (given := set(self.rates) & {*self.priors, *self.fixed}):
            raise ValueError(f"A learned baseline takes no prior or fixed value for {given.pop()}: choose another.")
        for key, prior in self.priors.items():
            if key not in allowed:
                raise ValueError(f"{self.name} takes priors for {', '.join(allowed)}, not for {key!r}.")
            if not isinstance(prior, Prior):
                raise TypeError(f"The prior of {key} must be a Prior, such as Prior('Gamma', alpha=2, beta=1).")
        vars(self)["priors"] = FrozenDict(self.priors)

    def describe(self) -> dict[str, Any]:
        return {
            "process": type(self).__name__,
            "baseline": self.baseline and self.baseline.describe(),
            "priors": {name: {"family": prior.family, **dict(prior.items)} for name, prior in self.priors.items()},
            "fixed": dict(self.fixed),
            "scales": self.scales and asdict(self.scales),
        }

    @classmethod
    def from_description(cls, plain: Mapping[str, Any]) -> Self:
        fields = {name: value for name, value in plain.items() if name != "process"}
        fields["baseline"] = plain["baseline"] and component_from(plain["baseline"])
        fields["priors"] = {name: Prior(**prior) for name, prior in plain["priors"].items()}
        return cls(**fields | {"scales": plain["scales"] and Scales(**plain["scales"])})
