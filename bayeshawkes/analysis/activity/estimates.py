"""Estimates with errors that allow for the long memory of trading activity."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats

BLOCKS = 16
"""Errors come from leaving out each of this many stretches of the record in turn."""
BINS_PER_DECADE = 10
LEAST_EVENTS = 50


class Estimate(NamedTuple):
    """A value and its standard error. Where the record cannot give them they are NaN, and `note` says why."""

    value: float
    error: float
    note: str = ""

    @property
    def spelled(self) -> str:
        """The value and its error as text, which is empty for NaN."""
        return "" if np.isnan(self.value) else f"{self.value:.3g} +- {self.error:.2g}"


def missing(reason: str) -> Estimate:
    return Estimate(np.nan, np.nan, reason)


def too_few(count: int, noun: str) -> Estimate:
    return missing(f"needs {LEAST_EVENTS} {noun}, and the record has {count}")


def jackknife(left_out: Floats) -> Floats:
    """The standard error of an estimate, from its values without each block, along the first axis."""
    return np.sqrt(len(left_out) - 1) * left_out.std(axis=0)


def sum_error(blocks: Floats) -> Floats:
    """The standard error of the sum over blocks, along the first axis."""
    return np.sqrt(len(blocks)) * blocks.std(axis=0, ddof=1)


def log_edges(low: float, high: float) -> Floats:
    """Edges of bins, ten to a decade and at whole decades, from at most `low` to above `high`."""
    first, last = np.floor(BINS_PER_DECADE * np.log10([low, high]))
    return 10.0 ** (np.arange(first, last + 2) / BINS_PER_DECADE)


def whole_edges(high: float) -> Floats:
    """Like `log_edges`, for whole numbers from 0."""
    return np.unique(np.r_[0, np.ceil(log_edges(1, max(high, 1)) - 1e-9)])
