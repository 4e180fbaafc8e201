"""Columns that could pass for plain times or sizes, and are something else."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayeshawkes.readers import read_events, read_instruments, sources

RNG = np.random.default_rng(0)
GAPS = RNG.exponential(2000, 500).astype(int) + 1
STAMPS = pd.to_datetime(np.cumsum(GAPS), unit="ms", origin="2024-04-16 13:30")
MS, SIZES = STAMPS.as_unit("ms").asi8, RNG.integers(1, 50, 500)
CLEAN = read_events(STAMPS)


def table(**columns):
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    "content",
    [
        table(duration=GAPS / 1000),
        table(inter_arrival_time=GAPS / 1000, price=3),
        table(gap_ms=GAPS, size=SIZES),
        table(price=3.5, duration=GAPS / 1000),
        table(x=GAPS / 1000),
        table(dt=GAPS / 1000),
        table(x=GAPS / 1000).to_csv(index=False, header=False),
    ],
    ids=range(7),
)
def test_gaps_are_refused_or_summed(read, content, monkeypatch):
    monkeypatch.setattr(sources, "_BLOCK", 1000)
    with pytest.raises(ValueError, match=r"column \w+ holds gaps.*--gaps"):
        read(content)
    assert read(content, gaps=True).same_as(CLEAN)
    assert read(content, gaps=False).duration < 20


def test_gaps_are_summed_before_rows_are_chosen(read):
    assert read(table(gap=GAPS / 1000, size=SIZES), gaps=True, where="size>20").same_as(read_events(STAMPS[SIZES > 20]))


@pytest.mark.parametrize("bad", ["-1", "x"])
def test_a_gap_that_is_missing_leaves_all_later_times_unknown(read, bad):
    with pytest.raises(ValueError, match="line 3 has none"):
        read(f"gap,size\n1.5,1\n{bad},1\n2,1\n", gaps=True, skip_bad=True)


def test_times_are_sorted_and_never_taken_for_gaps(read):
    seconds = np.cumsum(GAPS) / 1000
    assert read_events(RNG.permutation(seconds)).same_as(CLEAN)
    assert read(table(time=seconds, time_since_last_event=GAPS / 1000)).same_as(CLEAN)
    assert read(table(time=GAPS / 1000)).duration < 20


def night(name):
    stamps = pd.Timestamp("2024-04-16 23:55") + (STAMPS - STAMPS[0])
    return table(**{name: 20240417}, Time=stamps.strftime("%H:%M:%S.%f"))


@pytest.mark.parametrize("order", [1, -1])
def test_a_night_under_one_date(read, order):
    events = read(night("TradingDay")[::order])
    assert events.same_as(CLEAN)
    assert events.origin == pd.Timestamp("2024-04-16 23:55")
    with pytest.raises(ValueError, match=r"pass midnight within one date of column Date.*--date-of"):
        read(night("Date")[::order])
    assert read(night("Date")[::order], date_of="start").origin == pd.Timestamp("2024-04-17 23:55")
    assert read(night("Date")[::order].drop(columns="Date"), date_of="start").same_as(CLEAN)
    assert read(night("TradingDay")[::order], date_of="row").origin.hour == 0


def test_a_shuffled_day_has_no_night(read):
    stamps = pd.Timestamp("2024-04-16") + pd.to_timedelta(RNG.integers(0, 86400, 500), unit="s")
    assert read(table(TradingDay=20240416, Time=stamps.strftime("%H:%M:%S"))).same_as(read_events(stamps))


@pytest.mark.parametrize("name", ["UpdateMillisec", "time_ms", "msec"])
@pytest.mark.parametrize("named", [False, True])
def test_a_column_of_milliseconds(read, name, named):
    rows = table(TradingDay=20240416, UpdateTime=STAMPS.strftime("%H:%M:%S"), **{name: MS % 1000})
    events = read(rows, time="+".join(rows) if named else None)
    assert (events.origin, events.same_as(CLEAN)) == (STAMPS[0], True)


def test_other_milliseconds_are_no_part_of_the_stamp(read):
    rows = table(date=20240416, time=STAMPS.strftime("%H:%M:%S"), latency_ms=MS % 1000, x=MS % 1000)
    assert read(rows).resolution == 1
    with pytest.raises(ValueError, match="column x follows a date and a time"):
        read(rows, time="date+time+x")


def test_a_running_total_gives_its_rises(read):
    sizes = SIZES * (np.arange(500) % 5 != 2)
    rows = table(time=MS, Volume=np.r_[np.cumsum(sizes[:300]), np.cumsum(sizes[300:])])
    for order in (rows, rows[::-1], rows.sample(frac=1, random_state=0)):
        assert_array_equal(read(order).sizes, sizes[sizes > 0])
    assert_array_equal(read(rows, size="volume").sizes, rows["Volume"])
    assert read(rows[:300].assign(Volume=rows["Volume"] + 10**6)).sizes.max() < 50
    both = pd.concat([rows.assign(symbol="AB"), rows.assign(symbol="CD", Volume=rows["Volume"] * 2)])
    assert_array_equal(read_instruments(both)["CD"].sizes, 2 * sizes[sizes > 0])


def test_a_short_running_total_in_a_known_layout(read):
    rows = table(TradingDay=20240416, UpdateTime="09:00:00", UpdateMillisec=[0, 250, 750], Volume=[3, 7, 8])
    assert read(rows).sizes.tolist() == [3, 4, 1]


@pytest.mark.parametrize("sizes", [SIZES, np.arange(1, 501), np.ones(500)], ids=["random", "counting", "equal"])
def test_other_sizes_are_as_written(read, sizes):
    assert_array_equal(read(table(time=MS, volume=sizes).sort_values("volume")).sizes, sizes)


@pytest.mark.parametrize(
    ("header", "hour"),
    [("Gmt time", 9), ("time (UTC)", 9), ("Time UTC+2", 7), ("time [Asia/Tokyo]", 0), ("Time (ET)", 13), ("time", 13)],
)
def test_a_zone_in_the_header(read, header, hour):
    rows = table(**{header: STAMPS.strftime("%d.%m.%Y %H:%M:%S.%f")}, price=1)
    assert read(rows, tz="America/New_York").origin.hour == hour
    assert read(rows, tz="America/New_York", stamp_tz="America/Chicago").origin.hour == 14


def test_an_abbreviation_in_the_header_that_is_not_the_markets(read):
    with pytest.raises(ValueError, match=r"says CET.*--stamp-tz"):
        read(table(time_cet=STAMPS), tz="America/New_York")


@pytest.mark.parametrize("change", [2, 250, 498])
@pytest.mark.parametrize("factor", [1e-3, 1000, 10**6])
def test_a_unit_that_changes(read, change, factor):
    events = read(table(time=[str(ms if i < change else ms * factor) for i, ms in enumerate(MS.tolist())]))
    assert (len(events), events.origin.value) == (500, STAMPS[0].value)
    assert_allclose(events.times, CLEAN.times, atol=1e-3)


def test_a_damaged_stamp_is_no_change_of_unit(read):
    with pytest.raises(ValueError, match="no readable time in 1 row"):
        read(table(time=np.r_[MS, 2 * 10**15]))


@pytest.mark.parametrize("units", ["ms,USD,shares", "[ms],,", "epoch ms,float,int", "(milliseconds),-,1"])
@pytest.mark.parametrize("options", [{}, {"time": "time"}])
def test_a_row_of_units(read, units, options):
    header, rows = table(time=np.cumsum(GAPS), price=2.5, size=SIZES).to_csv(index=False).split("\n", 1)
    events = read(f"{header}\n{units}\n{rows}", **options)
    assert events.same_as(CLEAN)
    assert_array_equal(events.sizes, SIZES)


def test_a_row_of_units_that_says_nothing_of_the_time(read):
    with pytest.raises(ValueError, match=r"line 2.*row of units.*--skip-bad"):
        read("time,price,size\n,USD,shares\n1.5,10,3\n2.5,10,4\n")


@pytest.mark.parametrize("name", ["exchange_timestamp", "exchTime", "transact_time"])
def test_the_exchanges_stamp_comes_first(read, name):
    assert read(table(timestamp=MS + RNG.integers(40, 90, 500), **{name: MS})).same_as(CLEAN)


def test_ticks_in_the_columns_of_bars(read):
    prices = dict.fromkeys(("Open", "High", "Low", "Close"), RNG.integers(30, 33, 500))
    assert read(table(Datetime=STAMPS, **prices)).same_as(CLEAN)
    with pytest.raises(ValueError, match="price bars"):
        read(table(Datetime=pd.date_range("2024-04-16", periods=500, freq="min"), **prices))
