"""Several sequences or instruments in one table are never laid over each other unasked."""

import numpy as np
import pandas as pd
import pytest

from bayeshawkes.readers import read_events, read_instruments, sources

RNG = np.random.default_rng(0)
TIMES = np.cumsum(RNG.exponential(1, 800)).round(6)


def stacked(name, labels, length=400):
    return pd.concat(pd.DataFrame({name: label, "time": np.sort(RNG.uniform(0, 50, length))}) for label in labels)


@pytest.mark.parametrize(("labels", "length"), [(range(2), 3), (range(2), 400), (range(90), 8), (["x", "y", "z"], 50)])
@pytest.mark.parametrize("order", [1, -1])
def test_time_that_starts_again(read, labels, length, order, monkeypatch):
    monkeypatch.setattr(sources, "_BLOCK", 1500)
    rows = stacked("run", labels, length)[::order]
    with pytest.raises(ValueError, match=r"starts again where column run changes.*--where run=.*--instrument run"):
        read(rows)
    assert len(read(rows, pool=True)) == len(rows)
    assert len(read(rows, where={"run": labels[1]})) == length
    assert {len(events) for events in read_instruments(rows, "run").values()} == {length}


@pytest.mark.parametrize(
    ("name", "labels"),
    [("side", ["buy", "sell"]), ("event_type", [1, 2, 3]), ("magnitude", [4.5, 4.6]), ("price", [10, 11])],
)
def test_a_table_may_be_sorted_by_something_else(name, labels):
    assert len(read_events(stacked(name, labels))) == 400 * len(labels)


def test_pages_and_shuffled_rows_are_one_sequence():
    rows = pd.DataFrame({"time": TIMES, "page": np.arange(800) // 100})
    for order in (
        rows.sort_values(["page", "time"], ascending=[False, True]),
        rows.assign(time=RNG.permutation(TIMES)),
    ):
        assert read_events(order).same_as(read_events(TIMES))


@pytest.mark.parametrize(
    "codes", [["AAPL", "MSFT", "F"], ["600519.SH", "000001.SZ"], ["rb2405", "cu2404"], ["btcusdt", "ethusdt"]]
)
@pytest.mark.parametrize("mixed", [True, False])
def test_tickers_under_any_name(read, codes, mixed):
    column = RNG.choice(codes, 800)
    rows = pd.DataFrame({"time": TIMES, "wertpapier": column if mixed else np.sort(column)})
    with pytest.raises(ValueError, match=f"column wertpapier holds {len(codes)} instruments"):
        read(rows)
    assert sorted(read_instruments(rows)) == sorted(codes)


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("venue", ["XOFF", "SINT"]),
        ("where", ["NYSE", "ARCA"]),
        ("ordType", ["MO", "LO"]),
        ("x", list("PQZ")),
        ("buyer", ["GS", "MS"]),
        ("ref", [f"TX{i}" for i in range(5000)]),
    ],
)
def test_other_codes_are_no_tickers(read, name, codes):
    assert len(read(pd.DataFrame({"time": TIMES, name: RNG.choice(codes, 800)}))) == 800


@pytest.mark.parametrize("pair", [("TPC", "TpC"), ("EUR", "EUR="), ("BRKB", "BRKb")])
def test_symbols_that_nearly_agree_are_different(read, pair):
    rows = pd.DataFrame({"time": TIMES, "symbol": [pair[0], pair[1], pair[1], pair[1]] * 200})
    with pytest.raises(ValueError, match="2 instruments"):
        read(rows)
    assert [len(read(rows, where={"symbol": symbol})) for symbol in pair] == [200, 600]
    assert {name: len(events) for name, events in read_instruments(rows).items()} == {pair[0]: 200, pair[1]: 600}
    assert read(rows, by="symbol").type_names == pair


def test_spellings_of_one_symbol_are_joined_and_named(read):
    events = read(pd.DataFrame({"time": TIMES, "symbol": ["AAPL", "aapl", '="AAPL"', "Aapl"] * 200}))
    assert "Took 'AAPL', 'Aapl', 'aapl' in column symbol as one instrument." in events.cleaning.notes
