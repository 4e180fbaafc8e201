"""Each trade once, by its id."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.readers import read_events, read_instruments

RNG = np.random.default_rng(0)
TRADES = pd.DataFrame(
    {
        "trade_id": np.arange(600),
        "time": 1_713_260_000 + np.sort(RNG.integers(0, 400, 600)),
        "price": 10.5,
        "size": RNG.integers(1, 3, 600),
        "side": RNG.choice(["buy", "sell"], 600),
    }
)
PAGES = [TRADES[:250], TRADES[200:450], TRADES[400:]]
CLEAN = read_events(TRADES.drop(columns="trade_id"))


def assert_once(events):
    assert events.same_as(CLEAN)
    assert_array_equal(events.sides, CLEAN.sides)
    assert [count for _, count in events.cleaning.dropped] == [100]
    assert "repeat" in events.cleaning.dropped[0][0]


@pytest.mark.parametrize("name", ["trade_id", "id", "trdMatchID"])
@pytest.mark.parametrize("spelling", ["{}", "T{}", "é{}", "0a6b52c4-{:04}-4a5b-8c9d-150186ba6c27"])
def test_overlapping_pages(read, name, spelling):
    rows = pd.concat(page.assign(page=i) for i, page in enumerate(PAGES))
    rows[name] = rows.pop("trade_id").map(spelling.format)
    assert_once(read(rows))
    assert_once(read_events(rows.sample(frac=1, random_state=0)))
    assert len(read(rows, trade_id=False, pool=True)) == 700


def test_pages_as_files_of_different_formats(tmp_path):
    PAGES[0].to_csv(tmp_path / "c.csv", float_format="%.3f")
    PAGES[1].to_parquet(tmp_path / "b.parquet")
    PAGES[2].to_json(tmp_path / "a.json", orient="records")
    assert_once(read_events(tmp_path))


def test_an_id_under_another_name(read):
    assert_once(read(pd.concat(PAGES).rename(columns={"trade_id": "ref"}), trade_id="ref"))


@pytest.mark.parametrize(
    "ids",
    [
        {},
        {"order_id": TRADES["time"]},
        {"id": TRADES["time"] % 1000},
        {"id": 7},
        {"trade_id": 0},
        {"trade_id": ""},
        {"trade_id": "1.23457E+11"},
    ],
    ids=["none", "order", "order called id", "instrument called id", "zero", "empty", "rounded"],
)
def test_identical_trades_without_an_id_are_all_kept(read, ids):
    assert read(TRADES.drop(columns="trade_id").assign(**ids)).same_as(CLEAN)


@pytest.mark.parametrize("column", ["time", "price", "size"])
@pytest.mark.parametrize("size", [None, False])
def test_all_must_agree(column, size):
    rows = pd.concat([TRADES, TRADES.assign(**{column: TRADES[column] + 5})])
    assert len(read_events(rows, size=size)) == 1200


@pytest.mark.parametrize("name", ["trade_id", "id"])
def test_instruments_number_their_own_trades(name):
    rows = pd.concat([pd.concat(PAGES).assign(symbol="AB"), TRADES.assign(symbol="CD")])
    rows = rows.rename(columns={"trade_id": name})
    assert len(read_events(rows, pool=True)) == len(read_events(rows, by="symbol")) == 1200
    assert [len(events) for events in read_instruments(rows).values()] == [600, 600]


def test_a_trade_listed_for_both_parties_has_no_known_side():
    events = read_events(pd.concat([TRADES.assign(side="buy"), TRADES.assign(side="sell")]))
    assert events.same_as(CLEAN)
    assert not events.sides.any()
