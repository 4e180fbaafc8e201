"""Types, marks, seasons and pooling through fitting, sampling, comparing, saving and studies."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support import BY_SIDE, EXP2, PAPER, SIDES, hawkes

import bayeshawkes as bh
from bayeshawkes.analysis.findings import findings

STEADY = bh.ConstantBaseline()


def recovered(post, truth):
    assert post.converged
    for name, value in truth.items():
        lower, upper = np.quantile(post.draws()[name], [0.001, 0.999], axis=0)
        assert np.all((lower < value) & (value < upper)), name


def survives_saving(post, path):
    bh.save(post, path / "fit.nc")
    loaded = bh.load(path / "fit.nc")
    assert (loaded.model, loaded.resolved) == (post.model, post.resolved)
    pd.testing.assert_frame_equal(loaded.summary(), post.summary())
    assert bh.loglik(loaded.resolved, loaded.events, loaded.mle.params) == pytest.approx(post.loglik)


def everything_else_works(post):
    assert post.loglik >= bh.fit_map(post.model, post.events).loglik > post.loglik - post.n_parameters
    assert set(bh.priors(post.model, post.events).index) <= set(post.summary().index)
    assert 0.005 < bh.predictive_check(post, draws=40).loc["count", "p"] < 0.995
    assert bh.forecast(post, 60, paths=100).counts.mean() > 1
    np.testing.assert_allclose(bh.attribution(post, draws=2).sum(axis=1), 1)


def test_buys_and_sells(tmp_path):
    events = bh.simulate(BY_SIDE, SIDES, 7000, seed=1)
    sided = bh.Events(events.times, 0, 7000, sides=1 - 2 * events.types)
    post = bh.sample(hawkes("exp2", types=True), sided, seed=1)
    recovered(post, SIDES | {"n": np.linalg.eigvals(np.sum(SIDES["branching"], -1)).max()})
    found = bh.excitation(post)
    assert found.matrix.loc["buy", "sell"] == np.median(
        post.idata.posterior["excitation"].sel(source="buy", target="sell")
    )
    assert found.cross_test["p_value"] < 0.001
    assert bh.type_tests(post)["rejected"].max() < 0.5
    with pytest.raises(ValueError, match="same types"):
        bh.compare({"types": post, "plain": bh.fit_mle(EXP2, events)})
    survives_saving(post, tmp_path)
    everything_else_works(post)


def test_the_test_of_cross_terms_holds_its_level():
    apart = SIDES | {"branching": np.eye(2)[..., None] * PAPER["branching"]}
    fits = (bh.fit_mle(BY_SIDE, bh.simulate(BY_SIDE, apart, 5000, seed=seed)) for seed in range(20))
    assert sum(bh.excitation(fit).cross_test["p_value"] < 0.05 for fit in fits) <= 2


def test_timescales_per_pair():
    model = hawkes("exp1", types=True, timescales="pair")
    truth = {"mu": [0.1, 0.1], "excitation": [[0.4, 0.3], [0.2, 0.4]], "tau": [[[0.1], [2]], [[10], [0.5]]]}
    events = bh.simulate(model, truth, 7000, seed=1)
    fit = bh.fit_mle(model, events)
    for name, value in truth.items():
        assert np.all(abs(fit.params[name] - value) < 3.5 * fit.errors[name])
    assert fit.n_parameters == 10
    assert bh.compare({"pair": fit, "shared": bh.fit_mle(hawkes("exp1", types=True), events)}).index[0] == "pair"


def test_marks_and_seasons(tmp_path):
    model = hawkes("exp2", STEADY, marks=True, seasonal=[0, 1, 2])
    truth = PAPER | {"size_exponent": 0.5, "season": [[1, 1, 1], [1.5, 0.5, 1.5]]}
    events = bh.simulate(model, truth, 7200, seed=1)
    post = bh.sample(model, events, seed=1)
    recovered(post, {name: truth[name] for name in ("size_exponent", "branching", "tau")})
    slow = bh.seasonal_profile(post).loc["term 1", "median"]
    assert slow[1] < 0.7 * min(slow[0], slow[2])
    assert post.n_parameters == 10
    assert bh.compare({"plain": bh.sample(EXP2, events, seed=1), "extended": post}).index[0] == "extended"
    assert "size to the power" in " ".join(findings(post))
    survives_saving(post, tmp_path)
    everything_else_works(post)


def test_pooled_instruments(tmp_path):
    slow = dict(zip("ABCDE", [0.15, 0.25, 0.35, 0.45, 0.5], strict=True))
    records = {
        k: bh.simulate(EXP2, PAPER | {"mu": 0.1, "branching": [0.37, x]}, 2500, seed=ord(k)) for k, x in slow.items()
    }
    post = bh.sample(bh.Pooled(hawkes("exp2", STEADY), "instrument"), bh.chain_events(records), seed=1)
    recovered(post, {"tau": PAPER["tau"], "window_n": 0.37 + np.array(list(slow.values()))})
    shrunken, alone = bh.pooled_windows(post), bh.pooled_windows(post.mle)
    assert shrunken.index.tolist() == list(slow)
    assert shrunken["tau[0]"].std() < 0.8 * alone["tau[0]"].std()
    assert alone.loc["D", "n"] == pytest.approx(bh.fit_mle(EXP2, records["D"]).params["n"], abs=1e-3)
    survives_saving(post, tmp_path)
    everything_else_works(post)


def test_a_study_takes_every_kind_of_model():
    model = hawkes("exp2", types=("buy", "sell"), marks=True)
    events = bh.simulate(model, SIDES | {"size_exponent": 0.5}, 14400, seed=1)
    others = {"marks": hawkes("exp2", marks=True), "pooled": bh.Pooled(EXP2, "1h"), "driven": bh.DrivenPoisson()}
    with ThreadPoolExecutor(1) as executor:
        study = bh.study(events, "2h", kernels={"exp2": EXP2, **others}, executor=executor)
        typed = bh.study(events, "2h", kernels={"sides": BY_SIDE}, executor=executor)
        with pytest.raises(ValueError, match="all must have types"):
            bh.study(events, "2h", kernels={"sides": BY_SIDE, "exp2": EXP2}, executor=executor)
    assert (study.best, len(study.failures)) == ("marks", 0)
    assert study.series("marks")["size_exponent"].tolist() == pytest.approx([0.5, 0.5], abs=0.12)
    assert typed.fits["excitation[0,1]"].tolist() == pytest.approx([0.19, 0.19], abs=0.12)
    assert (
        typed.tables()["excitation"].loc[("", "sides", "buy", "sell"), "mean"] == typed.fits["excitation[0,1]"].mean()
    )
    assert {"kernels", "timescales", "profile"} <= set(study.tables())


def test_large_trades_may_excite_less():
    model = hawkes("exp2", marks=True)
    events = bh.simulate(model, PAPER | {"size_exponent": -0.5}, 5000, seed=1)
    fit = bh.fit_mle(model, events)
    assert fit.summary().loc["size_exponent", "lower"] < -0.5 < fit.summary().loc["size_exponent", "upper"] < 0
    assert bh.fit_map(model, events, flat=True).loglik == pytest.approx(fit.loglik)


def test_a_forecast_does_not_see_later_sizes():
    model = hawkes("exp2", marks=True)
    events = bh.simulate(model, PAPER | {"size_exponent": 0.5}, 5000, seed=1)
    altered = events._replace(sizes=events.sizes * np.where(events.times > 4500, 1000, 1))
    first, second = (bh.backtest(model, x, 60, refits=1, paths=20).forecasts.loc[:4400] for x in (events, altered))
    pd.testing.assert_frame_equal(first, second)


def test_a_type_with_no_events_changes_nothing():
    events = bh.simulate(BY_SIDE, SIDES, 3000, seed=1)
    fit, wider = (
        bh.fit_mle(hawkes("exp2", types=True), x) for x in (events, events._replace(type_names=("a", "b", "c")))
    )
    assert wider.aic == pytest.approx(fit.aic)


def test_thin_windows_do_not_move_a_pooled_fit():
    events = bh.simulate(BY_SIDE, SIDES, 4 * 3600 + 150, seed=1)
    fit = bh.fit_mle(bh.Pooled(hawkes("exp2", STEADY), "1h"), events)
    windows = bh.pooled_windows(fit)
    assert windows.index[1] == "3600 s"
    assert fit.params["n"] == pytest.approx(np.average(windows["n"], weights=windows["events"]))
