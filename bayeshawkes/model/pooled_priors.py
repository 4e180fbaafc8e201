"""The priors of a pooled model. The log of each of the kernel's values is normal across the windows.

The windows' mean, which the data fixes, has one stream's prior. Their deviations from it are sampled in units of
`spread * error / hypot(spread, error)`, where `error` is a rough standard error of one window. That is the spread
where it is small and the error where the spread is large, so that neither case is a funnel.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.linalg import helmert

from ..arrays import Floats, Ints
from .coordinates import Block
from .distributions import STANDARD, Prior
from .hawkes_params import sorted_terms
from .hawkes_priors import HawkesPriors
from .parameters import Values

KERNEL = ("n_power", "epsilon", "tau0", "branching", "tau")
SPREAD = Prior("HalfNormal", sigma=0.5)
# The standard error of a window's log of each value, times its term's weight and the root of its events.
ERRORS = {"n_power": 1.0, "epsilon": 3.0, "tau0": 2.0, "branching": 1.0, "tau": 2.0}
LEAST_WEIGHT = 1e-3


class PooledPriors(HawkesPriors):
    reported, total = False, "mass"

    def __init__(self, arguments: tuple, sizes: Ints) -> None:
        """`arguments` are those of one stream's priors, and `sizes` the windows' numbers of events."""
        super().__init__(*arguments)
        self._windows, self._names = len(sizes), [name for name in KERNEL if name in self._space.shapes]
        self.constants |= {
            "window_contrasts": helmert(len(sizes)),
            "window_error": np.asarray(1 / np.sqrt(max(np.median(sizes), 1))),
            "window_mean_error": np.asarray(1 / np.sqrt(len(sizes))),
        }
        for name in self._names:
            p = self._space.parameters[name]
            self.constants[f"{name}_varies"] = np.isnan(np.full(p.shape, p.fixed)).astype(float)
            self.blocks += [
                Block(f"{name}_scale", "spread", SPREAD, p.shape),
                Block(f"{name}_offset", "spread", STANDARD, p.shape),
                Block(f"{name}_deviations", "spread", STANDARD, (*p.shape, len(sizes) - 1)),
            ]
        self.variant += " pooled"

    def _shrinkage(self, name: str, mean: Mapping[str, Any], spread: Any, data: Mapping[str, Any], xp: Any) -> Any:
        """The unit of the deviations, over the spread."""
        weight = mean["branching" if name in ("branching", "tau") else "n_power"]
        return 1 / xp.sqrt(1 + (spread * weight / (ERRORS[name] * data["window_error"])) ** 2)

    def _shrinkages(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> tuple[dict, dict]:
        mean = self.kernel_values(variables, data, xp, np.zeros(self._draws(variables, xp)))
        spreads = {name: variables[f"{name}_scale"] * data[f"{name}_varies"] for name in self._names}
        return mean, {name: (x, self._shrinkage(name, mean, x, data, xp)) for name, x in spreads.items()}

    def natural(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        mean, units = self._shrinkages(variables, data, xp)
        values = self.baseline_values(variables, self._unexcited(mean, data, xp), data, xp)
        if xp is np:
            values = {x: np.broadcast_to(values[x], self._draws(variables, np) + self._space.shapes[x]) for x in values}
        for name, (spread, shrinkage) in units.items():
            deviations = variables[f"{name}_deviations"] @ data["window_contrasts"]
            windows = mean[name][..., None] * xp.exp((spread * shrinkage)[..., None] * deviations)
            values[name] = xp.swapaxes(windows, -1, -2) if self._space.shapes[name] else windows
            values[f"centre_{name}"] = mean[name] * xp.exp(
                spread * data["window_mean_error"] * variables[f"{name}_offset"]
            )
            values[f"spread_{name}"] = spread
        return values

    def _correction(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Any:
        """What turns the deviations' standard normal prior into one with a deviation of 1 / shrinkage."""
        total = 0
        for name, (_, shrinkage) in self._shrinkages(variables, data, xp)[1].items():
            factor, squares = shrinkage[..., None], variables[f"{name}_deviations"] ** 2
            terms = (xp.log(factor) + squares * (1 - factor**2) / 2).sum(-1)
            total = total + (terms.sum(-1) if self._space.shapes[name] else terms)
        return total

    def correction(self, variables: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        import pytensor.tensor as pt

        own, kernel = self._correction(variables, data, pt), super().correction(variables, data)
        return own if kernel is None else own + kernel

    def log_prior(self, points: Floats) -> Values:
        densities = super().log_prior(points)
        return densities | {"spread": densities["spread"] + self._correction(self._constrain(points), self.data, np)}

    def draw_variables(self, rng: np.random.Generator, count: int) -> Values:
        variables = super().draw_variables(rng, count)
        for name, (_, shrinkage) in self._shrinkages(variables, self.data | {"tilt": np.zeros(())}, np)[1].items():
            variables[f"{name}_deviations"] = variables[f"{name}_deviations"] / shrinkage[..., None]
        return variables

    def variables(self, values: Values) -> dict[str, Any]:
        """The windows' medians, with deviations that leave out their wildest."""
        windows = {name: np.maximum(values[name], LEAST_WEIGHT * (not name.startswith("tau"))) for name in self._names}
        windows = windows if len(self._labelled) else sorted_terms(self._kernel, windows)
        mean = {name: np.median(value, axis=0) for name, value in windows.items()}
        found = self.kernel_variables(mean) | self.baseline_variables(values, self._unexcited(mean, self.constants, np))
        for name in self._names:
            deviations = (
                np.clip(np.log(windows[name] / mean[name]), -0.5, 0.5).T @ self.constants["window_contrasts"].T / 2
            )
            spread = np.maximum(np.sqrt(np.mean(deviations**2, axis=-1)), 0.02)
            unit = spread * self._shrinkage(name, mean, spread, self.constants, np)
            found |= {
                f"{name}_scale": spread,
                f"{name}_offset": 0 * spread,
                f"{name}_deviations": (deviations.T / unit).T,
            }
        return found

    def table(self) -> dict[str, str]:
        table = super().table()
        names = [name.removeprefix("n_") for name in self._names]
        table |= {f"{name}_spread": repr(SPREAD) for name in names} | {"n_spread": "follows from the weights' spreads"}
        return table | {f"window_{name}": "lognormal about the population's" for name in (*self._names, "n")}
