"""Independent sequences as the segments of one record."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayeshawkes.events import Events, State, join_sequences
from bayeshawkes.events.ties import with_other_ties


def test_sequences_run_from_a_given_first_event_to_the_last():
    events = join_sequences([([5.0, 6, 8], [10, 2, 10]), ([3.0], [7]), ([0.0, 4], [9, 2])])
    assert events.type_names == ("2", "9", "10")
    assert events.types.tolist() == [2, 0, 2, 1, 0]
    assert events.conditioned
    assert events.given.tolist() == [0, 3]
    assert_array_equal(events.segments.ravel(), events.times[[0, 2, 3, 4]])
    assert_allclose(np.diff(events.segments).ravel(), [3, 4])
    assert 7 < events.end - events.start < 7.1
    assert not len(join_sequences([[5.0, 6], [0.0, 4]], given_first=False).given)


def test_known_bounds_are_kept():
    records = {"a": Events([1.0, 2], 0, 10), "b": Events([], 0, 10), "c": Events([4.0], 0, 10)}
    events = join_sequences(records)
    assert (events.conditioned, len(events), events.duration) == (False, 3, pytest.approx(30))
    given = join_sequences(records, given_first=True)
    assert (given.given.tolist(), given.duration) == ([0, 2], pytest.approx(15))


def test_states_go_along():
    first = Events([0.0, 1, 2], states={"x": State([0, 2], [5, 6])}, outside={"news": [0.5, 9]})
    events = join_sequences([first, Events([7.0, 8], states={"x": State([7], [1])})])
    assert_array_equal(events.states["x"].at(events.times), [np.nan, 5, 5, np.nan, 1])
    assert events.outside["news"].tolist() == [0.5]


def test_other_ties_keep_the_given_events():
    events = join_sequences([Events([0.9, 1.2, 1.4, 2.1], resolution=1)] * 20)
    assert events.merging is None
    other = with_other_ties(events)
    assert (len(other), len(other.given)) == (60, 20)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "no sequence spans"),
        ([[1.0]], "no sequence spans"),
        ("taxi.csv", "list or a dict"),
        ({"b": [2.0, 1.0]}, "sequence b: times must increase"),
        ([[1.0, 2], ([1.0, 2], [0, 1])], "with and without types"),
        ([Events([1.0, 2], history=[0.0])], "history"),
    ],
)
def test_bad_sequences(records, message):
    with pytest.raises(ValueError, match=message):
        join_sequences(records)
