"""A feed's rows with further columns: the event that each is, and the spread and the imbalance after it."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Floats, Ints
from ..cells import Block
from ..columns import Columns
from ..headings import squashed
from ..labels import Labels
from ..log import ReadingLog
from ..options import Options
from ..sources import Sheet
from ..trade_table import rows_by
from . import databento, lobster
from .messages import EVENT, OTHER, SIDE, SIZE, STATES, TYPES, Messages

_DEEPER = r"(bid|ask)(px|sz|ct)0[1-9]"


def with_book(
    blocks: Iterable[Block], sheet: Sheet, columns: Columns, options: Options, log: ReadingLog
) -> Iterator[Block]:
    """All the rows as one block. Each instrument has a book of its own, which no filter has thinned."""
    assert options.book is not None
    filtered = [each.column for each in columns.filters]
    tables, numbers = [], []
    for table, rows in blocks:
        names = [x for x in table.column_names if x in filtered or not re.fullmatch(_DEEPER, squashed(x))]
        tables.append(table.select([name for name in names if name not in STATES]))
        numbers.append(rows)
    table, vendor = pa.concat_tables(tables, promote_options="permissive"), columns.vendor
    if not len(table):
        return
    quotes = lobster.read_orderbook(sheet, table, options) if vendor.name == "LOBSTER" else None

    found, ticks, lines = np.empty((5, len(table))), [], np.concatenate(numbers)
    keys = [name for name in (columns.instrument, columns.sequence, *columns.symbols) if name]
    for rows in rows_by(_instruments(table, keys)):
        own = table if len(rows) == len(table) else table.take(rows)
        moments = _moments(own, columns.time)
        if quotes is None:
            messages = databento.read_messages(own, moments, options.decimal, (sheet.row_word, lines[rows]))
        elif columns.amount is None:
            raise ValueError("no column of the messages is named as their size")
        else:
            names = [vendor.action, vendor.side, columns.amount]
            messages = lobster.read_messages(own, names, quotes[:, rows], options.decimal)
        found[:, rows], tick = _described(messages, moments, options.book)
        ticks.append(tick)
    if len(ticks) == 1:
        log.notes.append(f"The spread is in ticks of {ticks[0]:.10g}, in the unit of the file's prices.")

    events, sides, *measures = found
    labels = pa.array([*TYPES[options.book], ""]).take(
        np.where(events < 0, len(TYPES[options.book]), events).astype(int)
    )
    for name, values in zip((EVENT, SIDE, SIZE, *STATES), (labels, sides, *measures), strict=True):
        table = table.append_column(name, pa.array(values))
    yield table, lines


def _instruments(table: pa.Table, names: list[str]) -> Ints:
    """A number for each combination of these columns' labels."""
    codes = np.zeros(len(table), np.int64)
    for name in names:
        codes = pd.factorize((codes << 32) + Labels("instrument").read(table[name], True))[0]
    return codes


def _moments(table: pa.Table, time: list[str]) -> Ints:
    """A number for each run of equal stamps."""
    changes = [pc.not_equal(table[name][1:], table[name][:-1]).fill_null(True).to_numpy() for name in time]
    return np.r_[0, np.cumsum(np.any(changes, axis=0))]


def _described(messages: Messages, moments: Ints, book: str) -> tuple[Floats, float]:
    """Each row's type (-1 if it is no event), side, size, spread and imbalance; and the tick of the prices."""
    kinds, sides, sizes, (ask, ask_size, bid, bid_size) = messages
    both = (ask_size > 0) & (bid_size > 0)
    tick = _price_tick(np.r_[ask[both], bid[both]])
    ask, bid = (np.where(both, np.round(prices / tick, 6), np.nan) for prices in (ask, bid))
    depth = bid_size + ask_size
    imbalance = (bid_size - ask_size) / np.where(depth > 0, depth, np.nan)
    if book == "orders":
        types = np.where((kinds == OTHER) | (sides == 0), -1, 2 * kinds + (sides < 0))
    else:
        # Within one stamp, the book passes through states that nobody could trade on.
        settled = np.flatnonzero(both & (np.diff(moments, append=-1) != 0))
        moves = np.zeros(len(kinds))
        moves[settled[1:]] = np.diff((ask + bid)[settled]) / 2
        types, sizes = np.select([moves > 0, moves < 0], [0, 1], -1), np.abs(moves)
    return np.array([types, sides, sizes, ask - bid, imbalance]), tick


def _price_tick(prices: Floats) -> float:
    """The longest step that the quotes keep to, but for the outermost, which may be stubs in an empty book."""
    if not len(prices):
        return 1.0
    low, high = np.quantile(prices, 0.01, method="lower"), np.quantile(prices, 0.99, method="higher")
    usual = np.unique(prices[(prices >= low) & (prices <= high)])
    scale = 1e9 if (usual % 1).any() else 1.0
    return float(np.gcd.reduce(np.rint(usual * scale).astype(np.int64)) / scale) or 1.0
