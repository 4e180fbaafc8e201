"""Parameters in their natural units: bounds, fixed values, and the coordinates that the optimiser moves in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats

type Values = dict[str, Floats]
"""A process's own parameters, as arrays. Leading axes, if any, count draws."""

type Params = dict[str, Any]
"""Parameters as users see them: floats and arrays."""


def split(vector: Floats, shapes: Mapping[str, tuple[int, ...]]) -> Values:
    """Cut the last axis into named scalars and vectors."""
    values, first = {}, 0
    for name, shape in shapes.items():
        values[name] = vector[..., first : first + shape[0]] if shape else vector[..., first]
        first += shape[0] if shape else 1
    return values


def join(values: Mapping[str, ArrayLike], shapes: Mapping[str, tuple[int, ...]]) -> Floats:
    """One vector from named scalars and vectors; the inverse of `split`."""
    parts = [np.broadcast_to(values[name], shape).ravel() for name, shape in shapes.items()]
    return np.concatenate([np.empty(0), *parts])


@dataclass(frozen=True)
class Parameter:
    """A scalar or a vector. The optimiser moves `scale` times its log, its square root, or itself.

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
    """The free parameters as one vector. `total` fixes the sum of the named parameters."""

    def __init__(self, parameters: Sequence[Parameter], total: tuple[Sequence[str], float] | None = None) -> None:
        self.parameters = {parameter.name: parameter for parameter in parameters}
        self.shapes = {parameter.name: parameter.shape for parameter in parameters}

        def column(values: Sequence[ArrayLike]) -> Floats:
            return join(dict(zip(self.shapes, values, strict=True)), self.shapes)

        self._fixed = column([p.fixed for p in parameters])
        self.free = np.isnan(self._fixed)
        self._scale = column([p.scale for p in parameters])[self.free]
        self._log = column([p.link == "log" for p in parameters])[self.free] > 0
        self._root = column([p.link == "root" for p in parameters])[self.free] > 0
        self._limits = column([p.lower for p in parameters]), column([p.upper for p in parameters])
        lower, upper = (self._forward(limit[self.free]) for limit in self._limits)
        self.bounds = np.where(self._root, -upper, lower), upper
        self.size = self.count = len(self._scale)
        self._shared, self._rest = np.empty(0, dtype=int), 0.0
        if total is not None:
            summed = column([p.name in total[0] for p in parameters]) > 0
            self._shared, self._rest = (np.flatnonzero(summed[self.free]), total[1] - np.nansum(self._fixed[summed]))
            self.count -= len(self._shared) > 0

    def _forward(self, free: Floats) -> Floats:
        return self._scale * np.where(self._root, np.sqrt(free), np.log(free, out=free.copy(), where=self._log))

    def locate(self, values: Values) -> Floats:
        """The optimiser's point nearest to these values."""
        return self._forward(np.clip(join(values, self.shapes), *self._limits)[self.free])

    def natural(self, point: Floats) -> tuple[Floats, Floats]:
        """All parameters at this point, as one vector; and each free one's slope, for `pull`."""
        free = point / self._scale
        slopes = np.where(self._root, 2 * free, 1.0)
        np.square(free, out=free, where=self._root)
        np.exp(free, out=free, where=self._log)
        np.copyto(slopes, free, where=self._log)
        if len(self._shared):
            stretch = self._rest / free[self._shared].sum()
            free[self._shared] *= stretch
            slopes[self._shared] *= stretch
        vector = self._fixed.copy()
        vector[self.free] = free
        return vector, slopes / self._scale

    def pull(self, gradient: Floats, vector: Floats, slopes: Floats) -> Floats:
        """Turn a gradient in the parameters into one in the point that `natural` was given."""
        gradient = gradient[self.free]
        if len(self._shared) and self._rest > 0:
            gradient[self._shared] -= gradient[self._shared] @ vector[self.free][self._shared] / self._rest
        return gradient * slopes

    def inside(self, point: Floats) -> np.ndarray:
        """Which coordinates are off their bounds. A weight that explains no event is on its bound of zero."""
        return (point > self.bounds[0]) & (point < self.bounds[1]) & ~(self._root & (np.abs(point) < 0.05))

    def values(self, point: Floats) -> Values:
        return split(self.natural(point)[0], self.shapes)
