"""The exact power spectrum of the driven Poisson process."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from ...arrays import Floats
from ...processes.driven_law import NEGLIGIBLE, Diffusion

NODES, LOWEST = 5000, 1e-20


def exact_spectrum(diffusion: Diffusion, frequencies: Floats) -> Floats:
    """One tridiagonal solve per frequency, with the generator of the hidden value on a grid in log y."""
    sigma, gamma, eps, m = diffusion.shape
    lowest = max(LOWEST, special.gammaincinv((2 * gamma - 1) / m, NEGLIGIBLE) ** (1 / m))
    logs, step = np.linspace(np.log(lowest), np.log(diffusion.ceiling), NODES, retstep=True)
    y = np.exp(logs)
    potential = (2 * gamma - 1) * logs - y**m
    at_events = special.softmax(potential + 2 * np.log(eps + y))
    rate = 1 / (at_events @ y)
    # The rates, per event, of a move to the next node up and to the next down.
    speed, tilt = (sigma / (step * (eps + y))) ** 2 / 2, np.exp(np.diff(potential) / 2)
    up, down = speed[:-1] * tilt, speed[1:] / tilt
    bands = np.array([np.r_[0, -up], np.r_[up, 0] + np.r_[0, down], np.r_[-down, 0]])
    turn = np.outer([0, 2j * np.pi * diffusion.tau0, 0], y)
    excess = [(at_events @ linalg.solve_banded((1, 1), bands + f * turn, 1 - rate * y)).real for f in frequencies]
    return 2 * rate * (1 + 2 * np.array(excess)) / diffusion.tau0


def driven_spectrum(params: Mapping[str, Any] | None, frequencies: ArrayLike, *, m: float = 2.0) -> Floats:
    """The one-sided power spectrum of the driven process's events at `frequencies` in Hz, in events^2 per second.

    It falls to twice the mean rate. `params` is as in `driven_path`.
    """
    frequencies = np.asarray(frequencies, dtype=float)
    if not np.all((frequencies > 0) & (frequencies < np.inf)):
        raise ValueError("frequencies must be positive numbers, in Hz.")
    return exact_spectrum(Diffusion.of(params, m), frequencies.ravel()).reshape(frequencies.shape)[()]
