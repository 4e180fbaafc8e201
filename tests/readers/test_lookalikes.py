"""Files that could pass for clean trades and would give a wrong fit."""

import numpy as np
import pandas as pd
import pytest

from bayeshawkes.readers import read_events

SECONDS = np.sort(np.random.default_rng(0).integers(0, 900, 600)).astype(float)


def test_one_finer_stamp_does_not_turn_a_coarse_clock_into_a_fine_one():
    stamps = SECONDS + 0.123 * (np.arange(600) == 300)
    with pytest.raises(ValueError, match=r"two clocks.*--resolution"):
        read_events(stamps)
    assert read_events(stamps, resolution=1).same_as(read_events(SECONDS))


def test_a_spreadsheets_fractions_of_a_day(tmp_path):
    path = tmp_path / "trades.csv"
    pd.DataFrame({"Date": "2024-03-05", "Time": (36_000 + SECONDS) / 86400}).to_csv(path, index=False)
    with pytest.raises(ValueError, match="fractions of a day"):
        read_events(path)
    events = read_events(path, unit="excel")
    assert events.same_as(read_events(SECONDS))
    assert events.origin == pd.Timestamp("2024-03-05 10:00") + pd.Timedelta(seconds=SECONDS[0])


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_times_of_day_that_pass_midnight(tmp_path, order):
    path = tmp_path / "trades_2024-03-05.csv"
    stamps = pd.Timestamp("2024-03-05 23:55") + pd.to_timedelta(SECONDS[::order], unit="s")
    pd.DataFrame({"time": stamps.strftime("%H:%M:%S"), "price": 1}).to_csv(path, index=False)
    with pytest.raises(ValueError, match="pass midnight"):
        read_events(path)


def test_price_bars():
    bars = pd.DataFrame({"Time": pd.date_range("2024-03-05", periods=50, freq="min")})
    with pytest.raises(ValueError, match="price bars"):
        read_events(bars.assign(Open=1, High=2, Low=0.5, Close=1.5))
