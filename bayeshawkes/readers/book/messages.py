"""What every feed is brought to, and the columns that are added to its rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...arrays import Floats
from ..cells import numbers
from ..headings import first_named

MARKET, LIMIT, CANCEL, OTHER = range(4)
TYPES = {
    "orders": tuple(f"{kind} {side}" for kind in ("market", "limit", "cancel") for side in ("buy", "sell")),
    "moves": ("up", "down"),
}
STATES = ("spread", "imbalance")
EVENT, SIDE, SIZE = "the book's events", "the book's sides", "the book's sizes"

_PRICE, _SIZE = ("price", "px", "p", ""), ("size", "sz", "qty", "volume", "vol")
_QUOTES = [
    "|".join(f"(best)?{side}1?{word}0?0?|{side}{word}1" for word in words)
    for side in ("ask", "bid")
    for words in (_PRICE, _SIZE)
]


class Messages(NamedTuple):
    """For each row of one instrument's feed."""

    kinds: NDArray
    """MARKET, LIMIT, CANCEL or OTHER."""
    sides: NDArray
    """+1 for an order to buy, -1 to sell, 0 where unknown. A market order's is the taker's."""
    sizes: Floats
    quotes: Floats
    """(4, rows): the best ask, its size, the best bid and its size after the row. NaN where the row does not say."""


def quote_columns(names: list[str]) -> list[str]:
    """Those named as the best ask, its size, the best bid and its size; none unless all four are there."""
    found = [first_named(pattern, names) for pattern in _QUOTES]
    return found if all(found) else []


def read_quotes(table: pa.Table, names: list[str], decimal: str | None) -> Floats:
    return np.array([numbers(table[name], decimal)[0] for name in names])
