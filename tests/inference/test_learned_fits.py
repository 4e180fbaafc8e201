"""Fits with the default baseline. `checks/test_markets.py` measures their coverage over many seeds."""

from dataclasses import replace

import numpy as np
import pytest
from markets import MARKETS
from scipy.stats import chi2
from support import differences, sliced

import bayeshawkes as bh
from bayeshawkes.inference.graphs import likelihood_density, posterior_density
from bayeshawkes.inference.heterogeneity import between_sd

EXP1, EXP2, EXP3 = (bh.Hawkes(bh.ExponentialSum(k)) for k in (1, 2, 3))
MODELS = {
    "exp2": EXP2,
    "pl15": bh.Hawkes(bh.PowerLaw(15)),
    "driven": bh.DrivenPoisson(),
    "types": replace(EXP2, types=True),
    "pooled": bh.Pooled(EXP2, 600),
    "seasonal": replace(EXP2, seasonal=True),
    "pairs": replace(EXP2, types=True, timescales="pair"),
}


def interval(result, prob=0.9):
    return result.summary(prob).loc["n", ["lower", "upper"]].to_numpy(float)


@pytest.fixture(scope="module")
def opening():
    return bh.sample(EXP2, MARKETS["opening hour"].events(50), seed=1)


@pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS))
def test_the_compiled_marginal_likelihood_and_its_gradient(model):
    process = model.bind(MARKETS["drifting hour"].by_side(51).window(end=1200))
    fit, density, rng = bh.fit_mle(model, process.events), likelihood_density(process), np.random.default_rng(0)
    values = process.started(process.own(fit.params))
    values |= {name: values[name] + 0.2 for name in ("branching", "tau", "drift") if name in values}
    values = process.space.values(process.space.locate(values)) | {"innovations": rng.normal(size=process.latent.shape)}
    point = np.concatenate([np.ravel(x) for x in values.values()])
    # The driven model's graph runs on a coarse grid.
    assert density(point)[0] == pytest.approx(process.marginal(values), abs=1 if model.name == "driven" else 1e-7)
    expected = differences(lambda x: density(x)[0], point, 1e-7)
    np.testing.assert_allclose(density(point)[1], expected, rtol=1e-3, atol=1e-3)
    assert fit.loglik > process.marginal(values)
    assert np.isfinite(bh.loglik(fit.resolved, fit.events, fit.params))


def test_the_posteriors_gradient(opening):
    density = posterior_density(opening.process)
    point = 0.3 * np.random.default_rng(0).normal(size=density.size)
    np.testing.assert_allclose(density(point)[1], differences(lambda x: density(x)[0], point), rtol=1e-4, atol=1e-4)


def test_an_opening_hour_is_not_read_as_excitation(opening):
    assert opening.converged
    assert min(opening.convergence.ess_tail.values()) >= 400
    assert opening.convergence.reached_max_treedepth == opening.idata.sample_stats["reached_max_treedepth"].sum()
    for result in (opening, opening.mle):
        assert 0.2 < interval(result)[0] < 0.33
        assert 0.27 < interval(result)[1] < 0.55
    assert bh.fit_mle(replace(EXP2, baseline=bh.ConstantBaseline()), opening.events).params["n"] > 0.7
    knots = np.array(opening.resolved.baseline.knots)
    np.testing.assert_allclose(opening.params["mu"], 0.56 * (0.6 + 2.4 * np.exp(-knots / 600)), rtol=0.3)


def test_the_flat_map_is_the_mle(opening):
    flat = bh.fit_map(EXP2, opening.events, flat=True)
    assert flat.loglik == pytest.approx(opening.mle.loglik, abs=1e-4)
    assert flat.params["n"] == pytest.approx(opening.mle.params["n"], abs=1e-3)
    assert bh.fit_map(EXP2, opening.events).loglik == pytest.approx(opening.mle.loglik, abs=4)


def test_aic_counts_the_sizes_and_the_features_and_not_the_knots():
    fit = bh.fit_mle(EXP1, MARKETS["auction"].events(32))
    assert fit.n_parameters == 3 + 2 + 3
    assert fit.features["kind"].tolist() == ["auction"]
    assert f"an auction at {fit.features['time'][0]:.0f} s" in repr(fit)
    assert "auction" in [text.get_text() for text in bh.plot_baseline(fit).get_legend().get_texts()]


def test_the_interval_ends_where_a_fit_with_that_n_has_lost_its_share():
    events = MARKETS["steady hour"].events(52)
    fit = bh.fit_mle(EXP2, events)
    for n in interval(fit):
        held = bh.fit_mle(replace(EXP2, fixed={"n": n}), events)
        assert fit.loglik - held.loglik == pytest.approx(chi2.ppf(0.9, 1) / 2, abs=0.2)
        assert held.profile is None
    assert np.diff(interval(fit, 0.5)) < np.diff(interval(fit)) < np.diff(interval(fit, 0.99))


def test_the_interval_is_wide_where_drift_and_slow_excitation_cannot_be_told_apart():
    lower, upper = interval(bh.fit_mle(EXP3, MARKETS["slower day"].events(53)))
    assert lower < 0.6 < 0.67 < upper


@pytest.mark.parametrize("market", ["stray trade, 10 min", "halt, 10 min", "auction", "forty records", "news day"])
def test_an_accident_leaves_n_as_it_is(market):
    fit = bh.fit_mle(EXP1, MARKETS[market].events(54))
    assert fit.params["n"] == pytest.approx(MARKETS[market].n, abs=0.05)
    assert bh.residual_tests(fit).loc["ks", "p_value"] > 0.01


def test_a_drift_that_buys_and_sells_share_is_not_excitation_between_them():
    fit = bh.fit_mle(replace(EXP1, types=True), MARKETS["drifting day"].by_side(55))
    np.testing.assert_allclose(fit.params["excitation"], [[0.3, 0.1], [0.1, 0.3]], atol=0.03)
    assert fit.params["drift"][0] > 5 * fit.params["drift"][1]
    assert fit.params["mu"].shape == (2, len(fit.resolved.baseline.knots))


def test_loo_does_not_decide_between_drift_and_excitation():
    events = MARKETS["steady hour"].events(56)
    table = bh.compare({model.name: bh.sample(model, events, seed=1, draws=200, retries=0) for model in (EXP1, EXP2)})
    assert table["aic"].is_monotonic_increasing
    assert table.index[0] == "exp2"
    assert table["learned"].all()
    assert table["elpd_loo"].notna().all()


def test_positions_are_sampled_beside_a_learned_baseline():
    exact = bh.simulate(EXP2, {"mu": 0.1, "branching": [0.37, 0.3], "tau": [0.05, 5]}, 3000, seed=3)
    post = bh.sample(EXP2, sliced(exact, 0.1), seed=1, draws=300, retries=0)
    lower, upper = post.summary(0.99).loc["tau[0]", ["lower", "upper"]]
    assert lower < 0.05 < upper
    assert post.params["tau"][0] < post.spread.params["tau"][0]


def test_saving_keeps_the_profile_the_features_and_the_checks(opening, tmp_path):
    for result in (opening, bh.fit_mle(EXP2, MARKETS["auction"].events(32))):
        bh.save(result, tmp_path / "saved.nc")
        loaded = bh.load(tmp_path / "saved.nc")
        assert loaded.summary().equals(result.summary())
        assert (loaded.resolved, loaded.aic, repr(loaded)) == (result.resolved, result.aic, repr(result))


def test_the_spread_between_windows_is_without_their_noise():
    rng, variances = np.random.default_rng(0), np.full(12, 0.05**2)
    for truth in (0.0, 0.1):
        found = np.array([between_sd(rng.normal(0.5, np.hypot(truth, 0.05), 12), variances) for _ in range(200)])
        assert np.median(found[:, 0]) == pytest.approx(truth, abs=0.01)
        assert np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) > 0.85


def test_a_pooled_fit_does_not_report_noise_as_variation():
    model = bh.Pooled(replace(EXP1, baseline=bh.ConstantBaseline()), 300)
    fits = [bh.fit_mle(model, bh.simulate(EXP1, {"mu": 0.3, "n": 0.5, "tau": 1}, 3600, seed=x)) for x in range(7)]
    assert np.median([np.std(fit.params["window_n"]) for fit in fits]) > 0.06
    assert np.median([fit.params["n_spread"] for fit in fits]) < 0.03
