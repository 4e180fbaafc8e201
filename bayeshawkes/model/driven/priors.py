"""The priors of a driven model, and the coordinates that NUTS samples them in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..coordinates import Block, Coordinates, scatter_data, scattered
from ..distributions import LEVEL, STANDARD, Prior
from ..parameters import Space, Values
from ..scales import Scales
from .params import SCALARS, public_params

# Each default is lognormal, with this median and sigma, in a quantity that the data fixes apart from the others:
# gamma - 1/2; eps in mean gaps; the volatility; and the mode of the stationary law at eps = 0, in mean gaps.
DEFAULTS = {"gamma": (0.3, 1.0), "eps": (0.05, 1.5), "sigma": (0.02, 1.5), "tau0": (1.0, 1.0)}
WORDS = {
    "gamma": "gamma - 1/2",
    "eps": "eps / {gap:.3g} s",
    "sigma": "sigma / (eps + {gap:.3g} s)",
    "tau0": "tau0 ((2 gamma + 1) / m)^(1 / m) / {gap:.3g} s",
}


def _offset(name: str) -> float:
    return 0.5 if name == "gamma" else 0.0


def _unit(name: str, params: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
    """What the default prior measures a parameter in, given those before it in `DEFAULTS`."""
    if name == "tau0":
        return data["gap"] * ((2 * params["gamma"] + 1) / data["m"]) ** (-1 / data["m"])
    return 1.0 if name == "gamma" else data["gap"] + (params["eps"] if name == "sigma" else 0.0)


class DrivenPriors(Coordinates):
    """The log of the factor is a random walk from knot to knot, as a Hawkes baseline's is."""

    def __init__(
        self, space: Space, data: Values, scales: Scales, priors: Mapping[str, Prior], fixed: Mapping[str, Any]
    ) -> None:
        self._space, self._priors, self._fixed = space, {"level": LEVEL} | dict(priors), fixed
        self.constants = {name: data[name] for name in ("gap", "m", "shares") if name in data}
        self._names = [*SCALARS, *(name for name in ("factor", "level") if name in space.shapes)]
        self.blocks: list[Block] = []
        for name in self._names:
            shape = space.shapes.get(name, ())
            if name in fixed:
                self.constants[f"{name}_fixed"] = np.full(shape, fixed[name])
            elif name == "factor":
                if len(scales.steps) != shape[0] - 1:
                    raise ValueError(f"The scales have {len(scales.steps)} steps, but {shape[0]} knots need one fewer.")
                self.constants["factor_steps"] = np.array(scales.steps)
                self.blocks.append(Block("factor_standard", name, STANDARD, (shape[0] - 1,)))
            elif name == "level":
                self.constants |= scatter_data(name, np.isnan(space.parameters[name].fixed))
                self.blocks.append(Block("level_free", name, self._priors[name], (shape[0] - 1,), lower=0))
            elif name in priors:
                self.blocks.append(Block(name, name, priors[name], lower=_offset(name)))
            else:
                self.blocks.append(Block(f"{name}_standard", name, STANDARD))

    def natural(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        values = {name: data[f"{name}_fixed"] for name in self._names if name in self._fixed}
        for name, (median, sigma) in DEFAULTS.items():
            if name in variables:
                values[name] = variables[name]
            elif name not in values:
                size = median * xp.exp(sigma * variables[f"{name}_standard"])
                values[name] = _offset(name) + size * _unit(name, values, data)
        if "factor_standard" in variables:
            walk = xp.cumsum(data["factor_steps"] * variables["factor_standard"], -1)
            values["factor"] = xp.exp(xp.concatenate([xp.zeros_like(walk[..., :1]), walk], -1))
        if "level_free" in variables:
            values["level"] = 1 + scattered("level", variables["level_free"] - 1, data)
        whole = values["eps"] + data["gap"]
        values |= {"share": values["eps"] / whole, "volatility": values["sigma"] / whole}
        if xp is not np:
            return {name: values[name] for name in self._space.shapes}
        return self._broadcast(values, variables, self._space.shapes)

    def variables(self, values: Values) -> Values:
        params = public_params(values, self.constants)
        variables = {name: params[name] for name in SCALARS}
        # The likelihood's maximum is often far out along a ridge, where the prior has no mass.
        for name, (median, sigma) in DEFAULTS.items():
            size = (params[name] - _offset(name)) / _unit(name, params, self.constants)
            variables[f"{name}_standard"] = np.clip(np.log(np.maximum(size, 1e-300) / median) / sigma, -3, 3)
        if "factor_steps" in self.constants:
            logs = np.log(np.maximum(params["factor"], 0.01))
            variables["factor_standard"] = np.clip(np.diff(logs) / self.constants["factor_steps"], -3, 3)
        if "level_mask" in self.constants:
            level, free = np.maximum(params["level"], 0.01), self.constants["level_mask"] > 0
            variables["level_free"] = level[free] / level[~free]
        return variables

    def table(self) -> dict[str, str]:
        table = {
            name: f"{WORDS[name].format(gap=self.constants['gap'])} is LogNormal with median {median} and sigma {sigma}"
            for name, (median, sigma) in DEFAULTS.items()
        }
        table |= {name: repr(prior) for name, prior in self._priors.items()}
        table["factor"] = "a random walk in its log from knot to knot, scaled to a mean of 1"
        table["level"] += " against the busiest, scaled to a mean of 1"
        return {name: "fixed" if name in self._fixed else table[name] for name in self._names}
