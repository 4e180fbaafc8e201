"""Kernels. Each is a map from its parameters to a short list of exponentials,

phi(t) = sum_k branching[k] / tau[k] * exp(-t / tau[k]).
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ..arrays import Floats

MOST_EXPONENTIALS = 10
MOST_POWER_TERMS = 200
TAPER = 3.0


class Kernel:
    """Some free exponentials, a power law, or both. Kernels add."""

    exponentials: int
    power_law: "PowerLaw | None"

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        if self.power_law and other.power_law:
            raise ValueError("A kernel can hold only one power law.")
        return combine(self.power_law or other.power_law, self.exponentials + other.exponentials)

    @property
    def name(self) -> str:
        """The short name: exp2, pl15, hbb30, plx15."""
        if (law := self.power_law) is None:
            return f"exp{self.exponentials}"
        name = f"{'hbb' if law.cutoff else 'pl'}{'x' * self.exponentials}{law.M}"
        return name if law.m == 2 else f"{name}m{law.m:g}"

    def constants(self) -> dict[str, Floats]:
        """The numbers that `terms` needs. As data, they let all power laws share one compiled graph."""
        if (law := self.power_law) is None:
            return {}
        powers = np.arange(-1 if law.cutoff else 0, law.M)
        ratios = float(law.m) ** powers
        return {
            "power_ratios": ratios,
            "power_logs": np.log(ratios) * (powers >= 0),
            "power_kept": (powers >= 0).astype(float),
            "power_cut": (powers < 0) / law.m,
        }

    def terms(self, values: Mapping[str, Any], constants: Mapping[str, Any], xp: Any = np) -> tuple[Any, Any]:
        """(branching, tau) of every exponential, on the last axis. `xp` is numpy or `pytensor.tensor`.

        `values["n_power"]` is the power law's own branching ratio.
        """
        if self.power_law is None:
            return values["branching"], values["tau"]
        n, epsilon, tau0 = (values[name][..., None] for name in ("n_power", "epsilon", "tau0"))
        shares = xp.exp(-epsilon * constants["power_logs"]) * constants["power_kept"]
        if "longest" in constants:  # Slower terms are a learned baseline's.
            shares = shares * (1 - xp.tanh(TAPER * (xp.log(tau0 / constants["longest"]) + constants["power_logs"])))
        # The cut-off term cancels the others' height at lag zero.
        shares = shares - constants["power_cut"] * (shares / constants["power_ratios"]).sum(-1, keepdims=True)
        branching, tau = n * shares / shares.sum(-1, keepdims=True), tau0 * constants["power_ratios"]
        if not self.exponentials:
            return branching, tau
        return xp.concatenate([branching, values["branching"]], -1), xp.concatenate([tau, values["tau"]], -1)


def _check_count(name: str, count: int, most: int) -> None:
    if not isinstance(count, Integral) or not 1 <= int(count) <= most:
        raise ValueError(f"{name} must be a whole number from 1 to {most}, not {count!r}.")


@dataclass(frozen=True)
class ExponentialSum(Kernel):
    """A sum of 1 to 10 exponentials, each with its own `branching` and `tau` (seconds)."""

    exponentials: int
    power_law = None

    def __post_init__(self) -> None:
        _check_count("The number of exponentials", self.exponentials, MOST_EXPONENTIALS)


@dataclass(frozen=True)
class PowerLaw(Kernel):
    """`M` exponentials at `tau0 * m**i`, with shares of `n` proportional to `tau**-epsilon` (PL).

    With `cutoff`, one more at `tau0 / m` is subtracted, so that the kernel starts from zero (HBB).
    """

    M: int = 15
    m: float = 2.0
    cutoff: bool = False
    exponentials = 0

    def __post_init__(self) -> None:
        _check_count("M", self.M, MOST_POWER_TERMS)
        if not (self.m > 1 and self.M * np.log10(self.m) <= 100):
            raise ValueError(f"m must be above 1, with m**M at most 1e100, not {self.m!r}.")

    @property
    def power_law(self) -> "PowerLaw":  # type: ignore[override]
        return self


@dataclass(frozen=True)
class KernelSum(Kernel):
    """A power law plus free exponentials (PLx), as `+` builds it. `n` is the branching ratio of the whole."""

    power_law: PowerLaw
    exponentials: int

    def __post_init__(self) -> None:
        _check_count("The number of exponentials", self.exponentials, MOST_EXPONENTIALS)


def combine(power_law: PowerLaw | None, exponentials: int) -> Kernel:
    if power_law is None:
        return ExponentialSum(exponentials)
    return KernelSum(power_law, exponentials) if exponentials else power_law


def kernel_named(name: str) -> Kernel:
    """The kernel whose `name` this is."""
    if match := re.fullmatch(r"exp(\d+)", name.lower()):
        return ExponentialSum(int(match[1]))
    if match := re.fullmatch(r"(pl|hbb)(x*)(\d+)(?:m(\d+(?:\.\d+)?))?", name.lower()):
        return combine(PowerLaw(int(match[3]), float(match[4] or 2), match[1] == "hbb"), len(match[2]))
    raise ValueError(
        f"Unknown kernel {name!r}: use exp1 to exp10, pl15, pl30, hbb15, hbb30 or plx15, or in a command, driven."
    )
