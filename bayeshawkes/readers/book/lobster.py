"""LOBSTER's message file, with the orderbook file that has the book after each of its rows."""

import re
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from ...arrays import Floats
from ..cells import decimal_mark, numbers, sample
from ..delimited import non_data_rows
from ..limits import Budget
from ..options import Options
from ..sources import ENDINGS, Sheet, open_sheets
from .messages import CANCEL, LIMIT, MARKET, OTHER, Messages, quote_columns, read_quotes

_KINDS = {1: LIMIT, 2: CANCEL, 3: CANCEL, 4: MARKET, 5: MARKET}
"""Types 6 and 7 are an auction's cross and a halt."""
_EMPTY_LEVEL = 9_999_999_999


def is_orderbook(name: str) -> bool:
    return "orderbook" in PurePath(name).name.lower()


def read_messages(table: pa.Table, names: list[str], quotes: Floats, decimal: str | None) -> Messages:
    """`names` are the columns of the type, the direction and the size."""
    types, directions, sizes = (numbers(table[name], decimal)[0] for name in names)
    kinds = np.select([types == code for code in _KINDS], list(_KINDS.values()), OTHER)
    sides = np.sign(np.nan_to_num(directions)).astype(np.int8)
    return Messages(kinds, np.where(kinds == MARKET, -sides, sides), sizes, quotes)


def read_orderbook(messages: Sheet, table: pa.Table, options: Options) -> Floats:
    """The best quotes for each row of the `table` of messages: from its own columns, or from the file beside it."""
    if names := quote_columns(table.column_names):
        name, quotes = "the table", read_quotes(table, names, options.decimal)
    else:
        name, quotes = _beside(messages, options)
    if quotes.shape[1] != len(table):
        raise ValueError(f"there are {len(table):,} messages, and {quotes.shape[1]:,} rows in {name}: they must match")
    if len(bad := np.flatnonzero(np.isnan(quotes).any(axis=0))):
        raise ValueError(f"{name} has no best ask and bid with their sizes after message {bad[0] + 1}")
    quotes[1::2][np.abs(quotes[::2]) >= _EMPTY_LEVEL] = 0
    ask, ask_size, bid, bid_size = quotes
    if np.mean((ask_size > 0) & (bid_size > 0) & ((ask <= bid) | (ask > 2 * bid))) > 0.5:
        raise ValueError(f"the first columns of {name} are not the best ask, its size, the best bid and its size")
    return quotes


def _beside(messages: Sheet, options: Options) -> tuple[str, Floats]:
    own = _stem(messages.name)
    if messages.path is None or (wanted := re.sub("(.*)messages?", r"\1orderbook", own)) == own:
        raise ValueError(
            "LOBSTER's messages need their book: in a file beside them, with orderbook in place of message in "
            "its name, or in columns named ask_price, ask_size, bid_price and bid_size"
        )
    folders = messages.path.parent, messages.path.resolve().parent
    beside = (file for folder in folders for file in sorted(folder.iterdir()) if _stem(file.name) == wanted)
    for file in [messages.path] if "/" in messages.name else beside:
        budget = Budget(options.max_rows)
        for sheet in open_sheets(file, options, budget):
            if _stem(sheet.name) == wanted:
                return sheet.name, _read_book(sheet, budget)
    expected = re.sub("(?i)(.*)messages?", r"\1orderbook", messages.name)
    raise ValueError(f"LOBSTER's messages need their book, and there is no {expected} beside them")


def _read_book(sheet: Sheet, budget: Budget) -> Floats:
    parts = [np.empty((4, 0))]
    for table, rows in sheet.blocks:
        budget.spend(len(rows))
        if len(names := quote_columns(table.column_names) or table.column_names[:4]) < 4:
            raise ValueError(f"{sheet.name} needs four columns: the best ask, its size, the best bid and its size")
        quotes = read_quotes(table, names, decimal_mark(*(sample(table[name]) for name in names)))
        if sheet.row_word == "line" and len(rows):
            quotes = np.delete(quotes, non_data_rows(table, names[0]), axis=1)
        parts.append(quotes)
    return np.concatenate(parts, axis=1)


def _stem(name: str) -> str:
    return ENDINGS.sub("", PurePath(name).name).lower()
