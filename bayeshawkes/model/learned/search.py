"""The search for sharp features: scan the pilot's residuals, try each kind there, and keep what gains enough."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...events import Events
from ...recursion.intervals import END, OPENS, START, edge_rates
from .features import Feature, open_stretches
from .pilot import Pilot, Pilots
from .trials import Trial, Trials
from .walk import count_days, with_features

# In nats: what a run of residuals needs to be looked at, beyond the log of the number of such runs; a feature, to be
# tried in a new pilot; and, beyond the log of the number of events, among which its time was chosen, to be kept.
SCAN_GAIN, TRIAL_GAIN, KEPT_GAIN = 2.0, 5.0, 2.0
# A feature that ends about as sharply as it begins has a second time to choose, and needs this much more. So does a
# ramp, which is what a cluster that happens to die at once looks like.
SECOND_TIME = 5.0
# The open and the close are tried where the baseline is this many times that at a sixth of the record from them.
EDGE_RISE, EDGE_SHARE, EDGE_GAIN = 1.5, 6, 2.0
ROUNDS, LEAST_RUN, CLEAR_GAIN, MOST_PEAKS = 4, 16, 50.0, 1000
# Each round tries the best few runs of each day. Beyond the limit on features, those that gain the least are dropped.
RUNS_PER_DAY, MOST_FEATURES, EVENTS_PER_FEATURE = 8, 300, 50
# Before any fit, a gap is tried as a halt if it is this many times the third longest of its neighbours.
LONG_GAP, NEIGHBOURS = 10.0, 30


class Run(NamedTuple):
    """Gaps from `first` up to `last` that hold too many events or too few. Gap `i` ends at event `i`."""

    gain: float
    first: int
    last: int
    clock: Floats
    """The events expected up to the start, each event, and the end."""


def _halt(events: Events, gap: int) -> Feature | None:
    """The longest part of this gap that lies in one segment, less an ordinary wait beside each event."""
    times, segments = events.times, events.segments
    before, after = times[gap - 1] if gap else -np.inf, times[gap] if gap < len(times) else np.inf
    near = np.diff(times[max(gap - NEIGHBOURS, 0) : gap + NEIGHBOURS])
    wait, spans = np.median(near) if len(near) else np.inf, segments.clip(before, after)
    start, end = spans[np.diff(spans).argmax()]
    start, end = start + wait * (start == before), end - wait * (end == after)
    return Feature("halt", start, end - start) if end - start > 2 * wait else None


def _long_gaps(events: Events) -> list[Feature]:
    edges = np.sort(np.concatenate([events.times, events.segments.ravel()]), kind="stable")
    gaps = np.diff(edges)
    gaps[np.searchsorted(edges, events.segments[:-1, 1], "right") - 1] = 0
    found = []
    for i in np.argpartition(gaps, -min(len(gaps), MOST_FEATURES))[-MOST_FEATURES:]:
        near = gaps[max(i - NEIGHBOURS, 0) : i + NEIGHBOURS + 1]
        if np.count_nonzero(LONG_GAP * near > gaps[i]) <= 3 < len(near) / 4:
            found.append(_halt(events, int(np.searchsorted(events.times, edges[i], "right"))))
    return list(dict.fromkeys(filter(None, found)))


def _clock(pilot: Pilot) -> Floats:
    """The compensator at the start, at each event, and at the end."""
    (spent, tails), intervals = pilot.residuals, pilot.walk.intervals
    closes, gaps = np.flatnonzero(np.append(intervals[1:, OPENS], 1)), np.concatenate([[0], spent, [0]])
    np.add.at(gaps, 1 + np.searchsorted(pilot.walk.events.times, intervals[closes, END], "right"), tails[closes])
    return np.cumsum(np.maximum(gaps, 1e-12))


def _surprise(count: np.ndarray | int, expected: Floats) -> Floats:
    return count * np.log(count / expected) - count + expected


def _lengths(clock: Floats, least: int) -> Iterator[tuple[int, int, Floats]]:
    """For each length of run: its gaps, the gaps from one run to the next, and each run's length on the clock."""
    for count in (2 ** np.arange(int(np.log2(least)), int(np.log2(max(len(clock) / 4, 1))) + 1)).tolist():
        stride = max(count // 4, 1)
        yield count, stride, clock[count::stride] - clock[:-count:stride]


def _peaks(gains: Floats, count: int, stride: int, clock: Floats) -> Iterator[Run]:
    places = np.flatnonzero(gains > SCAN_GAIN + np.log(len(clock) / count))
    for i in places[np.argsort(-gains[places])[:MOST_PEAKS]].tolist():
        yield Run(float(gains[i]), i * stride, i * stride + count, clock)


def _surprises(pilot: Pilot) -> Iterator[Run]:
    """Runs with more events than the pilot expects, or with fewer."""
    for count, stride, expected in _lengths(clock := _clock(pilot), 1):
        yield from _peaks(
            _surprise(count, expected) * ((expected > count) | (count >= LEAST_RUN)), count, stride, clock
        )


def _jumps(pilot: Pilot) -> Iterator[Run]:
    """Runs whose pace differs more from that of the run before than noise and drift allow.

    The pilot's baseline has seen both sides of a step, and has smoothed it out of the residuals.
    """
    walk, times = pilot.walk, pilot.walk.events.times
    areas = np.cumsum(
        np.diff(walk.intervals[:, [START, END]])[:, 0] * edge_rates(walk.intervals, np.exp(walk.offset)).mean(1)
    )
    clock = np.interp(times, walk.intervals[:, [START, END]].ravel(), np.append(0, areas.repeat(2)[:-1]))
    clock = np.concatenate([[0], clock, areas[-1:]]) / areas[-1] * len(times) + 1e-9 * np.arange(len(times) + 2)
    walked = np.interp(times, walk.knots, np.append(0, np.cumsum(walk.steps(pilot.sizes))))
    dispersion, walked = 1 / max(1 - pilot.weights.sum(), 0.05) ** 2, np.pad(walked, 1, "edge")
    for (count, stride, lengths), (*_, drifts) in zip(
        _lengths(clock, LEAST_RUN), _lengths(walked, LEAST_RUN), strict=True
    ):
        apart = count // stride
        variances = 2 * dispersion / count + (drifts[apart:] + drifts[:-apart]) / 3
        gains = np.log(lengths[apart:] / lengths[:-apart]) ** 2 / (2 * variances)
        yield from _peaks(np.append(np.zeros(apart), gains), count, stride, clock)


def _runs(pilots: Pilots, tried: Sequence[Run], most: int) -> list[Run]:
    """The most surprising runs that do not overlap each other, nor one that was `tried` and is as surprising."""
    runs: list[Run] = []
    found = chain(_surprises(pilots.drifting), _surprises(pilots.excited), _jumps(pilots.drifting))
    for run in sorted(found, key=lambda run: -run.gain):
        others = runs + [other for other in tried if other.gain > run.gain - TRIAL_GAIN]
        if all(run.last <= other.first or run.first >= other.last for other in others):
            runs.append(run)
        if len(runs) == most:
            break
    return runs


def _edges(run: Run) -> tuple[int, int]:
    """The run's ends, each moved to the event at which the pace of the events changes most clearly."""
    count, ends, clock = run.last - run.first, [run.first, run.last], run.clock
    for side in (0, 1):
        low = max(ends[0] - count, 0) if side == 0 else ends[0]
        high = ends[1] if side == 0 else min(ends[1] + count, len(clock) - 1)
        if len(places := np.arange(low + 1, high)) > 1:
            gains = _surprise(places - low, clock[places] - clock[low])
            gains += _surprise(high - places, clock[high] - clock[places])
            outermost = (low == 0, high == len(clock) - 1)[side]
            whole = _surprise(high - low, clock[high] - clock[low]) + 2.0
            ends[side] = (low, high)[side] if outermost and gains.max() < whole else int(places[gains.argmax()])
    return ends[0], ends[1]


def _best_at(trials: Trials, run: Run, others: Sequence[Feature]) -> Trial | None:
    events, clock, (first, last) = trials.events, run.clock, _edges(run)
    found = []
    if clock[run.last] - clock[run.first] > run.last - run.first:
        halt = _halt(events, run.first + int(np.diff(clock[run.first : run.last + 1]).argmax()))
        found += [trials.tried(halt, others)] if halt else []
    if run.last - run.first >= LEAST_RUN and last > first:
        found += trials.between(first - 1, last - 1, others)
    return max(found, key=lambda trial: trial.merit, default=None)


class FeatureSearch:
    """`base` has the knots without any feature, and `longest` is the cap on timescales."""

    def __init__(self, events: Events, base: Floats, longest: float) -> None:
        self.events, self.base, self.longest = events, base, longest

    def _fitted(self, features: Sequence[Feature], earlier: Pilots | None) -> Pilots:
        knots = with_features(self.base, features, open_stretches(self.events, features))
        return Pilots(self.events, knots, features, self.longest, earlier)

    def _trials(self, pilot: Pilot) -> Trials:
        return Trials(pilot, self.base, self.longest)

    def _needed(self, feature: Feature) -> float:
        slow = feature.kind == "burst" and feature.duration > self.events.duration / len(self.base) / 4
        return np.log(len(self.events) + 1) + KEPT_GAIN + SECOND_TIME * (not slow and feature.kind != "step")

    def _candidates(self, features: list[Feature], pilots: Pilots) -> tuple[dict[Feature, float], Pilots]:
        """These and further features, best first, with what each gains beyond its need; and the pilots with them all.

        Slow excitation hides a feature from its trial, so those are made under the pilot that has none.
        """
        tried, margins, first = list[Run](), dict[Feature, float](), None if features else pilots
        most = min(MOST_FEATURES, 2 + len(self.events) // EVENTS_PER_FEATURE)
        for _ in range(ROUNDS):
            trials, count = self._trials(pilots.drifting), len(features)
            for run in _runs(pilots, tried, min(int(RUNS_PER_DAY * count_days(self.events)), most)):
                if (best := _best_at(trials, run, features)) and best.gain > TRIAL_GAIN:
                    features.append(best.feature)
                else:
                    tried.append(run)
            if not features:
                break
            if not (settled := len(features) == count):
                trials = self._trials((pilots := self._fitted(features, pilots)).drifting)
            margins = {}
            for feature in list(features):
                features.remove(feature)
                if (trial := trials.polished(feature, features)).gain > TRIAL_GAIN:
                    features.append(trial.feature)
                    margins[trial.feature] = trial.gain - self._needed(trial.feature)
            if first and max(margins.values(), default=0) <= 0:
                return {}, first
            features = sorted(margins, key=lambda feature: -margins[feature])[:most]
            pilots = self._fitted(features, pilots)
            if settled:
                break
        return {feature: margins[feature] for feature in features}, pilots

    def _confirmed(self, margins: dict[Feature, float], pilots: Pilots) -> tuple[list[Feature], Pilots]:
        """A kernel that was fitted with a feature favours it, so the doubtful ones must also beat a pilot without."""
        kept, sure = ([x for x, margin in margins.items() if margin > least] for least in (0, CLEAR_GAIN))
        pilots = pilots if len(kept) == len(margins) else self._fitted(kept, pilots)
        without = pilots if kept == sure else self._fitted(sure, pilots)
        while kept != sure and pilots.best.marginal - without.best.marginal < sum(map(self._needed, kept[len(sure) :])):
            kept = kept[: (len(kept) + len(sure)) // 2]
            pilots = without if kept == sure else self._fitted(kept, pilots)
        return kept, pilots

    def _edges(self, pilot: Pilot) -> list[Feature]:
        """The open and the close, where this pilot's baseline is high, with the sizes that it gives them."""
        knots, rates, length = pilot.walk.knots, pilot.fit.rates, (self.events.end - self.events.start) / EDGE_SHARE
        edges = {"open": (self.events.start, length), "close": (self.events.end, -length)}
        sizes = {kind: np.divide(*np.interp([time, time + way], knots, rates)) for kind, (time, way) in edges.items()}
        return [Feature(kind, edges[kind][0], length, size) for kind, size in sizes.items() if size > EDGE_RISE]

    def _with_edges(self, features: list[Feature], pilots: Pilots) -> tuple[list[Feature], Pilots]:
        """An open and a close may be too slow for a scan to show. The shape of several days always has them."""
        if count_days(self.events) > 1 or not (edges := self._edges(pilots.drifting)):
            return features, pilots
        sharp = self._fitted(features + edges, pilots)
        if sharp.best.marginal - pilots.best.marginal < EDGE_GAIN:
            return features, pilots
        sized = {edge.kind: edge for edge in edges + self._edges(sharp.best)}
        return features + [sized[edge.kind] for edge in edges], sharp

    def run(self) -> tuple[list[Feature], Pilot]:
        """The features, by time, and the pilot that has them."""
        halts = _long_gaps(self.events)
        features, pilots = self._with_edges(*self._confirmed(*self._candidates(halts, self._fitted(halts, None))))
        return sorted(features, key=lambda feature: feature.time), pilots.best
