"""The priors of the seasons and of the exponent of the sizes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .coordinates import Block
from .distributions import STANDARD, Prior
from .hawkes_jumps import Jumps
from .parameters import Values

# The log of a season is asinh(amplitude * sinh(TAILS * g)), where g is a Gaussian process over the day
# with correlation exp(-hours apart / SMOOTHING). Without those heavy tails, a short lull would be smoothed away.
SMOOTHING, TAILS = 2.0, 1.5
AMPLITUDE = Prior("HalfNormal", sigma=0.1)


class JumpPriors:
    def __init__(self, jumps: Jumps) -> None:
        self.seasonal, self.marks, self.hours, self.parts = jumps.seasonal, jumps.marks, jumps.hours, jumps.parts
        self.priors, self.fixed, self.neutral = jumps.priors, jumps.fixed, jumps.neutral

    def blocks(self) -> tuple[list[Block], Values]:
        """The priors' variables and constants."""
        blocks, constants = [], {}
        if self.seasonal:
            apart = np.abs(self.hours[:, None] - self.hours)
            correlation = np.exp(-np.minimum(apart, 24 - apart) / SMOOTHING) + 1e-3 * np.eye(len(apart))
            constants["season_root"] = np.linalg.cholesky(correlation).T
            blocks.append(Block("season_amplitude", "season", AMPLITUDE, (self.parts,)))
            blocks.append(Block("season_standard", "season", STANDARD, self.neutral["season"].shape))
        if "size_exponent" in self.fixed:
            constants["size_exponent_fixed"] = np.asarray(self.fixed["size_exponent"])
        elif self.marks:
            blocks.append(Block("size_exponent", "size_exponent", self.priors.get("size_exponent", STANDARD)))
        return blocks, constants

    def natural(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        values = {}
        if self.seasonal:
            field = TAILS * variables["season_standard"] @ data["season_root"]
            values["season"] = xp.exp(xp.arcsinh(variables["season_amplitude"][..., None] * xp.sinh(field)))
        if self.marks:
            values["size_exponent"] = (
                data["size_exponent_fixed"] if "size_exponent" in self.fixed else variables["size_exponent"]
            )
        return values

    def variables(self, values: Values) -> Values:
        """A start for the sampler's search. The noisy seasons of a maximum of the likelihood would be a poor one."""
        found = {"size_exponent": values["size_exponent"]} if self.marks else {}
        if self.seasonal:
            found |= {"season_amplitude": np.full(self.parts, 0.05), "season_standard": 0 * self.neutral["season"]}
        return found

    def table(self) -> dict[str, str]:
        exponent = "fixed" if "size_exponent" in self.fixed else repr(self.priors.get("size_exponent", STANDARD))
        season = f"a heavy-tailed process over the day, correlated over {SMOOTHING:g} h, with amplitude {AMPLITUDE}"
        return {name: season if name == "season" else exponent for name in self.neutral}
