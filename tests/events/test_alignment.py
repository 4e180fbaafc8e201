"""States from a Series, and outside events from stamps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.events import Events
from bayeshawkes.readers import read_events

NAN = np.nan
OPEN = pd.Timestamp("2024-03-05 09:30", tz="America/New_York")
STAMPS = OPEN + pd.to_timedelta([2, 0, 2, 3], unit="s")


@pytest.fixture
def events():
    return Events([0.0, 1.0, 2.0, 2.5, 4.0], origin=OPEN)


@pytest.mark.parametrize(
    "index",
    [STAMPS, STAMPS.tz_convert("UTC"), STAMPS.tz_localize(None).as_unit("s"), STAMPS - OPEN, [2, 0, 2, 3.0]],
    ids=["zoned", "utc", "local", "elapsed", "seconds"],
)
def test_any_index_of_times_in_any_order(events, index):
    state = events.with_state(x=pd.Series([5, 1, 6, 7], index)).states["x"]
    assert_array_equal(state.at(events.times), [NAN, 1, 1, 6, 7])
    assert state.labels == ()


@pytest.mark.parametrize(
    ("values", "labels", "codes"),
    [
        (["wide", "tight"], ("tight", "wide"), [1, 0]),
        ([True, False], ("False", "True"), [1, 0]),
        (pd.Categorical([1, 3], [3, 2, 1]), ("3", "2", "1"), [2, 0]),
    ],
)
def test_labels(events, values, labels, codes):
    state = events.with_state(x=pd.Series(values, [0.0, 1.0])).states["x"]
    assert (state.labels, state.values.tolist()) == (labels, codes)


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (pd.Series([1, NAN, NAN, 2], [0.0, 2, 1, 3]), "2 gaps, the first at 1.0"),
        (pd.Series(["a", " "], [0.0, 1]), "1 gap, the first at 1.0"),
        (pd.Series(["a", None], [0.0, 1]), "1 gap"),
        (pd.Series([f"a{i}" for i in range(201)], np.arange(201.0)), "201 labels"),
        (pd.Series([1, 2], [10.0, 11]), "after the events"),
        (pd.Series([1, 2]), "not indexed by time"),
        (pd.Series([1, 2], ["a", "b"]), "must be seconds, or stamps"),
        (pd.Series([1, 2], [0, NAN]), "no time at position 1"),
        (pd.Series([1], pd.to_datetime(["2023-11-05 01:30"])), "clocks change"),
        (pd.Series(["a", 1], [0.0, 1]), "numbers or labels"),
        (np.arange(5), "must be a Series"),
    ],
)
def test_bad_series(events, series, message):
    with pytest.raises(ValueError, match=message):
        events.with_state(x=series)


@pytest.mark.parametrize(("origin", "message"), [(None, "no date"), (OPEN.tz_localize(None), "no time zone")])
def test_zones_that_cannot_be_matched(events, origin, message):
    events = events._replace(origin=origin)
    with pytest.raises(ValueError, match=message):
        events.with_state(x=pd.Series(1, STAMPS))
    with pytest.raises(ValueError, match=message):
        events.with_outside(x=Events([1.0, 2.0], origin=OPEN))


@pytest.mark.parametrize("tick", [1, 10**3, 10**6, 10**8, 10**9])
@pytest.mark.parametrize("ties", ["merge", "spread"])
def test_no_event_sees_a_value_of_its_own_tick(tick, ties):
    ticks = np.cumsum(np.random.default_rng(0).choice([0, 1, 1, 7, 10**9 // tick], 3000))
    stamps = OPEN + pd.to_timedelta(ticks * tick, unit="ns")
    events = read_events(stamps, ties=ties, resolution=tick / 1e9).with_state(x=pd.Series(ticks, stamps))
    distinct, own = np.unique(ticks, return_inverse=True)
    before = np.r_[NAN, distinct[:-1]]
    assert_array_equal(events.states["x"].at(events.times), before if ties == "merge" else before[own])


@pytest.mark.parametrize(
    "times",
    [
        STAMPS,
        pd.Series(STAMPS.tz_convert("UTC")),
        ["2024-03-05 09:30", "2024-03-05 09:30:02", "2024-03-05T09:30:03"],
        [3, 0, 2],
        Events([60.0, 62.0, 63.0], origin=OPEN.tz_convert("UTC") - pd.Timedelta("1min")),
    ],
)
def test_outside_events(events, times):
    both = events.with_outside(news=times).with_outside(close=OPEN + pd.Timedelta("1s"))
    assert {name: x.tolist() for name, x in both.outside.items()} == {"news": [0, 2, 3], "close": [1]}
