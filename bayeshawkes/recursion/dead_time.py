"""What dead time changes in a block of events.

A `Dead` is (table, tick). For so many seconds after each event, at most a tick, a share of the intensity is dead: those
are the table's rows `LENGTH` and `SHARE`. With types it has a third row, which flags each event that `FOLLOWS` another
in its tick. Events then excite nothing until their tick ends, so that equal stamps do not excite each other.
"""

import numba
import numpy as np

from ..arrays import Floats
from .blocks import block_size
from .jit import jit
from .lanes import at_least, raised
from .linking import TABLE
from .powers import LEAST_POWER, LOG2_E, reduced

type Dead = tuple[Floats, float]
type DeadWork = tuple[Floats, float, Floats, Floats]
"""A `Dead`, two spare rows of a block, and the sums that the last event of the block before could see."""

DEAD = numba.types.Tuple((TABLE, numba.types.float64))
LENGTH, SHARE, FOLLOWS = range(3)
# Up to this many timescales, four terms of the series are good to 1e-13.
SHORT = 2e-3


@jit
def with_work(dead: Dead, terms: int) -> DeadWork:
    return dead[0], dead[1], np.empty((2, block_size(terms) + 8)), np.zeros((2, terms))


@jit(lean=True)
def _briefly_used(x: float) -> float:
    return x * (1.0 + x * (-1 / 2 + x * (1 / 6 - x * (1 / 24))))


@jit(lean=True)
def _used(x: float) -> float:
    """1 - exp(-x)."""
    excess, rounded = reduced(at_least(-LOG2_E * x, LEAST_POWER))
    scale = raised(1.0, rounded)
    return (1.0 - scale) - excess * scale


@jit(lean=True)
def fill_used(dead: DeadWork, first: int, count: int, tau: float) -> None:
    """Fill the first spare row with the part of a term's excitation that each event's dead time uses up."""
    lengths, used, speed = dead[0][LENGTH][first:], dead[2][0], 1.0 / tau
    if dead[1] * speed < SHORT:
        for i in range(count):
            used[i] = _briefly_used(lengths[i] * speed)
    else:
        for i in range(count):
            used[i] = _used(lengths[i] * speed)


@jit(lean=True)
def hide_ties(
    dead: DeadWork, times: Floats, first: int, way: int, count: int, tau: Floats, sums: Floats, lagged: Floats
) -> None:
    """Take out of the sums what came from each event's own tick. The block runs from `first`, in steps of `way`."""
    table, tick, _, held = dead
    if len(table) <= FOLLOWS:
        return
    follows = table[FOLLOWS]
    for i in range(count):
        later = first + way * i + (way < 0)
        if later < len(follows) and follows[later]:
            gap = times[later] - times[later - 1]
            for k in range(len(tau)):
                decay = 1.0 - (_briefly_used(gap / tau[k]) if tick < SHORT * tau[k] else _used(gap / tau[k]))
                total, timed = (sums[k, i - 1], lagged[k, i - 1]) if i else (held[0, k], held[1, k])
                sums[k, i], lagged[k, i] = total * decay, (timed + total * gap) * decay
    for k in range(len(tau)):
        held[0, k], held[1, k] = sums[k, count - 1], lagged[k, count - 1]


@jit(reorder=True, lean=True)
def _refund_term(
    dead: DeadWork, first: int, count: int, tau: float, jumps: Floats, sums: Floats, lagged: Floats
) -> tuple[float, float]:
    lengths, shares, typed = dead[0][LENGTH][first:], dead[0][SHARE][first:], len(dead[0]) > FOLLOWS
    used, rates, plain, timed = dead[2][0], dead[2][1], 0.0, 0.0
    for i in range(count):
        left, weight, share = lengths[i] - lengths[i] * used[i], tau * rates[i], shares[i]
        gain, own = 1.0 + weight * used[i], jumps[i] * (1.0 if typed else share)
        lagged[i] = lagged[i] * gain + weight * sums[i] * (tau * used[i] - left)
        sums[i] *= gain
        plain, timed = plain + own * used[i], timed + own * left
    return plain, timed


@jit(lean=True)
def refund(
    dead: DeadWork,
    first: int,
    count: int,
    tau: Floats,
    jumps: Floats,
    inverse: Floats,
    sums: Floats,
    lagged: Floats,
    owed: Floats,
) -> None:
    """Take the excitation in dead time out of the compensator's gradient.

    That of an event's own jump comes off `owed`. That of earlier events goes into the sums, so that their scores,
    which weigh them by `inverse`, bring it along.
    """
    shares, rates = dead[0][SHARE][first:], dead[2][1]
    for i in range(count):
        rates[i] = shares[i] / inverse[i]
    for k in range(len(tau)):
        fill_used(dead, first, count, tau[k])
        plain, timed = _refund_term(dead, first, count, tau[k], jumps[k], sums[k], lagged[k])
        owed[0, k], owed[1, k] = owed[0, k] - plain, owed[1, k] + tau[k] * timed


@jit(lean=True)
def add_lost(
    dead: DeadWork, first: int, count: int, branching: Floats, tau: Floats, jumps: Floats, sums: Floats, lost: Floats
) -> None:
    """Add the integral of the excitation over each event's dead time. With types, `add_spared` must follow."""
    shares, typed = dead[0][SHARE][first:], len(dead[0]) > FOLLOWS
    for k in range(len(tau)):
        fill_used(dead, first, count, tau[k])
        used, before, own, weight = dead[2][0], sums[k], jumps[k], branching[k]
        for i in range(count):
            share = shares[i]
            lost[i] += weight * used[i] * (before[i] + own[i]) * (1.0 if typed else share)


@jit(lean=True)
def add_spared(
    dead: DeadWork, first: int, count: int, branching: Floats, tau: Floats, sums: Floats, lost: Floats
) -> None:
    """With types, give back the live share of what earlier ticks excite. The ties must be hidden by now."""
    shares = dead[0][SHARE][first:]
    for k in range(len(tau) if len(dead[0]) > FOLLOWS else 0):
        fill_used(dead, first, count, tau[k])
        used, before, weight = dead[2][0], sums[k], branching[k]
        for i in range(count):
            lost[i] -= weight * used[i] * before[i] * (1.0 - shares[i])
