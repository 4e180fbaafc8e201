"""States and outside events, through everything that makes one record from another."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.events import Events, State, chain_events
from bayeshawkes.events.ties import one_per_tick, with_other_ties

NAN = np.nan


@pytest.fixture
def events():
    return Events(
        [1.0, 2.0, 4.0, 11.0, 13.0, 15.0],
        segments=[[0, 5], [10, 16]],
        sides=[1, -1, 1, 1, -1, 1],
        states={"phase": State([1, 3, 12, 14], [0, 1, 0, 1], ["calm", "wild"]), "spread": State([-1, 13], [2.5, 4])},
        outside={"news": [3.0, 7.0, 10.5, 14.5]},
    )


def test_a_value_acts_only_after_its_time():
    assert_array_equal(State([1, 2, 2], [5, 6, 7]).at([0, 1, 1.5, 2, 2.5]), [NAN, NAN, 5, 5, 7])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([2, 1], [0, 0]), "must not fall"),
        (([1], [0, 0]), "one value for each time"),
        (([1], [np.inf]), "finite"),
        (([1], [2], "ab"), "codes from 0 to 1"),
        (([1], [0], range(201)), "limit of 200"),
    ],
)
def test_bad_states(arguments, message):
    with pytest.raises(ValueError, match=message):
        State(*arguments)


def test_nothing_can_be_changed(events):
    for mapping in (events.states, events.outside):
        with pytest.raises(TypeError):
            mapping["other"] = None
    assert not events.states["phase"].values.flags.writeable
    assert "states (phase, spread), outside events (news)" in repr(events)


@pytest.mark.parametrize("history", [False, True])
def test_a_window_keeps_what_acts_on_it(events, history):
    window = events.window(12.5, 14.2, history=history)
    times = np.r_[window.history, 12.5, 13, 14.2]
    for name, state in events.states.items():
        assert_array_equal(window.states[name].at(times), state.at(times))
    assert window.outside["news"].tolist() == window.window(13).outside["news"].tolist() == [10.5]


def test_types_keep_them(events):
    buys = events.by_side().of_type("buy")
    assert buys.states == events.states
    assert_array_equal(buys.outside["news"], events.outside["news"])


def test_plain_form(events):
    arrays, about = events._replace(conditioned=True).to_plain()
    again = Events.from_plain(arrays, json.loads(json.dumps(about)))
    assert again.conditioned
    assert again.states["phase"].labels == ("calm", "wild")
    assert_array_equal(again.states["spread"].at(events.times), events.states["spread"].at(events.times))
    assert_array_equal(again.outside["news"], events.outside["news"])
    arrays, about = Events([1.0, 2.0]).to_plain()
    assert [*arrays, *about] == ["times", "segments", "history", "resolution", "origin", "zone", "cleaning"]


def test_a_chain_gives_no_record_the_state_of_another(events):
    other = Events([1.0, 2.0, 3.0], states={"phase": State([2], [0], ["auction"])})
    chain = chain_events({"a": events, "b": other, "c": events})
    phase, own = chain.states["phase"], [NAN, 1, 2, 2, 1, 2]
    assert phase.labels == ("auction", "calm", "wild")
    assert_array_equal(phase.at(chain.times), [*own, NAN, NAN, 0, *own])
    assert_array_equal(chain.states["spread"].at(chain.times)[5:10], [4, NAN, NAN, NAN, 2.5])
    assert (chain.outside["news"] % 86400).tolist() == [3, 10.5, 14.5] * 2


def test_other_ties_show_no_event_a_later_value():
    times = [0.1, 0.2, 1.1, 1.2, 1.3, 2.5]
    events = Events(times, 0, 3, resolution=1, states={"x": State([0.25, 1.35], [1, 2])})
    merged = with_other_ties(events)
    assert_array_equal(merged.states["x"].at(merged.times), [NAN, 1, 2])
    assert "x" in one_per_tick(merged).states


def test_given_events():
    events = Events([0.0, 1, 5, 6, 7], segments=[[0, 1], [5, 7]], types=[*"abbab"], conditioned=True)
    assert events.given.tolist() == [0, 2]
    assert events.window(0.5).given.tolist() == [1]
    assert events.of_type("a").given.tolist() == [0]
    assert not events.same_as(events._replace(conditioned=False))
