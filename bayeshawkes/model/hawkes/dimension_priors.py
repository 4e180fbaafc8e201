"""The priors that share one kernel out: among the pairs of types, and among the windows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import helmert

from ...arrays import Ints, trailing
from ..coordinates import Block, Layer
from ..distributions import STANDARD, Prior
from ..parameters import Named, Parameter, Values
from ..scales import Scales
from .hierarchical import SPREAD, WINDOW, spread_name, step_size
from .multivariate import Multivariate, Univariate

LEAST_WEIGHT, LEAST_SHARE = 1e-4, 0.02
# The standard deviation of the log of a pair's share, and how far in log tau it keeps its value.
SHARE_SIGMA, GRID_STEP = 2.0, 2.0
BETWEEN_WINDOWS = Prior("HalfNormal", sigma=0.5)


def _bumps(tau: Any, data: Named, xp: Any) -> Any:
    """Each timescale's weights on the grid, with a norm of 1."""
    bumps = xp.exp(-(((xp.log(tau)[..., None] - data["pair_grid"]) / GRID_STEP) ** 2))
    return bumps / xp.sqrt((bumps**2).sum(-1, keepdims=True))


class PairPrior(Layer):
    """With shared timescales there is one kernel, and each of its parts is split among the pairs in lognormal shares.

    Those are a smooth function of the timescale, so that the terms need no labels: a spare one that vanishes, or sits
    on another, brings no parameters of its own for the sampler to get lost in.
    """

    def __init__(self, types: Multivariate, scales: Scales) -> None:
        self._kernel, self._shared, pairs = types.kernel, types.shared, len(types.source)
        self.constants = constants = dict[str, Any](pair_scale=types.count / (1 if types.shared else pairs))
        how = "split among the pairs in lognormal shares" if types.shared else "for each pair, over the targets"
        self.words = {"excitation": f"a source's mean total is {{n}}, {how}", "n": "follows from excitation"}
        total = f"a source's mean total, {how}" if types.shared else "each pair's excitation"
        self.words |= dict.fromkeys(self._kernel.weights, f"a uniform share of {total}")
        self.words |= {
            "branching": f"Dirichlet(1/2) shares of {'a uniform part of ' * bool(self._kernel.parts)}{total}"
        }
        if types.shared:
            low, high = np.log([scales.fast, scales.slow])
            constants["pair_grid"] = grid = np.linspace(low, high, int(np.ceil((high - low) / GRID_STEP)) + 1)
            constants["pair_contrasts"] = SHARE_SIGMA * helmert(pairs)
            shapes = {name: grid.shape * (name == "branching") for name in self._kernel.weights}
            self.blocks = [Block(f"{x}_pairs", "branching", STANDARD, (*y, pairs - 1)) for x, y in shapes.items()]

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        weights = {name: values[name] * data["pair_scale"] for name in self._kernel.weights}
        for name in weights if self._shared else ():
            logs = variables[f"{name}_pairs"] @ data["pair_contrasts"]
            if name == "branching":
                logs = (_bumps(values["tau"], data, xp)[..., None] * logs[..., None, :, :]).sum(-2)
            shares = xp.exp(logs)
            split = weights[name][..., None] * shares / shares.sum(-1, keepdims=True)
            weights[name] = xp.swapaxes(split, -1, -2) if name == "branching" else split
        return weights

    def locate(self, values: Values) -> Values:
        values |= {x: np.maximum(values[x], LEAST_WEIGHT) / self.constants["pair_scale"] for x in self._kernel.weights}
        found = {}
        for name in self._kernel.weights if self._shared else ():
            shares, values[name] = values[name] / values[name].sum(0), values[name].sum(0)
            logs = np.log(np.maximum(shares, LEAST_SHARE / len(shares))).T @ np.linalg.pinv(
                self.constants["pair_contrasts"]
            )
            if name == "branching":  # A ridge regression, in which the heavier terms count for more.
                bumps = _bumps(values["tau"], self.constants, np)
                logs = bumps.T @ np.linalg.solve(bumps @ bumps.T + np.diag(0.01 / values[name]), logs)
            found[f"{name}_pairs"] = logs
        return found


class WindowPrior(Layer):
    """Across the windows, each of the kernel's values is normal in its log; or, if it has other bounds, see `moved`.

    The windows' mean, which the data fixes, comes from the earlier layers. Their deviations from it are sampled in
    units of `sd * error / hypot(sd, error)`, where `error` is a rough standard error of one window. That is the SD
    between windows where it is small and the error where the SD is large, so that neither case is a funnel.
    """

    def __init__(self, parameters: list[Parameter], types: Univariate, sizes: Ints, ordered: Callable) -> None:
        """`sizes` are the windows' numbers of events. `ordered` lines up the terms of the windows' kernels."""
        self._parameters, self._types, self._ordered = {p.name: p for p in parameters}, types, ordered
        self.variant = str(types.shared and types.count)  # `weight_behind` divides by it.
        self.constants = {f"{p.name}_varies": np.isnan(np.full(p.shape, p.fixed)) for p in parameters} | {
            "window_contrasts": helmert(len(sizes)),
            "window_error": 1 / np.sqrt(max(np.median(sizes), 1)),
            "window_mean_error": 1 / np.sqrt(len(sizes)),
        }
        self.blocks = [
            Block(f"{p.name}_{kind}", "spread", prior, p.shape + more)
            for p in parameters
            for kind, prior, more in [
                ("scale", BETWEEN_WINDOWS, ()),
                ("offset", STANDARD, ()),
                ("deviations", STANDARD, (len(sizes) - 1,)),
            ]
        ]
        self.words = {spread_name(p.name): repr(BETWEEN_WINDOWS) for p in parameters}
        for p in parameters:
            law = "normal" if p.lower == -np.inf else "lognormal" if p.upper == np.inf else "logit-normal"
            self.words |= {WINDOW + p.name: f"{law} about the population's"}
        self.words |= {"n" + SPREAD: "follows from the weights' spreads"}

    def _shrinkage(self, name: str, mean: Named, sd: Any, data: Named, xp: Any) -> Any:
        """The unit of the deviations, over the SD."""
        # The standard error of a window's log of the value, times its term's weight and the root of its events.
        error = 1.0 if name in self._types.kernel.weights else 2.0 if self._parameters[name].timescale else 3.0
        return 1 / xp.sqrt(1 + (sd * self._types.weight_behind(name, mean) / (error * data["window_error"])) ** 2)

    def _units(self, mean: Named, variables: Named, data: Named, xp: Any) -> Iterator[tuple[str, Any, Any]]:
        for name in self._parameters:
            sd = variables[f"{name}_scale"] * data[f"{name}_varies"]
            yield name, sd, self._shrinkage(name, mean, sd, data, xp)

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, sd, shrinkage in self._units(values, variables, data, xp):
            p, deviations = self._parameters[name], variables[f"{name}_deviations"] @ data["window_contrasts"]
            windows = p.moved(values[name][..., None], (sd * shrinkage)[..., None] * deviations, xp)
            centre = p.moved(values[name], sd * data["window_mean_error"] * variables[f"{name}_offset"], xp)
            found |= {name: xp.moveaxis(windows, -1, -1 - len(p.shape)), f"centre_{name}": centre, f"spread_{name}": sd}
        return found

    def corrections(self, values: Named, variables: Named, data: Named, xp: Any) -> list[tuple[str, Any]]:
        """What turns the deviations' standard normal prior into one with a deviation of 1 / shrinkage."""
        units = ((name, trailing(shrinkage, 1)) for name, _, shrinkage in self._units(values, variables, data, xp))
        return [("spread", xp.log(x) + variables[f"{name}_deviations"] ** 2 * (1 - x**2) / 2) for name, x in units]

    def draw(self, values: Named, variables: Named, data: Named, rng: np.random.Generator) -> Values:
        return self.natural(values, variables, {**data, "window_error": np.inf}, np)

    def locate(self, values: Values) -> Values:
        """The windows' medians, with deviations that leave out their wildest."""
        windows, found = self._ordered(self._types.kernel.floored(values, 1e-3)), dict[str, Any]()
        values |= {name: np.median(windows[name], axis=0) for name in self._parameters}
        for name, p in self._parameters.items():
            steps = np.clip((windows[name] - values[name]) / step_size(p, values[name]), -0.5, 0.5)
            deviations = np.moveaxis(steps, 0, -1) @ self.constants["window_contrasts"].T / 2
            sd = np.maximum(np.sqrt(np.mean(deviations**2, axis=-1)), 0.02)
            unit = trailing(np.asarray(sd * self._shrinkage(name, values, sd, self.constants, np)), 1)
            found |= {f"{name}_scale": sd, f"{name}_offset": 0 * sd, f"{name}_deviations": deviations / unit}
        return found
