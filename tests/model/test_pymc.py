"""`to_pymc` under PyMC's own functions, and `hawkes_loglik` with types."""

import sys
from types import SimpleNamespace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
import xarray as xr
from pytensor.compile.mode import JAX, Mode
from pytensor.graph import FunctionGraph
from scipy import stats
from support import BY_SIDE, EXP2, PAPER, SIDES, Oracle, differences, hawkes

import bayeshawkes as bh
from bayeshawkes.analysis.priors import draw_prior
from bayeshawkes.backend import graphs as compiler
from bayeshawkes.inference import graphs
from bayeshawkes.model.pymc_model import EventTerms

pytestmark = pytest.mark.filterwarnings("error:The effect of Potentials")

PYTHON = Mode(linker="py", optimizer=None)
QUICK = {"compile_kwargs": {"mode": PYTHON}}
FRAME = bh.Events([], segments=[[0, 1200], [1500, 2300]])
EVENTS = bh.simulate(EXP2, PAPER, like=FRAME, seed=1)
TAU = bh.Prior("Uniform", lower=1, upper=3)
KNOTS = [0.0, 700, 2300]


def typed(merged=False):
    """Sized events of two types in two segments, after a history."""
    events = bh.simulate(BY_SIDE, SIDES, 2300, seed=2)
    times, past = events.times, events.times < 100
    kept = ~past & ((times < 1200) | (times > 1500))
    if merged:
        stamps = pd.Timestamp("2024-01-01") + pd.to_timedelta(times.round(1), unit="s")
        table = pd.DataFrame({"time": stamps, "side": np.array(events.type_names)[events.types]})
        events = bh.read_events(table.assign(size=np.arange(len(table)) % 7 + 1), by="side", ties="merge")
        assert events.merging
        return events
    return bh.Events(
        times[kept],
        segments=[[100, 1200], [1500, 2300]],
        history=times[past],
        history_types=events.types[past],
        types=events.types[kept],
        type_names=events.type_names,
        sizes=np.random.default_rng(1).lognormal(size=kept.sum()),
    )


CASES = {
    "tau": (hawkes("exp2", bh.ConstantBaseline(), priors={"tau": TAU}), EVENTS),
    "learned": (bh.Hawkes(bh.ExponentialSum(2)), EVENTS),
    "pooled": (bh.Pooled(EXP2, by=[1300.0]), EVENTS),
    "types": (hawkes("exp1", bh.ConstantBaseline(), types=True, marks=True), typed(merged=True)),
    "driven": (bh.DrivenPoisson(baseline=bh.ConstantBaseline()), EVENTS),
}


def at(params, draws=1):
    """A posterior that repeats these parameters."""
    return [{name: np.asarray(value, float) for name, value in params.items()}] * draws


@pytest.fixture(scope="module")
def sampled():
    with EXP2.to_pymc(EVENTS) as model:
        pm.Deterministic("gain", 1 / (1 + model["n"]))
        idata = pm.sample(300, tune=300, chains=2, cores=1, random_seed=1, progressbar=False)
        pm.compute_log_likelihood(idata, progressbar=False)
        pm.sample_posterior_predictive(idata, extend_inferencedata=True, random_seed=1, progressbar=False)
        idata.update(pm.sample_prior_predictive(50, random_seed=1, **QUICK))
    return idata


def test_the_pointwise_terms_are_the_events_and_loo_takes_them(sampled):
    (terms,) = sampled.log_likelihood.data_vars.values()
    params = {name: sampled.posterior[name].values[1, 7] for name in PAPER}
    np.testing.assert_allclose(terms[1, 7], bh.loglik_terms(EXP2, EVENTS, params))
    assert terms[1, 7].sum() == pytest.approx(Oracle(EXP2.kernel, EVENTS, params).loglik())
    loo, best = az.loo(sampled), bh.fit_mle(EXP2, EVENTS)
    assert loo.n_data_points == len(EVENTS)
    assert loo.elpd == pytest.approx(best.loglik - 5, abs=2)


def test_arviz_plots_the_predictive_groups(sampled):
    import matplotlib.pyplot as plt

    np.testing.assert_allclose(sampled.posterior["gain"], 1 / (1 + sampled.posterior["n"]))
    assert sampled.posterior["tau"].dims == sampled.prior["tau"].dims == ("chain", "draw", "term")
    opened = np.where(EVENTS.times > 1200, EVENTS.times - 300, EVENTS.times)
    np.testing.assert_array_equal(sampled.observed_data["counts"], np.histogram(opened, 100, (0, 2000))[0])
    assert sampled.posterior_predictive["counts"].sum("counts_dim_0").median() == pytest.approx(len(EVENTS), rel=0.2)
    az.plot_ppc_dist(sampled, kind="ecdf", backend="matplotlib")
    az.plot_prior_posterior(sampled, var_names=["n", "tau"], backend="matplotlib")
    plt.close("all")


@pytest.mark.filterwarnings("ignore:The following trace variables")
def test_simulated_counts_have_the_stationary_mean_and_explosions_stop():
    def counts(branching, draws):
        point = at({"mu": 0.5, "n": sum(branching), "branching": branching, "tau": [0.1, 0.5]}, draws)
        options = {"random_seed": 1, "progressbar": False, "return_inferencedata": False}
        return pm.sample_posterior_predictive(point, EXP2.to_pymc(EVENTS), **options, **QUICK)["counts"]

    assert counts([0.25, 0.25], 50).mean() == pytest.approx(20 * 0.5 / (1 - 0.5), rel=0.02)
    exploded = counts([1.0, 1.0], 1).ravel()
    assert exploded[-1] == exploded.max() == 20 * len(EVENTS) // 100


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_model_draws_from_its_prior_and_scores_its_events(case):
    model, events = CASES[case]
    wanted, pymc = draw_prior(model.bind(events)), model.to_pymc(events)
    prior = pm.sample_prior_predictive(150, pymc, var_names=list(wanted), random_seed=1, **QUICK).prior
    for name, draws in wanted.items():
        found = prior[name].values.reshape(150, -1)[:, -1]
        assert stats.ks_2samp(found, draws.reshape(len(draws), -1)[:, -1]).pvalue > 1e-3, name
    if case == "tau":
        assert stats.kstest(prior["tau"].values.ravel(), stats.uniform(1, 2).cdf).pvalue > 1e-3
        np.testing.assert_allclose(prior["branching"].sum("term"), prior["n"])
    drawn = pm.sample_prior_predictive(2, pymc, random_seed=1, **QUICK)
    assert drawn.prior_predictive["counts"].shape == (1, 2, 100)
    scored = pm.compute_log_likelihood(xr.DataTree.from_dict({"posterior": drawn.prior}), model=pymc, **QUICK)
    params = {name: drawn.prior[name].values[0, 1] for name in wanted}
    np.testing.assert_allclose(scored.log_likelihood["counts"][0, 1], bh.loglik_terms(model, events, params))


@pytest.mark.parametrize("case", CASES)
def test_the_log_density_is_that_of_the_sampler_and_computes_no_terms(case, monkeypatch):
    model, events = CASES[case]
    monkeypatch.delattr(EventTerms, "perform")
    process = model.bind(events)
    models = model.to_pymc(events), process.coordinates.to_pymc(process.loglik_graph)
    starts = [{v.name: np.empty(0) for v in each.value_vars} for each in models]
    for start in starts:
        start |= {name: np.full(shape, 0.2) for name, shape in zip(start, process.coordinates.shapes.values())}  # noqa: B905
    ours, plain = (each.compile_logp(mode="FAST_COMPILE")(start) for each, start in zip(models, starts, strict=True))
    assert ours == pytest.approx(plain, rel=1e-12)


def test_a_potential_of_ones_own_moves_the_mode():
    with EXP2.to_pymc(EVENTS) as model:
        pm.Potential("belief", -((model["n"] - 0.4) ** 2) * 1e6)
        mode = pm.find_MAP(jitter=False, return_inferencedata=True, progressbar=False, compile_kwargs={"mode": PYTHON})
    assert mode.posterior["n"].item() == pytest.approx(0.4, abs=1e-3)


def test_float32_rounds_nothing():
    late = bh.Events(EVENTS.times + 1e7, segments=EVENTS.segments + 1e7)
    process = EXP2.bind(late)

    def values():
        model = EXP2.to_pymc(late)
        own = bh.hawkes_loglik(late, 0.05, 0.37, 0.15), bh.driven_loglik(late, 4.1, 0.03, 0.7, 0.1, step=0.3)
        point = {name: np.full_like(start, 0.25) for name, start in model.initial_point().items()}
        loglik = model.compile_fn(model.observedlogp, inputs=model.value_vars, mode=PYTHON, on_unused_input="ignore")
        return [loglik(point), *pytensor.function([], own, mode=PYTHON)()]

    wanted = values()
    with pytensor.config.change_flags(floatX="float32"), pytest.MonkeyPatch.context() as patch:
        np.testing.assert_allclose(values(), wanted, rtol=1e-7)
        with pytest.raises(ValueError, match="times must be float64"):
            bh.hawkes_loglik(late, **PAPER, times=pt.vector())
        # A key of its own, and no compiling: what matters is the graph that would go into the cache.
        patch.setattr(type(process), "structure", "float32")
        patch.setattr(compiler, "_adapter", lambda graph, _: sys.exit(str({x.dtype for x in graph.data.values()})))
        with pytest.raises(SystemExit, match=r"^\{'float64'\}$"):
            graphs.posterior_density(process)


def test_jax_is_refused_with_advice(monkeypatch):
    registered = {}
    dispatch = SimpleNamespace(jax_funcify=SimpleNamespace(register=registered.__setitem__))
    monkeypatch.setitem(sys.modules, "pytensor.link.jax.dispatch", dispatch)
    loglik = bh.hawkes_loglik(EVENTS, pt.dscalar(), 0.5, 1.0)
    pytensor.compile.get_default_mode().excluding("inplace").optimizer.rewrite(FunctionGraph(outputs=[loglik]))
    assert not registered
    JAX.optimizer.rewrite(FunctionGraph(outputs=[loglik]))
    ((kind, convert),) = registered.items()
    assert isinstance(loglik.owner.op, kind)
    with pytest.raises(NotImplementedError, match='nuts_sampler="nutpie"'):
        convert(loglik.owner.op)


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("marks", [False, True])
@pytest.mark.parametrize("timescales", ["shared", "pair"])
def test_hawkes_loglik_with_types_has_the_models_value_and_gradient(timescales, marks, merged):
    events, rng = typed(merged), np.random.default_rng(1)
    model = hawkes("exp2", bh.PiecewiseLinearBaseline(KNOTS), types=True, marks=marks, timescales=timescales)
    shapes = {"mu": (2, 3), "branching": (2, 2, 2), "tau": (2,) if timescales == "shared" else (2, 2, 2)}
    params = {name: rng.uniform(0.05, 0.3, shape) for name, shape in shapes.items()}
    params["tau"] *= [1, 50]
    powers, given = events.sizes**0.6, {name: pt.tensor(name, shape=(None,) * len(x)) for name, x in shapes.items()}
    jumps = powers / np.array([powers[events.types == kind].mean() for kind in events.types]) if marks else None
    cost = bh.hawkes_loglik(events, **given, knots=KNOTS, jumps=jumps)
    function = pytensor.function(list(given.values()), [cost, *pt.grad(cost, list(given.values()))], mode=PYTHON)
    value, *gradients = function(**params)
    assert value == pytest.approx(bh.loglik(model, events, params | ({"size_exponent": 0.6} if marks else {})))
    for (name, point), gradient in zip(params.items(), gradients, strict=True):
        slopes = differences(lambda x: function(**params | {name: x.reshape(point.shape)})[0], point.ravel())  # noqa: B023
        np.testing.assert_allclose(gradient.ravel(), slopes, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("tau", [SIDES["tau"], np.broadcast_to(SIDES["tau"], (2, 2, 2))])
def test_a_row_of_jumps_goes_with_its_term_and_vectors_ignore_the_types(tau):
    events = bh.simulate(BY_SIDE, SIDES, 2000, seed=2)
    jumps = np.outer([0.5, 1.5], np.ones(len(events)))
    scaled = SIDES | {"branching": np.multiply(SIDES["branching"], [0.5, 1.5])}
    found = bh.hawkes_loglik(events, **SIDES | {"tau": tau}, jumps=jumps).eval(mode=PYTHON)
    assert found == pytest.approx(bh.loglik(BY_SIDE, events, scaled))
    plain = Oracle(EXP2.kernel, events, PAPER).loglik()
    assert bh.hawkes_loglik(events, **PAPER).eval(mode=PYTHON) == pytest.approx(plain)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"events": EVENTS}, "no types"),
        ({"events": typed()._replace(history_types=None)}, "history has no types"),
        ({"mu": 0.1}, "With 2 types"),
        ({"branching": np.ones((3, 3, 2))}, "With 2 types"),
        ({"tau": np.ones((2, 2))}, "With 2 types"),
        ({"tau": [1.0]}, "same length"),
        ({"knots": KNOTS}, "1 values per type for 3 knots"),
        ({"times": typed().times}, "cannot be unknown"),
    ],
)
def test_mismatched_types_are_named(changes, cause):
    with pytest.raises(ValueError, match=cause):
        bh.hawkes_loglik(**{"events": typed()} | SIDES | changes)
