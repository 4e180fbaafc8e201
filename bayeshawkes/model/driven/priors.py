"""The priors of a driven model, and the coordinates that NUTS samples them in."""

from typing import Any

import numpy as np

from ..coordinates import DRAWS, Block, Layer
from ..distributions import STANDARD
from ..parameters import Named, Parameter, Values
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


def _unit(name: str, params: Named, data: Named) -> Any:
    """What the default prior measures a parameter in, given those before it in `DEFAULTS`."""
    if name == "tau0":
        return data["gap"] * ((2 * params["gamma"] + 1) / data["m"]) ** (-1 / data["m"])
    return 1.0 if name == "gamma" else data["gap"] + (params["eps"] if name == "sigma" else 0.0)


class DiffusionPrior(Layer):
    def __init__(self, data: Values, priors: Named, fixed: Named) -> None:
        self.constants, self._data = {f"{name}_fixed": fixed[name] for name in SCALARS if name in fixed}, data
        self.blocks = [
            Block(name, name, priors[name], lower=_offset(name))
            if name in priors
            else Block(f"{name}_standard", name, STANDARD)
            for name in SCALARS
            if name not in fixed
        ]
        self.words = {
            name: f"{WORDS[name].format(gap=data['gap'])} is LogNormal with median {median} and sigma {sigma}"
            for name, (median, sigma) in DEFAULTS.items()
        }
        self.words |= {name: repr(prior) for name, prior in priors.items()} | dict.fromkeys(fixed, "fixed")

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, (median, sigma) in DEFAULTS.items():
            if f"{name}_standard" in variables:
                size = median * xp.exp(sigma * variables[f"{name}_standard"])
                found[name] = _offset(name) + size * _unit(name, found, data)
            else:
                found[name] = (
                    variables[name] if name in variables else data[f"{name}_fixed"] + np.zeros(variables[DRAWS])
                )
        eps = found.pop("eps")
        speed = {} if "sigma_fixed" in self.constants else {"volatility": found.pop("sigma") / (eps + data["gap"])}
        return found | speed | {"share": eps / (eps + data["gap"])}

    def locate(self, values: Values) -> Values:
        params = public_params({name: x for name, x in values.items() if not np.ndim(x)}, self._data)
        # The likelihood's maximum is often far out along a ridge, where the prior has no mass.
        for name, (median, sigma) in DEFAULTS.items():
            size = (params[name] - _offset(name)) / _unit(name, params, self._data)
            params[f"{name}_standard"] = np.clip(np.log(np.maximum(size, 1e-300) / median) / sigma, -3, 3)
        return params


class FactorPrior(Layer):
    """The log of the factor is a random walk from knot to knot, as a Hawkes baseline's is."""

    def __init__(self, factor: Parameter, scales: Scales) -> None:
        self.constants = {"factor_steps": np.array(scales.steps_for(factor.shape[0]))}
        self.blocks = [Block("factor_standard", "factor", STANDARD, (factor.shape[0] - 1,))]
        self.words = {"factor": "a random walk in its log from knot to knot, scaled to a mean of 1"}

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        walk = xp.cumsum(data["factor_steps"] * variables["factor_standard"], -1)
        return {"factor": xp.exp(xp.concatenate([xp.zeros_like(walk[..., :1]), walk], -1))}

    def locate(self, values: Values) -> Values:
        steps = np.diff(np.log(np.maximum(values["factor"], 0.01)))
        return {"factor_standard": np.clip(steps / self.constants["factor_steps"], -3, 3)}
