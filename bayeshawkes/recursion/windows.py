"""The log-likelihood where each window of the events has its own kernel."""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .likelihood import loglik_gradient


@jit
def windows_gradient(
    times: Floats, intervals: Floats, spans: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """The sum over the windows, and its derivatives in `rates`, `branching` and `tau`, which have a row each.

    `spans[w]` holds the first and the end of a window's events, its history included, and of its rows of `intervals`.
    """
    nodes, terms = len(rates), tau.shape[1]
    total, by_rate, by_branching, by_tau = 0.0, np.zeros(nodes), np.zeros(tau.shape), np.zeros(tau.shape)
    for w in range(len(spans)):
        at, rows = times[int(spans[w, 0]) : int(spans[w, 1])], intervals[int(spans[w, 2]) : int(spans[w, 3])]
        loglik, gradient = loglik_gradient(at, rows, rates, branching[w], tau[w])
        total += loglik
        for node in range(nodes):
            by_rate[node] += gradient[node]
        for k in range(terms):
            by_branching[w, k], by_tau[w, k] = gradient[nodes + k], gradient[nodes + terms + k]
    return total, by_rate, by_branching, by_tau
