"""The layers of a Hawkes model's prior, in order; and those of them that join several components."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Floats
from ..coordinates import Block, Layer
from ..distributions import Prior
from ..parameters import Named, Values
from ..priors import ParameterPrior
from ..scales import Scales
from .dimension_priors import PairPrior, WindowPrior
from .params import FREE, HawkesParams
from .weight_priors import LEAST_WEIGHT, WeightPrior

MU_SIGMA, FLOOR = 1.5, 0.05


class RatePrior(ParameterPrior):
    """By default, the baseline's geometric mean is lognormal about the rate that excitation leaves it to explain.

    That is a share of 1 - n, bent smoothly to `FLOOR` at n = 1. The data fixes mu / (1 - n) tightly, so this also makes
    a coordinate of what would be a thin, curved ridge. From knot to knot, log mu is a random walk (see `Scales.steps`).
    """

    def __init__(self, process: HawkesParams, prior: Prior | None) -> None:
        self._process, p = process, process.parameters["mu"]
        super().__init__(p, prior, process.scales, len(p.shape) - 1)
        if self.blocks and not prior:
            typed = "for each type, by its share of the events: " * bool(process.type_names)
            knots = " for the knots' geometric mean; a random walk between them" * (p.shape[-1] > 1)
            median = f"(1 - n) x {process.scales.rate:.3g} per s"
            self.words = {"mu": f"{typed}LogNormal with median {median} and sigma {MU_SIGMA}{knots}"}

    def default_constants(self, scales: Scales) -> dict[str, Any]:
        variances, types = (
            np.cumsum(np.square([0, *scales.steps_for(len(self.places))]))[self.places],
            self._process.types,
        )
        found = {"mu_rate": scales.rate, "mu_window": scales.window}
        if types.names:  # The share of each type's events that a unit of a pair's branching explains.
            mine, counts = types.target == np.arange(types.count)[:, None], types.counts
            found = found | {"mu_rate": scales.rate * counts / counts.sum()}
            found = found | {"mu_explained": mine * counts[types.source] / counts[types.target]}
        return found | {"mu_steps": np.sqrt(np.diff(variances, prepend=variances[0]))}

    def _median(self, values: Named, data: Named, xp: Any) -> Any:
        branching, tau = self._process.kernel_terms(values, data, xp)
        acting = (branching / (1 + 1.5 * tau / data["mu_window"])).sum(-1)  # Before the close, roughly.
        share = 1 - ((acting[..., None, :] * data["mu_explained"]).sum(-1) if self._process.type_names else acting)
        return (data["mu_rate"] * (share + xp.sqrt(share**2 + 4 * FLOOR**2)) / 2)[..., None]

    def default(self, z: Any, values: Named, data: Named, xp: Any) -> Any:
        walk = xp.cumsum(data["mu_steps"] * z, -1)
        logs = MU_SIGMA * z[..., 0][..., None] + walk - walk.mean(-1, keepdims=True)
        return self._median(values, data, xp) * xp.exp(logs)

    def standardised(self, value: Floats, values: Values) -> Floats:
        logs = np.log(np.maximum(value / self._median(values, {**self._process.data, **self.constants}, np), 0.01))
        steps = np.clip(np.diff(logs) / self.constants["mu_steps"][1:], -3, 3)
        return np.concatenate([logs.mean(-1, keepdims=True) / MU_SIGMA, steps], -1)


class GivenWeights(Layer):
    """The user's priors and fixed values of weights, and of their sums, where `WeightPrior` cannot take them.

    They replace what the earlier layers give, which still decide how a given sum is shared.
    """

    def __init__(self, process: HawkesParams, priors: Named) -> None:
        self._process, kernel, types = process, process.kernel, process.types
        self._own = [
            ParameterPrior(process.parameters[x], priors[x], process.scales, len(types.lead(x)))
            for x in kernel.weights
            if x in priors
        ]
        fixed = {
            name: np.full(process.parameters[name].shape, process.parameters[name].fixed) for name in kernel.weights
        }
        self.constants = process.loose | {f"{name}_kept": np.isnan(value) for name, value in fixed.items()}
        self.constants |= {f"{name}_given": np.nan_to_num(value) for name, value in fixed.items()}
        self._sum = next((name for name in ("n", "excitation") if name in priors), None)
        self.blocks = [block for own in self._own for block in own.blocks]
        self.words = {name: "follows from the weights" for name in ("n", types.total) if self._own}
        self.words |= {name: repr(priors[name]) for name in ("n", "excitation", *kernel.weights) if name in priors}
        self.words |= {
            x: "fixed" for x in ("n", "excitation", *kernel.weights) if not np.isnan(process.fixed.get(x, np.nan)).any()
        }
        self.variant = f"{self._sum} {self._sum == 'n' and types.names and types.absent.tolist()}"
        for own in self._own:
            self.constants |= own.constants
        if self._sum:
            least = kernel.total({name: np.nan_to_num(value) for name, value in fixed.items()})
            least = least if self._sum == types.total else 0.0
            shapes = {x.shape for x in priors[self._sum].arguments.values()}
            if self._sum == "excitation" and shapes - {(), np.shape(least)}:
                raise ValueError(
                    f"The prior of excitation must have one value, or a {types.count} by {types.count} matrix of them. "
                    "Those of fixed entries are not used."
                )
            self.blocks += [Block(f"{self._sum}_free", self._sum, priors[self._sum], np.shape(least), least)]

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        found = {x: values[x] * data[f"{x}_kept"] + data[f"{x}_given"] for x in self._process.kernel.weights}
        for own in self._own:
            found |= own.natural(values, variables, data, xp)
        if self._sum:
            found = self._process.rescaled(found, self._sum, variables[f"{self._sum}_free"], data, xp)
        return self._process.holding(found, data, xp)

    def locate(self, values: Values) -> Values:
        process = self._process
        values |= process.holding(process.kernel.floored(values, LEAST_WEIGHT / 10), process.data, np)
        totals = process.kernel.total(values)
        found = {name: x for own in self._own for name, x in own.locate(values).items()}
        return found | {"n_free": process.types.radius(totals), "excitation_free": totals}


def _kernel_layers(process: HawkesParams, priors: Named) -> list[Layer]:
    kernel, types, parameters, scales, fixed = (
        process.kernel,
        process.types,
        process.parameters,
        process.scales,
        process.fixed,
    )
    shapes = [p for x, p in parameters.items() if kernel.owner.get(x, "branching") not in (x, "branching")]
    # Terms are unlabelled unless the user tells them apart, by fixing a value or by a prior per term.
    labelled = np.zeros(kernel.exponentials, bool)
    if kernel.exponentials:
        for name in set(FREE) & set(fixed):
            labelled |= ~np.isnan(fixed[name]).reshape(-1, len(labelled)).all(0)
        labelled |= "branching" in priors or ("tau" in priors and any(x.ndim for x in priors["tau"].arguments.values()))
    if labelled.any():
        held = np.full(parameters["tau"].shape, parameters["tau"].fixed)[..., labelled]
        shapes.append(replace(parameters["tau"], shape=held.shape, fixed=held))
    layers: list[Layer] = [ParameterPrior(p, priors.get(p.name), scales, len(types.lead(p.name))) for p in shapes]
    own = set(kernel.weights) & set(priors) or set(kernel.weights) & set(fixed) - {"branching"} or types.names
    given = own and {"n", "excitation", *kernel.weights} & {*priors, *fixed}
    taken = ({name: x for name, x in priors.items() if name == "tau"}, {}) if own else (priors, fixed)
    lead = () if types.shared else types.lead(types.total)
    layers.append(WeightPrior(kernel, labelled, lead, scales, *taken, bool(process.latent)))
    layers += [PairPrior(types, scales)] if types.names else []
    return layers + ([GivenWeights(process, priors)] if given else [])


def prior_layers(process: HawkesParams) -> list[Layer]:
    types, parameters, windows = process.types, process.parameters, process.windows
    if types.names and not types.counts.all():
        name = types.names[types.counts.argmin()]
        raise ValueError(f"There are no events of the type {name} to sample from: its priors scale with their number.")
    priors = {
        name: Prior(prior.family, **{key: process.loosely(name, x) for key, x in prior.arguments.items()})
        for name, prior in process.spec.priors.items()
    }
    layers = [*_kernel_layers(process, priors), RatePrior(process, priors.get("mu"))]
    if windows:
        varying, labelled = (
            [parameters[name] for name in process.kernel.parameters],
            set(FREE) & {*priors, *process.fixed},
        )
        layers.append(WindowPrior(varying, types, windows.sizes, dict if labelled else process.ordered))
    others = ["level"] * ("level" in parameters) + [p.name for p in process.baseline.parameters]
    others += [p.name for jump in process.jumps for p in jump.parameters if not jump.prior]
    layers += [ParameterPrior(parameters[x], priors.get(x), process.scales, len(types.lead(x))) for x in others]
    return [
        *layers,
        *(jump.prior for jump in process.jumps if jump.prior),
        *(process.factors.priors if process.factors else ()),
    ]
