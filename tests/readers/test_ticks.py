"""Which clock the stamps keep to, and stamps that keep to none of the market's."""

import numpy as np
import pandas as pd
import pytest

from bayeshawkes.readers import read_events
from bayeshawkes.studies.windows import Windows

EPOCH_MS = 1_709_632_800_000
RNG = np.random.default_rng(0)
MS = EPOCH_MS + np.cumsum(RNG.exponential(3000, 3000).astype(int) + 1)
LOTS = RNG.random(3000)


def rounded(tick, where):
    return np.where(where, MS // tick * tick, MS)


@pytest.mark.parametrize("share", [0.05, 0.3, 0.6])
@pytest.mark.parametrize("tick", [100, 1000, 60_000])
def test_a_bot_on_round_times_is_no_clock(share, tick):
    stamps = rounded(tick, share > LOTS)
    events = read_events(stamps)
    assert (events.resolution, len(events)) == (0.001, len(set(stamps)))


def test_a_bot_that_trades_alone_for_a_while_is_no_clock():
    assert read_events(rounded(1000, (LOTS < 0.2) | (np.arange(3000) < 200))).resolution == 0.001


def test_a_fine_tick_that_most_stamps_keep_to_is_the_clock():
    stamps = rounded(10, LOTS < 0.9)
    events = read_events(stamps)
    assert events.same_as(read_events(MS // 10 * 10))
    assert "% of the stamps keep to a tick of 0.01 s" in str(events.cleaning)
    assert read_events(stamps, resolution=0.001).resolution == 0.001


@pytest.mark.parametrize(
    ("tick", "where"),
    [(1000, LOTS < 0.9), (500, LOTS < 0.9), (100, LOTS < 0.9), *((t, np.arange(3000) < 600) for t in (10, 100, 1000))],
)
def test_the_tick_advised_is_the_one_kept_to(tick, where):
    with pytest.raises(ValueError, match=rf"two clocks.*--resolution\) as {tick / 1000:g} to round"):
        read_events(rounded(tick, where))


@pytest.mark.parametrize("fills", [[4, 1, 3, 5], RNG.integers(1, 9, 500)], ids=["few", "many"])
def test_microseconds_that_count_fills(fills):
    stamps = np.concatenate([ms * 1000 + np.arange(count) for ms, count in zip(MS, fills, strict=False)])
    events = read_events(pd.DataFrame({"time": stamps, "size": 1}))
    assert (events.resolution, events.sizes.tolist()) == (0.001, list(fills))
    assert "only count" in str(events.cleaning)


def test_real_microseconds_in_sweeps_are_kept():
    starts = MS * 1000 + RNG.integers(0, 1000, 3000)
    assert len(read_events(np.r_[starts, starts + 1])) == 6000


@pytest.mark.parametrize(
    ("gaps", "apart"),
    [
        (np.array([3, 3, 3, 6, 3, 4, 3, 3, 3]) * 1000, "3 s"),
        (RNG.geometric(0.5, 400) * 3000, "3 s"),
        (RNG.geometric(0.7, 400) * 500 + RNG.integers(-9, 10, 400), "500 ms"),
    ],
)
def test_snapshots_are_called_so(gaps, apart):
    report = str(read_events(EPOCH_MS + np.cumsum(gaps)).cleaning)
    assert f"snapshots, {apart} apart" in report
    assert "time slices" in report


@pytest.mark.parametrize("tick", [1, 1000, 10_000])
def test_trades_are_not_called_snapshots(tick):
    assert "snapshots" not in str(read_events(MS // tick * tick).cleaning)


@pytest.mark.parametrize(
    ("stray", "message"),
    [("1990-01-01T00:00:00.123", "before the rest.*--start"), ("2099-01-01T00:00:00.123", "after the rest.*--end")],
)
def test_a_stray_stamp_that_makes_a_study_too_long_is_named(stray, message):
    events = read_events(np.r_[MS, pd.Timestamp(stray).value // 10**6])
    with pytest.raises(ValueError, match=f"at most.*{stray}.*{message}"):
        Windows.named(60, None, 2).cut(events)
    with pytest.raises(ValueError, match=r"at most 10,000,000\.$"):
        Windows.named(0.001, None, 2).cut(read_events(MS))
