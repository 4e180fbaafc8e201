"""Parameters in their natural units: bounds, fixed values, and the coordinates that the optimiser moves in."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, frozen
from ..backend.transforms import LOG, ROOT, TRANSFORMS, natural
from .distributions import Prior

EXTREME = 1e50

type Values = dict[str, Floats]
"""A process's own parameters, as arrays. Leading axes, if any, count draws."""

type Named = Mapping[str, Any]
"""Arrays by name, of numpy or of PyTensor."""

type Params = dict[str, Any]
"""Parameters as users see them: floats and arrays."""


def reported(params: Mapping[str, Any]) -> Params:
    return {name: frozen(value) if np.ndim(value) else float(value) for name, value in params.items()}


def each_draw(draws: Params) -> list[Params]:
    return [dict(zip(draws, values, strict=True)) for values in zip(*draws.values(), strict=True)]


def rows(params: Params, draw_axes: int = 0) -> dict[str, Any]:
    """One entry per number, named as in a summary: `n`, `tau[0]`, `tau[1]`."""
    named = {}
    for name, value in params.items():
        if np.ndim(value) == draw_axes:
            named[name] = value
            continue
        for index in np.ndindex(np.shape(value)[draw_axes:]):
            named[f"{name}[{','.join(map(str, index))}]"] = value[(slice(None),) * draw_axes + index]
    return named


def split(vector: Floats, shapes: Mapping[str, tuple[int, ...]]) -> Values:
    """Cut the last axis into named scalars and arrays."""
    values, first = {}, 0
    for name, shape in shapes.items():
        values[name] = vector[..., first : first + prod(shape)].reshape(vector.shape[:-1] + shape)
        first += prod(shape)
    return values


def join(values: Mapping[str, ArrayLike], shapes: Mapping[str, tuple[int, ...]], draws: tuple[int, ...] = ()) -> Floats:
    """One last axis from named scalars and arrays; the inverse of `split`."""
    vector = np.empty((*draws, sum(map(prod, shapes.values()))))
    for name, part in split(vector, shapes).items():
        part[...] = values[name]
    return vector


@dataclass(frozen=True)
class Parameter:
    """A parameter of a kernel or a baseline, such as `Parameter("beta", prior=Prior("Beta", alpha=2, beta=2))`.

    It lies between `lower` and `upper`, and within its default `prior`'s support. A `timescale` is in seconds, and
    takes its bounds and its prior from the events. The search for the maximum begins at `start`, by default the
    prior's median. `note` stands beside it in a summary. The other fields are filled in.

    The optimiser moves `scale` times the value's log, its square root, or itself (the `transform`), `within` a range.
    `scale` makes one unit about one standard error. A weight goes by its root, in which its error does not
    depend on its size, and which passes through zero where a log would stall. `fixed` is NaN where free.
    """

    name: str
    shape: tuple[int, ...] = ()
    lower: float = -np.inf
    upper: float = np.inf
    transform: Literal["log", "root", "plain"] = "plain"
    scale: Any = 1.0
    fixed: Any = np.nan
    _: KW_ONLY
    prior: Prior | None = None
    timescale: bool = False
    start: Any = None
    note: str = ""
    within: tuple[float, float] | None = None
    axes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.shape, tuple):
            vars(self)["shape"] = tuple(np.atleast_1d(self.shape).tolist())

    def completed(self) -> "Parameter":
        """With all that follows from its prior. `scale` is that of one event."""
        if self.timescale:
            least, most = self.prior.support if self.prior else (0.0, np.inf)
            lower, upper = float(max(0.0, self.lower, np.min(least))), float(min(self.upper, np.max(most)))
            if not lower < upper:
                raise ValueError(f"The timescale {self.name} needs a positive upper bound, above its lower one.")
            return replace(self, lower=lower, upper=upper, transform="log", scale=0.2)
        if self.within:
            return self
        if not isinstance(prior := self.prior, Prior):
            raise TypeError(f"The parameter {self.name} needs a default prior, or timescale=True.")
        lower, upper = max(self.lower, np.min(prior.support[0])), min(self.upper, np.max(prior.support[1]))
        if not lower < upper or (lower == -np.inf and upper < np.inf):
            raise ValueError(f"The parameter {self.name} needs a lower bound below its upper one, or neither.")
        first, last = (np.mean(prior.scipy("cdf", x)) for x in (lower, upper))
        low, middle, high = (np.mean(prior.scipy("ppf", first + x * (last - first))) for x in (0.16, 0.5, 0.84))
        found = replace(self, lower=lower, upper=upper, start=middle if self.start is None else self.start)
        if prior.family == "LogNormal":
            return replace(
                found, transform="log", scale=0.2, within=(max(lower, middle / 1e8), min(upper, middle * 1e8))
            )
        return replace(found, scale=0.5 / (high - low), within=(lower, upper))

    def checked(self, given: Any, gaps: bool = False) -> Floats:
        """Values of it from a user, in any shape. With `gaps`, None becomes NaN."""
        try:
            value = np.array(given, dtype=float)
        except (TypeError, ValueError):
            raise ValueError(f"{self.name} must be a number or a list of numbers, not {given!r}.") from None
        known = value[~np.isnan(value)] if gaps else value
        # An estimate on a bound may be rounded past it.
        lower, upper = self.lower - 1e-12 * abs(self.lower), self.upper + 1e-12 * abs(self.upper)
        above = (known >= lower) & ((known > 0) | (not self.timescale))
        if not np.all(np.isfinite(known) & above & (known <= upper)):
            sign = "positive" if self.timescale else "not negative"
            limits = sign if (self.lower, self.upper) == (0, np.inf) else f"from {self.lower:g} to {self.upper:g}"
            raise ValueError(f"{self.name} must be finite and {limits}, not {given!r}.")
        least, most = self.timescale / EXTREME, 1e9 if self.transform == "root" and self.within else EXTREME
        if np.any(np.abs(known) < least) or np.any(np.abs(known) > most):
            raise ValueError(f"{self.name} is too extreme to compute with: it must lie between {least:g} and {most:g}.")
        return value

    def shaped(self, value: Floats, lead: int = 0) -> Floats:
        """A value in this parameter's shape, after `lead` axes. Axes of length 1 may be missing, or be too many."""
        if [size for size in value.shape[lead:] if size != 1] != [size for size in self.shape if size != 1]:
            size = " by ".join(map(str, self.shape or (1,)))
            raise ValueError(f"{self.name} must have {size} value{'s' * (size != '1')}, not {value.tolist()}.")
        return value.reshape(value.shape[:lead] + self.shape)

    def moved(self, value: Any, step: Any, xp: Any = np) -> Any:
        """A value after a step that keeps it within its bounds: in the log, the logit, or the value itself."""
        if self.lower == -np.inf:
            return value + step
        excess = (value - self.lower) * xp.exp(step)
        if self.upper == np.inf:
            return self.lower + excess
        return self.lower + (self.upper - self.lower) * excess / (excess + self.upper - value)


class Space:
    """The free parameters as one vector. `total` fixes a sum of the named parameters, each times its weight.

    `uncounted` is the number of coordinates that `count` leaves out: directions in which the likelihood cannot change,
    or that are integrated out. The last `whitened` ones have unit curvature, and are independent of the rest.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        uncounted: int = 0,
        whitened: int = 0,
        total: tuple[Mapping[str, ArrayLike], float] | None = None,
    ) -> None:
        self.parameters = {parameter.name: parameter for parameter in parameters}
        self.shapes = {parameter.name: parameter.shape for parameter in parameters}
        self.uncounted, self.whitened = uncounted, whitened
        summed, amount = total or ({}, 0.0)
        table = np.empty((6, sum(map(prod, self.shapes.values()))))
        for p, part in zip(parameters, split(table, self.shapes).values(), strict=True):
            column = (
                p.fixed,
                *(p.within or (p.lower, p.upper)),
                TRANSFORMS.index(p.transform),
                p.scale,
                summed.get(p.name, 0),
            )
            for row, entry in enumerate(column):
                part[row] = entry
        fixed, self.free = table[0], np.isnan(table[0])
        self._lower, self._upper, kinds, self._scale, shared = table[1:, self.free]
        self._log, self._root = kinds == LOG, kinds == ROOT
        lower, upper = self._forward(self._lower), self._forward(self._upper)
        self.bounds = np.where(self._root, -upper, lower), upper
        self.size = len(kinds)
        self.count = self.size - uncounted
        entries = np.empty((self.size, 4))
        entries.T[:] = np.flatnonzero(self.free), kinds, self._scale, shared
        self.transform = entries, fixed, float(amount - fixed[~self.free] @ table[5, ~self.free])
        """The space as `backend/transforms.py` takes it."""

    def extended(self, parameters: Sequence[Parameter], uncounted: int, whitened: int) -> "Space":
        return Space([*self.parameters.values(), *parameters], self.uncounted + uncounted, whitened)

    def summing(self, weights: Mapping[str, ArrayLike], amount: float) -> "Space":
        """The same coordinates, with this `total`."""
        return Space(list(self.parameters.values()), self.uncounted, self.whitened, (weights, amount))

    def _forward(self, free: Floats) -> Floats:
        moved = free.copy()
        return self._scale * np.sqrt(free, out=np.log(free, out=moved, where=self._log), where=self._root)

    def locate(self, values: Values) -> Floats:
        """The optimiser's point nearest to these values."""
        return self._forward(np.minimum(np.maximum(join(values, self.shapes)[self.free], self._lower), self._upper))

    def inside(self, point: Floats) -> np.ndarray:
        """Which coordinates are off their bounds. A weight that explains no event is on its bound of zero."""
        return (point > self.bounds[0]) & (point < self.bounds[1]) & ~(self._root & (np.abs(point) < 0.05))

    def values(self, points: Floats) -> Values:
        """The parameters at points whose last axis holds the coordinates."""
        vectors = natural(self.transform, np.array(points, order="C").reshape(prod(points.shape[:-1]), self.size))
        return split(vectors.reshape(*points.shape[:-1], len(self.free)), self.shapes)
