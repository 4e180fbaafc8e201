"""The move of the driven filter's weights at an event, `(I - G)^-1`, in SIMD vectors.

It is one tridiagonal solve: two serial sweeps. To vectorise them, the nodes are cut into `SIMD_WIDTH` runs, and a
row holds one node of each run. Every run is swept as if nothing entered it, and then corrected by what did.
"""

from typing import Any

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from ..backend.simd import of_width, shifted, store

SIMD_WIDTH = 8
load, filled = of_width(SIMD_WIDTH)

RATES, START, UP, DOWN = range(4)
"""The rows of a chain. Its length is a multiple of `SIMD_WIDTH`, at least `LEAST_NODES`, and its rates fall."""
DOUBLINGS = 3
LEAST_NODES = DOUBLINGS * SIMD_WIDTH
# The columns of the table of a solve.
BELOW, SCALE, FROM_BELOW, ABOVE, FROM_ABOVE, ACROSS_UP, ACROSS_DOWN, SOLVE_COLUMNS = range(8)


@jit
def lay(values: Floats, table: Floats, column: int) -> None:
    rows = len(table)
    for node in range(len(values)):
        table[node % rows, column, node // rows] = values[node]


@jit
def gather(weights: Floats, values: Floats) -> None:
    """From rows of SIMD vectors to the order of the nodes."""
    rows = len(values) // SIMD_WIDTH
    for node in range(len(values)):
        values[node] = weights[node % rows * SIMD_WIDTH + node // rows]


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
def solve_table(chain: Floats, transposed: bool) -> Floats:
    """The factors, and the products of them that carry a sweep through a run and across the runs."""
    rows, (below, scale, above) = chain.shape[1] // SIMD_WIDTH, factorise(chain, transposed)
    table = np.zeros((rows, SOLVE_COLUMNS, SIMD_WIDTH))
    for values, column in ((below, BELOW), (scale, SCALE), (above, ABOVE)):
        lay(values, table, column)
    for lane in range(SIMD_WIDTH):
        rising = falling = 1.0
        for row in range(rows):
            rising, falling = _product(rising, table[row, BELOW, lane]), _product(falling, table[-1 - row, ABOVE, lane])
            table[row, FROM_BELOW, lane], table[-1 - row, FROM_ABOVE, lane] = rising, falling
        table[0, ACROSS_UP, lane], table[0, ACROSS_DOWN, lane] = rising, falling
    for level in range(DOUBLINGS - 1):
        ups, downs, reach = table[level, ACROSS_UP], table[level, ACROSS_DOWN], 1 << level
        for lane in range(SIMD_WIDTH - reach):
            table[level + 1, ACROSS_UP, lane + reach] = _product(ups[lane + reach], ups[lane])
            table[level + 1, ACROSS_DOWN, lane] = _product(downs[lane], downs[lane + reach])
    return table


@jit
def feed(table: Floats, weights: Floats, at: int, row: int, run: Any, values: Any) -> Any:
    """Take one more row of a right-hand side into the first sweep, whose last result was `run`."""
    run = run * load(table, row * SOLVE_COLUMNS + BELOW) + values
    store(weights, at + row, run)
    return run


@jit
def solve(table: Floats, weights: Floats, at: int, run: Any) -> None:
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
