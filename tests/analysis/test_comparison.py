from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import arviz as az
import numpy as np
import pytest
import xarray as xr
from scipy.special import logsumexp
from support import EXP2, PAPER, hawkes

import bayeshawkes as bh
from bayeshawkes.analysis import comparison, loo


@pytest.fixture(scope="module")
def small():
    events = bh.simulate(EXP2, PAPER, 1200, seed=5)
    return {name: bh.sample(hawkes(name), events, seed=1, log_likelihood=True) for name in ("exp1", "exp2")}


@pytest.mark.parametrize("most_kept", [loo.MOST_KEPT, 8000], ids=["one pass", "many passes"])
def test_streaming_loo_matches_arviz(small, monkeypatch, most_kept):
    monkeypatch.setattr(loo, "MOST_KEPT", most_kept)
    ours, theirs = bh.loo(small["exp1"]), az.loo(small["exp1"].idata, pointwise=True)
    assert (ours.elpd, ours.se, ours.p) == pytest.approx((theirs.elpd, theirs.se, theirs.p), abs=0.02)
    np.testing.assert_allclose(ours.elpd_i, theirs.elpd_i, atol=0.005)
    smoothed = ours.pareto_k.values != 0
    assert smoothed.sum() > 2
    np.testing.assert_allclose(ours.pareto_k[smoothed], theirs.pareto_k[smoothed], atol=0.1)
    assert theirs.pareto_k[~smoothed].max() < 0.4
    assert "elpd_loo" in str(ours)


def test_the_table_matches_arviz_and_picks_the_truth(small):
    table = bh.compare(small)
    theirs = az.compare({name: post.idata for name, post in small.items()}, round_to="none")
    assert list(table.index) == list(theirs.index) == ["exp2", "exp1"]
    np.testing.assert_allclose(table[["elpd_loo", "dse_loo", "w_loo"]], theirs[["elpd", "dse", "weight"]], atol=0.03)
    assert table["w_aic"].iloc[1] / table["w_aic"].iloc[0] == pytest.approx(np.exp(-table["d_aic"].iloc[1] / 2))


def test_fits_and_posteriors_mix_but_different_events_do_not(small, posterior):
    table = bh.compare({"draws": small["exp1"], "point": small["exp2"].mle})
    assert list(table.index) == ["point", "draws"]
    assert table["elpd_loo"].isna().tolist() == [True, False]
    with pytest.raises(ValueError, match="different events"):
        bh.compare({"one": small["exp2"], "other": posterior})
    with pytest.raises(TypeError, match="needs posterior draws"):
        bh.loo(posterior.mle)


def test_leave_future_out_matches_refitting_block_by_block(small):
    events = small["exp2"].events
    model, score = EXP2.resolve(events), bh.lfo(small["exp2"], train=0.3)
    edges, expected = np.linspace(score.min_observations, len(events), 7).astype(int), 0.0
    for first, last in pairwise(edges):
        draws = bh.sample(model, bh.Events(events.times[:first], 0, events.times[first - 1]), seed=1).draws()
        blocks = [trace.terms[first:last].sum() for trace in model.bind(events).traces(draws)]
        expected += logsumexp(blocks) - np.log(len(blocks))
    assert score.elpd == pytest.approx(expected, abs=0.5)
    assert bh.compare(small, lfo=True).loc["exp1", "d_lfo"] > 0


@pytest.mark.parametrize("count", [1000, 1_000_000])
def test_stacking_finds_the_best_mixture_of_any_number_of_events(count):
    x = np.random.default_rng(0).normal(size=count)
    terms = {mean: xr.DataArray(-((x - mean) ** 2) / 2) for mean in (0.6, -0.5, 1.0)}
    weights = comparison._stacking({mean: SimpleNamespace(elpd_i=y) for mean, y in terms.items()}).to_numpy()
    densities = np.exp(list(terms.values()))
    assert weights == pytest.approx([0.45, 0.55, 0], abs=2 / count**0.5 + 0.005)
    # At the maximum, the score has the same slope in every weight that is above zero.
    assert (densities / (weights @ densities)).mean(axis=1)[:2] == pytest.approx([1, 1], abs=1e-4)


def test_a_stuck_chain_makes_loo_unreliable_and_not_an_error(small):
    idata = small["exp1"].idata.copy(deep=True)
    idata.posterior["mu"].values[0] = 1e-3
    for name in ("n", "branching", "tau"):
        idata.posterior[name].values[0] = idata.posterior[name].values[0, 0]
    score = bh.loo(replace(small["exp1"], idata=idata))
    assert np.isfinite(score.elpd)
    assert score.warning
    assert score.pareto_k.max() == np.inf
