import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import EXP2, PAPER, Oracle, hawkes

import bayeshawkes as bh

POWER = {"mu": 0.1, "n": 0.7, "epsilon": 0.4, "tau0": 0.3}
CASES = {"exp2": PAPER, "pl15": POWER, "hbb15": POWER, "plx15": POWER | {"branching": [0.3], "tau": [0.02]}}


def test_poisson_likelihood_has_no_extra_constant():
    loglik = bh.loglik(hawkes("exp1"), bh.Events([1, 4, 7], 0, 10), {"mu": 2, "branching": [0], "tau": [1]})
    assert loglik == pytest.approx(3 * np.log(2) - 20, rel=1e-14)


def test_segments_add_and_no_residual_spans_a_closure():
    days = [bh.simulate(EXP2, PAPER, like=bh.Events([], start, start + 500), seed=start) for start in (0, 86400)]
    both = bh.Events(np.concatenate([day.times for day in days]), segments=[day.segments[0] for day in days])
    assert bh.loglik(EXP2, both, PAPER) == pytest.approx(sum(bh.loglik(EXP2, day, PAPER) for day in days))
    for function in (bh.residuals, bh.loglik_terms):
        np.testing.assert_allclose(
            function(EXP2, both, PAPER), np.concatenate([function(EXP2, x, PAPER) for x in days])
        )


def test_a_window_with_its_history_continues_the_record():
    events = bh.simulate(EXP2, PAPER, 1000, seed=2)
    parts = bh.loglik(EXP2, events.window(0, 600), PAPER) + bh.loglik(EXP2, events.window(600, history=True), PAPER)
    assert parts == pytest.approx(bh.loglik(EXP2, events, PAPER), rel=1e-12)


@pytest.mark.parametrize("name", CASES)
def test_intensity_compensator_and_residuals_equal_the_oracle(name):
    knots, rng = [0.0, 130.0, 300.0], np.random.default_rng(0)
    model, params = hawkes(name, bh.PiecewiseLinearBaseline(knots)), CASES[name] | {"mu": [0.1, 0.4, 0.2]}
    frame = bh.Events([], segments=[[10, 100], [120, 200], [200, 300]], history=[8.0, 9.5])
    events = bh.simulate(model, params, like=frame, seed=1)
    oracle = Oracle(model.kernel, events, params, knots)
    times = np.concatenate([rng.uniform(10, 300, 40), events.times[::9], [10, 100, 110, 120, 200, 300]])
    for function, expected in [(bh.intensity, oracle.intensity), (bh.compensator, oracle.compensator)]:
        np.testing.assert_allclose(
            function(model, events, params, times), np.array([*map(expected, times)], float), atol=1e-10
        )
    opened = events.segments[np.searchsorted(events.segments[:, 1], events.times), 0]
    before = np.maximum(np.append(10, events.times[:-1]), opened)
    expected = [float(oracle.compensator(b) - oracle.compensator(a)) for a, b in zip(before, events.times, strict=True)]
    np.testing.assert_allclose(bh.residuals(model, events, params), expected, atol=1e-10)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("mu", [0.1, [0.02, 0.3, 0.0, 0.1]], ids=["constant", "linear"])
def test_simulations_have_unit_exponential_residuals(name, mu):
    model = hawkes(name, bh.PiecewiseLinearBaseline([0, 3e4, 6e4, 1e5]) if np.ndim(mu) else None)
    params = CASES[name] | {"mu": mu}
    residuals = bh.residuals(model, bh.simulate(model, params, 1e5, seed=3), params)
    assert len(residuals) > 20_000
    assert stats.kstest(residuals, "expon").pvalue > 0.01
    assert abs(stats.pearsonr(residuals[1:], residuals[:-1]).statistic) < 0.02


def test_simulated_rate_is_mu_over_one_minus_n():
    assert len(bh.simulate(EXP2, PAPER, 2e6, seed=1)) / 2e6 == pytest.approx(0.05 / 0.21, rel=0.02)


@pytest.mark.parametrize("branching", [3.0, 40.0, 1e9], ids=["counted", "drawn at once", "the limit"])
def test_a_term_of_many_children_far_ahead(branching):
    """Most of each event's children fall after the end."""
    params = {"mu": 0.01, "branching": [branching], "tau": [1e4 * branching]}
    model, rng = hawkes("exp1"), np.random.default_rng(1)
    counts = np.array([len(bh.simulate(model, params, 1e4, seed=rng)) for _ in range(400)])
    # dm/dt = mu / tau + m (branching - 1) / tau, where m is the mean intensity.
    growth = (branching - 1) / branching
    expected = 100 * (np.expm1(growth) / growth**2 - 1 / (branching - 1))
    assert counts.mean() == pytest.approx(expected, abs=4 * counts.std() / 20)


def test_counts_vary_as_theory_says():
    """Over long bins, the variance of a count is its mean over (1 - n)**2."""
    counts = np.bincount((bh.simulate(EXP2, PAPER, 2e7, seed=1).times // 1e4).astype(int))
    assert counts.var() / counts.mean() == pytest.approx(1 / 0.21**2, rel=0.12)


@pytest.mark.parametrize("parents", [10, 100], ids=["counted", "drawn at once"])
def test_the_descendants_of_a_history(parents):
    """A Poisson number of children each begin a family of Borel size, with mean 2 and mean square 8."""
    frame, rng = bh.Events([], 0, 100, history=np.linspace(-1e-6, -1e-7, parents)), np.random.default_rng(1)
    params = {"mu": 0, "n": 0.5, "tau": 1}
    counts = [len(bh.simulate(hawkes("exp1"), params, like=frame, seed=rng)) for _ in range(1500)]
    assert np.mean(counts) == pytest.approx(parents, abs=4 * np.sqrt(4 * parents / 1500))
    assert np.var(counts) == pytest.approx(4 * parents, rel=0.25)


def test_no_child_is_born_in_a_later_segment():
    frame = bh.Events([], segments=2.0 * np.arange(3000)[:, None] + [0, 1])
    events = bh.simulate(hawkes("exp1", bh.ConstantBaseline()), {"mu": 1, "n": 0.5, "tau": 1}, like=frame, seed=1)
    assert len(events) / 3000 == pytest.approx(2 + 2 * np.expm1(-0.5), rel=0.08)


def test_children_are_born_in_later_pooled_windows():
    model = bh.Pooled(hawkes("exp1", bh.ConstantBaseline()), "10s")
    params = {"mu": 1, "branching": [0.5], "tau": [20], "branching_spread": [0], "tau_spread": [0]}
    assert len(bh.simulate(model, params, 3000, seed=1)) / 3000 == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(("start", "top"), [(1.7e9, 1e9), (0, 1e20)])
def test_a_rise_too_steep_to_simulate_is_refused(start, top):
    model, frame = hawkes("exp1", bh.PiecewiseLinearBaseline([start, start + 1])), bh.Events([], start, start + 1)
    with pytest.raises(ValueError, match="rises too steeply"):
        bh.simulate(model, {"mu": [0, top], "n": 0.5, "tau": 1}, like=frame)


def test_seeds():
    first, second, third, fourth = (bh.simulate(EXP2, PAPER, 500, seed=seed) for seed in (1, 1, None, None))
    assert first.same_as(second)
    assert not third.same_as(fourth)


def test_an_explosion_stops_with_a_message():
    with pytest.raises(ValueError, match=r"stopped at 100,000 events.*above 1"):
        bh.simulate(hawkes("exp1"), {"mu": 1, "n": 1.5, "tau": 1}, 1e6, seed=1, max_events=100_000)


def test_no_baseline_gives_no_events():
    assert len(bh.simulate(EXP2, PAPER | {"mu": 0}, 100, seed=1, origin=pd.Timestamp("2024-01-01"))) == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tau": [-1, 2]}, "tau must be finite and positive"),
        ({"mu": -0.1}, "mu must be finite and not negative"),
        ({"mu": np.nan}, "mu must be finite"),
        ({"branching": [0.3]}, "branching must have 2 values"),
        ({"mu": [1, 2]}, "mu has 2 values, but the baseline has 1 knot"),
        ({"n": 0.5}, "branching sums to 0.79"),
        ({"alpha": 1}, "no parameter 'alpha'"),
        ({"mu": "fast"}, "mu must be a number"),
    ],
)
def test_bad_parameters_are_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        bh.loglik(EXP2, bh.Events([1, 2, 3]), PAPER | change)
    with pytest.raises(ValueError, match=cause):
        bh.simulate(EXP2, PAPER | change, 10)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: bh.ExponentialSum(11), "from 1 to 10"),
        (lambda: bh.PowerLaw(15, m=1), "m must be above 1"),
        (lambda: bh.kernel_named("exp9") + bh.kernel_named("plxx15"), "from 1 to 10"),
        (lambda: bh.kernel_named("gauss"), "Unknown kernel"),
        (lambda: bh.PiecewiseLinearBaseline([3, 1]), "increasing"),
        (lambda: bh.simulate(EXP2, PAPER, -1), "duration"),
        (lambda: bh.loglik(EXP2, bh.Events([1, 2]), {"mu": 1}), "needs a value for branching and tau"),
        (lambda: bh.intensity(EXP2, bh.Events([1, 2]), PAPER, [5]), "start and end"),
    ],
)
def test_bad_arguments_are_named(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
