"""The prior of one declared parameter: the user's, its own default, or the broad one of a timescale."""

from typing import Any

import numpy as np

from ..arrays import Floats
from .coordinates import DRAWS, Block, Layer
from .distributions import STANDARD, Prior
from .jacobi import TimescaleMap
from .parameters import Named, Parameter, Values
from .scales import Scales


def timescale_words(
    prior: Prior | None, scales: Scales, more: str = "", within: tuple[float, float] | None = None
) -> str:
    lower, upper = within or (scales.shortest, scales.longest)
    usual = f", mostly {scales.fast:.3g} to {scales.slow:.3g} s" * bool(lower <= scales.fast and scales.slow <= upper)
    text = repr(prior) if prior else f"broad in log tau{usual}{more}"
    return f"{text}, within {lower:.3g} to {upper:.3g} s"


class ParameterPrior(Layer):
    """`copies` leading axes of the parameter are for types. A place on the last has a variable if any copy is free."""

    def __init__(self, p: Parameter, prior: Prior | None, scales: Scales, copies: int = 0) -> None:
        name, self.prior = p.name, prior or p.prior
        self.name, self._fixed, self._axes = name, np.full(p.shape, p.fixed), len(p.shape) - copies
        self._free = free = np.isnan(self._fixed)
        self.places = free.any(tuple(range(copies)))
        self.constants = constants = {} if free.all() else {f"{name}_fixed": np.nan_to_num(self._fixed)}
        self.words = {name: "fixed"}
        if not free.any():
            return
        if not free.all():
            constants |= {f"{name}_mask": free} | {f"{name}_source": (np.cumsum(self.places) - 1).clip(0)}
        shape = (*p.shape[:copies], *[int(self.places.sum())] * self._axes)
        self._limits = limits = p.within if p.timescale and p.within else (p.lower, p.upper)
        if self.prior:
            self.blocks = [Block(f"{name}_free", name, self.prior, shape, *limits)]
        else:
            self.blocks = [Block(f"{name}_standard", name, STANDARD, shape)]
            constants |= self.default_constants(scales)
        self.words = {name: timescale_words(self.prior, scales, within=limits) if p.timescale else repr(self.prior)}

    def default_constants(self, scales: Scales) -> Values:
        return TimescaleMap.within(*self._limits, scales, 1).data(self.name)

    def default(self, z: Any, values: Named, data: Named, xp: Any) -> Any:
        """Without a prior: the free values, from standard normal ones."""
        return TimescaleMap.named(self.name, data).tau(z, xp)

    def standardised(self, value: Floats, values: Values) -> Floats:
        """The inverse of `default`."""
        return TimescaleMap.named(self.name, self.constants).eigenvalue(value)

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        name = self.name
        if not self.blocks:
            held = data[f"{name}_fixed"]
            return {name: np.broadcast_to(held, variables[DRAWS] + held.shape) if xp is np else held}
        value = variables[self.blocks[0].name]
        value = value if self.prior else self.default(value, values, data, xp)
        if self._free.all():
            return {name: value}
        value = value[..., data[f"{name}_source"].astype("int64")] if self._axes else value
        return {name: value * data[f"{name}_mask"] + data[f"{name}_fixed"]}

    def locate(self, values: Values) -> Values:
        if not self.blocks:
            return {}
        value = np.broadcast_to(values[self.name], self._free.shape)
        value = value[..., self.places] if self._axes else value
        if self.prior is None:
            return {self.blocks[0].name: self.standardised(value, values)}
        # On its bound, such as an exponent of zero, a value is infinitely far away in its coordinate.
        return {self.blocks[0].name: np.where(value > self.blocks[0].limits[0], value, self.blocks[0].quantile(0.008))}
