"""Which columns hold the time, the side, the size, the type and the instrument, and which rows are wanted."""

from dataclasses import replace

import pyarrow as pa

from ..events.layout import listing, option
from .book import messages
from .cells import few_values, sample
from .filters import PRICE, Condition, TradeRows, conditions, find_trade_rows, has_bid_and_ask
from .headings import first_named, has_word, lookup, words
from .labels import find_symbols
from .options import Column, Options
from .sides import only_sides, side_codes
from .time_columns import find_time
from .vendors import Vendor, recognise

_SIDE = r".*side|aggressor|taker|direction|sign|buysell|bs|bsflag|type|action|initiator|.*maker|m|buy|buyer|s"
_NOT_A_SIDE = r"tick|change|chg|move|return|ret|diff|delta|signal|position|label|target|liquidity"
_SIZES = ("size", "qty|quantity", "amount", "volume|vol|shares", "sz|q|v")
_NOT_A_SIZE = r"bid|ask|quote|total|cum.*|usd|best|tick|lot|fee|leaves|order"
_TRADE_ID = (
    "tradeid|aggtradeid|trdid|tid|trdmatchid|matchid|execid|executionid|fillid|dealid|transactionid|txid|tvtic"
    "|tradeno|tradenum|tradenumber|tradeindex|matchnumber|.*tradeid"
)
_NOT_FOUND = {
    "side": f"no column holds only buy and sell codes. Name one with {option('side')} and {option('buy')}",
    "size": f"no column is named as a size. Name one with {option('size')}",
}


class Columns:
    """The columns that the user named, and the others where the vendor or the rows at the start make them clear."""

    def __init__(self, start: pa.Table, options: Options, file: str) -> None:
        names = start.column_names
        self.vendor = vendor = recognise(start[:300], file)
        if options.book and vendor.name not in ("LOBSTER", "Databento"):
            raise ValueError(f"{option('book')} reads LOBSTER's messages and Databento's MBO or MBP: this is neither")
        self.types = [None if by == "file" else lookup(by, names, "by") for by in options.by if by != "side"]
        """The columns whose labels make the types, with None for the file."""
        self.sequence = (
            None if options.sequence in (None, "file") else lookup(options.sequence or "", names, "sequence")
        )
        offered = list(messages.STATES) if options.book else names
        wanted = (offered if options.book else []) if options.state is None else options.state
        self.states = list(dict.fromkeys(lookup(column, offered, "state") for column in wanted))
        filters = conditions(options.where, names)
        self.trade_rows = rule = find_trade_rows(start, vendor)
        self.only_trades = rule is not None and rule.column not in (*self.types, *(each.column for each in filters))
        """Whether `trade_rows` applies. The user's own choice by the same column wins over it."""
        if rule is not None and self.only_trades and (trades := rule.holds(start)).any():
            start = start.filter(trades)
        self.time = find_time(start[:300], options, vendor.time)
        rest = start.drop_columns(self.time)

        sizes = [vendor.size] if vendor.size else _find_sizes(rest)
        sides = [vendor.side] if vendor.side else _find_sides(_without(rest, *sizes, rule and rule.column), options)
        self.amount = next(iter(sizes), None)
        """The column of sizes, even if they are not to be read."""
        self.reasons: dict[str, str] = {}
        """Why there is no "side" or "size", unless the user wants none."""
        missing = _NOT_FOUND
        if vendor.row and rule is not None and not self.only_trades and not _keeps_trades(filters, rule):
            sides = sizes = []
            missing = {what: f"the rows are not only trades. Name the column with {option(what)}" for what in missing}

        def choose(what: str, given: Column | None, found: list[str]) -> str | None:
            if given is not None:
                return None if given is False else lookup(given, names, what)
            if len(found) == 1:
                return found[0]
            several = f"they could be in {listing(found)}. Choose with {option(what)}"
            self.reasons[what] = several if found else missing[what]
            return None

        self.side, self.size = choose("side", options.side, sides), choose("size", options.size, sizes)
        self.trade_id, self.sure_of_id = _find_trade_id(rest, options, vendor, rule)
        symbols = find_symbols(_without(rest, self.side, self.trade_id, rule and rule.column), not vendor.name)
        symbols = [name for name in symbols if name not in self.states]
        if options.book and (venue := first_named("publisherid", names)):
            symbols.append(venue)  # Each venue has its own book.
        self.symbol_types = [name for name in self.types if name in symbols]
        others = [name for name in symbols if name not in (*self.types, self.sequence)]
        self.instrument = _find_instrument(options.instrument, names, others)
        """The column by which the rows are split."""
        self.symbols = [name for name in others if name != self.instrument]
        """The other columns that look like instruments, whose values must not be pooled unasked."""
        self.price = vendor.price or first_named(PRICE, names) or None
        self.filters = [replace(each, symbols=each.column in (self.instrument, *symbols)) for each in filters]
        self.quotes = vendor.quotes or (has_bid_and_ask(names) and not (self.price or sides or rule or self.trade_id))
        """Whether the columns are those of quotes alone."""
        if options.book:
            self._take_from_book(options)

    def _take_from_book(self, options: Options) -> None:
        """The columns that `book.feed` adds stand in for the file's own."""
        others = "that are not orders of a known side" if options.book == "orders" else "that do not move the mid-price"
        self.trade_rows, self.only_trades = TradeRows(messages.EVENT, bool, False, others=others), True
        self.types, self.trade_id, self.quotes, self.reasons = [messages.EVENT], None, False, {}
        self.side = messages.SIDE if options.side is None and options.book == "orders" else None
        self.size = messages.SIZE if options.size is None else None


def _without(table: pa.Table, *names: object) -> pa.Table:
    return table.select([name for name in table.column_names if name not in names])


def _keeps_trades(filters: list[Condition], rule: TradeRows) -> bool:
    own = [each for each in filters if each.column == rule.column and each.relation in ("=", "==")]
    return any(all(map(rule.is_trade, each.values)) for each in own)


def _find_instrument(given: Column | bool, names: list[str], symbols: list[str]) -> str | None:
    if not isinstance(given, bool):
        return lookup(given, names, "instrument")
    if given and not symbols:
        raise ValueError(
            f"no column is clearly the instrument, among {listing(names, 20)}: "
            f"give {option('instrument')} as a column, or as file"
        )
    return symbols[0] if given else None


def _find_trade_id(
    table: pa.Table, options: Options, vendor: Vendor, rule: TradeRows | None
) -> tuple[str | None, bool]:
    """The column of trade ids, and whether it surely is one. Among orders, a plain 'id' is theirs."""
    if options.trade_id is not None:
        return None if options.trade_id is False else lookup(options.trade_id, table.column_names, "trade_id"), True
    names = [name for name in table.column_names if sample(table[name])]
    if name := vendor.trade_id or first_named(_TRADE_ID, names):
        return name, True
    if (name := first_named("id", names)) and (rule is None or not (vendor.action or rule.mixed)):
        values = sample(table[name])
        return name if len(set(values)) >= len(values) / 4 else None, False
    return None, False


def _find_sides(table: pa.Table, options: Options) -> list[str]:
    codes = {name: few_values(table[name]) for name in table.column_names}
    found = []
    for name, values in codes.items():
        spelled = bool(values) and {value.lower() for value in values} <= {"buy", "sell"}
        first = sorted(set(sample(table[name]))) if has_word(name, _SIDE) else []
        if spelled or any(side_codes(first, name, options.buy) or []):
            found.append(name)
    found = found or [name for name in codes if has_word(name, "side") and sample(table[name])]
    found = found or [name for name in codes if only_sides(codes[name]) and not has_word(name, _NOT_A_SIDE)]
    takers = [name for name in found if has_word(name, "taker|aggressor")]
    return takers or [name for name in found if words(name) == ["side"]] or found


def _find_sizes(table: pa.Table) -> list[str]:
    for pattern in _SIZES:
        found = [
            name
            for name in table.column_names
            if has_word(name, pattern) and not has_word(name, _NOT_A_SIZE) and sample(table[name])
        ]
        if found:
            return [name for name in found if len(words(name)) == 1] or found
    return []
