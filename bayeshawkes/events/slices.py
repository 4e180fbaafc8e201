"""Time slices: what such a feed shows of trades, and ways to split the volume that it leaves unexplained."""

import math

import numpy as np
import pandas as pd

from ..arrays import Ints, check_positive
from .cleaning import plural
from .clock import SECOND
from .events import Events

SLICE_SCHEMES = ("none", "one", "per_lot", "uniform", "likeliest")
_EXACT_UP_TO = 200


def slices_from_events(
    events: Events, width: float = 0.1, *, mean_size: float = 1.5, net: bool = False, seed: int = 0
) -> pd.DataFrame:
    """What a sliced feed would have shown of these trades: `time`, `reported` and `total`.

    There is a row per slice and side. Its reported trade is the last, which in a book has the extreme price.
    Sizes are rounded up to whole lots; without sizes, they are drawn from a geometric distribution with mean
    `mean_size`. Without sides, every trade is a buy. With `net`, one row covers both sides of a slice, with
    `bought` and `sold` in place of `reported`.
    """
    check_positive(width=width)
    if events.sizes is not None:
        sizes = np.maximum(1, np.ceil(events.sizes)).astype(np.int64)
    elif mean_size >= 1:
        sizes = np.random.default_rng([seed, 2]).geometric(1 / mean_size, len(events))
    else:
        raise ValueError(f"mean_size must be at least one lot, not {mean_size}")
    sides = np.ones(len(events), np.int64) if events.sides is None else events.sides.astype(np.int64)
    if not sides.all():
        raise ValueError(f"{plural(int((sides == 0).sum()), 'event')} of unknown side cannot be given a signed volume")
    starts = np.floor(events.times / width).astype(np.int64) * round(width * SECOND)
    trades = pd.DataFrame({"time": starts, "side": sides, "size": sizes, "signed": sizes * sides})
    slices = trades.groupby(["time", "side"], as_index=False).agg(reported=("size", "last"), total=("signed", "sum"))
    side, shown = slices.pop("side"), slices["reported"]
    if net:
        both = slices.assign(bought=shown * (side > 0), sold=shown * (side < 0))
        slices = both.groupby("time", as_index=False)[["bought", "sold", "total"]].sum()
    if events.origin is None:
        return slices.assign(time=slices["time"] / SECOND)
    return slices.assign(time=events.origin + pd.to_timedelta(slices["time"], unit="ns"))


def split_volumes(scheme: str, extra: Ints, known: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The number of trades that each extra volume of a slice becomes, and all those trades' sizes, in lots.

    `known` are the sizes of the trades that are certain.
    """
    if scheme == "none":
        return np.zeros_like(extra), extra[:0]
    if scheme == "one":
        return np.ones_like(extra), extra
    if scheme == "per_lot":
        return extra, np.ones(extra.sum(), np.int64)
    if scheme == "uniform":
        counts = rng.integers(1, extra + 1)
        sizes = [1 + rng.multinomial(v - k, np.full(k, 1 / k)) for v, k in zip(extra, counts, strict=True)]
        return counts, np.concatenate([extra[:0], *sizes])
    best = likeliest_partitions(known, min(int(extra.max(initial=1)), _EXACT_UP_TO))
    splits = [best[-1] * (volume // _EXACT_UP_TO) + best[volume % _EXACT_UP_TO] for volume in extra.tolist()]
    return np.array([len(s) for s in splits], np.int64), np.array([size for s in splits for size in s], np.int64)


def likeliest_partitions(known: Ints, most: int) -> list[list[int]]:
    """For each volume from 0 to `most`, its most probable split into sizes distributed as the `known` ones.

    A split with `m[s]` trades of size `s`, and `k` in all, has the multinomial probability
    `k! * prod(p[s] ** m[s] / m[s]!)`. One more single lot is counted, so that every volume has a split.
    """
    sizes, counts = np.unique(np.r_[known, 1], return_counts=True)
    log_p = np.log(counts / counts.sum())[sizes <= most]
    sizes = sizes[sizes <= most]
    log_factorial = np.array([math.lgamma(k + 1) for k in range(most + 1)])
    # score[volume, k] is the best log product over the sizes so far; taken[i] is how many of size i it uses.
    score = np.full((most + 1, most + 1), -np.inf)
    score[0, 0] = 0.0
    taken = np.zeros((len(sizes), *score.shape), np.int16)
    for i, size in enumerate(sizes):
        without = score.copy()
        for m in range(1, most // size + 1):
            trial = without[: -m * size, :-m] + m * log_p[i] - log_factorial[m]
            better = trial > score[m * size :, m:]
            score[m * size :, m:][better] = trial[better]
            taken[i, m * size :, m:][better] = m
    partitions = []
    for volume, k in enumerate((score + log_factorial).argmax(axis=1)):
        split: list[int] = []
        for i in reversed(range(len(sizes))):
            split += [int(sizes[i])] * int(taken[i, volume - sum(split), k - len(split)])
        partitions.append(split)
    return partitions
