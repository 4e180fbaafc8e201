"""The likelihood of many types with shared timescales, at a cost per event of types times terms.

An event needs only its own type's intensity. So there is one running sum for each source and term, which all targets
read. The sums are kept in the units of an earlier moment, so that time passes without touching them.
"""

from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..backend.jit import jit
from ..backend.simd import of_width, store, total
from .dead_tables import SWAMPING
from .holes import Holes
from .intervals import END, LEFT, RIGHT, exposures, fraction_at, stretches_of

WIDTH = 8
# The sums get new units after this many timescales, and are then zero below `FAINT`. Their squares stay normal floats.
REACH, FAINT = 200.0, 1e-60

load, filled = of_width(WIDTH)


@jit
def _sweep(
    times: Floats,
    types: Ints,
    visible: Ints,
    opened: Ints,
    nodes: Ints,
    fractions: Floats,
    refunds: Floats,
    shape: Floats,
    rates: Floats,
    weights: Floats,
    tau: Floats,
    by_rate: Floats,
    sums: Floats,
) -> float:
    """The sum of the log-intensities. Its derivatives are added to `by_rate` and `sums[0]`, the latter with refunds.

    Given a `shape` at each node, `sums[1]` and `sums[2]` get each weight's information, with itself and with that.
    """
    terms, vectors, past = len(tau), weights.shape[2] // WIDTH, len(times) - len(fractions)
    state, since, speeds = np.zeros((terms, weights.shape[2])), np.full(terms, -np.inf), 1 / tau
    grown, heights = np.ones(terms), np.empty(terms)
    own, scores, squares, crosses = weights.ravel(), sums[0].ravel(), sums[-2 % len(sums)].ravel(), sums[-1].ravel()
    added, logs = 0, 0.0
    for i in range(len(times)):
        if added < opened[i]:
            state[:], added = 0.0, opened[i]
        for k in range(terms):
            age = (times[i] - since[k]) * speeds[k]
            if age > REACH:
                decay = np.exp(-age)
                for source in range(state.shape[1]):
                    left_over = state[k, source] * decay
                    state[k, source] = left_over if left_over > FAINT else 0.0
                since[k], grown[k], age = times[i], grown[k] * decay, 0.0
            for j in range(added, visible[i]):
                state[k, types[j]] += grown[k] if j == i - 1 else np.exp((times[j] - since[k]) * speeds[k])
            grown[k] = np.exp(age)
            heights[k] = speeds[k] / grown[k]
        added = visible[i]
        row = i - past
        if row < 0:
            continue
        kind, left, right, share = types[i], nodes[row, 0], nodes[row, 1], fractions[row]
        first, excited = kind * terms * vectors, filled(0.0)
        for k in range(terms):
            part = filled(0.0)
            for v in range(k * vectors, (k + 1) * vectors):
                part = load(own, first + v) * load(state, v) + part
            excited = part * heights[k] + excited
        intensity = rates[kind, left] * (1 - share) + rates[kind, right] * share + total(excited)
        logs, inverse = logs + np.log(intensity), 1 / intensity
        by_rate[kind, left] += (1 - share) * inverse
        by_rate[kind, right] += share * inverse
        for k in range(terms):
            factor = heights[k] * (inverse + refunds[k, row] if refunds.size else inverse)
            for v in range(k * vectors, (k + 1) * vectors):
                store(scores, first + v, load(state, v) * factor + load(scores, first + v))
        for k in range(terms if len(shape) else 0):
            base = (shape[left] * (1 - share) + shape[right] * share) * inverse
            for v in range(k * vectors, (k + 1) * vectors):
                slope = load(state, v) * (heights[k] * inverse)
                store(squares, first + v, slope * slope + load(squares, first + v))
                store(crosses, first + v, slope * base + load(crosses, first + v))
    return logs


@jit
def _heights(
    times: Floats, visible: Ints, opened: Ints, causes: Ints, effects: Ints, tau: Floats, found: Floats
) -> None:
    """Fill in (2, terms, effects): what a unit weight on the `causes` adds at each effect, and its slope in log tau."""
    for k in range(len(tau)):
        speed, used, last, plain, lagged = 1 / tau[k], 0, -1, 0.0, 0.0
        for column, i in enumerate(effects):
            while used < len(causes) and causes[used] < visible[i]:
                j = causes[used]
                age = (times[j] - times[last]) * speed
                if last >= opened[j] and age < REACH:
                    decay = np.exp(-age)
                    plain, lagged = plain * decay + 1, (lagged + plain * age) * decay
                else:
                    plain, lagged = 1.0, 0.0
                used, last = used + 1, j
            age = (times[i] - times[last]) * speed
            if last >= opened[i] and age < REACH:
                height = speed * np.exp(-age)
                found[0, k, column], found[1, k, column] = plain * height, (lagged + plain * (age - 1)) * height


class Stream:
    """Increasing `times` of `count` types, history first, on the `intervals` of a baseline with so many `nodes`."""

    def __init__(
        self, times: Floats, types: Ints, count: int, past: int, intervals: Floats, nodes: int, holes: Holes | None
    ) -> None:
        self.times, self.types, self.count, self.past = times, types, count, past
        opens, closes = stretches_of(intervals).T
        segments = np.searchsorted(closes, times).clip(max=len(closes) - 1)
        self.opened = np.searchsorted(segments, segments)
        """The first event of each one's segment."""
        self.visible = np.arange(len(times))
        """Each event is excited by those before this one: the first of its tick, where there is dead time."""
        rows = intervals.T[:, np.searchsorted(intervals[:, END], times[past:]).clip(max=len(intervals) - 1)]
        self.nodes, self.fractions = rows[[LEFT, RIGHT]].T.astype(int, order="C"), fraction_at(rows, times[past:])
        self.seconds = np.tile(exposures(intervals, nodes), (count, 1))
        """Each type's live seconds under each node."""
        self.rests, self.dead, self.constant = np.zeros(len(times)), np.zeros(len(times) * bool(holes)), 0.0
        """Each event makes the share `dead` of its own type's intensity dead, for `rests` seconds."""
        if holes:
            self.rests, hats = holes.rests, holes.hats(nodes)
            self.visible[holes.ties[:-1].astype(int)] = 0
            self.visible = np.maximum.accumulate(self.visible)
            for kind, own in enumerate(self.members):
                before, after = (shares[0] for shares in holes_of(holes, kind).shares)
                self.dead[own], self.constant = (after - before)[own], self.constant + np.log1p(-before[own]).sum()
                self.seconds[kind] -= after @ hats
        self.acting = np.maximum(self.rests, opens[segments] - times), closes[segments] - times
        """The first and the last lag at which each event's excitation counts."""

    @cached_property
    def members(self) -> list[Ints]:
        """The events of each type."""
        ends = np.cumsum(np.bincount(self.types, minlength=self.count))
        return np.split(np.argsort(self.types, kind="stable"), ends[:-1])

    def by_type(self, table: Floats) -> Floats:
        """(type, row): the sums of a table that has a column for each event."""
        return np.column_stack([np.bincount(self.types, row, self.count) for row in table])


def holes_of(holes: Holes, kind: int) -> Holes:
    """Those of one type alone, as type 0. The shares of all the types at once would not fit in memory."""
    own = copy(holes)
    own.types, own.count = np.where(holes.types == kind, 0.0, 1.0), 1
    return own


class Design(NamedTuple):
    """One target's log-likelihood is `log(weights @ heights).sum() - weights @ costs`.

    The first weight is its baseline's level, and the others run by source and term.
    """

    heights: Floats
    costs: Floats
    height_slopes: Floats
    """In the log of each weight's timescale, as are `cost_slopes`; by source, term and event."""
    cost_slopes: Floats


class Decays:
    """A stream at some timescales. Weights are by (source, target, term), and rates by (type, node)."""

    def __init__(self, stream: Stream, tau: Floats) -> None:
        self.stream, self.tau = stream, np.array(tau, float)
        first, last = (lags / self.tau[:, None] for lags in stream.acting)
        early, late = np.exp(-first), np.exp(-np.minimum(last, REACH))
        self.owed = stream.by_type(early - late), stream.by_type(first * early - last * late)
        """The integral of each source's and term's excitation, and its slope in log tau."""
        rests = first[:, stream.past : len(stream.dead)]
        spans = stream.dead[stream.past :] * self.tau[:, None]
        self.refunds = -spans * np.expm1(-rests), -spans * (np.expm1(-rests) + rests * np.exp(-rests))
        """The part of that which is dead after each event, per unit of excitation at that event; and its slope."""

    def _swept(self, rates: Floats, weights: Floats, shape: Floats) -> tuple[float, Floats, Floats]:
        x, count = self.stream, self.stream.count
        padded = np.zeros((count, len(self.tau), -(-count // WIDTH) * WIDTH))
        padded[..., :count] = weights.transpose(1, 2, 0)
        by_rate, sums = np.zeros(rates.shape), np.zeros((3 if len(shape) else 1, *padded.shape))
        events = x.times, x.types, x.visible, x.opened, x.nodes, x.fractions, self.refunds[0]
        logs = _sweep(*events, shape, np.array(rates, order="C"), padded, self.tau, by_rate, sums)
        return logs, by_rate, sums[..., :count].transpose(0, 3, 1, 2)

    @cached_property
    def refunded(self) -> Floats:
        """The events that a unit weight would trigger in its target's dead time."""
        stream = self.stream
        if not len(stream.dead):
            return np.zeros(1)
        weights = np.zeros((stream.count, stream.count, len(self.tau)))
        return self._swept(np.full(stream.seconds.shape, SWAMPING), weights, np.empty(0))[2][0]

    def lost(self) -> Floats:
        """Those, and what it would trigger before its own tick ends."""
        return self.refunded - self.stream.by_type(np.expm1(-self.stream.rests / self.tau[:, None]))[:, None]

    def loglik_gradient(self, rates: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, and its derivatives in the rates and in the weights."""
        logs, by_rate, sums = self._swept(rates, weights, np.empty(0))
        stream, owed = self.stream, self.owed[0][:, None]
        value = logs + stream.constant - np.sum(rates * stream.seconds) - np.sum(weights * (owed - self.refunded))
        return float(value) if np.isfinite(value) else -np.inf, by_rate - stream.seconds, sums[0] - owed

    def scores(self, levels: Floats, shape: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The derivatives in the weights, and their noise once each target's level has taken its part."""
        stream, rates = self.stream, np.outer(levels, shape)
        slopes, squares, crosses = self._swept(rates, weights, shape)[2]
        # The information of a level, from its score: levels * information + weights @ crosses = shape @ seconds.
        information = (stream.seconds @ shape - (weights * crosses).sum((0, 2))) / np.where(levels > 0, levels, np.inf)
        taken = crosses**2 / np.where(information > 0, information, np.inf)[:, None]
        return slopes - self.owed[0][:, None], np.sqrt(np.maximum(squares - taken, 1e-4 * squares))

    def design(self, target: int, sources: Ints, shape: Floats) -> Design:
        stream, own = self.stream, self.stream.members[target]
        rows = (effects := own[np.searchsorted(own, stream.past) :]) - stream.past
        found = np.zeros((len(sources), 2, len(self.tau), len(rows)))
        for source, into in zip(sources, found, strict=True):
            _heights(stream.times, stream.visible, stream.opened, stream.members[source], effects, self.tau, into)
        (heights, slopes), (costs, cost_slopes) = found.swapaxes(0, 1), (x[sources] for x in self.owed)
        if len(stream.dead):
            refunds, refund_slopes = (x[:, rows] for x in self.refunds)
            costs -= (heights * refunds).sum(-1)
            cost_slopes -= (slopes * refunds + heights * refund_slopes).sum(-1)
        left, right = shape[stream.nodes[rows].T]
        heights = np.vstack([left + stream.fractions[rows] * (right - left), *heights])
        return Design(heights, np.append(stream.seconds[target] @ shape, costs), slopes, cost_slopes)
