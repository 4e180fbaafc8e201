"""Draws of a user's own PyMC model go through everything that takes a posterior."""

import json
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from support import BY_SIDE, SIDES, hawkes

import bayeshawkes as bh
from bayeshawkes.model.names import model_from

STEADY = bh.ConstantBaseline()


def tree(**groups):
    """From arrays by chain and draw."""

    def group(arrays):
        return xr.Dataset(
            {k: (("chain", "draw", *(f"{k}_{i}" for i in range(x.ndim - 2))), x) for k, x in arrays.items()}
        )

    return xr.DataTree.from_dict({name: group(arrays) for name, arrays in groups.items()})


def around(seed=0, **values):
    rng = np.random.default_rng(seed)
    return {name: np.array(x) * rng.lognormal(0, 0.01, (2, 400, *np.shape(x))) for name, x in values.items()}


@pytest.fixture(scope="module")
def outside(posterior):
    """The terms under other names and in the other order, beside a variable of the user's."""
    known = {name: x.values for name, x in posterior.idata.posterior.data_vars.items()}
    own = {"rate": known["mu"], "weights": known["branching"][..., ::-1], "scales": known["tau"][..., ::-1]}
    prior = around(rate=1.0, weights=[0.5, 0.5], scales=[1.0, 2.0])
    idata = tree(posterior=own | {"half_life": np.log(2) * known["tau"][..., 0]}, prior=prior)
    return bh.from_pymc(posterior.events, idata, mu="rate", branching="weights", tau="scales")


def test_the_summary_has_the_users_variables_and_n(outside, posterior):
    summary = outside.summary()
    assert list(summary.index[:7]) == ["rate", "weights[0]", "weights[1]", "scales[0]", "scales[1]", "half_life", "n"]
    np.testing.assert_allclose(*(x.loc["n", ["median", "r_hat"]].astype(float) for x in (summary, posterior.summary())))
    assert "half_life" in repr(outside)


def test_it_forecasts_and_checks_as_the_same_draws_of_ours_do(outside, posterior):
    np.testing.assert_array_equal(bh.forecast(outside, 60).counts, bh.forecast(posterior, 60).counts)
    assert bh.predictive_check(outside, draws=50).equals(bh.predictive_check(posterior, draws=50))
    np.testing.assert_allclose(bh.attribution(outside), bh.attribution(posterior))
    critical = bh.criticality(outside)
    assert critical.probability == bh.criticality(posterior).probability
    assert critical.prior_probability == pytest.approx(0.5, abs=0.06)


def test_it_is_saved_plotted_and_reported(outside, posterior, tmp_path):
    bh.save(outside, tmp_path / "own.nc")
    again = bh.load(tmp_path / "own.nc")
    assert again.summary().equals(outside.summary())
    assert repr(bh.criticality(again)) == repr(bh.criticality(outside))
    for plot in (
        bh.plot_kernel,
        bh.plot_baseline,
        bh.plot_intensity,
        bh.plot_branching,
        bh.plot_timescales,
        bh.plot_qq,
    ):
        assert plot(again).has_data()
    plt.close("all")
    for source in (tmp_path / "own.nc", {"own": outside, "exp2": posterior}):
        bh.write_report(source, tmp_path / "report.html")
        assert "half_life" in (tmp_path / "report.html").read_text()
    with pytest.raises(TypeError, match="free parameters and their priors"):
        bh.sloppiness(outside)


def test_types_and_jumps(tmp_path):
    events = bh.simulate(
        bh.Hawkes(BY_SIDE.kernel, STEADY, types=BY_SIDE.types, marks=True), SIDES | {"size_exponent": 0.5}, 4000, seed=1
    )
    means = np.array([np.sqrt(events.sizes)[events.types == kind].mean() for kind in range(2)])
    draws = around(mu=SIDES["mu"], branching=SIDES["branching"] / means[:, None, None], tau=SIDES["tau"])
    draws["jumps"] = np.broadcast_to(np.sqrt(events.sizes), (2, 400, len(events)))
    result = bh.from_pymc(events, tree(posterior=draws), jumps="jumps")
    first = {name: x[0, 0] for name, x in draws.items()}
    assert next(result.traces()).terms.sum() == pytest.approx(bh.hawkes_loglik(events, **first).eval())
    np.testing.assert_allclose(bh.excitation(result).matrix, np.sum(SIDES["branching"], -1), rtol=0.01)
    assert bh.type_tests(result)["p_median"].min() > 0.001
    assert 0.01 < bh.predictive_check(result, draws=100).loc["count", "p"] < 0.99
    assert list(bh.forecast(result, 60).type_counts) == ["buy", "sell"]
    bh.write_report(result, tmp_path / "report.html")
    assert "Who excites whom" in (tmp_path / "report.html").read_text()


def test_many_terms_with_a_negative_one_and_many_knots():
    model, params = hawkes("hbb15", STEADY), {"mu": 0.3, "n": 0.6, "epsilon": 0.8, "tau0": 0.1}
    events, knots = bh.simulate(model, params, 3000, seed=2), np.linspace(0, 3000, 2500)
    branching, tau = model.bind(events).terms(params)
    idata = tree(posterior=around(mu=np.full(len(knots), 0.3)))
    result = bh.from_pymc(events, idata, branching=branching, tau=tau, knots=knots)
    assert result.params["n"] == pytest.approx(0.6)
    assert next(result.traces()).terms.sum() == pytest.approx(bh.loglik(model, events, params), abs=1)
    assert 0.01 < bh.predictive_check(result).loc["count", "p"] < 0.99
    assert np.isnan(bh.criticality(result).prior_probability)


def test_jumps_by_term_cannot_be_simulated(posterior):
    draws = around(mu=0.05, branching=[0.3, 0.4], tau=[0.1, 20], jumps=np.ones((2, len(posterior.events))))
    result = bh.from_pymc(posterior.events, tree(posterior=draws), jumps="jumps")
    first = {name: x[0, 0] for name, x in draws.items()}
    assert next(result.traces()).terms.sum() == pytest.approx(bh.hawkes_loglik(posterior.events, **first).eval())
    with pytest.raises(ValueError, match="known only at the observed events"):
        bh.forecast(result, 60)


def test_a_report_does_not_rank_it_against_a_point_fit(outside, posterior, tmp_path):
    bh.write_report({"own": outside, "point": posterior.mle}, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert "share no score" in text
    assert "by nan" not in text
    assert "is best by" not in text
    assert "that you wrote in PyMC" in text


def test_a_model_with_jumps_equals_its_saved_self(outside):
    model = replace(outside.model, jumps=(1, 10))
    assert model_from(json.loads(json.dumps(model.describe()))) == model
