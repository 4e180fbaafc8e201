import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayeshawkes as bh
from bayeshawkes.model.lengths import seconds_in
from bayeshawkes.studies.windows import Windows


def steady(first, days, zone=None, gap=60.0):
    return bh.Events(np.arange(gap / 2, days * 86400, gap), 0, days * 86400, origin=pd.Timestamp(first, tz=zone))


def starts(events, *arguments):
    return [events.timestamp(start) for start, _ in Windows.named(*arguments).cut(events)[0]]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1h", 3600), ("1H", 3600), ("30 min", 1800), ("day", 86400), ("1.5h", 5400), ("900", 900), (900, 900)],
)
def test_lengths_as_people_type_them(text, seconds):
    assert seconds_in(text, "It") == seconds == seconds_in(pd.Timedelta(seconds=seconds), "It")


@pytest.mark.parametrize("text", ["", "0h", "-1h", "soon", float("nan")])
def test_other_lengths_are_refused(text):
    with pytest.raises(ValueError, match="such as"):
        seconds_in(text, "It")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.sampled_from(["7min", "1h", "90min", "4h", "5h", "day", "2d"]),
    st.sampled_from(["2024-03-09 13:17", "2024-03-10 17:00", "2024-11-02 00:00", "2024-06-01 23:59:59"]),
    st.sampled_from([None, "America/New_York", "Asia/Kolkata"]),
)
def test_every_event_is_in_one_window(length, first, zone):
    events = steady(first, 3, zone)
    edges, _ = Windows(*[seconds_in(length, "")] * 2, False, 1).cut(events)
    np.testing.assert_array_equal(np.concatenate([events.window(*edge).times for edge in edges]), events.times)


def test_windows_follow_the_local_clock_when_it_changes():
    events = steady("2024-11-02 12:00", 3, "America/New_York")
    assert {stamp.hour for stamp in starts(events, "day", None, 2)} == {0}
    assert np.diff(Windows.named("day", None, 2).cut(events)[0])[:, 0].tolist() == [86400, 90000, 86400, 86400]
    assert set(np.diff(Windows.named("1h", None, 2).cut(events)[0])[:, 0]) == {3600}


def test_rolling_windows_stop_at_the_first_to_reach_the_end():
    events = bh.Events(np.arange(0.5, 7200), 0, 7200)
    assert Windows.named("1h", "30min", 2).cut(events)[0].tolist() == [[0, 3600], [1800, 5400], [3600, 7200]]


def test_rolling_windows_do_not_start_in_the_hour_that_spring_skips():
    found = starts(steady("2024-03-10", 1, "America/New_York"), "2h", "30min", 2)
    assert len(set(found)) == len(found)


def test_pairs_are_tuesday_wednesday_and_wednesday_thursday_with_both_days_traded():
    events = steady("2012-01-02", 14)
    assert [stamp.day for stamp in starts(events, "two-day", None, 2)] == [3, 4, 10, 11]
    holiday = bh.Events(events.times[events.times // 86400 != 3], 0, events.end, origin=events.origin)
    assert [stamp.day for stamp in starts(holiday, "two-day", None, 2)] == [3, 10, 11]
    with pytest.raises(ValueError, match="no date"):
        Windows.named("two-day", None, 2).cut(bh.Events([1.0, 2.0]))


def test_thin_windows_are_counted_and_empty_ones_are_not():
    events = bh.Events([1.0, 2, 3, 11, 31, 32, 33], 0, 40)
    edges, skipped = Windows.named(10, None, 3).cut(events)
    assert (edges[:, 0].tolist(), skipped) == ([0, 30], 1)


def test_too_many_windows_are_refused():
    with pytest.raises(ValueError, match="at most"):
        Windows.named(0.001, None, 2).cut(steady("2024-01-01", 2))
