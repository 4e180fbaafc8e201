"""What merging hides: after an event, no other of its side and type can be seen in the same tick."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# The shares are read off this fraction of the gaps, the shortest.
CLOSE = 0.1

type Shares = tuple[float, ...]


@dataclass(frozen=True)
class Merging:
    """The share of the intensity that is dead after the first, second, ... event of a tick. The last share is 1."""

    overall: Shares = (1.0,)
    """Of all events together, for a model without types."""
    within_type: Shares = (1.0,)
    """Of one type's intensity, after its own events. It is under 1 where sides keep a type's events apart."""

    def __post_init__(self) -> None:
        for name, given in vars(self).items():
            vars(self)[name] = shares = tuple(map(float, given))
            if not (shares and shares[-1] == 1 and np.all(np.diff(shares, prepend=0) > 0)):
                raise ValueError(f"{name} must be positive shares that rise to 1, not {given!r}")


def measure_shares(ticks: NDArray, labels: NDArray | None, groups: NDArray | None = None) -> Shares:
    """The shares of a group's intensity, where only equal `labels` merge.

    The first is how often an event that closely follows another has the same label: order flow keeps to its side,
    so that is more than the side's share of all events. The other labels split the rest.
    """
    if labels is None or len(labels) < 2:
        return (1.0,)
    labels, gaps = labels.astype(np.int64) - labels.min(), np.diff(ticks)
    pairs, kinds = gaps > 0, int(np.count_nonzero(np.bincount(labels)))
    if groups is not None:
        order = np.argsort(groups, kind="stable")
        labels, gaps, same = labels[order], np.diff(ticks[order]), np.diff(groups[order]) == 0
        pairs = same & (gaps > 0)
        kinds = max(int(np.count_nonzero(np.bincount(group))) for group in np.split(labels, np.flatnonzero(~same) + 1))
    if kinds == 1:
        return (1.0,)
    close = pairs & (gaps <= np.quantile(gaps[pairs], CLOSE)) if pairs.any() else pairs
    first = (np.count_nonzero(close & (labels[1:] == labels[:-1])) + 1) / (np.count_nonzero(close) + kinds)
    return tuple(np.linspace(first, 1, kinds).tolist())


def measure_merging(ticks: NDArray, sides: NDArray | None, types: NDArray | None) -> Merging:
    """For merged events in their order, with the number of each one's tick."""
    if types is None:
        return Merging(measure_shares(ticks, sides))
    labels = types if sides is None else 3 * types.astype(np.int64) + sides
    return Merging(measure_shares(ticks, labels), measure_shares(ticks, sides, types))


def mean_shares(shares: Sequence[Shares], weights: Sequence[float]) -> Shares:
    most = max(map(len, shares))
    padded = [each + (1.0,) * (most - len(each)) for each in shares]
    return (*np.average(padded, axis=0, weights=weights)[:-1].tolist(), 1.0)
