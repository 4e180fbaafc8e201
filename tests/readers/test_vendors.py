"""Trades among other rows, and on the taker's side: the same market in each vendor's layout."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.readers import read_events, sources
from bayeshawkes.readers.vendors import VENDORS

N = 900
RNG = np.random.default_rng(0)
STAMPS = pd.to_datetime(np.cumsum(RNG.integers(1, 4000, N)), unit="ms", origin="2024-04-16 09:30")
MS, ISO = STAMPS.as_unit("ms").asi8, STAMPS.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
TRADE = (RNG.random(N) < 0.2) & (np.arange(N) > 400)
BUY, SIZE, IDS = RNG.random(N) < 0.7, RNG.integers(1, 500, N), 5000 + np.arange(N)


def table(**columns):
    return pd.DataFrame(columns)


def either(trade, *others):
    return np.where(TRADE, trade, RNG.choice(others, N))


def sided(buy, sell):
    return np.where(BUY, buy, sell)


def lines(frame):
    return "".join(json.dumps({k: v for k, v in row.items() if v != ""}) + "\n" for row in frame.to_dict("records"))


LOBSTER = table(
    Time=MS % 86_400_000 / 1000,
    Type=either(RNG.choice([4, 5], N), 1, 2, 3),
    OrderID=IDS,
    Size=SIZE,
    Price=201_000,
    Direction=sided(-1, 1),
)
METATRADER = table(
    time=MS // 1000, bid=20.0, ask=20.1, last=20.1, volume=SIZE, time_msc=MS, flags=either(sided(56, 88), 2, 4, 6, 102)
)
EXPORT = table(
    date=STAMPS.strftime("%Y.%m.%d"),
    time=STAMPS.strftime("%H:%M:%S.%f"),
    bid=either("", "20.0"),
    ask=either("", "20.1"),
    last=either("20.1", ""),
    volume=either(SIZE.astype(str), ""),
    flags=METATRADER["flags"],
).rename(columns=lambda name: f"<{name.upper()}>")
WORDED = table(time=ISO, type=either("TRADE", "BID", "ASK"), price=20.1, size=SIZE)
MIXED = {
    "Databento": table(
        ts_recv=MS * 10**6 + 777,
        ts_event=MS * 10**6,
        action=either("T", *"ACMF"),
        side=sided("B", "A"),
        size=SIZE,
        order_id=IDS,
        symbol="QQZ",
    ),
    "LOBSTER": LOBSTER.to_csv(index=False, header=False),
    "LOBSTER with a header": LOBSTER,
    "Coinbase": lines(
        table(
            type=either("match", "open", "done", "received"),
            trade_id=either(IDS.astype(str), ""),
            maker_order_id=either("m", ""),
            taker_order_id=either("t", ""),
            order_id=either("", "o"),
            side=sided("sell", "buy"),
            size=either(SIZE.astype(str), ""),
            time=ISO,
        )
    ),
    "MetaTrader": METATRADER,
    "MetaTrader's export": EXPORT.to_csv(index=False, sep="\t"),
    "Shanghai": table(BizIndex=IDS, TickTime=ISO, Type=either("T", "A", "D"), Qty=SIZE, TickBSFlag=sided("B", "S")),
    "LOBSTER in floats": LOBSTER.astype(float),
    "Wind": table(Time=ISO, FunctionCode=either("0", "C"), BSFlag=either(sided("B", "S"), ""), Volume=SIZE),
    "words": WORDED.assign(type=either("Trade", "Quote"), side=either(sided("buy", "sell"), "")),
    "letters": WORDED.assign(type=either("T", "Q"), side=sided("B", "S")),
    "spelled actions": WORDED.assign(type=either("trade", "add", "cancel", "fill"), side=sided("B", "S")),
}
UNSIDED = {
    "bids and asks": WORDED,
    "an unknown name": WORDED.rename(columns={"type": "what"}),
    "Shenzhen": table(ApplSeqNum=IDS, LastQty=SIZE, ExecType=either("F", "4"), TransactTime=ISO),
    "no price": EXPORT.drop(columns="<FLAGS>"),
}
BINANCE = table(id=IDS, price=20.1, qty=SIZE, quote=SIZE * 20.1, time=MS, maker=~BUY, best=True)[TRADE]
PURE = {
    "Coinbase's list": table(time=ISO, trade_id=IDS, price="20.1", size=SIZE, side=sided("sell", "buy"))[TRADE].to_json(
        orient="records"
    ),
    "Kraken": table(p="20.1", v=SIZE, t=MS / 1000, s=sided("b", "s"), o="l", m="", i=IDS)[TRADE].to_json(
        orient="values"
    ),
    "Binance": BINANCE.to_csv(index=False, header=False),
    "Binance's aggregates": BINANCE.assign(first=7)[["id", "price", "qty", "first", "first", "time", "maker"]].to_csv(
        index=False, header=False
    ),
    "Binance's stream": lines(table(e="trade", E=MS + 3, t=IDS, p="20.1", q=SIZE, T=MS, m=~BUY)[TRADE]),
    "the resting side": table(time=ISO, size=SIZE, passive_side=sided("sell", "buy"))[TRADE],
} | {
    f"{buy} and {sell} under any name": table(time=ISO, size=SIZE, oper=sided(buy, sell))[TRADE]
    for buy, sell in (("B", "S"), ("1", "-1"), ("Bought", "Sold"), ("买盘", "卖盘"))
}


def assert_the_trades(events, sides=True):
    assert_array_equal(np.floor(events.times / 0.001), MS[TRADE] - MS[TRADE][0])
    assert_array_equal(events.sizes, SIZE[TRADE])
    assert_array_equal(events.sides, sided(1, -1)[TRADE] if sides else None)


@pytest.mark.parametrize("layout", MIXED | UNSIDED)
def test_only_the_trades_are_read(read, layout):
    events = read((MIXED | UNSIDED)[layout])
    assert_the_trades(events, sides=layout in MIXED)
    assert f"Dropped {N - TRADE.sum()} rows that are not trades" in str(events.cleaning)
    assert ("No sides were read: no column" in str(events.cleaning)) == (layout in UNSIDED)


@pytest.mark.parametrize("frame", [LOBSTER, METATRADER, MIXED["Databento"]])
def test_tables_in_memory_and_trades_that_start_in_a_late_block(read, frame, monkeypatch):
    assert_the_trades(read_events(frame))
    monkeypatch.setattr(sources, "_BLOCK", 2000)
    assert_the_trades(read(frame))


def test_late_trades_among_bids_and_asks_are_not_missed(read, monkeypatch):
    monkeypatch.setattr(sources, "_BLOCK", 2000)
    with pytest.raises(ValueError, match="--where type=TRADE"):
        read(WORDED)
    assert_the_trades(read(WORDED, where="type=TRADE"), sides=False)


@pytest.mark.parametrize("layout", PURE)
def test_the_side_is_the_takers(read, layout):
    assert_the_trades(read(PURE[layout]))


def test_the_users_choice_wins(read):
    assert len(read(WORDED, where="type=BID,ASK")) == N - TRADE.sum()
    assert read(WORDED, by="type").type_names == ("ASK", "BID", "TRADE")
    assert len(read(WORDED, where="size>0")) == TRADE.sum()
    assert_the_trades(read(MIXED["LOBSTER"], where="2=4,5"))
    assert_the_trades(read(MIXED["LOBSTER"], where="2=4,5", side=6, buy=-1, size=4))
    assert_array_equal(read(LOBSTER, buy=1).sides, sided(-1, 1)[TRADE])
    assert read(MIXED["LOBSTER"], by=2).sides is None
    assert_array_equal(read(LOBSTER, by="type").sides, np.where(TRADE, -1, 1) * LOBSTER["Direction"])


def test_a_word_that_may_mean_a_trade_is_not_dropped_unasked(read):
    rows = table(time=ISO, trade_type=either("Block trade", "Regular", "Cancelled"))
    with pytest.raises(ValueError, match=r"column trade_type.*'Regular' is a trade.*--where"):
        read(rows)
    assert len(read(rows, where="trade_type!=cancelled")) == (rows["trade_type"] != "Cancelled").sum()


def test_orders_alone_are_refused(read):
    with pytest.raises(ValueError, match=r"Column action holds A, C, F, M.*--where.*--by"):
        read(MIXED["Databento"][~TRADE])


@pytest.mark.parametrize(
    "content",
    [
        table(time=ISO, bid=10.0, ofr=10.1, bidsiz=1, ofrsiz=2)[~TRADE],
        METATRADER[~TRADE],
        EXPORT[~TRADE],
        table(timestamp=MS, local_timestamp=MS + 5, is_snapshot=False, side=sided("bid", "ask"))[~TRADE],
        WORDED.assign(type="Quote")[~TRADE],
        "".join(f"{stamp:%Y%m%d %H%M%S%f}"[:-3] + ",1.1,1.2,0\n" for stamp in STAMPS[~TRADE]),
    ],
    ids=range(6),
)
def test_quotes_alone_are_read_and_called_so(read, content):
    events = read(content)
    assert len(events) == N - TRADE.sum()
    assert "quotes, not trades" in str(events.cleaning)


def test_files_of_quotes_and_of_trades_are_not_joined(tmp_path):
    METATRADER[:400].to_csv(tmp_path / "a.csv")
    METATRADER[400:].to_csv(tmp_path / "b.csv")
    with pytest.raises(ValueError, match=r"a.csv holds quotes and b.csv trades.*--pool"):
        read_events(tmp_path)


@pytest.mark.parametrize(
    "columns",
    [
        {"type": sided("limit", "market")},
        {"type": sided("M", "T")},
        {"type": RNG.integers(1, 6, N)},
        {"exchange": RNG.choice(list("TQABN"), N)},
        {"tick": sided(1, -1), "cond": "B"},
        {"group": sided("A", "B")},
        {"bid": 10.0, "ask": 10.1, "price": 10.1},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_other_codes_choose_no_rows_and_give_no_sides(read, columns):
    events = read(table(time=ISO, **columns))
    assert (len(events), events.sides) == (N, None)
    assert "quotes" not in str(events.cleaning)


def test_sides_after_a_long_opening_auction(read):
    events = read(table(TradeTime=ISO, TradeBSFlag=np.where(np.arange(N) < 400, "N", sided("B", "S"))))
    assert_array_equal(events.sides, np.where(np.arange(N) < 400, 0, sided(1, -1)))


def test_a_buy_and_a_sell_with_one_stamp_stay_apart(read):
    events = read(table(TradeTime=ISO[[0, 1, 1, 2]], TradeQty=100, TradeBSFlag=list("NBSB")))
    assert sorted(events.sides) == [-1, 0, 1, 1]


def test_the_manual_lists_every_vendor():
    manual = (Path(__file__).parents[2] / "docs" / "reading.md").read_text()
    assert [vendor.name for vendor in VENDORS if not re.search(rf"(?m)^\| {vendor.name}", manual)] == []
