"""Kernels. Each is a map from its parameters to a short list of exponentials,

phi(t) = sum_k branching[k] / tau[k] * exp(-t / tau[k]).
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from numbers import Integral
from typing import Any

import numpy as np

from ..events.cleaning import plural
from .component import Component
from .distributions import Prior
from .parameters import Parameter, Values

MOST_EXPONENTIALS = 10
MOST_POWER_TERMS = 200


class Kernel(Component):
    """The base of your own kernel. Declare its `parameters`, and write `terms`. Kernels add.

    Its branching ratio is not one of those parameters: it is `n`, or in a sum, this kernel's part of `n`.
    """

    exponentials = 0
    """How many of its terms are free: each has a `branching` and a `tau` of its own."""

    def terms(self, params: Mapping[str, Any], xp: Any) -> tuple[Any, Any]:
        """The weights of its exponentials, in any unit, and their timescales in seconds; each on the last axis.

        `xp` is numpy or `pytensor.tensor`. Each scalar of `params` has a last axis of length 1, to broadcast.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method terms(self, params, xp).")

    def cut_off(self, weights: Any, params: Mapping[str, Any]) -> Any:
        """The last word on the weights, after a learned baseline has taken the slowest terms."""
        return weights

    def formula(self, params: Mapping[str, Any], xp: Any) -> tuple:
        weights, tau = self.terms(params, xp)
        return self.cut_off(weights, params), tau

    @property
    def parametric(self) -> tuple["Kernel", ...]:
        """Its parts but for the free exponentials."""
        return (self,)

    @property
    def name(self) -> str:
        """The short name, such as exp2, pl15, hbb30 or plx15."""
        return type(self).__name__.lower()

    @property
    def label(self) -> str:
        """What it is called as a part of a sum."""
        return self.name

    @property
    def words(self) -> str:
        """What it is, for a reader who does not know its name."""
        return f"the kernel {self.name}"

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        return combine(self.parametric + other.parametric, self.exponentials + other.exponentials)


def _check_count(name: str, count: int, most: int, least: int = 1) -> None:
    if not isinstance(count, Integral) or not least <= int(count) <= most:
        raise ValueError(f"{name} must be a whole number from 1 to {most}, not {count!r}.")


@dataclass(frozen=True)
class ExponentialSum(Kernel):
    """A sum of 1 to 10 exponentials, each with its own `branching` and `tau` (seconds)."""

    exponentials: int = 1
    parametric = ()

    def __init_subclass__(cls) -> None:
        raise TypeError("Free exponentials have no formula to change: extend Kernel instead.")

    def __post_init__(self) -> None:
        _check_count("The number of exponentials", self.exponentials, MOST_EXPONENTIALS)

    @property
    def name(self) -> str:
        return f"exp{self.exponentials}"

    @property
    def words(self) -> str:
        return plural(self.exponentials, "exponential")


@dataclass(frozen=True)
class PowerLaw(Kernel):
    """`M` exponentials at `tau0 * m**i`, with shares of `n` proportional to `tau**-epsilon` (PL).

    With `cutoff`, one more at `tau0 / m` is subtracted, so that the kernel starts from zero (HBB).
    """

    M: int = 15
    m: float = 2.0
    cutoff: bool = False
    label = "power law"
    parameters = (
        Parameter("epsilon", lower=0, prior=Prior("HalfNormal", sigma=1), start=0.3, within=(0, 20)),
        Parameter("tau0", timescale=True),
    )

    def __post_init__(self) -> None:
        _check_count("M", self.M, MOST_POWER_TERMS)
        if not (self.m > 1 and self.M * np.log10(self.m) <= 100):
            raise ValueError(f"m must be above 1, with m**M at most 1e100, not {self.m!r}.")

    def constants(self) -> Values:
        powers = np.arange(-1 if self.cutoff else 0, self.M)
        ratios, kept = float(self.m) ** powers, (powers >= 0) * 1.0
        return {"ratios": ratios, "logs": np.log(ratios) * kept, "kept": kept, "cut": (1 - kept) / self.m}

    def terms(self, params: Mapping[str, Any], xp: Any) -> tuple[Any, Any]:
        return xp.exp(-params["epsilon"] * params["logs"]) * params["kept"], params["tau0"] * params["ratios"]

    def cut_off(self, weights: Any, params: Mapping[str, Any]) -> Any:
        """The cut-off term cancels the others' height at lag zero."""
        return weights - params["cut"] * (weights / params["ratios"]).sum(-1, keepdims=True)

    @property
    def name(self) -> str:
        name = f"{'hbb' if self.cutoff else 'pl'}{self.M}" + f"m{self.m:g}" * (self.m != 2)
        return name if self.built_in else super().name

    @property
    def words(self) -> str:
        return f"a power law of {self.M} terms" + " with a cut-off" * self.cutoff if self.built_in else super().words


@dataclass(frozen=True)
class KernelSum(Kernel):
    """What `+` builds. `n` is the branching ratio of the whole."""

    parametric: tuple[Kernel, ...] = ()
    exponentials: int = 0

    def __post_init__(self) -> None:
        _check_count("The number of exponentials", self.exponentials, MOST_EXPONENTIALS, least=0)

    @property
    def name(self) -> str:
        if len(self.parametric) == 1 and self.parametric[0].built_in:
            return re.sub(r"(?=\d)", "x" * self.exponentials, self.parametric[0].name, count=1)
        return "+".join(part.name for part in parts_of(self))

    @property
    def words(self) -> str:
        return " plus ".join(part.words for part in parts_of(self))


def combine(parametric: Sequence[Kernel], exponentials: int) -> Kernel:
    if not parametric:
        return ExponentialSum(exponentials)
    return KernelSum(tuple(parametric), exponentials) if exponentials or len(parametric) > 1 else parametric[0]


def parts_of(kernel: Kernel) -> list[Kernel]:
    """Kernels that add up to this one."""
    if not kernel.parametric:
        return [kernel]
    return [*kernel.parametric, *([ExponentialSum(kernel.exponentials)] if kernel.exponentials else [])]


def kernel_named(name: str) -> Kernel:
    """The built-in kernel whose `name` this is, or a sum of those, such as "hbb10+pl15"."""
    if "+" in name:
        return reduce(Kernel.__add__, map(kernel_named, name.split("+")))
    if match := re.fullmatch(r"exp(\d+)", name.lower()):
        return ExponentialSum(int(match[1]))
    if match := re.fullmatch(r"(pl|hbb)(x*)(\d+)(?:m(\d+(?:\.\d+)?))?", name.lower()):
        return combine([PowerLaw(int(match[3]), float(match[4] or 2), match[1] == "hbb")], len(match[2]))
    raise ValueError(
        f"Unknown kernel {name!r}: use exp1 to exp10, pl15, pl30, hbb15, hbb30 or plx15, or in a command, driven."
    )
