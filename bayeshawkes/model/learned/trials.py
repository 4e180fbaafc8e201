"""What a sharp feature gains, and which time, duration and size gain the most.

A gain is a ratio of marginal likelihoods on the knots nearby, with the shape and the drift integrated out, under the
pilot's kernel. That kernel explains the clusters of a process near criticality, so they gain nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...recursion import likelihood
from ...recursion.intervals import cut_intervals
from ..days import open_seconds
from .features import LAGS, PARAMETERS, Feature, open_stretches
from .pilot import Expansion, Pilot, moved
from .walk import Walk, with_features

NEARBY_KNOTS, FULL_STEPS, MOST_STEPS, FORGOTTEN = 8, 6, 30, 8.0
# A jump moves by at most this many events at a time, and to an open or a close that is within the second number.
MOVED_EVENTS, EDGE_EVENTS = 64, 3
MOST_SIZE, AUCTION_SIZE, LEAST_RISE = 1e9, 10.0, 1.2
# A first guess is tried with a slower decay if it gains the first of these, and is refined if it then gains the second.
HOPELESS, PROMISING = -3.0, 3.0
LEAST_EVENTS = 20
ONE = np.ones(1)

type Guess = tuple[str, float, float, float]


class Local(NamedTuple):
    """A fit to the events from `first` on that lie among a few knots. `logs` leave out the walk's offset."""

    marginal: float
    walk: Walk
    logs: Floats
    first: int
    excitation: Floats


class Trial(NamedTuple):
    gain: float
    feature: Feature
    local: Local

    @property
    def merit(self) -> float:
        return self.gain - PARAMETERS[self.feature.kind]


class Trials:
    def __init__(self, pilot: Pilot, base: Floats, longest: float) -> None:
        self.pilot, self.base, self.longest, self.events = pilot, base, longest, pilot.walk.events
        self._fits: dict[tuple, Local] = {}
        self._excitations: dict[bytes, tuple[Floats, float]] = {}

    def _excitation(self, first: int, last: int, since: float, stretches: Floats) -> tuple[Floats, float]:
        """At these events, and its integral over the stretches. The events after `since` excite the first stretch."""
        if (key := stretches.tobytes()) not in self._excitations:
            terms, used = self.pilot.terms, self.pilot.weights > 0
            weights, tau = self.pilot.weights[used], terms.tau[used]
            opening = np.searchsorted(terms.times, max(since, stretches[0, 0] - FORGOTTEN * tau.max(initial=0)))
            times = terms.times[min(opening, first + terms.history) : last + terms.history]
            found = likelihood.trace(times, None, cut_intervals(stretches, np.empty(0)), np.zeros(1), weights, tau)
            self._excitations[key] = found[0][len(times) - (last - first) :], found[1].sum() + found[2].sum()
        return self._excitations[key]

    def _fit(self, features: Sequence[Feature], low: int, high: int) -> Local:
        """The baseline between two of the base knots."""
        base, pilot, times = self.base[low : high + 1], self.pilot, self.events.times
        features = [x for x in features if x.knots[0] < base[-1] and x.knots[-1] > base[0]]
        if (key := (low, high, *features)) in self._fits:
            return self._fits[key]
        whole = open_stretches(self.events, features)
        inside = np.flatnonzero((whole[:, 1] > base[0]) & (whole[:, 0] < base[-1]))
        stretches = whole[inside].clip(base[0], base[-1])
        first, last = np.searchsorted(times, stretches[0, 0]), np.searchsorted(times, stretches[-1, 1], "right")
        excitation, integral = self._excitation(first, last, whole[inside[0], 0] if inside[0] else -np.inf, stretches)
        knots = with_features(base, features, stretches)
        lefts, fractions = pilot.walk.places(knots)
        basis = pilot.walk.basis[:, lefts] * (1 - fractions) + pilot.walk.basis[:, lefts + 1] * fractions
        walk = Walk(self.events, knots, features, stretches, basis)
        places, steps = walk.places(times[first:last]), walk.steps(pilot.sizes)[None]
        expected = np.interp(knots, pilot.walk.knots, pilot.fit.rates) @ walk.seconds
        logs, heights = np.full(len(knots), np.log(expected / (np.exp(walk.offset) @ walk.seconds))), excitation[None]
        for step in range(MOST_STEPS):
            fit = Expansion(walk, places, logs, heights, ONE)
            (target,), (density,) = fit.information.solve(fit.score[None], steps, pilot.sizes[1:2])
            move, totals = target - logs, fit.information.totals
            bend = move @ fit.information.times(move)
            if bend < 0.5:
                break
            # Where a few events have all the baseline, full steps can go to and fro for ever.
            logs = moved(logs, logs + move * min(1, FULL_STEPS / (step + 1)), totals)
        marginal = fit.loglik + fit.slopes @ move - bend / 2 + density - integral
        self._fits[key] = Local(marginal if bend < 5 else np.nan, walk, target, int(first), excitation)
        return self._fits[key]

    def tried(self, feature: Feature, others: Sequence[Feature]) -> Trial:
        low, high = np.searchsorted(self.base, feature.knots[[0, -1]]) // NEARBY_KNOTS * NEARBY_KNOTS
        low, high = max(low - NEARBY_KNOTS, 0), min(high + 2 * NEARBY_KNOTS, len(self.base) - 1)
        for halt in others:  # The knots must reach open time.
            if halt.kind == "halt" and halt.time <= self.base[low] and self.base[high] <= halt.end:
                low, high = 0, len(self.base) - 1
        without, local = self._fit(others, low, high), self._fit([*others, feature], low, high)
        return Trial(float(np.nan_to_num(local.marginal - without.marginal, nan=-np.inf)), feature, local)

    def _beside(self, event: int, after: bool) -> float:
        """A moment just before or after an event; or the open or the close, if that is near."""
        times, segments = self.events.times, self.events.segments
        event = int(np.clip(event, 0, len(times) - 1))
        start, end = segments[np.searchsorted(segments[:, 1], times[event])]
        outer = event + (EDGE_EVENTS if after else -EDGE_EVENTS)
        if not (0 <= outer < len(times) and start <= times[outer] <= end):
            return end if after else start
        gaps = np.diff(times[max(event - 1, 0) : event + 2])
        return times[event] + gaps.min() / 2 * (1 if after else -1)

    def _jump(self, local: Local, time: float, reach: float, before: float, after: float) -> float:
        """The most likely time near this one for a jump between the baseline at two knots."""
        walk, times = local.walk, self.events.times[local.first : local.first + len(local.excitation)]
        low, high = np.interp([before, after], walk.knots, np.exp(local.logs + walk.offset))
        segments, middle = self.events.segments, int(np.searchsorted(times, time))
        start, end = segments[min(int(np.searchsorted(segments[:, 1], time)), len(segments) - 1)]
        near = np.arange(max(middle - MOVED_EVENTS, 0), min(middle + MOVED_EVENTS, len(times)))
        near = near[(times[near] >= max(start, time - reach)) & (times[near] <= min(end, time + reach))]
        if not (start < time < end and len(near)):
            return time
        gains = np.log((low + local.excitation[near]) / (high + local.excitation[near]))
        best = np.argmax(np.cumsum(gains) - gains * (high > low) + (high - low) * (times[near] - time))
        return self._beside(local.first + near[best], after=bool(high < low))

    def _refitted(self, trial: Trial) -> Iterator[Feature]:
        """With the size, and then the times, that its own fit suggests."""
        feature, local, knots = trial.feature, trial.local, trial.feature.knots
        if feature.kind == "halt":
            return
        rises = np.diff(feature.logs(local.walk.knots))
        if rises.any():
            power = 1 + np.clip(np.diff(local.logs) @ rises / (rises @ rises), -0.6, 0.6)
            yield (feature := replace(feature, size=float(np.clip(feature.size**power, 1 / MOST_SIZE, MOST_SIZE))))
        reach = feature.duration / 2 or np.inf
        if feature.kind == "step":  # Right beside a step that is misplaced, the drift has made up for it.
            knots = feature.time + np.array([-3, 3]) * np.median(np.diff(local.walk.knots))
        time = self._jump(local, feature.time, reach, *(knots[-2:] if feature.kind == "ramp" else knots[:2]))
        if feature.kind not in ("plateau", "auction"):
            yield replace(feature, time=time)
        elif (end := self._jump(local, feature.end, reach, *knots[-2:])) > time:
            yield replace(feature, time=time, duration=end - time)

    def _improved(self, trial: Trial, others: Sequence[Feature]) -> Trial:
        trials = [trial, *(self.tried(feature, others) for feature in self._refitted(trial))]
        return max(trials, key=lambda trial: trial.gain)

    def _stretched(self, trial: Trial, others: Sequence[Feature], factor: float) -> Trial:
        """With its decay slower, or else faster, by this factor for as long as that gains."""
        first = trial
        for step in (factor, 1 / factor) if trial.feature.kind in ("burst", "ramp") else ():
            while (duration := step * trial.feature.duration) <= 2 * self.longest:
                if (other := self.tried(replace(trial.feature, duration=duration), others)).gain < trial.gain + 0.1:
                    break
                trial = other
            if trial is not first:
                break
        return trial

    def polished(self, feature: Feature, others: Sequence[Feature]) -> Trial:
        """A step or a plateau may turn out to decay, which a rough drift hid from the first trials."""
        trials = [self.tried(feature, others)]
        if feature.kind == "step" or (feature.kind == "plateau" and feature.size > 1):
            kind, size = ("burst", feature.size) if feature.size > 1 else ("ramp", 1 / feature.size)
            decaying = self.tried(Feature(kind, feature.time, 2 * feature.duration or self.longest / 4, size), others)
            trials.append(self._stretched(decaying, others, 2.5))
        return self._stretched(self._improved(max(trials, key=lambda trial: trial.merit), others), others, 1.4)

    def _rate(self, *spans: tuple[float, float]) -> float:
        """Over these spans together; NaN where they have no open time."""
        count, seconds = (
            np.diff(x).sum() for x in (np.searchsorted(self.events.times, spans), open_seconds(self.events, spans))
        )
        return (count + 0.5) / seconds if seconds > 0 else np.nan

    def _guesses(self, first: int, last: int) -> Iterator[Guess]:
        times, count = self.events.times, last - first
        at = times[np.clip([first - count, first, last, last + count], 0, len(times) - 1)]
        start, end, length = self._beside(first, False), self._beside(last, True), max(at[2] - at[1], 1e-9)
        outside = (min(at[0], start - length), start), (end, max(at[3], end + length))
        inside, decay = self._rate((start, end)), min(length, self.longest)
        if (size := inside / self._rate(*outside)) < 1:
            start, end = self._beside(first, True), self._beside(last, False)
        yield "step", start, 0.0, inside / self._rate(outside[0])
        yield "step", end, 0.0, self._rate(outside[1]) / inside
        if np.ptp(np.searchsorted(self.events.segments[:, 1], [start, end])) == 0:
            yield from (
                (kind, start, end - start, size) for kind in ("plateau", "auction")[: 1 + (size > AUCTION_SIZE)]
            )
        rise, fall = (start, end) if size >= 1 else (end, start)
        yield from (self._decay("burst", rise, decay), self._decay("ramp", fall, decay))

    def _decay(self, kind: str, time: float, duration: float) -> Guess:
        way = duration if kind == "burst" else -duration
        near, before, later = (sorted(time + way * np.array(x)) for x in ((0, 0.7), (-3, 0), (3, LAGS[-1])))
        size = 1.2 * self._rate(near) / self._rate(before, later)  # type: ignore[arg-type]
        return kind, time, duration, size if size > LEAST_RISE else np.nan

    def between(self, first: int, last: int, others: Sequence[Feature]) -> list[Trial]:
        """Each kind of feature that could explain a change of pace from one event to another."""
        found = []
        for kind, time, duration, size in self._guesses(first, last):
            usable = 1 / MOST_SIZE < size < MOST_SIZE and (duration > 0 or kind == "step")
            if usable and not self._slight(feature := Feature(kind, time, duration, size)):
                trials = [self.tried(feature, others)]
                if kind in ("burst", "ramp") and trials[0].gain > HOPELESS:
                    trials.append(self.tried(replace(feature, duration=np.sqrt(duration * self.longest)), others))
                found.append(max(trials, key=lambda trial: trial.gain))
        found = [self._improved(self._stretched(x, others, 2.5), others) for x in found if x.gain > PROMISING]
        return [trial for trial in found if not self._slight(trial.feature)]

    def _slight(self, feature: Feature) -> bool:
        """A few events close together are a cluster, which can hardly move n."""
        count = np.diff(np.searchsorted(self.events.times, feature.knots[[0, -1]]))[0]
        return feature.kind != "step" and feature.size > 1 and count < LEAST_EVENTS
