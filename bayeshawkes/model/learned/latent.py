"""A learned baseline in a fit: the parameters that it adds to a process, and their priors.

The process's own values then hold the baseline's sizes and its `innovations`, which are standard normal where the data
is close to Gaussian. `lay` turns those into a value at each knot.
"""

from collections.abc import Mapping
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ...arrays import Floats
from ...events import Events
from ..coordinates import Block, Coordinates
from ..days import HOUR
from ..distributions import STANDARD
from ..parameters import Parameter, Space, Values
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
            # The likelihood is even in a size, so it has no slope at zero. A bound there would trap a climb.
            fixed = np.nan if name in self.used else 0.0
            added.append(Parameter(name, self.size_shape, -most, most, "plain", 1 / error, fixed))
        searched = sum(PARAMETERS[feature.kind] for feature in self.baseline.features or ())
        added.append(Parameter(INNOVATIONS, self.shape, -np.inf, np.inf, "plain", 1.0))
        return space.extended(added, prod(self.shape) - searched, prod(self.shape) * self.whitened)

    def started(self, values: Mapping[str, Any]) -> Values:
        """A start for a climb, from values that may lack any of this baseline's, and with no size at zero."""
        sizes = {x: np.maximum(np.abs(values.get(x, self._found[x])), 0.3 * self.units[x]) for x in self.names}
        sizes = {name: np.full(self.size_shape, size) for name, size in sizes.items()}
        return {**values, **sizes, INNOVATIONS: np.zeros(self.shape)}

    def reported(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: abs(values[name]) for name in self.used if name in values}


class LatentPriors(Coordinates):
    """The priors of a process with a constant baseline, and after them those of the learned one."""

    def __init__(self, inner: Coordinates, latent: Latent, data: Values) -> None:
        """`data` is all that `latent.lay` reads."""
        self._inner, self._latent, self._data = inner, latent, data
        sizes = [Block(f"{name}_standard", name, STANDARD, latent.size_shape) for name in latent.names]
        self.blocks = [*inner.blocks, *sizes, Block(INNOVATIONS, INNOVATIONS, STANDARD, latent.shape)]
        self.constants = inner.constants | {f"{x}_unit": np.asarray(latent.units[x]) for x in latent.names}
        self.variant, self.whitened = inner.variant, prod(latent.shape) * latent.whitened

    def _own(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        softplus = (lambda y: np.logaddexp(0, y)) if xp is np else xp.softplus
        sizes = {
            x: data[f"{x}_unit"] * softplus(STEEPNESS * variables[f"{x}_standard"]) ** 2 for x in self._latent.names
        }
        return sizes | {INNOVATIONS: variables[INNOVATIONS]}

    def natural(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        data = {**self._data, **data}
        return self._inner.natural(variables, data, xp) | self._own(variables, data, xp)

    def variables(self, values: Values) -> Values:
        started = self._latent.started(values)
        roots = {name: np.sqrt(started[name] / self._latent.units[name]) for name in self._latent.names}
        own = {f"{name}_standard": np.log(np.expm1(root)) / STEEPNESS for name, root in roots.items()}
        return self._inner.variables(started) | own | {INNOVATIONS: started[INNOVATIONS]}

    def correction(self, variables: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        import pytensor.tensor as pt

        density, inner = (
            self._latent.lay(self.natural(variables, data, pt), data, pt)[1],
            self._inner.correction(variables, data),
        )
        return density if inner is None else density + inner

    def draw(self, rng: np.random.Generator, count: int) -> Values:
        """With no information from the events, the innovations are exactly standard normal."""
        values, blocks = self._inner.draw(rng, count), self.blocks[len(self._inner.blocks) :]
        values |= self._own({block.name: rng.normal(size=(count, *block.shape)) for block in blocks}, self.data, np)
        return self._latent.lay(values, self._data | {"informed": np.asarray(1e-12)}, np)[0]

    def log_prior(self, points: Floats) -> Values:
        """Without the innovations: power-scaling is for the priors at the top of a hierarchy."""
        inner = self._inner.log_prior(points[..., : sum(map(prod, self._inner.shapes.values()))])
        variables, draws = self._constrain(points), points.shape[:-1]
        return inner | {
            x: -(variables[f"{x}_standard"].reshape(*draws, -1) ** 2).sum(-1) / 2 for x in self._latent.used
        }

    def table(self) -> dict[str, str]:
        table, units = self._inner.table(), self._latent.units
        sizes = {x: f"{units[x]:.2g} softplus({STEEPNESS:g} a)^2, for a standard normal a" for x in self._latent.used}
        learned = "a smooth shape, sharp features" + " and a random walk" * ("drift" in sizes) + " in its log"
        return (
            table | sizes | ({"mu": f"{table['mu']}; about that, {learned}"} if "mu" in table else {"factor": learned})
        )
