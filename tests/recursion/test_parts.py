from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeshawkes.backend import threads
from bayeshawkes.recursion.chunks import between, cuts
from bayeshawkes.recursion.intervals import cut_intervals
from bayeshawkes.recursion.likelihood import _in_one_pass, loglik_gradient, on_cores

SEGMENTS = np.array([[100, 400], [450, 600], [600, 1000], [1050, 1060.0]])
PIECES = cut_intervals(SEGMENTS, np.array([20.0, 150.0, 420.0, 700.0, 1100.0]))
RATES, BRANCHING = np.linspace(0.1, 0.5, 5), np.array([0.3, 0.4])


def record(count):
    """With a history, an event where two segments touch, and an empty segment."""
    times = np.sort(np.append(np.random.default_rng(count).uniform(0, 1000, count), 600))
    return times[(times < 400) | (times > 450)]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.sampled_from([400.0, 425.0, 450.0, 500.0]), st.sets(st.floats(101, 399) | st.floats(601, 999) | st.just(700.0))
)
def test_parts_add_up_wherever_they_are_cut(near_closure, others):
    times, edges = record(300), [-np.inf, *sorted(others | {near_closure}), np.inf]
    rest = RATES, BRANCHING, np.array([2.0, 60.0])
    parts = [np.append(*_in_one_pass(*between(times, PIECES, *ends), *rest)) for ends in pairwise(edges)]
    np.testing.assert_allclose(np.sum(parts, 0), np.append(*_in_one_pass(times, PIECES, *rest)), rtol=1e-10)


def gradient_on(cores, inputs):
    with on_cores(cores, len(inputs[0])):
        return np.append(*loglik_gradient(*inputs))


def test_each_thread_has_its_own_number_of_cores():
    helpers = numba.njit(lambda: threads._helpers(threads.setting(threads.KEY)))
    with on_cores(3, 10**6), ThreadPoolExecutor(1) as pool:
        pool.submit(gradient_on, 2, (record(200_000), PIECES, RATES, BRANCHING, BRANCHING)).result()
        assert (helpers(), pool.submit(helpers).result()) == (2, 0)
    assert helpers() == 0


@pytest.mark.parametrize(("slowest", "parts"), [(0.01, 8), (1e4, 1)])
def test_a_long_record_gives_the_same_bits_on_any_number_of_cores(slowest, parts):
    inputs = record(500_000), PIECES, RATES, BRANCHING, np.array([1e-3, slowest])
    assert len(cuts(inputs[0], PIECES, inputs[4])) == parts + 1
    alone = np.append(*loglik_gradient(*inputs))
    np.testing.assert_allclose(alone, np.append(*_in_one_pass(*inputs)), rtol=1e-10)
    for cores in (2, 3, 64):
        with ThreadPoolExecutor(3) as pool:
            for shared in pool.map(lambda count: gradient_on(count, inputs), [cores] * 6):
                np.testing.assert_array_equal(shared, alone)


def test_one_impossible_part_makes_the_whole_impossible():
    with on_cores(2, 500_000):
        value, gradient = loglik_gradient(
            record(500_000), PIECES, RATES * [1, 1, 1, 0, 0], 0 * BRANCHING, BRANCHING / 99
        )
    assert value == -np.inf
    assert not gradient.any()
