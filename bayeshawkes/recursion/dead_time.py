"""What dead time changes in a block of events.

A `Dead` is (table, ties, tick). For so many seconds after each event, at most a tick, a share of the intensity is dead:
those are the table's rows `LENGTH` and `SHARE`. The table may be empty, for no dead time.

With types, events excite nothing until their tick ends, so that equal stamps do not excite each other. `ties` then
lists the events that follow another in their tick, and ends in infinity. Without types it is empty.
"""

from typing import Any

import numba
import numpy as np

from ..arrays import Floats
from ..backend.external_calls import TABLE, VECTOR
from ..backend.jit import jit
from ..backend.simd import at_least, of_width, raised, store, total
from .blocks import block_size, count_until
from .powers import LEAST_POWER, LOG2_E, reduced

type Dead = tuple[Floats, Floats, float]
type DeadWork = tuple[Floats, Floats, float, Floats, Floats]
"""A `Dead`, two spare rows of a block, and the sums that the last event of the block before could see."""

DEAD = numba.types.Tuple((TABLE, VECTOR, numba.types.float64))
NO_DEAD: Dead = np.empty((0, 0)), np.empty(0), 0.0
LENGTH, SHARE = range(2)
# Up to so many timescales, 4 and 8 terms of the series are good to 1e-13.
SHORT, MIDDLING = 2e-3, 0.1
WIDTH = 8

load, filled = of_width(WIDTH)


@jit
def with_work(dead: Dead, terms: int) -> DeadWork:
    return dead[0], dead[1], dead[2], np.empty((2, block_size(terms) + 8)), np.zeros((2, terms))


@jit(lean=True)
def _used(x: Any, most: float) -> Any:
    """1 - exp(-x): the part of its excitation that a term uses up in x timescales. For a float or a vector."""
    if most < SHORT:
        return (((x * (-1 / 24) + 1 / 6) * x - 1 / 2) * x + 1.0) * x
    if most < MIDDLING:
        high = ((x * (-1 / 40320) + 1 / 5040) * x - 1 / 720) * x + 1 / 120
        return ((((high * x - 1 / 24) * x + 1 / 6) * x - 1 / 2) * x + 1.0) * x
    excess, rounded = reduced(at_least(x * -LOG2_E, LEAST_POWER))
    scale = raised(x * 0.0 - 1.0, rounded)
    return excess * scale + (scale + 1.0)


@jit(lean=True)
def hide_ties(
    dead: DeadWork, times: Floats, first: int, way: int, count: int, tau: Floats, sums: Floats, lagged: Floats
) -> None:
    """Take out of the sums what came from each event's own tick. The block runs from `first`, in steps of `way`."""
    _, ties, tick, _, held = dead
    # Backwards, an event is tied if the one after it follows it.
    lead = first + (way < 0)
    low = count_until(ties, lead if way > 0 else lead - count + 1, False)
    tied = count_until(ties, lead + count if way > 0 else lead + 1, False) - low
    for k in range(len(tau) if len(ties) else 0):
        speed, sums_k, lagged_k = 1.0 / tau[k], sums[k], lagged[k]
        for j in range(tied):
            later = int(ties[low + (j if way > 0 else tied - 1 - j)])
            i, gap = way * (later - lead), times[later] - times[later - 1]
            decay = 1.0 - _used(gap * speed, tick * speed)
            plain, timed = (sums_k[i - 1], lagged_k[i - 1]) if i else (held[0, k], held[1, k])
            sums_k[i], lagged_k[i] = plain * decay, (timed + plain * gap) * decay
        held[0, k], held[1, k] = sums_k[count - 1], lagged_k[count - 1]


@jit(lean=True)
def note_dead_rates(dead: DeadWork, first: int, count: int, intensity: Floats) -> None:
    """Keep, for `refund`, each event's intensity times its dead share, and the dead share of its own jump."""
    if len(dead[0]):
        shares, rates, own, typed = dead[0][SHARE][first:], dead[3][0], dead[3][1], len(dead[1]) > 0
        for i in range(count):
            share = shares[i]
            rates[i], own[i] = share * intensity[i], 1.0 if typed else share


@jit(lean=True)
def _refunded(length: Any, rate: Any, before: Any, lagged: Any, tau: float, used: Any) -> tuple[Any, Any, Any]:
    """An event's two sums with their refunds, and its dead time weighted by the decay over it."""
    weight, left = rate * tau, length - length * used
    gain = weight * used + 1.0
    return before * gain, lagged * gain + weight * before * (used * tau - left), left


@jit(lean=True)
def _refund_term(
    dead: DeadWork, first: int, count: int, tau: float, jumps: Floats, sums: Floats, lagged: Floats
) -> tuple[float, float]:
    lengths, rates, own, speed = dead[0][LENGTH][first:], dead[3][0], dead[3][1], 1.0 / tau
    most, plains, timeds = dead[2] * speed, filled(0.0), filled(0.0)
    for i in range(count // WIDTH):
        spans, sizes = load(lengths, i), load(jumps, i) * load(own, i)
        fractions = _used(spans * speed, most)
        found = _refunded(spans, load(rates, i), load(sums, i), load(lagged, i), tau, fractions)
        store(sums, i, found[0])
        store(lagged, i, found[1])
        plains, timeds = sizes * fractions + plains, sizes * found[2] + timeds
    plain, timed = total(plains), total(timeds)
    for i in range(count - count % WIDTH, count):
        used = _used(lengths[i] * speed, most)
        sums[i], lagged[i], left = _refunded(lengths[i], rates[i], sums[i], lagged[i], tau, used)
        plain, timed = plain + jumps[i] * own[i] * used, timed + jumps[i] * own[i] * left
    return plain, timed


@jit(lean=True)
def refund(
    dead: DeadWork, first: int, count: int, tau: Floats, jumps: Floats, sums: Floats, lagged: Floats, owed: Floats
) -> None:
    """Take the excitation in dead time out of the compensator's gradient.

    That of an event's own jump comes off `owed`. That of earlier events goes into the sums, so that their scores,
    which divide them by the intensity, bring it along.
    """
    for k in range(len(tau) if len(dead[0]) else 0):
        plain, timed = _refund_term(dead, first, count, tau[k], jumps[k], sums[k], lagged[k])
        owed[0, k], owed[1, k] = owed[0, k] - plain, owed[1, k] + tau[k] * timed


@jit(lean=True)
def refund_jumps(
    dead: DeadWork,
    first: int,
    count: int,
    tau: float,
    branching: float,
    types: Floats,
    source: float,
    inverses: Floats,
    gradient: Floats,
) -> None:
    """`refund` for the derivatives in one term's jumps.

    That of an event's own jump goes into `gradient`. The first spare row gets what to use in place of `inverses`.
    """
    lengths, shares, weights, speed = dead[0][LENGTH][first:], dead[0][SHARE][first:], dead[3][0], 1.0 / tau
    most, inverse, into, kinds = dead[2] * speed, inverses[first:], gradient[first:], types[first:]
    typed = len(dead[1]) > 0
    for i in range(count // WIDTH):
        fractions = _used(load(lengths, i) * speed, most)
        if typed:
            store(weights, i, fractions)
        else:
            fractions = fractions * load(shares, i)
            store(weights, i, fractions * tau + load(inverse, i))
            store(into, i, fractions * branching + load(into, i))
    for i in range(count - count % WIDTH, count):
        weights[i] = used = _used(lengths[i] * speed, most)
        if not typed:
            weights[i], into[i] = inverse[i] + tau * shares[i] * used, into[i] + branching * shares[i] * used
    for i in range(count if typed else 0):
        used = weights[i]
        weights[i], into[i] = inverse[i] + tau * shares[i] * used, into[i] + branching * used * (kinds[i] == source)


@jit(lean=True)
def add_lost(
    dead: DeadWork, first: int, count: int, branching: Floats, tau: Floats, jumps: Floats, sums: Floats, lost: Floats
) -> None:
    """Add the integral of the excitation over each event's dead time. With types, `add_spared` must follow."""
    lengths, shares, typed = dead[0][LENGTH][first:], dead[0][SHARE][first:], len(dead[1]) > 0
    for k in range(len(tau) if len(dead[0]) else 0):
        speed, before, own, weight = 1.0 / tau[k], sums[k], jumps[k], branching[k]
        most = dead[2] * speed
        for i in range(count):
            share = shares[i]
            lost[i] += weight * _used(lengths[i] * speed, most) * (before[i] + own[i]) * (1.0 if typed else share)


@jit(lean=True)
def add_spared(
    dead: DeadWork, first: int, count: int, branching: Floats, tau: Floats, sums: Floats, lost: Floats
) -> None:
    """With types, give back the live share of what earlier ticks excite. The ties must be hidden by now."""
    lengths, shares = dead[0][LENGTH][first:], dead[0][SHARE][first:]
    for k in range(len(tau) if len(dead[1]) else 0):
        speed, before, weight = 1.0 / tau[k], sums[k], branching[k]
        most = dead[2] * speed
        for i in range(count):
            lost[i] -= weight * _used(lengths[i] * speed, most) * before[i] * (1.0 - shares[i])
