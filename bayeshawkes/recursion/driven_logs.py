"""The driven filter on the logs of its weights. It is slow, but follows a rate that no float is small enough for."""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .driven_filter import CLOSE, EVENT
from .driven_solve import RATES, START, factorise

# A term this many nats below another is lost in their sum's rounding.
LOST = 36.0


@jit
def _add(first: float, second: float) -> float:
    high, apart = max(first, second), abs(first - second)
    return high + np.log(1.0 + np.exp(-apart)) if apart < LOST else high


@jit
def _normalise(logs: Floats, rates: Floats) -> tuple[float, float]:
    """Scale the weights to a sum of 1. Returns the log of their sum, and the mean of `rates` under them."""
    high, mass, mean = logs.max(), 0.0, 0.0
    for node in range(len(logs)):
        if logs[node] > high - 2 * LOST:
            weight = np.exp(logs[node] - high)
            mass, mean = mass + weight, mean + weight * rates[node]
    scale = high + np.log(mass)
    for node in range(len(logs)):
        logs[node] -= scale
    return scale, mean / mass


@jit
def hazards(gaps: Floats, kinds: Floats, chain: Floats) -> tuple[Floats, Floats]:
    """What `driven_filter.hazards` gives, with no floor."""
    rates, logs, (below, scale, above) = chain[RATES], chain[START].copy(), factorise(chain, np.True_)
    heights, below, scale, above = np.log(rates), np.log(below), np.log(scale), np.log(above)
    expected, increments = np.empty(len(gaps)), np.empty(len(gaps))
    _normalise(logs, rates)
    for k in range(len(gaps)):
        for node in range(len(logs)):
            logs[node] -= gaps[k] * rates[node]
        survival, expected[k] = _normalise(logs, rates)
        increments[k], run, level = max(-survival, 0.0), -np.inf, np.log(expected[k])
        if kinds[k] == EVENT:
            for node in range(len(logs)):
                logs[node] = run = _add(logs[node] + heights[node] - level, below[node] + run)
            for node in range(len(logs) - 1, -1, -1):
                logs[node] = run = _add(logs[node] + scale[node], above[node] + run)
        elif kinds[k] == CLOSE:
            logs = chain[START].copy()
            _normalise(logs, rates)
    return expected, increments
