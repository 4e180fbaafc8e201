"""The prior of one kernel's weights and free timescales, and the coordinates that NUTS samples them in."""

from typing import Any

import numpy as np

from ...arrays import Floats
from ..coordinates import DRAWS, Block, Layer
from ..distributions import STANDARD, Prior
from ..jacobi import TimescaleMap, jacobi, log_ensemble, spectrum
from ..parameters import Named, Values
from ..priors import timescale_words
from ..scales import Scales
from .terms import Terms

# Mean 1, and mass near 0, so that data with no excitation gives a small n and not just an upper limit.
N_SHAPE = N_RATE = 0.5
N_PRIOR = Prior("Gamma", alpha=N_SHAPE, beta=N_RATE)
# Beside a learned baseline, a slow term's weight is far less sure than a fast one's, and would drag the Jacobi matrix's
# first entries along a thin, curved ridge. So the matrix is that of the weights over `1 + tau / scale`, where the scale
# is this many mean gaps. That changes the coordinates, and not the prior.
TILT_GAPS = 2.0
LEAST_WEIGHT = 1e-3


class WeightPrior(Layer):
    """`n` is shared, by stick-breaking, among the parametric parts, the `labelled` exponentials and the others.

    The labelled ones get their timescales from an earlier layer, and the others from a Jacobi matrix. `fixed` may hold
    `n` and the labelled `branching`. `lead` is the shape of independent copies.
    """

    def __init__(
        self,
        kernel: Terms,
        labelled: np.ndarray,
        lead: tuple[int, ...],
        scales: Scales,
        priors: Named,
        fixed: Named,
        learned: bool,
    ) -> None:
        self._parts, self._labelled, self._lead = [part.weight for part in kernel.parts], labelled, lead
        order, held = np.argsort(np.argsort(~labelled, kind="stable")), fixed.get("branching", np.nan + labelled)
        self._order = order.tolist() if np.any(np.diff(order) < 0) else None
        self._count, self._sharing, self._committed = int(np.sum(~labelled)), np.isnan(held[labelled]), np.nansum(held)
        self._tilted = learned and self._count > 1 and not (labelled.any() or self._parts or "n" in {*priors, *fixed})
        self._tau = None
        self.constants = constants = dict[str, Any]({"tilt_rate": scales.rate / TILT_GAPS} if self._tilted else {})
        constants |= {} if self._sharing.all() else {"branching_fixed": np.nan_to_num(held[labelled])}
        self.variant, self.blocks = f"{self._parts} {self._sharing.tolist()} {self._count > 0} {self._order}", []

        # Each parametric part, and all exponentials together, take a uniform share; each exponential, a Dirichlet(1/2).
        halves = np.array([0.5] * int(self._sharing.sum()) + [self._count / 2] * (self._count > 0))
        sticks = [(1.0, float(later)) for later in range(len(self._parts) + bool(len(halves)) - 1, 0, -1)]
        sticks += zip(halves[:-1].tolist(), (halves.sum() - np.cumsum(halves))[:-1].tolist(), strict=True)
        self._sticks, prior = len(sticks), priors.get("n", N_PRIOR)
        if "n" in fixed or not (self._parts or len(halves)):
            constants["n_fixed"] = fixed.get("n", self._committed)
        else:
            self.blocks.append(Block("mass", "n", prior, lead, self._committed))
        self.blocks += [
            Block(f"stick_{i}", "shares", Prior("Beta", alpha=a, beta=b), lead) for i, (a, b) in enumerate(sticks)
        ]
        shares = "n times Dirichlet(1/2) shares" + " of a uniform part" * bool(self._parts)
        self.words = dict.fromkeys(self._parts, "a uniform share of n")
        self.words |= {"n": "fixed" if "n_fixed" in constants else repr(prior)}
        self.words |= {"branching": shares if len(halves) else "fixed"}
        if not self._count:
            return
        limits = scales.shortest, scales.longest
        if "tau" in priors:  # It takes the place of the eigenvalues' own.
            self._tau = Block("tau", "tau", priors["tau"], (), *limits)
            limits = float(self._tau.limits[0]), float(self._tau.limits[1])
            constants |= {f"tau_prior_{key}": value for key, value in priors["tau"].arguments.items()}
            self.variant += priors["tau"].family
        constants |= TimescaleMap.within(*limits, scales, self._count).data("jacobi")
        squares, behind = (
            Prior("Gamma", alpha=np.arange(self._count - 1, 0, -1) / 2, beta=1),
            "" if self._tau else "tau",
        )
        self.blocks.append(Block("jacobi_diagonal", behind, STANDARD, (*lead, self._count)))
        self.blocks.append(Block("jacobi_squares", behind, squares, (*lead, self._count - 1)))
        self.words["tau"] = timescale_words(priors.get("tau"), scales, ", repelling each other" * (self._count > 1))

    def _spectrum(self, variables: Named, data: Named, xp: Any) -> tuple[Any, Any, Any]:
        """The eigenvalues, their shares, and their timescales."""
        x, shares = spectrum(variables["jacobi_diagonal"], xp.sqrt(variables["jacobi_squares"]), xp)
        return x, shares, TimescaleMap.named("jacobi", data).tau(x, xp)

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        zero = np.zeros(variables[DRAWS])
        rest = data["n_fixed"] + zero if "n_fixed" in self.constants else variables["mass"]
        rest, masses = rest if self._sharing.all() else rest - data["branching_fixed"].sum(), []
        for i in range(self._sticks):
            masses.append(rest * variables[f"stick_{i}"])
            rest = rest - masses[-1]
        masses.append(rest)
        found = {name: masses.pop(0) for name in self._parts}
        weights = [masses.pop(0) if x else data["branching_fixed"][i] + zero for i, x in enumerate(self._sharing)]
        terms = {"branching": [x[..., None] for x in weights], "tau": [values["tau"]] if weights else []}
        if self._count:
            _, shares, tau = self._spectrum(variables, data, xp)
            shares = shares * (1 + tau * data["tilt_rate"]) if self._tilted else shares
            terms["branching"].append(masses.pop(0)[..., None] * shares)
            terms["tau"].append(variables.get("tau_drawn", tau))
        whole = {name: xp.concatenate(parts, -1) for name, parts in terms.items() if parts}
        return found | {name: x[..., self._order] if self._order else x for name, x in whole.items()}

    def draw(self, values: Named, variables: Named, data: Named, rng: np.random.Generator) -> Values:
        drawn = {"tau_drawn": self._tau.quantile(rng.random(variables["jacobi_diagonal"].shape))} if self._tau else {}
        return self.natural(values, {**variables, **drawn}, {**data, "tilt_rate": 0.0}, np)

    def _located(self, weights: list[Floats], branching: Floats, tau: Floats) -> dict[str, Any]:
        """The variables of one copy. A term with no weight is infinitely far away in these coordinates."""
        branching, free = (
            np.maximum(branching, LEAST_WEIGHT) / (1 + tau * self.constants.get("tilt_rate", 0)),
            ~self._labelled,
        )
        masses = [
            *np.maximum(weights, LEAST_WEIGHT),
            *branching[~free][self._sharing],
            *[branching[free].sum()] * bool(self._count),
        ]
        variables = {f"stick_{i}": mass / sum(masses[i:]) for i, mass in enumerate(masses)}
        if self._count:
            x = TimescaleMap.named("jacobi", self.constants).eigenvalue(tau[free])
            variables["jacobi_diagonal"], offdiagonal = jacobi(x, branching[free])
            variables["jacobi_squares"] = np.maximum(offdiagonal, 1e-4 if self._tilted else 0.01) ** 2
        return variables | {"mass": self._committed + sum(masses)}

    def locate(self, values: Values) -> Values:
        terms = [values[x] if len(self._labelled) else np.empty((*self._lead, 0)) for x in ("branching", "tau")]
        each = [
            self._located([values[name][i] for name in self._parts], terms[0][i], terms[1][i])
            for i in np.ndindex(self._lead)
        ]
        values |= {"tau": terms[1][..., self._labelled]} if len(self._labelled) else {}
        return {block.name: np.reshape([one[block.name] for one in each], block.shape) for block in self.blocks}

    def corrections(self, values: Named, variables: Named, data: Named, xp: Any) -> list[tuple[str, Any]]:
        if not self._count:
            return []
        (x, shares, tau), found = self._spectrum(variables, data, xp), []
        if self._tilted:  # The log of the default prior's density over the blocks' own.
            tilts = 1 + tau * data["tilt_rate"]
            ratio, mass = (shares * tilts).sum(-1), variables["mass"]
            change = (N_SHAPE - x.shape[-1] / 2) * xp.log(ratio) - N_RATE * mass * (ratio - 1)
            found.append(("n", change + xp.log(tilts).sum(-1) / 2))
        if xp is np:  # The last square's density is unbounded at zero; that of its log is not.
            return [
                *found,
                ("tau", self._tau.prior.scipy("logpdf", tau) if self._tau else np.log(variables["jacobi_squares"])),
            ]
        if self._tau:
            import pymc as pm

            prior = self._tau.prior
            wanted = getattr(pm, prior.family).dist(**{key: data[f"tau_prior_{key}"] for key in prior.arguments})
            slopes = TimescaleMap.named("jacobi", data).log_slope(x)
            found += [("tau", pm.logp(wanted, tau) + slopes), ("tau", -log_ensemble(x))]
        return found
