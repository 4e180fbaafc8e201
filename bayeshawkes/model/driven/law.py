"""The diffusion of the driven Poisson process's hidden mean gap: its parameters and its stationary law."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from ...arrays import Floats

PAPER = {"sigma": 0.006, "gamma": 0.64, "eps": 0.05}
"""Gontis, Kaulakys and Ruseckas's parameters for all stocks, in units of `tau0`."""
NEGLIGIBLE = 1e-30


@dataclass(frozen=True)
class Diffusion:
    """d tau = sigma^2 (gamma - (m / 2) (tau / tau0)^m) / (eps + tau)^2 dt + sigma sqrt(tau) / (eps + tau) dW.

    `tau` is the inverse of the rate. `tau0`, `sigma` and `eps` are in seconds.
    """

    tau0: float
    sigma: float
    gamma: float
    eps: float
    m: float = 2.0

    def __post_init__(self) -> None:
        for name, least in {"tau0": 0.0, "sigma": 0.0, "gamma": 0.5, "m": 0.0}.items():
            if not least < getattr(self, name) < np.inf:
                raise ValueError(f"{name} must be a finite number above {least:g}, not {getattr(self, name)!r}.")
        if not 0 <= self.eps < np.inf:
            raise ValueError(f"eps must be a finite number of seconds, 0 or more, not {self.eps!r}.")
        if not (self.sigma / self.tau0 > 0 and max(self.shape) < np.inf and 0 < self.ceiling < np.inf):
            raise ValueError(f"{self} is beyond the range of floating-point numbers.")

    @classmethod
    def of(cls, params: Mapping[str, Any] | None = None, m: float = 2.0) -> Self:
        """From any of `tau0` (default 1), `sigma`, `gamma` and `eps`. The rest are the paper's, scaled to `tau0`."""
        given = dict(params or {})
        if unknown := set(given) - {"tau0", *PAPER}:
            raise ValueError(f"The parameters are tau0, sigma, gamma and eps, not {', '.join(sorted(unknown))}.")
        if many := [name for name, value in given.items() if np.ndim(value)]:
            raise ValueError(f"{many[0]} must be one number.")
        tau0 = float(given.get("tau0", 1.0))
        paper = PAPER | {"tau0": tau0, "sigma": PAPER["sigma"] * tau0, "eps": PAPER["eps"] * tau0}
        return cls(**{name: float(value) for name, value in (paper | given).items()}, m=float(m))

    @property
    def shape(self) -> tuple[float, float, float, float]:
        """The scaled parameters: sigma / tau0, gamma, eps / tau0 and m."""
        return self.sigma / self.tau0, float(self.gamma), self.eps / self.tau0, float(self.m)

    def _mixture(self, power: float) -> tuple[Floats, Floats]:
        """With y = tau / tau0 and a density (eps / tau0 + y)^2 y^(power - 1) exp(-y^m), y^m is a mixture of three
        gamma laws. Returns their shapes, and the logs of their unnormalised weights."""
        shapes = (power + np.arange(3)) / self.m
        return shapes, special.xlogy([2, 1, 0], self.eps / self.tau0) + np.log([1, 2, 1]) + special.gammaln(shapes)

    @property
    def event_law(self) -> tuple[Floats, Floats]:
        """The shapes and the shares of the three gamma laws that (tau / tau0)^m follows, at an event."""
        shapes, weights = self._mixture(2 * self.gamma - 1)
        return shapes, special.softmax(weights)

    @cached_property
    def mean_rate(self) -> float:
        """Events per second, in the long run."""
        per_event, in_time = (np.logaddexp.reduce(self._mixture(2 * self.gamma - less)[1]) for less in (1, 0))
        return float(np.exp(per_event - in_time) / self.tau0)

    @cached_property
    def ceiling(self) -> float:
        """A value of tau / tau0 that the stationary law all but never exceeds."""
        with np.errstate(over="ignore"):
            return float(special.gammainccinv((2 * self.gamma + 2) / self.m, NEGLIGIBLE) ** (1 / self.m))

    def draw(self, rng: np.random.Generator, at_event: bool = False) -> float:
        """tau in seconds, from the stationary law at an arbitrary moment or, with `at_event`, at an event."""
        shapes, weights = self._mixture(2 * self.gamma - at_event)
        shape = shapes[np.argmax(weights + rng.gumbel(size=3))]
        # A gamma variate of a small shape underflows, so it is built from one of the next shape up.
        return self.tau0 * rng.standard_gamma(shape + 1) ** (1 / self.m) * rng.random() ** (1 / (shape * self.m))
