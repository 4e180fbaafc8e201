"""Any sum of kernels as one list of exponentials: its parameters under distinct names, and the map from those.

Each parametric part has a weight, its branching ratio. Users see the whole, `n`, and so a lone part's weight is not
reported. The model's own values hold the weights in place of `n`, so that each is free of the others.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ...arrays import trailing
from ..kernels import Kernel
from ..parameters import Parameter, Values

TAPER = 3.0
WEIGHT = Parameter("n", lower=0, transform="root", scale=1.5, within=(0, 100))
TAU = Parameter("tau", timescale=True, axes=("term",)).completed()


class Part(NamedTuple):
    kernel: Kernel
    label: str
    weight: str
    names: dict[str, str]
    """The model's name for each of the kernel's parameters and constants."""


def _term_count(kernel: Kernel, arguments: Values) -> int:
    weights, tau = kernel.formula(arguments, np)
    if not (isinstance(weights, np.ndarray) and isinstance(tau, np.ndarray)):
        raise TypeError(f"The terms of {kernel.name} must be two arrays: use np.array, or xp.concatenate on axis -1.")
    if not (np.ndim(tau) == 1 and np.shape(weights) == np.shape(tau) and np.all(tau > 0) and np.sum(weights) > 0):
        raise ValueError(f"The terms of {kernel.name} must be as many weights, with a positive sum, as timescales.")
    return len(tau)


class Terms:
    def __init__(self, kernel: Kernel) -> None:
        self.exponentials, self.parts, self.data, sizes = kernel.exponentials, list[Part](), dict[str, Any](), []
        free = [replace(WEIGHT, name="branching", axes=TAU.axes), TAU] * bool(self.exponentials)
        self.parameters = {p.name: replace(p, shape=(self.exponentials,)) for p in free}
        self.owner = dict.fromkeys(self.parameters, "branching")
        """The weight of the part that each parameter belongs to."""
        for part in kernel.parametric:
            weight, constants = "n_" + re.split(r"\W", part.label)[0], part.constants()
            own = [replace(WEIGHT, name=weight), *part.declared]
            suffixes = (f"_{number}" * (number > 1) for number in count(1))
            suffix = next(x for x in suffixes if not any(p.name + x in self.parameters for p in own))
            names = {p.name: p.name + suffix for p in own} | {x: f"{weight}{suffix}_constant_{x}" for x in constants}
            self.parts.append(Part(part, part.label + suffix.replace("_", " "), names[weight], names))
            self.parameters |= {names[p.name]: replace(p, name=names[p.name]) for p in own}
            self.owner |= {names[p.name]: names[weight] for p in own}
            self.data |= {names[name]: np.asarray(value, dtype=float) for name, value in constants.items()}
            sizes.append(_term_count(part, part.probe() | constants))
        self.weights = [part.weight for part in self.parts] + ["branching"] * bool(self.exponentials)
        self.implied = self.parts[0].weight if len(self.parts) == 1 else None
        self.shown = {name: p for name, p in self.parameters.items() if name != self.implied}
        self.labels = [part.label for part in self.parts] + [f"term {k}" for k in range(self.exponentials)]
        self.rows = np.repeat(np.arange(len(self.labels), dtype=float), sizes + [1] * self.exponentials)
        """The place among the `labels` of each term."""

    @property
    def key(self) -> str:
        return str([(part.kernel.key, part.names) for part in self.parts] + [self.exponentials > 0])

    def __call__(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any, shared: bool) -> tuple[Any, Any]:
        """(branching, tau) of every exponential, on the last axis. `xp` is numpy or `pytensor.tensor`.

        If timescales are `shared`, only the weights have an axis for the pairs of types; `tau` gets one of length 1.
        """

        def taken(name: str) -> Any:
            if name in self.data:
                return data[name]
            value = values[name] if self.parameters[name].shape else values[name][..., None]
            return value[..., None, :] if shared and name not in self.weights else value

        found = []
        for part in self.parts:
            params, n = {own: taken(name) for own, name in part.names.items()}, taken(part.weight)
            shares, tau = part.kernel.terms(params, xp)
            if "longest" in data:  # Slower terms are a learned baseline's.
                shares = shares * (1 - xp.tanh(TAPER * xp.log(tau / data["longest"])))
            shares = part.kernel.cut_off(shares, params)
            if tau.ndim < n.ndim:
                tau = tau + 0 * (n.sum(-2, keepdims=True) if shared else n)
            found.append((n * shares / shares.sum(-1, keepdims=True), tau))
        found += [(taken("branching"), taken("tau"))] if self.exponentials else []
        return found[0] if len(found) == 1 else tuple(xp.concatenate(x, -1) for x in zip(*found, strict=True))

    def total(self, values: Mapping[str, Any]) -> Any:
        """The sum of those weights that are among these values."""
        return sum(values[x].sum(-1) if x == "branching" else values[x] for x in self.weights if x in values)

    def scaled(self, values: Mapping[str, Any], factor: Any) -> dict[str, Any]:
        """Their weights, times one factor for each kernel."""
        return {x: values[x] * trailing(factor, x == "branching") for x in self.weights if x in values}

    def by_label(self, factors: Any) -> dict[str, Any]:
        """One factor for each of the `labels`, under the names of the weights."""
        named = {part.weight: factors[i] for i, part in enumerate(self.parts)}
        return named | ({"branching": factors[len(self.parts) :]} if self.exponentials else {})

    def floored(self, values: Values, least: float) -> Values:
        return values | {name: np.maximum(values[name], least) for name in self.weights if name in values}

    def renamed(self, values: Values, simpler: "Terms") -> Values:
        """The values of a kernel that lacks the last part of this one, or an exponential, under these names."""
        pairs = zip(simpler.parts, self.parts, strict=False)
        names = {old.names[name]: new.names[name] for old, new in pairs for name in old.names}
        return {names.get(name, name): value for name, value in values.items()}
