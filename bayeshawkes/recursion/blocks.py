"""What the recursion does to one block of events. All but `advance` are loops that LLVM vectorises."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..arrays import Floats
from .jit import jit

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
# Decays stop at 2**-250, so that no product of them is a subnormal number, which would be slow.
LEAST_POWER = -250.0
LEAST_DECAY = 2.0**LEAST_POWER
# Each squaring doubles the rounding error, so every eighth term of a power law starts afresh.
MOST_SQUARINGS = 7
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


@jit
def block_size(terms: int) -> int:
    return 256 if terms <= 6 else 128 if terms <= 12 else 64


@jit
def fill_gaps(times: Floats, count: int, before: float, gaps: Floats) -> None:
    gaps[0] = times[0] - before
    later_times, later_gaps = times[1:], gaps[1:]
    for i in range(count - 1):
        later_gaps[i] = later_times[i] - times[i]


@jit
def fill_decays(gaps: Floats, count: int, tau: Floats, decays: Floats) -> None:
    """decays[k, i] = exp(-gaps[i] / tau[k]). A term at the next one's timescale copies it; at half that, squares it."""
    squarings = MOST_SQUARINGS
    for k in range(len(tau) - 1, -1, -1):
        row = decays[k]
        if k + 1 < len(tau) and tau[k] == tau[k + 1]:
            same = decays[k + 1]
            for i in range(count):
                row[i] = same[i]
        elif squarings < MOST_SQUARINGS and 2.0 * tau[k] == tau[k + 1]:
            squarings += 1
            slower = decays[k + 1]
            for i in range(count):
                square = slower[i] * slower[i]
                row[i] = square if square > LEAST_DECAY else LEAST_DECAY
        else:
            squarings = 0
            rate = -LOG2_E / tau[k]
            for i in range(count):
                row[i] = exp2(gaps[i] * rate)


@jit
def _step(before: tuple[float, float], decay: float, gap: float, jump: float) -> tuple[float, float]:
    total = before[0] * decay + jump * decay
    return total, before[1] * decay + gap * total


@jit
def advance(gaps: Floats, count: int, jumps: Floats | None, state: Floats, sums: Floats, lagged: Floats) -> None:
    """The serial step. `sums` comes in holding the decays, and leaves holding, with `lagged`,

        sums[k, i] = sum_{j<i} jumps[k, j] exp(-(t_i - t_j) / tau_k)
        lagged[k, i] = sum_{j<i} jumps[k, j] (t_i - t_j) exp(-(t_i - t_j) / tau_k)

    `state[:, k]` carries both from block to block, taken just after the last event. Jumps are 1 unless given.
    """
    terms = sums.shape[0]
    for group in range((terms + 3) // 4):
        # Up to four terms at once hide each other's latency. The last term fills any spare place.
        p = 4 * group
        q, r, s = min(p + 1, terms - 1), min(p + 2, terms - 1), min(p + 3, terms - 1)
        wide = r > q
        on_p, on_q = (state[0, p], state[1, p]), (state[0, q], state[1, q])
        on_r, on_s = (state[0, r], state[1, r]), (state[0, s], state[1, s])
        sums_p, sums_q, sums_r, sums_s = sums[p], sums[q], sums[r], sums[s]
        lagged_p, lagged_q, lagged_r, lagged_s = lagged[p], lagged[q], lagged[r], lagged[s]
        jump_p = jump_q = jump_r = jump_s = 0.0
        for i in range(count):
            gap = gaps[i]
            on_p, on_q = _step(on_p, sums_p[i], gap, jump_p), _step(on_q, sums_q[i], gap, jump_q)
            if wide:
                on_r, on_s = _step(on_r, sums_r[i], gap, jump_r), _step(on_s, sums_s[i], gap, jump_s)
                (sums_r[i], lagged_r[i]), (sums_s[i], lagged_s[i]) = on_r, on_s
            (sums_p[i], lagged_p[i]), (sums_q[i], lagged_q[i]) = on_p, on_q
            if jumps is None:
                jump_p = jump_q = jump_r = jump_s = 1.0
            else:
                jump_p, jump_q, jump_r, jump_s = jumps[p, i], jumps[q, i], jumps[r, i], jumps[s, i]
    for k in range(terms):
        last_jump = 1.0 if jumps is None else jumps[k, count - 1]
        state[0, k], state[1, k] = sums[k, count - 1] + last_jump, lagged[k, count - 1]


@jit
def add_rows(weights: Floats, rows: Floats, count: int, total: Floats) -> None:
    """total += weights @ rows."""
    terms = len(weights)
    for pair in range(terms // 2):
        w_p, w_q, row_p, row_q = weights[2 * pair], weights[2 * pair + 1], rows[2 * pair], rows[2 * pair + 1]
        for i in range(count):
            total[i] = total[i] + w_p * row_p[i] + w_q * row_q[i]
    if terms % 2:
        weight, row = weights[terms - 1], rows[terms - 1]
        for i in range(count):
            total[i] += weight * row[i]


@jit(reorder=True)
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


@jit(reorder=True)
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
