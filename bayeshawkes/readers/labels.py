"""Columns that sort rows into types or instruments, and which spellings of a label are the same one."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..events.layout import listing, option
from .cells import Cells, by_value, normal, sample
from .headings import has_word, words
from .sides import SIDE_WORDS

MAX_TYPES = 128
EMPTY = -1
"""The code of a cell that has no label."""
_DECIMAL = re.compile(r"\+?(-?)0*(\d+)(?:[.,](\d*?)0*)?")
_SCIENTIFIC = re.compile(r"(?i)[+-]?\d+(\.\d*)?e[+-]\d\d?")
"""With a signed exponent, as spreadsheets write it: 12345E10 may be a security's code."""
NO_VALUE = re.compile(r"nan|NaN|(?i:null|#?n/a)|#[A-Z/0]+[!?]")
_INSTRUMENT = (
    r"(.* )?(symbol|sym|ticker|isin|instrument|instrument id|inst id|pair|ric|cusip|sedol|permno|secid|figi)"
    r"( name| code| root)?|(security|product|contract|stock|asset|coin|market)( ?id| name| code)?|code|s"
)
_ISIN = r"[A-Z]{2}[A-Z0-9]{9}\d"
_TICKER = r"(?!TRUE$|FALSE$)[A-Z]{2}[A-Z0-9./_-]{0,18}"
_TICKER_LIKE = (
    r"[A-Z]+[a-z]?[A-Z0-9]*([ ./:_=-][A-Z0-9]*){0,3}|\d{4,6}\.[A-Z]{1,4}|[a-z]{1,2}\d{3,6}|[a-z]{2,6}[/_-]?usd[tc]?"
)
_OF_A_TRADE = (
    r".*(type|flags?|side|cond|conds|conditions?|venue|exchange|currency|ccy|status|state|source|direction)"
    r"|ex|exch|exg|mkt|mic|center|centre|tape|feed|src|session|phase|regime|kind|action|event|mark|class|category"
    r"|buyer|seller|broker|member|participant|mpid|mmid|trader|account|user|client|counterparty|party|agent|strategy"
    r"|order|trade|match|exec.*|tif|force|liquidity|role|maker|taker|aggressor|tick|quotation|fee|commission|unit"
    r"|country|region|zone|tz|day|weekday|month|note|comment|indicator|qualifiers?|corr|mode|reason|channel"
)
_NO_TICKERS = (
    r"true|false|yes|no|nan?|null|none|ok|buy|sell|bid|ask|limit|market|lmt|mkt|stop|ioc|fok|gtc|day|maker|taker|open"
    r"|close|auction|regular|odd|trade|quote|up|down|long|short|am|pm|utc|gmt|nyse|nasdaq|nsdq|arca|amex|bats|byx|bzx"
    r"|edg[ax]|iex|memx|finra|trf|cboe|cme|lse|x(nys|nas|lon|etr|par)|binance|coinbase|kraken|okx|bybit"
)


def label_key(label: str) -> str:
    """What all spellings of a label share: they may differ in case, in spaces, and as 4, 04 and 4.0 do."""
    text = " ".join(normal(label).split())
    if _SCIENTIFIC.fullmatch(text):
        text = f"{Decimal(text):f}"
    if (number := _DECIMAL.fullmatch(text)) and not re.search(r",\d{3}$", text):  # 4,000 may be thousands.
        return f"{number[1]}{number[2]}.{number[3] or ''}".rstrip(".")
    return text


@dataclass
class Labels:
    """The labels met so far, coded from 0 in the order in which they came."""

    noun: str
    most: int | None = None
    source: str = option("by")
    remedy: str = f"keep {MAX_TYPES} or fewer, as with {option('where')}"
    """What to do about more than the `most`."""
    order: tuple[str, ...] = ()
    """Labels that have an order of their own."""
    codes: dict[str, int] = field(default_factory=dict)
    spellings: list[set[str]] = field(default_factory=list)

    def read(self, cells: Cells, symbols: bool) -> NDArray[np.int32]:
        if not len(cells):
            return np.empty(0, np.int32)
        return by_value(cells, lambda values: [self.code(value, symbols) for value in values], np.int32)

    def code(self, label: str, symbols: bool = False) -> int:
        if not (key := label_key(label)) or NO_VALUE.fullmatch(label):
            return EMPTY
        key = (symbols and telling_case(label)) or key
        if key not in self.codes:
            if len(self.codes) == self.most:
                raise ValueError(
                    f"{self.source} gives more than {self.most} {self.noun}s ({listing(self.codes, 5)}): {self.remedy}"
                )
            self.codes[key] = len(self.codes)
            self.spellings.append(set())
        self.spellings[self.codes[key]].add(" ".join(unicodedata.normalize("NFC", label).split()))
        return self.codes[key]

    def name(self, code: int) -> str:
        """A label's one name, which does not depend on the order of the rows."""
        first = min(self.spellings[code], key=lambda spelling: (len(spelling), spelling))
        is_number = _DECIMAL.fullmatch(first) or _SCIENTIFIC.fullmatch(first)
        return label_key(first) if is_number and not first.isdigit() else first

    def in_order(self, codes: Iterable[int]) -> list[int]:
        """The codes as their labels sort: in their own order, or whole numbers by value and then the alphabet."""
        places = {label_key(label): place for place, label in enumerate(self.order)}

        def rank(code: int) -> tuple[float, str, str]:
            key = label_key(self.name(code))
            return places.get(key, float(key) if key.removeprefix("-").isdecimal() else np.inf), key, self.name(code)

        return sorted(codes, key=rank)

    def sorted_codes(self, codes: NDArray) -> tuple[NDArray[np.int16], list[str]]:
        """The codes counted from 0 in the order of the labels that occur, and the names of those."""
        order = self.in_order(np.flatnonzero(np.bincount(codes)).tolist())
        places = np.zeros(len(self.spellings), np.int16)
        places[order] = range(len(order))
        return places[codes], [self.name(code) for code in order]

    def notes(self, codes: Iterable[int]) -> list[str]:
        """Which of these labels had several spellings."""
        return [
            f"Took {listing(map(repr, sorted(self.spellings[code])))} as one {self.noun}, {self.name(code)}."
            for code in codes
            if len(self.spellings[code]) > 1
        ]


def find_symbols(table: pa.Table, guess: bool) -> list[str]:
    """The columns that look like instruments. With `guess`, if no name says so, any of ticker-like codes."""
    samples = {name: values for name in table.column_names if (values := sample(table[name]))}
    found = [name for name, values in samples.items() if _is_instrument(name, values)]
    if not guess or any(map(names_instrument, found)):
        return found
    return found + [name for name, values in samples.items() if name not in found and _holds_tickers(name, values)]


def names_instrument(name: str) -> bool:
    return bool(re.fullmatch(_INSTRUMENT, " ".join(words(name))))


def telling_case(symbol: str) -> str:
    """The symbol, if a small letter among its capitals is part of it, as in TpC or BRKb; else ''."""
    small, capitals = sum(map(str.islower, symbol)), sum(map(str.isupper, symbol))
    return symbol.strip() if 0 < small <= 2 and small < capitals else ""


def symbol_key(symbol: str) -> str:
    """What the spellings of one symbol share: aapl is AAPL, but TpC is not TPC."""
    return telling_case(symbol) or normal(symbol).upper()


def _is_instrument(name: str, values: list[str]) -> bool:
    if len(name) < 3 and all(value.lower() in SIDE_WORDS for value in values):
        return False
    if names_instrument(name) and (name != "s" or not values[0][0].isdigit()):
        return True
    ticker = _TICKER if name.isdigit() or has_word(name, "name|underlying") else _ISIN
    return (len(set(values)) < len(values) or len(values) < 20) and _share(ticker, values) > 0.8


def _holds_tickers(name: str, values: list[str]) -> bool:
    codes = sorted(set(values))
    recur = len(codes) <= 0.75 * len(values) or (len(values) < 20 and all(map(str.isalpha, codes)))
    if has_word(name, _OF_A_TRADE) or not recur or _share(f"(?i:{_NO_TICKERS})", codes) >= 0.5:
        return False
    # Single letters are far more often venues or conditions.
    return _share(_TICKER_LIKE, values) > 0.8 and _share(r"(?=.{2,24}$).*([A-Z].*[A-Z]|\d|usd).*", codes) >= 0.5


def _share(pattern: str, values: list[str]) -> float:
    return sum(bool(re.fullmatch(pattern, value)) for value in values) / len(values)
