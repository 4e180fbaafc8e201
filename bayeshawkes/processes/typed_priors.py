"""The priors of a model with types: those of one stream, repeated for each type's baseline and each pair's kernel.

With shared timescales there is one kernel, and each of its parts is dealt out to the pairs in Dirichlet(1/2) shares.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Ints
from .coordinates import Block
from .distributions import Prior
from .hawkes_priors import HawkesPriors, bend
from .kernels import Kernel
from .parameters import Values

BASELINE, WEIGHTS, SHAPES = ("mu", "level"), ("n_power", "branching"), ("tau", "epsilon", "tau0")
LEAST_WEIGHT = 1e-4


def pair_terms(kernel: Kernel, values: Mapping[str, Any], data: Mapping[str, Any], shared: bool, xp: Any) -> tuple:
    """(branching, tau) by pair and term. Shared timescales have one row."""
    if shared:
        rows = {name: values[name][..., None] for name in ("epsilon", "tau0") if name in values}
        values = {**values, **rows, **({"tau": values["tau"][..., None, :]} if "tau" in values else {})}
    return kernel.terms(values, data, xp)


class TypedPriors(HawkesPriors):
    total = "mass"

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
            sticks = Prior("Beta", alpha=0.5, beta=np.arange(self._pairs - 1, 0, -1) / 2)
            self.blocks.append(Block("pair_sticks", "branching", sticks, (self._jumps.parts, self._pairs - 1)))
        self.variant += f" typed {shared}"

    def _repeated(self, block: Block) -> Block:
        if block.parameter in BASELINE:
            return replace(block, shape=(self._types, *block.shape))
        if self._shared or block.parameter in self._jumps.neutral:
            return block
        return replace(block, shape=(self._pairs, *block.shape))

    def _type_unexcited(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Any:
        spent = self._spent(*pair_terms(self._kernel, values, data, self._shared, xp), data)
        return data["type_shares"] * bend(1 - (spent[..., None, :] * data["type_explained"]).sum(-1), xp)

    def natural(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        draws = self._draws(variables, xp)
        values = self.kernel_values(variables, data, xp, np.zeros(draws) if self._shared else 0 * variables[self.total])
        if self._shared:
            sticks = variables["pair_sticks"]
            ends = sticks.sum(-1, keepdims=True) * 0
            left = xp.exp(xp.cumsum(xp.concatenate([ends, xp.log1p(-sticks)], -1), -1))
            shares = left * xp.concatenate([sticks, ends + 1], -1)
            if self._power:
                values["n_power"] = values["n_power"][..., None] * shares[..., 0, :]
            if "branching" in values:
                values["branching"] = values["branching"][..., None, :] * xp.swapaxes(
                    shares[..., int(self._power) :, :], -1, -2
                )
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
        # The sampler's terms come in the order of their timescales, but for those that the user tells apart.
        if "tau" in kernel:
            order = np.arange(len(kernel["tau"]))
            order[self._unlabelled] = order[self._unlabelled][np.argsort(kernel["tau"][self._unlabelled])]
            kernel["tau"], weights["branching"] = kernel["tau"][order], weights["branching"][:, order]
        parts = np.column_stack(list(weights.values())).T
        sticks = (parts / np.cumsum(parts[:, ::-1], 1)[:, ::-1])[:, :-1]
        return (
            found
            | self.kernel_variables(kernel | {x: value.sum(0) for x, value in weights.items()})
            | {"pair_sticks": sticks}
        )

    def table(self) -> dict[str, str]:
        table = super().table()
        pairs = "dealt out to the pairs in Dirichlet(1/2) shares" if self._shared else "for each pair, over the targets"
        excitation = f"a source's mean total is {table['n']}, {pairs}"
        mu = f"for each type, by its share of the events: {table['mu']}"
        return table | {"mu": mu, "n": "follows from excitation", "excitation": excitation}
