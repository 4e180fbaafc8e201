"""Files as exchanges and vendors publish them, read through the command line's options."""

import argparse
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayeshawkes.cli.reading import add_reading_options, describe, read


def run(*arguments):
    parser = argparse.ArgumentParser()
    add_reading_options(parser)
    return read(parser.parse_args(list(map(str, arguments))))


def test_layouts(shared_data):
    for row in pd.read_csv(shared_data / "layouts" / "expected.csv").itertuples():
        pool = ["--pool"] * row.file.startswith("lsx")
        found = json.loads(json.dumps(describe(run(shared_data / "layouts" / row.file, *pool))))
        first, last = (pd.Timestamp(found[key]).tz_localize(None) for key in ("first", "last"))
        assert (first, last) == (pd.Timestamp(row.first), pd.Timestamp(row.last)), row.file
        assert (found["rows"], found["resolution"], found["segments"]) == (row.rows, row.resolution, 1), row.file


def test_instruments_are_not_pooled_unasked(shared_data):
    file = shared_data / "layouts" / "lsx_trades_2026-07-06.csv.gz"
    with pytest.raises(ValueError, match="3,416 instruments"):
        run(file)
    events = run(file, "--where", "isin=DE000A426PD9")
    assert len(events) + events.cleaning.merged == 1195


@pytest.mark.parametrize(
    ("name", "rows", "resolution", "segments"),
    [
        ("XRP_ETH-trades.parquet", 12_477, 1e-3, [1]),
        ("BTCUSDT-2025-09-21.csv.gz", 945_965, 1e-3, [1]),
        ("mtgox_2013-04-20.csv", 5000, 1, [1]),
        ("mtgox_2013-04.csv.gz", 469_100, 1, range(2, 7)),
        ("ibm_1990-91.csv.gz", 60_328, 1, [63, 64]),
        ("ibm_1999-12.csv.gz", 134_131, 1, range(22, 27)),
        ("ibm-2013-10", 126_395, 1e-3, range(5, 12)),
        ("eurusd-quotes-2014-05/*.zip", 532_903, 1e-3, [3]),
        ("AMZN_2012-06-21_message.csv.gz", 57_515, 1e-9, [1]),
    ],
)
def test_records(shared_data, name, rows, resolution, segments):
    found = describe(run(shared_data / "records" / name))
    assert (found["rows"], found["resolution"]) == (rows, resolution)
    assert found["segments"] in segments


def test_every_record_has_a_documented_command(shared_data):
    manual = (Path(__file__).parents[2] / "docs" / "reading.md").read_text()
    commands = {
        name: shlex.split(rest.removesuffix("--method mle"))
        for name, rest in re.findall(r"bayeshawkes fit records/([^\s`]+)([^`]*)", manual)
    }
    assert set(commands) == {p.name for p in (shared_data / "records").iterdir() if "orderbook" not in p.name}
    found = {name: run(shared_data / "records" / name, *rest) for name, rest in commands.items() if rest}
    messages = shared_data / "records" / "AMZN_2012-06-21_message.csv.gz"
    lobster, spelled_out = run(messages), run(messages, "--where", "2=4,5", "--side", 6, "--buy=-1", "--size", 4)
    assert lobster.same_as(spelled_out)
    np.testing.assert_array_equal(lobster.sides, spelled_out.sides)
    assert len(lobster) + lobster.cleaning.merged == 11_419
    assert (lobster.sides[0], lobster.sizes[0]) == (1, 1)
    assert np.diff(found["ibm-2013-10"].segments).ravel().tolist() == pytest.approx([6.5 * 3600] * 5)
    assert len(found["ibm_1999-12.csv.gz"].segments) == 22


def test_cleaned_windows_are_read_as_they_are(shared_data):
    for row in pd.read_csv(shared_data / "reference" / "optima.csv").itertuples():
        file = shared_data / "reference" / row.file
        events = run(file, "--start", 0, "--end", row.end)
        np.testing.assert_allclose(events.times, pd.read_csv(file)["seconds"], atol=2e-9, rtol=0)
        np.testing.assert_allclose(events.segments, [[0, row.end]])
    assert [len(run(file).segments) for file in (shared_data / "published").iterdir()] == [1, 1]


def test_options_reach_the_reader(tmp_path):
    (tmp_path / "t.txt").write_text("a\tb\tc\n01/02/2024\t10:00:00\t1\n01/02/2024\t10:00:07\t-1\n")
    options = "--time a+b --monthfirst --sep tab --side 3 --buy=-1 --size none --spread-seed 3"
    events = run(tmp_path / "t.txt", *options.split(), "--segment", "2024-01-02T10:00", "2024-01-02T10:01")
    assert (events.origin, events.duration) == (pd.Timestamp("2024-01-02 10:00"), 60)
    assert (events.sides.tolist(), events.cleaning.seed) == ([-1, 1], 3)


def test_the_options_import_nothing_heavy():
    code = "import sys, bayeshawkes.cli.reading; print({'pandas', 'numba', 'pytensor'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
