"""Events with types."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.events import Events

TYPED = Events([1, 2, 3, 4], 0, 5, types=["b", "a", "b", "c"], sizes=[10, 20, 30, 40])


def labels(events):
    return [events.type_names[code] for code in events.types]


@pytest.mark.parametrize(
    ("types", "given", "codes", "names"),
    [
        (["sell", "buy", "sell"], (), [1, 0, 1], ("buy", "sell")),
        (np.array(["sell", "buy", "sell"], object), ["sell", "x", "buy"], [0, 2, 0], ("sell", "x", "buy")),
        ([10, 4, 10], (), [1, 0, 1], ("4", "10")),
        ([10.0, 4.0, 10.0], (), [1, 0, 1], ("4", "10")),
        ([2, 0, 2], np.array(["a", "b", "c"]), [2, 0, 2], ("a", "b", "c")),
    ],
)
def test_labels_are_coded(types, given, codes, names):
    events = Events([1, 2, 3], types=types, type_names=given)
    assert (events.types.tolist(), events.type_names) == (codes, names)
    assert events.types.dtype == np.int16
    assert not events.types.flags.writeable
    assert {type(name) for name in events.type_names} == {str}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": ["a"]}, "one value per event"),
        ({"type_names": ["a"]}, "one value per event"),
        ({"types": [0, 2], "type_names": ["a", "b"]}, "codes from 0 to 1"),
        ({"types": [0, 65536], "type_names": ["a", "b"]}, "codes from 0 to 1"),
        ({"types": ["a", "c"], "type_names": ["a", "b"]}, "has 'c'"),
        ({"types": [0, 1], "type_names": ["a", "a"]}, "must differ"),
        ({"types": [0, 1], "type_names": "ab"}, "sequence of names"),
        ({"types": ["a", " "]}, "not be empty"),
        ({"types": ["a", np.nan]}, "no label at index 1"),
        ({"types": ["a", None]}, "no label at index 1"),
        ({"types": [0.5, 1]}, "whole numbers"),
        ({"history": [0], "history_types": [0]}, "needs types"),
    ],
)
def test_bad_types(options, message):
    with pytest.raises(ValueError, match=message):
        Events([1, 2], **options)


def test_a_thousand_types_at_most():
    assert len(Events(np.arange(1000), types=np.arange(1000)).type_names) == 1000
    with pytest.raises(ValueError, match="limit of 1,000"):
        Events(np.arange(1001), types=np.arange(1001))


def test_windows_keep_names_and_the_types_of_their_history():
    assert labels(TYPED.window(1.5, 3.5)) == ["a", "b"]
    assert TYPED.window(4.5).type_names == ("a", "b", "c")
    late = TYPED.window(1.5, history=True).window(2.5, history=True)
    assert late.history_types.tolist() == [1, 0]
    assert late.of_type("b").history.tolist() == [1]
    assert late.window(3.5).history_types is None
    assert "3 types (a, b, c)" in repr(late)


def test_plain_form():
    arrays, meta = TYPED.window(1.5, history=True).to_plain()
    back = Events.from_plain(arrays, json.loads(json.dumps(meta)))
    assert (labels(back), back.history_types.tolist()) == (["a", "b", "c"], [1])
    arrays, meta = TYPED.of_type("a").to_plain()
    assert set(meta) == {"resolution", "origin", "zone", "cleaning"}
    assert Events.from_plain(arrays, meta).types is None


def test_one_type():
    one = TYPED.of_type("b")
    assert (one.times.tolist(), one.sizes.tolist(), one.types, one.type_names) == ([1, 3], [10, 30], None, ())
    assert_array_equal(one.segments, TYPED.segments)
    with pytest.raises(ValueError, match="'a', 'b', 'c'"):
        TYPED.of_type("d")
    with pytest.raises(ValueError, match="no types"):
        one.of_type("b")


def test_by_side():
    events = Events([1, 2, 3], sides=[-1, 1, 0])
    assert labels(events.by_side()) == ["sell", "buy", "unknown"]
    assert events.by_side().same_as(events)
    assert events.window(1, 1.5).by_side().type_names == ("buy", "sell")
    with pytest.raises(ValueError, match="no sides"):
        TYPED.by_side()
