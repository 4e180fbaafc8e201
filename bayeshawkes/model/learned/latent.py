"""A learned baseline in a fit: the parameters that it adds to a process, and their priors.

The process's own values then hold the baseline's sizes and its `innovations`, which are standard normal where the data
is close to Gaussian. `lay` turns those into a value at each knot.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ...events import Events
from ..coordinates import Block, Layer
from ..days import HOUR
from ..distributions import STANDARD
from ..jacobi import softplus
from ..parameters import Named, Parameter, Space, Values
from .baseline import LearnedBaseline
from .features import PARAMETERS
from .pilot import Pilot
from .walk import SIZES

INNOVATIONS = "innovations"
# A size is `unit * softplus(STEEPNESS * a)**2` for a standard normal `a`: half of its prior is too small to see, and
# its tail reaches ten units. The drift's unit is over the cap on timescales, so that it scales with the record.
UNITS, STEEPNESS = {"drift": 0.1, "shape_size": 0.5, "level_step": 0.3}, 1.3
MOST_UNITS = 1000.0
MEANINGS = {
    "drift": "SD of the log-baseline's change in an hour",
    "shape_size": "size of its smooth shape",
    "level_step": "SD of its change over a closure",
}


class Latent:
    """A subclass says which `names` of `SIZES` it has, and writes `lay`."""

    names: tuple[str, ...] = SIZES
    size_shape: tuple[int, ...] = ()
    words: Mapping[str, str]
    """The prior of the values that it lays."""
    whitened = True
    """Whether the innovations are so nearly independent of all else that they need no curvature of their own."""

    def __init__(self, baseline: LearnedBaseline, events: Events) -> None:
        assert baseline.longest is not None
        self.baseline, self.events = baseline, events
        self.units = UNITS | {"drift": UNITS["drift"] * np.sqrt(HOUR / baseline.longest)}
        self.used = [name for name in self.names if name != "level_step" or len(events.segments) > 1]

    @property
    def pilot(self) -> Pilot:
        return self.baseline.pilot(self.events)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the innovations."""
        raise NotImplementedError

    @cached_property
    def data(self) -> Values:
        raise NotImplementedError

    def lay(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> tuple[dict[str, Any], Any]:
        """These values with the baseline at each knot; and the innovations' log-density over the normal's."""
        raise NotImplementedError

    @cached_property
    def _found(self) -> dict[str, float]:
        return dict(zip(SIZES, self.pilot.sizes, strict=True))

    def extended(self, space: Space) -> Space:
        """AIC counts the sizes, and what was searched for the features. The innovations are integrated out."""
        added = []
        for name in self.names:
            most, error = MOST_UNITS * self.units[name], 0.5 * self.units[name] + 0.2 * self._found[name]
            # The likelihood is even in a size, so it has no slope at zero. A bound there would trap the optimiser.
            fixed = np.nan if name in self.used else 0.0
            added.append(Parameter(name, self.size_shape, -most, most, "plain", 1 / error, fixed))
        searched = sum(PARAMETERS[feature.kind] for feature in self.baseline.features or ())
        added.append(Parameter(INNOVATIONS, self.shape, -np.inf, np.inf, "plain", 1.0))
        return space.extended(added, prod(self.shape) - searched, prod(self.shape) * self.whitened)

    def started(self, values: Mapping[str, Any]) -> Values:
        """A start for the optimiser, from values that may lack any of this baseline's, and with no size at zero."""
        sizes = {x: np.maximum(np.abs(values.get(x, self._found[x])), 0.3 * self.units[x]) for x in self.names}
        sizes = {name: np.full(self.size_shape, size) for name, size in sizes.items()}
        return {**values, **sizes, INNOVATIONS: np.zeros(self.shape)}

    def reported(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: abs(values[name]) for name in self.used if name in values}


class LatentPrior(Layer):
    """`lay` is the process's. Power-scaling is for the priors at the top of a hierarchy, so not for the innovations."""

    def __init__(self, latent: Latent, lay: Callable) -> None:
        self._latent, self._lay, self.whitened = latent, lay, prod(latent.shape) * latent.whitened
        sizes = [Block(f"{x}_standard", x * (x in latent.used), STANDARD, latent.size_shape) for x in latent.names]
        self.blocks = [*sizes, Block(INNOVATIONS, "", STANDARD, latent.shape)]
        self.constants = {f"{name}_unit": latent.units[name] for name in latent.names}
        words = {x: f"{latent.units[x]:.2g} softplus({STEEPNESS:g} a)^2, for a standard normal a" for x in latent.used}
        self.words = {**words, **latent.words}

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        roots = {name: softplus(STEEPNESS * variables[f"{name}_standard"], xp) for name in self._latent.names}
        return {x: data[f"{x}_unit"] * root**2 for x, root in roots.items()} | {INNOVATIONS: variables[INNOVATIONS]}

    def locate(self, values: Values) -> Values:
        values |= self._latent.started(values)
        roots = {name: np.sqrt(values[name] / self._latent.units[name]) for name in self._latent.names}
        own = {f"{name}_standard": np.log(np.expm1(root)) / STEEPNESS for name, root in roots.items()}
        return own | {INNOVATIONS: values[INNOVATIONS]}

    def corrections(self, values: Named, variables: Named, data: Named, xp: Any) -> list[tuple[str, Any]]:
        whole = {**values, **self.natural(values, variables, data, xp)}
        return [] if xp is np else [(INNOVATIONS, self._lay(whole, data, xp)[1])]

    def draw(self, values: Named, variables: Named, data: Named, rng: np.random.Generator) -> Values:
        """With no information from the events, the innovations are exactly standard normal."""
        whole = {**values, **self.natural(values, variables, data, np)}
        return self._lay(whole, {**data, "informed": np.asarray(1e-12)}, np)[0] | {INNOVATIONS: None}
