"""Factors on the intensity against a slow oracle, and their simulation against the likelihood."""

import json

import numpy as np
import pandas as pd
import pytest
from factor_support import CASES, EDGES, EXP1, EXP2, FACTORS, NEWS, ONE, PLAIN, STEADY, TWO, by_label, case, frame
from scipy import stats
from support import differences

import bayeshawkes as bh
from bayeshawkes.cli import main
from bayeshawkes.inference.graphs import likelihood_density
from bayeshawkes.inference.multistart import Objective
from bayeshawkes.model.names import model_from


def slow_intensity(names, params, events, t, kind):
    typed, opening = events.types is not None, events.segments[events.segments[:, 0] <= t][-1, 0]
    before = np.flatnonzero((events.times < t) & (events.times >= opening))
    rate = params["mu"][kind] if typed else params["mu"]
    for j in before:
        branching, jump = params["branching"][events.types[j], kind] if typed else params["branching"], 1
        if "weights" in names:
            table = params["phase_weights_factor"]
            jump = by_label(table[events.types[j]] if typed else table, events, events.times[j] + 1e-12, None, None)
        rate = rate + jump * np.sum(branching / params["tau"] * np.exp((events.times[j] - t) / params["tau"]))
    for factor, name, _, value in (FACTORS[name] for name in names if name != "weights"):
        table = params[name][kind] if typed and factor.by_target else params[name]
        rate = rate * value(table, events, t, before[-1] if len(before) else None, kind)
    return rate


def slow_compensator(names, params, events, until):
    """Gauss's rule between all the times at which anything steps."""
    sources = np.concatenate([events.times, NEWS])
    cuts = [sources + lag for lag in (0, *EDGES)] + [state.times for state in events.states.values()]
    cuts, (nodes, weights), total = np.concatenate([*cuts, np.arange(0, 100, 2)]), np.polynomial.legendre.leggauss(6), 0
    for start, end in events.segments.clip(max=until):
        edges = np.unique(np.clip([start, end, *cuts], start, end))
        for first, length in zip(edges, np.diff(edges), strict=False):
            for node, weight in zip(nodes, weights, strict=True):
                at, kinds = first + length * (node + 1) / 2, range(len(events.type_names) or 1)
                total += weight * length / 2 * sum(slow_intensity(names, params, events, at, kind) for kind in kinds)
    return total


@pytest.mark.parametrize(("names", "typed"), CASES)
def test_the_likelihood_is_the_oracles(names, typed):
    model, params = case(names, typed)
    events = bh.simulate(model, params, like=frame(45, segments=[[0, 20], [28, 45]]), seed=2)
    kinds = events.types if typed else np.zeros(len(events), int)
    logs = np.log([slow_intensity(names, params, events, *x) for x in zip(events.times, kinds, strict=True)])
    expected = logs.sum() - slow_compensator(names, params, events, 45)
    assert len(events) > 10
    assert bh.loglik(model, events, params) == pytest.approx(expected, abs=1e-6)
    assert bh.loglik_terms(model, events, params).sum() == pytest.approx(expected, abs=1e-6)
    assert bh.compensator(model, events, params, [9.1]) == pytest.approx(slow_compensator(names, params, events, 9.1))
    rate = sum(slow_intensity(names, params, events, 33.7, kind) for kind in range(1 + typed))
    assert bh.intensity(model, events, params, [33.7]) == pytest.approx(rate)
    assert model_from(model.resolve(events).describe()) == model.resolve(events)


@pytest.mark.parametrize(("names", "typed"), CASES)
def test_simulations_have_exponential_residuals(names, typed):
    model, params = case(names, typed)
    events = bh.simulate(model, params, like=frame(20_000), seed=3)
    assert stats.kstest(bh.residuals(model, events, params), "expon").pvalue > 0.002


def merged(events, tick=0.25):
    table = pd.DataFrame({"time": events.times // tick * tick, "side": np.where(events.types, "buy", "sell")})
    return bh.read_events(table, unit="s", ties="merge")


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("pooled", [False, True])
def test_a_constant_factor_scales_the_other_parameters(typed, pooled):
    """With dead time, sloping baselines and windows, which the oracle lacks."""
    events = merged(bh.simulate(bh.Hawkes(EXP2, STEADY, types=("x", "y")), TWO, 600, seed=1))
    baseline, params = bh.PiecewiseLinearBaseline([0, 250, 700]), TWO if typed else ONE
    params = params | {"mu": np.multiply.outer(params["mu"], [1, 2, 0.5])}
    models = [bh.Hawkes(EXP2, baseline, types=typed, factors=x) for x in ([], [bh.ClockFactor(7, 2)])]
    plain, model = (bh.Pooled(x, [300]) if pooled else x for x in models)
    scaled, params = (
        params | {x: 0.8 * params[x] for x in ("mu", "branching")},
        params | {"clock_7s_factor": [0.8, 0.8]},
    )
    assert events.merging
    assert bh.loglik(model, events, params) == pytest.approx(bh.loglik(plain, events, scaled))
    assert bh.residuals(model, events, params) == pytest.approx(bh.residuals(plain, events, scaled))
    process, other = model.bind(events), plain.bind(events)
    assert process.report(process.values(params))["n"] == pytest.approx(other.report(other.values(scaled))["n"])


@pytest.mark.parametrize(("names", "typed"), [(PLAIN, False), (("label", "number", "gap"), False), (("pair",), True)])
def test_the_gradient_equals_differences(names, typed):
    """With exposures from a pass and from tables; and with dead time and given events."""
    model, params = case(names, typed)
    events = bh.simulate(model, params, like=frame(100), seed=2)
    if typed:
        model, events = model.changed(types=True), bh.join_sequences([merged(events)] * 2, given_first=True)
    process = model.bind(events)
    point = process.space.locate(process.values(params | {"branching": params["branching"] + 0.01}))
    value, gradient = Objective(likelihood_density(process), process.space)(point)
    assert value == pytest.approx(process.loglik(process.space.values(point)))
    assert gradient == pytest.approx(
        differences(lambda x: process.loglik(process.space.values(x)), point, 1e-5), abs=2e-6
    )


def test_a_state_that_an_event_sets_does_not_predict_it(tmp_path, capsys):
    times = np.cumsum(np.random.default_rng(0).exponential(size=3000))
    # The label says how long the wait for this event was.
    table = pd.DataFrame({"time": times.round(3), "wait": np.where(np.diff(times, prepend=0) < 0.7, "short", "long")})
    table.to_csv(file := tmp_path / "waits.csv", index=False)
    options = "--unit s --state wait --kernel exp1 --baseline constant --method mle --json --out"
    assert main(["fit", str(file), *options.split(), str(tmp_path / "out")]) == 0
    factors = json.loads(capsys.readouterr().out)["models"]["exp1"]["factors"]
    assert factors["wait"] == pytest.approx({"long": 1, "short": 1}, abs=0.08)
    assert "The factor by wait" in (tmp_path / "out/report.html").read_text()


@pytest.fixture(scope="module")
def found():
    model, truth = case(("label", "number", "gap"), False)
    return model, truth, bh.fit_mle(model, bh.simulate(model, truth, like=frame(20_000), seed=4))


def test_the_truth_is_recovered_up_to_scale(found):
    model, truth, fit = found
    assert fit.n_parameters == 5 + 2 + 1 + 2
    assert 0 < fit.loglik - bh.loglik(model, fit.events, truth) < 15
    assert bh.loglik(fit.resolved, fit.events, fit.params) == pytest.approx(fit.loglik)
    assert fit.params["tilt_coefficient"] == pytest.approx(truth["tilt_coefficient"], abs=0.03)
    for name in ("phase_factor", "gap_factor"):
        assert np.ptp(np.log(fit.params[name] / truth[name])) < 0.2
    ratios = fit.params["n_by_phase"] / fit.params["phase_factor"]
    assert np.ptp(ratios) < 0.1 * ratios.mean()


def test_n_is_the_share_of_events_that_others_caused(found):
    _, _, fit = found
    events, causes = bh.simulate(fit.resolved, fit.params, like=fit.events, seed=1, causes=True)
    assert np.mean(causes >= 0) == pytest.approx(fit.params["n"], abs=0.02)
    assert np.all(causes < np.arange(len(events)))


def test_causes_follow_the_kernel():
    events, causes = bh.simulate(bh.Hawkes(EXP2, STEADY, types=("x", "y")), TWO, 30_000, seed=1, causes=True)
    children = np.flatnonzero(causes >= 0)
    counts = pd.crosstab(events.types[causes[children]], events.types[children]).to_numpy()
    assert counts / np.bincount(events.types)[:, None] == pytest.approx(TWO["branching"].sum(-1), abs=0.02)
    fast = children[(events.types[causes[children]] == 0) & (events.types[children] == 1)]
    assert stats.kstest((events.times[fast] - events.times[causes[fast]]) / 0.4, "expon").pvalue > 0.002


def test_a_fit_is_saved_shown_and_forecast(found, tmp_path):
    _, _, fit = found
    bh.save(fit, tmp_path / "fit.nc")
    again = bh.load(tmp_path / "fit.nc")
    assert again.resolved == fit.resolved
    assert bh.loglik(again.resolved, again.events, again.params) == pytest.approx(fit.loglik)
    tables = bh.factor_tables(again)
    assert list(tables["phase"].index) == ["a", "b", "c"]
    assert all((x["lower"] <= x["factor"]).all() and (x["factor"] <= x["upper"]).all() for x in tables.values())
    assert all(bh.plot_factor(fit, name=name).get_ylabel() == "factor" for name in tables)
    now = bh.intensity(fit.resolved, fit.events, fit.params, [fit.events.end])[0]
    assert bh.forecast(fit, 5, paths=20).intensity[:, 0] == pytest.approx(now)


def test_a_future_does_not_see_later_states():
    model, params = case(("label", "outside"), False)
    events = bh.simulate(model, params, like=frame(100), seed=1)

    def waits(events):
        process = model.bind(events)
        own = process.report(process.values(params))
        return [
            x.waits.tolist()
            for x in process.futures(own, np.array([20.0]), np.array([30.0]), 3, np.random.default_rng(0), 999)
        ]

    assert waits(events) == waits(events.window(0, 20))


def test_the_first_events_of_sequences_are_given():
    rng = np.random.default_rng(0)
    each = [(np.cumsum(rng.exponential(size=6)), rng.permutation(list("xyxyxy"))) for _ in range(20)]
    events = bh.join_sequences(each)
    model, params = case(("pair",), True)
    expected = 0
    for times, types in each:
        one = bh.join_sequences([(times, types)], given_first=False)
        expected += bh.loglik(model, one, params) - np.log(params["mu"][one.types[0]])
    assert bh.loglik(model, events, params) == pytest.approx(expected)
    assert bh.loglik_terms(model, events, params).sum() == pytest.approx(expected)
    assert len(bh.residuals(model, events, params)) == 100
    simulated = bh.simulate(model, params, like=events, seed=0)
    assert np.array_equal(simulated.types[simulated.given], events.types[events.given])


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ([bh.StateFactor("spread")], "no state 'spread'"),
        ([bh.StateFactor("phase", labels="ab")], "label 'c', which the model has not seen"),
        ([bh.StateFactor("phase", edges=[1])], "as a number"),
        ([bh.StateFactor("last_type")], "in a model with types"),
        ([bh.OutsideFactor("rumours")], "no outside events"),
        ([bh.GapFactor(), bh.GapFactor(5)], "a name of its own"),
        ([bh.ClockFactor(1e-6)], "more than 20,000,000 times"),
    ],
)
def test_bad_factors_are_refused(factors, message):
    events = bh.simulate(bh.Hawkes(EXP2, STEADY), ONE, like=frame(100), seed=0)
    with pytest.raises(ValueError, match=message):
        bh.fit_mle(bh.Hawkes(EXP1, STEADY, factors=factors), events)
