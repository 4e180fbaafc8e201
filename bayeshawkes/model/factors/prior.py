"""The prior of a factor: its log is a sum of effects, whose sizes are learned and may be zero.

There is an effect for each set of the table's axes, as in an analysis of variance: one that all types share, one by
target, and so on. So a large table shrinks towards the product of smaller ones, and those towards no effect.
"""

from functools import reduce
from typing import Any

import numpy as np

from ..coordinates import Block, Layer
from ..distributions import STANDARD, Prior
from ..parameters import Named, Parameter, Values
from .table import Table

SIZE = Prior("HalfNormal", sigma=0.7)


class FactorPrior(Layer):
    """A coefficient is sampled in units of `sd * error / hypot(sd, error)`, so there is never a funnel."""

    def __init__(self, table: Table, free: Parameter, events: int) -> None:
        self._free, stem, bases = free, table.stem, table.bases()
        rows, row_shares = table.lead[0].basis() if table.lead else (np.ones((1, 1)), np.ones(1))
        columns, shares = (reduce(np.kron, x) for x in zip(*bases, strict=True))
        # Which of the axes each coefficient varies along, in binary. The first column, the mean, is scaled away.
        varying = reduce(
            lambda x, y: np.add.outer(2 * x, y).ravel(), [np.arange(len(x)).clip(max=1) for x, _ in bases]
        )[1:]
        effects = np.unique(np.add.outer(np.arange(len(rows)).clip(max=1), 2 * varying), return_inverse=True)[1]
        self.constants = {f"{stem}_rows": rows.T, f"{stem}_columns": columns[1:], f"{stem}_effects": effects}
        self.constants |= {f"{stem}_sds": np.outer(row_shares, shares[1:]), f"{stem}_error": 2 / np.sqrt(events + 1)}
        name, self._stem = table.name, stem
        self.blocks = [
            Block(f"{stem}_size", name, SIZE, (int(effects.max()) + 1,)),
            Block(f"{stem}_standard", "", STANDARD, effects.shape),
        ]
        self.words = {name: f"normal effects on the log about none, each with a size from {SIZE}"}

    def _units(self, sizes: Any, data: Named, xp: Any) -> tuple[Any, Any]:
        """Each coefficient's prior SD, and its unit over that."""
        sds = sizes[..., data[f"{self._stem}_effects"].astype("int64")] * data[f"{self._stem}_sds"]
        return sds, 1 / xp.sqrt(1 + (sds / data[f"{self._stem}_error"]) ** 2)

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        stem, (sds, shrinkage) = self._stem, self._units(variables[f"{self._stem}_size"], data, xp)
        coefficients = sds * shrinkage * variables[f"{stem}_standard"]
        return {self._free.name: data[f"{stem}_rows"] @ coefficients @ data[f"{stem}_columns"]}

    def corrections(self, values: Named, variables: Named, data: Named, xp: Any) -> list[tuple[str, Any]]:
        shrinkage, z = self._units(variables[f"{self._stem}_size"], data, xp)[1], variables[f"{self._stem}_standard"]
        return [] if xp is np else [("", xp.log(shrinkage) + z**2 * (1 - shrinkage**2) / 2)]

    def draw(self, values: Named, variables: Named, data: Named, rng: np.random.Generator) -> Values:
        return self.natural(values, variables, {**data, f"{self._stem}_error": np.inf}, np)

    def locate(self, values: Values) -> Values:
        stem, known = self._stem, {name: np.asarray(x) for name, x in self.constants.items()}
        logs = np.broadcast_to(values[self._free.name], self._free.shape)
        logs = np.maximum(logs, -4) if logs.shape[1] > 1 else logs  # A level with no events is on its bound.
        coefficients = np.linalg.solve(known[f"{stem}_rows"], logs) @ np.linalg.pinv(known[f"{stem}_columns"])
        effects = known[f"{stem}_effects"].ravel()
        squares = np.bincount(effects, (coefficients / known[f"{stem}_sds"]).ravel() ** 2) / np.bincount(effects)
        sds, shrinkage = self._units(sizes := np.sqrt(squares).clip(0.02, 1.5), known, np)
        return {f"{stem}_size": sizes, f"{stem}_standard": coefficients / (sds * shrinkage)}
