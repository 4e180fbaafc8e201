"""Which rows are wanted: those that pass the user's tests, and the trades among orders, quotes and cancellations."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..events.layout import listing, option
from .cells import NUMBER, Block, by_value, few_values, normal, numbers, sample
from .headings import first_named, has_word, lookup, squashed, words
from .labels import names_instrument, symbol_key
from .log import ReadingLog
from .options import Where
from .vendors import Vendor

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
PRICE = (
    "price|px|tradeprice|tradepx|lastprice|lastpx|last|trade|trdprc1?|(?!.*bid)(?!.*ask)(?!.*of+e?r)(?!.*mid).*price"
)
_NAMES_ACTION = r".*type|kind|action|event|msg|message|record|update|channel|category|mark|label|class|dim.*"
_QUOTE = r"(best)?quotes?|(best|quote)?(bid|ask|offer)(price|size|quote|update|nb)?|n?bbo|bidask|book.*|depth.*"
_CANCEL = r".*(cancel|delet|remov).*|cxl|撤单"
_ORDER = r"(add|new|submit|insert|modify|amend|replace|limit)(ed)?(order)?|orders?(add.*|new)?|submission|update|委托"
_OTHER = f"{_QUOTE}|{_CANCEL}|{_ORDER}|received|open|done|change|clear|reset|halt|status|heartbeat|snapshot"
_TRADE = r"(?!non?).*trade[sd]?(nb)?|trades?.*|trd|last|print|deal|transaction|match(ed)?|.*execut(ion|ed?)|exec|成交"
_FILL = r"fill(ed)?|market(order)?"
"""Trades only where no row is called a trade: a feed that has both tells of each trade twice."""
_EMPTY = ("", "0", "nan", "null", "none", "na", "n/a", "-")


@dataclass(frozen=True)
class Condition:
    """One test of `where`. What the user types is only ever compared with cells, never evaluated."""

    column: str
    relation: str
    values: list[str]
    symbols: bool = False
    """Whether the column holds instruments, for which letter case can matter."""

    def __str__(self) -> str:
        return f"{self.column}{self.relation}{','.join(self.values)}"

    def holds(self, table: pa.Table, decimal: str | None) -> NDArray[np.bool_]:
        cells = table[self.column]
        if self.relation in _ORDERS:
            return _ORDERS[self.relation](numbers(cells, decimal)[0], float(self.values[0]))
        key = symbol_key if self.symbols else normal
        wanted = {key(value) for value in [*self.values, ",".join(self.values)]}
        equal = by_value(cells, lambda values: [key(value) in wanted for value in values], bool)
        return ~equal if self.relation == "!=" else equal


def conditions(where: Where | None, names: list[str]) -> list[Condition]:
    """From {column: value or values}, or from texts such as 'type=4,5', 'venue!=D' and 'size>=100'."""
    if isinstance(where, Mapping):
        return [
            Condition(lookup(column, names, "where"), "=", [str(v) for v in _several(values)])
            for column, values in where.items()
        ]
    found = []
    for text in _several(where or []):
        match = re.fullmatch(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", text)
        if not match or (match[2] in _ORDERS and not re.match(NUMBER, match[3].strip())):
            raise ValueError(f"{option('where')} takes COLUMN=A,B or COLUMN!=A or COLUMN>NUMBER, not {text!r}")
        found.append(Condition(lookup(match[1], names, "where"), match[2], match[3].split(",")))
    return found


def _several(values: object) -> list:
    return list(values) if np.iterable(values) and not isinstance(values, str) else [values]


class TradesAmongQuotes(ValueError):
    """Unlike unreadable sides, this makes the events themselves wrong."""


@dataclass
class TradeRows:
    """The rule that picks a table's trades."""

    column: str
    is_trade: Callable[[str], bool]
    else_quotes: bool
    """Whether a table without a trade is one of quotes."""
    mixed: bool = True
    """Whether other rows are known to come. If not, the rule is a precaution."""
    found: bool = False
    others: str = ""
    """What the log calls the other rows, if not simply no trades."""

    def holds(self, table: pa.Table) -> NDArray[np.bool_]:
        return by_value(table[self.column], lambda values: map(self.is_trade, values), bool)

    def keep(self, blocks: Iterable[Block], log: ReadingLog) -> Iterator[Block]:
        """The trades; or, where the table turns out to hold quotes alone, those."""
        waiting: list[Block] = []
        others, seen = 0, set[str]()
        for table, rows in blocks:
            trades = self.holds(table)
            others += int(np.count_nonzero(~trades))
            if trades.any():
                self.found, waiting = True, []
                yield (table, rows) if trades.all() else (table.filter(trades), rows[trades])
            elif not self.found:
                waiting += [(table, rows)] * self.else_quotes
                seen.update(sample(table[self.column]))
        yield from waiting
        if waiting or not others:
            return
        reason = self.others or f"that are not trades, by column {self.column}"
        log.dropped[reason] += others
        if not self.found and not self.others:
            log.hints.append(
                f"Column {self.column} holds {listing(sorted(seen))}: "
                f"choose rows by it with {option('where')}, or keep them all as types with {option('by')}"
            )


def find_trade_rows(table: pa.Table, vendor: Vendor) -> TradeRows | None:
    """The rule for a table that starts with these rows, if it may hold more than trades."""
    names = table.column_names
    quoted = has_bid_and_ask(names)
    if vendor.action and vendor.trade_bits:
        return TradeRows(vendor.action, lambda value: has_bits(value, vendor.trade_bits), quoted)
    if vendor.action:
        return TradeRows(vendor.action, lambda value: normal(value) in vendor.trades, quoted)
    rules = [rule for name in names if (rule := _by_words(name, few_values(table[name]), quoted))]
    if rules:
        return max(rules, key=lambda rule: rule.mixed)
    if quoted and (price := first_named(PRICE, names)):
        rule = TradeRows(price, lambda value: normal(value) not in _EMPTY, True)
        return None if rule.holds(table[:3000]).all() else rule
    return None


def has_bid_and_ask(names: list[str]) -> bool:
    sides = ("(best)?bid.*", "(best)?ask.*|ofr.*|(best)?offer.*")
    prices = [name for name in names if not has_word(name, "id|no|num|seq|order")]
    return all(first_named(patterns, prices) for patterns in sides)


def has_bits(value: str, bits: int) -> bool:
    return (whole := normal(value)).isdecimal() and bool(int(whole) & bits)


def refuse_late_trades(values: list[str], column: str) -> None:
    """A column that seemed to hold sides, as its first rows are all bids and asks, may turn out to hold actions."""
    if _matching(_QUOTE, values) and (trades := _matching(_TRADE, values)):
        raise TradesAmongQuotes(
            f"column {column} holds trades among quotes: keep them with where= (--where {column}={min(trades)})"
        )


def _matching(pattern: str, values: Iterable[str]) -> set[str]:
    return {value for value in values if re.fullmatch(pattern, squashed(value))}


def _by_words(name: str, values: set[str], quoted: bool) -> TradeRows | None:
    if not values or names_instrument(name):
        return None
    named, letters = has_word(name, _NAMES_ACTION), {value.lower() for value in values}
    if words(name) == ["is", "trade"] and letters <= {"true", "false", "1", "0"}:
        return TradeRows(name, lambda value: value.lower() in ("true", "1"), quoted)
    if named and "t" in letters and letters <= set("tqabcdmfrns") and ("q" in letters or "a" in letters):
        return TradeRows(name, lambda value: value.lower() == "t", quoted)
    quotes, cancels = _matching(_QUOTE, values), _matching(_CANCEL, values)
    trades = _matching(_TRADE, values) - _matching(_OTHER, values)

    def is_trade(value: str) -> bool:
        if _matching(_OTHER, [value]):
            return False
        if _matching(_TRADE, [value]) or _matching(_FILL, [value]):
            return not (trades and _matching(_FILL, [value]))
        if value and not quotes:  # The column may grade trades, as "regular" beside "cancelled" does.
            raise ValueError(
                f"column {name} holds orders or cancellations, and it is not clear whether {value!r} is a trade: "
                f"choose the trades with {option('where')}, or keep all rows as types with {option('by')}"
            )
        return False

    if trades == values:  # Other rows may yet come.
        return TradeRows(name, lambda value: not _matching(_OTHER, [value]), quoted, False) if named else None
    if named and quotes == values and not letters <= {"bid", "ask", "offer"}:  # Those alone are also sides.
        return TradeRows(name, is_trade, True)
    mixed = (quotes or cancels or (named and _matching(_ORDER, values))) if trades else named and cancels
    return TradeRows(name, is_trade, quoted) if mixed else None
