import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import sliced

import bayeshawkes as bh
from bayeshawkes.analysis.activity.result import activity, activity_table
from bayeshawkes.model.driven.paths import driven_path

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
DAY, SESSION = 86400.0, 23400.0


@pytest.fixture(scope="module")
def events():
    return driven_path({"tau0": 5}, 40 * SESSION, seed=1).events


def with_nights(times, days):
    opens = DAY * np.arange(days)
    return bh.Events(times // SESSION * DAY + times % SESSION, segments=np.c_[opens, opens + SESSION])


def test_closures_are_cut_out(events):
    whole, cut = activity(events).summary(), activity(with_nights(events.times, 40)).summary()
    pd.testing.assert_frame_equal(cut, whole, rtol=2e-3)


def test_a_poisson_process_is_flat_at_twice_its_rate():
    found = activity(bh.Events(np.sort(np.random.default_rng(0).uniform(0, 2e6, 200_000)), 0, 2e6))
    assert abs(found.beta1) < 3 * found.errors["beta1"] < 0.03
    assert abs(found.beta2) < 3 * found.errors["beta2"] < 0.3
    assert found.spectrum.loc[0.01:, "power"].to_numpy() == pytest.approx(0.2, rel=0.06)


def test_the_tail_of_pareto_counts():
    rng = np.random.default_rng(1)
    counts = (10 * (1 + rng.pareto(2.5, 20_000))).round().astype(int)
    times = np.sort(np.repeat(np.arange(20_000), counts) + rng.random(counts.sum()))
    found = activity(bh.Events(times, 0, 20_000), window=1)
    assert found.tail_exponent == pytest.approx(3.5, abs=3 * found.errors["tail_exponent"])
    assert 0.07 < found.errors["tail_exponent"] < 0.15


def test_removal_leaves_a_poisson_process():
    rng = np.random.default_rng(2)
    times = np.sort(rng.uniform(0, 40 * SESSION, 600_000))
    rate = (1 + 2 * (2 * (times % SESSION) / SESSION - 1) ** 2) / 3 * 3 ** (times / times[-1] - 1)
    events = with_nights(times[rng.random(len(times)) < rate], 40)
    raw, removed = activity(events), activity(events, remove=["trend", "daily"])
    assert float(removed.notes[0].split()[7]) == pytest.approx(3, rel=0.04)
    assert raw.beta2 > 5 * raw.errors["beta2"]
    assert abs(removed.beta2) < 3 * removed.errors["beta2"]

    def dispersion(result):
        counts = np.concatenate(result._counts.blocks)
        return counts.var() / counts.mean()

    assert dispersion(removed) == pytest.approx(1, abs=0.12)
    assert min(dispersion(activity(events, remove=one)) for one in ("trend", "daily")) > 5


def test_removal_keeps_tau0_on_a_coarse_clock(events):
    assert activity(sliced(events, 1.0), remove="daily").tau0 == pytest.approx(activity(events).tau0, rel=0.02)


def test_the_curves_of_the_model_follow_its_own_events():
    params = {"tau0": 2.0, "sigma": 0.06, "gamma": 2.5, "eps": 0.4}
    found = activity(sliced(driven_path(params, 2e6, seed=3).events, 1.0), params=params)
    gaps, counts, spectrum = found.gaps, found.counts, found.spectrum.loc[1e-3:0.05]
    for column in ("density", "eq4", "model", "hidden"):
        assert gaps[column] @ (gaps["upper"] - gaps["lower"]) == pytest.approx(1, abs=1e-3)
    assert counts["windows"].sum() == 2e6 // 600
    for table in (gaps.query("gaps > 100"), counts.query("windows > 100")):
        assert np.all(abs(table["density"] - table["model"]) < 4 * table["error"])
    for column in ("model", "exact"):
        assert spectrum[column].to_numpy() == pytest.approx(spectrum["power"].to_numpy(), rel=0.15)


def test_a_short_record_says_what_it_cannot_give(events):
    table = activity(events.window(0, 3600)).summary()
    assert list(table.index[table["value"].isna()]) == ["beta2", "crossover", "tail_exponent"]
    assert "too short" in table.loc["beta2", "note"]
    assert "200 windows" in table.loc["tail_exponent", "note"]
    assert "too coarse" in activity(sliced(events, 60.0)).estimates["beta1"].note


@settings(deadline=None, max_examples=40, derandomize=True)
@given(
    st.sampled_from([0, 1, 2, 49, 50, 51, 2000]),
    st.floats(-3, 6),
    st.sampled_from([0, 1e-3, 1, 60]),
    st.sampled_from(["random", "regular", "bunched"]),
)
def test_any_record_gives_a_number_with_an_error_or_a_reason(count, power, tick, kind):
    places = np.arange(count) / max(count, 1) if kind == "regular" else np.sort(np.random.default_rng(0).random(count))
    found = activity(bh.Events(places * 10**power / (1e3 if kind == "bunched" else 1), 0, 10**power, resolution=tick))
    for value, error, note in found.estimates.values():
        assert note if np.isnan(value) else np.isfinite(value) and 0 <= error < np.inf
    assert found.gaps["gaps"].sum() == max(count - 1, 0)
    if count < 50:
        assert found.spectrum["model"].isna().all()
        assert found.counts["model"].isna().all()


def test_the_result_cannot_be_changed(events):
    found = activity(events)
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.events = 1
    with pytest.raises(TypeError, match="read-only"):
        found.estimates["tau0"] = None
    counts = found.counts
    counts["windows"] = 0
    assert found.counts["windows"].sum() == 40 * 39
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)


def test_the_table_averages_what_there_is(events):
    hour, whole = activity(events.window(0, 3600)), activity(events)
    table = activity_table({"hour": hour, "whole": events})
    assert list(table.index) == ["hour", "whole", "Average"]
    assert table.loc["Average", "tau0"] == pytest.approx((hour.tau0 + whole.tau0) / 2)
    assert table.loc["Average", "tau0_error"] >= 0.999 * abs(hour.tau0 - whole.tau0) / 2
    assert list(table.loc["Average", ["beta2", "beta2_error"]]) == pytest.approx([whole.beta2, whole.errors["beta2"]])
    with pytest.raises(ValueError, match="day: Removing the daily cycle needs 3 days"):
        activity_table({"day": events.window(0, SESSION)}, remove="daily")


@pytest.mark.parametrize(
    "bad",
    [{"window": 0}, {"tail_share": 1}, {"high_band": (1, 0.1)}, {"low_band": (1e-4, 1)}, {"remove": "x"}, {"seed": -1}],
)
def test_bad_options_are_named(events, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        activity(events, **bad)
