import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayeshawkes.readers import read_events


def sessions(days, per_day, opens="09:30", hours=6.5):
    """Local stamps on a one-second clock, uniform within each day's session."""
    rng = np.random.default_rng(0)
    starts = pd.DatetimeIndex([f"{day} {opens}" for day in days]).repeat(per_day)
    return (starts + pd.to_timedelta(rng.integers(0, int(hours * 3600), len(starts)), unit="s")).sort_values()


def hawkes(mu, n, tau, duration, seed):
    """Immigrants and their generations of offspring."""
    rng = np.random.default_rng(seed)
    generations = [rng.uniform(0, duration, rng.poisson(mu * duration))]
    while len(parents := np.repeat(generations[-1], rng.poisson(n, len(generations[-1])))):
        generations.append(parents + rng.exponential(tau, len(parents)))
    times = np.concatenate(generations)
    return times[times < duration]


WEEK = ["2024-03-07", "2024-03-08", "2024-03-11", "2024-03-12"]


@pytest.mark.parametrize(
    ("mu", "n", "tau", "duration"),
    [(0.01, 0.8, 40, 1e5), (1e-3, 0.99, 1, 5e4), (2e-4, 0.95, 0.1, 2e5), (1e-5, 0.9, 10, 4e6), (1e-6, 0, 1, 1e8)],
)
def test_a_hawkes_process_is_left_whole(mu, n, tau, duration):
    assert [len(read_events(hawkes(mu, n, tau, duration, seed)).segments) for seed in range(20)] == [1] * 20


def test_nights_and_weekends_are_closures():
    stamps = sessions(WEEK, 2000)
    events = read_events(stamps)
    days = pd.Series((stamps - stamps[0]).total_seconds()).groupby(stamps.date)
    assert_allclose(events.segments, np.c_[days.min(), days.max() + 1])
    assert "3 closures" in str(events.cleaning)
    assert len(read_events(stamps, max_gap=np.inf).segments) == 1
    assert len(read_events(stamps, max_gap=86400).segments) == 2


def test_nights_are_found_where_trading_is_thin():
    assert len(read_events(sessions(pd.bdate_range("2024-01-01", periods=20).date, 8)).segments) == 20


def test_a_short_halt_in_busy_trading_is_a_closure():
    times = np.random.default_rng(0).uniform(0, 10_000, 10_000)
    assert len(read_events(times[(times < 4000) | (times > 5200)]).segments) == 2


def test_a_stray_stamp_does_not_stretch_the_record():
    assert read_events(np.r_[np.random.default_rng(0).uniform(0, 1000, 1000), 1e6]).duration < 1001


def test_a_dominant_gap_that_is_kept_is_named():
    events = read_events([0.5, 1.5, 2.5, 7202.5, 7203.5])
    assert len(events.segments) == 1
    assert "A gap of 2 h counts as quiet trading" in str(events.cleaning)


def test_hours_follow_the_local_clock_through_its_change():
    local = sessions(WEEK, 2000, "09:00", 7.5)
    utc = local.tz_localize("America/New_York").tz_convert("UTC")
    options = {"hours": "09:30-16:00", "tz": "America/New_York"}
    events = read_events(utc, **options)
    clocks = [[events.timestamp(edge).strftime("%H:%M:%S") for edge in span] for span in events.segments]
    assert clocks == [["09:30:00", "16:00:00"]] * 4
    assert events.segments[2, 0] == 4 * 86400 - 3600
    assert len(events) == len(local.indexer_between_time("09:30", "16:00", include_end=False))
    assert events.same_as(read_events(local, **options))
    assert events.same_as(read_events(utc.tz_localize(None), stamp_tz="UTC", **options))


def test_hours_with_a_lunch_break_or_overnight():
    stamps = sessions(WEEK[:1], 5000, "00:00", 48)
    assert read_events(stamps, hours="9:00-11:30,12:30-15:00").duration == 10 * 3600
    assert len(read_events(stamps, hours=("18:00", "17:00")).segments) == 3


def test_an_early_close_is_not_quiet_trading():
    events = read_events(sessions(WEEK[:1], 2000, hours=3.5), hours="09:30-16:00")
    assert events.duration == pytest.approx(3.5 * 3600, abs=60)


def test_a_range_sets_the_span_only_where_the_data_reaches():
    times = np.arange(5.5, 995)
    assert_allclose(read_events(times, start=0.5, end=1000.5).segments, [[0, 1000]])
    assert read_events(times, end=1e6).duration == 990


def test_the_first_explicit_segment_may_be_empty():
    events = read_events(np.arange(45, 55), segments=[(0, 10), (40, 60)])
    assert_allclose(events.segments, [[0, 10], [40, 60]])


def test_explicit_segments_are_taken_as_given():
    events = read_events(np.arange(100), segments=[(50, 60), (10, 20), (200, 300)])
    assert_allclose(events.segments, [[0, 10], [40, 50], [190, 290]])
    assert (len(events), events.cleaning.first, events.cleaning.last) == (20, 10, 59)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hours": "morning"}, "--hours"),
        ({"hours": "09:00-12:00,11:00-13:00"}, "overlap"),
        ({"hours": "20:00-21:00"}, "no rows are within"),
        ({"start": "10:00"}, "--start.*date and time"),
        ({"start": "2030-01-01"}, "no rows are within"),
        ({"end": "2024-03-08T00:00Z"}, "--tz"),
        ({"segments": [("2024-03-08", "2024-03-07")]}, "end after they start"),
        ({"tz": "Mars/Olympus"}, "--tz"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        read_events(sessions(WEEK, 20), **options)


def test_a_repeated_local_hour_is_refused():
    with pytest.raises(ValueError, match="clocks change"):
        read_events(pd.to_datetime(["2024-11-03 00:30", "2024-11-03 01:30"]), tz="America/New_York")
