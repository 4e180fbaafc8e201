"""Reading events with types."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from bayeshawkes.events import clock
from bayeshawkes.readers import read_events, sources

EPOCH = 1_700_000_000 * 10**9
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)
typed_rows = st.lists(
    st.tuples(st.integers(0, 15), st.sampled_from(["buy", "sell"]), st.integers(1, 9), st.sampled_from("xyz")),
    min_size=1,
)


def table(rows, tick=10**6):
    frame = pd.DataFrame(rows, columns=["time", "side", "size", "kind"])
    return frame.assign(time=EPOCH + frame["time"] * tick)


def labels(events):
    return np.array(events.type_names)[events.types].tolist()


def labelled(kinds):
    return pd.DataFrame({"time": np.arange(len(kinds)) + 0.5, "kind": kinds})


@quick
@given(typed_rows, st.sampled_from([1, 10**6, 10**9]), st.randoms())
def test_row_order_does_not_matter(rows, tick, random):
    one, other = (read_events(table(r, tick), by="kind") for r in (rows, random.sample(rows, len(rows))))
    assert one.same_as(other)
    assert (labels(one), one.cleaning) == (labels(other), other.cleaning)
    assert_array_equal(one.sizes, other.sizes)


@quick
@given(typed_rows)
def test_fills_merge_within_a_type_and_marks_stay_together(rows):
    frame = table(rows)
    events = read_events(frame, by="kind", resolution=0.001)
    stamps = events.origin.value + np.floor(events.times / 0.001).astype(int) * 10**6
    found = zip(stamps, np.where(events.sides > 0, "buy", "sell"), labels(events), events.sizes, strict=True)
    expected = frame.groupby(["time", "side", "kind"])["size"].sum()
    assert sorted(found) == [(*key, size) for key, size in expected.items()]


def test_names_of_types_do_not_matter(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"time": rng.integers(0, 50, 300), "kind": rng.choice(list("abc"), 300)})
    renamed = {"a": "z", "b": "y", "c": "x"}
    one = read_events(frame, by="kind")
    monkeypatch.setattr(clock, "_CHUNK", 7)
    other = read_events(frame.assign(kind=frame["kind"].map(renamed)), by="kind")
    assert one.same_as(other)
    assert [renamed[label] for label in labels(one)] == labels(other)


@pytest.mark.parametrize("by", ["side", "kind"])
@pytest.mark.parametrize(("tick", "gap"), [(10**9, 1), (10**6, 50), (1, 10**10), (1, 10**13)])
def test_equal_stamps_get_an_unbiased_order(by, tick, gap):
    """Late in the longest record, a float is coarser than the tick, and both positions are the same float."""
    stamps = EPOCH + np.cumsum(np.random.default_rng(1).integers(1, gap + 1, 4000)) * tick
    frame = pd.DataFrame({"time": stamps.repeat(2), by: ["buy", "sell"] * 4000})
    events = read_events(frame, by=by, side=None if by == "side" else False, max_gap=np.inf)
    first, second = events.types.reshape(-1, 2).T
    assert (first != second).all()
    assert stats.binomtest(int(first.sum()), 4000).pvalue > 0.001
    if tick > 1:
        buys, sells = (events.of_type(name).times / events.resolution % 1 for name in ("buy", "sell"))
        assert min(stats.kstest(each, "uniform").pvalue for each in (buys, sells)) > 0.001
        assert abs(np.corrcoef(buys, sells)[0, 1]) < 0.05


def test_closures_come_from_all_types():
    times = np.arange(0, 20_000, 5.0)
    frame = pd.DataFrame({"time": times, "kind": np.where(np.abs(times - 10_000) < 4000, "rare", "usual")})
    assert len(read_events(frame, where="kind=usual").segments) == 2
    assert len(read_events(frame, by="kind").segments) == 1


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        (["Add ", " add", "ADD", "new  order", "New\xa0Order"], ["ADD"] * 3 + ["New Order"] * 2),
        (["4", "4.0", "04", "+4", "4,0", "10", "2.50", "2.5"], ["4"] * 5 + ["10", "2.5", "2.5"]),
        (["4E+00", "1.0E+01", "4", "12345E10"], ["4", "10", "4", "12345E10"]),
        (["e\u0301", "\xe9", "NA", "NAN"], ["\xe9", "\xe9", "NA", "NAN"]),
        ([4.0, 10.0, 4.0], ["4", "10", "4"]),
        (["4.0", "0700", "-1.0", "4,000"], ["4", "0700", "-1", "4,000"]),
        (pd.Categorical(["b", "a"], ["a", "b", "c"]), ["b", "a"]),
    ],
)
def test_spellings_do_not_split_a_type(kinds, expected):
    events = read_events(labelled(kinds), by="KIND")
    assert labels(events) == expected
    assert len(events.type_names) == len(set(expected))


def test_spellings_are_reported_and_numbers_sort_by_value():
    events = read_events(labelled(["10", "x", "X", "9"]), by=2)
    assert events.type_names == ("9", "10", "X")
    assert "Took 'X', 'x' as one type, X." in events.cleaning.notes


@pytest.mark.parametrize("kinds", [["a", " ", "b"], ["a", None, "b"], ["a", "#N/A", "b"], [1, np.nan, 2]])
def test_empty_labels(kinds):
    with pytest.raises(ValueError, match=r"column kind gives no type at index 1.*--skip-bad"):
        read_events(labelled(kinds), by="kind")
    events = read_events(labelled(kinds), by="kind", skip_bad=True)
    assert (len(events), events.cleaning.dropped) == (2, (("with no type in kind", 1),))


def test_too_many_types_stop_the_reading_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_BLOCK", 500)
    file = tmp_path / "book.csv"
    file.write_text(labelled(np.arange(2000) % 129).to_csv(index=False) + "1,2,3,4\n")
    with pytest.raises(ValueError, match="more than 128 types"):
        read_events(file, by="kind")
    file.write_text(labelled(np.arange(2000) // 15).to_csv(index=False))
    assert labels(read_events(file, by="kind", where="kind>5")) == [str(i // 15) for i in range(90, 2000)]


def test_instruments_as_types_are_not_pooled():
    frame = labelled(["add", "add", "cut", "cut"]).assign(symbol=["A", "B"] * 2, ticker=["A.N", "B.N"] * 2)
    assert labels(read_events(frame, by="symbol")) == ["A", "B"] * 2
    with pytest.raises(ValueError, match="2 instruments"):
        read_events(frame, by="kind")
    assert read_events(frame, by="kind", pool=True).type_names == ("add", "cut")


def test_types_listed_one_after_another_do_not_pass_midnight():
    frame = pd.DataFrame({"time": ["09:00:00", "22:00:00", "07:00:00", "08:00:00"], "kind": list("aabb")})
    assert labels(read_events(frame, by="kind")) == list("bbaa")


def test_files_as_types(tmp_path):
    for name in ("ibm", "aapl"):
        labelled([name] * 3).rename(columns={"kind": "symbol"}).to_csv(tmp_path / f"{name}.csv.gz", index=False)
    files = sorted(tmp_path.iterdir())
    events = read_events(files, by="file")
    assert (events.type_names, np.bincount(events.types).tolist()) == (("aapl", "ibm"), [3, 3])
    for source, by in ((tmp_path, "file"), (tmp_path / "*.gz", "file"), (files, "symbol")):
        assert labels(read_events(source, by=by)) == labels(events)
    with pytest.raises(ValueError, match="given twice"):
        read_events([*files, files[0]], by="file")
    with pytest.raises(ValueError, match="no rows of ibm are left"):
        read_events(files, by="file", where="symbol=aapl")
    (tmp_path / "copy.csv.gz").write_bytes(files[0].read_bytes())
    with pytest.raises(ValueError, match="overlap"):
        read_events(tmp_path, by="symbol")
    for i in range(126):
        (tmp_path / f"{i}.csv").touch()
    with pytest.raises(ValueError, match="at most 128 types"):
        read_events(tmp_path, by="file")


@pytest.mark.parametrize(("by", "message"), [("side", "needs sides"), ("file", "needs paths"), (0, "names no column")])
def test_types_that_are_not_there(by, message):
    with pytest.raises(ValueError, match=message):
        read_events(labelled(["x", "y"]), by=by)


def test_real_sides_and_order_book_events(shared_data):
    file = shared_data / "records" / "XRP_ETH-trades.parquet"
    plain, typed = read_events(file), read_events(file, by="side")
    assert typed.same_as(plain)
    assert_array_equal(typed.types, plain.sides < 0)
    file = shared_data / "records" / "AMZN_2012-06-21_message.csv.gz"
    book, raw = read_events(file, by=2), pd.read_csv(file, header=None, dtype=str)
    assert pd.Series(labels(book)).value_counts().to_dict() == raw.groupby(1)[0].nunique().to_dict()
