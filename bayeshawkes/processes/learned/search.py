"""The search for sharp features: scan the pilot's residuals, try each kind of feature there, and keep what gains enough."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...events import Events
from ...recursion.pieces import END, OPENS
from ..days import HOUR
from .features import Feature, open_stretches
from .pilot import Pilot, Terms
from .trials import Trial, Trials
from .walk import Shape, Walk, count_days, with_features

# In nats: what a run of residuals needs to be looked at, beyond the log of the number of such runs; a feature, to be tried
# in a new pilot; and, beyond the log of the number of events, among which its time was chosen, to be kept.
SCAN_GAIN, TRIAL_GAIN, KEPT_GAIN = 2.0, 5.0, 3.0
# A feature that ends as sharply as it begins has a second time to choose, and needs this much more.
SECOND_TIME = dict.fromkeys(("plateau", "auction", "halt"), 3.0)
FIRST_DRIFTS = (0.02, 0.3)
ROUNDS, LEAST_RUN, CLEAR = 4, 16, 4.0
# Each round tries the best few runs of each day. Beyond the limit on features, those that gain the least are dropped.
RUNS_PER_DAY, MOST_FEATURES, EVENTS_PER_FEATURE = 8, 300, 50
# Before any fit, a gap is tried as a halt if it is this many times the third longest of its neighbours.
LONG_GAP, NEIGHBOURS = 10.0, 30


class Run(NamedTuple):
    """Gaps from `first` up to `last` that hold too many events or too few. Gap `i` ends at event `i`."""

    gain: float
    first: int
    last: int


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
    (spent, tails), pieces = pilot.residuals, pilot.walk.pieces
    closes, gaps = np.flatnonzero(np.append(pieces[1:, OPENS], 1)), np.concatenate([[0], spent, [0]])
    np.add.at(gaps, 1 + np.searchsorted(pilot.walk.events.times, pieces[closes, END], "right"), tails[closes])
    return np.cumsum(np.maximum(gaps, 1e-12))


def _surprise(count: Floats | int, expected: Floats) -> Floats:
    return count * np.log(count / expected) - count + expected


def _runs(clock: Floats, most: int) -> list[Run]:
    """The most surprising runs that do not overlap: against the fit, or against as many gaps before them."""
    found = []
    for count in 2 ** np.arange(int(np.log2(max(len(clock) / 4, 1))) + 1):
        stride = max(count // 4, 1)
        expected, apart = clock[count::stride] - clock[:-count:stride], count // stride
        gains = np.where(expected > count, _surprise(count, expected), 0) if count < LEAST_RUN else None
        if gains is None:
            both = (expected[apart:] + expected[:-apart]) ** 2 / (4 * expected[apart:] * expected[:-apart])
            gains = np.maximum(_surprise(count, expected), np.append(np.zeros(apart), count * np.log(both)))
        places = np.flatnonzero(gains > SCAN_GAIN + np.log(len(clock) / count))
        places = places[np.argsort(-gains[places])[: 20 * most]]
        found += [Run(gains[i], int(i * stride), int(i * stride + count)) for i in places]
    runs: list[Run] = []
    for run in sorted(found, reverse=True):
        if len(runs) < most and all(run.last <= other.first or run.first >= other.last for other in runs):
            runs.append(run)
    return runs


def _edges(clock: Floats, run: Run) -> tuple[int, int]:
    """The run's ends, each moved to the event at which the pace of the events changes most clearly."""
    count, ends = run.last - run.first, [run.first, run.last]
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


def _best_at(trials: Trials, clock: Floats, run: Run, others: Sequence[Feature]) -> Trial | None:
    events, (first, last) = trials.events, _edges(clock, run)
    found = []
    if clock[run.last] - clock[run.first] > run.last - run.first:
        halt = _halt(events, run.first + int(np.diff(clock[run.first : run.last + 1]).argmax()))
        found += [trials.tried(halt, others)] if halt else []
    if run.last - run.first >= LEAST_RUN and last > first:
        found += trials.between(first - 1, last - 1, others)
    return max(found, key=lambda trial: trial.merit, default=None)


def fit_pilot(events: Events, knots: Floats, features: Sequence[Feature], longest: float, earlier: Pilot | None) -> Pilot:
    stretches = open_stretches(events, features)
    walk = Walk(events, knots, features, stretches, Shape.of(events).basis(knots))
    same = earlier is not None and np.array_equal(stretches, earlier.terms.stretches)
    terms = earlier.terms if earlier and same else Terms(events, stretches, longest)
    if earlier:
        return Pilot(walk, terms, earlier)
    # Slow excitation and drift can each be a maximum of their own.
    pilots = [Pilot(walk, terms, drift=size * np.sqrt(HOUR / longest)) for size in FIRST_DRIFTS]
    return max(pilots, key=lambda pilot: pilot.marginal)


def find_features(events: Events, base: Floats, longest: float) -> tuple[list[Feature], Pilot]:
    """The features, by time, and the pilot that has them. `base` has the knots without any."""

    def fitted(features: Sequence[Feature], earlier: Pilot | None) -> Pilot:
        knots = with_features(base, features, open_stretches(events, features))
        return fit_pilot(events, knots, features, longest, earlier)

    features, tried, gains = _long_gaps(events), set[tuple[int, int]](), dict[Feature, float]()
    most, needed = min(MOST_FEATURES, 2 + len(events) // EVENTS_PER_FEATURE), np.log(len(events) + 1) + KEPT_GAIN
    pilot = plain = fitted(features, None)
    for _ in range(ROUNDS):
        trials, clock, count = Trials(pilot, base, longest), _clock(pilot), len(features)
        for run in _runs(clock, min(int(RUNS_PER_DAY * count_days(events)), most)):
            if run[1:] not in tried and (best := _best_at(trials, clock, run, features)) and best.gain > TRIAL_GAIN:
                features.append(best.feature)
            tried.add(run[1:])
        if len(features) > count:
            trials = Trials(pilot := fitted(features, pilot), base, longest)
        elif not features:
            break
        settled, gains = len(features) == count, {}
        for feature in list(features):
            features.remove(feature)
            if (trial := trials.polished(feature, features)).gain > TRIAL_GAIN:
                features.append(trial.feature)
                gains[trial.feature] = trial.gain
        features = sorted(gains, key=gains.__getitem__)[-most:]
        pilot = fitted(features, pilot)
        if settled or max(gains.values(), default=0) < needed:
            break
    # A kernel fitted with a feature favours it, and one fitted without it does the opposite. The truth is halfway.
    kept = [feature for feature in features if gains[feature] > CLEAR * needed]
    if len(kept) < len(features):
        pilot = plain if not kept and not plain.walk.variances[2].any() else fitted(kept, pilot)
        trials, count = Trials(pilot, base, longest), len(kept)
        for feature in reversed(features[: len(features) - count]):
            least = needed + SECOND_TIME.get(feature.kind, 0)
            if gains[feature] > least and (gains[feature] + trials.tried(feature, kept).gain) / 2 > least:
                kept.append(feature)
        pilot = pilot if len(kept) == count else fitted(kept, pilot)
    return sorted(kept, key=lambda feature: feature.time), pilot
