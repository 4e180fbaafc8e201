"""A column that sorts the rows into independent sequences."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayeshawkes.readers import read_events

ROWS = pd.DataFrame(
    {
        "seq": [10, 10, 10, 2, 2, 7],
        "time": [0.713, 4.231, 9.587, 0.713, 4.319, 1.001],
        "kind": [*"abacbb"],
        "x": [1, 2, 3, 4, 5, 6],
    }
)


@pytest.mark.parametrize("rows", [ROWS, ROWS[::-1], ROWS.sort_values("time")])
def test_sequences_become_segments(read, rows):
    events = read(rows, sequence="seq", by="kind", state="x")
    assert [events.type_names[code] for code in events.types] == [*"cbaba"]
    assert_array_equal(events.times, read(ROWS, sequence="seq", by="kind").times)
    assert_allclose(np.diff(events.segments).ravel(), [3.606, 8.874], atol=1e-3)
    assert (events.given.tolist(), events.merging, events.origin) == ([0, 2], None, None)
    assert_array_equal(events.states["x"].at(events.times), [np.nan, 4, np.nan, 1, 2])
    assert events.cleaning.dropped == (("that are alone in their sequence", 1),)


def test_known_bounds(read):
    events = read(ROWS, sequence="seq", start=0, end=10)
    assert (events.conditioned, len(events), events.duration) == (False, 6, pytest.approx(30))
    assert not read(ROWS, sequence="seq", given_first=False).conditioned
    assert len(read(ROWS, sequence="seq", start=2, end=10).segments) == 2
    with pytest.raises(ValueError, match="needs sequence="):
        read(ROWS, given_first=True)


def test_dead_time_only_where_stamps_merged(read):
    tied = pd.concat([ROWS, ROWS[1:2].assign(kind="c")])
    assert read(tied, sequence="seq", by="kind").merging is None
    events = read(tied, sequence="seq")
    assert (events.merging is not None, events.cleaning.merged, events.fills.sum()) == (True, 1, 6)
    assert_array_equal(np.diff(events.times // events.resolution)[[0, 2, 3]], [3606, 3518, 5356])


def test_files_as_sequences(tmp_path):
    for name in "ab":
        ROWS[:3].to_csv(tmp_path / f"{name}.csv", index=False)
    assert len(read_events(tmp_path, sequence="file").segments) == 2
    with pytest.raises(ValueError, match="overlap in time"):
        read_events(tmp_path, sequence="seq")


def test_taxi(shared_data):
    file = shared_data / "sequences" / "taxi_dev.csv.gz"
    rows = pd.read_csv(file)
    within = rows["sequence"].diff()[1:] == 0
    for unit, scale, tick in ((None, 1, 1e-9), ("h", 3600, 1)):
        events = read_events(file, sequence="sequence", by="type", unit=unit)
        assert (len(events.given), events.resolution, events.merging) == (200, tick, None)
        assert_array_equal(np.array(events.type_names, int)[events.types], rows["type"])
        assert_allclose(np.diff(events.times)[within], scale * np.diff(rows["time"])[within], rtol=0, atol=2 * tick)
