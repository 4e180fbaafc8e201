"""When events are marked as merged, and how that mark follows them."""

import json

import numpy as np
import pandas as pd
import pytest

import bayeshawkes as bh
from bayeshawkes.events import Merging
from bayeshawkes.events.ties import with_other_ties


def rows(count=4000, stay=0.5, seed=0):
    """Trades on a clock of 1 ms, each of which keeps the side of the one before with this chance."""
    rng = np.random.default_rng(seed)
    stamps = np.sort(rng.integers(0, 10 * count, count))
    sides = np.array(["buy", "sell"])[np.cumsum(rng.random(count) > stay) % 2]
    return pd.DataFrame({"time": stamps / 1000, "side": sides, "kind": rng.choice(["a", "b"], count)})


def test_only_merged_equal_stamps_bring_dead_time():
    table = rows()[["time"]]
    assert bh.read_events(table).merging == Merging((1.0,), (1.0,))
    assert bh.read_events(table, ties="spread").merging is None
    assert bh.read_events(table.drop_duplicates()).merging is None


@pytest.mark.parametrize("stay", [0.5, 0.9])
def test_the_dead_share_is_the_chance_of_the_same_side(stay):
    assert bh.read_events(rows(20_000, stay)[["time", "side"]]).merging.overall == pytest.approx((stay, 1), abs=0.04)


def test_the_mark_follows_the_events():
    events = bh.read_events(rows(20_000), by="kind")
    merging = events.merging
    assert merging.overall == pytest.approx((0.25, 0.5, 0.75, 1), abs=0.04)
    assert merging.within_type == pytest.approx((0.5, 1), abs=0.04)
    assert events.window(5, 20, history=True).merging == merging
    assert events.of_type("a").merging.overall == merging.within_type
    assert events.by_side().merging.within_type == pytest.approx((0.5, 1), abs=0.04)
    assert bh.read_events(rows()[["time", "side"]]).by_side().merging.within_type == (1,)
    arrays, about = events.to_plain()
    assert bh.Events.from_plain(arrays, json.loads(json.dumps(about))).merging == merging


def test_a_chain_keeps_the_dead_time_that_its_records_share():
    table = rows()[["time"]]
    merged = bh.read_events(table)
    chain = bh.chain_events({"a": merged, "b": merged.window(1.0004)})
    assert chain.merging == Merging()
    assert chain.times[-100:] % 0.001 == pytest.approx(merged.times[-100:] % 0.001, abs=1e-8)
    assert bh.chain_events({"a": merged, "b": bh.read_events(table, ties="spread")}).merging is None


def test_the_other_treatment_switches_dead_time():
    spread = with_other_ties(bh.read_events(rows()[["time", "side"]]))
    assert spread.merging is None
    assert with_other_ties(spread).merging.overall == pytest.approx((0.5, 1), abs=0.1)


def test_fits_with_and_without_dead_time_are_not_of_the_same_events():
    events = bh.read_events(rows()[["time"]])
    assert not events.same_as(bh.Events(events.times, segments=events.segments))


def test_bad_marks_are_refused():
    with pytest.raises(ValueError, match="rise to 1"):
        Merging((0.5,))
    with pytest.raises(ValueError, match="resolution"):
        bh.Events([1.0, 2.0], merging=Merging())
