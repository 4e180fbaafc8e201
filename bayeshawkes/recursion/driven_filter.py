"""The filter of a hidden rate that lives on a grid of nodes, and moves only at events.

A record is a list of steps, each a gap and a kind. Over a gap, the weight of node `i` falls by
`exp(-gap * rates[i])`. An `EVENT` then multiplies it by `rates[i]`, and moves the weights by `(I - G)^-1`, where
`G` has `up[i]` and `down[i]` beside its diagonal and rows that sum to zero. A `PAUSE` does nothing more. After a
`CLOSE` the weights start again, in proportion to `exp(start)`. Those four vectors are the rows of a `chain`.
"""

from math import isqrt

import numpy as np
from numba import types

from ..arrays import Floats, Ints
from ..backend.external_calls import NEW_TABLE, NEW_VECTOR, TABLE, VECTOR, external
from ..backend.jit import jit
from ..backend.simd import shifted, store, total
from .blocks import invert, keep
from .driven_solve import (
    DOWN,
    LEAST_NODES,
    RATES,
    SIMD_WIDTH,
    START,
    UP,
    feed,
    filled,
    gather,
    lay,
    load,
    solve,
    solve_table,
)
from .powers import LOG2_E, rough_exp2

EVENT, PAUSE, CLOSE = range(3)
# No weight falls below this, so none is a subnormal number and no record is impossible. It overstates the likelihood
# where the rate must leap further than that; `driven_logs.py` does not.
FLOOR = 1e-280
# The gradient recomputes the weights in blocks of this many steps, which stay in the cache. Keeping them all is slower.
BLOCK = 96

# The columns of a table of nodes.
POWER, RATE, UNIT, OPENING, LEAST, NODE_COLUMNS = range(6)


@jit
def _node_table(chain: Floats, floor: float) -> Floats:
    table = np.ones((chain.shape[1] // SIMD_WIDTH, NODE_COLUMNS, SIMD_WIDTH))
    opening = np.exp(chain[START] - chain[START].max())
    # Decays are taken against the slowest node's, so that no gap is long enough to leave nothing.
    lay((chain[RATES, -1] - chain[RATES]) * LOG2_E, table, POWER)
    lay(chain[RATES], table, RATE)
    lay(opening / opening.sum(), table, OPENING)
    table[0, LEAST] = floor
    return table


@jit
def _open(nodes: Floats, weights: Floats, at: int) -> None:
    for row in range(len(nodes)):
        store(weights, at + row, load(nodes, row * NODE_COLUMNS + OPENING) + load(nodes, LEAST))


@jit
def _forward(
    gaps: Floats,
    kinds: Floats,
    nodes: Floats,
    transition: Floats,
    weights: Floats,
    chances: Floats,
    evidence: Floats,
    expected: Floats | None,
) -> None:
    """Take these steps from the first of `weights`. They change in place, unless there is room for more.

    Then each step's weights follow the last's, and `chances` keeps what it multiplied them by before the move.
    `evidence` gets each step's likelihood over the slowest node's decay, and `expected` the rate at its gap's end.
    """
    rows = len(nodes)
    stride, floor = rows if len(weights) > rows * SIMD_WIDTH else 0, nodes[0, LEAST, 0]
    for k in range(len(gaps)):
        gap, kind, here, there = gaps[k], kinds[k], k * stride, (k + 1) * stride
        height, survival, density = RATE if kind == EVENT else UNIT, filled(0.0), filled(0.0)
        for row in range(rows):
            decay, weight = rough_exp2(load(nodes, row * NODE_COLUMNS + POWER) * gap), load(weights, here + row)
            chance = decay * load(nodes, row * NODE_COLUMNS + height)
            survival, density = weight * decay + survival, weight * chance + density
            store(chances, here + row, chance)
        evidence[k] = likelihood = total(density)
        inverse, run = 1.0 / likelihood, filled(0.0)
        if kind == EVENT:
            if expected is not None:
                expected[k] = likelihood / total(survival)
            for row in range(rows):
                weight = load(chances, here + row) * inverse * load(weights, here + row) + floor
                run = feed(transition, weights, there, row, run, weight)
            solve(transition, weights, there, run)
            continue
        for row in range(rows):
            weight = load(chances, here + row) * inverse * load(weights, here + row) + floor
            run = weight * load(nodes, row * NODE_COLUMNS + RATE) + run
            store(weights, there + row, weight)
        if expected is not None:
            expected[k] = total(run)
        if kind == CLOSE:
            _open(nodes, weights, there)


@jit
def _backward(
    kinds: Floats,
    nodes: Floats,
    transition: Floats,
    weights: Floats,
    chances: Floats,
    evidence: Floats,
    future: Floats,
    scores: Floats,
    by_gaps: Floats,
) -> None:
    """Take `future`, the gradient in the weights, back through the steps whose `weights` were kept.

    It adds to `scores`, the gradient in the chain, row by row.
    """
    rows = len(nodes)
    for k in range(len(kinds) - 1, -1, -1):
        everywhere = filled(0.0)
        if kinds[k] == EVENT:
            run = filled(0.0)
            for row in range(rows):
                run = feed(transition, future, 0, row, run, load(future, row))
            solve(transition, future, 0, run)
            lower, own = shifted(load(future, rows - 1), 1), load(future, 0)
            for row in range(rows):
                upper = load(future, row + 1) if row + 1 < rows else shifted(load(future, 0), -1)
                weight = load(weights, (k + 1) * rows + row)
                store(scores, UP * rows + row, (upper - own) * weight + load(scores, UP * rows + row))
                store(scores, DOWN * rows + row, (lower - own) * weight + load(scores, DOWN * rows + row))
                lower, own, everywhere = own, upper, everywhere + own
        else:
            if kinds[k] == CLOSE:
                _score_opening(nodes, future, scores)
            for row in range(rows):
                everywhere = everywhere + load(future, row)
        floored, inverse, rate = FLOOR * total(everywhere), 1.0 / evidence[k], filled(0.0)
        for row in range(rows):
            earlier = load(chances, k * rows + row) * inverse * (load(future, row) + floored)
            rate = earlier * load(weights, k * rows + row) * load(nodes, row * NODE_COLUMNS + RATE) + rate
            store(future, row, earlier)
        by_gaps[k] = -total(rate)


@jit
def _score_opening(nodes: Floats, future: Floats, scores: Floats) -> None:
    rows = len(nodes)
    for row in range(rows):
        opening = load(nodes, row * NODE_COLUMNS + OPENING)
        store(scores, START * rows + row, (load(future, row) - 1.0) * opening + load(scores, START * rows + row))
        store(future, row, filled(1.0))


@jit
def _possible(gaps: Floats, kinds: Floats, chain: Floats) -> bool:
    count = chain.shape[1]
    if len(chain) != 4 or count % SIMD_WIDTH or count < LEAST_NODES or len(gaps) != len(kinds):
        return False
    faults = 0
    for gap in gaps:
        faults += not 0 <= gap < np.inf
    for node in range(count):
        faults += not (0 <= chain[UP, node] < np.inf and 0 <= chain[DOWN, node] < np.inf)
        faults += not (0 < chain[RATES, -1] <= chain[RATES, node] < np.inf and chain[START, node] < np.inf)
    return faults == 0


@jit
def _forward_backward(
    gaps: Floats, kinds: Floats, chain: Floats, edges: Ints, marginals: Floats
) -> tuple[Floats, Floats, Floats]:
    """Forwards, and then backwards in the blocks between `edges`: the evidence, and both gradients.

    If `marginals` has room, it gets the weights and their gradient at the end of each block.
    """
    count, blocks = chain.shape[1], len(edges) - 1
    nodes, ahead, behind = _node_table(chain, FLOOR), solve_table(chain, np.True_), solve_table(chain, np.False_)
    longest = (edges[1:] - edges[:-1]).max()
    weights, chances, marks = np.empty((longest + 1) * count), np.empty(longest * count), np.empty((blocks, count))
    evidence, by_gaps, future, scores = np.empty(len(gaps)), np.empty(len(gaps)), np.ones(count), np.zeros((4, count))
    _open(nodes, marks, 0)
    for block in range(blocks - 1):
        steps = slice(edges[block], edges[block + 1])
        keep(marks[block], count, marks[block + 1])
        _forward(gaps[steps], kinds[steps], nodes, ahead, marks[block + 1], chances, evidence[steps], None)
    for block in range(blocks - 1, -1, -1):
        steps = slice(edges[block], edges[block + 1])
        keep(marks[block], count, weights)
        _forward(gaps[steps], kinds[steps], nodes, ahead, weights, chances, evidence[steps], None)
        if len(marginals):
            gather(weights[(edges[block + 1] - edges[block]) * count :], marginals[0, block])
            gather(future, marginals[1, block])
        _backward(kinds[steps], nodes, behind, weights, chances, evidence[steps], future, scores, by_gaps[steps])
    _score_opening(nodes, future, scores)
    by_chain = np.zeros((4, count))
    for row in range(4):
        gather(scores[row], by_chain[row])
    by_chain[UP, -1] = by_chain[DOWN, 0] = 0.0
    return evidence, by_gaps, by_chain


@external(types.Tuple((types.float64, NEW_VECTOR, NEW_TABLE)), VECTOR, VECTOR, TABLE)
def loglik_gradient(gaps: Floats, kinds: Floats, chain: Floats) -> tuple[float, Floats, Floats]:
    """The log-likelihood of the steps, and its gradients in the gaps and in the chain, whose rates are held.

    Impossible values give minus infinity, and gradients of zero.
    """
    if _possible(gaps, kinds, chain):
        edges = np.minimum(np.arange(len(gaps) // BLOCK + 2) * BLOCK, len(gaps))
        evidence, by_gaps, by_chain = _forward_backward(gaps, kinds, chain, edges, np.empty((0, 0, 0)))
        value = -gaps.sum() * chain[RATES, -1]
        for first in range(0, len(gaps), BLOCK):
            block = evidence[first : first + BLOCK]
            value += invert(block, len(block), None, 0.0)[0]
        if np.isfinite(value + by_gaps.sum() + by_chain.sum()):
            return value, by_gaps, by_chain
    return -np.inf, np.zeros(len(gaps)), np.zeros(chain.shape)


@jit
def _follow(gaps: Floats, kinds: Floats, chain: Floats, edges: Ints, floor: float) -> tuple[Floats, Floats]:
    """The two rows that `_forward` fills, and the weights after each of the increasing numbers of steps in `edges`."""
    nodes, ahead = _node_table(chain, floor), solve_table(chain, np.True_)
    weights, chances = np.empty(chain.shape[1]), np.empty(chain.shape[1])
    sums, filtered, done = np.empty((2, len(gaps))), np.empty((len(edges), len(weights))), 0
    _open(nodes, weights, 0)
    for i in range(len(edges) + 1):
        steps = slice(done, edges[i] if i < len(edges) else len(gaps))
        _forward(gaps[steps], kinds[steps], nodes, ahead, weights, chances, sums[0][steps], sums[1][steps])
        if i < len(edges):
            gather(weights, filtered[i])
            done = edges[i]
    return sums, filtered


def _check(gaps: Floats, kinds: Floats, chain: Floats) -> None:
    if not _possible(gaps, kinds, chain):
        raise ValueError("These parameters are too extreme for the filter's grid.")


def hazards(gaps: Floats, kinds: Floats, chain: Floats, floor: float = FLOOR) -> tuple[Floats, Floats]:
    """For each step, the expected rate at the end of its gap, and the integral of the expected rate over the gap."""
    _check(gaps, kinds, chain)
    evidence, rate = _follow(gaps, kinds, chain, np.empty(0, np.int64), floor)[0]
    survival = np.where(kinds == EVENT, evidence / rate, evidence)
    return rate, np.maximum(gaps * chain[RATES, -1] - np.log(survival), 0)


def filtered(gaps: Floats, kinds: Floats, chain: Floats, after: Ints) -> Floats:
    """The nodes' probabilities given the steps so far, after each of these increasing steps; (steps, nodes)."""
    _check(gaps, kinds, chain)
    return _follow(gaps, kinds, chain, after + 1, FLOOR)[1]


def smoothed(gaps: Floats, kinds: Floats, chain: Floats, after: Ints) -> tuple[Floats, Floats]:
    """What `filtered` gives, and the same given all the steps."""
    _check(gaps, kinds, chain)
    # Blocks that are longer than the root of the steps, or more in number, would cost more memory.
    edges = np.union1d(np.arange(0, len(gaps), max(BLOCK, isqrt(len(gaps)))), np.append(after + 1, len(gaps)))
    marginals = np.empty((2, len(edges) - 1, chain.shape[1]))
    _forward_backward(gaps, kinds, chain, edges, marginals)
    past, future = marginals[:, np.searchsorted(edges, after + 1) - 1]
    return past, past * future
