"""The one pass over events behind the likelihood, its gradients, the intensity and the residuals.

    intensity(t) = baseline(t) + sum_k branching[k] / tau[k] * sum_{t_j < t} jump_j * exp(-(t - t_j) / tau[k])

`pieces` and `rates` give the baseline and the open hours, as `pieces.py` describes. Arrays must be C-contiguous.
"""

import numba
import numpy as np

from ..arrays import Floats
from .blocks import add_rows, add_scores, advance, fill_decays, fill_gaps, invert
from .jit import jit
from .pieces import END, FROM, LEFT, OPENS, RIGHT, START, TO
from .pointers import pointer


@jit
def _drift(state: Floats, tau: Floats, branching: Floats, gap: float) -> float:
    """Carry the state over a stretch with no event. Returns the integral of the excitation over it."""
    spent = 0.0
    for k in range(len(tau)):
        spent -= branching[k] * state[0, k] * np.expm1(-gap / tau[k])
        decay = np.exp(-gap / tau[k])
        state[0, k] *= decay
        state[1, k] = state[1, k] * decay + gap * state[0, k]
    return spent


@jit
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


@jit
def _record(
    gaps: Floats,
    count: int,
    jumps: Floats | None,
    baseline: Floats,
    slope: float,
    branching: Floats,
    sums: Floats,
    spent: Floats,
) -> None:
    """Fill in the compensator over each gap of a block, but for the excitation that its first gap began with.

    What a gap uses up of the excitation is what was still to come at its start, less that at its end.
    """
    total = 0.0
    for k in range(len(branching)):
        total += branching[k]
    for i in range(count):
        spent[i] = 0.0
    add_rows(branching, sums, count, spent)
    before = 0.0
    for i in range(count):
        to_come = spent[i]
        spent[i] = before - to_come + gaps[i] * (baseline[i] - 0.5 * slope * gaps[i])
        before = to_come + (total if jumps is None else total * jumps[i])


@jit
def _sweep(
    times: Floats,
    jumps: Floats | None,
    pieces: Floats,
    rates: Floats,
    branching: Floats,
    tau: Floats,
    gradient: Floats | None,
    per_event: tuple[Floats, Floats, Floats] | None,
) -> float:
    """Go through the events in blocks that stay in the L1 cache; numba compiles out what is `None`.

    With `gradient`, adds to it the derivatives in (rates, branching, tau) and returns the log-likelihood.
    With `per_event`, fills in what `trace` returns. `jumps` are 1 unless given, which only `trace` does.
    """
    terms, nodes = len(tau), len(rates)
    block = 256 if terms <= 6 else 128 if terms <= 12 else 64
    # Rows are padded so that they do not all fall on the same cache sets.
    work = np.empty((2 * terms + 2, block + 8))
    sums, lagged, gaps, intensity = work[:terms], work[terms : 2 * terms], work[-2], work[-1]
    small = np.zeros((6, terms))
    # `owed` is each term's compensator per unit of branching: its events, less what is left of them at a close.
    state, scores, heights, owed = small[:2], small[2:4], small[4], small[5]
    for k in range(terms):
        heights[k] = branching[k] / tau[k]

    loglik, pending, first = 0.0, 0.0, 0
    now = min(times[0], pieces[0, START]) if len(times) else pieces[0, START]
    for row in range(-1, len(pieces)):  # Row -1 is the history.
        piece = pieces[max(row, 0)]
        start, end, left, right = piece[START], piece[END], int(piece[LEFT]), int(piece[RIGHT])
        length, rise, sweep = end - start, rates[right] - rates[left], piece[TO] - piece[FROM]
        level, slope = rates[left] + piece[FROM] * rise, sweep * rise / length
        if row >= 0 and piece[OPENS]:
            _drift(state, tau, branching, start - now)
            now, pending = start, 0.0
            for k in range(terms):
                if row > 0:
                    state[0, k] = state[1, k] = 0.0
                owed[k] += state[0, k]
                scores[1, k] -= tau[k] * state[1, k]

        plain, timed = 0.0, 0.0
        last = count_until(times, start if row < 0 else end, row >= 0)
        while first < last:
            count = min(block, last - first)
            at, block_jumps = times[first:], None if jumps is None else jumps[first:]
            fill_gaps(at, count, now, gaps)
            fill_decays(gaps, count, tau, sums)
            if per_event is not None:
                for k in range(terms):
                    pending += branching[k] * state[0, k]
            advance(gaps, count, block_jumps, state, sums, lagged)
            if row >= 0:
                for i in range(count):
                    intensity[i] = level + slope * (at[i] - start)
                if per_event is not None:
                    gaps[0] = at[0] - max(now, start)
                    _record(gaps, count, block_jumps, intensity, slope, branching, sums, per_event[1][first:])
                    per_event[1][first] += pending
                    pending = 0.0
                add_rows(heights, sums, count, intensity)
                if per_event is not None:
                    kept = per_event[0][first:]
                    for i in range(count):
                        kept[i] = intensity[i]
                if gradient is not None:
                    logs, plain_block, timed_block = invert(intensity, count, at, start)
                    loglik, plain, timed = loglik + logs, plain + plain_block, timed + timed_block
                    add_scores(intensity, count, sums, lagged, scores)
                    for k in range(terms):
                        owed[k] += count
            first, now = first + count, at[count - 1]
        if row < 0:
            continue

        rest = end - max(now, start)
        pending += rest * (level + slope * (length - 0.5 * rest))
        if gradient is not None:
            loglik -= length * (level + 0.5 * slope * length)
            on_right = piece[FROM] * (plain - length) + sweep * (timed / length - length / 2)
            gradient[left] += plain - length - on_right
            gradient[right] += on_right
        if row == len(pieces) - 1 or pieces[row + 1, OPENS]:
            pending += _drift(state, tau, branching, end - now)
            now = end
            if per_event is not None:
                per_event[2][row] = pending
            for k in range(terms):
                owed[k] -= state[0, k]
                scores[1, k] += tau[k] * state[1, k]

    if gradient is not None:
        for k in range(terms):
            loglik -= branching[k] * owed[k]
            gradient[nodes + k] += scores[0, k] / tau[k] - owed[k]
            gradient[nodes + terms + k] += heights[k] / tau[k] * (scores[1, k] / tau[k] - scores[0, k])
    return loglik


@jit
def _view(array: Floats) -> Floats:
    """The same memory under one numba type, so that read-only arrays do not compile `_sweep` a second time."""
    return numba.carray(pointer(array.ctypes.data), array.shape, np.float64)


@jit
def _usable(pieces: Floats, rates: Floats, branching: Floats, tau: Floats) -> bool:
    """Whether the parameters describe a process. A sampler may offer any numbers, and must not get an exception."""
    usable = len(branching) == len(tau) and len(pieces) > 0
    for k in range(len(tau)):
        usable &= 0 < tau[k] < np.inf
    for node in range(len(rates)):
        usable &= rates[node] >= 0
    for row in range(len(pieces)):
        usable &= max(pieces[row, LEFT], pieces[row, RIGHT]) < len(rates)
    return usable


@jit
def loglik_gradient(
    times: Floats, pieces: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple[float, Floats]:
    """The log-likelihood, and one vector of its derivatives in `rates`, `branching` and `tau`.

    Where the events are impossible, or the parameters are, that is minus infinity and zeros.
    """
    gradient = np.zeros(len(rates) + len(branching) + len(tau))
    if _usable(pieces, rates, branching, tau):
        loglik = _sweep(_view(times), None, _view(pieces), _view(rates), _view(branching), _view(tau), gradient, None)
        if np.isfinite(loglik):
            return loglik, gradient
    return -np.inf, np.zeros(len(gradient))


@jit
def trace(
    times: Floats, jumps: Floats | None, pieces: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each event's intensity; the compensator since the event before it, or since its segment opened; and,
    at each row of `pieces` that closes a segment, the compensator after its last event.

    Events that no row covers get zeros. An event with a jump of zero only probes the intensity.
    """
    per_event = (np.zeros(len(times)), np.zeros(len(times)), np.zeros(len(pieces)))
    if _usable(pieces, rates, branching, tau):
        _sweep(_view(times), jumps, _view(pieces), _view(rates), _view(branching), _view(tau), None, per_event)
    return per_event
