"""The prior of a learned log-baseline on its knots: a smooth shape, a random walk, and the features' fixed part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...events import Events
from ...recursion.intervals import END, FROM, LEFT, START, TO, cut_intervals, exposures
from ...recursion.random_walk import transform
from ..baselines import DAILY_FROM, sessions_of
from ..days import DAY, HOUR, open_seconds, traded_hours, wall_seconds
from .features import Feature

SIZES = ("drift", "shape_size", "level_step")
"""The standard deviations of the log-baseline's change over an hour, of its shape, and of its change over a closure."""

# There is a knot for this many events; or, if that is fewer, this many for each root of the events times the days. That
# keeps a step of a market's usual drift about as large as its noise, so that little of it can pass for excitation.
EVENTS_PER_KNOT, KNOTS_PER_ROOT = 25, 2.0
LEAST_KNOTS, MOST_KNOTS, MOST_SEGMENTS = 6, 3000, 1000
# A day that has the events for them gets this many knots, for its shape, in records of up to `MOST_DAYS`.
KNOTS_PER_DAY, MOST_DAYS = 12, 400
# The shape has this many cosines, or with several days to show it, the second number; if there are two knots for each.
COSINES, DAILY_COSINES = 8, 12
# Its exponentials at the open and the close: their time constants in sessions, and their weight.
EDGES, EDGE_WEIGHT = np.array([1 / 40, 1 / 12]), 1.5
SLOW_SHARE = 0.3


def without_sizes(params: Mapping[str, Any]) -> dict[str, Any]:
    """Given the baseline at each knot, the sizes of its prior change nothing."""
    return {name: value for name, value in params.items() if name not in SIZES}


def count_days(events: Events) -> float:
    if events.end - events.start <= DAILY_FROM:
        return 1.0
    return max(events.duration / DAY, len(np.unique((sessions_of(events)[:, 0] - events.start + HOUR) // DAY)))


def _count_knots(total: int, days: float) -> float:
    count = min(total / EVENTS_PER_KNOT, KNOTS_PER_ROOT * np.sqrt(total * days), MOST_KNOTS)
    return max(count, LEAST_KNOTS, min(KNOTS_PER_DAY * min(days, MOST_DAYS), total / 4) * (days > 1))


def place_knots(events: Events) -> Floats:
    """Knots at each open and close, and between them as dense as the root of the rate, which is taken coarsely."""
    count = _count_knots(len(events), days := count_days(events))
    opened = open_seconds(events, events.segments)
    edges = np.linspace(0, opened[-1, 1], int(np.clip(count / 8, 1, KNOTS_PER_DAY * days)) + 1)
    before = np.searchsorted(events.times, np.interp(edges, opened.ravel(), events.segments.ravel()))
    weights = np.append(0, np.cumsum(np.sqrt(np.diff(before) + 1.0)))
    weights *= count / weights[-1]
    few = len(events.segments) <= MOST_SEGMENTS
    spans = np.interp(opened, edges, weights) if few else weights[None, [0, -1]]
    inner = np.concatenate([np.linspace(a, b, max(round(b - a), 1) + 1)[1:-1] for a, b in spans])
    inner = np.interp(np.interp(inner, weights, edges), opened.ravel(), events.segments.ravel())
    return np.union1d(inner, events.segments if few else [events.start, events.end])


def with_features(knots: Floats, features: Sequence[Feature], stretches: Floats) -> Floats:
    """These knots and the features', but for those that have no open time beside them."""
    knots = np.unique(np.concatenate([knots, *(feature.knots for feature in features)]).clip(knots[0], knots[-1]))
    return knots[exposures(cut_intervals(stretches, knots), len(knots)) > 0]


@dataclass(frozen=True)
class Shape:
    """Smooth functions of the time of day, over the `hours` traded; or, with no hours, of the record's open time."""

    events: Events
    hours: tuple[float, float] | None
    count: int
    edges: tuple[bool, bool]
    """Whether it has exponentials at the open, and at the close."""

    @classmethod
    def of(cls, events: Events, features: Sequence[Feature]) -> "Shape":
        knots, hours = _count_knots(len(events), days := count_days(events)), None
        if days > 1 and knots >= 3 * days:
            traded = traded_hours(events, sessions_of(events))
            hours, knots = (traded[0, 0], traded[-1, 1]), knots / days
        kinds, count = {feature.kind for feature in features}, int(min(knots // 2, DAILY_COSINES if hours else COSINES))
        return cls(events, hours, count, (bool(hours) or "open" in kinds, bool(hours) or "close" in kinds))

    def basis(self, times: Floats) -> Floats:
        """(functions, times). Cosine `j` has the height `1 / j**2`, as the integral of a random walk gives it."""
        orders = np.arange(1.0, self.count + 1)[:, None]
        if self.hours is None:
            place = open_seconds(self.events, times) / self.events.duration
        else:
            (first, last), wall = self.hours, wall_seconds(self.events, times, self.events.start) / HOUR
            place = (((wall - (first + last) / 2 + 12) % 24 - 12) / (last - first) + 0.5).clip(0, 1)
            if last - first == 24:
                orders = orders[: self.count // 2 + 1]
                return np.vstack([wave(2 * np.pi * orders * place) / orders**2 for wave in (np.cos, np.sin)]) / 2
        edges = [EDGE_WEIGHT * np.exp(-x / EDGES[:, None]) for x in compress((place, 1 - place), self.edges)]
        return np.vstack([np.sqrt(2) * np.cos(np.pi * orders * place) / orders**2, *edges])


class Walk:
    """`stretches` are the open time. `basis` has the shape's functions at the knots."""

    def __init__(
        self, events: Events, knots: Floats, features: Sequence[Feature], stretches: Floats, basis: Floats
    ) -> None:
        self.events, self.knots, self.basis = events, knots, basis
        self.offset = sum((feature.logs(knots) for feature in features), np.zeros(len(knots)))
        closures = np.diff(np.searchsorted(events.segments[1:, 0], knots, "right"))
        fixed = sum((feature.variances(knots) for feature in features), np.zeros(len(knots) - 1))
        self.variances = np.array([np.diff(open_seconds(events, knots)) / HOUR, closures, fixed])
        """Of each step: per unit of `drift**2`, per unit of `level_step**2`, and from the features."""
        self.intervals = intervals = cut_intervals(stretches, knots)
        lengths, middles = intervals[:, END] - intervals[:, START], (intervals[:, FROM] + intervals[:, TO]) / 2
        sides = (
            np.bincount(intervals[:, LEFT].astype(int), lengths * x, len(knots) - 1) for x in (1 - middles, middles)
        )
        self._after, self._before = sides
        self.seconds = np.append(self._after, 0) + np.append(0, self._before)
        """The integral of each knot's hat function over the open time."""

    @property
    def slow(self) -> float:
        """The drift can stand in for excitation that is slower than this many seconds."""
        return SLOW_SHARE * float(self.seconds.mean())

    def steps(self, sizes: Floats) -> Floats:
        return np.array([sizes[0] ** 2, sizes[2] ** 2, 1.0]) @ self.variances

    def places(self, times: Floats) -> tuple[Ints, Floats]:
        """The knot before each time, and how far on towards the next one it lies."""
        counts = np.diff(np.searchsorted(times, self.knots[1:-1], "right"), prepend=0, append=len(times))
        lefts = np.repeat(np.arange(len(counts)), counts)
        return lefts, ((times - self.knots[lefts]) / np.diff(self.knots)[lefts]).clip(0, 1)

    def information(self, totals: Floats) -> "Information":
        """From each knot's information about its log-rate."""
        densities = totals / np.maximum(self.seconds, 1e-300)
        return Information(
            totals, np.minimum(self._after * densities[:-1], self._before * densities[1:]) / 3, self.basis
        )


@dataclass(frozen=True)
class Information:
    """The tridiagonal information about the log-rates at the knots, by its row sums and its off-diagonal."""

    totals: Floats
    couplings: Floats
    basis: Floats

    def times(self, x: Floats) -> Floats:
        """The product with vectors on the last axis."""
        product, flows = self.totals * x, self.couplings * (x[..., 1:] - x[..., :-1])
        product[..., :-1] += flows
        product[..., 1:] -= flows
        return product

    def centred(self, scores: Floats) -> Floats:
        """Scores that say nothing of the level."""
        return scores - scores.sum(-1, keepdims=True) / self.totals.sum() * self.totals

    @cached_property
    def arrays(self) -> tuple[Floats, Floats]:
        """The `table` and the `gram` of `recursion/random_walk.py`."""
        weighted = self.times(self.basis)
        table = np.vstack([self.totals, np.append(self.couplings, 0), self.basis, weighted])
        return np.ascontiguousarray(table), weighted @ self.basis.T

    def solve(self, scores: Floats, steps: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """For each row of all three: the most probable log-rates, with their level, and their prior's log-density."""
        z = np.zeros((len(scores), len(self.basis) + len(self.totals)))
        x, density, _ = transform(z, self.centred(scores), steps, sizes, *self.arrays)
        return x + scores.sum(-1, keepdims=True) / self.totals.sum(), density
