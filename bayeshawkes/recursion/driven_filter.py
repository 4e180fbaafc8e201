"""The filter of a hidden rate that lives on a grid of nodes, and moves only at events.

A record is a list of steps, each a gap and a kind. Over a gap, the weight of node `i` falls by
`exp(-gap * rates[i])`. An `EVENT` then multiplies it by `rates[i]`, and moves the weights by `(I - G)^-1`, where
`G` has `up[i]` and `down[i]` beside its diagonal and rows that sum to zero. A `PAUSE` does nothing more. After a
`CLOSE` the weights start again, in proportion to `exp(start)`. Those four vectors are the rows of a `chain`.

The move is one tridiagonal solve: two serial sweeps. To vectorise them, the nodes are cut into `LANES` runs, and a
row holds one node of each run. Every run is swept as if nothing entered it, and then corrected by what did.
"""

from math import isqrt
from typing import Any

import numpy as np
from numba import types

from ..arrays import Floats, Ints
from .blocks import invert
from .jit import jit
from .lanes import of_width, shifted, store, total
from .linking import NEW_TABLE, NEW_VECTOR, TABLE, VECTOR, linked
from .powers import LOG2_E, rough_exp2

LANES = 8
load, filled = of_width(LANES)

EVENT, PAUSE, CLOSE = range(3)
RATES, START, UP, DOWN = range(4)
"""The rows of a chain. Its length is a multiple of `LANES`, at least `LEAST_NODES`, and its rates fall."""
DOUBLINGS = 3
LEAST_NODES = DOUBLINGS * LANES
# No weight falls below this, so none is a subnormal number and no record is impossible. It overstates the likelihood
# where the rate must leap further than that; `driven_logs.py` does not.
FLOOR = 1e-280
# The gradient recomputes the weights in blocks of this many steps, which stay in the cache. Keeping them all is slower.
BLOCK = 96

# The columns of a table of nodes, and of the table of a solve.
POWER, RATE, UNIT, OPENING, LEAST, NODE_COLUMNS = range(6)
BELOW, SCALE, FROM_BELOW, ABOVE, FROM_ABOVE, ACROSS_UP, ACROSS_DOWN, SOLVE_COLUMNS = range(8)


@jit
def _lay(values: Floats, table: Floats, column: int) -> None:
    rows = len(table)
    for node in range(len(values)):
        table[node % rows, column, node // rows] = values[node]


@jit
def _gather(weights: Floats, values: Floats) -> None:
    """From rows of lanes to the order of the nodes."""
    rows = len(values) // LANES
    for node in range(len(values)):
        values[node] = weights[node % rows * LANES + node // rows]


@jit
def _node_table(chain: Floats, floor: float) -> Floats:
    table = np.ones((chain.shape[1] // LANES, NODE_COLUMNS, LANES))
    opening = np.exp(chain[START] - chain[START].max())
    # Decays are taken against the slowest node's, so that no gap is long enough to leave nothing.
    _lay((chain[RATES, -1] - chain[RATES]) * LOG2_E, table, POWER)
    _lay(chain[RATES], table, RATE)
    _lay(opening / opening.sum(), table, OPENING)
    table[0, LEAST] = floor
    return table


@jit
def _product(first: float, second: float) -> float:
    return first * second if first * second > 1e-300 else 0.0


@jit
def factorise(chain: Floats, transposed: bool) -> tuple[Floats, Floats, Floats]:
    """(below, scale, above), which solve with `I - G`: upwards `y[i] = x[i] + below[i] * y[i - 1]`, and then
    downwards `z[i] = scale[i] * y[i] + above[i] * z[i + 1]`."""
    up, down, count = chain[UP], chain[DOWN], chain.shape[1]
    below, scale, above, excess = np.zeros(count), np.zeros(count), np.zeros(count), 1.0
    for node in range(count):
        if node:
            below[node] = (up[node - 1] if transposed else down[node]) * scale[node - 1]
            # The pivot less `up` is a sum of positive terms, so nothing cancels however fast the chain is.
            excess = 1.0 + down[node] * (excess * scale[node - 1])
        scale[node] = 1.0 / (excess + up[node] if node + 1 < count else excess)
        if node + 1 < count:
            above[node] = (down[node + 1] if transposed else up[node]) * scale[node]
    return below, scale, above


@jit
def _solve_table(chain: Floats, transposed: bool) -> Floats:
    """The factors, and the products of them that carry a sweep through a run and across the runs."""
    rows, (below, scale, above) = chain.shape[1] // LANES, factorise(chain, transposed)
    table = np.zeros((rows, SOLVE_COLUMNS, LANES))
    for values, column in ((below, BELOW), (scale, SCALE), (above, ABOVE)):
        _lay(values, table, column)
    for lane in range(LANES):
        rising = falling = 1.0
        for row in range(rows):
            rising, falling = _product(rising, table[row, BELOW, lane]), _product(falling, table[-1 - row, ABOVE, lane])
            table[row, FROM_BELOW, lane], table[-1 - row, FROM_ABOVE, lane] = rising, falling
        table[0, ACROSS_UP, lane], table[0, ACROSS_DOWN, lane] = rising, falling
    for level in range(DOUBLINGS - 1):
        ups, downs, reach = table[level, ACROSS_UP], table[level, ACROSS_DOWN], 1 << level
        for lane in range(LANES - reach):
            table[level + 1, ACROSS_UP, lane + reach] = _product(ups[lane + reach], ups[lane])
            table[level + 1, ACROSS_DOWN, lane] = _product(downs[lane], downs[lane + reach])
    return table


@jit
def _feed(table: Floats, weights: Floats, at: int, row: int, run: Any, values: Any) -> Any:
    """Take one more row of a right-hand side into the first sweep, whose last result was `run`."""
    run = run * load(table, row * SOLVE_COLUMNS + BELOW) + values
    store(weights, at + row, run)
    return run


@jit
def _solve(table: Floats, weights: Floats, at: int, run: Any) -> None:
    """Finish the solve that was fed into the rows of `weights` from `at`."""
    rows = len(table)
    run = shifted(run, 1) * load(table, ACROSS_UP) + run
    run = shifted(run, 2) * load(table, SOLVE_COLUMNS + ACROSS_UP) + run
    entering = shifted(shifted(run, 4) * load(table, 2 * SOLVE_COLUMNS + ACROSS_UP) + run, 1)
    run = filled(0.0)
    for back in range(rows):
        row = rows - 1 - back
        swept = entering * load(table, row * SOLVE_COLUMNS + FROM_BELOW) + load(weights, at + row)
        run = run * load(table, row * SOLVE_COLUMNS + ABOVE) + swept * load(table, row * SOLVE_COLUMNS + SCALE)
        store(weights, at + row, run)
    run = shifted(run, -1) * load(table, ACROSS_DOWN) + run
    run = shifted(run, -2) * load(table, SOLVE_COLUMNS + ACROSS_DOWN) + run
    entering = shifted(shifted(run, -4) * load(table, 2 * SOLVE_COLUMNS + ACROSS_DOWN) + run, -1)
    for row in range(rows):
        store(weights, at + row, entering * load(table, row * SOLVE_COLUMNS + FROM_ABOVE) + load(weights, at + row))


@jit
def _open(nodes: Floats, weights: Floats, at: int) -> None:
    for row in range(len(nodes)):
        store(weights, at + row, load(nodes, row * NODE_COLUMNS + OPENING) + load(nodes, LEAST))


@jit
def _forward(
    gaps: Floats,
    kinds: Floats,
    nodes: Floats,
    moves: Floats,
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
    stride, floor = rows if len(weights) > rows * LANES else 0, nodes[0, LEAST, 0]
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
                run = _feed(moves, weights, there, row, run, weight)
            _solve(moves, weights, there, run)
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
    moves: Floats,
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
                run = _feed(moves, future, 0, row, run, load(future, row))
            _solve(moves, future, 0, run)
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
    if len(chain) != 4 or count % LANES or count < LEAST_NODES or len(gaps) != len(kinds):
        return False
    faults = 0
    for gap in gaps:
        faults += not 0 <= gap < np.inf
    for node in range(count):
        faults += not (0 <= chain[UP, node] < np.inf and 0 <= chain[DOWN, node] < np.inf)
        faults += not (0 < chain[RATES, -1] <= chain[RATES, node] < np.inf and chain[START, node] < np.inf)
    return faults == 0


@jit
def _sweep(gaps: Floats, kinds: Floats, chain: Floats, edges: Ints, marginals: Floats) -> tuple[Floats, Floats, Floats]:
    """Forwards, and then backwards in the blocks between `edges`: the evidence, and both gradients.

    If `marginals` has room, it gets the weights and their gradient at the end of each block.
    """
    count, blocks = chain.shape[1], len(edges) - 1
    nodes, ahead, behind = _node_table(chain, FLOOR), _solve_table(chain, np.True_), _solve_table(chain, np.False_)
    longest = (edges[1:] - edges[:-1]).max()
    weights, chances, marks = np.empty((longest + 1) * count), np.empty(longest * count), np.empty((blocks, count))
    evidence, by_gaps, future, scores = np.empty(len(gaps)), np.empty(len(gaps)), np.ones(count), np.zeros((4, count))
    _open(nodes, marks, 0)
    for block in range(blocks - 1):
        steps = slice(edges[block], edges[block + 1])
        _copy(marks[block], marks[block + 1])
        _forward(gaps[steps], kinds[steps], nodes, ahead, marks[block + 1], chances, evidence[steps], None)
    for block in range(blocks - 1, -1, -1):
        steps = slice(edges[block], edges[block + 1])
        _copy(marks[block], weights)
        _forward(gaps[steps], kinds[steps], nodes, ahead, weights, chances, evidence[steps], None)
        if len(marginals):
            _gather(weights[(edges[block + 1] - edges[block]) * count :], marginals[0, block])
            _gather(future, marginals[1, block])
        _backward(kinds[steps], nodes, behind, weights, chances, evidence[steps], future, scores, by_gaps[steps])
    _score_opening(nodes, future, scores)
    by_chain = np.zeros((4, count))
    for row in range(4):
        _gather(scores[row], by_chain[row])
    by_chain[UP, -1] = by_chain[DOWN, 0] = 0.0
    return evidence, by_gaps, by_chain


@jit
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@linked(types.Tuple((types.float64, NEW_VECTOR, NEW_TABLE)), VECTOR, VECTOR, TABLE)
def loglik_gradient(gaps: Floats, kinds: Floats, chain: Floats) -> tuple[float, Floats, Floats]:
    """The log-likelihood of the steps, and its gradients in the gaps and in the chain, whose rates are held.

    Impossible values give minus infinity, and gradients of zero.
    """
    if _possible(gaps, kinds, chain):
        edges = np.minimum(np.arange(len(gaps) // BLOCK + 2) * BLOCK, len(gaps))
        evidence, by_gaps, by_chain = _sweep(gaps, kinds, chain, edges, np.empty((0, 0, 0)))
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
    nodes, ahead = _node_table(chain, floor), _solve_table(chain, np.True_)
    weights, chances = np.empty(chain.shape[1]), np.empty(chain.shape[1])
    sums, filtered, done = np.empty((2, len(gaps))), np.empty((len(edges), len(weights))), 0
    _open(nodes, weights, 0)
    for i in range(len(edges) + 1):
        steps = slice(done, edges[i] if i < len(edges) else len(gaps))
        _forward(gaps[steps], kinds[steps], nodes, ahead, weights, chances, sums[0][steps], sums[1][steps])
        if i < len(edges):
            _gather(weights, filtered[i])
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
    _sweep(gaps, kinds, chain, edges, marginals)
    past, future = marginals[:, np.searchsorted(edges, after + 1) - 1]
    return past, past * future
