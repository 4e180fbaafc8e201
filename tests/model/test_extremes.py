"""Extreme parameters and gaps: the answer is right, or minus infinity, or a clear error; never NaN or a hang."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import Oracle, amplitudes, hawkes

import bayeshawkes as bh
from bayeshawkes.recursion.intervals import cut_intervals
from bayeshawkes.recursion.likelihood import loglik_gradient

QUICK = settings(derandomize=True, deadline=None, max_examples=120, phases=[Phase.generate])
STEADY = bh.ConstantBaseline()


def powers(low, high):
    return st.floats(low, high).map(lambda power: 10.0**power)


@st.composite
def records(draw):
    times = np.unique(np.cumsum(draw(st.lists(powers(-12, 9), min_size=1, max_size=40))))
    return bh.Events(times, 0, times[-1] * (1 + draw(st.sampled_from([0, 1e-9, 1, 1e3]))))


@st.composite
def cases(draw, reach):
    """A model and its parameters, each within `reach` powers of ten of 1; some weights at or near 0 and 1."""
    name = draw(st.sampled_from(["exp1", "exp3", "exp5", "pl15", "pl30", "hbb15"]))
    model, scale = hawkes(name, STEADY), powers(-reach, reach)
    weight = st.one_of(st.sampled_from([0.0, 1 - 1e-12, 1.0, 3.0]), scale)
    if count := model.kernel.exponentials:
        kernel = {
            key: draw(st.lists(x, min_size=count, max_size=count)) for key, x in (("branching", weight), ("tau", scale))
        }
    else:
        kernel = {"n": draw(weight), "epsilon": draw(st.floats(0, 20)), "tau0": draw(scale)}
    return model, {"mu": draw(scale), **kernel}


def with_cut_off(kernel, events, params):
    """The log-likelihood of an HBB kernel on one segment, and how far rounding may move a sum of its exponentials.

    phi(t) = sum_k h_k exp(-t / tau_k) (1 - exp(-t (1 / tau_cut - 1 / tau_k))) has no terms that cancel.
    """
    heights, scales = amplitudes(kernel, params)
    heights, tau, cut = heights[:-1], scales[:-1], scales[-1]
    times, loglik, rounding = events.times.astype(np.longdouble), 0.0, 0.0
    for count, t in enumerate(times):
        lags = t - times[:count, None]
        terms = heights * np.exp(-lags / tau)
        rate = params["mu"] + (terms * -np.expm1(-lags * (1 / cut - 1 / tau))).sum()
        # Ours is the difference of two sums, neither above that of `terms`, which each event has rounded once more.
        error = 2 * terms.sum() * np.finfo(float).eps * (count + len(scales))
        loglik += np.log(rate)
        rounding += np.log(max((rate + error) / rate, rate / max(rate - error, params["mu"])))
    left = events.end - times[:, None]
    spent = heights * (cut * np.expm1(-left / cut) - tau * np.expm1(-left / tau))
    return float(loglik - params["mu"] * events.duration - spent.sum()), float(rounding)


@QUICK
@given(cases(9), records())
def test_the_likelihood_is_right_far_beyond_real_values(case, events):
    model, params = case
    # What has been spent is found as what was to come, less what is left, so it carries the rounding of the whole.
    rounding = 1e-14 * len(events) * np.sum(params.get("n", params.get("branching")))
    if model.name == "hbb15":  # Its terms cancel at short lags, in `Oracle` too.
        expected, cancelled = with_cut_off(model.kernel, events, params)
    else:
        expected, cancelled = Oracle(model.kernel, events, params).loglik(), 0.0
    assert bh.loglik(model, events, params) == pytest.approx(expected, rel=1e-8, abs=1e-6 + rounding + cancelled)


@QUICK
@given(st.one_of(cases(50), cases(300)), records())
def test_nothing_is_ever_nan(case, events):
    model, params = case
    for function in (bh.loglik, bh.loglik_terms, bh.residuals):
        try:
            assert np.all(function(model, events, params) < np.inf)
        except ValueError as error:
            assert "too extreme" in str(error)  # noqa: PT017


@QUICK
@given(st.lists(st.floats(), min_size=5, max_size=5), records())
def test_a_sampler_may_offer_any_numbers(numbers, events):
    inputs = np.split(np.array(numbers), [1, 3])
    value, gradient = loglik_gradient(events.times, cut_intervals(events.segments, np.empty(0)), *inputs)
    assert value < np.inf
    assert np.isfinite(gradient).all()


@QUICK
@given(st.one_of(cases(9), cases(50), cases(300)), powers(-6, 9))
def test_a_simulation_ends_or_says_why_not(case, duration):
    with np.errstate(all="ignore"):
        try:
            events = bh.simulate(*case, duration, seed=1, max_events=2000)
        except ValueError as error:
            assert "explodes" in str(error) or "too extreme" in str(error)  # noqa: PT017
        else:
            assert len(events) <= 2000
            assert events.end == duration
