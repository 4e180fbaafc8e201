import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXP2, KERNELS, PAPER, Oracle, differences, hawkes

import bayeshawkes as bh
from bayeshawkes.recursion.intervals import cut_intervals
from bayeshawkes.recursion.likelihood import loglik_gradient
from bayeshawkes.recursion.powers import exp2
from bayeshawkes.recursion.time_gradient import time_gradient

KNOTS = [20.0, 150.0, 420.0, 700.0, 1100.0]


def clustered(count=300, seed=0):
    """Gaps from microseconds to minutes, and more events than one block holds."""
    gaps = 10 ** np.random.default_rng(seed).uniform(-6, 1.5, count)
    return 1 + np.cumsum(gaps) * 990 / gaps.sum()


def broken(times):
    """The same times with a history, a closure, two segments that touch, and an empty one."""
    segments = [[100, 400], [450, 600], [600, 1000], [1050, 1060]]
    return bh.Events(
        times[(times > 100) & ((times < 400) | (times > 450))], segments=segments, history=times[times < 100]
    )


def params_for(kernel, timescale, knots):
    count = kernel.exponentials
    params = {"mu": np.linspace(0.1, 0.5, knots)}
    if count:
        params |= {"branching": np.linspace(0.1, 0.2, count), "tau": timescale * 7.0 ** np.arange(count)}
    return params | ({"n": 0.9, "epsilon": 0.2, "tau0": timescale * 0.6} if kernel.parametric else {})


@pytest.mark.parametrize("name", [*KERNELS, "pl7m3.5", "hbb1", "hbbx6m5"])
@pytest.mark.parametrize("timescale", [1e-6, 1e-3, 1.0, 1e3, 1e9])
@pytest.mark.parametrize("knots", [[0.0], KNOTS], ids=["constant", "linear"])
def test_equals_the_oracle(name, timescale, knots):
    model = hawkes(name, bh.PiecewiseLinearBaseline(knots) if len(knots) > 1 else None)
    events = broken(clustered()) if len(knots) > 1 else bh.Events(clustered(), 0, 1000)
    params = params_for(model.kernel, timescale, len(knots))
    expected = Oracle(model.kernel, events, params, knots).loglik()
    assert bh.loglik(model, events, params) == pytest.approx(expected, rel=1e-10)
    assert bh.loglik_terms(model, events, params).sum() == pytest.approx(expected, rel=1e-10)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    count=st.sampled_from([0, 1, 2, 63, 64, 65, 256, 257]),
    terms=st.lists(st.tuples(st.floats(0, 3), st.floats(-6, 9)), min_size=1, max_size=5),
    mu=st.floats(1e-6, 1e3),
    seed=st.integers(0, 1000),
)
def test_any_exponentials_equal_the_oracle(count, terms, mu, seed):
    events, model = bh.Events(clustered(count, seed) if count else [], 0, 1000), hawkes(f"exp{len(terms)}")
    params = {"mu": mu, "branching": [b for b, _ in terms], "tau": [10**power for _, power in terms]}
    expected = Oracle(model.kernel, events, params).loglik()
    assert bh.loglik(model, events, params) == pytest.approx(expected, rel=1e-10, abs=1e-9)


@pytest.mark.parametrize("name", ["exp1", "exp3", "pl4", "pl15"])
@pytest.mark.parametrize(("mu", "timescale"), [(1.0, 1e-49), (1e-50, 1e-8)])
def test_excitation_fades_to_nothing(name, mu, timescale):
    model, events = hawkes(name), bh.Events([1.0, 2.0], 0, 3)
    params = params_for(model.kernel, timescale, 1) | {"mu": mu}
    n = params.get("n") or params["branching"].sum()
    assert bh.loglik(model, events, params) == pytest.approx(2 * np.log(mu) - 3 * mu - 2 * n, rel=1e-12)
    np.testing.assert_allclose(bh.intensity(model, events, params, [1.5, 2.5]), mu, rtol=1e-12)


def test_the_inlined_exponential_is_as_good_as_the_library():
    powers = -np.concatenate([[0], np.geomspace(1e-18, 249, 2000)])
    np.testing.assert_allclose([exp2(power) for power in powers], np.exp2(powers), rtol=2e-15)


@pytest.mark.parametrize("terms", [1, 2, 3, 4, 5, 9])
def test_gradients_match_differences(terms):
    events = broken(clustered())
    times, intervals = np.append(events.history, events.times), cut_intervals(events.segments, np.array(KNOTS))
    point = np.log(np.concatenate([np.linspace(0.1, 0.5, 5), np.full(terms, 0.2), np.geomspace(300, 1e-3, terms)]))

    def both(logs):
        return loglik_gradient(times, intervals, *np.split(np.exp(logs), [5, 5 + terms]))

    np.testing.assert_allclose(both(point)[1] * np.exp(point), differences(lambda x: both(x)[0], point), atol=2e-6)


@pytest.mark.parametrize(("count", "fastest"), [(1, 3e-3), (33, 3e-3), (300, 3e-3), (300, 1e-7)])
@pytest.mark.parametrize(("rungs", "others"), [(8, 0), (15, 1), (16, 0), (20, 2), (30, 0), (41, 5)])
def test_ladders_give_what_their_terms_give_in_any_other_order(count, fastest, rungs, others):
    events, terms = broken(clustered(count)), rungs + others
    fixed = (
        np.append(events.history, events.times),
        cut_intervals(events.segments, np.array(KNOTS)),
        np.linspace(1, 2, 5),
    )
    branching, tau = (
        np.linspace(0.01, 0.1, terms),
        np.append(fastest * 2.0 ** np.arange(rungs), 7.0 ** np.arange(others)),
    )
    value, gradient = loglik_gradient(*fixed, branching, tau)
    expected, by_reversed = loglik_gradient(*fixed, branching[::-1].copy(), tau[::-1].copy())
    assert value == pytest.approx(expected, rel=1e-13)
    np.testing.assert_allclose(gradient[:5], by_reversed[:5], rtol=1e-12)
    by_terms = by_reversed[5:].reshape(2, terms)[:, ::-1]
    logs = np.array([np.ones(terms), np.minimum(tau, 1)])
    np.testing.assert_allclose(gradient[5:].reshape(2, terms) * logs, by_terms * logs, rtol=1e-10, atol=1e-11)


def test_the_gradient_in_the_times_matches_differences():
    events = broken(np.sort(np.random.default_rng(1).uniform(0, 1000, 120)))
    times, intervals = np.append(events.history, events.times), cut_intervals(events.segments, np.array(KNOTS))
    rest = intervals, np.linspace(0.1, 0.5, 5), np.array([0.3, 0.4]), np.array([2.0, 60.0])
    expected = differences(lambda x: loglik_gradient(x, *rest)[0], times, 1e-5)
    np.testing.assert_allclose(time_gradient(times, *rest), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("mu", "branching", "tau"),
    [(0, 0.5, 1), (-1, 0.5, 1), (1, -50, 1), (1, 0.5, 0), (np.nan, 0.5, 1), (1, np.inf, 1), (1, 0.5, np.nan)],
)
def test_impossible_values_give_minus_infinity_and_no_nan(mu, branching, tau):
    intervals = cut_intervals(np.array([[0.0, 1000.0]]), np.empty(0))
    value, gradient = loglik_gradient(clustered(), intervals, *np.array([[mu], [branching], [tau]], dtype=float))
    assert value == -np.inf
    assert not gradient.any()


def peak_memory(function, *inputs):
    function(*inputs)
    tracemalloc.start()  # numba allocates through Python's allocator, so this sees its arrays.
    function(*inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_gradient_needs_no_memory_per_event():
    process = EXP2.bind(bh.simulate(EXP2, PAPER, 1e6, seed=1).window(0, 1e6))
    inputs = process.intervals, np.full(process.layout.knots * process.layout.levels, 0.05), *np.ones((2, 2))
    assert 5000 < peak_memory(loglik_gradient, process.times, *inputs) < 50_000 < len(process.times)
    peaks = [peak_memory(loglik_gradient, np.linspace(1, 1e6, count), *inputs) for count in (500_000, 2_000_000)]
    assert peaks[1] == pytest.approx(peaks[0], abs=500)
