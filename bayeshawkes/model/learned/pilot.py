"""A quick fit with a fixed grid of timescales, which all the models of one record share.

The search for sharp features runs on it. Its curvature also scales the learned baseline's coordinates, and gives the
information in Laplace's approximation.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from ...arrays import Floats, Ints, frozen
from ...events import Events
from ...recursion import likelihood
from ...recursion.intervals import cut_intervals
from ...recursion.knot_sums import knot_sums
from ..days import HOUR
from ..scales import timescale_bounds
from .features import Feature, open_stretches
from .walk import Information, Shape, Walk

RATIO, MOST_TERMS = 3.5, 12
MOST_STEPS, TOLERANCE = 20, 0.03
# A size is tried this many times as large and as small; and nearer, once those two lose `SHARP` nats together.
RESIZING, SHARP = 0.5, 4.0
# The first drift over the slowest timescale, without and with `drifting`.
FIRST_DRIFTS = 0.02, 0.3
FIRST_SIZE, LEAST_SIZE, MOST_SIZE = 0.5, 1e-6, 1e6
# The information has its expected value, and the weights' their observed one. This keeps their difference positive.
DAMPING = 0.95


class Terms:
    """The excitation at each event, and its integral, for a unit weight at each timescale of the grid."""

    def __init__(self, events: Events, stretches: Floats, longest: float) -> None:
        fast = min(timescale_bounds(events, longest)[1], longest / 100)
        self.tau = np.geomspace(fast, longest, int(np.clip(np.log(longest / fast) / np.log(RATIO) + 2, 3, MOST_TERMS)))
        self.stretches, self.history = stretches, len(events.history)
        self.times = frozen(np.concatenate([events.history, events.times])) if self.history else events.times
        self.heights, self.integrals = np.empty((len(self.tau), len(events)), np.float32), np.empty(len(self.tau))
        intervals = cut_intervals(stretches, np.empty(0))
        for k, tau in enumerate(self.tau):
            self.heights[k], spent, tails = self.trace(intervals, np.zeros(1), np.ones(1), np.array([tau]))
            self.integrals[k] = spent.sum() + tails.sum()

    def trace(self, intervals: Floats, *inputs: Floats) -> tuple[Floats, Floats, Floats]:
        intensity, spent, tails = likelihood.trace(self.times, None, intervals, *inputs)
        return intensity[self.history :], spent[self.history :], tails


class Expansion:
    """The log-likelihood to second order, in the log-baseline `logs` less the walk's offset, and in the `weights`."""

    def __init__(
        self, walk: Walk, places: tuple[Ints, Floats], logs: Floats, heights: np.ndarray, weights: Floats
    ) -> None:
        self.rates = np.exp(logs + walk.offset)
        total, sums, self.by_term = knot_sums(*places, self.rates, heights, weights)
        expected, self.cross = self.rates * walk.seconds, sums[2:]
        self.loglik = total - expected.sum()
        """Without the excitation's integral."""
        self.share = sums[1].sum() / sums[0].sum() if sums[0].any() else 1.0
        """The baseline's mean share of the intensity, at the events that it causes."""
        totals = np.maximum(expected, sums[0] / 2) * (sums[1] + self.share) / (sums[0] + 1) + 1e-12
        self.information: Information = walk.information(totals)
        self.slopes = sums[0] - expected
        self.score = self.information.times(logs) + self.slopes


def moved(logs: Floats, target: Floats, totals: Floats) -> Floats:
    """A Newton step towards `target`. The likelihood is close to quadratic in the level itself, not in its log."""
    level = (target - logs) @ totals / totals.sum()
    return logs + np.log(np.clip(1 + level, 0.3, 3)) + np.clip(target - logs - level, -1.5, 1.5)


class Pilot:
    """The joint mode of the weights and the baseline, with the walk's `sizes` chosen by their marginal likelihood.

    It starts from an `earlier` fit, or else with no excitation. With `drifting`, it has no term slow enough to
    stand in for a drift.
    """

    fit: Expansion

    def __init__(self, walk: Walk, terms: Terms, earlier: "Pilot | None", drifting: bool) -> None:
        self.walk, self.terms, self.places = walk, terms, walk.places(walk.events.times)
        self._factors = np.full(3, RESIZING)
        self._used = slice(max(np.searchsorted(terms.tau, walk.slow), 1) if drifting else None)
        if earlier is None:
            self.logs, expected = np.zeros(len(walk.knots)), float(max(len(walk.events), 1))
            drift = FIRST_DRIFTS[drifting] * np.sqrt(HOUR / terms.tau[-1])
            self.weights, self.sizes = np.zeros(len(terms.tau)), np.array([drift, FIRST_SIZE, FIRST_SIZE])
        else:
            self.logs = np.interp(walk.knots, earlier.walk.knots, earlier.logs)
            self.weights, self.sizes, expected = (
                earlier.weights,
                earlier.sizes,
                earlier.fit.rates @ earlier.walk.seconds,
            )
        self.logs += np.log(expected / (np.exp(self.logs + walk.offset) @ walk.seconds))
        for _ in range(2 if earlier is None else 0):
            fit = self._expand()
            self.logs = moved(self.logs, self._proposal(fit, self.sizes, excited=False)[1], fit.information.totals)
        for _ in range(MOST_STEPS):
            if self._step() < TOLERANCE:
                break
        self.fit = fit = self._expand()
        rest = fit.loglik - self.weights @ terms.integrals - (fit.score + fit.slopes) @ self.logs / 2
        self.marginal = rest + self._proposal(fit, self.sizes, excited=False)[0]

    def _expand(self) -> Expansion:
        return Expansion(self.walk, self.places, self.logs, self.terms.heights, self.weights)

    def _proposal(self, fit: Expansion, sizes: Floats, excited: bool = True) -> tuple[float, Floats, Floats]:
        """At these sizes: the marginal likelihood up to a constant, the best log-baseline, and the weights' change."""
        information, scores = fit.information, np.vstack([fit.score, fit.cross[: None if excited else 0]])
        x, density = information.solve(
            scores, np.tile(self.walk.steps(sizes), (len(scores), 1)), sizes[[1] * len(scores)]
        )
        marginal = density[0] + (fit.score - information.times(x[0]) / 2) @ x[0]
        if not excited:
            return marginal, x[0], np.zeros(len(self.weights))
        slope = fit.by_term[-1] - self.terms.integrals - fit.cross @ (x[0] - self.logs)
        unit, curvature = np.sqrt(np.diag(fit.by_term) + 1), fit.by_term[:-1] - DAMPING * fit.cross @ x[1:].T
        strengths, directions = np.linalg.eigh(curvature / unit / unit[:, None])
        roots = np.sqrt(np.maximum(np.abs(strengths), 1e-4))
        root = roots[:, None] * directions.T * unit
        change, target = -self.weights, root @ self.weights + (slope / unit) @ directions / roots
        change[self._used] += nnls(root[:, self._used], target, maxiter=1000)[0]
        # No step takes more than most of the baseline's events.
        change *= min(1.0, 0.6 / max(change @ fit.cross.sum(1) / information.totals.sum(), 1e-9))
        return marginal + slope @ change - np.sum((root @ change) ** 2) / 2, x[0] - change @ x[1:], change

    def _step(self) -> float:
        """Newton's step, at the best of the neighbouring sizes. Returns how far the fit moved."""
        fit, before, closed = self._expand(), self.logs, self.walk.variances[1].any()
        best, resized = self._proposal(fit, self.sizes), False
        for which in range(3 if closed else 2):
            gains = []
            for factor in (self._factors[which], 1 / self._factors[which]):
                sizes = (self.sizes * np.where(np.arange(3) == which, factor, 1)).clip(LEAST_SIZE, MOST_SIZE)
                gains.append((other := self._proposal(fit, sizes))[0] - best[0])
                if gains[-1] > 0.05:
                    best, self.sizes, resized = other, sizes, True
                    break
            if max(gains) <= 0.05 and sum(gains) < -SHARP:
                self._factors[which], resized = np.sqrt(self._factors[which]), True
        totals = fit.information.totals
        self.logs, self.weights = moved(before, best[1], totals), self.weights + best[2]
        return np.inf if resized else float(np.sqrt((self.logs - before) ** 2 @ totals / totals.sum()))

    @cached_property
    def residuals(self) -> tuple[Floats, Floats]:
        """The compensator up to each event from the one before, and what each interval leaves at a close."""
        return self.terms.trace(self.walk.intervals, self.fit.rates, self.weights, self.terms.tau)[1:]


class Pilots:
    """Slow excitation and drift can each be a maximum of their own, so there is a pilot for each."""

    def __init__(
        self,
        events: Events,
        knots: Floats,
        features: Sequence[Feature],
        longest: float,
        earlier: "Pilots | None" = None,
    ) -> None:
        stretches = open_stretches(events, features)
        walk = Walk(events, knots, features, stretches, Shape.of(events, features).basis(knots))
        same = earlier is not None and np.array_equal(stretches, earlier.best.terms.stretches)
        terms = earlier.best.terms if earlier and same else Terms(events, stretches, longest)
        self.drifting: Pilot = Pilot(walk, terms, earlier.drifting if earlier else None, drifting=True)
        self.excited = Pilot(walk, terms, None, drifting=False)
        self.best: Pilot = max(self.drifting, self.excited, key=lambda pilot: pilot.marginal)
