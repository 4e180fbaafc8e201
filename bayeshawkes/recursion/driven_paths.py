"""Paths of the driven Poisson process. The hidden value `y` is the mean gap in units of `tau0`."""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit

EXPONENTIAL, FIXED, MILSTEIN, SDE = range(4)
# What `walk` carries from one call to the next: the exact sum of the gaps, the time of the last event, `y`, and the
# events that are still expected within the current step of Eq. 6.
CLOCK, LAST, HIDDEN, LEFT = range(4)
LEAST_HIDDEN = 1e-100

type Shape = tuple[float, float, float]
"""The scaled parameters: sigma / tau0, gamma and eps / tau0."""


@jit
def _wall(y: float, m: float | None) -> float:
    return y * y if m is None else 0.5 * m * y**m


@jit
def _held(y: float, ceiling: float) -> float:
    """Reflect a step below zero, and stop one that leaves the floats or the reach of the stationary law."""
    if LEAST_HIDDEN < y < ceiling:
        return y
    return max(abs(y), LEAST_HIDDEN) if abs(y) < ceiling else ceiling


@jit
def _positive_step(y: float, wait: float, kick: float, shape: Shape, m: float | None) -> float:
    sigma, gamma, eps = shape
    scale = sigma / (eps + y)
    x = scale * (scale * ((gamma - 0.5 - _wall(y, m)) * wait) + kick)
    if not abs(x) < 0.25:
        return y * np.exp(x)
    # Each step waits for the one before, so exp(x) is summed as a shallow tree. It is good to 5e-10 at worst.
    x2 = x * x
    low = (1 / 6 * x + 1 / 2) * x2 + (x + 1)
    high = (1 / 5040 * x + 1 / 720) * x2 + (1 / 120 * x + 1 / 24)
    return y * (high * (x2 * x2) + low)


@jit
def _tick_step(y: float, wait: float, noise: float, shape: Shape, m: float | None, milstein: bool) -> float:
    """Eq. 10, for a step of `y * wait`."""
    sigma, gamma, eps = shape
    scale, drift = sigma / (eps + y), gamma - _wall(y, m)
    if milstein:
        drift += (eps - y) * (noise * noise - 1.0) / (4.0 * (eps + y))
    return y + y * scale * (scale * drift * wait + np.sqrt(wait) * noise)


@jit
def _rate_step(y: float, kappa: float, noise: float, shape: Shape, m: float | None) -> float:
    """Eq. 6, which moves the rate 1 / y."""
    _, gamma, eps = shape
    scale = kappa / (eps + y)
    return y / (1.0 + scale * (scale * (1.0 - gamma + _wall(y, m)) + noise))


@jit
def walk(
    rng: np.random.Generator,
    scheme: int | None,
    tau0: float,
    shape: Shape,
    m: float | None,
    kappa: float,
    ceiling: float,
    end: float,
    state: Floats,
    times: Floats,
    details: Floats | None,
) -> int:
    """Fill `times` with events before `end`, going on from `state`, and return their number.

    The two rows of `details` take each event's exact gap and its rate. What is None is compiled out: `scheme` for
    the positive one, and `m` for 2.
    """
    clock, last, y, left = state[CLOCK], state[LAST], _held(state[HIDDEN], ceiling), state[LEFT]
    count = 0
    while count < len(times):
        wait, gap = rng.standard_exponential(), 0.0
        if scheme is not None and scheme == SDE:
            # A step of Eq. 7 is inverse to the rate, so the same number of events is expected in each.
            while wait > left and clock + gap + tau0 * y * left < end:
                wait, gap, left = wait - left, gap + tau0 * y * left, (kappa / shape[0]) ** 2
                y = _held(_rate_step(y, kappa, rng.standard_normal(), shape, m), ceiling)
            left -= wait
        root, noise = np.sqrt(wait), rng.standard_normal()
        gap += tau0 * wait * y
        clock += gap
        last = clock if clock > last else np.nextafter(last, np.inf)  # A gap too small for a float at this time.
        if not last < end:
            break
        times[count] = last
        if details is not None:
            details[0, count], details[1, count] = gap, 1.0 / (tau0 * y)
        count += 1
        if scheme is None:
            y = _held(_positive_step(y, wait, root * noise, shape, m), ceiling)
        elif scheme != SDE:
            y = _held(_tick_step(y, 1.0 if scheme == FIXED else wait, noise, shape, m, scheme == MILSTEIN), ceiling)
    state[CLOCK], state[LAST], state[HIDDEN], state[LEFT] = clock, last, y, left
    return count
