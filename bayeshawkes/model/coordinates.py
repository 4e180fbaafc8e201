"""Priors, and the unconstrained coordinates that NUTS moves in.

A process lists independent `Block`s of random variables and maps them to its parameters. That one map serves
the PyMC model, the draws and the prior simulations, so the coordinates can change without touching the rest.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from ..arrays import Floats
from .distributions import Prior
from .parameters import Values, join, split

if TYPE_CHECKING:
    import pymc as pm


LEAST_MASS = 1e-4
FLOOR = 0.05


def bend(share: Any, xp: Any) -> Any:
    """A share, kept smoothly above zero: at zero it is `FLOOR`."""
    return (share + xp.sqrt(share**2 + 4 * FLOOR**2)) / 2


def scatter_data(name: str, free: np.ndarray) -> Values:
    """What `scattered` needs, for a parameter of which only the `free` entries are variables."""
    return {f"{name}_mask": free.astype(float), f"{name}_source": np.maximum(np.cumsum(free) - 1.0, 0)}


def scattered(name: str, value: Any, data: Mapping[str, Any]) -> Any:
    """The free entries in their places on the last axis, with zeros between."""
    return value[..., data[f"{name}_source"].astype("int64")] * data[f"{name}_mask"]


@dataclass(frozen=True)
class Block:
    """Independent variables with one prior family, cut off at `lower` and `upper`, behind `parameter`."""

    name: str
    parameter: str
    prior: Prior
    shape: tuple[int, ...] = ()
    lower: float = -np.inf
    upper: float = np.inf

    def __post_init__(self) -> None:
        if any(value.shape not in ((), self.shape, self.shape[-1:]) for value in self.prior.arguments.values()):
            raise ValueError(f"The prior of {self.parameter} must have one value, or one per free {self.parameter}.")
        if self.cut and np.any(np.diff([self.prior.scipy("cdf", x) for x in self.limits], axis=0) < LEAST_MASS):
            raise ValueError(
                f"The prior of {self.parameter} has almost no mass within its bounds, "
                f"{self.lower:.3g} to {self.upper:.3g}."
            )

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        lower, upper = self.prior.support
        return np.maximum(lower, np.full(self.shape, self.lower)), np.minimum(upper, np.full(self.shape, self.upper))

    @cached_property
    def sides(self) -> int:
        """How many ends are bounded. The coordinate is the value, the log of its excess, or a logit."""
        lower, upper = (np.maximum(self.prior.support[0], self.lower), np.minimum(self.prior.support[1], self.upper))
        return int(np.isfinite(lower).all()) + int(np.isfinite(upper).all())

    @cached_property
    def cut(self) -> bool:
        return bool(np.any(self.lower > self.prior.support[0]) or np.any(self.upper < self.prior.support[1]))

    def data(self) -> Values:
        limits = dict(zip(("from", "to"), self.limits, strict=True)) if self.cut else {}
        return {f"{self.name}_{key}": np.full(self.shape, x) for key, x in (self.prior.arguments | limits).items()}

    def quantile(self, probability: ArrayLike) -> Floats:
        low, high = (self.prior.scipy("cdf", limit) for limit in self.limits)
        return self.prior.scipy("ppf", low + probability * (high - low))

    def constrain(self, point: Floats) -> Floats:
        lower, upper = self.limits
        if self.sides == 2:
            return lower + (upper - lower) * expit(point)
        return lower + np.exp(point) if self.sides else point

    def unconstrain(self, value: Floats) -> Floats:
        """The coordinate of a value, which is first moved just inside the limits."""
        lower, upper = self.limits
        if self.sides == 2:
            return logit(np.clip((value - lower) / (upper - lower), 1e-12, 0.999))
        return np.log(np.maximum(value - lower, 1e-12)) if self.sides else np.asarray(value)

    def variable(self, data: Mapping[str, Any]) -> Any:
        """The PyMC variable, in the model that is open."""
        import pymc as pm

        family, arguments = (
            getattr(pm, self.prior.family),
            {key: data[f"{self.name}_{key}"] for key in self.prior.arguments},
        )
        if not self.cut:
            return family(self.name, **arguments)
        # A transform can read only its variable's own inputs, so the limits are the first two of those.
        return pm.CustomDist(
            self.name,
            data[f"{self.name}_from"],
            data[f"{self.name}_to"],
            *arguments.values(),
            logp=lambda value, _from, _to, *rest: pm.logp(
                family.dist(**dict(zip(arguments, rest, strict=True))), value
            ),
            random=lambda *_, rng, size: self.quantile(rng.random(size or self.shape)),
            support_point=lambda variable, *_: variable.zeros_like() + self.quantile(0.5),
            default_transform=pm.distributions.transforms.Interval(
                bounds_fn=lambda _rng, _size, lower, upper, *_: (lower, upper if self.sides == 2 else None)
            ),
        )


class Coordinates:
    """The base of a process's priors. A subclass sets `blocks` and `constants`, and writes the two maps."""

    blocks: Sequence[Block]
    constants: Values
    variant: str = ""
    """Whatever else changes the graph that `natural` and `correction` build."""
    whitened: int = 0
    """So many last coordinates are close to independent standard normals in the posterior."""

    def natural(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        """The process's values, from the blocks' variables. `xp` is numpy or `pytensor.tensor`."""
        raise NotImplementedError

    def variables(self, values: Values) -> Values:
        """The inverse of `natural`, for one point, which may be moved away from where the prior vanishes."""
        raise NotImplementedError

    def correction(self, variables: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        """A term to add to the blocks' log-density, in PyTensor, or None."""

    def table(self) -> dict[str, str]:
        """Each parameter's prior, in words."""
        raise NotImplementedError

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {block.name: block.shape for block in self.blocks}

    @cached_property
    def data(self) -> Values:
        return self.constants | {name: value for block in self.blocks for name, value in block.data().items()}

    @property
    def structure(self) -> str:
        """Equal for priors whose graphs differ only in `data` and in their vectors' lengths."""
        blocks = [(b.name, b.prior.family, len(b.shape), b.sides, b.cut) for b in self.blocks]
        return f"{blocks} {sorted(self.constants)} {self.variant}"

    def _draws(self, variables: Mapping[str, Any], xp: Any) -> tuple[int, ...]:
        """The leading axes of the variables, which only numpy's have."""
        first = self.blocks[0]
        return np.shape(variables[first.name])[: -len(first.shape) or None] if xp is np else ()

    def _broadcast(self, values: Values, variables: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]]) -> Values:
        """These values, with what is fixed repeated for each draw of the variables."""
        return {name: np.broadcast_to(values[name], self._draws(variables, np) + x) for name, x in shapes.items()}

    def _constrain(self, points: Floats) -> Values:
        parts = split(points, self.shapes)
        return {block.name: block.constrain(parts[block.name]) for block in self.blocks}

    def values(self, points: Floats) -> Values:
        """The process's values at points whose last axis holds the coordinates."""
        return self.natural(self._constrain(points), self.data, np)

    def locate(self, values: Values) -> Floats:
        variables = self.variables(values)
        return join({block.name: block.unconstrain(variables[block.name]) for block in self.blocks}, self.shapes)

    def draw(self, rng: np.random.Generator, count: int) -> Values:
        """The process's values at draws from the prior."""
        return self.natural(self.draw_variables(rng, count), self.data, np)

    def draw_variables(self, rng: np.random.Generator, count: int) -> Values:
        return {block.name: block.quantile(rng.random((count, *block.shape))) for block in self.blocks}

    def log_prior(self, points: Floats) -> Values:
        """The log-density of each parameter's prior, up to a constant, for power-scaling."""
        variables = self._constrain(points)
        densities: Values = {}
        for block in self.blocks:
            density = block.prior.scipy("logpdf", variables[block.name])
            densities[block.parameter] = densities.get(block.parameter, 0) + density.reshape(
                *points.shape[:-1], -1
            ).sum(-1)
        return densities

    def to_pymc(
        self, data: Values, loglik: Callable[[Mapping, Mapping], Any], report: Callable[[Mapping, Mapping], Mapping]
    ) -> "pm.Model":
        """The model of these priors and `loglik`. Every number is a `pm.Data`, so none enters the compiled code."""
        import pymc as pm
        import pytensor.tensor as pt

        with pm.Model(check_bounds=False) as model:
            shared = {name: pm.Data(name, value) for name, value in (data | self.data).items()}
            variables = {block.name: block.variable(shared) for block in self.blocks}
            values = self.natural(variables, shared, pt)
            if (correction := self.correction(variables, shared)) is not None:
                pm.Potential("prior_correction", correction)
            pm.Potential("loglik", loglik(values, shared))
            for name, value in report(values, shared).items():
                if name not in variables:
                    pm.Deterministic(name, pt.as_tensor(value))
        return model
