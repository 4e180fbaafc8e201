import pickle

import numpy as np
import pytest
from driven_support import DRIVEN, LIVELY, PAPER, first_events, particle_loglik, with_gaps
from scipy import integrate, stats
from support import EXP2, differences

import bayeshawkes as bh
from bayeshawkes.analysis.hidden import hidden_rate
from bayeshawkes.inference.graphs import likelihood_density
from bayeshawkes.inference.multistart import Objective
from bayeshawkes.model.driven.model import DrivenPoisson
from bayeshawkes.model.driven.paths import driven_path
from bayeshawkes.model.names import model_from

DAILY = DrivenPoisson(bh.DailyBaseline(hours=[0, 0.25, 0.5], days_per_level=1))
SEASONAL = LIVELY | {"factor": [2.0, 0.5, 1.0], "level": [1.0, 0.5, 2.0]}
DAYS = bh.Events([], segments=[[86400.0 * day, 86400.0 * day + 1800] for day in range(3)], history=[-9.0, -4.0, -3.5])


@pytest.fixture(scope="module")
def events():
    return first_events(400, 1, LIVELY)


@pytest.fixture(scope="module")
def days():
    return bh.simulate(DAILY, SEASONAL, like=DAYS, seed=2)


@pytest.fixture(scope="module")
def post(events):
    return bh.sample(DRIVEN, events, seed=1, draws=200, chains=2, retries=0, cores=1)


@pytest.mark.parametrize("m", [1.0, 2.0])
def test_loglik_matches_a_particle_filter(m):
    events = first_events(200, 0, LIVELY, DrivenPoisson(m=m))
    expected = particle_loglik(events, LIVELY, 20_000, 0, m)
    assert bh.loglik(DrivenPoisson(m=m), events, LIVELY) == pytest.approx(expected, abs=0.15)


def test_a_still_rate_gives_a_mixture_of_poisson_processes():
    events, params = bh.Events([1.0, 1.5, 4.0], 0, 6), LIVELY | {"sigma": 1e-9}

    def law(tau):
        return (0.5 + tau) ** 2 * tau**1.4 * np.exp(-((tau / 2) ** 2))

    mixed = integrate.quad(lambda tau: law(tau) * np.exp(-6 / tau) / tau**3, 0, 30)[0] / integrate.quad(law, 0, 30)[0]
    assert bh.loglik(DRIVEN, events, params) == pytest.approx(np.log(mixed), abs=1e-3)


def test_segments_start_afresh_and_history_is_conditioned_on(events):
    whole, cut = bh.loglik(DRIVEN, events, LIVELY), events.times[200:202].mean()
    first, second = (bh.loglik(DRIVEN, part, LIVELY) for part in (events.window(end=cut), events.window(cut)))
    parted = bh.Events(events.times, segments=[[0, cut], [cut, events.end]])
    assert bh.loglik(DRIVEN, parted, LIVELY) == pytest.approx(first + second, abs=0.02)
    assert first + bh.loglik(DRIVEN, events.window(cut, history=True), LIVELY) == pytest.approx(whole, abs=0.02)


def test_a_factor_is_a_change_of_time(events):
    """A factor of 2 t / T turns the time t into t^2 / T."""
    model, end = DrivenPoisson(bh.PiecewiseLinearBaseline([0, events.end])), events.end
    expected = (
        bh.loglik(DRIVEN, bh.Events(events.times**2 / end, 0, end), LIVELY) + np.log(2 * events.times / end).sum()
    )
    assert bh.loglik(model, events, LIVELY | {"factor": [0, 7]}) == pytest.approx(expected, abs=1e-6)


def test_terms_residuals_intensity_and_compensator_agree(days):
    value, at = bh.loglik(DAILY, days, SEASONAL), bh.intensity(DAILY, days, SEASONAL, days.times)
    assert bh.loglik_terms(DAILY, days, SEASONAL).sum() == pytest.approx(value)
    assert np.log(at).sum() - bh.compensator(DAILY, days, SEASONAL, days.end) == pytest.approx(value)
    residuals, first = bh.residuals(DAILY, days, SEASONAL), days.times < 1800
    spent = bh.compensator(DAILY, days, SEASONAL, days.times[first])
    np.testing.assert_allclose(np.cumsum(residuals[first]), spent, rtol=1e-6)
    assert stats.kstest(residuals, "expon").pvalue > 0.01
    grid = np.linspace(*days.times[[5, 6]], 200)[1:]
    rates, totals = (function(DAILY, days, SEASONAL, grid) for function in (bh.intensity, bh.compensator))
    assert np.trapezoid(rates, grid) == pytest.approx(totals[-1] - totals[0], rel=1e-4)
    assert bh.intensity(DAILY, days, SEASONAL, 5000.0) == 0


def test_a_gap_beyond_the_range_of_floats_is_followed_in_logs():
    """With a still rate, the answer is an integral over it."""
    events = with_gaps(first_events(400, 0), 399, lambda _: [20_000.0])
    params, tau = PAPER | {"tau0": 30.0, "sigma": 1e-200}, np.linspace(1, 200, 20_000)
    law = (0.05 + tau) ** 2 * tau**0.28 * np.exp(-((tau / 30) ** 2))
    logs = np.log(law / law.sum()) - 400 * np.log(tau) - events.end / tau
    assert bh.loglik(DRIVEN, events, params) == pytest.approx(np.logaddexp.reduce(logs), abs=0.1)
    assert DRIVEN.bind(events).refined(params).grid.floor == 0


def test_graph_matches_the_value_and_its_own_differences(days):
    process = DAILY.bind(days)
    objective, values = Objective(likelihood_density(process), process.space), process.values(SEASONAL)
    point = process.space.locate(values) + 0.1
    value, gradient = objective(point)
    assert value == pytest.approx(process.loglik(process.space.values(point)), abs=0.5)
    np.testing.assert_allclose(gradient, differences(lambda at: objective(at)[0], point, 1e-4), rtol=1e-4, atol=1e-4)
    stop = days.times[1000]
    assert process.until(stop).loglik(values) == pytest.approx(
        bh.loglik_terms(DAILY, days, SEASONAL)[:1001].sum(), abs=0.1
    )


def test_fit_recovers_the_factor_and_counts_its_parameters(days):
    fit = bh.fit_mle(DAILY, days)
    assert fit.n_parameters == 4 + 2 + 2
    assert fit.loglik >= bh.loglik(DAILY, days, SEASONAL)
    assert fit.loglik == pytest.approx(bh.loglik(DAILY, days, fit.params))
    truth = fit.process.report(fit.process.values(SEASONAL))
    for name in ("factor", "level"):
        assert np.all(np.abs(fit.params[name] - truth[name]) < 3.5 * fit.errors[name])
    assert np.average(fit.params["factor"], weights=[1, 2, 1]) == pytest.approx(1)
    assert set(bh.priors(DAILY, days).index) == set(fit.summary().index) - {"volatility"}


def test_summary_says_what_is_undetermined():
    notes = bh.fit_mle(DRIVEN, first_events(40_000, 4)).summary()["note"]
    assert all("poorly determined" in notes[name] for name in ("gamma", "eps"))
    assert "poorly" not in notes["volatility"]


def test_fixed_values_hold(events):
    fit = bh.fit_mle(DrivenPoisson(bh.ConstantBaseline(), fixed={"gamma": 1.2, "eps": 0.5}), events)
    assert (fit.params["gamma"], fit.params["eps"], fit.n_parameters) == (1.2, 0.5, 2)
    assert bh.loglik(fit.model, events, {name: fit.params[name] for name in ("tau0", "sigma")}) == fit.loglik


def test_priors_can_be_replaced(events):
    model = DrivenPoisson(
        bh.ConstantBaseline(), priors={"sigma": bh.Prior("Uniform", lower=0.1, upper=0.2)}, fixed={"eps": 0.5}
    )
    table = bh.priors(model, events)
    assert table.loc["sigma", "median"] == pytest.approx(0.15, abs=0.005)
    assert table.loc["eps", "prior"] == "fixed"
    coordinates, point = model.bind(events).coordinates, np.array([0.3, -0.4, 1.1])
    np.testing.assert_allclose(coordinates.locate(coordinates.values(point)), point)
    assert model_from(model.describe()) == pickle.loads(pickle.dumps(model)) == model


def test_posterior_goes_through_the_shared_code(post, events, tmp_path):
    summary = post.summary(0.99)
    assert (
        summary.loc["volatility", "lower"] < 0.15 / (0.5 + events.duration / 400) < summary.loc["volatility", "upper"]
    )
    assert bh.loo(post).elpd == pytest.approx(post.loglik - 3, abs=3)
    assert len(bh.compare({"driven": post, "exp2": bh.fit_mle(EXP2, events)})) == 2
    assert bh.residual_tests(post, draws=20)["p_median"].min() > 0.01
    assert 0.01 < bh.predictive_check(post, draws=100).loc["count", "p"] < 0.99
    bh.save(post, tmp_path / "driven.nc")
    for copy in (bh.load(tmp_path / "driven.nc"), pickle.loads(pickle.dumps(post))):
        assert copy.resolved == post.resolved
        assert copy.summary().equals(post.summary())
    assert bh.loglik(DRIVEN, events, post.params) > post.loglik - 5


def test_hidden_rate_covers_the_truth():
    path = driven_path(LIVELY, 20_000, seed=5)
    table = hidden_rate(bh.fit_mle(DRIVEN, path.events))
    truth = np.append(path.rates, path.final_rate)[np.searchsorted(path.events.times, table.index)]
    for name in ("filtered", "smoothed"):
        assert np.mean((table[f"{name}_lower"] < truth) & (truth < table[f"{name}_upper"])) == pytest.approx(
            0.9, abs=0.05
        )
    assert np.std(np.log(table["smoothed"] / truth)) < 0.85 * np.std(np.log(table["filtered"] / truth))


def test_hidden_rate_is_the_intensity_and_pools_draws(days, post):
    fit, times = bh.fit_mle(DAILY, days), [0.0, 900.0, 5000.0, days.end]
    table = hidden_rate(fit, times)
    np.testing.assert_allclose(table["filtered"], bh.intensity(DAILY, days, fit.params, times))
    assert table["smoothed"].iloc[-1] == pytest.approx(table["filtered"].iloc[-1])
    assert not hidden_rate(fit, [5000.0]).to_numpy().any()
    bands = hidden_rate(post, points=20, draws=10)
    assert np.all((bands["smoothed_lower"] < bands["smoothed"]) & (bands["smoothed"] < bands["smoothed_upper"]))
    with pytest.raises(ValueError, match="times must"):
        hidden_rate(fit, [-1.0])
    with pytest.raises(TypeError, match="DrivenPoisson"):
        hidden_rate(bh.fit_mle(EXP2, post.events))


def test_futures_start_from_the_filtered_rate(days):
    process = DAILY.bind(days)
    params, origins = process.report(process.values(SEASONAL)), np.array([days.times[300], 5000.0, days.end])
    paths = list(process.futures(params, origins, np.array([0.0, 2.0]), 1500, np.random.default_rng(0), 1000))
    rates = np.reshape([path.intensity[0] for path in paths], (3, -1)).mean(1)
    np.testing.assert_allclose(
        rates[[0, 2]], bh.intensity(DAILY, days, params, [origins[0] + 1e-9, days.end]), rtol=0.04
    )
    counts = np.reshape([len(path.waits) for path in paths], (3, -1)).mean(1)
    np.testing.assert_allclose(counts, 2 * rates, rtol=0.15)
    assert all(0 < wait < 2 for path in paths for wait in path.waits)


def test_simulation_goes_on_from_a_history():
    quiet, busy = (bh.Events([], 0, 5, history=-gap * np.arange(200, 0, -1)) for gap in (3.0, 0.1))
    slow = LIVELY | {"sigma": 0.03}
    assert (
        len(bh.simulate(DRIVEN, slow, like=busy, seed=0)) > 20 > 8 > len(bh.simulate(DRIVEN, slow, like=quiet, seed=0))
    )
    assert len(bh.simulate(DrivenPoisson(), PAPER, 200_000, seed=0)) > 50_000
    with pytest.raises(ValueError, match="stopped at 100 events"):
        bh.simulate(DAILY, SEASONAL, like=DAYS, seed=0, max_events=100)


def test_driven_loglik_in_a_graph_of_ones_own(events):
    import pytensor
    import pytensor.tensor as pt

    from bayeshawkes.recursion.ops.driven import driven_loglik

    events, point, vector = events.window(100, history=True), np.array(list(LIVELY.values())), pt.vector(shape=(4,))
    value = driven_loglik(events, *(vector[i] for i in range(4)))
    function = pytensor.function([vector], [value, pt.grad(value, vector)], mode=pytensor.compile.Mode("py", None))
    assert function(point)[0] == pytest.approx(bh.loglik(DRIVEN, events, LIVELY), abs=0.01)
    np.testing.assert_allclose(function(point)[1], differences(lambda at: function(at)[0], point, 1e-5), rtol=1e-4)
    for sign in 1 - 2 * np.eye(4):
        assert function(point * sign)[0] == -np.inf
        assert not function(point * sign)[1].any()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"tau0": 1.0}, "needs a value for sigma and gamma and eps"),
        (PAPER | {"gamma": 0.5}, "gamma must be a finite number above 0.5"),
        (PAPER | {"eps": 1e18}, "eps is too large"),
        (PAPER | {"mu": 1}, "no parameter 'mu'"),
        (PAPER | {"eps": [1, 2]}, "eps must be one number"),
        (PAPER | {"factor": [1, 2]}, "factor has 2 values, but the baseline has 1 knot"),
        (PAPER | {"level": [-1]}, "none negative"),
    ],
)
def test_bad_parameters_are_named(events, params, message):
    with pytest.raises(ValueError, match=message):
        bh.loglik(DRIVEN, events, params)


def test_bad_models_are_named(events):
    for options, message in [
        ({"m": 0}, "m must be"),
        ({"scheme": "euler"}, "scheme"),
        ({"priors": {"n": 1}}, "priors"),
    ]:
        with pytest.raises(ValueError, match=message):
            DrivenPoisson(**options)
    with pytest.raises(ValueError, match=r"fixes gamma at 0\.7"):
        bh.loglik(DrivenPoisson(bh.ConstantBaseline(), fixed={"gamma": 0.7}), events, PAPER)
