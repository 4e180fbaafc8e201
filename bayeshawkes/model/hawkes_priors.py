"""The priors of a Hawkes model, and the coordinates that NUTS samples them in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Floats
from .coordinates import Block, Coordinates, bend, scatter_data, scattered
from .distributions import LEVEL, STANDARD, Prior
from .hawkes_jumps import Jumps
from .jump_priors import JumpPriors
from .kernels import Kernel
from .parameters import Space, Values
from .scales import Scales
from .timescales import TimescaleMap, jacobi, log_ensemble, spectrum

DEFAULTS = {
    # Mean 1, and mass near 0, so that data with no excitation gives a small n and not just an upper limit.
    "n": Prior("Gamma", alpha=0.5, beta=0.5),
    "epsilon": Prior("HalfNormal", sigma=1),
    "level": LEVEL,
}
# The baseline's geometric mean is lognormal about the rate that excitation leaves it to explain: a share of
# 1 - n, bent smoothly to a floor at n = 1. The data fixes mu / (1 - n) tightly, so this also makes a coordinate
# of what would be a thin, curved ridge. From knot to knot, log mu is a random walk (see `Scales.steps`).
MU_SIGMA = 1.5
# Beside a learned baseline, a slow term's weight is far less sure than a fast one's, and would drag the Jacobi matrix's
# first entries along a thin, curved ridge. So the matrix is that of the weights over `(1 + tau / scale)**TILT`, where
# the scale is `TILT_GAPS` mean gaps. That changes the coordinates, and not the prior.
TILT, TILT_GAPS = 1.0, 2.0


class HawkesPriors(Coordinates):
    """Terms are unlabelled unless the user tells them apart, by fixing a value or by a prior per term."""

    reported, total = True, "n"
    """Whether the one kernel is the model's own, and the name of the variable that holds its branching ratio."""

    def __init__(
        self,
        kernel: Kernel,
        space: Space,
        scales: Scales,
        priors: Mapping[str, Prior],
        fixed_n: float | None,
        jumps: Jumps,
        learned: bool,
    ) -> None:
        self.blocks: list[Block] = []
        self.constants, self._kernel, self._jumps = kernel.constants(), kernel, JumpPriors(jumps)
        self._space, self._scales, self._priors = space, scales, DEFAULTS | dict(priors)
        self._fixed = {
            name: np.full(p.shape, p.fixed) for name, p in space.parameters.items() if name not in jumps.neutral
        }
        self._free = {name: np.isnan(fixed) for name, fixed in self._fixed.items()}
        self._power = "n_power" in self._free
        free_tau, free_branching = (self._free.get(name, np.zeros(0, bool)) for name in ("tau", "branching"))
        per_term = "tau" in priors and any(value.ndim for value in priors["tau"].arguments.values())
        self._unlabelled = free_tau & free_branching & (not per_term)
        self._labelled = np.flatnonzero(~self._unlabelled)
        order = np.argsort(np.argsort(self._unlabelled, kind="stable"))
        self._order = order.tolist() if np.any(np.diff(order) < 0) else None
        self._count = int(self._unlabelled.sum())
        for name in ("tau", "branching"):
            if name in self._free:
                self._fixed[name], self._free[name] = (x[name][self._labelled] for x in (self._fixed, self._free))
        self._sharing = self._free.get("branching", np.zeros(0, bool))
        self._committed = float(np.nansum(self._fixed.get("branching", 0)))
        self._tilted = learned and self._count > 1 and not (len(self._labelled) or self._power or "n" in priors)
        self._tilted &= fixed_n is None
        if self._tilted or jumps.events.merging:  # Either way, it is not the n that is reported.
            self.total = "mass"
        if self._tilted:
            self.constants |= {"tilt": np.asarray(TILT), "tilt_rate": np.asarray(scales.rate / TILT_GAPS)}
        self.variant = f"{self._sharing.tolist()} {self._count > 0} {self._order}"

        for name in ("mu", "level", "epsilon", "tau0", "tau"):
            if name in self._free:
                self._add_parameter(name)
        self._add_masses(fixed_n)
        if self._count:
            self._add_atoms()
        blocks, constants = self._jumps.blocks()
        self.blocks, self.constants = self.blocks + blocks, self.constants | constants

    def _own_name(self, name: str) -> str:
        """A variable takes its parameter's name only where it is that very parameter."""
        return name if self.reported and not self._free[name].ndim else f"{name}_free"

    def _add_parameter(self, name: str) -> None:
        free, scales = self._free[name], self._scales
        shape = (int(free.sum()),) if free.ndim else ()
        if not free.all():
            self.constants[f"{name}_fixed"] = np.nan_to_num(self._fixed[name])
        if not free.any():
            return
        if not free.all():
            self.constants |= scatter_data(name, free)
        if name in self._priors:
            limits = (scales.shortest, scales.longest) if name.startswith("tau") else (0, np.inf)
            self.blocks.append(Block(self._own_name(name), name, self._priors[name], shape, *limits))
            return
        self.blocks.append(Block(f"{name}_standard", name, STANDARD, shape))
        if name == "mu":
            self.constants["mu_centre"] = np.asarray(np.log(scales.rate))
            self.constants["mu_window"] = np.asarray(scales.window)
            if len(scales.steps) != len(free) - 1:
                raise ValueError(f"The scales have {len(scales.steps)} steps, but {len(free)} knots need one fewer.")
            spread = np.cumsum(np.square([0, *scales.steps]))[free]
            self.constants["mu_steps"] = np.sqrt(np.diff(spread, prepend=spread[0]))
        else:
            self.constants |= TimescaleMap.within(scales.shortest, scales.longest, scales, 1).data(name)

    def _add_masses(self, fixed_n: float | None) -> None:
        """`n`, and the stick-breaking that shares it among the power law, the labelled terms and the rest."""
        weights = np.array([0.5] * int(self._sharing.sum()) + [self._count / 2] * (self._count > 0))
        alpha, beta = weights[:-1].tolist(), (weights.sum() - np.cumsum(weights))[:-1].tolist()
        if self._power and len(weights):
            alpha, beta = [1.0, *alpha], [1.0, *beta]
        self._parts = len(weights) + self._power
        if fixed_n is not None or not self._parts:
            self.constants["n_fixed"] = np.asarray(self._committed if fixed_n is None else fixed_n)
        else:
            self.blocks.append(Block(self.total, "n", self._priors["n"], lower=self._committed))
        if not self._sharing.all():
            self.constants["branching_fixed"] = np.nan_to_num(self._fixed["branching"])
        for i, (a, b) in enumerate(zip(alpha, beta, strict=True)):
            self.blocks.append(Block(f"stick_{i}", "shares", Prior("Beta", alpha=a, beta=b)))

    def _add_atoms(self) -> None:
        count, limits = self._count, (self._scales.shortest, self._scales.longest)
        if "tau" in self._priors:
            self._tau = Block("tau", "tau", self._priors["tau"], (), *limits)
            limits = float(self._tau.limits[0]), float(self._tau.limits[1])
            self.constants |= {f"tau_prior_{key}": value for key, value in self._tau.prior.arguments.items()}
            self.variant += self._tau.prior.family
        self.constants |= TimescaleMap.within(*limits, self._scales, count).data("atoms")
        squares = Prior("Gamma", alpha=np.arange(count - 1, 0, -1) / 2, beta=1)
        self.blocks.append(Block("jacobi_diagonal", "tau", STANDARD, (count,)))
        self.blocks.append(Block("jacobi_squares", "tau", squares, (count - 1,)))

    def _parameter(self, name: str, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Any:
        if not self._free[name].any():
            return data[f"{name}_fixed"]
        if name in self._priors:
            value = variables[self._own_name(name)]
        elif name == "mu":
            z = variables["mu_standard"]
            walk = xp.cumsum(data["mu_steps"] * z, -1)
            value = xp.exp(data["mu_centre"] + MU_SIGMA * z[..., 0][..., None] + walk - walk.mean(-1, keepdims=True))
            value = value * variables["unexcited"][..., None]
        else:
            value = TimescaleMap.named(name, data).tau(variables[f"{name}_standard"], xp)
        if self._free[name].all():
            return value
        return scattered(name, value, data) + data[f"{name}_fixed"]

    def _spent(self, branching: Any, tau: Any, data: Mapping[str, Any]) -> Any:
        """The part of a kernel's branching ratio that acts before the close, roughly."""
        return (branching / (1 + 1.5 * tau / data["mu_window"])).sum(-1)

    def _unexcited(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Any:
        """The share of the events that this kernel leaves to the baseline."""
        if "mu_window" not in self.constants:
            return None
        return bend(1 - self._spent(*self._kernel.terms(values, data, xp), data), xp)

    def _spectrum(self, variables: Mapping[str, Any], xp: Any) -> tuple[Any, Any]:
        return spectrum(variables["jacobi_diagonal"], xp.sqrt(variables["jacobi_squares"]), xp)

    def _tilts(self, tau: Any, data: Mapping[str, Any]) -> Any:
        return (1 + tau * data["tilt_rate"]) ** data["tilt"]

    def _untilting(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Any:
        """The log of the default prior's density over the blocks' own, for each kernel."""
        x, shares = self._spectrum(variables, xp)
        tilts, mass = self._tilts(TimescaleMap.named("atoms", data).tau(x, xp), data), variables[self.total]
        ratio, prior = (shares * tilts).sum(-1), DEFAULTS["n"].arguments
        power = float(prior["alpha"]) - x.shape[-1] / 2
        return power * xp.log(ratio) - float(prior["beta"]) * mass * (ratio - 1) + xp.log(tilts).sum(-1) / 2

    def kernel_values(
        self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any, zero: Any
    ) -> dict[str, Any]:
        """The kernel's own values. The variables may have leading axes, to which adding `zero` brings what is fixed."""
        names: list[str] = [name for name in ("epsilon", "tau0", "tau") if name in self._free]
        values = {name: self._parameter(name, variables, data, xp) for name in names if self._free[name].size}
        rest = variables[self.total] if self.total in variables else data["n_fixed"]
        if not self._sharing.all():
            rest = rest - data["branching_fixed"].sum()
        masses = []
        for i in range(self._parts - 1):
            masses.append(rest * variables[f"stick_{i}"])
            rest = rest - masses[-1]
        masses.append(rest)
        if self._power:
            values["n_power"] = masses.pop(0)
        branching = [
            (masses.pop(0) if sharing else data["branching_fixed"][i])[..., None]
            for i, sharing in enumerate(self._sharing)
        ]
        tau = [values["tau"]] if len(self._labelled) else []
        if self._count:
            x, shares = self._spectrum(variables, xp)
            tau.append(TimescaleMap.named("atoms", data).tau(x, xp))
            branching.append(masses.pop(0)[..., None] * shares)
            if self._tilted:
                branching[-1] = branching[-1] * self._tilts(tau[-1], data)
        for name, parts in {"branching": branching, "tau": tau}.items():
            if parts:
                values[name] = xp.concatenate([part + zero[..., None] for part in parts], -1)
                values[name] = values[name][..., self._order] if self._order else values[name]
        return {name: value if name in ("branching", "tau") else value + zero for name, value in values.items()}

    def baseline_values(self, variables: Mapping[str, Any], unexcited: Any, data: Mapping[str, Any], xp: Any) -> dict:
        given = {**variables, "unexcited": unexcited}
        return {name: self._parameter(name, given, data, xp) for name in ("mu", "level") if name in self._free}

    def natural(self, variables: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        draws = self._draws(variables, xp)
        values = self.kernel_values(variables, data, xp, np.zeros(draws))
        values |= self.baseline_values(variables, self._unexcited(values, data, xp), data, xp)
        values |= self._jumps.natural(variables, data, xp)
        if xp is np:
            return self._broadcast(values, variables, self._space.shapes)
        return values

    def _variable(self, name: str, value: Floats, unexcited: Any = None) -> Values:
        """The inverse of `_parameter`."""
        free = self._free[name]
        if not free.any():
            return {}
        value = value[free] if free.ndim else value
        if name in self._priors:
            return {self._own_name(name): np.maximum(value, 0.01 * (name == "epsilon"))}
        if name == "mu":
            logs = np.log(np.maximum(value / unexcited, self._scales.rate / 100)) - self.constants["mu_centre"]
            steps = np.clip(np.diff(logs) / self.constants["mu_steps"][1:], -3, 3)
            return {"mu_standard": np.append(logs.mean() / MU_SIGMA, steps)}
        return {f"{name}_standard": TimescaleMap.named(name, self.constants).eigenvalue(value)}

    def baseline_variables(self, values: Values, unexcited: Any) -> Values:
        level = self._variable("level", values["level"]) if "level" in self._free else {}
        return self._variable("mu", values["mu"], unexcited) | level

    def variables(self, values: Values) -> dict[str, Any]:
        baseline = self.baseline_variables(values, self._unexcited(values, self.constants, np))
        return baseline | self.kernel_variables(values) | self._jumps.variables(values)

    def kernel_variables(self, values: Values) -> dict[str, Any]:
        variables: dict[str, Any] = {}
        for name in {"epsilon", "tau0", "tau"} & set(self._free):
            variables |= self._variable(name, values[name][self._labelled] if name == "tau" else values[name])
        # A term with no weight is infinitely far away in these coordinates.
        branching = np.maximum(values.get("branching", np.zeros(0)), 1e-3)
        branching = branching / self._tilts(values["tau"], self.constants) if self._tilted else branching
        masses = [max(float(values["n_power"]), 1e-3)] if self._power else []
        masses += [*branching[self._labelled][self._sharing]] + [branching[self._unlabelled].sum()] * (self._count > 0)
        variables[self.total] = self._committed + sum(masses)
        variables |= {f"stick_{i}": mass / sum(masses[i:]) for i, mass in enumerate(masses)}
        if self._count:
            x = TimescaleMap.named("atoms", self.constants).eigenvalue(values["tau"][self._unlabelled])
            variables["jacobi_diagonal"], offdiagonal = jacobi(x, branching[self._unlabelled])
            variables["jacobi_squares"] = np.maximum(offdiagonal, 1e-4 if self._tilted else 0.01) ** 2
        return variables

    @property
    def _replaced(self) -> bool:
        """Whether the user's prior takes the place of the eigenvalues' own."""
        return self._count > 0 and "tau" in self._priors

    def correction(self, variables: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        import pytensor.tensor as pt

        terms = [self._untilting(variables, data, pt).sum()] if self._tilted else []
        terms += [self._replacing(variables, data)] if self._replaced else []
        return sum(terms) if terms else None

    def _replacing(self, variables: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        import pymc as pm
        import pytensor.tensor as pt

        x, prior, mapped = self._spectrum(variables, pt)[0], self._tau.prior, TimescaleMap.named("atoms", data)
        wanted = getattr(pm, prior.family).dist(**{key: data[f"tau_prior_{key}"] for key in prior.arguments})
        return (pm.logp(wanted, mapped.tau(x, pt)) + mapped.log_slope(x)).sum() - log_ensemble(x)

    def draw(self, rng: np.random.Generator, count: int) -> Values:
        values = self.natural(self.draw_variables(rng, count), self.data | {"tilt": np.zeros(())}, np)
        if self._replaced:
            tau = values["tau"].copy()
            tau[:, self._unlabelled] = self._tau.quantile(rng.random((count, self._count)))
            if "mu_centre" in self.constants:
                before, after = (self._unexcited(values | {"tau": x}, self.constants, np) for x in (values["tau"], tau))
                values["mu"] = values["mu"] * np.where(self._free["mu"], (after / before)[:, None], 1)
            values["tau"] = tau
        return values

    def log_prior(self, points: Floats) -> Values:
        densities = super().log_prior(points)
        if self._tilted:
            untilting = self._untilting(self._constrain(points), self.data, np)
            densities["n"] = densities["n"] + untilting.reshape(*points.shape[:-1], -1).sum(-1)
        if self._replaced:
            tau = self.values(points)["tau"][
                ..., np.isnan(np.full(len(self._unlabelled), self._space.parameters["tau"].fixed))
            ]
            densities["tau"] = self._tau.prior.scipy("logpdf", tau).sum(-1)
        elif self._count:
            # The last square's density is unbounded at zero; that of its log is not.
            logs = np.log(self._constrain(points)["jacobi_squares"])
            densities["tau"] = densities["tau"] + logs.sum(tuple(range(points.ndim - 1, logs.ndim)))
        return densities

    def table(self) -> dict[str, str]:
        scales = self._scales
        bounds = f"within {scales.shortest:.3g} to {scales.longest:.3g} s"
        spread = f"broad in log tau, mostly {scales.fast:.3g} to {scales.slow:.3g} s"
        table = {
            "mu": f"LogNormal with median (1 - n) x {scales.rate:.3g} per s and sigma {MU_SIGMA}"
            + (" for the knots' geometric mean; a random walk between them" if self._free["mu"].size > 1 else ""),
            "tau0": spread,
            "tau": spread + (", repelling each other" if self._count > 1 else ""),
            "branching": "n times Dirichlet(1/2) shares" + (" of a uniform part" if self._power else ""),
        } | {name: repr(prior) for name, prior in self._priors.items()}
        names = [name for name in self._free if name != "n_power"]
        table = {name: table[name] + f", {bounds}" * name.startswith("tau") for name in ["n", *names]}
        for name in names:
            if not np.isnan(self._space.parameters[name].fixed).any():
                table[name] = "fixed"
        return table | self._jumps.table() | ({"n": "fixed"} if "n_fixed" in self.constants else {})
