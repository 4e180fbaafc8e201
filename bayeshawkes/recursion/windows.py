"""The log-likelihood where each window of the events has its own kernel."""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .dead_time import Dead
from .jumps import dead_jump_gradient, jump_gradient
from .likelihood import dead_gradient, loglik_gradient, marked_gradient
from .marking import Marking


@jit
def dead_between(dead: Dead, first: int, last: int) -> Dead:
    """The dead time of the events `first` to `last` alone."""
    holes, ties, tick = dead
    return holes[:, first:last].copy(), ties[np.searchsorted(ties, first, "right") :] - first, tick


@jit
def windows_gradient(
    times: Floats,
    intervals: Floats,
    rates: Floats,
    branching: Floats,
    tau: Floats,
    marking: Marking,
    dead: Dead,
    spans: Floats,
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """The sum over the windows, and its derivatives in `rates`, `branching`, `tau` and the jumps.

    `branching` and `tau` have a row for each window. `spans[w]` holds the first and the end of its events, its history
    included, and of its rows of `intervals`. A marking with no rows is none, and so is dead time with no tick.
    """
    (jumps, types, rows), nodes, weights, total = marking, len(rates), branching.shape[1], 0.0
    by_rate, by_branching, by_tau, by_jump = np.zeros(nodes), 0 * branching, 0 * tau, np.zeros(jumps.shape)
    for w in range(len(spans)):
        first, last = int(spans[w, 0]), int(spans[w, 1])
        at, own, kernel = times[first:last], intervals[int(spans[w, 2]) : int(spans[w, 3])], (branching[w], tau[w])
        if not len(rows):
            loglik, gradient = loglik_gradient(at, own, rates, *kernel)
        else:
            part, holes = (jumps[:, first:last].copy(), types[first:last], rows), dead_between(dead, first, last)
            inverses = np.zeros(len(at) if len(jumps) else 0)
            if dead[2]:
                loglik, gradient = dead_gradient(at, part, holes, own, rates, branching[w], tau[w], inverses)
            else:
                loglik, gradient = marked_gradient(at, part, own, rates, branching[w], tau[w], inverses)
            if len(jumps) and loglik > -np.inf:
                if dead[2]:
                    found = dead_jump_gradient(at, part, holes, own, branching[w], tau[w], inverses)
                else:
                    found = jump_gradient(at, part, own, branching[w], tau[w], inverses)
                for k in range(len(found)):
                    for i in range(len(at)):
                        by_jump[k, first + i] += found[k, i]
        total += loglik
        for node in range(nodes):
            by_rate[node] += gradient[node]
        for k in range(weights):
            by_branching[w, k] = gradient[nodes + k]
        for k in range(tau.shape[1]):
            by_tau[w, k] = gradient[nodes + weights + k]
    return total, by_rate, by_branching, by_tau, by_jump
