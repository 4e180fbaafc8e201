"""Records laid end to end."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayeshawkes.events import Events, chain_events
from bayeshawkes.readers import read_instruments

DAY = 86400


def local(events):
    return [events.timestamp(time).tz_localize(None) for time in events.times]


def test_local_times_of_day_are_kept_across_a_clock_change():
    opening = pd.Timestamp("2024-03-08 09:30", tz="America/New_York")
    monday = 3 * DAY - 3600
    first = Events([5, monday + 5], segments=[[0, 60], [monday, monday + 60]], origin=opening, sides=[1, -1])
    tokyo = pd.Timestamp("2020-01-01 09:00", tz="Asia/Tokyo")
    second = Events([70], 60, 120, origin=tokyo, sides=[1], sizes=[2], resolution=1)
    chain = chain_events({"ny": first, "jp": second})
    assert local(chain) == [*local(first), pd.Timestamp("2024-03-12 09:01:10")]
    assert (chain.type_names, chain.types.tolist()) == (("ny", "jp"), [0, 0, 1])
    assert (chain.sides.tolist(), chain.sizes, chain.resolution, chain.duration) == ([1, -1, 1], None, 1, 180)
    assert chain.origin == pd.Timestamp("2024-03-08")


def test_a_repeated_hour_does_not_make_segments_overlap():
    origin = pd.Timestamp("2024-11-03 00:00", tz="America/New_York")
    record = Events([10, 7300, 30_000], segments=[[0, 7000], [7250, 8000], [29_000, 31_000]], origin=origin)
    assert chain_events({"a": record}).segments.tolist() == [[0, 7000], [7000, 7750], [25_400, 27_400]]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.lists(st.floats(0, 3 * DAY), max_size=6)), min_size=1, max_size=4))
def test_undated_records_start_on_whole_days(drawn):
    records = {
        str(i): Events(np.unique(start + np.array(lags)), start, start + max([1, *lags]))
        for i, (start, lags) in enumerate(drawn)
    }
    chain = chain_events(records)
    assert chain.origin is None
    assert (chain.segments[1:, 0] > chain.segments[:-1, 1]).all()
    for (name, record), start in zip(records.items(), chain.segments[:, 0], strict=True):
        assert start % DAY == 0
        assert_allclose(chain.of_type(name).times - start, record.times - record.start, atol=1e-8)


def test_times_stay_apart_where_floats_are_coarser():
    close = Events([0, 1e-12, 2e-12, 5], segments=[[0, 2e-12], [5, 5 + 1e-12]])
    chain = chain_events({"long": Events([0, 1e8]), "close": close})
    assert np.searchsorted(chain.segments[:, 1], chain.times).tolist() == [0, 0, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ({}, "one or more"),
        ([Events([1, 2])], "dict"),
        ({"a": Events([1, 2], history=[0])}, "history of a"),
        ({"a": Events([1, 2], origin=pd.Timestamp(0)), "b": Events([1, 2])}, "no date for b"),
    ],
)
def test_what_cannot_be_chained(records, message):
    with pytest.raises(ValueError, match=message):
        chain_events(records)


def test_real_records(shared_data):
    files = [shared_data / "layouts" / name for name in ("kraken_BCHEUR.csv", "tardis_trades.csv")]
    records = read_instruments([*files, shared_data / "records" / "XRP_ETH-trades.parquet"], "file")
    chain = chain_events(records)
    for name, record in records.items():
        days = (pd.DatetimeIndex(local(chain.of_type(name))) - pd.DatetimeIndex(local(record))) / pd.Timedelta(days=1)
        assert_allclose(days, round(days[0]), rtol=0, atol=1e-9)
