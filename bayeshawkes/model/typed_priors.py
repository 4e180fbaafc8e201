"""The priors of a model with types: those of one stream, repeated for each type's baseline and each pair's kernel.

With shared timescales there is one kernel, and each of its parts is dealt out to the pairs in lognormal shares.
Those are a smooth function of the timescale, so that the terms need no labels: a spare one that vanishes, or sits on
another, brings no parameters of its own for the sampler to get lost in.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import helmert

from ..arrays import Ints
from .coordinates import Block, bend
from .distributions import STANDARD
from .hawkes_priors import HawkesPriors
from .kernels import Kernel
from .parameters import Values

BASELINE, WEIGHTS, SHAPES = ("mu", "level"), ("n_power", "branching"), ("tau", "epsilon", "tau0")
LEAST_WEIGHT, LEAST_SHARE = 1e-4, 0.02
# The standard deviation of the log of a pair's share, and how far in log tau it keeps its value.
SHARE_SIGMA, GRID_STEP = 2.0, 2.0


def pair_terms(kernel: Kernel, values: Mapping[str, Any], data: Mapping[str, Any], shared: bool, xp: Any) -> tuple:
    """(branching, tau) by pair and term. Shared timescales have one row."""
    if shared:
        rows = {name: values[name][..., None] for name in ("epsilon", "tau0") if name in values}
        values = {**values, **rows, **({"tau": values["tau"][..., None, :]} if "tau" in values else {})}
    return kernel.terms(values, data, xp)


def _bumps(tau: Any, data: Mapping[str, Any], xp: Any) -> Any:
    """Each timescale's weights on the grid, with a norm of 1."""
    bumps = xp.exp(-(((xp.log(tau)[..., None] - data["pair_grid"]) / GRID_STEP) ** 2))
    return bumps / xp.sqrt((bumps**2).sum(-1, keepdims=True))


class TypedPriors(HawkesPriors):
    reported, total = False, "mass"

    def __init__(self, arguments: tuple, source: Ints, target: Ints, counts: Ints, shared: bool) -> None:
        """`arguments` are those of one stream's priors; `source` and `target` list the pairs that have a kernel."""
        super().__init__(*arguments)
        self._types, self._pairs, self._shared = len(counts), len(source), shared
        self.blocks = [self._repeated(block) for block in self.blocks]
        self.constants |= {
            "type_shares": counts / counts.sum(),
            # The events of each type that a unit of a pair's branching explains, as a share of all of them.
            "type_explained": (target == np.arange(len(counts))[:, None]) * counts[source] / counts[target],
            "pair_scale": np.asarray(len(counts) / (1 if shared else self._pairs), dtype=float),
        }
        if shared:
            low, high = np.log([self._scales.fast, self._scales.slow])
            self.constants["pair_grid"] = np.linspace(low, high, int(np.ceil((high - low) / GRID_STEP)) + 1)
            self.constants["pair_contrasts"] = SHARE_SIGMA * helmert(self._pairs)
            shapes = {"n_power": (), "branching": self.constants["pair_grid"].shape}
            for name in [name for name in WEIGHTS if name in self._space.shapes]:
                self.blocks.append(Block(f"{name}_pairs", "branching", STANDARD, (*shapes[name], self._pairs - 1)))
        self.variant += f" typed {shared}"

    def _repeated(self, block: Block) -> Block:
        if block.parameter in BASELINE:
            return replace(block, shape=(self._types, *block.shape))
        if self._shared or block.parameter in self._jumps.neutral:
            return block
        return replace(block, shape=(self._pairs, *block.shape))

    def _type_unexcited(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Any:
        branching, tau = pair_terms(self._kernel, values, data, self._shared, xp)
        spent = self._spent(branching, tau, data)
        return data["type_shares"] * bend(1 - (spent[..., None, :] * data["type_explained"]).sum(-1), xp)

    def natural(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        draws = self._draws(variables, xp)
        values = self.kernel_values(variables, data, xp, np.zeros(draws) if self._shared else 0 * variables[self.total])
        for name in [name for name in WEIGHTS if name in values and self._shared]:
            logs = variables[f"{name}_pairs"] @ data["pair_contrasts"]
            if name == "branching":
                logs = (_bumps(values["tau"], data, xp)[..., None] * logs[..., None, :, :]).sum(-2)
            shares = xp.exp(logs)
            dealt = values[name][..., None] * shares / shares.sum(-1, keepdims=True)
            values[name] = xp.swapaxes(dealt, -1, -2) if name == "branching" else dealt
        values |= {name: values[name] * data["pair_scale"] for name in WEIGHTS if name in values}
        values |= self.baseline_values(variables, self._type_unexcited(values, data, xp), data, xp)
        if xp is np and "size_exponent_fixed" in data:
            data = {**data, "size_exponent_fixed": np.full(draws, data["size_exponent_fixed"])}
        return values | self._jumps.natural(variables, data, xp)

    def variables(self, values: Values) -> dict[str, Any]:
        def stacked(each: list[dict[str, Any]]) -> Values:
            return {name: np.stack([one[name] for one in each]) for name in each[0]}

        unexcited = self._type_unexcited(values, self.constants, np)
        own = [{name: values[name][kind] for name in BASELINE if name in values} for kind in range(self._types)]
        found = stacked(list(map(self.baseline_variables, own, unexcited))) | self._jumps.variables(values)
        kernel = {name: values[name] for name in SHAPES if name in values}
        weights = {
            x: np.maximum(values[x], LEAST_WEIGHT) / self.constants["pair_scale"] for x in WEIGHTS if x in values
        }
        if not self._shared:
            pairs = [{name: value[q] for name, value in (kernel | weights).items()} for q in range(self._pairs)]
            return found | stacked(list(map(self.kernel_variables, pairs)))
        contrasts = np.linalg.pinv(self.constants["pair_contrasts"])
        for name, weight in weights.items():
            logs = np.log(np.maximum(weight / weight.sum(0), LEAST_SHARE / self._pairs)).T @ contrasts
            if name == "branching":  # A ridge regression, in which the heavier terms count for more.
                bumps = _bumps(kernel["tau"], self.constants, np)
                logs = bumps.T @ np.linalg.solve(bumps @ bumps.T + np.diag(0.01 / weight.sum(0)), logs)
            found[f"{name}_pairs"] = logs
        return found | self.kernel_variables(kernel | {name: weight.sum(0) for name, weight in weights.items()})

    def table(self) -> dict[str, str]:
        table = super().table()
        pairs = "dealt out to the pairs in lognormal shares" if self._shared else "for each pair, over the targets"
        excitation = f"a source's mean total is {table['n']}, {pairs}"
        mu = f"for each type, by its share of the events: {table['mu']}"
        return table | {"mu": mu, "n": "follows from excitation", "excitation": excitation}
