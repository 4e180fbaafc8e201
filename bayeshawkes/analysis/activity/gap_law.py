"""Eq. 4: exponential gaps, whose mean y = tau / tau0 has a density proportional to y^(lam - 2) exp(-y^m)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ...arrays import Floats, check_positive
from ...events.clock import pieces

LAM, M = 2.7, 2.0
"""The paper's exponents for all stocks."""
NODES, WIDEST_STEP = 200, 0.3
FAR = 1e100
# Below this many tau0, a tick is too short for a difference of integrals, and its midpoint is as good.
FINE_TICK = 1e-5


def _log_integral(s: float, u: Floats, m: float) -> Floats:
    """The log of the integral of y^(s - 1) exp(-y^m - u / y), by the trapezoid rule in log y."""
    logs = np.full(u.shape, special.gammaln(s / m) - np.log(m) if s > 0 else np.inf)
    inside = np.flatnonzero(u > 0)
    for part in pieces(len(inside), 1024):
        some = np.minimum(u.flat[inside[part]], FAR)[:, None]
        peak = (m + 1) * (some / m) ** (m / (m + 1))
        low, high = np.log(some) - np.log(50 + abs(s) + peak), np.log(50 + 4 * abs(s) / min(m, 1) + peak) / m
        nodes = max(NODES, int(np.max(high - low) * max(m, 1, np.sqrt(abs(s) * m)) / WIDEST_STEP))
        x = low + (high - low) * np.linspace(0, 1, nodes)
        terms = s * x - np.exp(m * x) - np.exp(np.log(some) - x)
        logs.flat[inside[part]] = special.logsumexp(terms, axis=1) + np.log((high - low)[:, 0] / (nodes - 1))
    return logs


def _log_moment(power: int, u: Floats, lam: float, m: float) -> Floats:
    """The log of the mean of y^power exp(-u / y)."""
    return _log_integral(lam - 1 + power, u, m) + np.log(m) - special.gammaln((lam - 1) / m)


def log_survival(u: Floats, tick: float, lam: float, m: float) -> Floats:
    """The log of the chance of a gap of `u` or more, or of stamps that far apart; `u` and `tick` are in tau0."""
    if tick < FINE_TICK:
        return _log_moment(0, np.maximum(u - tick / 2, 0), lam, m)
    # The first event is anywhere in its tick, so this is the mean of the survival function over one tick.
    near, far = _log_moment(1, np.array([np.maximum(u - tick, 0), u]), lam, m)
    with np.errstate(divide="ignore"):
        return np.where(u > 0, near + np.log(-np.expm1(np.minimum(far - near, 0)) / tick), 0.0)


def check_exponents(lam: float, m: float) -> None:
    if not (1 < lam <= 1000 and 0.1 <= m <= 100):
        raise ValueError(f"lam must be above 1 and at most 1,000, and m from 0.1 to 100, not {lam!r} and {m!r}.")


def _checked(gaps: ArrayLike, tau0: float, lam: float, m: float) -> Floats:
    check_positive(tau0=tau0)
    check_exponents(lam, m)
    gaps = np.asarray(gaps, dtype=float)
    if not np.all(gaps >= 0):
        raise ValueError("gaps must be numbers of seconds, 0 or more.")
    return gaps


def gap_density(gaps: ArrayLike, tau0: float = 1.0, *, lam: float = LAM, m: float = M) -> Floats:
    """Eq. 4, the density of the gaps between events, per second.

    Each gap is exponential, with a mean `tau` whose density is proportional to `tau^(lam - 2) exp(-(tau / tau0)^m)`.
    """
    return np.exp(_log_moment(-1, _checked(gaps, tau0, lam, m) / tau0, lam, m))[()] / tau0


def gap_survival(
    gaps: ArrayLike, tau0: float = 1.0, *, lam: float = LAM, m: float = M, resolution: float = 0.0
) -> Floats:
    """The chance under Eq. 4 that a gap lasts at least `gaps` seconds.

    With a `resolution`, it is the chance that two successive stamps on a clock with that tick differ by so much.
    """
    gaps = _checked(gaps, tau0, lam, m)
    if resolution:
        check_positive(resolution=resolution)
        gaps = np.maximum(np.ceil(gaps / resolution - 1e-9), 0) * resolution
    return np.exp(log_survival(np.minimum(gaps / tau0, FAR), resolution / tau0, lam, m))[()]
