"""Fits to a true process that was stamped and merged, and to rows of several types that share their stamps."""

import json

import numpy as np
import pandas as pd
import pytest

import bayeshawkes as bh
from bayeshawkes.studies.plan import fingerprint

EXP2 = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline())
BY_TYPE = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline(), types=True)


def stamped(sides):
    rng = np.random.default_rng(11)
    times = bh.simulate(EXP2, {"mu": 0.22, "branching": [0.39, 0.33], "tau": [0.002, 2.0]}, 14_400, seed=rng).times
    rows = pd.DataFrame({"time": pd.to_datetime((times * 1000).astype(int), unit="ms")})
    return rows.assign(side=rng.choice(["buy", "sell"], len(rows))) if sides else rows


@pytest.fixture(scope="module")
def fit():
    return bh.fit_mle(EXP2, bh.read_events(stamped(sides=False)))


@pytest.mark.parametrize(("model", "sides"), [(EXP2, False), (EXP2, True), (BY_TYPE, True)])
def test_the_true_kernel_is_found_and_passes(model, sides):
    fit = bh.fit_mle(model, bh.read_events(stamped(sides)))
    assert fit.params["tau"][0] == pytest.approx(0.002, rel=0.1)
    assert fit.params["n"] == pytest.approx(1 - bh.attribution(fit)["exogenous"].mean(), abs=0.005)
    assert bh.residual_tests(fit).loc["ks", "p_value"] > 0.01
    assert 0.25 < fit.summary().loc["n_clock", "estimate"] < 0.4


def test_a_merged_fit_round_trips(fit, tmp_path):
    bh.save(fit, tmp_path / "fit.nc")
    again = bh.load(tmp_path / "fit.nc")
    assert bh.loglik(again.model, again.events, again.params) == pytest.approx(fit.loglik, abs=1e-6)
    assert len(bh.simulate(EXP2, again.params, like=again.events, seed=0)) == pytest.approx(len(fit.events), rel=0.1)
    assert bh.simulate(EXP2, again.params, 100, seed=0).merging is None
    assert "dead time" in bh.priors(EXP2, fit.events).loc["n_dead", "prior"]


def test_a_forecast_has_one_event_to_a_tick(fit):
    ticks = [(fit.events.end + path) // 0.001 for path in bh.forecast(fit, 60, paths=100).paths]
    assert min(np.diff(path).min() for path in ticks) == 1


def test_positions_are_not_sampled_in_dead_time(fit):
    with pytest.raises(ValueError, match="--ties spread"):
        bh.sample(EXP2, fit.events, positions=True)


def test_equal_stamps_do_not_excite_each_other():
    """Two Poisson streams, where a third of the cancellations are replaced under the same stamp."""
    rng = np.random.default_rng(5)
    cancels, orders = rng.integers(0, 3000 * 10**9, (2, 3000))
    stamps, kinds = np.r_[cancels, orders, cancels[:1000]], np.repeat(["a", "b"], [3000, 4000])
    rows = pd.DataFrame({"time": pd.to_datetime(stamps, unit="ns"), "kind": kinds})
    fit, shuffled = (
        bh.fit_mle(BY_TYPE, bh.read_events(x, by="kind")) for x in (rows, rows.sample(frac=1, random_state=0))
    )
    assert fit.loglik == shuffled.loglik
    assert fit.params["branching"][..., fit.params["tau"] < 0.1].sum() < 0.02
    assert fit.loglik < 3000 * (np.log(1) - 1) + 4000 * (np.log(4 / 3) - 1) + 15


def test_a_study_that_began_without_dead_time_goes_on_without_it(fit, tmp_path):
    options = {"kernels": {"exp2": EXP2}, "window": "2h", "workers": 1, "progress": False}
    before = fit.events._replace(merging=None)
    expected = bh.study(before, out=tmp_path, **options).fits["loglik"].tolist()
    about = json.loads((tmp_path / "study.json").read_text())
    del about["instruments"][""]["dead_time"]
    (tmp_path / "study.json").write_text(json.dumps(about))
    (tmp_path / "fits.parquet").unlink()
    assert fingerprint(fit.events) != fingerprint(before)
    assert bh.study(fit.events, out=tmp_path, **options).fits["loglik"].tolist() == expected
    assert (bh.study(fit.events, **options).fits["loglik"] > expected).all()
