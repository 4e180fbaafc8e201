"""Binary formats, and the limit on one JSON document."""

import gzip
import io
import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.readers import limits, read_events, records, sources

RNG = np.random.default_rng(0)
STAMPS = pd.to_datetime(np.cumsum(RNG.integers(1, 9000, 200)), unit="ms", origin="2024-01-25 13:30")
TRADES = pd.DataFrame({"time": STAMPS, "side": RNG.choice(["buy", "sell"], 200), "size": RNG.integers(1, 90, 200) / 4})
CLEAN = read_events(TRADES)


def write_stream(path):
    table = pa.Table.from_pandas(TRADES)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=70)


WRITERS = {
    "t.feather": TRADES.to_feather,
    "t.arrow": lambda path: TRADES.astype({"side": "category"}).to_feather(path, compression="zstd", chunksize=70),
    "t.arrows": write_stream,
    "t.csv.zst": lambda path: path.write_bytes(pa.compress(TRADES.to_csv().encode(), "zstd", asbytes=True)),
    "t.xlsx": lambda path: TRADES.to_excel(path, index=False, startrow=2),
    "split.xlsx": lambda path: TRADES.assign(date=STAMPS.date, time=STAMPS.time).to_excel(path),
    "epoch.xlsx": lambda path: TRADES.assign(time=STAMPS.as_unit("ms").asi8).to_excel(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_give_the_clean_result_and_damage_names_the_file(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    events = read_events(path)
    assert events.same_as(CLEAN)
    assert events.origin.value == CLEAN.origin.value
    assert_array_equal(events.sides, CLEAN.sides)
    assert_array_equal(events.sizes, CLEAN.sizes)
    with pytest.raises(ValueError, match="limit of 150 rows"):
        read_events(path, max_rows=150)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises((ValueError, OSError), match=f"^{name}: "):
        read_events(path)


def test_sheets(tmp_path):
    def write(**sheets):
        with pd.ExcelWriter(tmp_path / "t.xlsx") as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False)
        return tmp_path / "t.xlsx"

    assert read_events(write(Notes=pd.DataFrame({"About": ["Exported in 2024"]}), Data=TRADES)).same_as(CLEAN)
    path = write(Early=TRADES[:50], Late=TRADES[50:])
    with pytest.raises(ValueError, match=r"sheets Early, Late.*--sheet"):
        read_events(path)
    assert len(read_events(path, sheet="late")) == 150
    with pytest.raises(ValueError, match="names no sheet"):
        read_events(path, sheet="other")


def npy():
    np.save(file := io.BytesIO(), np.arange(5.0))
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "called"),
    [
        (pickle.dumps([1.0, 2.0]), "t.pkl", "pickle"),
        (gzip.compress(pickle.dumps([1.0, 2.0])), "t.pkl.gz", "pickle"),
        (npy(), "t.npy", "NumPy"),
        (b"\x89HDF\r\n\x1a\n" + bytes(50), "t.h5", "HDF5"),
        (pa.compress(b"DBN\x02" + bytes(50), "zstd", asbytes=True), "t.dbn.zst", "DBN"),
        (gzip.compress(b"time\n1\n2\n"), "t.csv", r"\.gz"),
    ],
    ids=range(6),
)
def test_other_formats_are_named(tmp_path, content, name, called):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=called):
        read_events(tmp_path / name)


@pytest.mark.parametrize("name", ["t.json", "t.json.gz"])
def test_a_long_line_of_json_is_refused_before_it_is_parsed(tmp_path, monkeypatch, name):
    text = json.dumps([{"time": 1_700_000_000 + i} for i in range(500)]).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    monkeypatch.setattr(sources, "_BLOCK", 1000)
    monkeypatch.setattr(limits, "MAX_LINE", 1000)
    monkeypatch.setattr(limits, "MAX_JSON_BYTES", len(text) - 1)
    monkeypatch.delattr(records, "parse_document")
    with pytest.raises(ValueError, match="use JSON Lines"):
        read_events(tmp_path / name)
