import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from bayeshawkes.recursion import driven_filter, driven_logs
from bayeshawkes.recursion.driven_filter import BLOCK, CLOSE, EVENT, PAUSE
from bayeshawkes.recursion.driven_grid import chain_on, spaced_nodes
from bayeshawkes.recursion.driven_solve import DOWN, RATES, START, UP
from bayeshawkes.recursion.driven_steps import Clock
from bayeshawkes.recursion.intervals import cut_intervals

examples = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def record(seed, steps, nodes, speed=3.0):
    rng = np.random.default_rng(seed)
    chain = np.array([np.geomspace(100, 0.1, nodes), rng.normal(size=nodes), *speed * rng.random((2, nodes))])
    kinds = rng.choice([EVENT, PAUSE, CLOSE], steps, p=[0.8, 0.15, 0.05]).astype(float)
    return rng.exponential(size=steps), kinds, chain


def generator(chain):
    matrix = np.diag(chain[UP, :-1], 1) + np.diag(chain[DOWN, 1:], -1)
    return matrix - np.diag(matrix.sum(1))


def matrices(gaps, kinds, chain):
    """Each step as a dense matrix."""
    rates, same = chain[RATES], np.eye(chain.shape[1])
    moves = {EVENT: rates[:, None] * np.linalg.inv(same - generator(chain)), PAUSE: same, CLOSE: softmax(chain[START])}
    return [np.exp(-gap * rates)[:, None] * moves[kind] for gap, kind in zip(gaps, kinds, strict=True)]


def dense_loglik(gaps, kinds, chain):
    weights, value = softmax(chain[START]), 0.0
    for matrix in matrices(gaps, kinds, chain):
        weights = weights @ matrix
        value, weights = value + np.log(weights.sum()), weights / weights.sum()
    return value


@examples
@given(
    st.integers(0, 1000),
    st.sampled_from([0, 1, 7, BLOCK, BLOCK + 1, 2 * BLOCK + 9]),
    st.sampled_from([24, 40, 64]),
    st.sampled_from([1e-4, 3.0, 1e3]),
)
def test_value_and_gradient_match_dense_algebra(seed, steps, nodes, speed):
    gaps, kinds, chain = record(seed, steps, nodes, speed)
    value, by_gaps, by_chain = driven_filter.loglik_gradient(gaps, kinds, chain)
    assert value == pytest.approx(dense_loglik(gaps, kinds, chain), abs=1e-6)
    rng = np.random.default_rng(seed)
    on_gaps, on_chain = (1e-4 * x * rng.normal(size=x.shape) for x in (gaps, chain))
    on_chain[RATES] = 0
    above, below = (dense_loglik(gaps + sign * on_gaps, kinds, chain + sign * on_chain) for sign in (1, -1))
    assert by_gaps @ on_gaps + np.sum(by_chain * on_chain) == pytest.approx((above - below) / 2, rel=1e-4, abs=1e-9)


@examples
@given(st.integers(0, 1000))
def test_hazards_add_up_to_the_value_and_match_the_filter_in_logs(seed):
    gaps, kinds, chain = record(seed, 60, 32)
    rate, spent = driven_filter.hazards(gaps, kinds, chain)
    assert np.log(rate[kinds == EVENT]).sum() - spent.sum() == pytest.approx(dense_loglik(gaps, kinds, chain), abs=1e-6)
    np.testing.assert_allclose(driven_logs.hazards(gaps, kinds, chain), (rate, spent), rtol=1e-6, atol=1e-8)


def test_marginals_match_dense_algebra():
    gaps, kinds, chain = record(3, 150, 24)
    steps, after = matrices(gaps, kinds, chain), np.array([0, 40, BLOCK - 1, 120, 149])
    past, both = driven_filter.smoothed(gaps, kinds, chain, after)
    np.testing.assert_array_equal(driven_filter.filtered(gaps, kinds, chain, after), past)
    for k, filtered, smoothed in zip(after, past, both, strict=True):
        ahead = np.linalg.multi_dot([softmax(chain[START]), *steps[: k + 1]])
        joint = ahead * np.linalg.multi_dot([np.eye(24), *steps[k + 1 :], np.ones(24)])
        np.testing.assert_allclose([filtered, smoothed], [ahead / ahead.sum(), joint / joint.sum()], atol=1e-7)


@examples
@given(st.integers(0, 4), st.sampled_from([np.nan, np.inf, -np.inf, -1.0, 0.0, 1e-300, 1e300]), st.integers(0, 23))
def test_no_value_gives_nan(row, value, place):
    gaps, kinds, chain = record(0, 30, 24)
    [*chain, gaps][row][place] = value
    result, *gradients = driven_filter.loglik_gradient(gaps, kinds, chain)
    assert result < np.inf
    assert all(np.isfinite(gradient).all() for gradient in gradients)
    if np.isnan(value) or (value < 0 and row != START):
        assert result == -np.inf


def test_a_chain_of_the_wrong_length_is_impossible():
    assert driven_filter.loglik_gradient(*record(0, 5, 30))[0] == -np.inf
    with pytest.raises(ValueError, match="too extreme"):
        driven_filter.hazards(*record(0, 5, 30))


def test_chain_has_the_drift_the_variance_and_the_law_of_the_diffusion():
    tau, m = spaced_nodes(1.0, 1e-3, 8.0, 0.01), 1.5
    chain = chain_on(tau, {"tau0": 1.3, "sigma": 0.1, "gamma": 0.8, "eps": 0.2}, m)
    moves, variance = np.log(tau) - np.log(tau)[:, None], (0.1 / (0.2 + tau)) ** 2
    drift = variance * (0.3 - m / 2 * (tau / 1.3) ** m)
    for power, expected in ((1, drift), (2, variance)):
        np.testing.assert_allclose((generator(chain) * moves**power).sum(1)[1:-1], expected[1:-1], rtol=0.01, atol=1e-5)
    np.testing.assert_allclose(softmax(chain[START]) * chain[RATES] @ generator(chain), 0, atol=1e-10)


def test_clock_inverts_itself_and_parts_ties():
    clock = Clock(cut_intervals(np.array([[-5.0, 4], [10, 20]]), np.array([-5.0, 2, 20])), np.array([0.0, 3, 0.5]))
    times = np.array([-4.0, 1.0, 3.0, 11.0, 19.5])
    np.testing.assert_allclose(clock.invert(clock.read(times)[0]), times)
    assert np.all(np.diff(clock.invert(np.full(1000, 20.0))) > 0)
