"""The gradient of the log-likelihood in the event times, from the same recursion run forwards and backwards."""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .blocks import count_until
from .dead_time import NO_DEAD
from .interpolation import level_and_slope
from .intervals import END, START
from .jumps import jump_gradient
from .likelihood import plain_trace, usable


@jit
def time_gradient(times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats) -> Floats:
    """d loglik / d times. Moving an event changes its own intensity, later events', and the compensator.

    A term's slope is minus itself over `tau`. So to delay an event is to raise its jump under a kernel whose weights
    are `branching / tau`, and to take that kernel's integral back out of the compensator.
    """
    gradient, inverses = np.zeros(len(times)), np.zeros(len(times))
    if not usable(intervals, rates, branching, tau, 1):
        return gradient
    heights, first = branching / tau, count_until(times, intervals[0, START], False)
    intensity = plain_trace(times, intervals, rates, branching, tau)[0]
    falls, integral = plain_trace(times, intervals, np.zeros(len(rates)), heights, tau)[0], heights.sum()
    for interval in intervals:
        last, slope = count_until(times, interval[END], True), level_and_slope(interval, rates)[1]
        for i in range(first, last):
            inverses[i] = 1 / intensity[i]
            gradient[i] = (slope - falls[i]) * inverses[i] + integral
        first = last
    marking = np.ones((1, len(times))), np.empty(0), np.zeros((len(tau), 2))
    return gradient + jump_gradient(times, marking, NO_DEAD, intervals, heights, tau, inverses)[0]
