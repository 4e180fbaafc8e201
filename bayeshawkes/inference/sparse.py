"""Maximum likelihood with a sparse matrix of excitation. `docs/many-types.md` describes the method.

Given the timescales and the baseline's shape, which all types share, the likelihood is concave and splits by target.
The fit alternates between choosing each target's sources and moving what is shared.
"""

from collections.abc import Iterator
from copy import copy

import numpy as np
import pandas as pd
from scipy.linalg import eig, solve_triangular
from scipy.optimize import minimize, nnls
from scipy.special import binom, chdtrc

from ..arrays import Floats, Ints
from ..model.baselines import node_rates, poisson_rates
from ..model.hawkes.sparse import MEAN, SPARSE, SparseProcess
from ..model.model import Model
from ..model.parameters import Params, reported, rows
from ..recursion.many_types import Decays, Design
from .results import Fit

# The share of false entries among those that are kept; and the chance that any certain entry is false.
FALSE_SHARE = FALSE_CHANCE = 0.05
# The L1 penalty on a weight, in standard deviations of its score; and the most sources that a target tries in a round.
PENALTY, MOST_TRIED = 2.0, 16
# The first round has timescales this far apart, so that it sees an entry at any lag.
RATIO, MOST_TERMS = 6.0, 8
MOST_ROUNDS, MOST_STEPS = 12, 100
# In nats, for one target; and in standard errors, for what is shared.
TOLERANCE, SHARED_TOLERANCE = 1e-5, 0.03
# The log of the baseline's shape stays within this of its start.
SHAPE_RANGE = 20.0
# A weight is faint within so many standard errors of zero.
CLEAR = 2.0
RIDGE = 1e-10


def maximise(heights: Floats, costs: Floats, start: Floats) -> tuple[float, Floats]:
    """The maximum of `log(w @ heights).sum() - w @ costs` over weights that are not negative, and where it is.

    Newton's method, in the number of events that each weight explains.
    """
    costs = np.maximum(costs, 1e-100)
    heights, events = heights / costs[:, None], np.maximum(start * costs, 0.5)
    events *= heights @ (1 / (events @ heights))
    value = np.log(rate := events @ heights).sum() - events.sum()
    for _ in range(MOST_STEPS):
        slopes = heights / rate
        gradient, information = slopes.sum(1) - 1, slopes @ slopes.T
        unit = np.sqrt(information.diagonal() + 1e-3 / len(rate))
        information /= unit * unit[:, None]
        np.fill_diagonal(information, 1 + RIDGE)
        root = np.linalg.cholesky(information)
        target = (events * unit) @ root + solve_triangular(root, gradient / unit, lower=True, check_finite=False)
        step = nnls(root.T, target, maxiter=50 * len(root))[0] / unit - events
        if (promise := gradient @ step) <= 0:
            break
        # No intensity falls to under a tenth, from where the steps back would be small.
        step *= 0.9 / max(-np.min(step @ heights / rate), 0.9)
        while (reached := np.log(rate := (events + step) @ heights).sum() - (events + step).sum()) < value - 1e-9:
            step /= 2
        value, events = reached, events + step
        if promise < TOLERANCE:
            break
    return value, events / costs


def p_value(gain: float, terms: int) -> float:
    """Of a gain in log-likelihood by so many weights, which are zero and cannot be negative.

    This mixture of chi-squares is exact for independent terms, and errs towards zero for those that overlap.
    """
    used = np.arange(1, terms + 1)
    return float(binom(terms, used) @ chdtrc(used, 2 * gain)) / 2**terms if gain > TOLERANCE else 1.0


class Target:
    """One type's likelihood, at its maximum over the sources that are `kept`."""

    def __init__(self, design: Design, start: Floats, penalty: Floats | float = 0.0) -> None:
        self.design, self.terms = design, design.cost_slopes.shape[1]
        self.kept = np.ones(len(design.cost_slopes), bool)
        self.value, self.weights = maximise(design.heights, design.costs + penalty, start)

    @property
    def branching(self) -> Floats:
        return self.weights[1:].reshape(-1, self.terms)

    def keeping(self, kept: np.ndarray) -> "Target":
        other, used = copy(self), np.append(True, np.repeat(kept, self.terms))
        other.kept, other.weights = kept, np.zeros(len(used))
        other.value, other.weights[used] = maximise(
            self.design.heights[used], self.design.costs[used], self.weights[used]
        )
        return other

    def tested(self, source: int) -> tuple[float, "Target"]:
        """The p-value of a source, and the fit without it."""
        other = self.keeping(self.kept & (np.arange(len(self.kept)) != source))
        return p_value(self.value - other.value, self.terms), other

    def pruned(self, levels: Floats) -> tuple["Target", Floats]:
        """Without the sources that fail their test at these levels, the weakest first; and each one's p-value."""
        fit, found = self, np.full(len(self.kept), np.nan)
        while True:
            before = fit
            tests = {source: fit.tested(source) for source in np.flatnonzero(fit.kept).tolist()}
            for source in sorted(tests, key=lambda x: -tests[x][0]):
                found[source], other = tests[source]
                if found[source] > levels[source]:
                    found[source], other = tests[source] if fit is before else fit.tested(source)
                    fit = other if found[source] > levels[source] else fit
            if fit is before:
                return fit, np.where(fit.kept, found, np.nan)

    def slopes(self) -> tuple[Floats, Floats]:
        """The derivatives of each event's log-intensity: in the weights, and in the log of each timescale."""
        rate = self.weights @ self.design.heights
        return self.design.heights / rate, np.einsum("sk,ske->ke", self.branching, self.design.height_slopes) / rate

    def curvature(self) -> tuple[Floats, Floats, Floats]:
        """The weights' covariance, with those at zero held there; how they follow log tau; and its information."""
        (by_weight, by_tau), used = self.slopes(), self.weights > 0
        unit = np.where(used, np.linalg.norm(by_weight, axis=1), np.inf)
        scaled = by_weight / unit[:, None]
        covariance = np.linalg.inv(scaled @ scaled.T + RIDGE * np.eye(len(unit))) / unit / unit[:, None]
        moves = -covariance @ (cross := by_weight @ by_tau.T)
        return covariance, moves, by_tau @ by_tau.T + cross.T @ moves


class Search:
    """The state of a fit. Matrices are by (source, target), and `p_values` is NaN where an entry is left out."""

    def __init__(self, process: SparseProcess, tau: Floats) -> None:
        self.process, layout, events = process, process.layout, process.events
        self.present = np.flatnonzero(counts := process.types.counts)
        self.allowed = ~process.types.absent & np.outer(counts > 0, counts > 0)
        self.p_values = np.where(np.diag(counts) > 0, 1.0, np.nan)
        seen, seconds = layout.tally(events)
        self.mu, self.level = poisson_rates(seen, seconds, events.duration / len(events))
        self.shape_scales = np.sqrt(np.r_[seen.sum(0), seen.sum(1)] / 4 + 1)
        self.shape_free = np.repeat([layout.knots > 1, layout.levels > 1], [layout.knots, layout.levels])
        if process.latent:
            self.mu, self.shape_free = process.latent.pilot.fit.rates, self.shape_free & False
        self.levels = counts / (process.stream.seconds @ self.shape) / 2
        self.restart(tau)

    @property
    def shape(self) -> Floats:
        return node_rates(self.mu, self.level)

    @property
    def kept(self) -> np.ndarray:
        return ~np.isnan(self.p_values)

    def restart(self, tau: Floats) -> "Search":
        """The same entries with other timescales."""
        self.decays, self.levels = Decays(self.process.stream, tau), self.levels.copy()
        self.weights = np.repeat(self.kept[..., None] * 0.5 / len(tau) / self.kept.sum(0).clip(1)[:, None], len(tau), 2)
        for _ in self.targets():
            pass
        return self

    def _target(self, target: int, sources: Ints, penalty: Floats | float = 0.0) -> Target:
        start = np.append(self.levels[target], self.weights[sources, target])
        return Target(self.decays.design(target, sources, self.shape), start, penalty)

    def _keep(self, target: int, sources: Ints, fit: Target) -> None:
        self.levels[target], self.weights[sources, target] = fit.weights[0], fit.branching

    def targets(self) -> Iterator[tuple[int, Ints, Target]]:
        """Fit each target on its sources."""
        self.value, kept = 0.0, self.kept
        for target in self.present.tolist():
            fit = self._target(target, sources := np.flatnonzero(kept[:, target]))
            self._keep(target, sources, fit)
            self.value += fit.value
            yield target, sources, fit

    def select(self) -> None:
        """Admit the entries that survive an L1 penalty, refit without it, and drop those that fail their test.

        The level of the test is Benjamini and Hochberg's, for the number kept so far. The diagonal, which is seldom
        zero, is a family of its own.
        """
        kept, own = self.kept, np.eye(len(self.levels), dtype=bool)
        shares = (min((np.sum(kept & x) + 1) / max(np.sum(self.allowed & x), 1), 1) for x in (own, ~own))
        levels = FALSE_SHARE * np.where(own, *shares)
        scores, noise = self.decays.scores(self.levels, self.shape, self.weights)
        strength = (scores / (noise + 1e-100)).max(-1) * (self.allowed & ~kept)
        for target in self.present.tolist():
            tried = np.argsort(-strength[:, target])[:MOST_TRIED]
            sources = np.union1d(np.flatnonzero(kept[:, target]), tried[strength[tried, target] > PENALTY])
            old = kept[sources, target]
            fit = self._target(target, sources, np.append(0, PENALTY * noise[sources, target] * ~old[:, None]))
            fit = fit if old.all() else fit.keeping(old | fit.branching.any(1))
            fit, self.p_values[sources, target] = fit.pruned(levels[sources, target])
            self._keep(target, sources, fit)

    def tune(self, free: np.ndarray) -> "Search":
        """Move the `free` timescales, and a shape that is not learned, to the maximum over these entries."""
        terms, scales, free = len(free), self.process.scales, np.r_[free, self.shape_free]
        information = sum(fit.curvature()[2] for *_, fit in self.targets())
        unit = np.r_[np.sqrt(np.abs(np.diagonal(information)) + 1), self.shape_scales][free]
        values = np.r_[self.decays.tau, self.mu, self.level]
        start = np.log(values)
        bounds = start[:, None] + [-SHAPE_RANGE, SHAPE_RANGE]
        bounds[:terms] = np.log([scales.shortest, scales.longest])

        def cost(point: Floats) -> tuple[float, Floats]:
            values[free] = np.exp(start[free] + point / unit)
            tau, self.mu, self.level = np.split(values.copy(), [terms, terms + len(self.mu)])
            self.decays, gradient = Decays(self.process.stream, tau), np.zeros(len(values))
            for *_, fit in self.targets():
                gradient[:terms] += fit.slopes()[1].sum(1) - (fit.branching * fit.design.cost_slopes).sum(0)
            if self.shape_free.any():
                by_rate = self.decays.loglik_gradient(np.outer(self.levels, self.shape), self.weights)[1]
                by_node = (self.levels @ by_rate * self.shape).reshape(len(self.level), -1)
                gradient[terms:] = np.r_[by_node.sum(0), by_node.sum(1)]
            return -self.value, -gradient[free] / unit

        if free.any():
            limits, options = (bounds - start[:, None])[free] * unit[:, None], {"gtol": SHARED_TOLERANCE, "ftol": 1e-12}
            cost(minimize(cost, 0 * unit, method="L-BFGS-B", jac=True, bounds=limits, options=options).x)
        return self

    def starts(self, fixed: Floats) -> Iterator[Floats]:
        """Timescales that share out this fit's triggered events evenly; and timescales that span those evenly."""
        logs, triggered = np.log(self.decays.tau), np.einsum("s,stk->k", self.process.types.counts, self.weights) + 1e-9
        shares, places = (np.cumsum(triggered) - triggered / 2) / triggered.sum(), np.arange(0.5, len(fixed))
        even = np.interp(places / len(fixed), [0, 1], np.interp([0.01, 0.99], shares, logs))
        for start in (np.interp(places / len(fixed), shares, logs), even):
            for held in np.log(fixed[~np.isnan(fixed)]):  # A fixed timescale stands in for the nearest.
                start = np.delete(start, np.abs(start - held).argmin())
            tau = fixed.copy()
            tau[np.isnan(fixed)] = np.exp(start)
            yield tau


def _searched(process: SparseProcess, fixed: Floats) -> Search:
    free, scales = np.isnan(fixed), process.scales
    if free.any():
        count = np.clip(np.log(scales.slow / scales.fast) / np.log(RATIO) + 1, 3, MOST_TERMS)
        search = Search(process, np.geomspace(scales.fast, scales.slow, int(count)))
        search.tune(np.zeros(int(count), bool)).select()
        search = max((copy(search).restart(tau).tune(free) for tau in search.starts(fixed)), key=lambda x: x.value)
    else:
        search = Search(process, fixed).tune(free)
    seen = []
    while True:
        seen.append(search.kept.tobytes())
        search.select()
        if search.kept.tobytes() in seen or len(seen) == MOST_ROUNDS:
            return search
        search.tune(free)


def _radius_slopes(matrix: Floats) -> Floats:
    """The derivative of the spectral radius in each entry."""
    roots, left, right = eig(matrix, left=True)
    left, right = (np.abs(x[:, roots.real.argmax()]) for x in (left, right))
    return np.outer(left, right) / max(left @ right, 1e-100) * roots.any()


def is_certain(process: SparseProcess, p_values: Floats) -> np.ndarray:
    """By Bonferroni's bound, over all the entries that the model could have had."""
    return p_values <= FALSE_CHANCE / len(process.types.source)


def _doubtful(weights: Floats, covariance: Floats, certain: np.ndarray, crossing: np.ndarray) -> Floats:
    """How far one target's weights would move without its uncertain entries, and the faint terms of its cross entries.

    A weight cannot be negative, so the noise in those adds up over many entries, where other noise cancels.
    """
    clarity = weights / np.sqrt(covariance.diagonal().reshape(weights.shape) + 1e-300)
    faint = (clarity < np.minimum(CLEAR, clarity.max(1, keepdims=True))) & crossing[:, None]
    faint = ((faint | ~certain[:, None]) & (weights > 0)).ravel()
    return covariance[:, faint] @ np.linalg.solve(covariance[np.ix_(faint, faint)], weights.ravel()[faint])


def _uncertainty(search: Search, params: Params, free: np.ndarray) -> tuple[Params, pd.DataFrame]:
    """Standard errors, and the covariance of the process's `overall` quantities. Terms are in the search's order.

    Given the timescales, the targets are independent. All of them then move with the timescales. The overall
    quantities are also uncertain by what is `_doubtful`.
    """
    process, tau, counts = search.process, search.decays.tau, search.process.types.counts
    terms, alive = np.eye(len(tau)), np.ones(search.weights.shape)
    if process.dead:
        alive -= search.decays.lost() / np.maximum(counts, 1)[:, None, None]
    each = [(target, sources, *fit.curvature()) for target, sources, fit in search.targets()]
    information = np.asarray(sum(x[-1] for x in each))
    unused = free & ~search.weights.any((0, 1))
    inside = free & ~unused & (tau > 1.001 * process.scales.shortest) & (tau < process.scales.longest / 1.001)
    shared = np.linalg.inv(information * np.outer(inside, inside) + RIDGE * terms) * np.outer(inside, inside)
    radius = _radius_slopes(params["excitation"])[..., None] * alive
    levels, branching, excitation = (np.zeros(x.shape) for x in (search.levels, search.weights, search.p_values))
    overall, follows = np.zeros((1 + 2 * len(tau),) * 2), np.vstack([np.zeros((1 + len(tau), len(tau))), terms * tau])
    bias, certain = np.zeros(len(overall)), is_certain(process, search.p_values)
    for target, sources, covariance, moves, _ in each:
        whole = covariance + moves @ shared @ moves.T
        levels[target], branching[sources, target] = whole[0, 0], whole.diagonal()[1:].reshape(-1, len(tau))
        pairs, parts = whole[1:, 1:].reshape((len(sources), len(tau)) * 2), alive[sources, target]
        excitation[sources, target] = np.einsum("sk,sksl,sl->s", parts, pairs, parts)
        slopes = np.vstack([radius[sources, target].ravel(), np.kron(counts[sources] / counts.sum(), terms)])
        overall[: len(slopes), : len(slopes)] += slopes @ covariance[1:, 1:] @ slopes.T
        follows[: len(slopes)] += slopes @ moves[1:]
        doubt = _doubtful(
            search.weights[sources, target], covariance[1:, 1:], certain[sources, target], sources != target
        )
        bias[: len(slopes)] += slopes @ doubt
    overall += follows @ shared @ follows.T + np.outer(bias, bias)
    (n,), mean, tau_errors = np.split(np.sqrt(overall.diagonal()), [1, 1 + len(tau)])
    errors = {"n": n, MEAN: mean, "tau": np.where(unused, np.inf, tau_errors)}
    names = pd.Index(list(rows(errors)))
    errors |= {"excitation": np.sqrt(excitation), "branching": np.sqrt(branching)}
    errors["mu"] = np.outer(np.sqrt(levels), search.mu).reshape(params["mu"].shape)
    if process.layout.nodes > 1:
        errors["mean_mu"] = np.sqrt(levels) * process.mean_rates(search.shape)
    return reported(errors), pd.DataFrame(overall, names, names)


def sparse_maximum(model: Model, process: SparseProcess) -> Fit:
    if held := set(process.fixed) - {"tau"}:
        raise ValueError(f"{SPARSE} can have only tau fixed in a fit, not {min(held)}.")
    fixed = process.fixed.get("tau", np.full(process.kernel.exponentials, np.nan))
    search = _searched(process, fixed)
    order, top = np.argsort(search.decays.tau), search.level[process.layout.tally(process.events)[0].sum(1).argmax()]
    search.decays, search.weights = Decays(process.stream, search.decays.tau[order]), search.weights[..., order]
    search.mu, search.level = search.mu * top, search.level / top
    values = {"mu": np.outer(search.levels, search.mu), "tau": search.decays.tau}
    values["branching"] = process.types.own("branching", search.weights)
    if process.layout.levels > 1:
        values["level"] = np.tile(search.level, (process.types.count, 1))
    params = process.report(values)
    errors = _uncertainty(search, params, np.isnan(fixed)[order])
    return Fit(model, process, "mle", params, *errors, process.loglik(values), p_values=search.p_values)
