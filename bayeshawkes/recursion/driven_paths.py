"""Paths of the driven Poisson process. The hidden value `y` is the mean gap in units of `tau0`."""

import numpy as np

from ..arrays import Floats
from .blocks import LEAST_POWER, LOG2_E, exp2
from .jit import jit

POSITIVE, EXPONENTIAL, FIXED, MILSTEIN, SDE = range(5)
# What `walk` carries from one call to the next: the exact sum of the gaps, the time of the last event, `y`, and the
# events that are still expected within the current step of Eq. 6.
CLOCK, LAST, HIDDEN, LEFT = range(4)
LEAST_HIDDEN = 1e-100

type Shape = tuple[float, float, float, float]
"""The scaled parameters: sigma / tau0, gamma, eps / tau0 and m."""


@jit
def _wall(y: float, m: float) -> float:
    return y * y if m == 2.0 else 0.5 * m * y**m


@jit
def _held(y: float, ceiling: float) -> float:
    """Reflect a step below zero, and stop one that leaves the floats or the reach of the stationary law."""
    if LEAST_HIDDEN < y < ceiling:
        return y
    return max(abs(y), LEAST_HIDDEN) if abs(y) < ceiling else ceiling


@jit
def _positive_step(y: float, wait: float, noise: float, shape: Shape) -> float:
    sigma, gamma, eps, m = shape
    scale = sigma / (eps + y)
    power = scale * (scale * ((gamma - 0.5 - _wall(y, m)) * (LOG2_E * wait)) + LOG2_E * np.sqrt(wait) * noise)
    return y * exp2(power if power < -LEAST_POWER else -LEAST_POWER)


@jit
def _tick_step(y: float, wait: float, noise: float, shape: Shape, milstein: bool) -> float:
    """Eq. 10, for a step of `y * wait`."""
    sigma, gamma, eps, m = shape
    scale, drift = sigma / (eps + y), gamma - _wall(y, m)
    if milstein:
        drift += (eps - y) * (noise * noise - 1.0) / (4.0 * (eps + y))
    return y + y * scale * (scale * drift * wait + np.sqrt(wait) * noise)


@jit
def _rate_step(y: float, kappa: float, noise: float, shape: Shape) -> float:
    """Eq. 6, which moves the rate 1 / y."""
    _, gamma, eps, m = shape
    scale = kappa / (eps + y)
    return y / (1.0 + scale * (scale * (1.0 - gamma + _wall(y, m)) + noise))


@jit
def walk(
    rng: np.random.Generator,
    scheme: int,
    tau0: float,
    shape: Shape,
    kappa: float,
    ceiling: float,
    end: float,
    state: Floats,
    times: Floats,
    gaps: Floats,
    rates: Floats,
) -> int:
    """Fill `times` with events before `end`, going on from `state`, and return their number.

    `gaps` and `rates` are filled too, unless they are empty.
    """
    clock, last, y, left = state[CLOCK], state[LAST], state[HIDDEN], state[LEFT]
    y, count, detailed = _held(y, ceiling), 0, len(gaps) > 0
    while count < len(times):
        wait, gap = rng.standard_exponential(), 0.0
        if scheme == SDE:
            # A step of Eq. 7 is inverse to the rate, so the same number of events is expected in each.
            while wait > left and clock + gap + tau0 * y * left < end:
                wait, gap, left = wait - left, gap + tau0 * y * left, (kappa / shape[0]) ** 2
                y = _held(_rate_step(y, kappa, rng.standard_normal(), shape), ceiling)
            left -= wait
        gap += tau0 * wait * y
        clock += gap
        last = clock if clock > last else np.nextafter(last, np.inf)  # A gap too small for a float at this time.
        if not last < end:
            break
        times[count] = last
        if detailed:
            gaps[count], rates[count] = gap, 1.0 / (tau0 * y)
        count += 1
        if scheme == POSITIVE:
            y = _held(_positive_step(y, wait, rng.standard_normal(), shape), ceiling)
        elif scheme != SDE:
            step = 1.0 if scheme == FIXED else wait
            y = _held(_tick_step(y, step, rng.standard_normal(), shape, scheme == MILSTEIN), ceiling)
    state[CLOCK], state[LAST], state[HIDDEN], state[LEFT] = clock, last, y, left
    return count
