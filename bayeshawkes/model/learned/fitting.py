"""What a process does about its baseline in a fit, whether that is learned or has only values of its own."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..coordinates import Coordinates
from ..parameters import Params, Space, Values
from .ahead import extended
from .latent import INNOVATIONS, Latent, LatentPriors


class Fitting:
    """The base of a process. `own_space` and `own_priors` are without a learned baseline's parameters."""

    model: Any
    data: Values
    latent: Latent | None

    @cached_property
    def own_space(self) -> Space:
        raise NotImplementedError

    def own_priors(self) -> Coordinates:
        raise NotImplementedError

    def loglik(self, values: Values) -> float:
        raise NotImplementedError

    def loglik_graph(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        raise NotImplementedError

    @cached_property
    def graph_data(self) -> Values:
        return self.data | (self.latent.data if self.latent else {})

    @cached_property
    def space(self) -> Space:
        return self.latent.extended(self.own_space) if self.latent else self.own_space

    @cached_property
    def coordinates(self) -> Coordinates:
        priors = self.own_priors()
        return LatentPriors(priors, self.latent, self.graph_data) if self.latent else priors

    def laid(self, values: Mapping[str, Any], data: Mapping[str, Any] | None = None, xp: Any = np) -> dict[str, Any]:
        """These values with the baseline at each knot, in place of any innovations."""
        if self.latent is None or INNOVATIONS not in values:
            return dict(values)
        return self.latent.lay(values, data or self.graph_data, xp)[0]

    def started(self, values: Values) -> Values:
        """Values that `space` can locate, from any of this process's."""
        return self.latent.started(values) if self.latent else values

    def carried_on(self, draws: Params, until: float) -> tuple[Any, Params]:
        """The model and these draws, for forecasts up to this time."""
        if self.latent is None:
            return self.model, draws
        name = "mu" if "mu" in draws else "factor"
        baseline, rates = extended(self.latent.baseline, self.latent.events, draws[name], until)
        return self.model.with_baseline(baseline), draws | {name: rates}

    def baseline_sizes(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return self.latent.reported(values) if self.latent else {}

    def _with_innovations(self, loglik: Any, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Any:
        if self.latent is None:
            return loglik
        return loglik + self.latent.lay(values, data, xp)[1] - (values[INNOVATIONS] ** 2).sum() / 2

    def marginal(self, values: Values) -> float:
        return float(self._with_innovations(self.loglik(values), values, self.graph_data, np))

    def marginal_graph(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        import pytensor.tensor as pt

        return self._with_innovations(self.loglik_graph(values, data), values, data, pt)
