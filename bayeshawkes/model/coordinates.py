"""Priors, and the unconstrained coordinates that NUTS moves in.

A process lists `Layer`s, each of which maps its independent `Block`s of random variables to some of the parameters.
That one map serves the PyMC model, the draws and the prior simulations.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from ..arrays import Floats, FrozenDict
from .distributions import Prior
from .parameters import Named, Values, join, split

if TYPE_CHECKING:
    import pymc as pm


LEAST_MASS = 1e-4
DRAWS = "draws"
"""Among the variables: the shape of their leading axes, which only numpy's have."""


@dataclass(frozen=True)
class Block:
    """Independent variables with one prior family, cut off at `lower` and `upper`, behind `parameter`.

    Power-scaling leaves out a block whose `parameter` is empty.
    """

    name: str
    parameter: str
    prior: Prior
    shape: tuple[int, ...] = ()
    lower: float = -np.inf
    upper: float = np.inf

    def __post_init__(self) -> None:
        if any(x.shape != self.shape[len(self.shape) - x.ndim :] for x in self.prior.arguments.values()):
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


class Layer:
    """The prior of some parameters, given the values of the layers before it. `xp` is numpy or `pytensor.tensor`."""

    blocks: Sequence[Block] = ()
    constants: Mapping[str, Any] = FrozenDict()
    words: Mapping[str, str] = FrozenDict()
    """Each of its parameters' priors, for a reader."""
    variant = ""
    """Whatever else changes the graph that it builds."""
    whitened = 0
    """So many last coordinates are close to independent standard normals in the posterior."""

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        """The values that it adds or changes."""
        raise NotImplementedError

    def locate(self, values: Values) -> Values:
        """The inverse of `natural`, for one point, which may be moved away from where the prior vanishes.

        It changes `values` into those of the layers before it.
        """
        raise NotImplementedError

    def corrections(self, values: Named, variables: Named, data: Named, xp: Any) -> list[tuple[str, Any]]:
        """Terms to add to the blocks' log-density, each with its parameter. In numpy, those to power-scale."""
        return []

    def draw(self, values: Named, variables: Named, data: Named, rng: np.random.Generator) -> Values:
        """`natural` at draws of the blocks, with whatever makes up for the `corrections`."""
        return self.natural(values, variables, data, np)


class Coordinates:
    """A process's priors. `data` is the process's own, which the layers may read too."""

    def __init__(self, layers: Sequence[Layer], data: Values) -> None:
        self.layers, self.blocks = layers, [block for layer in layers for block in layer.blocks]
        self.shapes, self.whitened = {block.name: block.shape for block in self.blocks}, layers[-1].whitened
        self.constants = {name: np.asarray(x, dtype=float) for layer in layers for name, x in layer.constants.items()}
        self.data = self.constants | {name: value for block in self.blocks for name, value in block.data().items()}
        self._all = data | self.data

    def table(self) -> dict[str, str]:
        """Each parameter's prior, in words. Those of a later layer may quote an earlier one's, as in "{mu}"."""
        table: dict[str, str] = {}
        for layer in self.layers:
            table |= {name: text.format_map(table) for name, text in layer.words.items()}
        return table

    @property
    def structure(self) -> str:
        """Equal for priors whose graphs differ only in `data` and in their vectors' lengths."""
        blocks = [(b.name, b.prior.family, len(b.shape), b.sides, b.cut) for b in self.blocks]
        return f"{blocks} {sorted(self.constants)} {[(type(x).__name__, x.variant) for x in self.layers]}"

    def natural(self, variables: Named, data: Named, xp: Any, corrections: list | None = None) -> dict[str, Any]:
        """The process's values, from the blocks' variables. The layers' `corrections` are added to that list."""
        values, variables, data = dict[str, Any](), {DRAWS: (), **variables}, {**self._all, **data}
        for layer in self.layers:
            if corrections is not None:
                corrections += layer.corrections(values, variables, data, xp)
            values |= layer.natural(values, variables, data, xp)
        return values

    def correction(self, variables: Named, data: Named) -> Any:
        """A term to add to the blocks' log-density, in PyTensor, or None."""
        import pytensor.tensor as pt

        self.natural(variables, data, pt, terms := list[Any]())
        return sum(term.sum() for _, term in terms) if terms else None

    def _constrain(self, points: Floats) -> dict[str, Any]:
        parts = split(points, self.shapes)
        return {block.name: block.constrain(parts[block.name]) for block in self.blocks} | {DRAWS: points.shape[:-1]}

    def values(self, points: Floats) -> Values:
        """The process's values at points whose last axis holds the coordinates."""
        return self.natural(self._constrain(points), {}, np)

    def locate(self, values: Values) -> Floats:
        values, variables = dict(values), dict[str, Any]()
        for layer in reversed(self.layers):
            variables |= layer.locate(values)
        return join({block.name: block.unconstrain(variables[block.name]) for block in self.blocks}, self.shapes)

    def draw(self, rng: np.random.Generator, count: int) -> Values:
        """The process's values at draws from the prior."""
        variables = {block.name: block.quantile(rng.random((count, *block.shape))) for block in self.blocks}
        values: Values = {}
        for layer in self.layers:
            values |= layer.draw(values, {**variables, DRAWS: (count,)}, self._all, rng)
        return {name: value for name, value in values.items() if value is not None}

    def log_prior(self, points: Floats) -> Values:
        """The log-density of each parameter's prior, up to a constant, for power-scaling."""
        variables, densities = self._constrain(points), dict[str, Any]()
        terms = [(b.parameter, b.prior.scipy("logpdf", variables[b.name])) for b in self.blocks if b.parameter]
        self.natural(variables, {}, np, terms)
        for name, term in terms:
            densities[name] = densities.get(name, 0) + term.reshape(*points.shape[:-1], -1).sum(-1)
        return densities

    def to_pymc(self, loglik: Callable[[Named, Named], Any]) -> "pm.Model":
        """The log-posterior alone. Every number is a `pm.Data`, so none enters the compiled code."""
        import pymc as pm
        import pytensor.tensor as pt

        with pm.Model(check_bounds=False) as model:
            shared = {name: pm.Data(name, value) for name, value in self._all.items()}
            variables = {block.name: block.variable(shared) for block in self.blocks}
            if (correction := self.correction(variables, shared)) is not None:
                pm.Potential("prior_correction", correction)
            pm.Potential("loglik", loglik(self.natural(variables, shared, pt), shared))
        return model
