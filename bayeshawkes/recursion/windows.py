"""The log-likelihood where each window of the events has its own kernel."""

from typing import Any

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .dead_time import Dead
from .likelihood import marked_derivatives, plain_derivatives


@jit(lean=True)
def _add(values: Floats, total: Floats) -> None:
    for i in range(len(values)):
        total[i] += values[i]


@jit
def dead_between(dead: Dead, first: int, last: int) -> Dead:
    """The dead time of the events `first` to `last` alone."""
    holes, ties, tick = dead
    return holes[:, first:last].copy(), ties[np.searchsorted(ties, first, "right") :] - first, tick


@jit
def windows_gradient(
    times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats, *rest: Any
) -> tuple:
    """`marked_derivatives` summed over windows, each with a row of `branching` and `tau`. A marking may have no rows.

    The last argument is `spans`. It holds for each window the first and the end of its events, its history included,
    and of its rows of `intervals`.
    """
    (jumps, types, rows), dead, spans, total = rest[:3], rest[3:6], rest[6], 0.0
    by_rate, by_branching, by_tau = np.zeros(len(rates)), np.zeros(branching.shape), np.zeros(tau.shape)
    by_jump = np.zeros(jumps.shape)
    for w in range(len(spans)):
        first, last = int(spans[w, 0]), int(spans[w, 1])
        inputs = times[first:last], intervals[int(spans[w, 2]) : int(spans[w, 3])], rates, branching[w], tau[w]
        if len(rows):
            marking = jumps[:, first:last].copy(), types[first:last], rows
            whole = marked_derivatives(*(inputs + marking + dead_between(dead, first, last)))
            found = whole[:4]
            for k in range(len(jumps)):
                _add(whole[4][k], by_jump[k, first:])
        else:
            found = plain_derivatives(*inputs)
        total += found[0]
        _add(found[1], by_rate)
        _add(found[2], by_branching[w])
        _add(found[3], by_tau[w])
    return total, by_rate, by_branching, by_tau, by_jump
