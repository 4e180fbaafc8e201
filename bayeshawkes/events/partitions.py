"""Ways to split the volume that a time slice does not account for into trades."""

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Ints

type Scheme = Callable[[Ints, Ints, np.random.Generator], tuple[Ints, Ints]]
"""From extra volumes in lots, the sizes of the certain trades and a generator, to the number of trades that
each extra volume becomes, and all those trades' sizes."""

_EXACT_UP_TO = 200


def _none(extra: Ints, known: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    return np.zeros_like(extra), extra[:0]


def _one(extra: Ints, known: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    return np.ones_like(extra), extra


def _per_lot(extra: Ints, known: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    return extra, np.ones(extra.sum(), np.int64)


def _uniform(extra: Ints, known: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    counts = rng.integers(1, extra + 1)
    sizes = [1 + rng.multinomial(v - k, np.full(k, 1 / k)) for v, k in zip(extra, counts, strict=True)]
    return counts, np.concatenate([extra[:0], *sizes])


def _likeliest(extra: Ints, known: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    best = likeliest_partitions(known, min(int(extra.max(initial=1)), _EXACT_UP_TO))
    parts = [best[-1] * (volume // _EXACT_UP_TO) + best[volume % _EXACT_UP_TO] for volume in extra.tolist()]
    return np.array([len(p) for p in parts], np.int64), np.array([s for p in parts for s in p], np.int64)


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
        parts: list[int] = []
        for i in reversed(range(len(sizes))):
            parts += [int(sizes[i])] * int(taken[i, volume - sum(parts), k - len(parts)])
        partitions.append(parts)
    return partitions


SCHEMES: dict[str, Scheme] = {
    "none": _none,
    "one": _one,
    "per_lot": _per_lot,
    "uniform": _uniform,
    "likeliest": _likeliest,
}
