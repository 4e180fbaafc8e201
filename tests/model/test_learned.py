"""The learned baseline: what it finds, and what it means. Its fits are in `tests/inference/test_learned_fits.py`."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markets import DAY, MARKETS, cascade, u_shape
from scipy.special import logsumexp
from support import Oracle

import bayeshawkes as bh
from bayeshawkes.model.coordinates import Coordinates
from bayeshawkes.model.names import model_from

EXP1 = bh.Hawkes(bh.ExponentialSum(1))


def found(events):
    return bh.LearnedBaseline().resolve(events).features


def test_news_is_found_with_its_time_and_size():
    times = np.sort(np.random.default_rng(31).uniform(0.05, 0.95, 4) * DAY)
    features = found(MARKETS["news day"].events(31))
    assert [x.kind for x in features] == ["burst"] * 4
    np.testing.assert_allclose([x.time for x in features], times, atol=10)
    assert np.median([x.size for x in features]) == pytest.approx(9, rel=0.3)
    assert np.median([x.duration for x in features]) == pytest.approx(120, rel=0.3)


@pytest.mark.parametrize(
    ("market", "kind", "duration", "size"),
    [
        ("stray trade, 10 min", "halt", 600, 0),
        ("early hours", "halt", 600, 0),
        ("halt, 5 min", "halt", 300, 0),
        ("auction", "auction", 1, 500),
        ("change of regime", "step", 0, 3.6),
    ],
)
def test_accidents_are_found(market, kind, duration, size):
    (feature,) = found(MARKETS[market].events(32))
    assert feature.kind == kind
    assert (feature.duration, feature.size) == pytest.approx((duration, size), rel=0.3)


@pytest.mark.parametrize("market", ["near critical", "steady hour", "slow day", "drifting hour"])
def test_clusters_and_drift_are_seldom_taken_for_features(market):
    assert sum(len(found(MARKETS[market].events(seed))) for seed in range(40, 46)) <= 1


def test_the_likelihood_at_given_rates_is_the_oracles_with_the_halt_closed():
    events = MARKETS["halt, 10 min"].events(33)
    (halt,) = found(events)
    events = events.window(halt.time - 300, halt.end + 300)
    model = bh.Hawkes(EXP1.kernel, bh.LearnedBaseline([halt])).resolve(events)
    knots = model.baseline.knots
    params = {"mu": np.random.default_rng(0).uniform(0.2, 0.6, len(knots)), "branching": [0.5], "tau": [20.0]}
    closed = bh.Events(events.times, segments=[[events.start, halt.time], [halt.end, events.end]])
    oracle, probes = Oracle(model.kernel, closed, params, knots), np.linspace(events.start, events.end, 9)
    assert bh.loglik(model, events, params) == pytest.approx(oracle.loglik(), rel=1e-10)
    assert bh.loglik_terms(model, events, params).sum() == pytest.approx(oracle.loglik(), rel=1e-10)
    np.testing.assert_allclose(bh.intensity(model, events, params, probes), list(map(oracle.intensity, probes)), 1e-9)
    simulated = bh.simulate(model, params, like=events, seed=0)
    assert len(simulated) > 200
    assert not np.any((simulated.times > halt.time) & (simulated.times < halt.end))
    # Other events, which go on through that time, lose none.
    other = bh.Events(np.linspace(events.start, events.end, 50))
    assert bh.loglik(model, other, params) == pytest.approx(Oracle(model.kernel, other, params, knots).loglik())


def test_the_marginal_likelihood_is_the_mean_over_the_prior():
    """Against plain Monte Carlo over random walks and cosines, which shares nothing with the whitening."""
    events, rng, count = MARKETS["drifting hour"].events(34).window(end=500), np.random.default_rng(0), 20_000
    process = bh.Hawkes(EXP1.kernel, bh.LearnedBaseline(())).bind(events)
    knots, level = np.array(process.model.baseline.knots), 0.6 * len(events) / 500
    kernel = {"branching": np.array([0.4]), "tau": np.array([1.0])}
    values = process.started({"mu": np.array([level]), "drift": 1.5, "shape_size": 0.2} | kernel)
    orders = np.arange(1, len(process.latent.pilot.walk.basis) + 1)[:, None]
    logs = 0.2 * rng.normal(size=(count, len(orders))) @ (np.sqrt(2) * np.cos(np.pi * orders * knots / 500) / orders**2)
    logs[:, 1:] += np.cumsum(1.5 * np.sqrt(np.diff(knots) / 3600) * rng.normal(size=(count, len(knots) - 1)), 1)
    rates = level * np.exp(logs) / (np.trapezoid(np.exp(logs), knots) / 500)[:, None]
    expected = logsumexp([process.loglik(kernel | {"mu": mu}) for mu in rates]) - np.log(count)
    assert process.marginal(values) == pytest.approx(expected, abs=0.3)
    flat = process.marginal(values | {"drift": np.zeros(()), "shape_size": np.zeros(())})
    assert flat == pytest.approx(bh.loglik(EXP1, events, {"mu": level} | kernel), abs=1e-6)


def test_tilted_coordinates_leave_the_kernels_prior_as_it_is():
    """Its density in them is that in the plain ones, times the Jacobian of the map between the two."""
    learned = bh.Hawkes(bh.ExponentialSum(3)).bind(events := MARKETS["steady hour"].events(0))
    plain = bh.Hawkes(learned.model.kernel, bh.ConstantBaseline(), scales=learned.scales).bind(events).coordinates
    tilted = Coordinates(learned.own_priors(), learned.data)

    def moved(point):
        return plain.locate(tilted.values(point))

    def density(priors, point):
        """In the order n, the diagonal, the squares and mu, of which n and the squares go by their logs."""
        variables = priors._constrain(point)
        blocks = sum(x.prior.scipy("logpdf", variables[x.name]).sum() for x in priors.blocks)
        priors.natural(variables, {}, np, corrections := [])
        return blocks + point[[0, 4, 5]].sum() + sum(term for name, term in corrections if name == "n")

    for point in np.random.default_rng(0).normal([-1.5, -0.3, 0, 0, 0, -1, 0], 0.15, (3, 7)):
        jacobian = np.array([moved(point + x) - moved(point - x) for x in 1e-6 * np.eye(7)]) / 2e-6
        expected = density(plain, moved(point)) + np.linalg.slogdet(jacobian)[1]
        assert density(tilted, point) == pytest.approx(expected, abs=1e-5)


def test_the_prior_of_the_drift_is_a_random_walk_of_its_size():
    draws = bh.prior_predictive(EXP1, events := MARKETS["steady hour"].events(0).window(end=600), draws=400, seed=0)
    knots, params = np.array(EXP1.resolve(events).baseline.knots), draws.params
    rough = params["drift"] > 10 * params["shape_size"]
    steps = np.diff(np.log(params["mu"][rough])) / np.sqrt(np.diff(knots) / 3600) / params["drift"][rough, None]
    assert rough.sum() > 40
    assert steps.std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({}, bh.LearnedBaseline),
        ({"fixed": {"mu": 0.4}}, bh.ConstantBaseline),
        ({"priors": {"mu": bh.Prior("Gamma", alpha=2, beta=4)}}, bh.ConstantBaseline),
        ({"fixed": {"mu": [0.4] * 14}}, bh.PiecewiseLinearBaseline),
    ],
)
def test_one_rate_means_a_constant_baseline(options, kind):
    assert type(bh.Hawkes(EXP1.kernel, **options).resolve(MARKETS["fast day"].events(0)).baseline) is kind


def test_the_record_caps_the_timescales_and_a_power_laws_tail():
    events = MARKETS["steady hour"].events(0)
    assert EXP1.resolve(events).scales.longest == 180
    assert bh.Hawkes(EXP1.kernel, bh.LearnedBaseline(longest=900)).resolve(events).scales.longest == 900
    process = bh.Hawkes(bh.PowerLaw(30)).bind(events)
    branching, tau = process.terms({"mu": 1.0, "n": 0.8, "epsilon": 0.0, "tau0": 0.1})
    assert (branching.sum(), branching[tau > 400].sum()) == pytest.approx((0.8, 0), abs=1e-3)


def test_a_resolved_baseline_is_plain_data_and_keeps_no_events_alive():
    events = MARKETS["auction"].events(1)
    model, alive = EXP1.resolve(events), weakref.ref(events)
    assert model_from(model.describe()) == model
    del events
    gc.collect()
    assert alive() is None


def test_days_share_a_shape_by_the_local_clock_and_forecasts_go_on_with_it():
    rng, midnight = np.random.default_rng(0), pd.Timestamp("2024-03-04", tz="America/New_York")
    opens = 86400.0 * np.arange(6) + 34200
    times = np.concatenate([x + cascade(rng, u_shape, DAY, [(0.4, 1.0)], 0.1) for x in opens])
    events = bh.Events(times, segments=np.column_stack([opens, opens + DAY]), origin=midnight)
    fit = bh.fit_mle(EXP1, events.window(end=opens[4] + DAY / 2))
    assert fit.params["n"] == pytest.approx(0.4, abs=0.04)
    assert fit.params["drift"] < 0.1 < fit.params["shape_size"]
    ends = opens[5] + np.array([0.02, 0.5, 0.95]) * DAY
    counts = [bh.forecast(fit, 600, events=events.window(end=end), paths=300).counts.mean() for end in ends]
    np.testing.assert_allclose(counts, 60 * (1 + 8 * (np.array([0.033, 0.513, 0.963]) - 0.5) ** 2) * 3 / 5, rtol=0.2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bh.Feature("spike", 1, 1, 2), "kind must be one of"),
        (lambda: bh.Feature("burst", 1, 0, 2), "positive duration"),
        (lambda: bh.LearnedBaseline(longest=0), "positive"),
        (lambda: bh.LearnedBaseline(knots=[0, 1]), "PiecewiseLinearBaseline"),
        (lambda: bh.Hawkes(EXP1.kernel, bh.LearnedBaseline(), fixed={"mu": 1}), "choose another"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6), st.integers(2, 400), st.integers(1, 4), st.sampled_from([1e-3, 1.0, 1e5]), st.floats(0, 4)
)
def test_any_record_gets_a_fit_that_scores_every_event(seed, count, segments, unit, unevenness):
    rng = np.random.default_rng(seed)
    times = unit * np.cumsum(rng.lognormal(0, unevenness, count + 1))
    cuts = np.sort(rng.uniform(0, times[-1], 2 * segments - 2))
    spans = np.concatenate([[0], cuts, times[-1:]]).reshape(-1, 2)
    times = times[np.searchsorted(spans.ravel(), times) % 2 == 1]
    if len(times) >= 2:
        fit = bh.fit_mle(EXP1, events := bh.Events(times, segments=spans))
        assert np.isfinite(bh.loglik_terms(fit.resolved, events, fit.params)).all()
        assert np.isfinite(fit.loglik)
        assert fit.summary().loc["n", "lower"] <= fit.params["n"] <= fit.summary().loc["n", "upper"]
