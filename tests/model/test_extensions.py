"""Types, marks, seasons and pooled windows, against an O(N^2) oracle."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytensor
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import PAPER, amplitudes, differences, hawkes

import bayeshawkes as bh
from bayeshawkes.inference.graphs import likelihood_density
from bayeshawkes.inference.multistart import Objective

KNOTS, HOURS = [0.0, 700, 2000], (0.0, 0.2, 0.35, 1.0)
SEGMENTS = [[100, 900], [1000, 1001], [1100, 2000]]


def record(seed, types=2, count=330):
    """Clusters of typed, sized events in three segments, one of them empty, after a history."""
    rng = np.random.default_rng(seed)
    times = np.sort(np.repeat(rng.uniform(0, 2000, count // 3), 3) + rng.exponential(2, count))
    history = times[times < 100]
    times = times[(times > 100) & (times < 2000) & ((times < 900) | (times > 1100))]
    return bh.Events(
        times,
        segments=SEGMENTS,
        history=history,
        history_types=rng.integers(types, size=len(history)),
        types=rng.permutation(np.arange(len(times)) % types),
        type_names=list("abc"[:types]),
        sizes=rng.lognormal(size=len(times)),
        origin=pd.Timestamp("2024-01-01"),
    )


def random_params(model, events, seed):
    process, rng = model.bind(events), np.random.default_rng(seed)
    values = {name: rng.uniform(0.05, 0.3, shape) for name, shape in process.space.shapes.items()}
    return process.report(
        values | {name: 100 ** (values[name] * 4 - 0.5) for name in ("tau", "tau0") if name in values}
    )


class Oracle:
    """Every event's effect on every later moment, straight from the reported parameters."""

    def __init__(self, model, events, params):
        self.events, self.params, self.model = events, params, model
        self.times = np.append(events.history, events.times)
        self.count = len(events.type_names) if model.spec.types else 1
        self.types = np.append(events.history_types, events.types) * (self.count > 1)
        self.segment = np.searchsorted(events.segments[:, 1], self.times)
        self.jumps = np.ones(len(self.times))
        if "size_exponent" in params:
            powers, own = events.sizes ** params["size_exponent"], self.types[len(events.history) :]
            self.jumps[len(events.history) :] = powers / np.array([powers[own == kind].mean() for kind in own])

    def kernel(self, source, target, time):
        params, kernel = dict(self.params), self.model.spec.kernel
        if "window_n" in params:
            window = np.searchsorted(self.model.by, time)
            params = {name[7:]: value[window] for name, value in params.items() if name.startswith("window_")}
        if "excitation" in params:
            params["n"] = params["excitation"]
            params = {
                name: value[source, target] if np.ndim(value) > 1 and name not in ("mu", "season") else value
                for name, value in params.items()
            }
        if params["n"] == 0:
            return np.zeros(1), np.ones(1)
        return amplitudes(kernel, params)

    def effects(self, target, t, end=None):
        """The excitation of a type at t, or its integral from t to `end`, which no event lies between."""
        total, segment = 0.0, np.searchsorted(self.events.segments[:, 1], end or t)
        for source in range(self.count):
            alpha, tau = self.kernel(source, target, end or t)
            chosen = (self.times < (end or t)) & (self.segment == segment) & (self.types == source)
            weights = self.jumps[chosen, None] * alpha
            if "season" in self.params:
                factors = np.array([np.interp(self.times[chosen] / 3600, HOURS, row) for row in self.params["season"]])
                free = self.model.spec.kernel.exponentials
                weights = weights * np.vstack([factors[len(factors) - free :], *[factors[0]] * (len(tau) - free)]).T
            heights = weights * np.exp((self.times[chosen, None] - t) / tau)
            total += float((heights if end is None else heights * tau * -np.expm1((t - end) / tau)).sum())
        return total

    def baseline(self, target, t):
        return np.interp(t, KNOTS, np.atleast_2d(self.params["mu"])[target])

    def intensity(self, target, t):
        return self.baseline(target, t) + self.effects(target, t)

    def compensators(self):
        """For each type, at each event and at the end."""
        cuts = np.unique([*self.events.times, *np.ravel(SEGMENTS), 700, *getattr(self.model, "by", ())])
        spent = np.zeros((self.count, len(cuts)))
        for i, (start, end) in enumerate(pairwise(cuts)):
            for target in range(self.count if any(a <= start < b for a, b in SEGMENTS) else 0):
                spent[target, i + 1] = self.baseline(target, (start + end) / 2) * (end - start) + self.effects(
                    target, start, end
                )
        return spent.cumsum(1)[:, np.searchsorted(cuts, [*self.events.times, 2000])]


def model_of(kernel, **options):
    model = hawkes(kernel, bh.PiecewiseLinearBaseline(KNOTS), **{k: v for k, v in options.items() if k != "by"})
    return bh.Pooled(model, options["by"]) if "by" in options else model


CASES = {
    "types": ("exp2", {"types": True}),
    "no cross": ("hbb15", {"types": True, "cross": False}),
    "pairs": ("plx15", {"types": True, "timescales": "pair"}),
    "pairs, no cross": ("exp2", {"types": True, "timescales": "pair", "cross": False}),
    "marks": ("exp2", {"marks": True}),
    "seasonal": ("exp2", {"seasonal": HOURS}),
    "all": ("plx15", {"types": True, "marks": True, "seasonal": HOURS}),
    "pooled": ("exp2", {"by": (500.5, 1050.0)}),
    "pooled law": ("plx15", {"by": (500.5, 1050.0)}),
    "seasonal pairs": ("exp2", {"types": True, "timescales": "pair", "seasonal": HOURS}),
    "pooled, all": ("plx15", {"types": True, "marks": True, "seasonal": HOURS, "by": (500.5, 1050.0)}),
}


@pytest.mark.parametrize("case", CASES)
@settings(derandomize=True, deadline=None, max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 1000), types=st.integers(2, 3))
def test_the_likelihood_and_the_residuals_equal_the_oracle(case, seed, types):
    model, events = model_of(CASES[case][0], **CASES[case][1]), record(seed, types)
    params = random_params(model, events, seed)
    oracle = Oracle(model, events, params)
    spent, own = oracle.compensators(), oracle.types[len(events.history) :]
    expected = np.log(list(map(oracle.intensity, own, events.times))).sum() - spent[:, -1].sum()
    assert bh.loglik(model, events, params) == pytest.approx(expected, rel=1e-10)
    assert bh.loglik_terms(model, events, params).sum() == pytest.approx(expected, rel=1e-10)
    np.testing.assert_allclose(bh.compensator(model, events, params, events.times), spent.sum(0)[:-1], rtol=1e-9)
    for t in (500.4, 500.6, 1500):
        total = sum(oracle.intensity(kind, t) for kind in range(oracle.count))
        assert bh.intensity(model, events, params, t) == pytest.approx(total)
    if oracle.count > 1:
        residuals = next(model.bind(events).residuals({k: np.asarray(v)[None] for k, v in params.items()}, 1))
        kept = np.diff(events.times[own == 1] > 1000, prepend=False) == 0
        np.testing.assert_allclose(residuals[kept], np.diff(spent[1, :-1][own == 1], prepend=0)[kept], atol=1e-9)


@pytest.mark.parametrize("case", ["types", "marks", "pooled", "pairs", "seasonal", "all"])
def test_the_gradient_equals_differences(case):
    model, events = model_of(CASES[case][0], **CASES[case][1]), record(1, 3, 900)
    process = model.bind(events)
    point = process.space.locate(process.values(random_params(model, events, 2)))
    value, gradient = Objective(likelihood_density(process), process.space)(point)
    assert value == pytest.approx(process.loglik(process.space.values(point)))
    np.testing.assert_allclose(
        gradient, differences(lambda x: process.loglik(process.space.values(x)), point, 1e-5), atol=2e-6
    )


@pytest.mark.parametrize("case", ["pairs, no cross", "all", "pooled law", "pooled, all"])
def test_the_pymc_model_reports_what_the_sampler_does(case):
    model, events = model_of(CASES[case][0], **CASES[case][1]), record(1)
    process, pymc = model.bind(events), model.to_pymc(events)
    point = [np.random.default_rng(1).normal(size=shape) for shape in process.coordinates.shapes.values()]
    values = process.coordinates.values(np.concatenate([x.ravel() for x in point]))
    params = process.report(values)
    expected = params | {"loglik": process.loglik(values)}
    python = pytensor.compile.mode.Mode(linker="py", optimizer=None)
    outputs = [*pymc.replace_rvs_by_values([pymc[name] for name in params]), pymc.observedlogp]
    function = pytensor.function(pymc.value_vars, outputs, mode=python, on_unused_input="ignore")
    found = function(*point, *[np.empty(0)] * len(params))
    for value, (name, wanted) in zip(found, expected.items(), strict=True):
        np.testing.assert_allclose(value, wanted, err_msg=name)


def test_each_is_the_plain_model_when_its_extra_is_off():
    events, params = record(3), PAPER | {"mu": [0.05, 0.1, 0.02]}
    plain = bh.loglik(model_of("exp2"), events, params)
    assert bh.loglik(model_of("exp2", marks=True), events, params | {"size_exponent": 0}) == pytest.approx(plain)
    assert bh.loglik(model_of("exp2", seasonal=HOURS), events, params | {"season": np.ones((2, 4))}) == pytest.approx(
        plain
    )
    assert bh.loglik(model_of("exp2", by=(500.5, 1050.0)), events, params) == pytest.approx(plain)
    # Types that are dealt out by a coin add its entropy, and types that ignore each other are separate streams.
    halves = {"mu": np.outer([0.5, 0.5], params["mu"]), "branching": np.full((2, 2, 1), 0.5) * PAPER["branching"]}
    assert bh.loglik(model_of("exp2", types=True), events, params | halves) == pytest.approx(
        plain - len(events) * np.log(2)
    )
    own = {"mu": [params["mu"]] * 2, "branching": np.eye(2)[..., None] * PAPER["branching"]}
    apart = sum(bh.loglik(model_of("exp2"), events.of_type(name), params) for name in "ab")
    assert bh.loglik(model_of("exp2", types=True, cross=False), events, params | own) == pytest.approx(apart)


@pytest.mark.parametrize("case", CASES)
def test_simulations_have_exponential_residuals(case):
    model, like = model_of(CASES[case][0], **CASES[case][1]), record(4)
    params = random_params(model, like, 5)
    params = params | {"mu": params["mu"] * 7} | ({"size_exponent": 0.8} if "size_exponent" in params else {})
    events = bh.simulate(model, params, like=like, seed=1)
    series = [bh.residuals(model, events, params)]
    if events.type_names:
        draws = {name: np.asarray(value)[None] for name, value in params.items()}
        series += [next(model.bind(events).residuals(draws, kind)) for kind in range(2)]
    for residuals in series:
        assert len(residuals) > 1000
        assert bh.residual_tests(residuals)["p_value"].min() > 0.001
        assert abs(residuals.mean() - 1) < 4 / np.sqrt(len(residuals))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: hawkes("exp1", cross=False), "need types"),
        (lambda: hawkes("exp1", types=True, fixed={"excitation": [[0.5]]}).bind(record(1)), "axes of"),
        (lambda: hawkes("exp1", types=True, fixed={"excitation": np.eye(2), "branching": np.ones((2, 2))}), "agree"),
        (
            lambda: hawkes("exp1", types=True, cross=False, fixed={"excitation": np.ones((2, 2))}).bind(record(1)),
            "zero",
        ),
        (lambda: hawkes("exp1", types=True).bind(bh.Events([1.0, 2.0])), "neither types nor sides"),
        (lambda: hawkes("exp1", types=True).bind(bh.Events(np.arange(129.0), types=np.arange(129))), "at most 128"),
        (lambda: hawkes("exp1", marks=True).bind(bh.Events([1.0, 2.0])), "sizes"),
        (lambda: bh.Pooled(hawkes("exp1", types=True), "instrument"), "a window has one type"),
        (lambda: bh.Pooled(hawkes("exp1")).bind(record(1)), "2 to 400 windows"),
        (lambda: bh.Pooled(hawkes("exp1"), "instrument").bind(record(1)), "chain_events"),
        (
            lambda: bh.loglik(hawkes("exp1", types=True), record(1), {"mu": [1, 1], "branching": [0.1], "tau": 1}),
            "axes",
        ),
        (lambda: bh.sample(hawkes("exp1", types=True), record(1)._replace(resolution=1), positions=True), "swap"),
    ],
)
def test_what_cannot_work_is_named(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
