"""Exact simulation under factors on the intensity, by Ogata's thinning from each step of a factor to the next.

`simulation.py` is faster, but counts on each event's children being independent of all that happens later.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .dead_paths import Merger, dead_share, tick_end
from .intervals import END, OPENS, START
from .marking import JUMP, SOURCE
from .powers import LOG2_E, exp2
from .simulation import Labelling, longer


class Steps(NamedTuple):
    """The product of all factors, by target type on each last axis. Both `times` and `lags` end in infinity."""

    times: Floats
    by_time: Floats
    """Up to each of the `times`."""
    jumps: Floats
    """Likewise, the factor on what an event of each type excites."""
    lags: Floats
    by_lag: Floats
    """By the last event's type, up to each of the `lags` since it."""
    given: Floats
    """For each interval, the type of an event at its start that is given, or -1."""


@jit(lean=True)
def _rate(model: Labelling, heights: Floats, sums: Floats, kind: int, row: int, place: float, positive: bool) -> float:
    """A type's intensity before the factors. Its `positive` part bounds it until the next event in the row."""
    first, last = model.edges[kind, row, 0], model.edges[kind, row, 1]
    rate = first + place * (last - first)
    rate = max(rate, last) if positive else rate
    for k in range(len(sums)):
        rate += (max(heights[kind, k], 0.0) if positive else heights[kind, k]) * sums[k]
    return rate


@jit
def thin(
    rng: np.random.Generator,
    intervals: Floats,
    model: Labelling,
    heights: Floats,
    tau: Floats,
    sums: Floats,
    steps: Steps,
    last: tuple[float, int],
    most: int,
    merger: Merger,
    typed: bool,
) -> tuple[Floats, Floats, Floats, Floats]:
    """One path of at most `most` + 1 events, from these `sums_at` and the `last` event's time and type.

    Returns its times, types and places in the pool, and the intensity at each interval's end. With no tick, the
    `merger` is none; with one, the events of a `typed` model excite nothing until their tick ends.
    """
    times, kinds, picks, closing = np.empty(64), np.empty(64), np.empty(64), np.full(len(intervals), np.inf)
    (before, source), targets, count, step, lag = last, len(heights), 0, 0, 0
    seen, unseen, factors, merged, until = sums.copy(), np.zeros(len(tau)), np.ones(targets), np.zeros(targets), np.inf
    for row in range(len(intervals)):
        start, end, kind = intervals[row, START], intervals[row, END], int(steps.given[row])
        if row and intervals[row, OPENS]:
            before, seen, unseen, until = -np.inf, 0 * seen, 0 * unseen, start
        now = start
        while now < end and count <= most:
            if now >= until:
                seen, unseen, merged, until = seen + unseen, 0 * unseen, 0 * merged, np.inf
            while steps.times[step] <= now:
                step += 1
            while before > -np.inf and before + steps.lags[lag] <= now:
                lag += 1
            stop, bound = min(end, until, steps.times[step], before + steps.lags[lag] if before > -np.inf else end), 0.0
            for target in range(targets):
                factors[target] = steps.by_time[step, target] * (1 - dead_share(merger[1], merged[target]))
                factors[target] *= steps.by_lag[source, lag, target] if before > -np.inf else 1.0
                bound += factors[target] * _rate(model, heights, seen, target, row, (now - start) / (end - start), True)
            wait = 0.0 if kind >= 0 else rng.standard_exponential() / bound
            gap, now = min(wait, stop - now), now + wait if wait < stop - now else stop
            for k in range(len(tau)):
                decay = exp2(-LOG2_E * gap / tau[k])
                seen[k], unseen[k] = seen[k] * decay + 1e-150, unseen[k] * decay + 1e-150
            place, level = (now - start) / (end - start), rng.random() * bound
            for target in range(targets if gap == wait and kind < 0 else 0):
                level -= factors[target] * _rate(model, heights, seen, target, row, place, False)
                if level < 0:
                    kind = target
                    break
            if kind < 0:
                continue
            if count == len(times):
                times, kinds, picks = longer(times), longer(kinds), longer(picks)
            now = max(now, np.nextafter(times[count - 1], np.inf)) if count else now  # A gap too small for a float.
            pick = int(model.firsts[kind] + rng.random() * (model.firsts[kind + 1] - model.firsts[kind]))
            times[count], kinds[count], picks[count] = now, kind, pick
            if merger[0]:
                merged[kind], until = merged[kind] + 1, tick_end(now, merger[0])
            for k in range(len(tau)):
                season = model.seasons[int(model.rows[k, JUMP]), row]
                jump = model.pool[pick] * steps.jumps[step, kind] * (season[0] + place * (season[1] - season[0]))
                (unseen if typed and merger[0] else seen)[k] += jump if model.rows[k, SOURCE] == kind else 0.0
            before, source, lag, count, kind = now, kind, 0, count + 1, -1
        closing[row] = 0.0 if count <= most else np.inf
        for target in range(targets):
            factor = steps.by_time[step, target] * (steps.by_lag[source, lag, target] if before > -np.inf else 1.0)
            closing[row] += factor * _rate(model, heights, seen, target, row, 1.0, False)
    return times[:count], kinds[:count], picks[:count], closing
