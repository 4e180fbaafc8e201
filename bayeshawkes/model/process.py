"""A model with its events. Fits, tests and comparisons use nothing else of it, so any process can join."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arrays import Floats, frozen
from ..events import Events
from ..recursion.intervals import intervals_until
from .baselines import Baseline
from .coordinates import Coordinates, Layer
from .learned.ahead import extended
from .learned.latent import INNOVATIONS, Latent, LatentPrior
from .outcomes import Future, Trace
from .parameters import Named, Parameter, Params, Space, Values
from .scales import Scales

type Optima = Callable[["Process"], list[Values]]
"""Gives the best local maxima of a simpler process."""


class Process(ABC):
    """`model` must be resolved. The likelihood ends at `stop`. `xp`, in any method, is numpy or `pytensor.tensor`."""

    data: Values
    """The arrays that its graphs read."""
    latent: Latent | None = None
    """What a learned baseline adds to a fit."""
    type_names: Sequence[str] = ()
    """Of a multivariate model."""
    # A Hawkes process's components, where it has them.
    kernel: Any = None
    marks: Any = None
    seasons: Any = None
    windows: Any = None
    factors: Any = None
    tables: Sequence[Any] = ()
    """Of the factors, whether on the intensity or on the jumps."""
    has_free_n = has_profile = False
    sparse: Any = None
    """The process itself, if its matrix of excitation is sparse."""

    def __init__(self, model: Any, events: Events, stop: float = np.inf) -> None:
        self.model, self.spec, self.events, self.stop = model, model.spec, events, stop
        self.baseline: Baseline = self.spec.baseline
        self.scales: Scales = self.spec.scales
        self.declared: dict[str, Parameter] = self.spec.declared
        self.layout = self.baseline.layout(events)
        self.intervals = frozen(intervals_until(self.layout.intervals, stop))

    def until(self, time: float) -> Self:
        """The same parameters and priors, with the likelihood stopped at `time`."""
        return type(self)(self.model, self.events, time)

    def sized(self, p: Parameter) -> Parameter:
        """A kernel's or a baseline's parameter, with what it takes from the events."""
        if p.timescale:
            scales = self.scales
            lower, upper = max(p.lower, scales.shortest), min(p.upper, scales.longest)
            if not lower < upper:
                raise ValueError(
                    f"{p.name} must lie from {p.lower:g} to {p.upper:g} s, but these events and this baseline allow "
                    f"only timescales from {scales.shortest:.3g} to {scales.longest:.3g} s."
                )
            start = np.clip(scales.slow / 2 if p.start is None else p.start, p.lower, p.upper)
            p = replace(p, within=(lower, upper), start=start.tolist())
        return replace(p, scale=np.multiply(p.scale, np.sqrt(max(len(self.events), 1))))

    @property
    @abstractmethod
    def structure(self) -> str:
        """Equal for processes whose likelihood graphs differ only in `graph_data` and in their vectors' lengths."""

    @cached_property
    def graph_data(self) -> Values:
        return self.data | (self.latent.data if self.latent else {})

    @abstractmethod
    def own_space(self) -> Space:
        """Without a learned baseline's parameters, as are `own_priors`."""

    @abstractmethod
    def own_priors(self) -> list[Layer]: ...

    @cached_property
    def space(self) -> Space:
        return self.latent.extended(self.own_space()) if self.latent else self.own_space()

    @cached_property
    def coordinates(self) -> Coordinates:
        learned = [LatentPrior(self.latent, self.lay)] if self.latent else []
        return Coordinates([*self.own_priors(), *learned], self.graph_data)

    def lay(self, values: Named, data: Named | None = None, xp: Any = np) -> tuple[dict[str, Any], Any]:
        """These values with the baseline at each knot, in place of any innovations; and as `Latent.lay`."""
        if self.latent is None or INNOVATIONS not in values:
            return dict(values), 0.0
        return self.latent.lay(values, data or self.graph_data, xp)

    def started(self, values: Values) -> Values:
        """Values that `space` can locate, from any of this process's."""
        return self.latent.started(values) if self.latent else values

    @abstractmethod
    def loglik(self, values: Values) -> float: ...

    @abstractmethod
    def loglik_graph(self, values: Named, data: Named) -> Any: ...

    def _with_innovations(self, loglik: Any, values: Named, data: Named, xp: Any) -> Any:
        return loglik + self.lay(values, data, xp)[1] - (values[INNOVATIONS] ** 2).sum() / 2 if self.latent else loglik

    def marginal(self, values: Values) -> float:
        """What a point fit maximises. Over a learned baseline's innovations, that integrates the baseline out."""
        return float(self._with_innovations(self.loglik(values), values, self.graph_data, np))

    def marginal_graph(self, values: Named, data: Named) -> Any:
        import pytensor.tensor as pt

        return self._with_innovations(self.loglik_graph(values, data), values, data, pt)

    @abstractmethod
    def starts(self, optima: Optima) -> list[Values]:
        """Where the search for the maximum starts."""

    @abstractmethod
    def public(self, values: Named, data: Named | None, xp: Any) -> dict[str, Any]:
        """The parameters as users see them."""

    @abstractmethod
    def report(self, values: Values) -> Params:
        """`public`, as floats and read-only arrays."""

    @abstractmethod
    def own(self, params: Named) -> Values:
        """The inverse of `report`, for parameters that are known to be right. Leading axes count draws."""

    @abstractmethod
    def values(self, params: Named) -> Values:
        """`own`, with checks, for one set of the user's parameters. Fixed ones may be left out."""

    def start_at(self, params: Params) -> Floats:
        """The sampling coordinates of reported parameters."""
        return self.coordinates.locate(self.own(params))

    def consistent(self, params: Params) -> Params:
        """Summaries of each parameter, such as medians, made to agree with each other."""
        return self.report(self.own(params))

    @property
    @abstractmethod
    def axes(self) -> dict[str, tuple[str, ...]]:
        """The names of each reported array's axes."""

    @property
    def labels(self) -> dict[str, Sequence[Any]]:
        """What the places along some of those axes stand for."""
        return {}

    @abstractmethod
    def derived(self, params: Params) -> Params:
        """Further quantities for a summary."""

    @property
    @abstractmethod
    def caveats(self) -> list[str]:
        """Sentences on what this model cannot see in these events."""

    @abstractmethod
    def notes(self, draws: Params) -> dict[str, str]:
        """Caveats on one or more draws, by row of the summary, such as `tau[0]`."""

    @abstractmethod
    def traces(self, draws: Params, times: Floats | None = None) -> Iterator[Trace]:
        """One for each entry on the leading axis. `times` stand in for the events' own, within their ticks."""

    def residuals(self, draws: Params, kind: int | None = None) -> Iterator[Floats]:
        """Those that the tests take, for each draw; of one type, if that is given."""
        return (trace.residuals for trace in self.traces(draws))

    @abstractmethod
    def probe(self, params: Params, times: Floats) -> tuple[Floats, Floats]:
        """The intensity and the compensator at increasing times."""

    @abstractmethod
    def futures(
        self, params: Params, origins: Floats, lags: Floats, repeats: int, rng: np.random.Generator, most: int
    ) -> Iterator[Future]:
        """`repeats` paths from each of the increasing `origins` in turn, given the events up to that origin.

        A path lasts until the last of the increasing `lags`, with the market open, past the events' end if need
        be. It has one event more than `most` if there are too many.
        """

    def carried_on(self, draws: Params, until: float) -> tuple[Any, Params]:
        """The model and these draws, with a learned baseline carried on up to this time."""
        if self.latent is None:
            return self.model, draws
        baseline, rates = extended(self.latent.baseline, self.events, draws[name := self.spec.rates[0]], until)
        return self.model.changed(baseline=baseline), draws | {name: rates}

    @abstractmethod
    def continued(self, fitted: Any, draws: Params) -> Params:
        """The draws of a process `fitted` to the first of these events, for all of them. The last level lasts."""
