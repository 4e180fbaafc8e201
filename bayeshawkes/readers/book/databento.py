"""Databento's schemas: MBP, whose rows hold the best quotes, and MBO, from which they are rebuilt."""

import heapq
import math

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...arrays import Floats, Ints
from ...events.layout import listing
from ..cells import as_text, by_value, numbers
from ..headings import first_named
from .messages import CANCEL, LIMIT, MARKET, OTHER, Messages, quote_columns, read_quotes

_SNAPSHOT, _TOP_OF_BOOK = 32, 64
_UNDEFINED = 9e18
"""A missing price is written as the largest 64-bit integer, or left empty."""


def read_messages(table: pa.Table, moments: Ints, decimal: str | None, places: tuple[str, Ints]) -> Messages:
    """One instrument's rows, in the feed's order. `moments` numbers the runs of equal stamps.

    `places` are the word for a row, and each one's number, by which an error points to it.
    """
    names = {key: first_named(key, table.column_names) for key in ("action", "side", "price", "size", "orderid")}
    quoted = quote_columns(table.column_names)
    if missing := [key for key, name in names.items() if not name and not (quoted and key == "orderid")]:
        raise ValueError(f"these rows are neither Databento's MBO nor its MBP: there is no column {missing[0]}")
    actions = by_value(table[names["action"]], lambda values: map(str.upper, values), "U1")
    sides = by_value(
        table[names["side"]], lambda values: [{"B": 1, "A": -1}.get(v.upper(), 0) for v in values], np.int8
    )
    prices, sizes = (numbers(table[names[key]], decimal)[0] for key in ("price", "size"))
    prices[prices > _UNDEFINED] = np.nan
    flags = np.zeros(len(table), np.int64)
    if name := first_named("flags", table.column_names):
        flags = np.nan_to_num(numbers(table[name], decimal)[0]).astype(np.int64)

    # An empty side of a top-of-book feed has no price.
    priced = np.isin(actions, ("A", "M")) & (flags & _TOP_OF_BOOK == 0) & (not quoted)
    for key, bad in (
        ("price", priced & ~np.isfinite(prices)),
        ("size", np.isin(actions, [*"ACMT"]) & ~np.isfinite(sizes)),
    ):
        if bad.any():
            raise ValueError(f"column {names[key]} has no number at {places[0]} {listing(places[1][bad][:6], 5)}")

    if quoted:
        quotes = read_quotes(table, quoted, decimal)
        quotes[1::2][~(quotes[::2] < _UNDEFINED)] = 0
        changes, executed = _changes_at_best(quotes, sides), _follows(actions == "T", moments, prices)
    else:
        orders = as_text(table[names["orderid"]]).combine_chunks().dictionary_encode().indices.to_numpy()
        quotes, changes = _rebuild(actions, sides, prices, sizes, orders, flags & _TOP_OF_BOOK > 0)
        executed = _follows(actions == "F", moments, orders)
    modified = actions == "M"
    kinds = np.select(
        [
            flags & _SNAPSHOT > 0,
            actions == "T",
            (actions == "A") | (modified & ~executed & (changes > 0)),
            ~executed & ((actions == "C") | (modified & (changes < 0))),
        ],
        [OTHER, MARKET, LIMIT, CANCEL],
        OTHER,
    )
    # A snapshot's rows bear the old stamps of its orders, so the book that they build was not known at those times.
    quotes[:, flags & _SNAPSHOT > 0] = np.nan
    return Messages(kinds, sides, np.where(modified, np.abs(changes), sizes), quotes)


def _follows(trades: NDArray[np.bool_], moments: Ints, keys: NDArray) -> NDArray[np.bool_]:
    """The rows that follow a trade of the same stamp and key: the book's loss to an execution is no cancellation."""
    return pd.Series(trades).groupby([moments, keys], sort=False, dropna=False).cummax().to_numpy(bool)


def _changes_at_best(quotes: Floats, sides: NDArray) -> Floats:
    """The size that each row adds to the best quote of its side, or takes from it."""
    before = np.c_[quotes[:, :1], quotes[:, :-1]]
    (price, size), (old_price, old_size) = (np.where(sides > 0, each[2:], each[:2]) for each in (quotes, before))
    better = sides * (price - old_price)
    return np.select([better > 0, better < 0], [size, -old_size], size - old_size)


class _Side:
    """The size at each price, and a heap with the best price first, from which empty levels go when they surface."""

    def __init__(self, sign: int) -> None:
        self.sign = sign
        self.levels: dict[float, float] = {}
        self.heap: list[float] = []

    def add(self, price: float, size: float) -> None:
        if price not in self.levels:
            heapq.heappush(self.heap, -self.sign * price)
        self.levels[price] = self.levels.get(price, 0) + size

    def best(self) -> tuple[float, float]:
        while self.heap:
            if (size := self.levels[price := -self.sign * self.heap[0]]) > 0:
                return price, size
            heapq.heappop(self.heap)
            del self.levels[price]
        return math.nan, 0


def _rebuild(*columns: NDArray) -> tuple[Floats, Floats]:
    """The best quotes after each row; and the size that a modification adds, all of it if the price is new."""
    quotes, changes = np.empty((len(columns[0]), 4)), np.zeros(len(columns[0]))
    book = {side: _Side(side) for side in (1, -1)}
    resting: dict[int, tuple[int, float, float]] = {}
    for row, (action, side, price, size, order, top) in enumerate(zip(*(x.tolist() for x in columns), strict=True)):
        if action == "R":
            book, resting = {side: _Side(side) for side in book}, {}
        elif top and side and action == "A":
            book[side] = _Side(side)
            if not math.isnan(price):
                book[side].add(price, size)
        elif action in ("A", "C", "M"):
            old_side, old_price, old_size = resting.pop(order, (side, price, 0))
            if old_size:
                book[old_side].add(old_price, -old_size)
            if action == "C":
                side, price, size = old_side, old_price, old_size - size
            changes[row] = size - old_size * (price == old_price)
            if side and size > 0 and not math.isnan(price):
                resting[order] = side, price, size
                book[side].add(price, size)
        quotes[row] = book[-1].best() + book[1].best()
    return quotes.T, changes
