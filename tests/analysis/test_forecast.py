import numpy as np
import pandas as pd
import pytest
from support import BY_SIDE, EXP2, PAPER, SIDES, hawkes

import bayeshawkes as bh

ONE = {"mu": 0.2, "branching": [0.7], "tau": [10.0]}


def known(model, events, params):
    """A fit at these parameters."""
    process = model.for_params(params).bind(events)
    return bh.Fit(model, process, "mle", process.report(process.values(params)), {}, pd.DataFrame(), 0.0)


def test_after_a_burst_the_intensity_relaxes_as_theory_says():
    events = bh.Events(np.append(np.arange(1, 900, 3.0), np.linspace(995, 999.9, 40)), 0, 1000)
    ahead = bh.forecast(known(hawkes("exp1"), events, ONE), 100, paths=4000)
    now, mean, pace = bh.intensity(hawkes("exp1"), events, ONE, 1000), 0.2 / 0.3, 0.3 / 10
    np.testing.assert_allclose(ahead.intensity.mean(0), mean + (now - mean) * np.exp(-pace * ahead.lags), rtol=0.03)
    assert ahead.counts.mean() == pytest.approx(100 * mean + (now - mean) * -np.expm1(-100 * pace) / pace, rel=0.015)
    assert np.mean(ahead.waits > 0.5) == pytest.approx(np.exp(-0.1 - (now - 0.2) * 10 * -np.expm1(-0.05)), abs=0.025)
    assert ahead.counts[:100].tolist() == list(map(len, ahead.paths))
    assert ahead.bands()["count_upper"].is_monotonic_increasing


def test_each_path_has_its_own_intensity_under_a_negative_term():
    model, params = hawkes("hbb15"), {"mu": 0.5, "n": 0.7, "epsilon": 0.4, "tau0": 0.3}
    events = bh.Events([50, 99.9, 99.99], 0, 100)
    ahead = bh.forecast(known(model, events, params), 20, paths=5)
    for path, intensity in zip(ahead.paths, ahead.intensity, strict=True):
        whole = bh.Events(np.append(events.times, 100 + path), 0, 120)
        np.testing.assert_allclose(intensity, bh.intensity(model, whole, params, 100 + ahead.lags), rtol=1e-9)


def test_the_wait_is_known_past_a_short_horizon():
    events = bh.Events([1.0, 2.0], 0, 1000)
    ahead = bh.forecast(known(hawkes("exp1"), events, ONE), "0.1s")
    assert ahead.summary().loc["wait (s)", "mean"] == pytest.approx(5, rel=0.08)


def test_an_explosive_forecast_stops_and_says_so():
    events = bh.Events(np.arange(1.0, 100), 0, 100)
    ahead = bh.forecast(known(hawkes("exp1"), events, {"mu": 1, "branching": 3, "tau": 1}), 60, paths=20)
    assert ahead.exploded.all()
    assert "exploded" in repr(ahead)
    assert ahead.summary().loc["count", "lower"] == np.inf


def test_a_daily_baseline_goes_on_with_the_clock_at_its_last_level():
    model = hawkes("exp1", bh.DailyBaseline([0, 12, 24], days_per_level=1))
    params = {"mu": [0.0, 0.1, 0.0], "level": [1, 0.5], "branching": 0, "tau": 1}
    events = bh.simulate(model, params, 2.25 * 86400 - 43200, seed=1, origin=pd.Timestamp("2024-01-01"))
    fit, longer = known(model, events, params), events._replace(segments=[[0, 3.5 * 86400]])
    assert bh.forecast(fit, "3h", paths=3).intensity[0, [0, -1]] == pytest.approx([0.025, 0.0125])
    assert bh.forecast(fit, "6h", paths=3, events=longer).intensity[0, [0, -1]] == pytest.approx([0.05, 0.025])


DRIVEN = {"tau0": 3, "sigma": 0.3, "gamma": 1.5, "eps": 0.5}
CASES = {
    "plain": (EXP2, PAPER),
    "types": (BY_SIDE, SIDES),
    "marks and seasons": (
        hawkes("exp1", marks=True, seasonal=[0, 6, 24]),
        ONE | {"branching": 0.5, "size_exponent": 0.7, "season": [[1, 1.5, 0.2]]},
    ),
    "pooled": (bh.Pooled(hawkes("exp1"), "6h"), ONE | {"window_branching": [[0.2], [0.8], [0.5], [0.7]]}),
    "driven": (bh.DrivenPoisson(), DRIVEN),
}


@pytest.mark.parametrize("case", CASES)
def test_80_percent_intervals_cover_80_percent(case, monkeypatch):
    """At the true parameters. A path's rank among futures from the right state is uniform."""
    from bayeshawkes.analysis import refitting

    model, params = CASES[case]
    events = bh.simulate(model, params, 86400, seed=2)
    monkeypatch.setattr(refitting, "fit_mle", lambda *_: known(model, events, params))
    monkeypatch.setattr(bh.Events, "window", lambda self, end: self)
    scores = bh.backtest(model, events, 40, train=0.05, refits=1, origins=1000, paths=50).scores
    assert scores.loc["model", "coverage"] == pytest.approx(0.8, abs=0.04)
    assert scores.loc["model", "skill"] > 3 * scores.loc["model", "skill_se"]
    assert scores.loc["poisson", "coverage"] < 0.7


@pytest.mark.parametrize(
    "model", [hawkes("exp2"), pytest.param(bh.DrivenPoisson(), marks=pytest.mark.long)], ids=["hawkes", "driven"]
)
def test_a_backtest_sees_nothing_of_the_future(model):
    events = bh.simulate(EXP2, PAPER | {"mu": 0.01}, 4 * 86400, seed=1, origin=pd.Timestamp("2024-01-01"))
    cut = events.times[-300]
    altered = events._replace(times=np.append(events.times[:-300], np.linspace(cut, cut + 60, 300)))
    first, second = (
        bh.backtest(model, x, "10min", refits=1, origins=30, paths=40).forecasts for x in (events, altered)
    )
    # One stream of random numbers serves the origins in turn, so the earlier forecasts are the very same.
    pd.testing.assert_frame_equal(first[first.index < cut - 600], second[second.index < cut - 600])
    assert first["median"].mean() == pytest.approx(first["observed"].mean(), rel=0.5)


def test_a_posterior_forecast_is_reproducible_and_checks_its_input(posterior):
    ahead = bh.forecast(posterior, horizon=60)
    assert ahead.counts.shape == (2000,)
    assert np.ptp(ahead.intensity[:, 0]) > 0
    np.testing.assert_array_equal(ahead.counts, bh.forecast(posterior, "1min").counts)
    for options, cause in [
        ({"horizon": -1}, "length"),
        ({"horizon": 1e9}, "shorten"),
        ({"horizon": 1, "paths": 0}, "paths"),
    ]:
        with pytest.raises(ValueError, match=cause):
            bh.forecast(posterior, **options)
    with pytest.raises(ValueError, match="go on from"):
        bh.forecast(posterior, 60, events=posterior.events.window(100))


def test_attribution_equals_the_sum_over_parents():
    events = bh.simulate(BY_SIDE, SIDES, 1500, seed=1)
    lags = events.times[:, None, None] - events.times[:, None]
    heights = np.array(SIDES["branching"])[events.types, events.types[:, None]] / SIDES["tau"]
    effects = np.where(lags > 0, heights * np.exp(-abs(lags) / SIDES["tau"]), 0)
    baseline = np.array(SIDES["mu"])[events.types]
    by_source = [effects[:, events.types == kind].sum((1, 2)) for kind in (0, 1)]
    for by, parts in {"term": effects.sum(1).T, "source": by_source}.items():
        expected = np.column_stack([baseline, *parts])
        found = bh.attribution(known(BY_SIDE, events, SIDES), by=by)
        np.testing.assert_allclose(found, expected / expected.sum(1, keepdims=True), atol=1e-12)


def test_the_exogenous_events_add_up_to_the_baseline(posterior):
    fit = posterior.mle
    assert bh.attribution(fit)["exogenous"].sum() == pytest.approx(fit.params["mu"] * fit.events.duration, rel=1e-5)
    assert bh.attribution(posterior).columns.tolist() == ["exogenous", "term 0", "term 1"]
