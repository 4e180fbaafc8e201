"""What types, sizes and seasons change in a block: which terms an event excites, how much, and whose it is.

A `Marking` is (jumps, types, rows). `rows[k]` names the type that excites term `k`, and the row of `jumps` that
holds the size of each event's jump in it. `types` gives each event's type. Either of the first two may be empty:
then every jump is 1, or every event is of the one type.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from ..arrays import Floats
from .jit import jit
from .linking import TABLE, VECTOR

type Marking = tuple[Floats, Floats, Floats]

MARKING = numba.types.Tuple((TABLE, VECTOR, TABLE))
SOURCE, JUMP = range(2)
# The jump of an event in a term that it does not excite. Zero would let the sums decay into slow subnormal numbers.
NO_JUMP = 1e-150


def given(marking: Marking | None, value: Any) -> Any:
    """`value` with a marking, and None without. A conditional would give numba a type that may be either."""


@overload(given, strict=False)
def _given(marking: Any, value: Any) -> Callable:
    return (lambda marking, value: None) if marking == numba.types.none else lambda marking, value: value


@jit(reorder=True, lean=True)
def fill_jumps(marking: Marking, first: int, count: int, block: Floats, totals: Floats) -> None:
    """The jumps of `count` events from `first` on, term by term; and each term's sum of them."""
    jumps, types, rows = marking
    for k in range(len(rows)):
        row, total = block[k], 0.0
        if len(jumps):
            given = jumps[int(rows[k, JUMP])][first:]
            for i in range(count):
                row[i] = given[i]
        else:
            for i in range(count):
                row[i] = 1.0
        if len(types):
            kinds, source = types[first:], rows[k, SOURCE]
            for i in range(count):
                row[i] = row[i] if kinds[i] == source else NO_JUMP
        for i in range(count):
            total += row[i]
        totals[k] = total


@jit(lean=True)
def fill_own_intensity(
    types: Floats, count: int, times: Floats, start: float, lines: Floats, heights: Floats, sums: Floats, total: Floats
) -> None:
    """Each event's intensity for its own type, whose baseline is `lines[type, 0] + lines[type, 1] * (t - start)`."""
    for i in range(count):
        kind = np.uint32(types[i])
        value = lines[kind, 0] + lines[kind, 1] * (times[i] - start)
        for k in range(sums.shape[0]):
            value += heights[kind, k] * sums[k, i]
        total[i] = value


@jit(lean=True)
def add_own_scores(
    types: Floats,
    count: int,
    times: Floats,
    start: float,
    inverse: Floats,
    sums: Floats,
    lagged: Floats,
    lines: Floats,
    scores: Floats,
) -> None:
    """`add_scores` for each type's events; and into `lines[type, 2:]`, the last two sums of `invert`."""
    for i in range(count):
        kind, weight = np.uint32(types[i]), inverse[i]
        lines[kind, 2] += weight
        lines[kind, 3] += weight * (times[i] - start)
        for k in range(sums.shape[0]):
            scores[kind, 0, k] += weight * sums[k, i]
            scores[kind, 1, k] += weight * lagged[k, i]
