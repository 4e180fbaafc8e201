"""Ties, spreading and bad rows, on tables in memory."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bayeshawkes.readers import read_events

quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)
trades = st.lists(
    st.tuples(st.integers(0, 40), st.sampled_from(["buy", "sell", ""]), st.floats(0.001, 100)), min_size=1
)


def table(rows, tick):
    frame = pd.DataFrame(rows, columns=["time", "side", "size"])
    return frame.assign(time=1_700_000_000 * 10**9 + frame["time"] * tick)


@quick
@given(trades, st.sampled_from([1, 10**6, 10**9]), st.randoms())
def test_row_order_does_not_matter(rows, tick, random):
    one, other = (read_events(table(r, tick)) for r in (rows, random.sample(rows, len(rows))))
    assert one.same_as(other)
    assert one.cleaning == other.cleaning
    assert_array_equal(one.sides, other.sides)
    assert_array_equal(one.sizes, other.sizes)


@quick
@given(trades, st.sampled_from([1, 10**3, 10**6, 10**8, 10**9]))
def test_every_row_is_accounted_for_and_stays_in_its_tick(rows, tick):
    frame = table(rows, tick)
    events = read_events(frame)
    assert len(events) + events.cleaning.merged == len(rows)
    assert events.sizes.sum() == pytest.approx(frame["size"].sum())
    ticks = np.floor(events.times / events.resolution).astype(np.int64)
    assert set(events.origin.value + ticks * round(events.resolution * 1e9)) == set(frame["time"])
    assert (events.start, events.end) == (0, (ticks[-1] + 1) * events.resolution)


def test_fills_merge_by_side_on_a_fine_clock():
    rows = [(1, "buy", 1), (1, "sell", 4), (1, "buy", 2), (2, "buy", 8)]
    events = read_events(table(rows, 10**6))
    assert sorted(zip(events.sides, events.sizes, strict=True)) == [(-1, 4), (1, 3), (1, 8)]
    assert (events.cleaning.merged, events.cleaning.tied) == (1, 2)
    assert len(read_events(table(rows, 10**6), ties="spread")) == 4
    assert len(read_events(table(rows, 10**9))) == 4
    assert len(read_events(table(rows, 10**9), ties="merge")) == 3


def test_ties_on_a_coarse_clock_are_spread_uniformly_and_reported():
    stamps = np.r_[np.arange(2000), np.arange(0, 2000, 2)]
    events = read_events(stamps)
    assert (len(events), events.resolution, events.cleaning.tied) == (3000, 1, 2000)
    assert "2,000 of them shared a stamp" in str(events.cleaning)
    assert stats.kstest(events.times % 1, "uniform").pvalue > 0.01
    assert events.same_as(read_events(stamps))
    assert not events.same_as(read_events(stamps, seed=1))


def test_spreading_does_not_order_the_sides_within_a_tick():
    events = read_events(pd.DataFrame({"time": np.arange(2000) // 2, "side": ["buy", "sell"] * 1000}))
    assert abs(events.sides[::2].mean()) < 0.1


@pytest.mark.parametrize("tick", [60, 1, 0.25, 0.1, 1e-3, 1e-6])
def test_the_clock_is_found_and_an_epoch_changes_nothing(tick):
    times = np.cumsum(np.random.default_rng(0).integers(0, 9, 300)) * tick
    events, shifted = read_events(times), read_events(times + 1.7e9)
    assert events.resolution == shifted.resolution == tick
    assert events.same_as(shifted)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4, 1e7])
def test_exact_times_come_back_as_they_were(tmp_path, scale):
    times = np.cumsum(np.random.default_rng(0).exponential(scale, 300))
    pd.DataFrame({"seconds": times}).to_csv(tmp_path / "simulated.csv", index=False)
    events = read_events(tmp_path / "simulated.csv", start=0)
    assert (len(events.segments), events.origin) == (1, None)
    assert_allclose(events.times, times, atol=2e-9 + 10 * np.spacing(times[-1]), rtol=0)


def test_nanoseconds_apart_stay_apart_late_in_a_long_record():
    stamps = 1_700_000_000 * 10**9 + np.array([0, 10**17, 10**17 + 1, 10**17 + 2])
    assert len(read_events(stamps)) == 4


def test_a_coarser_resolution_rounds_down():
    events = read_events([0.17, 0.19, 0.31], resolution=0.1)
    assert (events.cleaning.first, np.floor(events.times / 0.1).tolist()) == (0.1, [0, 0, 2])


@pytest.mark.parametrize("bad", [np.nan, np.inf, None])
def test_missing_times_are_counted_and_named(bad):
    times = [0.5, bad, 2.5, bad, 4.0]
    with pytest.raises(ValueError, match=r"2 rows \(index 1.*index 3.*--skip-bad"):
        read_events(times)
    events = read_events(times, skip_bad=True)
    assert (len(events), events.cleaning.dropped) == (3, (("without a readable time", 2),))
    assert "index 3" in str(events.cleaning)


STAMPS = pd.to_datetime([0, 1500, 4250], unit="ms", origin="2024-01-05 09:30")


@pytest.mark.parametrize(
    "source",
    [
        STAMPS,
        STAMPS.to_numpy(),
        STAMPS.to_pydatetime().tolist(),
        pd.Series(STAMPS),
        pd.Series(STAMPS.astype(str), dtype="category"),
        pd.Series([101.5, 101.25, 101.0], index=STAMPS, name="price"),
        pd.DataFrame({"price": [1.0, 2.0, 3.0], "extra": [[1], {}, "x"]}, index=STAMPS),
        pd.DataFrame({"date": STAMPS.date, "time": STAMPS.time}),
        pd.DataFrame({"date": STAMPS.normalize(), "time": STAMPS - STAMPS.normalize()}),
        pa.table({"when": STAMPS}),
    ],
    ids=lambda source: type(source).__name__,
)
def test_objects_in_memory(source):
    events = read_events(source)
    assert (events.origin, events.resolution) == (STAMPS[0], 0.01)
    assert_array_equal(np.floor(events.times / 0.01), [0, 150, 425])


@pytest.mark.parametrize("source", [[], np.array([]), pd.DataFrame({"time": []})])
def test_nothing_to_read(source):
    with pytest.raises(ValueError, match="no rows"):
        read_events(source)
