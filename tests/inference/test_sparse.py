"""Many types, with a sparse matrix. `checks/test_many_types.py` has the statistics over many seeds."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sparse_support import TAU, market, truth
from support import differences, hawkes

import bayeshawkes as bh
from bayeshawkes.cli import main
from bayeshawkes.events.merging import Merging
from bayeshawkes.inference.sparse import maximise
from bayeshawkes.recursion.many_types import Decays

EXP3, TRUTH = bh.Hawkes(bh.ExponentialSum(3), types=True), truth(12, seed=101)
MATRIX, STEADY = TRUTH["branching"].sum(-1), bh.ConstantBaseline()
SEGMENTS = [[0, 900], [1000, 1800], [1800, 2500]]


@pytest.fixture(scope="module")
def events():
    return market(TRUTH, 15_000, seed=101, u_shape=True)


@pytest.fixture(scope="module")
def fit(events):
    return bh.fit_mle(EXP3, events)


def awkward(merging, count=4):
    """A history, three segments and a coarse clock; the last type has no events."""
    params = truth(count, seed=1)
    params["mu"] *= 10
    params["mu"][-1] = params["branching"][:, -1] = 0
    like = bh.Events([], segments=SEGMENTS, resolution=0.1, merging=merging)
    return market(params, 0, seed=1, like=like).window(200, history=True)


MERGINGS = [None, Merging(), Merging((0.3, 1), (0.6, 1))]


@pytest.mark.parametrize("merging", MERGINGS)
@pytest.mark.parametrize("cross", [True, False])
@pytest.mark.parametrize("tau", [TAU, (1e-4, 0.3, 700.0)])
def test_the_likelihood_is_the_dense_models(merging, cross, tau):
    events, rng = awkward(merging), np.random.default_rng(0)
    weights = 0.1 * rng.random((4, 4, 3)) * (rng.random((4, 4, 3)) < 0.6) * (1 if cross else np.eye(4)[..., None])
    params = {"mu": rng.uniform(0.1, 0.3, (4, 3)), "branching": weights, "tau": tau}
    dense = hawkes("exp3", bh.PiecewiseLinearBaseline([100, 1200, 2400]), types=True, cross=cross)
    sparse, times = dense.changed(sparse=True), np.linspace(200, 2500, 300)
    assert bh.loglik(sparse, events, params) == pytest.approx(bh.loglik(dense, events, params), rel=1e-12)
    for function, *more in [bh.loglik_terms], [bh.residuals], [bh.intensity, times], [bh.compensator, times]:
        assert function(sparse, events, params, *more) == pytest.approx(function(dense, events, params, *more))
    found, wanted = (x.report(x.values(params)) for x in (sparse.bind(events), dense.bind(events)))
    assert found.keys() == wanted.keys()
    for name in wanted:
        assert found[name] == pytest.approx(wanted[name], abs=1e-8)


@pytest.mark.parametrize("merging", MERGINGS[::2])
def test_derivatives_match_differences(merging):
    stream = hawkes("exp3", bh.StepBaseline([1500]), types=True, sparse=True).bind(awkward(merging)).stream
    rng, decays, shape = np.random.default_rng(0), Decays(stream, TAU), np.array([1.0, 1.5])
    levels, weights = rng.uniform(0.1, 0.2, 4), rng.uniform(0.01, 0.1, (4, 4, 3))
    value, by_rate, by_weight = decays.loglik_gradient(rates := np.outer(levels, shape), weights)
    slopes = differences(
        lambda x: decays.loglik_gradient(x[:8].reshape(4, 2), x[8:].reshape(4, 4, 3))[0], np.append(rates, weights)
    )
    assert np.append(by_rate, by_weight) == pytest.approx(slopes, abs=1e-4)
    total, by_tau, (scores, noise) = stream.constant, 0, decays.scores(levels, shape, weights)
    for target in range(4):
        design, own = decays.design(target, np.arange(4), shape), np.append(levels[target], weights[:, target])
        total += np.log(intensity := own @ design.heights).sum() - own @ design.costs
        by_tau += (weights[:, target] * (design.height_slopes @ (1 / intensity) - design.cost_slopes)).sum(0)
    assert total == pytest.approx(value, rel=1e-12)
    assert by_tau == pytest.approx(
        differences(lambda x: Decays(stream, np.exp(x)).loglik_gradient(rates, weights)[0], np.log(TAU)), abs=1e-4
    )
    assert scores == pytest.approx(by_weight)
    assert np.isfinite(noise).all()


@pytest.mark.parametrize("seed", range(5))
def test_newton_reaches_the_maximum_from_afar(seed):
    rng = np.random.default_rng(seed)
    heights = np.exp(rng.normal(0, 3, (12, 200))) * (rng.random((12, 200)) < 0.3)
    heights[0], heights[1], heights[2] = 1, 0, heights[3]
    costs = np.append(200, rng.uniform(100, 2000, 11))
    weights = maximise(heights, costs, 10 ** rng.uniform(-6, 3, 12))[1]
    slopes = heights @ (1 / (weights @ heights)) / costs - 1
    assert np.where(weights > 0, np.abs(slopes), slopes).max() < 1e-4


def test_a_known_matrix_is_found_under_a_u_shaped_day(fit):
    found = bh.excitation(fit)
    assert np.array_equal(fit.p_values < 0.05 / 144, MATRIX > 0)
    assert found.entries["certain"].sum() == 36 <= len(found.entries) <= 38
    assert ((found.lower <= MATRIX) & (found.upper >= MATRIX)).to_numpy().sum() >= 29
    assert np.array_equal(found.matrix, fit.params["excitation"])
    assert np.all(np.abs(fit.params["tau"] - TAU) < 3 * fit.errors["tau"])
    assert abs(fit.params["n"] - np.abs(np.linalg.eigvals(MATRIX)).max()) < 2 * fit.errors["n"] < 0.06
    assert fit.loglik == pytest.approx(bh.loglik(EXP3, fit.events, fit.params), rel=1e-12)
    assert bh.residual_tests(fit)["p_value"].min() > 0.01


def test_a_shared_rate_is_not_read_as_excitation_between_types():
    events = market(truth(12, seed=102, links=0), 15_000, seed=102, u_shape=True)
    for baseline, false in (None, False), (bh.PiecewiseLinearBaseline(), False), (STEADY, True):
        kept = bh.fit_mle(EXP3.changed(baseline=baseline), events).params["excitation"] > 0
        assert kept.diagonal().all()
        assert (kept.sum() > 12) == false


def test_without_excitation_nothing_is_kept(tmp_path):
    events = market(TRUTH | {"branching": 0 * TRUTH["branching"]}, 5000, seed=103, u_shape=True)
    analysis = bh.analyze(events, "exp2", types=True, progress=False)
    assert analysis.answer.n == 0
    assert "None of the 132 entries" in repr(analysis)
    assert len(repr(bh.excitation(analysis.results["exp2"])).splitlines()) == 2
    analysis.report(tmp_path / "report.html")


@pytest.mark.parametrize("merging", MERGINGS)
@pytest.mark.parametrize("baseline", [None, bh.StepBaseline([950]), bh.DailyBaseline([0, 0.3, 0.7])])
def test_awkward_events(merging, baseline):
    model, events = EXP3.changed(baseline=baseline, fixed={"tau": [None, 1.0, None]}), awkward(merging, count=11)
    fit = bh.fit_mle(model, events)
    assert fit.loglik == pytest.approx(bh.loglik(model, events, fit.params), rel=1e-12)
    assert fit.loglik == pytest.approx(bh.loglik_terms(model, events, fit.params).sum(), rel=1e-10)
    assert not np.r_[
        fit.params["excitation"][-1], fit.params["excitation"][:, -1], np.ravel(fit.params["mu"][-1])
    ].any()
    assert list(fit.errors["tau"] == 0) == list(fit.params["tau"] == 1) == [False, True, False]
    assert ("excitation_dead" in fit.params) == bool(merging)
    assert np.isfinite(bh.excitation(fit).entries[["lower", "upper"]]).all(axis=None)


@pytest.mark.parametrize("count", [2, 12, 40])
def test_a_handful_of_events(count):
    rng = np.random.default_rng(count)
    events = bh.Events(
        np.sort(rng.random(count)), 0, 1, types=rng.integers(12, size=count), type_names=[*"abcdefghijkl"]
    )
    fit = bh.fit_mle(EXP3, events)
    assert fit.loglik == pytest.approx(bh.loglik(EXP3, events, fit.params))
    assert not bh.excitation(fit).entries["certain"].any()
    plt.close(bh.plot_excitation(fit).figure)


def test_with_every_entry_kept_it_is_the_dense_fit():
    params = {"mu": [0.1, 0.2], "branching": [[[0.3, 0.2], [0.1, 0.15]], [[0.15, 0.1], [0.2, 0.2]]], "tau": [0.15, 5]}
    model = hawkes("exp2", STEADY, types=("buy", "sell"))
    events = bh.simulate(model, params, 10_000, seed=1)
    dense, sparse = (bh.fit_mle(model.changed(sparse=x), events) for x in (False, True))
    assert (sparse.loglik, sparse.n_parameters) == (pytest.approx(dense.loglik, abs=2e-3), dense.n_parameters)
    for name, error in dense.errors.items():
        assert np.all(np.abs(sparse.params[name] - dense.params[name]) < 0.1 * error)
        assert sparse.errors[name] == pytest.approx(error, rel=0.1)


def test_it_is_an_ordinary_fit(fit, tmp_path):
    assert len(repr(fit).splitlines()) < 15
    assert len(repr(bh.excitation(fit)).splitlines()) < 30
    assert fit.summary().index.str.startswith("excitation[").sum() == np.count_nonzero(fit.params["excitation"])
    bh.save(fit, tmp_path / "fit.nc")
    loaded = bh.load(tmp_path / "fit.nc")
    assert (repr(loaded), loaded.aic) == (repr(fit), fit.aic)
    pd.testing.assert_frame_equal(bh.excitation(loaded).entries, bh.excitation(fit).entries)
    again = bh.simulate(fit.resolved, fit.params, like=fit.events, seed=1)
    assert np.bincount(again.types) == pytest.approx(np.bincount(fit.events.types), rel=0.25)


def test_the_heat_map_tells_certain_entries_from_the_others():
    fit = bh.fit_mle(EXP3.changed(baseline=STEADY, fixed={"tau": TAU}), market(TRUTH, 1500, seed=1))
    ax, entries = bh.plot_excitation(fit), bh.excitation(fit).entries
    assert np.array_equal(~ax.images[0].get_array().mask, fit.p_values <= 0.05 / 144)
    doubtful = [(f"S{y:03}", f"S{x:03}") for x, y in zip(*ax.lines[0].get_data(), strict=True)]
    assert doubtful == list(entries.index[~entries["certain"]]) != []
    plt.close(ax.figure)


def test_the_command_falls_back_to_what_works(tmp_path, capsys):
    events = market(TRUTH, 4000, seed=1)
    columns = {"time": events.times.round(3), "symbol": np.array(events.type_names)[events.types]}
    pd.DataFrame(columns).to_csv(file := tmp_path / "trades.csv", index=False)
    assert main(["fit", str(file), "--by", "symbol", "--out", str(tmp_path / "out")]) == 0
    assert "nothing is sampled" in (text := capsys.readouterr().out)
    assert len(text.splitlines()) < 250
    assert "Who excites whom" in (tmp_path / "out/report.html").read_text("utf-8")
    assert main(["fit", str(file), "--by", "symbol", "--kernel", "exp2", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["method"] == "mle"
    assert {"source", "target", "estimate", "certain"} < set(found["models"]["exp2"]["entries"][0])


@pytest.mark.parametrize(
    ("call", "model", "message"),
    [
        (bh.sample, EXP3, "fit_mle"),
        (bh.fit_map, EXP3, "fit_mle"),
        (bh.fit_mle, EXP3.changed(marks=True), "no marks"),
        (bh.fit_mle, EXP3.changed(seasonal=True), "no seasons"),
        (bh.fit_mle, EXP3.changed(timescales="pair"), "no timescales per pair"),
        (bh.fit_mle, hawkes("pl15", types=True), "pl15"),
        (bh.fit_mle, bh.Pooled(EXP3, "1h"), "pooled"),
        (bh.fit_mle, EXP3.changed(fixed={"n": 0.5}), "only tau"),
    ],
)
def test_the_rest_is_refused(events, call, model, message):
    with pytest.raises(ValueError, match=f"more than 10 types.*{message}"):
        call(model, events)
