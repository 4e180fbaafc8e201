"""What the recursion does to one block of events. All but `advance` are loops that LLVM vectorises."""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from ..arrays import Floats
from .jit import LEAN, OPTIONS, jit

LOG2_E = 1.4426950408889634
# Chebyshev interpolant of (2**r - 1) / r on [-1/2, 1/2], highest power first. It gives 2**r to 1e-15.
EXP2 = (
    7.088237907737494e-09,
    1.0207768355030567e-07,
    1.3215364560892335e-06,
    1.5252664252329843e-05,
    0.00015403530564324087,
    0.0013333558212920594,
    0.00961812910754204,
    0.055504108664601044,
    0.24022650695910186,
    0.6931471805599464,
)
# Adding this rounds a float to a whole number, and leaves that number in its lowest bits.
ROUNDER = 1.5 * 2.0**52
# Powers stop here, so that no product of two is a subnormal number, which would be slow. The recursion's decays
# stop earlier, as it takes their eighth powers.
LEAST_POWER, LEAST_DECAY_POWER = -250.0, -120.0
# The recursion's own decays are a cubic, good to 1e-16, times one of this many steps of an octave. A step's bits are
# less its number, shifted to just under the exponent, so that adding any whole power in the same way scales it.
STEP_BITS = 10
STEPS = 1 << STEP_BITS
STEP_TABLE = np.exp2(np.arange(STEPS) / STEPS).view(np.int64) - (np.arange(STEPS) << (52 - STEP_BITS))
STEP_LOG = 1 / (LOG2_E * STEPS)
CUBIC = (STEP_LOG**3 / 6, STEP_LOG**2 / 2 + 0.21 * STEP_LOG**4 / 24, STEP_LOG)
MANTISSA = (1 << 52) - 1
ONE = 1023 << 52


def _bitcast(source: types.Type, target: types.Type) -> Any:
    @intrinsic
    def cast(_typing: Any, _value: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(target))

        return target(source), emit

    return cast


to_bits = _bitcast(types.float64, types.int64)
from_bits = _bitcast(types.int64, types.float64)


@jit
def exp2(power: float) -> float:
    """2**power, below overflow. Unlike the library's `exp`, it is inlined and vectorised."""
    power = power if power > LEAST_POWER else LEAST_POWER
    rounded = power + ROUNDER
    r = power - (rounded - ROUNDER)
    # Two short chains of multiply-adds keep the processor busier than Horner's single long one.
    r2 = r * r
    odd = (((EXP2[0] * r2 + EXP2[2]) * r2 + EXP2[4]) * r2 + EXP2[6]) * r2 + EXP2[8]
    even = (((EXP2[1] * r2 + EXP2[3]) * r2 + EXP2[5]) * r2 + EXP2[7]) * r2 + EXP2[9]
    return from_bits(to_bits((odd * r + even) * r + 1.0) + (to_bits(rounded) << 52))


@jit(lean=True)
def block_size(terms: int) -> int:
    return 256 if terms <= 6 else 128 if terms <= 12 else 64


@jit(lean=True)
def fill_gaps(times: Floats, count: int, before: float, gaps: Floats) -> None:
    gaps[0] = times[0] - before
    later_times, later_gaps = times[1:], gaps[1:]
    for i in range(count - 1):
        later_gaps[i] = later_times[i] - times[i]


@jit(lean=True)
def _split_decays(gaps: Floats, count: int, tau: float, fractions: Floats, steps: Floats) -> None:
    """exp(-gaps / tau), as far as it vectorises: `_decay` finishes it."""
    rate = -LOG2_E * STEPS / tau
    longest = LEAST_DECAY_POWER * STEPS / rate
    for i in range(count):
        gap = gaps[i] if gaps[i] < longest else longest
        steps[i] = rounded = gap * rate + ROUNDER
        r = gap * rate - (rounded - ROUNDER)
        fractions[i] = ((CUBIC[0] * r + CUBIC[1]) * r + CUBIC[2]) * r + 1.0


@jit(lean=True)
def _decay(fraction: float, step: float) -> float:
    """Integer work, which the serial loop does for free while it waits on its sums."""
    bits = to_bits(step)
    return fraction * from_bits(STEP_TABLE[np.uint64(bits & (STEPS - 1))] + (bits << (52 - STEP_BITS)))


def _advancer(width: int, halving: bool) -> Any:
    """`advance` for `width` terms from `p` on, which hide each other's latency.

    With `halving`, each timescale is half the next, so that its decay is the square of that one's.
    """
    q, r, s = min(1, width - 1), min(2, width - 1), width - 1

    @numba.njit(**OPTIONS | LEAN)
    def run(gaps: Floats, count: int, p: int, jumps: Any, state: Floats, sums: Floats, lagged: Floats) -> None:
        sums_p, sums_q, sums_r, sums_s = sums[p], sums[p + q], sums[p + r], sums[p + s]
        lagged_p, lagged_q, lagged_r, lagged_s = lagged[p], lagged[p + q], lagged[p + r], lagged[p + s]
        # The state holds the last event's jump already. Where every jump is 1, the loop adds that one again.
        jump_p = jump_q = jump_r = jump_s = 1.0 if jumps is None else 0.0
        on_p, on_q = (state[0, p] - jump_p, state[1, p]), (state[0, p + q] - jump_p, state[1, p + q])
        on_r, on_s = (state[0, p + r] - jump_p, state[1, p + r]), (state[0, p + s] - jump_p, state[1, p + s])
        for i in range(count):
            gap, decay = gaps[i], _decay(sums_s[i], lagged_s[i])
            sums_s[i], lagged_s[i] = on_s = _step(on_s, decay, gap, jump_s)
            if width > 3:
                decay = decay * decay if halving else _decay(sums_r[i], lagged_r[i])
                sums_r[i], lagged_r[i] = on_r = _step(on_r, decay, gap, jump_r)
            if width > 2:
                decay = decay * decay if halving else _decay(sums_q[i], lagged_q[i])
                sums_q[i], lagged_q[i] = on_q = _step(on_q, decay, gap, jump_q)
            if width > 1:
                decay = decay * decay if halving else _decay(sums_p[i], lagged_p[i])
                sums_p[i], lagged_p[i] = on_p = _step(on_p, decay, gap, jump_p)
            if jumps is not None:
                jump_p, jump_q, jump_r, jump_s = jumps[p, i], jumps[p + q, i], jumps[p + r, i], jumps[p + s, i]

    return run


_ONE, _TWO, _THREE, _FOUR = (_advancer(width, False) for width in range(1, 5))
_THREE_HALVING, _FOUR_HALVING = _advancer(3, True), _advancer(4, True)


@jit(lean=True)
def _step(before: tuple[float, float], decay: float, gap: float, jump: float) -> tuple[float, float]:
    total = before[0] * decay + jump * decay
    return total, before[1] * decay + gap * total


@jit(lean=True)
def advance(
    gaps: Floats, count: int, tau: Floats, jumps: Floats | None, state: Floats, sums: Floats, lagged: Floats
) -> None:
    """The serial step. With jumps of 1 unless they are given, it fills in

        sums[k, i] = sum_{j<i} jumps[k, j] exp(-(t_i - t_j) / tau_k)
        lagged[k, i] = sum_{j<i} jumps[k, j] (t_i - t_j) exp(-(t_i - t_j) / tau_k)

    `state[:, k]` carries both from block to block, taken just after the last event.
    """
    for p in range(0, len(tau), 4):
        width = min(4, len(tau) - p)
        halving = width > 2
        for k in range(p, p + width - 1):
            halving &= 2.0 * tau[k] == tau[k + 1]
        for k in range(p + width - 1 if halving else p, p + width):
            _split_decays(gaps, count, tau[k], sums[k], lagged[k])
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
    for k in range(len(tau)):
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
def invert(intensity: Floats, count: int, times: Floats, start: float) -> tuple[float, float, float]:
    """Replace each intensity by its inverse. Returns the sums of their logs, inverses and inverses * (t - start).

    The logs are one product of mantissas and one sum of exponents; they give -inf unless all are positive.
    """
    product, exponents, faults, plain, timed = 1.0, 0, 0, 0.0, 0.0
    for i in range(count):
        value = intensity[i]
        bits = to_bits(value)
        product *= from_bits((bits & MANTISSA) | ONE)
        exponent: Any = np.int64(np.uint64(bits) >> np.uint64(52))
        exponents += exponent
        # Zero, subnormal, negative, infinite and NaN values are those with an exponent outside 1..2046.
        faults |= (exponent - 1) | (2046 - exponent)
        inverse = 1.0 / value
        intensity[i] = inverse
        plain += inverse
        timed += inverse * (times[i] - start)
    logs = np.log(product) + (exponents - 1023 * count) / LOG2_E
    return (-np.inf if faults < 0 else logs), plain, timed


@jit(reorder=True, lean=True)
def add_scores(inverse: Floats, count: int, sums: Floats, lagged: Floats, scores: Floats) -> None:
    """scores[0] += sums @ inverse, and scores[1] += lagged @ inverse."""
    for k in range(sums.shape[0]):
        sums_k, lagged_k = sums[k], lagged[k]
        first, second = 0.0, 0.0
        for i in range(count):
            first += inverse[i] * sums_k[i]
            second += inverse[i] * lagged_k[i]
        scores[0, k] += first
        scores[1, k] += second
