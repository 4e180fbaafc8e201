"""The exact power spectrum of the driven Poisson process."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from ...arrays import Floats
from ...model.driven.law import NEGLIGIBLE, Diffusion
from ...recursion.driven_grid import chain_on

NODES, LOWEST = 5000, 1e-20


def exact_spectrum(diffusion: Diffusion, frequencies: Floats) -> Floats:
    """One tridiagonal solve per frequency, with the filter's chain on a fine grid in y = tau / tau0."""
    sigma, gamma, eps, m = diffusion.shape
    lowest = max(LOWEST, special.gammaincinv((2 * gamma - 1) / m, NEGLIGIBLE) ** (1 / m))
    y = np.geomspace(lowest, diffusion.ceiling, NODES)
    # `up` and `down` are the rates, per event, of a move to the next node.
    _, in_time, up, down = chain_on(y, {"tau0": 1.0, "sigma": sigma, "gamma": gamma, "eps": eps}, m)
    at_events = special.softmax(in_time - np.log(y))
    rate, bands = 1 / (at_events @ y), np.array([-np.roll(up, 1), up + down, -np.roll(down, -1)])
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
