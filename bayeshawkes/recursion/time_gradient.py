"""The gradient of the log-likelihood in the event times, from the same pass run forwards and backwards."""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .blocks import count_until
from .interpolation import line_on
from .intervals import END, OPENS, START
from .likelihood import marked_trace, plain_trace


@jit
def _excitation(times: Floats, jumps: Floats, weights: Floats, tau: Floats) -> Floats:
    """sum_k weights[k] / tau[k] * sum_{j<i} jumps[j] * exp(-(t_i - t_j) / tau[k]), for each event."""
    whole = np.zeros((1, 7))
    whole[0, START], whole[0, END], whole[0, OPENS] = times[0], times[-1] + (times[-1] - times[0]) + 1, 1
    return marked_trace(
        times, (jumps.reshape(1, -1), np.zeros(0), np.zeros((len(tau), 2))), whole, np.zeros(1), weights, tau
    )[0]


@jit
def time_gradient(times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats) -> Floats:
    """d loglik / d times. Moving an event changes its own intensity, later events', and the compensator."""
    gradient, inverse = np.zeros(len(times)), np.zeros(len(times))
    intensity, heights = plain_trace(times, intervals, rates, branching, tau)[0], branching / tau
    history = count_until(times, intervals[0, START], False)
    opened, first = 0, history
    for row in range(len(intervals)):
        interval = intervals[row]
        last = count_until(times, interval[END], True)
        for i in range(first, last):
            inverse[i] = 1 / intensity[i]
            gradient[i] = line_on(interval, rates)[1] * inverse[i]
        first = last
        if last > opened and (row == len(intervals) - 1 or intervals[row + 1, OPENS]):
            at, count = times[opened:last].copy(), last - opened
            earlier = _excitation(at, np.ones(count), heights, tau)
            later = _excitation(-at[::-1], inverse[opened:last][::-1].copy(), heights, tau)
            for i in range(count):
                change = later[count - 1 - i] - earlier[i] * inverse[opened + i]
                for k in range(len(tau)):
                    change += heights[k] * np.exp((at[i] - interval[END]) / tau[k])
                    if opened + i < history:
                        change -= heights[k] * np.exp((at[i] - intervals[0, START]) / tau[k])
                gradient[opened + i] += change
            opened = last
    return gradient
