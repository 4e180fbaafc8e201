"""Dead time against a slow oracle, on a clock so coarse that a fifth of the time is dead."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeshawkes as bh
from bayeshawkes.inference.graphs import likelihood_density
from bayeshawkes.model.parameters import join, split

TICK = 0.1
KNOTS = [0.0, 7.03, 21.57, 60.0]
SLOPED = bh.PiecewiseLinearBaseline(KNOTS)
FLAT = bh.ConstantBaseline()
EXP2 = {"mu": [1.0, 2.5, 0.7, 1.5], "branching": [0.3, 0.4], "tau": [0.07, 90.0]}
PAIRS = {
    "mu": [[1.0, 2.5, 0.7, 1.5], [0.5, 0.4, 0.9, 1.0]],
    "branching": [[[0.3, 0.1], [0.2, 0.05]], [[0.1, 0.15], [0.25, 0.2]]],
    "tau": [0.07, 90.0],
}
DRIVEN = {"tau0": 0.4, "sigma": 0.05, "gamma": 2.0, "eps": 0.1}


def record(sides, types=False, rows=200):
    """Two segments, the first of which opens after a history."""
    rng = np.random.default_rng(1)
    stamps = np.r_[rng.integers(0, 300, rows), rng.integers(400, 600, rows), 70, 70, 215, 299]
    table = pd.DataFrame({"time": stamps / 10, "size": rng.integers(1, 9, len(stamps))})
    table = table.assign(side=rng.choice(["buy", "sell"], len(table))) if sides else table
    table = table.assign(kind=rng.choice(["a", "b"], len(table))) if types else table
    options = {"ties": "merge", "resolution": TICK, "segments": [(0, 30), (40, 60)]} | ({"by": "kind"} if types else {})
    return bh.read_events(table, **options).window(3.0, history=True)


class Oracle:
    """The intensity straight from its definition, and its integral by Gauss's rule between all its steps."""

    def __init__(self, events, mu, kernel, jumps=1.0, typed=False):
        """`kernel(t)` gives (branching, tau) at that time, the first by (source, target, term)."""
        self.events, self.mu, self.kernel, self.typed = events, np.atleast_2d(mu), kernel, typed
        self.times = np.r_[events.history, events.times]
        self.kinds = np.r_[events.history_types, events.types] if typed else np.zeros(len(self.times), int)
        self.jumps = np.r_[np.ones(len(events.history)), jumps * np.ones(len(events))]
        self.shares = [0, *(events.merging.within_type if typed else events.merging.overall)]

    def rates(self, t):
        if not any(start <= t <= end for start, end in self.events.segments):
            return np.zeros(len(self.mu))
        before = (self.times < t) & ((self.times > 35) == (t > 35))
        tied = before & (self.times // TICK == t // TICK)
        sources, (branching, tau) = before & ~tied if self.typed else before, self.kernel(t)
        decays = self.jumps[sources, None] * np.exp(-(t - self.times[sources, None]) / tau) / tau
        rates = [np.interp(t, KNOTS, mu) for mu in self.mu] + np.einsum(
            "jmk,jk->m", branching[self.kinds[sources]], decays
        )
        return rates * [1 - self.shares[np.sum(tied & (self.kinds == kind))] for kind in range(len(rates))]

    def integral(self, until):
        """Each type's, up to each of these times."""
        edges = np.unique(np.r_[np.arange(30, 601) * TICK, self.events.times, KNOTS[1:], until])
        nodes, weights = np.polynomial.legendre.leggauss(6)
        parts = [
            half * weights @ [self.rates(start + half * (1 + x)) for x in nodes]
            for start, half in zip(edges, np.diff(edges) / 2, strict=False)
        ]
        return np.cumsum([0 * parts[0], *parts], 0)[np.searchsorted(edges, until)]

    def check(self, model, params):
        events, probes = self.events, np.linspace(3.013, 59.99, 150)
        totals = self.integral(np.r_[events.times, probes, 30.0, 60.0])
        spent, at_probes, (close, whole) = np.split(totals.sum(1), [len(events), -2])
        own = [self.rates(t)[kind] for t, kind in zip(events.times, self.kinds[len(events.history) :], strict=True)]
        loglik, since = np.log(own).sum() - whole, np.r_[0, spent[:-1]]
        since[np.searchsorted(events.times, 35)] = close
        assert bh.loglik(model, events, params) == pytest.approx(loglik, abs=1e-6)
        assert bh.loglik_terms(model, events, params).sum() == pytest.approx(loglik, abs=1e-6)
        assert bh.residuals(model, events, params) == pytest.approx(spent - since, abs=1e-8)
        assert bh.compensator(model, events, params, probes) == pytest.approx(at_probes, abs=1e-6)
        assert bh.intensity(model, events, params, probes) == pytest.approx([self.rates(t).sum() for t in probes])


def steady(branching, tau):
    return lambda t: (np.array(branching, ndmin=3), np.array(tau))


def check_gradient(model, events, params):
    process = model.for_params(params).bind(events)
    shapes, values = process.space.shapes, process.values(params)
    point = join(values, shapes)
    value, gradient = likelihood_density(process)(point)
    steps = 1e-5 * np.diag(point)
    slopes = [process.loglik(split(point + x, shapes)) - process.loglik(split(point - x, shapes)) for x in steps]
    assert value == pytest.approx(process.loglik(values), abs=1e-8)
    assert gradient * point == pytest.approx(np.array(slopes) / 2e-5, abs=1e-5)


def check_round_trip(model, events, params):
    process = model.for_params(params).bind(events)
    reported = process.report(process.values(params))
    assert bh.loglik(model, events, reported) == pytest.approx(bh.loglik(model, events, params), abs=1e-9)
    assert bh.loglik(model, events, process.consistent(reported)) == pytest.approx(bh.loglik(model, events, params))
    assert process.derived(reported)["n_window"] <= reported["n"]
    return reported


@pytest.mark.parametrize("sides", [False, True])
def test_exponentials_match_the_oracle(sides):
    events, model = record(sides), bh.Hawkes(bh.ExponentialSum(2), SLOPED)
    assert len(events.merging.overall) == 1 + sides
    Oracle(events, EXP2["mu"], steady(EXP2["branching"], EXP2["tau"])).check(model, EXP2)
    check_gradient(model, events, EXP2)


def test_a_power_law_matches_the_oracle_and_round_trips():
    events, model = record(True), bh.Hawkes(bh.PowerLaw(15, cutoff=True), SLOPED)
    params = {"mu": EXP2["mu"], "n": 0.8, "epsilon": 0.2, "tau0": 0.2}
    Oracle(events, params["mu"], steady(*model.bind(events).terms(params))).check(model, params)
    reported = check_round_trip(model, events, params)
    assert reported["n_dead"] > 0.05
    assert reported["n"] + reported["n_dead"] == pytest.approx(0.8)


def test_marks_match_the_oracle():
    events, params = record(True), EXP2 | {"size_exponent": 0.6}
    model, jumps = bh.Hawkes(bh.ExponentialSum(2), SLOPED, marks=True), events.sizes**0.6
    Oracle(events, EXP2["mu"], steady(EXP2["branching"], EXP2["tau"]), jumps / jumps.mean()).check(model, params)
    check_gradient(model, events, params)


@pytest.mark.parametrize("sides", [False, True])
def test_types_match_the_oracle(sides):
    events, model = record(sides, types=True), bh.Hawkes(bh.ExponentialSum(2), SLOPED, types=True)
    Oracle(events, PAIRS["mu"], steady(PAIRS["branching"], PAIRS["tau"]), typed=True).check(model, PAIRS)
    check_gradient(model, events, PAIRS)
    reported = check_round_trip(model, events, PAIRS)
    assert reported["excitation"] + reported["excitation_dead"] == pytest.approx(np.sum(PAIRS["branching"], -1))


def test_types_with_marks_have_their_gradient_across_blocks():
    model = bh.Hawkes(bh.ExponentialSum(2), SLOPED, types=True, marks=True)
    events, params = record(True, types=True, rows=1500), PAIRS | {"size_exponent": 0.6}
    check_gradient(model, events, params)
    assert bh.loglik_terms(model, events, params).sum() == pytest.approx(bh.loglik(model, events, params), abs=1e-8)


def test_pooled_windows_match_the_oracle():
    events, model = record(True), bh.Pooled(bh.Hawkes(bh.ExponentialSum(2), SLOPED), by=(15.0, 45.0))
    branching, tau = np.array([[0.3, 0.4], [0.5, 0.1], [0.1, 0.2]]), np.array([[0.07, 90], [0.2, 3], [0.1, 9]])
    params = EXP2 | {"window_branching": branching, "window_tau": tau}

    def kernel(t):
        return branching[None, None, w := np.searchsorted([15, 45], t)], tau[w]

    Oracle(events, EXP2["mu"], kernel).check(model, params)
    check_gradient(model, events, params)
    reported = check_round_trip(model, events, params)
    assert reported["window_n"] + reported["window_n_dead"] == pytest.approx(branching.sum(1))


def test_your_own_model_has_the_same_dead_time():
    import pytensor
    import xarray as xr

    events, model = record(True), bh.Hawkes(bh.ExponentialSum(2), SLOPED)
    given = {name: np.array(value) for name, value in EXP2.items()}
    graphs = [bh.hawkes_loglik(events, **given, knots=KNOTS, jumps=jumps) for jumps in (None, np.ones(len(events)))]
    assert pytensor.function([], graphs, mode="FAST_COMPILE")() == pytest.approx([bh.loglik(model, events, EXP2)] * 2)
    noise = 1 + 1e-12 * np.random.default_rng(0).random((2, 8, 1))
    posterior = xr.Dataset({name: (("chain", "draw", f"{name}_0"), x * noise) for name, x in given.items()})
    draws = bh.from_pymc(events, xr.DataTree.from_dict({"posterior": posterior}), knots=KNOTS)
    assert next(draws.traces(1)).residuals == pytest.approx(bh.residuals(model, events, EXP2))
    with pytest.raises(ValueError, match="spread"):
        bh.hawkes_loglik(events, 1.0, 0.5, 1.0, times=events.times)


def test_jumps_that_differ_by_term_have_their_gradient():
    """As seasons do."""
    import pytensor
    import pytensor.tensor as pt

    events, jumps = record(True), pt.matrix()
    value = bh.hawkes_loglik(events, **{name: np.array(x) for name, x in EXP2.items()}, knots=KNOTS, jumps=jumps)
    function = pytensor.function([jumps], [value, pt.grad(value, jumps)], mode="FAST_COMPILE")
    point, way = np.random.default_rng(0).uniform(0.5, 1.5, (2, 2, len(events)))
    slope = (function(point + 1e-6 * way)[0] - function(point - 1e-6 * way)[0]) / 2e-6
    assert np.sum(function(point)[1] * way) == pytest.approx(slope, abs=1e-5)


def test_the_driven_model_runs_on_the_time_that_is_alive():
    import pytensor

    events, model = record(True).window(40.0), bh.DrivenPoisson(FLAT)
    oracle = Oracle(events, np.ones(4), steady([0.0], [1.0]))
    *times, end = oracle.integral(np.r_[events.times, 60.0])[:, 0]
    expected = (
        bh.loglik(model, bh.Events(times, 0, end), DRIVEN) + np.log([oracle.rates(t) for t in events.times]).sum()
    )
    assert bh.loglik(model, events, DRIVEN) == pytest.approx(expected, abs=0.01)
    own = pytensor.function([], bh.driven_loglik(events, **DRIVEN), mode="FAST_COMPILE")()
    assert own == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("sides", [False, True])
@pytest.mark.parametrize(
    ("model", "params"),
    [
        (bh.Hawkes(bh.ExponentialSum(2), FLAT), EXP2 | {"mu": 2.0}),
        (bh.Hawkes(bh.PowerLaw(15, cutoff=True), FLAT), {"mu": 2.0, "n": 0.7, "epsilon": 0.5, "tau0": 0.05}),
        (bh.Hawkes(bh.ExponentialSum(2), FLAT, types=True), PAIRS | {"mu": [2.0, 1.0]}),
        (bh.DrivenPoisson(FLAT), DRIVEN),
        (bh.DrivenPoisson(bh.PiecewiseLinearBaseline([0, 1000.05, 3000])), DRIVEN | {"factor": [0.5, 2.0, 1.0]}),
    ],
)
def test_simulations_follow_the_likelihood(model, params, sides):
    merging = record(sides, types=True).merging if getattr(model, "types", False) else record(sides).merging
    like = bh.Events([], segments=[(0, 1500), (1600, 3000)], resolution=TICK, merging=merging)
    events = bh.simulate(model, params, like=like, seed=2)
    assert events.merging == merging
    cells = events.times // TICK + (0 if events.types is None else events.types / 2)
    assert np.unique(cells, return_counts=True)[1].max() == 1 + sides
    assert stats.kstest(bh.residuals(model, events, params), "expon").pvalue > 0.01


def test_n_is_the_share_of_the_events_that_are_triggered():
    model, params = bh.Hawkes(bh.ExponentialSum(2), FLAT), {"mu": 1.0, "branching": [0.6, 0.4], "tau": [0.15, 2.0]}
    events = bh.simulate(
        model, params, like=bh.Events([], 0, 20_000, resolution=TICK, merging=record(False).merging), seed=3
    )
    immigrants = events.duration - np.sum(-events.times % TICK)
    assert check_round_trip(model, events, params)["n"] == pytest.approx(1 - immigrants / len(events), abs=0.01)
