"""A block of events under geometric timescales: a group of up to 16, each twice the one before, as in a power law.

A group's terms go side by side in four SIMD vectors of four, where each vector's decays are the squares of the next
one's. So term `r`, counted from the fastest, has slot `4 * (r % 4) + r // 4`. A group's rows of `sums` and `lagged`
hold the same numbers as in `blocks.py`, but event by event.
"""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..backend.jit import jit
from ..backend.simd import at_least, of_width, packed, raised, store, total
from .blocks import step
from .powers import LEAST_DECAY_POWER, LOG2_E, reduced

GROUP = 16
# A group costs as much as this many terms on their own.
SMALLEST_GROUP = 8

load, filled = of_width(4)
load_all, filled_all = of_width(GROUP)
load_many, _ = of_width(2 * GROUP)


@jit
def arrange(tau: Floats) -> tuple[Ints, int]:
    """The term in each slot, or -1 for an empty one; and how many of the slots are groups', which come first."""
    slots, others, grouped, alone, first = np.empty(2 * len(tau), np.int64), np.empty(len(tau), np.int64), 0, 0, 0
    while first < len(tau):
        size = 1
        while size < min(GROUP, len(tau) - first) and 2.0 * tau[first + size - 1] == tau[first + size]:
            size += 1
        if size < SMALLEST_GROUP:
            others[alone], alone, first = first, alone + 1, first + 1
            continue
        for r in range(GROUP):
            term = first + r + size - GROUP
            slots[grouped + 4 * (r % 4) + r // 4] = term if term >= first else -1
        grouped, first = grouped + GROUP, first + size
    for k in range(alone):
        slots[grouped + k] = others[k]
    return slots[: grouped + alone], grouped


@jit(lean=True)
def _fill_decays(gaps: Floats, count: int, slowest: float, decays: Floats) -> None:
    """The decays of every fourth term. It squares them as `decay - 1`, which keeps the digits of those near 1."""
    rate = -LOG2_E / slowest
    for i in range((count + GROUP - 1) // GROUP):
        excess, rounded = reduced(at_least(load_all(gaps, i) * rate, LEAST_DECAY_POWER))
        scale = raised(filled_all(1.0), rounded)
        store(decays[3], i, excess * scale + (scale - 2.0**LEAST_DECAY_POWER))
        store(decays[0], i, excess * scale + (scale - 1.0))
    for i in range((count + 2 * GROUP - 1) // (2 * GROUP)):
        less = load_many(decays[0], i)
        for quarter in range(2, -1, -1):
            for _ in range(4):
                less = less * less + (less + less)  # As a product, it would stick one float short of -1.
            store(decays[quarter], i, less + 1.0)


@jit(lean=True)
def _carried(state: Floats, at: int) -> tuple[Any, Any]:
    return load(state[0], at) - 1.0, load(state[1], at)


@jit(lean=True)
def _carry(state: Floats, at: int, on: tuple[Any, Any]) -> None:
    store(state[0], at, on[0] + 1.0)
    store(state[1], at, on[1])


@jit(lean=True)
def _stepped(on: tuple[Any, Any], decay: Any, gap: float, sums: Floats, lagged: Floats, at: int) -> tuple[Any, Any]:
    on = step(on, decay, gap, 1.0)
    store(sums, at, on[0])
    store(lagged, at, on[1])
    return on


@jit(lean=True)
def advance_geometric(
    gaps: Floats,
    count: int,
    first: int,
    tau: Floats,
    heights: Floats,
    state: Floats,
    sums: Floats,
    lagged: Floats,
    decays: Floats,
    intensity: Floats,
) -> None:
    """`advance` for the group from slot `first` on, which adds its excitation to `intensity`."""
    _fill_decays(gaps, count, tau[first + GROUP - 1], decays)
    at, sums, lagged, heights = first // 4, sums[first:], lagged[first:], heights[first:]
    p, q, r, s = _carried(state, at), _carried(state, at + 1), _carried(state, at + 2), _carried(state, at + 3)
    a, b, c, d = decays[0], decays[1], decays[2], decays[3]
    # Each turn begins the next event's decays and ends the last one's excitation, so that its own chain is short.
    decay_s, excitation = packed((a[0], b[0], c[0], d[0])), filled(0.0)
    decay_r = decay_s * decay_s
    for i in range(count):
        gap, decay_q, ahead = gaps[i], decay_r * decay_r, packed((a[i + 1], b[i + 1], c[i + 1], d[i + 1]))
        if i > 0:
            intensity[np.uint64(i - 1)] += total(excitation)
        s = _stepped(s, decay_s, gap, sums, lagged, 4 * i + 3)
        r = _stepped(r, decay_r, gap, sums, lagged, 4 * i + 2)
        q = _stepped(q, decay_q, gap, sums, lagged, 4 * i + 1)
        p = _stepped(p, decay_q * decay_q, gap, sums, lagged, 4 * i)
        decay_s, decay_r = ahead, ahead * ahead
        excitation = (
            s[0] * load(heights, 3) + r[0] * load(heights, 2) + q[0] * load(heights, 1) + p[0] * load(heights, 0)
        )
    intensity[count - 1] += total(excitation)
    _carry(state, at, p)
    _carry(state, at + 1, q)
    _carry(state, at + 2, r)
    _carry(state, at + 3, s)


@jit(lean=True)
def add_geometric_scores(inverse: Floats, count: int, first: int, sums: Floats, lagged: Floats, scores: Floats) -> None:
    """`add_scores` for the group from slot `first` on."""
    at, sums, lagged = first // GROUP, sums[first:], lagged[first:]
    plain, timed = load_all(scores[0], at), load_all(scores[1], at)
    for i in range(count):
        plain, timed = load_all(sums, i) * inverse[i] + plain, load_all(lagged, i) * inverse[i] + timed
    store(scores[0], at, plain)
    store(scores[1], at, timed)
