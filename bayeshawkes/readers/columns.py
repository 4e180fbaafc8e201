"""Which columns hold the time, the side, the size, the type and the instrument, and which rows are wanted."""

from dataclasses import dataclass, replace

import pyarrow as pa

from ..events.layout import listing, option
from .actions import PRICE, TradeRows, find_trade_rows, has_bid_and_ask
from .cells import few_values, sample
from .filters import Condition, conditions
from .headings import first_named, has_word, lookup, words
from .options import Column, Layout
from .sides import only_sides, side_codes
from .symbols import find_symbols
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


@dataclass(frozen=True, kw_only=True)
class Columns:
    vendor: Vendor
    time: list[str]
    side: str | None
    size: str | None
    reasons: dict[str, str]
    """Why there is no "side" or "size", unless the user wants none."""
    kind: str | None
    instrument: str | None
    """The column by which the rows are split."""
    symbols: list[str]
    """The other columns that look like instruments, whose values must not be pooled unasked."""
    kind_is_symbol: bool
    trade_id: str | None
    sure_of_id: bool
    """Whether its name says that it numbers trades."""
    price: str | None
    amount: str | None
    """The column of sizes, even if they are not to be read."""
    filters: list[Condition]
    trade_rows: TradeRows | None
    only_trades: bool
    """Whether `trade_rows` applies. The user's own choice by the same column wins over it."""
    quotes: bool
    """Whether the columns are those of quotes alone."""


def find_columns(start: pa.Table, layout: Layout, file: str) -> Columns:
    """The columns that the user named, and the others where the vendor or the rows at the start make them clear."""
    names, vendor = start.column_names, recognise(start[:300], file)
    kind = None if layout.kind is None else lookup(layout.kind, names, "by")
    filters, rule = conditions(layout.where, names), find_trade_rows(start, vendor)
    only_trades = rule is not None and rule.column not in (kind, *(each.column for each in filters))
    if rule is not None and only_trades and (trades := rule.holds(start)).any():
        start = start.filter(trades)
    time = find_time(start[:300], layout, vendor.time)
    rest = start.drop_columns(time)

    found = {"side": [vendor.side] if vendor.side else [], "size": [vendor.size] if vendor.size else []}
    found["size"] = found["size"] or _find_sizes(rest)
    aside = [*found["size"], rule and rule.column]
    found["side"] = found["side"] or _find_sides(rest.select([n for n in rest.column_names if n not in aside]), layout)
    amount, missing = next(iter(found["size"]), None), _NOT_FOUND
    if vendor.row and rule is not None and not only_trades and not _keeps_trades(filters, rule):
        found = {"side": [], "size": []}
        missing = {what: f"the rows are not only trades. Name the column with {option(what)}" for what in found}
    chosen: dict[str, str | None] = {}
    reasons = {}
    for what, given in (("side", layout.side), ("size", layout.size)):
        options = [] if given is False else found[what] if given is None else [lookup(given, names, what)]
        chosen[what] = options[0] if len(options) == 1 else None
        if len(options) > 1:
            reasons[what] = f"they could be in {listing(options)}. Choose with {option(what)}"
        elif not options and given is None:
            reasons[what] = missing[what]

    trade_id, sure = _find_trade_id(rest, layout, vendor, rule)
    taken = (chosen["side"], trade_id, rule and rule.column)
    symbols = find_symbols(rest.select([name for name in rest.column_names if name not in taken]), not vendor.name)
    instrument = _find_instrument(layout.instrument, names, [name for name in symbols if name != kind])
    price = vendor.price or first_named(PRICE, names) or None
    return Columns(
        vendor=vendor,
        time=time,
        side=chosen["side"],
        size=chosen["size"],
        reasons=reasons,
        kind=kind,
        instrument=instrument,
        symbols=[name for name in symbols if name not in (instrument, kind)],
        kind_is_symbol=kind in symbols,
        trade_id=trade_id,
        sure_of_id=sure,
        price=price,
        amount=amount,
        filters=[replace(each, symbols=each.column in (instrument, *symbols)) for each in filters],
        trade_rows=rule,
        only_trades=only_trades,
        quotes=vendor.quotes or (has_bid_and_ask(names) and not (price or found["side"] or rule or trade_id)),
    )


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


def _find_trade_id(table: pa.Table, layout: Layout, vendor: Vendor, rule: TradeRows | None) -> tuple[str | None, bool]:
    """The column of trade ids, and whether it surely is one. Among orders, a plain 'id' is theirs."""
    if layout.trade_id is not None:
        return None if layout.trade_id is False else lookup(layout.trade_id, table.column_names, "trade_id"), True
    names = [name for name in table.column_names if sample(table[name])]
    if name := vendor.trade_id or first_named(_TRADE_ID, names):
        return name, True
    if (name := first_named("id", names)) and (rule is None or not (vendor.action or rule.mixed)):
        values = sample(table[name])
        return name if len(set(values)) >= len(values) / 4 else None, False
    return None, False


def _find_sides(table: pa.Table, layout: Layout) -> list[str]:
    codes = {name: few_values(table[name]) for name in table.column_names}
    found = []
    for name, values in codes.items():
        spelled = bool(values) and {value.lower() for value in values} <= {"buy", "sell"}
        first = sorted(set(sample(table[name]))) if has_word(name, _SIDE) else []
        if spelled or any(side_codes(first, name, layout.buy) or []):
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
