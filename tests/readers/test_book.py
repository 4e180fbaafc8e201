"""Order-book feeds: LOBSTER, and Databento's MBO and MBP."""

import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayeshawkes.readers import read_events, read_instruments

MESSAGES = """34200.000000001,1,1,100,1000000,1
34200.100000007,1,2,300,1000300,-1
34200.200000011,1,3,100,1000200,-1
34200.300000013,4,3,100,1000200,-1
34200.300000013,4,2,200,1000300,-1
34200.400000017,7,0,0,-1,-1
34200.500000019,1,4,300,1000100,1
34200.600000023,2,4,200,1000100,1
34200.700000029,5,0,7,1000150,1
34200.800000031,3,2,100,1000300,-1
"""
BOOK = """9999999999,0,1000000,100
1000300,300,1000000,100
1000200,100,1000000,100
1000300,300,1000000,100
1000300,100,1000000,100
1000300,100,1000000,100
1000300,100,1000100,300
1000300,100,1000100,100
1000300,100,1000100,100
9999999999,0,1000100,100
"""
# The same orders. Columns: tenths of a second, action, side, price, size, order.
MBO = "0 A B 100.00 100 1;1 A A 100.03 300 2;2 A A 100.02 100 3;3 T B 100.02 100 0;3 F A 100.02 100 3;"
MBO += "3 C A 100.02 100 3;3 T B 100.03 200 0;3 F A 100.03 200 2;3 M A 100.03 100 2;4 T N 100.015 5 0;"
MBO += "5 A B 100.01 300 4;6 M B 100.01 100 4;7 T A 100.015 7 0;8 C A 100.03 100 2"
ORDERS = ["limit buy", *["limit sell"] * 2, "market buy", "limit buy", "cancel buy", "market sell", "cancel sell"]
NAME = "X_2012-06-21_34200000_57600000_{}_1.csv"


def feed(text=MBO):
    rows = pd.read_csv(io.StringIO(text.replace(";", "\n")), sep=" ", header=None)
    rows.columns = ["ts_event", "action", "side", "price", "size", "order_id"]
    return rows.assign(ts_event=1_709_649_000 * 10**9 + rows["ts_event"] * 100_000_007, flags=0, symbol="ZZZ")


def with_quotes(rows):
    """MBP-1 from MBO, by searching all the resting orders after every row."""
    resting, quotes = {}, []
    for row in rows.itertuples():
        if row.action in "AMC":
            size = resting[row.order_id][2] - row.size if row.action == "C" else row.size
            resting[row.order_id] = row.side, row.price, size
        quotes.append({})
        for name, side, best in (("bid", "B", max), ("ask", "A", min)):
            own = [(price, size) for each, price, size in resting.values() if each == side and size]
            top = best(own)[0] if own else np.nan
            quotes[-1] |= {f"{name}_px_00": top, f"{name}_sz_00": sum(size for price, size in own if price == top)}
    return rows.drop(columns="order_id").join(pd.DataFrame(quotes)).query("action != 'F'")


@pytest.fixture
def lobster(tmp_path):
    (tmp_path / NAME.format("orderbook")).write_text(BOOK)
    (tmp_path / NAME.format("message")).write_text(MESSAGES)
    return tmp_path / NAME.format("message")


@pytest.fixture(params=["lobster", "folder", "zip", "deep", "mbo", "raw prices", "mbp"])
def source(request, lobster):
    folder, rows = lobster.parent, feed()
    if request.param == "zip":
        with zipfile.ZipFile(folder / "sample.zip", "w") as archive:
            archive.writestr(NAME.format("message"), MESSAGES)
            archive.writestr(NAME.format("orderbook"), BOOK)
        return folder / "sample.zip"
    if request.param == "deep":
        (folder / NAME.format("orderbook")).write_text(BOOK.replace(",", ";").replace("\n", ";1000900;5;999000;5\r\n"))
    if request.param in ("lobster", "deep", "folder"):
        return folder if request.param == "folder" else lobster
    if request.param == "raw prices":
        rows["price"] = (rows["price"] * 1e9).round().astype(int)
    (with_quotes(rows) if request.param == "mbp" else rows).to_csv(folder / "feed.csv", index=False)
    return folder / "feed.csv"


def names(events):
    return [events.type_names[code] for code in events.types]


def after(events, name):
    return events.states[name].at(events.times + 0.01)


def test_orders(source):
    events = read_events(source, book="orders")
    assert events.type_names == ("market buy", "market sell", "limit buy", "limit sell", "cancel buy", "cancel sell")
    assert names(events) == ORDERS
    assert events.sizes.tolist() == [100, 300, 100, 300, 300, 200, 7, 100]
    assert events.sides.tolist() == [1 if name.endswith("buy") else -1 for name in ORDERS]
    assert_array_equal(after(events, "spread"), [np.nan, 3, 2, 3, 2, 2, 2, 2])
    assert_array_equal(after(events, "imbalance"), [1, -0.5, 0, 0, 0.5, 0, 0, 1])
    assert_array_equal(events.states["imbalance"].at(events.times)[1:], after(events, "imbalance")[:-1])


def test_moves(source):
    events = read_events(source, book="moves", state="spread")
    assert (names(events), events.sizes.tolist(), list(events.states)) == (["down", "up", "up"], [0.5] * 3, ["spread"])
    assert events.states["spread"].at(events.times).tolist() == [3, 2, 3]


def test_one_market_order_on_a_coarser_clock(lobster):
    assert names(read_events(lobster, book="orders", resolution=0.1, state=[])) == ORDERS


def test_filters_do_not_thin_the_book():
    events = read_events(feed(), book="orders", where="action=T")
    assert (names(events), events.states["spread"].at(events.times).tolist()) == (["market buy", "market sell"], [2, 2])


def test_the_rebuilt_book_is_that_of_a_search():
    rng, live, lines = np.random.default_rng(0), {}, []
    for i in range(1500):
        action = rng.choice([*"ACCM"]) if len(live) > 6 else "A"
        order = i if action == "A" else rng.choice(list(live))
        side, price, size = live.pop(order, (rng.choice([*"AB"]), 0, 0))
        if action != "C":
            price, size = 50 + 0.25 * rng.integers(1, 6) * (1 if side == "A" else -1), rng.integers(1, 9)
            live[order] = side, price, size
        lines.append(f"{i} {action} {side} {price} {size} {order}")
    rows = feed(";".join(lines))
    rebuilt, searched = (read_events(each, book="moves") for each in (rows, with_quotes(rows)))
    assert len(rebuilt) > 100
    assert_array_equal(rebuilt.times, searched.times)
    for name, state in rebuilt.states.items():
        assert_array_equal([state.times, state.values], [searched.states[name].times, searched.states[name].values])


def test_a_snapshot_is_no_event_and_does_not_rewrite_the_past():
    rows = feed(MBO + ";1 R N nan 0 0;1 A B 99.00 1 8;2 A A 99.09 1 9;9 A B 98.00 1 10")
    rows.loc[14:16, "flags"] = 40
    events = read_events(rows, book="orders")
    assert names(events) == [*ORDERS, "limit buy"]
    assert_array_equal(after(events, "spread"), [np.nan, 3, 2, 3, 2, 2, 2, 2, 9])


def test_each_instrument_has_its_own_book():
    other = feed().assign(symbol="YYY", price=lambda rows: rows["price"] * 5 + 1)
    rows = pd.concat([feed(), other]).sort_values("ts_event", kind="stable")
    for events in (
        *read_instruments(rows, book="orders").values(),
        read_events(rows, book="orders", where="symbol=YYY"),
    ):
        assert_array_equal(after(events, "spread"), [np.nan, 3, 2, 3, 2, 2, 2, 2])
    with pytest.raises(ValueError, match="2 instruments"):
        read_events(rows, book="orders")


def test_spellings_of_a_symbol_share_a_book():
    rows = feed()
    rows.loc[1, "symbol"] = "zzz "
    assert_array_equal(after(read_events(rows, book="orders"), "spread"), [np.nan, 3, 2, 3, 2, 2, 2, 2])


def test_bad_books(lobster):
    book = lobster.with_name(NAME.format("orderbook"))
    for source, options, message in (
        (lobster, {"state": "depth"}, "not one of spread, imbalance"),
        (lobster, {"by": 2}, "leave out by="),
        (book, {}, "read with its messages"),
        (pd.DataFrame({"time": [1.5, 2.5]}), {}, "this is neither"),
        (feed(MBO.replace("100.01 300", "nan 300")), {}, "price has no number at index 10"),
        (feed()[::-1], {}, "feed's own order"),
        (feed().drop(columns="order_id"), {}, "neither Databento's MBO nor its MBP"),
    ):
        with pytest.raises(ValueError, match=message):
            read_events(source, book="orders", **options)
    book.write_text(BOOK + "1000300,1,1000100,1\n")
    with pytest.raises(ValueError, match="10 messages, and 11 rows"):
        read_events(lobster, book="orders")
    book.unlink()
    with pytest.raises(ValueError, match=f"no {book.name} beside"):
        read_events(lobster, book="orders")


def test_no_numba(lobster):
    feed().to_csv(mbo := lobster.with_name("mbo.csv"), index=False)
    code = "import sys, bayeshawkes as bh; [bh.read_events(x, book='orders') for x in sys.argv[1:]]; "
    code += "print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, lobster, mbo], text=True).strip() == "False"


def test_amzn(shared_data):
    file = shared_data / "records" / "AMZN_2012-06-21_message.csv.gz"
    events = read_events(file, book="orders")
    assert np.bincount(events.types)[:2].sum() == len(read_events(file))
    book = pd.read_csv(str(file).replace("message", "orderbook"), sep=";", names=["ask", "asks", "bid", "bids"])
    stamps = (pd.read_csv(file, header=None)[0] * 1e9).round().astype(int)
    before = book.groupby(stamps - stamps[0]).last().shift().loc[np.floor(events.times * 1e9).astype(int)]
    assert_array_equal(events.states["spread"].at(events.times), before.eval("(ask - bid) / 100"))
    assert_allclose(events.states["imbalance"].at(events.times), before.eval("(bids - asks) / (bids + asks)"))
