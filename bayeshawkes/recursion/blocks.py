"""What the recursion does to one block of events. All but `advance` are loops that LLVM vectorises."""

from typing import Any

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from ..backend.simd import from_bits, to_bits
from .powers import LOG2_E, begin_decay, finish_decay

MANTISSA = (1 << 52) - 1
ONE = 1023 << 52


@jit(lean=True)
def block_size(terms: int) -> int:
    return 512 if terms <= 2 else 256


@jit(lean=True)
def keep(values: Floats, count: int, kept: Floats) -> None:
    """Copy the first `count` values. Assigning to a slice takes numba far longer to compile."""
    for i in range(count):
        kept[i] = values[i]


@jit(lean=True)
def count_until(times: Floats, time: float, inclusive: bool) -> int:
    """`np.searchsorted`, which takes numba far longer to compile."""
    low, high = 0, len(times)
    while low < high:
        middle = (low + high) // 2
        if times[middle] < time or (inclusive and times[middle] == time):
            low = middle + 1
        else:
            high = middle
    return low


@jit(lean=True)
def fill_gaps(times: Floats, first: int, count: int, before: float, gaps: Floats) -> None:
    """The gaps before `count` events from `first` on. The first of them is taken from `before`."""
    skip = int(first == 0)  # Otherwise the loop runs over whole vectors.
    earlier, later, found = times[first + skip - 1 :], times[first + skip :], gaps[skip:]
    for i in range(count - skip):
        found[i] = later[i] - earlier[i]
    gaps[0] = times[first] - before


@jit(lean=True)
def _begin_decays(gaps: Floats, count: int, tau: float, fractions: Floats, steps: Floats) -> None:
    for i in range(count):
        fractions[i], steps[i] = begin_decay(gaps[i], tau)


def _advancer(width: int, halving: bool) -> Any:
    """`advance` for `width` terms from `p` on, which hide each other's latency.

    With `halving`, each timescale is half the next, so that its decay is the square of that one's.
    """
    q, r, s = min(1, width - 1), min(2, width - 1), width - 1

    def run(gaps: Floats, count: int, p: int, jumps: Any, state: Floats, sums: Floats, lagged: Floats) -> None:
        sums_p, sums_q, sums_r, sums_s = sums[p], sums[p + q], sums[p + r], sums[p + s]
        lagged_p, lagged_q, lagged_r, lagged_s = lagged[p], lagged[p + q], lagged[p + r], lagged[p + s]
        # The state holds the last event's jump already. Where every jump is 1, the loop adds that one again.
        jump_p = jump_q = jump_r = jump_s = 1.0 if jumps is None else 0.0
        on_p, on_q = (state[0, p] - jump_p, state[1, p]), (state[0, p + q] - jump_p, state[1, p + q])
        on_r, on_s = (state[0, p + r] - jump_p, state[1, p + r]), (state[0, p + s] - jump_p, state[1, p + s])
        for i in range(count):
            gap, decay = gaps[i], finish_decay(sums_s[i], lagged_s[i])
            sums_s[i], lagged_s[i] = on_s = step(on_s, decay, gap, jump_s)
            if width > 3:
                decay = decay * decay if halving else finish_decay(sums_r[i], lagged_r[i])
                sums_r[i], lagged_r[i] = on_r = step(on_r, decay, gap, jump_r)
            if width > 2:
                decay = decay * decay if halving else finish_decay(sums_q[i], lagged_q[i])
                sums_q[i], lagged_q[i] = on_q = step(on_q, decay, gap, jump_q)
            if width > 1:
                decay = decay * decay if halving else finish_decay(sums_p[i], lagged_p[i])
                sums_p[i], lagged_p[i] = on_p = step(on_p, decay, gap, jump_p)
            if jumps is not None:
                jump_p, jump_q, jump_r, jump_s = jumps[p, i], jumps[p + q, i], jumps[p + r, i], jumps[p + s, i]

    run.__qualname__ += f"_{width}_{halving}"  # Each closure has its own file in the cache.
    return jit(run, lean=True)


_ONE, _TWO, _THREE, _FOUR = (_advancer(width, False) for width in range(1, 5))
_THREE_HALVING, _FOUR_HALVING = _advancer(3, True), _advancer(4, True)


@jit(lean=True)
def step(before: tuple[Any, Any], decay: Any, gap: float, jump: float) -> tuple[Any, Any]:
    """A term's (sum, lagged sum) at an event, from those at the one before; or a vector of terms'."""
    total = before[0] * decay + decay * jump
    return total, before[1] * decay + total * gap


@jit(lean=True)
def advance(
    gaps: Floats,
    count: int,
    tau: Floats,
    jumps: Floats | None,
    state: Floats,
    sums: Floats,
    lagged: Floats,
    first: int = 0,
) -> None:
    """The serial step. With jumps of 1 unless they are given, it fills in, for the terms from `first` on,

        sums[k, i] = sum_{j<i} jumps[k, j] exp(-(t_i - t_j) / tau_k)
        lagged[k, i] = sum_{j<i} jumps[k, j] (t_i - t_j) exp(-(t_i - t_j) / tau_k)

    `state[:, k]` carries both from block to block, taken just after the last event.
    """
    for p in range(first, len(tau), 4):
        width = min(4, len(tau) - p)
        halving = width > 2
        for k in range(p, p + width - 1):
            halving &= 2.0 * tau[k] == tau[k + 1]
        for k in range(p + width - 1 if halving else p, p + width):
            _begin_decays(gaps, count, tau[k], sums[k], lagged[k])
        if halving and width == 4:
            _FOUR_HALVING(gaps, count, p, jumps, state, sums, lagged)
        elif halving:
            _THREE_HALVING(gaps, count, p, jumps, state, sums, lagged)
        elif width == 4:
            _FOUR(gaps, count, p, jumps, state, sums, lagged)
        elif width == 3:
            _THREE(gaps, count, p, jumps, state, sums, lagged)
        elif width == 2:
            _TWO(gaps, count, p, jumps, state, sums, lagged)
        else:
            _ONE(gaps, count, p, jumps, state, sums, lagged)
    for k in range(first, len(tau)):
        last_jump = 1.0 if jumps is None else jumps[k, count - 1]
        state[0, k], state[1, k] = sums[k, count - 1] + last_jump, lagged[k, count - 1]


@jit(lean=True)
def fill_intensity(
    times: Floats, count: int, start: float, level: float, slope: float, weights: Floats, rows: Floats, total: Floats
) -> None:
    """total = level + slope * (times - start) + weights @ rows, in as few passes as may be."""
    first = len(weights) % 4
    p, q, r = rows[0], rows[min(1, len(rows) - 1)], rows[min(2, len(rows) - 1)]
    w_p, w_q, w_r = weights[0] if first else 0.0, weights[1] if first > 1 else 0.0, weights[2] if first > 2 else 0.0
    if first == 3:
        for i in range(count):
            total[i] = level + slope * (times[i] - start) + w_p * p[i] + w_q * q[i] + w_r * r[i]
    elif first:
        for i in range(count):
            total[i] = level + slope * (times[i] - start) + w_p * p[i] + w_q * q[i]
    else:
        for i in range(count):
            total[i] = level + slope * (times[i] - start)
    for k in range(first, len(weights), 4):
        p, q, r, s = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        w_p, w_q, w_r, w_s = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for i in range(count):
            total[i] = total[i] + w_p * p[i] + w_q * q[i] + w_r * r[i] + w_s * s[i]


@jit(reorder=True, lean=True)
def _multiplied(logs: tuple[float, int, int], value: float) -> tuple[float, int, int]:
    """A sum of logs, as a product of mantissas, a sum of exponents, and a number that is negative after a fault."""
    bits = to_bits(value)
    exponent: Any = np.int64(np.uint64(bits) >> np.uint64(52))
    # Zero, subnormal, negative, infinite and NaN values are those with an exponent outside 1..2046.
    faults = logs[2] | (exponent - 1) | (2046 - exponent)
    return logs[0] * from_bits((bits & MANTISSA) | ONE), logs[1] + exponent, faults


@jit(lean=True)
def _logged(logs: tuple[float, int, int], count: int) -> float:
    return -np.inf if logs[2] < 0 else np.log(logs[0]) + (logs[1] - 1023 * count) / LOG2_E


@jit(reorder=True, lean=True)
def sum_logs(values: Floats, count: int) -> float:
    """Minus infinity unless all are positive. `count` must be under 1,024."""
    logs = 1.0, 0, 0
    for i in range(count):
        logs = _multiplied(logs, values[i])
    return _logged(logs, count)


@jit(reorder=True, lean=True)
def invert(intensity: Floats, count: int, times: Floats | None, start: float) -> tuple[float, float, float]:
    """Replace each intensity by its inverse. Returns the sums of their logs, inverses and inverses * (t - start)."""
    logs, plain, timed = (1.0, 0, 0), 0.0, 0.0
    for i in range(count):
        logs = _multiplied(logs, intensity[i])
        intensity[i] = inverse = 1.0 / intensity[i]
        plain += inverse
        if times is not None:
            timed += inverse * (times[i] - start)
    return _logged(logs, count), plain, timed


@jit(lean=True)
def score_lone_term(
    gaps: Floats,
    count: int,
    times: Floats | None,
    start: float,
    baseline: Floats,
    height: float,
    tau: float,
    state: Floats,
    work: Floats,
    scores: Floats,
) -> float:
    """A whole block for a kernel of one term, whose serial loop has time to spare. Returns the sum of the logs.

    `baseline` holds its level and slope, and gets the last two sums of `invert`.
    """
    fractions, steps, level, slope = work[0], work[1], baseline[0], baseline[1]
    _begin_decays(gaps, count, tau, fractions, steps)
    on, plain, timed, by_sum, by_lagged = (state[0, 0] - 1.0, state[1, 0]), 0.0, 0.0, 0.0, 0.0
    for i in range(count):
        on = step(on, finish_decay(fractions[i], steps[i]), gaps[i], 1.0)
        fractions[i] = intensity = height * on[0] + (level if times is None else level + slope * (times[i] - start))
        inverse = 1.0 / intensity
        plain, by_sum, by_lagged = plain + inverse, by_sum + inverse * on[0], by_lagged + inverse * on[1]
        if times is not None:
            timed += inverse * (times[i] - start)
    state[0, 0], state[1, 0] = on[0] + 1.0, on[1]
    baseline[2], baseline[3] = baseline[2] + plain, baseline[3] + timed
    scores[0, 0], scores[1, 0] = scores[0, 0] + by_sum, scores[1, 0] + by_lagged
    return sum_logs(fractions, count)


@jit(reorder=True, lean=True)
def add_scores(inverse: Floats, count: int, first: int, sums: Floats, lagged: Floats, scores: Floats) -> None:
    """scores[0] += sums @ inverse, and scores[1] += lagged @ inverse, for the terms from `first` on."""
    for k in range(first, sums.shape[0]):
        sums_k, lagged_k = sums[k], lagged[k]
        plain, timed = 0.0, 0.0
        for i in range(count):
            plain += inverse[i] * sums_k[i]
            timed += inverse[i] * lagged_k[i]
        scores[0, k] += plain
        scores[1, k] += timed
