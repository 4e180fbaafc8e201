import pickle

import numpy as np
import pandas as pd
import pytest
from support import EXP2, KERNELS, PAPER, REFERENCES, Oracle, hawkes, reference, sliced

import bayeshawkes as bh
from bayeshawkes.backend import graphs
from bayeshawkes.inference import optimize

EVENTS = bh.simulate(EXP2, PAPER, 5000, seed=1)


def ogata(fit):
    """(mu, a, b) of lambda = mu + a * sum exp(-b * lag), and their standard errors."""
    mu, (n,), (tau,) = (fit.params[name] for name in ("mu", "branching", "tau"))
    slopes = np.array([[1, 0, 0], [0, 1 / tau, -n / tau**2], [0, 0, -1 / tau**2]])
    names = ["mu", "branching[0]", "tau[0]"]
    return [mu, n / tau, 1 / tau], np.sqrt(np.diag(slopes @ fit.covariance.loc[names, names].to_numpy() @ slopes.T))


def test_heussers_bitcoin_fit(shared_data):
    events = bh.Events(pd.read_csv(shared_data / "published/heusser_bitcoin.csv")["seconds"])
    fit = bh.fit_mle(hawkes("exp1", bh.ConstantBaseline()), events)
    np.testing.assert_allclose(ogata(fit)[0], [0.070223167168, 1.182079921093, 1.795900246884], rtol=1e-3)
    assert fit.loglik == pytest.approx(-6891.19459, abs=1e-5)


def test_stelfis_retweet_fit_and_its_standard_errors(shared_data):
    stamps = pd.to_datetime(pd.read_csv(shared_data / "published/retweets_niwa.csv")["time"]).drop_duplicates()
    events = bh.Events(np.sort((stamps - stamps.min()) / pd.Timedelta(minutes=1)))
    fit = bh.fit_mle(hawkes("exp1", bh.ConstantBaseline()), events)
    estimates, errors = ogata(fit)
    np.testing.assert_allclose(estimates, [0.06328099, 0.07596531, 0.07911346], rtol=5e-4)
    np.testing.assert_allclose(errors, [0.01778, 0.00778, 0.00811], rtol=2e-3)
    assert fit.errors["mu"] == pytest.approx(errors[0])
    assert fit.loglik == pytest.approx(-1114.36412, abs=1e-5)


@pytest.mark.parametrize("name", REFERENCES)
def test_reaches_every_reference_optimum(shared_data, name):
    events, optima = reference(shared_data, name)
    for kernel, best in optima.drop(["events", "end"]).items():
        assert bh.fit_mle(hawkes(kernel, bh.ConstantBaseline()), events).loglik > best - 0.05, kernel


@pytest.mark.parametrize("name", KERNELS)
def test_flat_map_matches_the_mle(name):
    mle, flat = bh.fit_mle(hawkes(name), EVENTS), bh.fit_map(hawkes(name), EVENTS, flat=True)
    assert flat.loglik == pytest.approx(mle.loglik, abs=1e-3)
    assert flat.aic == pytest.approx(mle.aic, abs=2e-3)
    assert mle.loglik == pytest.approx(bh.loglik(mle.model, EVENTS, mle.params))


def test_the_reported_parameters_have_the_reported_likelihood():
    events = EVENTS.window(0, 1000)
    fit = bh.fit_mle(hawkes("plx15"), events)
    assert fit.loglik == pytest.approx(Oracle(fit.model.kernel, events, fit.params).loglik(), rel=1e-10)


def test_map_is_near_the_mle_where_the_data_is_strong():
    mle, mode = bh.fit_mle(EXP2, EVENTS), bh.fit_map(EXP2, EVENTS)
    assert 0 < mle.loglik - mode.loglik < 0.3
    assert mode.errors["n"] == pytest.approx(mle.errors["n"], rel=0.1)


def test_intervals_cover_the_truth():
    fits = [bh.fit_mle(EXP2, bh.simulate(EXP2, PAPER, 7000, seed=seed)).summary() for seed in range(60)]
    truth = pd.Series({"mu": 0.05, "n": 0.79, "branching[0]": 0.37, "tau[0]": 0.15, "tau[1]": 21})
    covered = [(fit["lower"][truth.index] < truth) & (truth < fit["upper"][truth.index]) for fit in fits]
    assert 0.84 < np.mean(covered) < 0.96


@pytest.mark.parametrize(("name", "count"), [("exp2", 5), ("pl15", 4), ("hbb30", 4), ("plx15", 6)])
def test_aic_counts_the_free_parameters(name, count):
    fit = bh.fit_mle(hawkes(name), EVENTS)
    assert fit.aic == pytest.approx(2 * count - 2 * fit.loglik)


@pytest.mark.parametrize(
    ("fixed", "count"),
    [
        ({"tau": [0.15, None]}, 4),
        ({"tau": [21, None]}, 4),
        ({"n": 0.79}, 4),
        ({"n": 0.79, "branching": [0.42, None]}, 3),
        ({"mu": 0.05, "tau": [0.15, 21]}, 2),
        (PAPER, 0),
    ],
)
def test_fixed_values_hold_and_are_not_counted(fixed, count):
    fit = bh.fit_mle(hawkes("exp2", fixed=fixed), EVENTS)
    assert fit.n_parameters == count
    assert bh.loglik(EXP2, EVENTS, PAPER) - 1e-9 <= fit.loglik <= bh.fit_mle(EXP2, EVENTS).loglik
    assert fit.params["branching"].sum() == pytest.approx(fit.params["n"])
    for name, values in fixed.items():
        assert all(np.isclose(fit.params[name], value).any() for value in np.atleast_1d(values) if value is not None)
    assert "fixed" in repr(fit)


@pytest.mark.parametrize(("shift", "scale", "duration"), [(1.7e9, 1, 5000), (0, 1e-3, 5000), (1.7e9, 1, 20_000)])
def test_a_shift_or_a_change_of_unit_changes_nothing_else(shift, scale, duration):
    events = bh.simulate(EXP2, PAPER, duration, seed=1)
    moved = bh.Events(events.times * scale + shift, shift, duration * scale + shift)
    fit, other = bh.fit_mle(EXP2, events), bh.fit_mle(EXP2, moved)
    assert other.params["n"] == pytest.approx(fit.params["n"], abs=1e-5)
    np.testing.assert_allclose(other.params["tau"], fit.params["tau"] * scale, rtol=1e-4)


def test_far_apart_timescales_are_found_in_order_for_every_seed():
    for seed in range(10):
        truth = {"mu": 0.2, "branching": [0.3, 0.4], "tau": [0.01, 10]}
        events = bh.simulate(EXP2, truth, 4000, seed=seed)
        fit = bh.fit_mle(EXP2, events)
        assert fit.loglik > bh.loglik(EXP2, events, truth)
        np.testing.assert_allclose(fit.params["tau"], truth["tau"], rtol=0.5)


def test_a_spare_term_has_no_finite_error_but_n_has():
    fit = bh.fit_mle(hawkes("exp5"), EVENTS)
    assert np.isinf(fit.errors["branching"]).any() or np.isinf(fit.errors["tau"]).any()
    assert fit.errors["n"] < 0.1


def test_a_weight_of_zero_gets_no_interval():
    row = bh.fit_mle(hawkes("exp1"), bh.Events(np.arange(1, 50), 0, 50)).summary().loc["n"]
    assert row["estimate"] < 1e-6
    assert np.isnan(row["upper"])
    assert "on a bound" in row["note"]


def test_fixed_values_cannot_be_contradicted_or_changed():
    model = hawkes("exp2", fixed={"n": 0.5})
    with pytest.raises(ValueError, match=r"fixes n at 0\.5"):
        bh.loglik_terms(model, EVENTS, PAPER)
    for values in (model.fixed, bh.fit_mle(model, EVENTS).params):
        with pytest.raises(TypeError, match="read-only"):
            values["n"] = 5
        assert pickle.loads(pickle.dumps(values))["n"] == 0.5


def test_timescales_near_the_clock_are_marked_and_cannot_collapse():
    fit = bh.fit_mle(hawkes("exp3"), sliced(EVENTS, 1.0))
    table = fit.summary()
    assert fit.params["tau"].min() >= 0.1 - 1e-12
    assert table.loc["tau[0]", "note"].startswith("clock-limited")
    limited = fit.params["branching"][fit.params["tau"] <= 5].sum()
    assert table.loc[["n_clock", "n_resolved"], "estimate"].tolist() == pytest.approx(
        [limited, fit.params["n"] - limited]
    )


def test_a_model_keeps_nothing_from_a_fit_and_compiles_once():
    model = hawkes("exp2")
    bh.fit_mle(model, EVENTS.window(0, 100))
    compiled = len(graphs._COMPILED)
    assert bh.fit_mle(model, EVENTS.window(0, 1000)).loglik == bh.fit_mle(hawkes("exp2"), EVENTS.window(0, 1000)).loglik
    bh.fit_mle(hawkes("exp4", bh.PiecewiseLinearBaseline()), EVENTS)
    assert len(graphs._COMPILED) == compiled
    assert model == hawkes("exp2")


@pytest.mark.parametrize("fit", [bh.fit_mle, bh.fit_map, bh.sample])
@pytest.mark.parametrize("times", [[], [1.0]])
def test_too_few_events(fit, times):
    with pytest.raises(ValueError, match="at least 2 events"):
        fit(EXP2, bh.Events(times, 0, 10))


@pytest.mark.parametrize("name", ["exp1", "exp3", "hbb15", "plx15"])
@pytest.mark.parametrize("times", [[0, 10], [1, 1 + 1e-9, 9], np.arange(50) / 5], ids=["two", "pair", "regular"])
def test_odd_records_do_no_worse_than_poisson(name, times):
    fit = bh.fit_mle(hawkes(name), bh.Events(times, 0, 10))
    assert fit.loglik >= len(times) * (np.log(len(times) / 10) - 1) - 1e-6
    assert "nan" not in repr(fit)


def test_a_long_fit_is_the_same_on_any_number_of_cores():
    events = bh.simulate(EXP2, PAPER, 5e5, seed=4)
    model = bh.Hawkes(bh.ExponentialSum(2), bh.PiecewiseLinearBaseline(spacing=5e4))
    one, three = (bh.fit_mle(model, events, cores=cores) for cores in (1, 3))
    assert one.loglik == three.loglik > bh.loglik(model, events, PAPER)
    pd.testing.assert_frame_equal(one.covariance, three.covariance, check_exact=True)
    with pytest.raises(ValueError, match="cores must be"):
        bh.fit_mle(model, events, cores=0)


def test_many_knots_get_the_errors_of_central_differences(monkeypatch):
    model = bh.Hawkes(bh.ExponentialSum(2), bh.PiecewiseLinearBaseline(spacing=1500))
    events = bh.simulate(EXP2, PAPER, 30_000, seed=4)
    quick = bh.fit_mle(model, events).errors
    monkeypatch.setattr(optimize, "BASELINES", ())
    for name, error in bh.fit_mle(model, events).errors.items():
        np.testing.assert_allclose(quick[name], error, rtol=1e-3)
        assert name != "mu" or np.any(quick[name] != error)
