"""What we know of vendors' layouts, as one table. docs/reading.md lists it."""

import re
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import pyarrow as pa

from .cells import as_text, normal, sample
from .headings import first_named


@dataclass(frozen=True)
class Vendor:
    """A layout. Columns are patterns for `first_named`, with spaces between several.

    What an entry leaves empty is found as in any table.
    """

    name: str = ""
    _: KW_ONLY
    columns: str = ""
    """Those that identify the layout."""
    others: str | None = None
    """If given, the only other columns that it can have."""
    cells: dict[str, str] = field(default_factory=dict)
    """What the cells of some columns look like, in lower case. The first of them must have some."""
    row: str = ""
    """For a layout without a header: what a row looks like, with tabs between its cells."""
    file: str = ""
    """What the file's name contains."""

    time: str = ""
    side: str = ""
    buy: str | None = None
    """The side's value when the taker buys, where the column is about the maker."""
    side_bits: tuple[int, int] | None = None
    """The bits of a buy and of a sell, where the side is a bit mask."""
    price: str = ""
    size: str = ""
    running_total: bool = False
    """Whether the size counts up through the day."""
    trade_id: str = ""
    action: str = ""
    """The column that tells trades from other rows."""
    trades: tuple[str, ...] = ()
    """Its values for a trade, in lower case."""
    trade_bits: int = 0
    """Or the bits of which a trade has one."""
    quotes: bool = False
    """Whether all the rows are quotes."""


_NUMBER, _EPOCH, _FLAG = r"\d+(?:[.,]\d+)?(?:e[+-]?\d+)?", r"\d{13}(?:\d{3})?", "(?:true|false)"
_LOBSTER_TYPE = "type|eventtype|event|msgtype|messagetype|ordertype"
_LOBSTER_SIDE = "direction|tradedirection|dir|side"
_SHENZHEN_TYPE = "exectype|tradetype|tradebsflag|成交类别|成交类型"
_WIND_TYPE = ".*functioncode|成交代码"

VENDORS = (
    Vendor("Databento", columns="tsevent|tsrecv action", cells={"action": "[acmrtfn]"}, action="action", trades=("t",)),
    Vendor(
        "LOBSTER",
        row=rf"\d{{1,5}}([.,]\d+)?\t[1-7]\t-?\d+\t\d+\t-?{_NUMBER}\t-?1(\t.*)?",
        time="1",
        side="6",
        buy="-1",
        size="4",
        action="2",
        trades=("4", "5"),
    ),
    Vendor(
        "LOBSTER",
        columns=f"{_LOBSTER_TYPE} orderid|id|oid|order|orderref.*|ordernumber {_LOBSTER_SIDE}",
        cells={_LOBSTER_TYPE: "[1-7]", _LOBSTER_SIDE: r"\W?1\W?"},
        side=_LOBSTER_SIDE,
        buy="-1",
        action=_LOBSTER_TYPE,
        trades=("4", "5"),
    ),
    Vendor(
        "Coinbase",
        columns="makerorderid tradeid|productid side",
        side="side",
        buy="sell",
        size="size",
        action="type",
        trades=("match", "last_match"),
    ),
    Vendor(
        "Coinbase",
        columns="time tradeid price size side",
        others=r"productid|bid|ask|exchange|sequence|type|\d+",
        cells={"time": r"\d{4}-\d\d-\d\dt.*z", "side": "buy|sell", "type": "(last_)?match", "exchange": "coinbase"},
        side="side",
        buy="sell",
    ),
    Vendor(
        "MetaTrader 5",
        columns="bid ask last volume flags",
        cells={"flags": r"\d+"},
        time="timemsc",
        side="flags",
        side_bits=(32, 64),
        size="volumereal|volume",
        action="flags",
        trade_bits=8 | 16,
    ),
    Vendor(
        "Shanghai Stock Exchange",
        columns="type|ticktype tickbsflag",
        side="tickbsflag",
        trade_id="bizindex|tickindex",
        action="type|ticktype",
        trades=("t",),
    ),
    Vendor(
        "Shenzhen Stock Exchange",
        columns=_SHENZHEN_TYPE,
        cells={_SHENZHEN_TYPE: "4|f|52|70"},
        trade_id="applseqnum",
        action=_SHENZHEN_TYPE,
        trades=("f", "70"),
    ),
    Vendor(
        "Wind", columns=f"{_WIND_TYPE} .*bsflag|bs标志", cells={_WIND_TYPE: "0|c"}, action=_WIND_TYPE, trades=("0", "")
    ),
    Vendor(
        "CTP",
        columns="updatetime updatemillisec",
        time="actionday|tradingday updatetime updatemillisec",
        size="volume",
        running_total=True,
    ),
    Vendor(
        "Kraken",
        row=rf"{_NUMBER}\t{_NUMBER}\t\d{{10}}([.,]\d+)?\t[bs]\t[lm](\t.*)?",
        time="3",
        side="4",
        price="1",
        size="2",
        trade_id="7",
    ),
    Vendor(
        "Binance",
        row=rf"\d+(\t{_NUMBER}){{3}}\t{_EPOCH}(\t{_FLAG}){{1,2}}",
        time="5",
        side="6",
        buy="false",
        price="2",
        size="3",
        trade_id="1",
    ),
    Vendor(
        "Binance",
        row=rf"\d+(\t{_NUMBER}){{4}}\t{_EPOCH}(\t{_FLAG}){{1,2}}",
        time="6",
        side="7",
        buy="false",
        price="2",
        size="3",
        trade_id="1",
    ),
    Vendor("Binance", columns="T p q m", time="T", price="p", size="q", trade_id="t|a"),
    Vendor("Tardis", columns="localtimestamp issnapshot side", quotes=True),
    Vendor("QuantConnect Lean", file=r"\d{8}_.*quote", row=rf"\d+(\t{_NUMBER}){{2}}(\t.*)?", quotes=True),
    Vendor("HistData", row=rf"\d{{8}} \d{{9}}(\t{_NUMBER}){{2}}\t0", quotes=True),
)


def recognise(head: pa.Table, file: str) -> Vendor:
    """The first layout that these rows fit, with its patterns replaced by their names; or else an empty one."""
    names, rows = head.column_names, []
    filled = [name for name in names if sample(head[name])]
    if all(map(str.isdigit, names)):
        cells = [as_text(head[name][:50]).to_pylist() if name in filled else [""] * 50 for name in names]
        rows = ["\t".join(map(normal, row)) for row in zip(*cells, strict=False) if any(row)]
    for vendor in VENDORS:
        if _fits(vendor, head, rows) and re.search(vendor.file, file):
            time = [first_named(patterns, filled) for patterns in vendor.time.split()]
            roles = ("side", "price", "size", "trade_id", "action")
            found: dict[str, Any] = {role: first_named(getattr(vendor, role), names) for role in roles}
            return replace(vendor, time="+".join(time) if all(time) else "", **found)
    return Vendor()


def _fits(vendor: Vendor, head: pa.Table, rows: list[str]) -> bool:
    if vendor.row:
        return bool(rows) and _mostly(vendor.row, rows)
    names = head.column_names
    found = [first_named(patterns, names) for patterns in vendor.columns.split()]
    if not all(found):
        return False
    if vendor.others is not None and not all(name in found or first_named(vendor.others, [name]) for name in names):
        return False
    looks = [(cell, sample(head[name])) for key, cell in vendor.cells.items() if (name := first_named(key, names))]
    return all(_mostly(cell, texts) for cell, texts in looks if texts) and (not looks or bool(looks[0][1]))


def _mostly(pattern: str, texts: list[str]) -> bool:
    """Allowing for a note or a total among them."""
    misses = sum(not re.fullmatch(pattern, normal(text)) for text in texts)
    return misses <= len(texts) // 20 + (len(texts) > 4)
