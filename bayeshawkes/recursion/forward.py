"""The forward recursion: one pass over events for the likelihood, its gradients, the intensity and the residuals.

    intensity(t) = baseline(t) + sum_k branching[k] / tau[k] * sum_{t_j < t} jump_j * exp(-(t - t_j) / tau[k])

`intervals` and `rates` give the baseline and the open hours, as `intervals.py` describes, and a `Marking` gives the
jumps. With several types, `rates` and `branching` hold each target's in turn. Arrays must be C-contiguous.
"""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .blocks import (
    add_scores,
    advance,
    block_size,
    count_until,
    fill_gaps,
    fill_intensity,
    invert,
    keep,
    score_lone_term,
)
from .dead_time import DeadWork, add_lost, add_spared, hide_ties, note_dead_rates, refund
from .geometric import GROUP, add_geometric_scores, advance_geometric
from .interpolation import add_rate_gradient, level_and_slope
from .intervals import END, FROM, OPENS, START, TO
from .marking import Marking, add_own_scores, fill_jumps, fill_own_intensity, given

FORGOTTEN = 45.0


@jit(lean=True)
def drift(state: Floats, tau: Floats, branching: Floats, gap: float) -> float:
    """Carry the state over a stretch with no event. Returns the integral of the excitation over it."""
    integral = 0.0
    for k in range(len(tau)):
        integral -= branching[k] * state[0, k] * np.expm1(-gap / tau[k])
        decay = np.exp(-gap / tau[k])
        state[0, k] *= decay
        state[1, k] = state[1, k] * decay + gap * state[0, k]
    return integral


@jit
def remembered(times: Floats, time: float, tau: Floats) -> int:
    """The first event that still matters at `time`. Those before it have left nothing that a float can hold."""
    longest = 0.0
    for k in range(len(tau)):
        longest = max(longest, tau[k])
    return count_until(times, time - FORGOTTEN * longest, False)


@jit(lean=True)
def _record(
    times: Floats,
    gaps: Floats,
    count: int,
    jumps: Floats | None,
    start: float,
    level: float,
    slope: float,
    branching: Floats,
    sums: Floats,
    increments: Floats,
) -> None:
    """Fill in the compensator over each gap of a block, but for the excitation that its first gap began with.

    What a gap uses up of the excitation is what was still to come at its start, less that at its end.
    """
    total = 0.0
    for k in range(len(branching)):
        total += branching[k]
    fill_intensity(times, count, start, 0.0, 0.0, branching, sums, increments)
    before = 0.0
    for i in range(count):
        to_come = increments[i]
        increments[i] = before - to_come + gaps[i] * (level + slope * (times[i] - start - 0.5 * gaps[i]))
        if jumps is not None:
            total = 0.0
            for k in range(len(branching)):
                total += branching[k] * jumps[k, i]
        before = to_come + total


@jit(lean=True)
def _add_baseline(interval: Floats, baselines: Floats, gradient: Floats, nodes: int) -> float:
    """Add a row's derivatives in each type's rates. Returns the integral of all their baselines over it."""
    length, integral = interval[END] - interval[START], 0.0
    for target in range(len(baselines)):
        level, slope, plain, timed = baselines[target]
        add_rate_gradient(interval, plain - length, timed - length**2 / 2, gradient[target * nodes :])
        integral += length * (level + 0.5 * slope * length)
    return integral


@jit(lean=True)
def _add_kernel(branching: Floats, tau: Floats, scores: Floats, owed: Floats, gradient: Floats) -> float:
    """Add the derivatives in `branching` and `tau`. Returns the integral of all the excitation."""
    terms, integral = len(tau), 0.0
    for target in range(len(scores)):
        for k in range(terms):
            weight, plain, lagged = branching[target * terms + k], scores[target, 0, k], scores[target, 1, k]
            gradient[target * terms + k] += plain / tau[k] - owed[0, k]
            gradient[len(branching) + k] += weight / tau[k] * ((lagged - owed[1, k]) / tau[k] - plain) / tau[k]
            integral += weight * owed[0, k]
    return integral


@jit
def new_workspace(terms: int, targets: int) -> tuple[Floats, Floats, Floats, Floats]:
    # Rows are padded so that they do not all fall on the same cache sets. They start on a cache line, which numba
    # leaves to chance, so that no SIMD load straddles two.
    rows, width = 3 * terms + 2 + (targets > 1), block_size(terms) + 8
    memory = np.empty(rows * width + 8)
    work = memory[-np.int64(memory.ctypes.data) // 8 % 8 :][: rows * width].reshape((rows, width))
    return work, np.zeros((5 + targets, terms)), np.zeros((targets, 2, terms)), np.zeros((targets, 4))


@jit(lean=True)
def forward_pass(
    workspace: tuple[Floats, Floats, Floats, Floats],
    times: Floats,
    marking: Marking | None,
    intervals: Floats,
    rates: Floats,
    branching: Floats,
    tau: Floats,
    grouped: int | None,
    gradient: Floats | None,
    inverses: Floats | None,
    per_event: tuple[Floats, ...] | None,
    dead: DeadWork | None,
) -> float:
    """Go through the events in blocks that stay in the cache; numba compiles out what is `None`.

    With `gradient`, adds to it the derivatives in (rates, branching, tau) and returns the log-likelihood; and
    `inverses`, if not empty, gets 1 / intensity. With `per_event`, fills in what `trace` returns. The first `grouped`
    terms are laid out as `geometric.py` says. `dead` needs a marking, and leaves out the excitation in dead time: from
    the log-likelihood, or else into a fourth array of `per_event`.
    """
    # `baselines` holds each baseline's level and slope on the row at hand, and two sums over its events.
    work, small, scores, baselines = workspace
    terms, targets, nodes, block = len(tau), len(baselines), len(rates) // len(baselines), block_size(len(tau))
    gaps, intensity, sums, lagged = work[0], work[1], work[2 : 2 + terms], work[2 + terms : 2 + 2 * terms]
    spare, alone = work[2 + 2 * terms :], 0
    jumps = given(marking, spare)
    if grouped is not None:
        alone = grouped
    # `owed` is each term's compensator per unit of branching, and that of its lagged sum: what there was at the
    # opens, and the events' jumps, less what is left at the closes.
    state, owed, jumped, heights = small[:2], small[2:4], small[4], small[5:]
    for target in range(targets):
        for k in range(terms):
            heights[target, k] = branching[target * terms + k] / tau[k]

    loglik, pending, first = 0.0, 0.0, 0 if gradient is None else remembered(times, intervals[0, START], tau)
    all_logs = 0.0
    now = min(times[first], intervals[0, START]) if first < len(times) else intervals[0, START]
    for row in range(-1, len(intervals)):  # Row -1 is the history.
        interval = intervals[max(row, 0)]
        start, end, flat = interval[START], interval[END], interval[FROM] == interval[TO]
        for target in range(targets):
            baselines[target, 0], baselines[target, 1] = level_and_slope(interval, rates[target * nodes :])
            baselines[target, 2] = baselines[target, 3] = 0.0
        level, slope = baselines[0, 0], baselines[0, 1]
        if row >= 0 and interval[OPENS]:
            drift(state, tau, branching, start - now)
            now, pending = start, 0.0
            for k in range(terms):
                if row > 0:
                    state[0, k] = state[1, k] = 0.0
                owed[0, k], owed[1, k] = owed[0, k] + state[0, k], owed[1, k] + tau[k] * state[1, k]

        last = count_until(times, start if row < 0 else end, row >= 0)
        while first < last:
            count, at = min(block, last - first), times[first:]
            fill_gaps(times, first, count, now, gaps)
            if grouped is not None and terms == 1 and row >= 0:
                lone = start, baselines[0], heights[0, 0], tau[0], state, work[2:], scores[0]
                loglik += score_lone_term(gaps, count, None, *lone) if flat else score_lone_term(gaps, count, at, *lone)
                owed[0, 0], first, now = owed[0, 0] + count, first + count, at[count - 1]
                continue
            if per_event is not None:
                for k in range(terms):
                    pending += branching[k] * state[0, k]
            if marking is not None:
                fill_jumps(marking, first, count, jumps, jumped)
            advance(gaps, count, tau, jumps, state, sums, lagged, alone)
            if per_event is not None and row >= 0:
                gaps[0] = at[0] - max(now, start)
                _record(at, gaps, count, jumps, start, level, slope, branching, sums, per_event[1][first:])
                per_event[1][first] += pending
                pending = 0.0
            if dead is not None and row >= 0:
                if per_event is not None:
                    add_lost(dead, first, count, branching, tau, spare, sums, per_event[-1][first:])
                hide_ties(dead, times, first, 1, count, tau, sums, lagged)
                if per_event is not None:
                    add_spared(dead, first, count, branching, tau, sums, per_event[-1][first:])
            if marking is not None and targets > 1:
                fill_own_intensity(marking[1][first:], count, at, start, baselines, heights, sums, work[-1], intensity)
            else:
                fill_intensity(at, count, start, level, slope, heights[0, alone:], sums[alone:], intensity)
            if grouped is not None:
                for k in range(0, grouped, GROUP):
                    advance_geometric(gaps, count, k, tau, heights[0], state, sums, lagged, spare, intensity)
            if row >= 0:
                if per_event is not None:
                    keep(intensity, count, per_event[0][first:])
                if gradient is not None:
                    if dead is not None:
                        note_dead_rates(dead, first, count, intensity)
                    logs, plain, timed = (
                        invert(intensity, count, None, 0.0) if flat else invert(intensity, count, at, start)
                    )
                    loglik += logs
                    if dead is not None:
                        refund(dead, first, count, tau, spare, sums, lagged, owed)
                        all_logs += logs - count
                    if marking is not None and targets > 1:
                        add_own_scores(
                            marking[1][first:], count, at, start, intensity, sums, lagged, work[-1], baselines, scores
                        )
                    else:
                        baselines[0, 2], baselines[0, 3] = baselines[0, 2] + plain, baselines[0, 3] + timed
                        add_scores(intensity, count, alone, sums, lagged, scores[0])
                    if grouped is not None:
                        for k in range(0, grouped, GROUP):
                            add_geometric_scores(intensity, count, k, sums, lagged, scores[0])
                    for k in range(terms):
                        owed[0, k] += count if marking is None else jumped[k]
                    if inverses is not None:
                        keep(intensity, min(count, len(inverses)), inverses[first:])
            first, now = first + count, at[count - 1]
        if row < 0:
            continue

        rest = end - max(now, start)
        pending += rest * (level + slope * (end - start - 0.5 * rest))
        if gradient is not None:
            loglik -= _add_baseline(interval, baselines, gradient, nodes)
        if row == len(intervals) - 1 or intervals[row + 1, OPENS]:
            pending += drift(state, tau, branching, end - now)
            now = end
            if per_event is not None:
                per_event[2][row] = pending
            for k in range(terms):
                owed[0, k], owed[1, k] = owed[0, k] - state[0, k], owed[1, k] - tau[k] * state[1, k]

    if gradient is not None:
        loglik -= _add_kernel(branching, tau, scores, owed, gradient[len(rates) :])
        if dead is not None and len(dead[0]):
            # The intensity is linear in the rates and the weights, so these add up to the events less the compensator.
            loglik = all_logs
            for i in range(len(rates) + len(branching)):
                loglik += gradient[i] * (rates[i] if i < len(rates) else branching[i - len(rates)])
    return loglik
