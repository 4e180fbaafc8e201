"""Parameters in their natural units: bounds, fixed values, and the coordinates that the optimiser moves in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, frozen
from ..backend.transforms import LOG, ROOT, TRANSFORMS, natural

type Values = dict[str, Floats]
"""A process's own parameters, as arrays. Leading axes, if any, count draws."""

type Params = dict[str, Any]
"""Parameters as users see them: floats and arrays."""


def reported(params: Mapping[str, Any]) -> Params:
    return {name: frozen(value) if np.ndim(value) else float(value) for name, value in params.items()}


def each_draw(draws: Params) -> list[Params]:
    return [dict(zip(draws, values, strict=True)) for values in zip(*draws.values(), strict=True)]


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
    """A scalar or an array. The optimiser moves `scale` times its log, its square root, or itself.

    `scale` makes one unit about one standard error. A weight goes by its root, in which its error does not
    depend on its size, and which passes through zero where a log would stall. `fixed` is NaN where free.
    """

    name: str
    shape: tuple[int, ...]
    lower: float
    upper: float
    link: Literal["log", "root", "plain"]
    scale: ArrayLike
    fixed: ArrayLike = np.nan


class Space:
    """The free parameters as one vector. `total` fixes a sum of the named parameters, each times its weight.

    `uncounted` is the number of coordinates that `count` leaves out: directions in which the likelihood cannot change,
    or that are integrated out. The last `whitened` ones have unit curvature, and are independent of the rest.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        total: tuple[Mapping[str, ArrayLike], float] | None = None,
        uncounted: int = 0,
        whitened: int = 0,
    ) -> None:
        self.parameters = {parameter.name: parameter for parameter in parameters}
        self.shapes = {parameter.name: parameter.shape for parameter in parameters}
        self.total, self.uncounted, self.whitened = total, uncounted, whitened
        summed, amount = total or ({}, 0.0)
        table = np.empty((6, sum(map(prod, self.shapes.values()))))
        for p, part in zip(parameters, split(table, self.shapes).values(), strict=True):
            entries = p.fixed, p.lower, p.upper, TRANSFORMS.index(p.link), p.scale, summed.get(p.name, 0)
            for row, entry in enumerate(entries):
                part[row] = entry
        fixed, self.free = table[0], np.isnan(table[0])
        self._lower, self._upper, link, self._scale, shared = table[1:, self.free]
        self._log, self._root = link == LOG, link == ROOT
        lower, upper = self._forward(self._lower), self._forward(self._upper)
        self.bounds = np.where(self._root, -upper, lower), upper
        self.size = len(link)
        self.count = self.size - bool(shared.any()) - uncounted
        links = np.empty((self.size, 4))
        links.T[:] = np.flatnonzero(self.free), link, self._scale, shared
        self.transform = links, fixed, float(amount - fixed[~self.free] @ table[5, ~self.free])
        """The space as `backend/transforms.py` takes it."""

    def extended(self, parameters: Sequence[Parameter], uncounted: int, whitened: int) -> "Space":
        return Space([*self.parameters.values(), *parameters], self.total, self.uncounted + uncounted, whitened)

    def summing(self, weights: Mapping[str, ArrayLike], amount: float) -> "Space":
        """The same coordinates, with this `total`."""
        return Space(list(self.parameters.values()), (weights, amount), self.uncounted, self.whitened)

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
