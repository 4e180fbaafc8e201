"""One record for each instrument, from Python and from the command line's options."""

import argparse
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.cli import main
from bayeshawkes.cli.reading import add_instrument_option, add_reading_options, add_type_option, describe, read_each
from bayeshawkes.readers import InstrumentsLeftOut, read_events, read_instruments
from bayeshawkes.readers.sources import source_names


@pytest.fixture
def market():
    """Three instruments, of which B has a coarser clock."""
    rng = np.random.default_rng(0)
    symbols, stamps = rng.choice(list("ABC"), 600), 1_700_000_000_000 + rng.integers(0, 10**5, 600)
    return pd.DataFrame(
        {
            "time": np.where(symbols == "B", stamps // 1000 * 1000, stamps),
            "symbol": symbols,
            "side": rng.choice(["buy", "sell"], 600),
            "size": rng.integers(1, 9, 600),
            "venue": rng.choice(["x", "y"], 600),
        }
    )


@pytest.fixture
def files(market, tmp_path):
    for symbol, rows in market.groupby("symbol"):
        rows.drop(columns="symbol").to_csv(tmp_path / f"{symbol}.csv", index=False)
    return sorted(tmp_path.iterdir())


def run(*arguments, default=None):
    parser = argparse.ArgumentParser()
    for add in (add_reading_options, add_type_option, add_instrument_option):
        add(parser)
    return read_each(parser.parse_args(list(map(str, arguments))), default)


def assert_same(one, other):
    (arrays, meta), (expected, about) = one.to_plain(), other.to_plain()
    assert meta | {"cleaning": None} == about | {"cleaning": None}
    assert arrays.keys() == expected.keys()
    for name, values in arrays.items():
        assert_array_equal(values, expected[name])


@pytest.mark.parametrize("by", [None, "side", "venue"])
def test_each_is_as_if_read_alone(market, files, by):
    for source, instrument in ((market, None), (market, 2), (files, "file")):
        records = read_instruments(source, instrument, by=by, seed=3)
        assert [(name, events.resolution) for name, events in records.items()] == [("A", 1e-3), ("B", 1), ("C", 1e-3)]
        for name, events in records.items():
            assert_same(events, read_events(market, where={"symbol": name}, by=by, seed=3))
            assert events.cleaning.rows == (market["symbol"] == name).sum()


def test_instruments_across_files(market, tmp_path):
    market.iloc[:300].to_csv(tmp_path / "one.csv", index=False)
    market.iloc[300:].assign(symbol=market["symbol"].str.lower()).to_parquet(tmp_path / "two.parquet")
    with pytest.raises(ValueError, match="overlap"):
        read_instruments(tmp_path)
    assert_same(read_instruments(tmp_path, pool=True)["B"], read_instruments(market)["B"])
    assert read_instruments(tmp_path, by="file")["A"].type_names == ("one", "two")


def test_those_that_give_no_events_are_named(market):
    extra = pd.DataFrame({"time": [1_600_000_000_000, None, 1_700_000_000_000], "symbol": ["OLD", "BAD", "ONE"]})
    frame = pd.concat([market[["time", "symbol"]], extra.astype({"time": "Int64"})])
    with pytest.warns(InstrumentsLeftOut, match="left out 2 instruments") as caught:
        records = read_instruments(frame, start="2023-01-01", skip_bad=True)
    assert (list(records), len(records["ONE"])) == (["A", "B", "C", "ONE"], 1)
    assert list(pickle.loads(pickle.dumps(caught[0].message)).reasons) == ["BAD", "OLD"]
    assert "dropped 1 row without a readable time" in str(records["A"].cleaning)


def test_bad_requests(market):
    with pytest.raises(ValueError, match=r"no instrument can be read.*--hours"):
        read_instruments(market, hours="noon")
    with pytest.raises(ValueError, match="no column is clearly the instrument"):
        read_instruments(market.drop(columns="symbol"))
    with pytest.raises(ValueError, match="column symbol holds 3 instruments"):
        read_instruments(market, "venue")
    with pytest.raises(ValueError, match="gives no instrument at index"):
        read_instruments(market.replace({"symbol": {"C": ""}}))
    with pytest.raises(TypeError, match="kind"):
        read_instruments(market, kind="venue")


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["d/IBM.csv.gz", "d/BRK.B.parquet"], ["IBM", "BRK.B"]),
        (["ibm/*.zip", "d/AAPL_*.csv", "msft/"], ["ibm", "AAPL", "msft"]),
        (["a/trades.csv", "b/trades.csv", "c.csv"], ["a/trades", "b/trades", "c"]),
        (["d/a.csv", "d/a.parquet"], ["a.csv", "a.parquet"]),
        (["a.csv", "A.csv"], ["a.csv (1)", "A.csv (2)"]),
    ],
)
def test_names_of_sources(paths, names):
    assert source_names(paths) == names


def test_command_line(market, files, tmp_path, capsys):
    assert list(run(*files, default="file")) == list(run(*files, "--instrument", "file")) == ["A", "B", "C"]
    together = [files[0], files[2]]
    assert list(run(*together, "--pool", default="file")) == list(run(*together, "--pool")) == ["A"]
    assert run(*together, "--by", "file", default="file")["A"].type_names == ("A", "C")
    market.to_csv(whole := tmp_path / "all.csv", index=False)
    records = run(whole, "--instrument", "symbol", "--by", "side", default="file")
    assert describe(records["B"])["types"] == market.query("symbol == 'B'")["side"].value_counts().to_dict()
    for text in ("", "time,side\n"):
        (tmp_path / "idle.csv").write_text(text)
        assert list(run(files[0], tmp_path / "idle.csv", default="file")) == ["A"]
        assert "left out 1 instrument: idle (" in capsys.readouterr().err


def test_thousands_of_real_instruments(shared_data):
    file = shared_data / "layouts" / "lsx_trades_2026-07-06.csv.gz"
    records = read_instruments(file)
    counts = pd.read_csv(file, sep=";")["isin"].value_counts().to_dict()
    assert {name: len(events) + events.cleaning.merged for name, events in records.items()} == counts
    assert_same(records["DE000A426PD9"], read_events(file, where="isin=DE000A426PD9"))


def test_the_events_command_reports_each_instrument(market, tmp_path, capsys):
    market.to_csv(path := tmp_path / "market.csv", index=False)
    records = read_instruments(path)
    assert main(["events", str(path), "--instrument", "symbol"]) == 0
    assert f"\n\nB\n{records['B'].cleaning}\n\n" in capsys.readouterr().out
    assert main(["events", str(path), "--instrument", "symbol", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["instruments"]
    assert {name: x["events"] for name, x in found.items()} == {name: len(x) for name, x in records.items()}
