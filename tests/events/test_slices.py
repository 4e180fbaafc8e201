import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayeshawkes.events import SLICE_SCHEMES, Events, slices_from_events
from bayeshawkes.events.slices import likeliest_partitions
from bayeshawkes.readers import events_from_slices

SLICES = pd.DataFrame({"time": [0.0, 0.3, 0.7], "reported": [2, 3, 1], "total": [2, -4, 5]})


def by_slice(events):
    ticks = np.floor(events.times / events.resolution)
    return [sorted((events.sizes * events.sides)[ticks == tick]) for tick in np.unique(ticks)]


@pytest.fixture(scope="module")
def trades():
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(0, 200, 1500))
    return Events(times, 0, 200, sides=rng.choice([-1, 1], 1500), sizes=rng.geometric(0.6, 1500))


@pytest.mark.parametrize(("scheme", "last"), [("none", [5]), ("one", [1, 4]), ("per_lot", [1] * 5)])
def test_only_the_ambiguous_slices_depend_on_the_scheme(scheme, last):
    assert by_slice(events_from_slices(SLICES, scheme)) == [[2], [-3, -1], last]


def test_the_default_adds_one_trade_and_says_so():
    events = events_from_slices(SLICES.assign(reported=SLICES["reported"] * 1e6, total=SLICES["total"] * 1e6), lot=1e6)
    assert events.same_as(events_from_slices(SLICES, "one"))
    assert "1 held two, and 1 were ambiguous" in str(events.cleaning)


def test_uniform_adds_from_one_trade_to_one_per_lot():
    slices = pd.DataFrame({"time": np.arange(2000) / 10, "reported": 1, "total": 5})
    added = Counter(len(sizes) - 1 for sizes in by_slice(events_from_slices(slices, "uniform")))
    assert_allclose([added[k] for k in (1, 2, 3, 4)], 500, atol=70)


def test_likeliest_partitions_against_all_partitions():
    known = np.random.default_rng(0).choice([1, 2, 3, 5], 200, p=[0.3, 0.3, 0.1, 0.3])
    shares = np.bincount(np.r_[known, 1], minlength=13) / 201

    def partitions(volume, largest):
        if not volume:
            yield []
        for size in range(1, min(volume, largest) + 1):
            yield from ([size, *rest] for rest in partitions(volume - size, size))

    def probability(parts):
        terms = (shares[size] ** m / math.factorial(m) for size, m in Counter(parts).items())
        return math.factorial(len(parts)) * math.prod(terms)

    for volume, found in enumerate(likeliest_partitions(known, 12)):
        assert sum(found) == volume
        assert probability(found) == pytest.approx(max(map(probability, partitions(volume, volume))))


@pytest.mark.parametrize("scheme", SLICE_SCHEMES)
def test_a_round_trip_keeps_every_slices_volume_in_any_row_order(trades, scheme):
    slices = slices_from_events(trades)
    slices.loc[0, "total"] *= 450
    events = events_from_slices(slices, scheme, start=0, end=200)
    assert_allclose(events.segments, trades.segments)
    pd.testing.assert_frame_equal(slices_from_events(events)[["time", "total"]], slices[["time", "total"]])
    shuffled = events_from_slices(slices.sample(frac=1, random_state=0), scheme, start=0, end=200)
    assert shuffled.same_as(events)
    assert_array_equal(shuffled.sizes, events.sizes)


def test_trades_of_one_lot_are_all_recovered(trades):
    origin = pd.Timestamp("2012-03-01 09:00", tz="Europe/London")
    slices = slices_from_events(Events(trades.times, 0, 200, origin=origin), mean_size=1)
    events = events_from_slices(slices, "per_lot", start=origin)
    assert_array_equal(np.floor(events.times / 0.1), np.floor(trades.times / 0.1))
    assert events.origin == origin


def test_a_net_total_gives_its_excess_to_one_side():
    trades = Events([0.01, 0.02, 0.03, 0.15], sides=[-1, 1, -1, 1], sizes=[2, 5, 1, 1])
    slices = slices_from_events(trades, net=True)
    assert slices.to_numpy().tolist() == [[0, 5, 1, 2], [0.1, 1, 0, 1]]
    assert by_slice(events_from_slices(slices, reported=("bought", "sold"))) == [[-2, -1, 5], [1]]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"total": [2, 2, 5]}, {}, r"contradicts.*1 slice \(index 1\)"),
        ({"total": [2, 4.5, np.nan]}, {}, "whole number of lots of 1 in 2 rows"),
        ({"total": [2, 4, 10**9]}, {"scheme": "per_lot"}, "limit"),
        ({}, {"scheme": "two"}, "scheme must be"),
        ({}, {"total": "volume"}, "no column 'volume'"),
        ({}, {"width": 0}, "width must be"),
    ],
)
def test_bad_slices(changes, options, message):
    with pytest.raises(ValueError, match=message):
        events_from_slices(SLICES.assign(**changes), **options)
