import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.events import Events
from bayeshawkes.readers import read_events


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"times": [1, 1, 2, 2]}, "2 ties.*read_events"),
        ({"times": [2, 1]}, "index 1; read_events sorts"),
        ({"times": [1, np.nan, np.inf]}, "2 NaN or infinite values, the first at index 1"),
        ({"times": [[1, 2]]}, "flat array"),
        ({"times": np.array(["2024-01-01"], "M8[s]")}, "read_events takes dates"),
        ({"times": []}, "give start and end"),
        ({"times": [1]}, "give start and end"),
        ({"times": [1, 2], "start": 1.5}, "1 event outside"),
        ({"times": [], "start": 2, "end": 1}, "must come after start"),
        ({"times": [1, 2.5], "segments": [[0, 2], [3, 4]]}, "1 event outside the segments"),
        ({"times": [1], "segments": [[0, 2], [1, 4]]}, "overlap"),
        ({"times": [1], "start": 0, "segments": [[0, 2]]}, "either"),
        ({"times": [1, 2], "history": [1.5]}, "history must come before"),
        ({"times": [1, 2], "sides": [1, 257]}, "sides must be"),
        ({"times": [1, 2], "sides": [1]}, "one value per event"),
        ({"times": [1, 2], "sizes": [1, -1]}, "sizes must be"),
        ({"times": [1, 2], "resolution": -1}, "resolution must be"),
    ],
)
def test_bad_events_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        Events(**arguments)


def test_events_cannot_be_changed():
    times = np.array([1.0, 2.0])
    events = Events(times)
    times[0] = 0
    assert (events.times[0], events.start, events.end) == (1, 1, 2)
    with pytest.raises(ValueError, match="read-only"):
        events.times[0] = 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        events.resolution = 1


def test_no_events_in_a_given_span():
    assert repr(Events([], 0, 120)) == "<Events: 0 events in 2 min, from 0 s, exact times>"


def test_consecutive_windows_share_no_event_and_lose_none():
    events = Events(np.arange(11.0), sizes=np.arange(11.0))
    windows = [events.window(start, start + 5) for start in (0, 5)]
    assert [len(window) for window in windows] == [5, 6]
    assert_array_equal(np.concatenate([window.sizes for window in windows]), events.sizes)


def test_history_comes_from_the_windows_own_segment():
    events = Events([1, 2, 3, 4, 5], segments=[[0, 2], [2, 6]], history=[-1])
    assert_array_equal(events.window(1.5, 6, history=True).history, [-1, 1])
    assert_array_equal(events.window(3.5, 6, history=True).history, [3])
    assert_array_equal(events.window(2, 6).times, [3, 4, 5])
    assert len(events.window(3.5, 6).history) == 0


def test_windows_take_local_timestamps():
    events = Events([10, 70, 130], 0, 180, origin=pd.Timestamp("2024-01-05 09:30", tz="America/New_York"))
    window = events.window("2024-01-05 09:31", pd.Timestamp("2024-01-05 14:32Z"))
    assert window.same_as(Events([70], 60, 120))
    assert not window.same_as(Events([70], 60, 121))
    with pytest.raises(ValueError, match="holds no open time"):
        events.window(200, 300)


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/London", "+05:30"])
def test_plain_form_is_lossless(zone):
    stamps = pd.to_datetime(["2024-03-30 09:00:00.000000001", "2024-03-30 09:00:01.5", None])
    table = pd.DataFrame({"time": stamps, "side": ["buy", "sell", "buy"], "size": [1.5, 2, 3]})
    events = read_events(table, tz=zone, skip_bad=True)
    arrays, meta = events.to_plain()
    again = Events.from_plain(arrays, json.loads(json.dumps(meta)))
    assert again.same_as(events)
    assert (again.cleaning, again.resolution) == (events.cleaning, events.resolution)
    assert again.timestamp(2e5).isoformat() == events.timestamp(2e5).isoformat()
    assert (again.sides.tolist(), again.sizes.tolist()) == ([1, -1], [1.5, 2])


def test_the_saved_form_stays_readable():
    meta = {"resolution": 1.0, "origin": 1_700_000_000 * 10**9, "zone": "Asia/Tokyo", "cleaning": None}
    events = Events.from_plain({"times": [0.5], "segments": [[0, 1]], "history": []}, meta)
    assert events.origin.isoformat() == "2023-11-15T07:13:20+09:00"
    assert events.to_plain()[1] == meta
