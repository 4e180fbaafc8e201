"""Priors as plain data, which can be shown, saved, drawn from and put into a PyMC model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, nested

# Each PyMC family's arguments, and the same distribution in SciPy.
FAMILIES: dict[str, tuple[tuple[str, ...], Callable]] = {
    "Beta": (("alpha", "beta"), lambda alpha, beta: ("beta", (alpha, beta))),
    "Exponential": (("lam",), lambda lam: ("expon", (0, 1 / lam))),
    "Gamma": (("alpha", "beta"), lambda alpha, beta: ("gamma", (alpha, 0, 1 / beta))),
    "HalfNormal": (("sigma",), lambda sigma: ("halfnorm", (0, sigma))),
    "LogNormal": (("mu", "sigma"), lambda mu, sigma: ("lognorm", (sigma, 0, np.exp(mu)))),
    "Normal": (("mu", "sigma"), lambda mu, sigma: ("norm", (mu, sigma))),
    "Uniform": (("lower", "upper"), lambda lower, upper: ("uniform", (lower, upper - lower))),
}


@dataclass(frozen=True, init=False, repr=False)
class Prior:
    """A PyMC distribution by name, such as `Prior("Beta", alpha=8, beta=2)`.

    It is cut off at its parameter's bounds. An argument is one number, or one per value of the parameter.
    """

    family: str
    items: tuple[tuple[str, Any], ...]

    def __init__(self, family: str, **arguments: ArrayLike) -> None:
        if family not in FAMILIES:
            raise ValueError(f"Unknown prior family {family!r}: use one of {', '.join(FAMILIES)}.")
        names = FAMILIES[family][0]
        if set(arguments) != set(names):
            raise ValueError(f"A {family} prior takes {' and '.join(names)}.")
        values = {name: np.asarray(arguments[name], dtype=float) for name in names}
        for name, value in values.items():
            floor = {"mu": -np.inf, "lower": -np.inf, "upper": values.get("lower")}.get(name, 0)
            if not np.all(np.isfinite(value) & (value > floor)):
                raise ValueError(f"{name}={arguments[name]!r} is not valid for a {family} prior.")
        vars(self).update(family=family, items=tuple((name, nested(value)) for name, value in values.items()))

    @property
    def arguments(self) -> dict[str, Floats]:
        return {name: np.asarray(value) for name, value in self.items}

    @property
    def support(self) -> tuple[float | Floats, float | Floats]:
        if self.family == "Uniform":
            return self.arguments["lower"], self.arguments["upper"]
        return -np.inf if self.family == "Normal" else 0.0, 1.0 if self.family == "Beta" else np.inf

    def scipy(self, method: str, value: ArrayLike) -> Any:
        """`cdf`, `ppf`, `logpdf` or another method of the SciPy twin, at `value`."""
        from scipy import stats

        name, arguments = FAMILIES[self.family][1](**self.arguments)
        return getattr(getattr(stats, name), method)(value, *arguments)

    def __repr__(self) -> str:
        shown = (f"{name}={value}" for name, value in self.items)
        return f"{self.family}({', '.join(shown)})"


STANDARD = Prior("Normal", mu=0, sigma=1)
LEVEL = Prior("LogNormal", mu=0, sigma=1)
"""The default of a day's level, against the busiest day's."""
