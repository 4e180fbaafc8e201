"""The jumps that sizes and seasons give the events, and the log-likelihood's derivatives in them."""

import numpy as np

from ..arrays import Floats
from ..backend.external_calls import NEW_TABLE, TABLE, VECTOR, external
from ..backend.jit import jit
from .blocks import advance, block_size, count_until
from .dead_time import DEAD, Dead, hide_ties, refund_jumps, with_work
from .forward import drift
from .interpolation import add_rate_gradient, level_and_slope
from .intervals import END, OPENS, START
from .marking import JUMP, MARKING, SOURCE, Marking
from .powers import LOG2_E, exp2

MOST_POWER = 500.0


@external(NEW_TABLE, VECTOR, MARKING, DEAD, TABLE, VECTOR, VECTOR, VECTOR)
def jump_gradient(
    times: Floats, marking: Marking, dead: Dead, intervals: Floats, branching: Floats, tau: Floats, inverses: Floats
) -> Floats:
    """d loglik / d jumps, by the recursion run backwards from each close.

    There a term's jumps are its height over each later event's intensity. It starts from its whole branching
    ratio, which is what an event at the close would leave out of the compensator.
    """
    (jumps, types, rows), holes = marking, with_work(dead, len(tau))
    terms, targets, block = len(tau), len(branching) // len(tau), block_size(len(tau))
    gradient, work, state = np.zeros(jumps.shape), np.empty((3 * terms + 1, block + 8)), np.zeros((2, terms))
    gaps, sums, lagged, back = work[-1], work[:terms], work[terms : 2 * terms], work[2 * terms : 3 * terms]
    whole, last, now = np.zeros(terms), len(times), 0.0
    for place in range(len(branching)):
        whole[place % terms] += branching[place]
    for row in range(len(intervals) - 1, -2, -1):  # Row -1 is the history.
        if row < 0:
            drift(state, tau, branching, now - intervals[0, START])
            now = intervals[0, START]
            for k in range(terms):
                state[0, k], whole[k] = state[0, k] - whole[k], 0.0
        elif row == len(intervals) - 1 or intervals[row + 1, OPENS]:
            now = intervals[row, END]
            last = count_until(times, now, True)
            for k in range(terms):
                state[0, k] = whole[k]
        first = 0 if row < 0 else count_until(times, intervals[max(row - 1, 0), END if row else START], row > 0)
        while first < last:
            count = min(block, last - first)
            at, weights = times[last - count :], holes[3][0] if len(dead[0]) else inverses[last - count :]
            for i in range(count):
                gaps[i], now = now - at[count - 1 - i], at[count - 1 - i]
            for k in range(terms):
                into, height = back[k], branching[k] / tau[k]
                if len(dead[0]):
                    own, source = gradient[int(rows[k, JUMP])], rows[k, SOURCE]
                    refund_jumps(holes, last - count, count, tau[k], whole[k], types, source, inverses, own)
                for i in range(count):
                    into[i] = height * weights[count - 1 - i]
                for i in range(count if targets > 1 else 0):
                    into[i] = branching[int(types[last - 1 - i]) * terms + k] / tau[k] * weights[count - 1 - i]
            advance(gaps, count, tau, back, state, sums, lagged)
            hide_ties(holes, times, last - 1, -1, count, tau, sums, lagged)
            for k in range(terms):
                later, total, beyond = sums[k], gradient[int(rows[k, JUMP])][last - count :], whole[k]
                for i in range(count if len(types) else 0):
                    later[i] = later[i] if types[last - 1 - i] == rows[k, SOURCE] else beyond
                for i in range(count):
                    total[i] += later[count - 1 - i] - beyond
            last -= count
    return gradient


@jit
def size_jumps(logs: Floats, groups: Floats, exponent: float) -> tuple[Floats, Floats]:
    """size**exponent over its mean in each group, and the derivative of that. Group -1 has no sizes, and jumps of 1."""
    jumps, slopes, most = np.empty(len(logs)), np.empty(len(logs)), 0.0
    for i in range(len(logs)):
        jumps[i] = exp2(min(logs[i] * (exponent * LOG2_E), MOST_POWER))
    for group in groups:
        most = max(most, group)
    sums = np.zeros((int(most) + 2, 3))
    for i in range(len(logs)):
        group = np.uint32(groups[i] + 1)
        sums[group, 0] += 1
        sums[group, 1] += jumps[i]
        sums[group, 2] += jumps[i] * logs[i]
    for group in range(len(sums)):
        sums[group, 0], sums[group, 2] = sums[group, 0] / sums[group, 1], sums[group, 2] / sums[group, 1]
    for i in range(len(logs)):
        group = np.uint32(groups[i] + 1)
        jumps[i] *= sums[group, 0]
        slopes[i] = jumps[i] * (logs[i] - sums[group, 2])
    return jumps, slopes


@jit
def interpolate(times: Floats, intervals: Floats, table: Floats) -> Floats:
    """Each row of `table`, as the rates of a baseline on `intervals`, at increasing times that those cover."""
    values, first = np.zeros((len(table), len(times))), 0
    for interval in intervals:
        last, start, at = count_until(times, interval[END], True), interval[START], times[first:]
        for k in range(len(table)):
            (level, slope), into = level_and_slope(interval, table[k]), values[k][first:]
            for i in range(last - first):
                into[i] = level + slope * (at[i] - start)
        first = last
    return values


@jit(reorder=True)
def interpolate_pullback(times: Floats, intervals: Floats, table: Floats, by_value: Floats) -> Floats:
    """Turn derivatives in what `interpolate` gives into derivatives in its table."""
    gradient, first = np.zeros(table.shape), 0
    for interval in intervals:
        last, start, at = count_until(times, interval[END], True), interval[START], times[first:]
        for k in range(len(table)):
            weights, plain, timed = by_value[k][first:], 0.0, 0.0
            for i in range(last - first):
                plain += weights[i]
                timed += weights[i] * (at[i] - start)
            add_rate_gradient(interval, plain, timed, gradient[k])
        first = last
    return gradient
