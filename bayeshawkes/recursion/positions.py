"""Moving events within their ticks, exactly in proportion to the likelihood.

Each event is first given a cause: the baseline, or one term of one earlier event. Given the causes, the
log-likelihood is linear in every time, so an event and its descendants in the same tick shift together by a
truncated exponential. Two devices keep that exact. Events get their unseen children after the close, which
stand for the compensator. And a kernel whose first term cuts off the others (HBB) is its positive terms with
each child kept only if it came later than an exponential delay.

Where each window has its own kernel, the compensator of an event from an earlier window starts at this one's opening.
That factor falls as the event moves later, so it is a limit on the event's time, drawn as in slice sampling.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..backend.jit import jit
from .forward import remembered
from .interpolation import level_and_slope
from .intervals import END, OPENS, START
from .powers import LOG2_E, exp2


class Intensity(NamedTuple):
    """As `windows.py` takes it, but for `spans` in whole numbers. One kernel is one window."""

    intervals: Floats
    spans: Ints
    rates: Floats
    branching: Floats
    tau: Floats
    jumps: Floats
    """A row for each of the kernel's parts, equal within a tick; or none."""
    parts: Ints
    """Each term's row of the jumps."""
    cut_by: Ints
    """For each term, the negative one that cuts it off, or -1."""


@jit(lean=True)
def _jump(model: Intensity, k: int, event: int) -> float:
    return model.jumps[model.parts[k], event] if len(model.jumps) else 1.0


@jit(lean=True)
def _delay(rng: np.random.Generator, model: Intensity, tau: Floats, k: int) -> float:
    return rng.standard_exponential() / (1 / tau[model.cut_by[k]] - 1 / tau[k]) if model.cut_by[k] >= 0 else 0.0


@jit
def _baseline(intervals: Floats, rates: Floats, row: int, time: float) -> float:
    """The baseline at a time in or near this row."""
    while time > intervals[row, END] and row + 1 < len(intervals):
        row += 1
    while time < intervals[row, START] and row > 0:
        row -= 1
    level, slope = level_and_slope(intervals[row], rates)
    return level + slope * (time - intervals[row, START])


@jit
def _ancestor(times: Floats, sums: Floats, k: int, rate: float, first: int, last: int, target: float) -> int:
    """One of the events `first` to `last`: that in whose part of what is left of term `k` the `target` falls."""
    low, high, step = last, last, 1
    # What is left at `last` of all events before j rises with j: gallop back, then bisect.
    while low > first and sums[low, k] * exp2((times[last] - times[low]) * rate) > target:
        high, low, step = low - 1, max(low - step, first), 2 * step
    while low < high:
        middle = (low + high + 1) // 2
        if sums[middle, k] * exp2((times[last] - times[middle]) * rate) > target:
            high = middle - 1
        else:
            low = middle
    return low


@jit
def _draw_causes(
    rng: np.random.Generator, times: Floats, rows: Ints, model: Intensity, w: int, sums: Floats, causes: tuple
) -> None:
    """Fill in, for one window: each event's parent, least delay after it, slope of the log-likelihood, latest time."""
    (parents, delays, slopes, latest), intervals, tau = causes, model.intervals, model.tau[w]
    first, count, top, terms = model.spans[w, 0], model.spans[w, 1], model.spans[w, 2], len(tau)
    heights, decay_rates, opening = np.maximum(model.branching[w], 0) / tau, -LOG2_E / tau, intervals[top, START]
    first += remembered(times[first:count], opening, tau)
    for i in range(first, count):
        excitation = 0.0
        for k in range(terms):
            left = sums[i - 1, k] + _jump(model, k, i - 1) if i > first else 0.0
            sums[i, k] = left * exp2((times[i] - times[max(i - 1, first)]) * decay_rates[k])
            excitation += heights[k] * sums[i, k]
        for k in range(terms if 0 <= rows[i] < top else 0):  # The latest of the children that it bore before.
            whole = heights[k] * tau[k] * _jump(model, k, i)
            tail = whole * exp2((opening - times[i]) * decay_rates[k]) + rng.standard_exponential()
            while tail < whole and _delay(rng, model, tau, k) > tau[k] * np.log(whole / tail):
                tail += rng.standard_exponential()
            if tail < whole:
                latest[i] = min(latest[i], opening - tau[k] * np.log(whole / tail))
        baseline = _baseline(intervals, model.rates, rows[i], times[i]) if rows[i] >= top else 0.0
        while rows[i] >= top:
            rest, k = rng.random() * (baseline + excitation) - baseline, terms - 1
            if rest <= 0:
                break
            while k > 0 and rest > heights[k] * sums[i, k]:
                rest, k = rest - heights[k] * sums[i, k], k - 1
            target = rng.random() * (sums[i - 1, k] + _jump(model, k, i - 1))
            parent, delay = _ancestor(times, sums, k, decay_rates[k], first, i - 1, target), _delay(rng, model, tau, k)
            if 0 <= delay <= times[i] - times[parent]:
                parents[i], delays[i] = parent, delay
                slopes[i] -= 1 / tau[k]
                slopes[parent] += 1 / tau[k]
                break

        row = max(rows[i], top)
        if i + 1 < count and rows[i + 1] <= row:
            continue
        while row + 1 < len(intervals) and not intervals[row + 1, OPENS] and (i + 1 == count or row < rows[i + 1]):
            row += 1
        if i + 1 == count or row < rows[i + 1]:  # The last event of its segment.
            close = intervals[row, END]
            for k in range(terms):
                left = sums[i, k] + _jump(model, k, i)
                unseen = heights[k] * tau[k] * left * exp2((close - times[i]) * decay_rates[k])
                unseen -= rng.standard_exponential()
                while unseen > 0:
                    unseen -= rng.standard_exponential()
                    parent = _ancestor(times, sums, k, decay_rates[k], first, i, rng.random() * left)
                    limit = close - _delay(rng, model, tau, k) + tau[k] * rng.standard_exponential()
                    if limit > times[parent]:
                        slopes[parent] += 1 / tau[k]
                        latest[parent] = min(latest[parent], limit)
            first = i + 1


@jit
def _truncated_exponential(chance: float, slope: float, low: float, high: float) -> float:
    """A draw from the density proportional to exp(slope * x) on (low, high)."""
    width = high - low
    if abs(slope) * width < 1e-12:
        return low + chance * width
    depth = min(-np.log1p(chance * np.expm1(-abs(slope) * width)) / abs(slope), width)
    return high - depth if slope > 0 else low + depth


@jit
def move_events(rng: np.random.Generator, times: Floats, ticks: Floats, rows: Ints, model: Intensity) -> None:
    """One sweep over `times`, in place, which leaves them in order.

    `ticks` (events, 2) bounds each event, and `rows` gives its row of the intervals, or -1 for history, which stays.
    """
    stop, intervals, rates = len(rows), model.intervals, model.rates
    parents, delays, slopes, latest = causes = np.full(stop, -1), np.zeros(stop), np.zeros(stop), np.full(stop, np.inf)
    sums, shifts = np.empty((stop, model.tau.shape[1])), np.zeros(stop)
    for w in range(len(model.spans)):
        _draw_causes(rng, times, rows, model, w, sums, causes)
    while stop > 0 and rows[stop - 1] >= 0:
        start = stop - 1
        while start > 0 and rows[start - 1] >= 0 and ticks[start - 1, 0] == ticks[start, 0]:
            start -= 1
        # Children first. `slopes` and `latest` gather each family's sum and its tightest limit.
        for i in range(stop - 1, start - 1, -1):
            parent, limit = parents[i], min(latest[i], ticks[i, 1])
            earliest = ticks[i, 0] if parent < 0 else max(ticks[i, 0], times[parent] + delays[i])
            moved = _truncated_exponential(rng.random(), slopes[i], min(earliest, limit), limit)
            if parent < 0 and len(rates) > 1:
                ratio = _baseline(intervals, rates, rows[i], moved) / _baseline(intervals, rates, rows[i], times[i])
                moved = moved if rng.random() < ratio else times[i]
            shifts[i] = moved - times[i]
            if parent >= start:
                slopes[parent] += slopes[i]
                latest[parent] = min(latest[parent], times[parent] + limit - moved)
        for i in range(start, stop):
            if parents[i] >= start:
                shifts[i] += shifts[parents[i]]
            times[i] = min(max(times[i] + shifts[i], ticks[i, 0]), ticks[i, 1])
            if 0 <= parents[i] < start:
                latest[parents[i]] = min(latest[parents[i]], times[i] - delays[i])
        _sort(times, start, stop)
        stop = start


@jit
def _sort(values: Floats, start: int, stop: int) -> None:
    """Shell sort: most ticks hold an event or two, where a library sort costs more to call than to run."""
    step = 1
    while 3 * step + 1 < stop - start:
        step = 3 * step + 1
    while step > 0:
        for i in range(start + step, stop):
            value, j = values[i], i
            while j >= start + step and values[j - step] > value:
                values[j], j = values[j - step], j - step
            values[j] = value
        step //= 3
