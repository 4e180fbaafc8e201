"""From stamps on a clock to distinct times: finding the tick, merging fills and jitter."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints

SECOND = 10**9
DAY = 86400 * SECOND
FINE_TICK = SECOND // 100
"""On a clock this fine, two orders rarely share a stamp, so equal stamps are taken as fills of one."""
_CHUNK = 2**15


@dataclass(frozen=True)
class Trades:
    """Rows on their way to becoming events, with stamps in whole nanoseconds.

    Sides, sizes and types are reordered in place, so they must never be the user's own arrays.
    """

    stamps: Ints
    sides: NDArray[np.int8] | None = None
    sizes: Floats | None = None
    types: NDArray[np.int16] | None = None
    fills: NDArray[np.int32] | None = None
    sequences: NDArray[np.int32] | None = None
    """Each row's sequence, until they are taken apart."""

    def __len__(self) -> int:
        return len(self.stamps)

    def __getitem__(self, rows: NDArray | slice) -> Self:
        columns: dict[str, Any] = {name: x[rows] for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **columns)

    @property
    def marks(self) -> list[NDArray]:
        """Those of the sides, sizes, types and fills that are known."""
        return [values for values in (self.sides, self.sizes, self.types, self.fills) if values is not None]


def pieces(count: int, length: int | None = None) -> Iterator[slice]:
    """Slices that cover `count` values. Working through these keeps the temporary arrays in the cache."""
    length = length or _CHUNK
    return (slice(start, start + length) for start in range(0, count, length))


def in_order(trades: Trades) -> Trades:
    """Sorted by stamp, side, type and size, so that nothing afterwards depends on the order of the rows."""
    if (trades.stamps[1:] < trades.stamps[:-1]).any():
        trades = trades[np.argsort(trades.stamps, kind="stable")]
    if not trades.marks:
        return trades
    places = _places_of_types(trades)
    for chunk in _whole_ticks(trades.stamps):
        rows = trades[chunk]
        if (new := _changes(rows.stamps)).all():
            continue
        ranks = 3 * np.cumsum(new, dtype=np.int64) + (0 if rows.sides is None else rows.sides)
        if rows.types is not None:
            ranks = ranks * len(places) + places[rows.types]
        # Complex numbers sort by their real and then their imaginary part: on nearly sorted keys, one such sort
        # is many times faster than lexsort.
        order = np.argsort(ranks if rows.sizes is None else ranks + 1j * rows.sizes, kind="stable")
        for values in rows.marks:
            values[:] = values.take(order)
    return trades


def find_tick(stamps: Ints) -> int:
    """The clock's tick in nanoseconds: the longest step, dividing a day, that all the sorted stamps keep to.

    A few stamps can be all even by chance, so with under 30 gaps only powers of ten up to a second count.
    """
    tick, moves = int(np.gcd.reduce(np.diff(stamps[:1000]), initial=DAY)), 0
    for chunk in pieces(len(stamps) - 1):
        gaps = stamps[1:][chunk] - stamps[:-1][chunk]
        tick = int(np.gcd.reduce(gaps[gaps // tick * tick != gaps], initial=tick))  # // is vectorised, and % is not
        moves += int(np.count_nonzero(gaps))
    if moves >= 30:
        return tick
    return next(10**k for k in range(9, -1, -1) if not (stamps % 10**k).any())


def long_gaps(stamps: Ints, least: int) -> Ints:
    """The rows of the sorted stamps after which a gap of at least this length follows."""
    found = [np.flatnonzero(stamps[1:][p] - stamps[:-1][p] >= least) + p.start for p in pieces(len(stamps))]
    return np.concatenate(found)


def merge_fills(trades: Trades) -> Trades:
    """One trade for each stamp, side and type of the sorted rows, with their sizes added."""
    new = _changes(trades.stamps)
    for values in (trades.sides, trades.types):
        if values is not None:
            new |= _changes(values)
    if new.all():
        return trades
    first = np.flatnonzero(new)
    return Trades(
        trades.stamps[first],
        None if trades.sides is None else trades.sides[first],
        None if trades.sizes is None else np.add.reduceat(trades.sizes, first),
        None if trades.types is None else trades.types[first],
        np.diff(first, append=len(trades)).astype(np.int32),
    )


def count_tied(stamps: Ints) -> int:
    """How many of the sorted stamps equal a neighbour."""
    new = _changes(stamps)
    return len(stamps) - int(np.count_nonzero(new & np.r_[new[1:], True]))


def jitter(trades: Trades, origin: int, tick: int, seed: int) -> Floats:
    """Strictly increasing seconds from the origin, each uniform within its tick. The marks move to match."""
    # Staying clear of the edges keeps floor(time / resolution) at the tick, whatever the rounding.
    margin = min(0.5, 4 * float(np.spacing((trades.stamps[-1] - origin) // tick + 1.0)))
    rng = np.random.default_rng(seed)
    times = rng.uniform(margin, 1 - margin, len(trades))
    for chunk in _whole_ticks(trades.stamps):
        rows, placed = trades[chunk], times[chunk]
        placed += (rows.stamps - origin) // tick
        placed *= tick / SECOND
        if (placed[1:] < placed[:-1]).any():
            order = np.argsort(placed, kind="stable")
            for values in (placed, *rows.marks):
                values[:] = values.take(order)
    if (equal := times[1:] == times[:-1]).any():
        if trades.sides is not None or trades.types is not None:
            _shuffle_runs(trades, equal & (trades.stamps[1:] == trades.stamps[:-1]), rng)
        return separated(times)
    return times


def separated(times: Floats) -> Floats:
    """Times that are not negative, with each that fails to pass the one before it moved on to the next float."""
    steps = np.arange(len(times))  # Such floats are ordered as their bits are.
    return (np.maximum.accumulate(times.view(np.int64) - steps) + steps).view(np.float64)


def _shuffle_runs(trades: Trades, joined: NDArray[np.bool_], rng: np.random.Generator) -> None:
    """Put each run of rows that are `joined` to the next in a random order.

    A tick of a nanosecond holds few floats, so its positions often coincide. Left as they were sorted, one side
    or type would then always come first.
    """
    follows = np.r_[False, joined]
    rows = np.flatnonzero(follows | np.r_[joined, False])
    order = rows[np.lexsort((rng.random(len(rows)), np.cumsum(~follows[rows])))]
    for values in trades.marks:
        values[rows] = values[order]


def _places_of_types(trades: Trades) -> Ints:
    """Each type's place in an order that their names have no part in."""
    if trades.types is None:
        return np.empty(0, np.int64)
    counts = np.bincount(trades.types)
    return np.lexsort(([trades.stamps[trades.types == code].sum() for code in range(len(counts))], counts)).argsort()


def _whole_ticks(stamps: Ints) -> Iterator[slice]:
    """Like `pieces`, for sorted stamps, and never splitting equal ones."""
    starts = dict.fromkeys(np.searchsorted(stamps, stamps[::_CHUNK]).tolist())
    return itertools.starmap(slice, itertools.pairwise([*starts, len(stamps)]))


def _changes(values: NDArray) -> NDArray[np.bool_]:
    new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return new


def covering(spans: NDArray, times: Floats, counts: Ints) -> Floats:
    """The spans, mended where floats, which are coarse late in a record, have closed one up or pushed an event out.

    `counts` is the number of events up to the end of each.
    """
    spans[:, 1] = np.maximum(spans[:, 1], np.nextafter(spans[:, 0], np.inf))
    spans[counts > 0, 1] = np.maximum(spans[counts > 0, 1], times[counts[counts > 0] - 1])
    return np.maximum.accumulate(spans.ravel()).reshape(-1, 2)
