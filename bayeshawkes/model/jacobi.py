"""Timescales as the eigenvalues of a Jacobi matrix, and their smooth map into the bounds on `tau`.

With more exponentials than the data needs, the spare one can vanish or sit on any other, so the posterior of
(branching, tau) is several thin sheets. Seen as a measure with K atoms, a kernel has a Jacobi matrix, whose
entries have no labels: all those sheets are the one face where the last off-diagonal entry is small.

The entries get the law of the tridiagonal Gaussian orthogonal ensemble. The shares are then Dirichlet(1/2), and
the eigenvalues `x` have a density proportional to `prod_{i<j} |x_i - x_j| * exp(-sum x**2 / 2)`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import hessenberg

from ..arrays import Floats
from ..recursion.golub_welsch import golub_welsch
from .parameters import Values
from .scales import Scales

# log tau is linear in an eigenvalue, with this slope relative to the range from `fast` to `slow`, and bends
# into its bounds over about BEND.
WIDTH, BEND = 0.55, 0.5


def softplus(y: Any, xp: Any) -> Any:
    return np.logaddexp(0, y) if xp is np else xp.softplus(y)


def spectrum(diagonal: Any, offdiagonal: Any, xp: Any) -> tuple[Any, Any]:
    """The eigenvalues and their shares, on the last axis. `xp` is numpy or `pytensor.tensor`."""
    if xp is not np:
        from ..recursion.ops.golub_welsch import GolubWelsch

        values, shares, _ = GolubWelsch()(xp.atleast_2d(diagonal), xp.atleast_2d(offdiagonal))
        return (values, shares) if diagonal.ndim > 1 else (values[0], shares[0])
    count, size = diagonal[..., 0].size, diagonal.shape[-1]
    values, shares, _ = golub_welsch(diagonal.reshape(count, size).copy(), offdiagonal.reshape(count, size - 1).copy())
    return values.reshape(diagonal.shape), shares.reshape(diagonal.shape)


def jacobi(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The inverse of `spectrum`."""
    bordered = np.diag(np.concatenate([[0], values]))
    bordered[0, 1:] = bordered[1:, 0] = np.sqrt(shares / shares.sum())
    matrix = hessenberg(bordered)[1:, 1:]
    return np.diag(matrix), np.abs(np.diag(matrix, 1))


def log_ensemble(x: Any) -> Any:
    """The eigenvalues' own log-density, up to a constant, in PyTensor."""
    import pytensor.tensor as pt

    return pt.log((x[..., None] - x[..., None, :]) ** 2 + pt.eye(x.shape[-1])).sum() / 4 - (x**2).sum() / 2


class TimescaleMap(NamedTuple):
    """log tau = low + BEND * (softplus(y) - softplus(y - width)), where y = shift + slope * x."""

    low: Any
    width: Any
    shift: Any
    slope: Any

    @classmethod
    def within(cls, shortest: float, longest: float, scales: Scales, count: int) -> "TimescaleMap":
        """The map that spreads `count` eigenvalues from `scales.fast` to `scales.slow`, as far as the bounds allow."""
        low, high, fast, slow = np.log([shortest, longest, scales.fast, scales.slow])
        span, middle = min(slow - fast, max(high - low, 4 * BEND)), (low + high) / 2
        centre = np.clip((fast + slow) / 2, min(low + span / 2, middle), max(high - span / 2, middle))
        return cls(low, (high - low) / BEND, (centre - low) / BEND, WIDTH * span / np.sqrt(2 * count) / BEND)

    @classmethod
    def named(cls, name: str, data: Mapping[str, Any]) -> "TimescaleMap":
        return cls(*(data[f"{name}_{field}"] for field in cls._fields))

    def data(self, name: str) -> Values:
        """The inverse of `named`."""
        return {f"{name}_{field}": np.asarray(value) for field, value in self._asdict().items()}

    def tau(self, x: Any, xp: Any) -> Any:
        y = self.shift + self.slope * x
        return xp.exp(self.low + BEND * (softplus(y, xp) - softplus(y - self.width, xp)))

    def log_slope(self, x: Any) -> Any:
        """log(d tau / d x), up to a constant, in PyTensor."""
        import pytensor.tensor as pt

        y = self.shift + self.slope * x
        return pt.log(self.tau(x, pt)) - pt.softplus(y - self.width) - pt.softplus(-y)

    def eigenvalue(self, tau: Floats) -> Floats:
        """The inverse of `tau`, which first moves a timescale off its bounds."""
        margin = min(0.05, self.width / 20)
        inside = np.clip((np.log(tau) - self.low) / BEND, margin, self.width - margin)
        return (np.log(np.expm1(inside) / -np.expm1(inside - self.width)) - self.shift) / self.slope
