"""What types, sizes and seasons change in a block: which terms an event excites, how much, and whose it is.

A `Marking` is (jumps, types, rows). `rows[k]` names the type that excites term `k`, and the row of `jumps` that
holds the size of each event's jump in it. `types` gives each event's type. Either of the first two may be empty:
then every jump is 1, or every event is of the one type.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload

from ..arrays import Floats
from ..backend.external_calls import TABLE, VECTOR
from ..backend.jit import jit
from .blocks import add_scores, fill_intensity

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
    kinds, sized, typed = types[first:], len(jumps) > 0, len(types) > 0
    for k in range(len(rows)):
        row, sizes, source, total = block[k], jumps[int(rows[k, JUMP])][first:], rows[k, SOURCE], 0.0
        for i in range(count):
            jump = sizes[i] if sized else 1.0
            row[i] = jump = NO_JUMP if typed and kinds[i] != source else jump
            total += jump
        totals[k] = total


@jit(lean=True)
def fill_own_intensity(
    types: Floats,
    count: int,
    times: Floats,
    start: float,
    baselines: Floats,
    heights: Floats,
    sums: Floats,
    spare: Floats,
    total: Floats,
) -> None:
    """Each event's intensity for its own type, whose baseline's level and slope are in `baselines`."""
    fill_intensity(times, count, start, baselines[0, 0], baselines[0, 1], heights[0], sums, total)
    for target in range(1, len(baselines)):
        fill_intensity(times, count, start, baselines[target, 0], baselines[target, 1], heights[target], sums, spare)
        for i in range(count):
            own, other = spare[i], total[i]
            total[i] = own if types[i] == target else other


@jit(reorder=True, lean=True)
def add_own_scores(
    types: Floats,
    count: int,
    times: Floats,
    start: float,
    inverse: Floats,
    sums: Floats,
    lagged: Floats,
    spare: Floats,
    baselines: Floats,
    scores: Floats,
) -> None:
    """`add_scores` for each type's events; and into `baselines[type, 2:]`, the last two sums of `invert`."""
    for target in range(len(baselines)):
        plain, timed = 0.0, 0.0
        for i in range(count):
            weight = inverse[i]
            spare[i] = weight = weight if types[i] == target else 0.0
            plain, timed = plain + weight, timed + weight * (times[i] - start)
        baselines[target, 2], baselines[target, 3] = baselines[target, 2] + plain, baselines[target, 3] + timed
        add_scores(spare, count, 0, sums, lagged, scores[target])
