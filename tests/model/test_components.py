"""Kernels and baselines that a user writes."""

import json
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from own import Bump, Opening
from support import Oracle, hawkes

import bayeshawkes as bh
from bayeshawkes.inference.results import Fit
from bayeshawkes.model.names import model_from

STEADY = bh.ConstantBaseline()
MODEL = bh.Hawkes(Bump(), Opening())
TRUTH = {"mu": 0.2, "lift": 1.5, "fade": 600.0, "n": 0.5, "centre": 1.0, "width": 0.4}


@pytest.fixture(scope="module")
def events():
    return bh.simulate(MODEL, TRUTH, 8000, seed=1)


@pytest.fixture(scope="module")
def post(events):
    return bh.sample(MODEL, events, seed=1, draws=500)


def test_the_likelihood_is_that_of_its_terms_and_its_shape(events):
    steps, grid, part = np.linspace(-1, 1, 5), np.linspace(0, 300, 1001), events.window(0, 300)
    weights = np.exp(-((steps / 0.5) ** 2) / 2)
    params = {"mu": 0.2 * np.exp(1.5 * np.exp(-grid / 600)), "branching": weights / weights.sum() / 2, "tau": 10**steps}
    assert bh.loglik(MODEL, part, TRUTH) == pytest.approx(Oracle(bh.ExponentialSum(5), part, params, grid).loglik())


def test_it_fits_and_samples(post):
    assert post.converged
    for summary in (post.summary(0.99), post.mle.summary(0.99)):
        assert all(summary.loc[name, "lower"] < value < summary.loc[name, "upper"] for name, value in TRUTH.items())
    assert post.summary().loc["width", "note"] == "in decades"
    assert post.n_parameters == len(TRUTH)
    assert bh.residual_tests(post)["p_value"].min() > 0.01


def test_it_compares_forecasts_and_is_reported(post, tmp_path):
    results = {"exp1": bh.fit_mle(hawkes("exp1", STEADY), post.events), "own": post}
    assert bh.compare(results).index[0] == "own"
    assert bh.forecast(post, 500).counts.mean() == pytest.approx(500 * 0.2 / 0.5, rel=0.1)
    assert bh.predictive_check(post)["p"].between(0.01, 0.99).all()
    assert list(bh.attribution(post)) == ["exogenous", "bump"]
    assert "centre" in bh.sloppiness(post).contraction.index
    assert bh.priors(MODEL, post.events).loc["width", "prior"] == "Beta(alpha=2.0, beta=2.0)"
    bh.write_report(results, tmp_path / "report.html")
    assert "excitation that fades as the kernel bump" in (tmp_path / "report.html").read_text()


def test_a_forecast_follows_the_shape_beyond_the_record(post):
    early = bh.fit_mle(bh.Hawkes(Bump(), Opening(), fixed=TRUTH), post.events.window(0, 200))
    rate = 0.2 * np.exp(1.5 * np.exp(-np.linspace(200, 2200, 500) / 600)).mean()
    assert bh.forecast(early, 2000, paths=300).counts.mean() == pytest.approx(2000 * rate / 0.5, rel=0.03)


def test_it_is_saved_without_code_and_opens_only_with_its_class(post, tmp_path):
    bh.save(post, tmp_path / "own.nc")
    assert (again := bh.load(tmp_path / "own.nc")).model == MODEL
    assert again.summary().equals(post.summary())
    code = f"import bayeshawkes as bh; bh.load({str(tmp_path / 'own.nc')!r})"
    assert (
        "Bump: define or import" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_a_study_takes_it_to_its_workers(events, tmp_path):
    class Local(Bump):
        """No other process can import it."""

    models = {"own": bh.Hawkes(Local(), Opening())}
    study = bh.study(events, 4000, kernels=models, workers=2, out=tmp_path / "study", progress=False)
    assert study.fits["n"].to_numpy() == pytest.approx(0.5, abs=0.1)


def flatter(extra):
    class PowerLaw(bh.PowerLaw):
        def terms(self, params, xp):
            weights, tau = super().terms(params, xp)
            return weights * params["ratios"] ** extra, tau

    return PowerLaw()


def test_compiled_code_is_kept_under_what_the_source_computes(events):
    kernels = bh.PowerLaw(), flatter(0.25), flatter(0.5)
    assert len({bh.Hawkes(kernel, STEADY).bind(events).structure for kernel in kernels}) == 3
    assert flatter(0.25).key == kernels[1].key
    plain, other = (bh.fit_mle(bh.Hawkes(kernel, STEADY), events) for kernel in kernels[:2])
    assert other.params["epsilon"] == pytest.approx(plain.params["epsilon"] + 0.25, abs=1e-4)


def test_a_class_that_changed_since_is_not_taken_for_the_saved_one():
    described = json.loads(json.dumps(bh.Hawkes(first := flatter(0.3)).describe()))
    flatter(0.4)
    assert type(model_from(described).kernel) is type(first)
    described["kernel"][0]["__check__"][0] *= 1.01
    with pytest.raises(ValueError, match="computes other values"):
        model_from(described)


@dataclass(frozen=True)
class Single(bh.Kernel):
    parameters = (bh.Parameter("tau", timescale=True),)

    def terms(self, params, xp):
        return np.ones(1), params["tau"]


@dataclass(frozen=True)
class Rigid(bh.Kernel):
    def terms(self, params, xp):
        return np.array([1.0, 3.0]), np.array([0.5, 4.0])


def test_any_kernels_add_and_their_names_stay_apart(events):
    model = bh.Hawkes(Single() + Rigid() + Single() + bh.ExponentialSum(1), STEADY)
    params = {"mu": 0.2, "n_single_2": 0.1, "tau_2": 0.1, "n_rigid": 0.2, "n_single_3": 0.1, "tau_3": 9.0}
    plain = {"mu": 0.2, "branching": [0.1, 0.05, 0.15, 0.1, 0.3], "tau": [0.1, 0.5, 4, 9, 2]}
    assert model.name == "single+rigid+single+exp1"
    expected = bh.loglik(hawkes("exp5", STEADY), events, plain)
    assert bh.loglik(model, events, params | {"branching": 0.3, "tau": 2}) == pytest.approx(expected)
    assert bh.kernel_named("hbb10+pl15+exp1") == bh.PowerLaw(10, cutoff=True) + bh.PowerLaw() + bh.ExponentialSum(1)


def test_a_baseline_is_the_driven_models_factor_too(events):
    scalars, grid = {"tau0": 2.0, "sigma": 0.05, "gamma": 1.0, "eps": 0.5}, np.linspace(0, 8000, 1001)
    knots = bh.DrivenPoisson(bh.PiecewiseLinearBaseline(grid)), {"factor": np.exp(np.exp(-grid / 600))}
    own = bh.DrivenPoisson(Opening()), {"lift": 1.0, "fade": 600}
    assert bh.loglik(own[0], events, scalars | own[1]) == pytest.approx(bh.loglik(knots[0], events, scalars | knots[1]))
    paths = [bh.simulate(model, scalars | params, 8000, seed=1).times for model, params in (own, knots)]
    np.testing.assert_allclose(*paths)


@pytest.mark.parametrize(
    ("members", "error"),
    [
        ({}, "needs a method terms"),
        ({"parameters": [bh.Parameter("x")]}, "needs a default prior"),
        ({"terms": lambda *_: ([1.0], np.ones(1))}, "two arrays"),
        ({"terms": lambda *_: (np.ones(2), np.ones(3))}, "as many weights"),
        ({"terms": lambda *_: (np.ones(1), np.ones(1)), "parameters": [bh.Parameter("mu", timescale=True)]}, "'mu'"),
    ],
)
def test_a_kernel_that_is_wrong_says_how(members, error):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=error):
        bh.Hawkes(type("Wrong", (bh.Kernel,), members)())


def kernel_of(terms, *parameters):
    return type("Own", (bh.Kernel,), {"parameters": parameters, "terms": lambda _, params, xp: terms(params, xp)})()


@pytest.mark.parametrize("priors", [{}, {"tau": bh.Prior("LogNormal", mu=0, sigma=3)}])
def test_a_timescale_keeps_its_own_bounds(events, priors):
    def model(lower, upper):
        tau = bh.Parameter("tau", timescale=True, lower=lower, upper=upper)
        return bh.Hawkes(kernel_of(lambda params, xp: (np.ones(1), params["tau"]), tau), STEADY, priors=priors)

    process = model(5, 10).bind(events)
    assert [process.space.values(x)["tau"] for x in process.space.bounds] == pytest.approx([5, 10])
    assert np.isfinite(bh.loglik(process.model, events, {"mu": 0.2, "n": 0.5, "tau": np.exp(np.log(10))}))
    assert process.coordinates.table()["tau"].endswith("within 5 to 10 s")
    for each in (process, bh.Pooled(process.model, 4000).bind(events)):
        drawn = each.coordinates.draw(np.random.default_rng(0), 500)["tau"]
        assert 5 <= drawn.min() < drawn.max() <= 10
    pooled = bh.Pooled(process.model, 4000).bind(events)
    assert pooled.report(pooled.values({"mu": 0.2, "n": 0.5, "window_tau": [5, 5 - 1e-14]}))["tau_spread"] < 1e-9
    with pytest.raises(ValueError, match="from 5 to 10"):
        bh.loglik(process.model, events, {"mu": 0.2, "n": 0.5, "tau": 1})
    with pytest.raises(ValueError, match="allow only timescales from"):
        bh.fit_mle(model(1e6, 1e7), events)


def test_edits_show_away_from_the_median_and_long_after_the_start():
    def tilted(by):
        tilt = bh.Parameter("tilt", prior=bh.Prior("Normal", mu=0, sigma=1))
        return kernel_of(lambda params, xp: (xp.exp(by * params["tilt"] * np.arange(2)), np.array([1.0, 9.0])), tilt)

    def rush(by):
        class Rush(Opening):
            def shape(self, params, t, xp):
                return 1 + by * (t >= self.bell) * xp.exp(-abs(t - self.bell) / params["fade"])

        return Rush(50_000.0)

    assert all(part(1).describe() != part(2).describe() for part in (tilted, rush))


def test_an_edit_between_the_probes_shows_in_the_log_likelihood(events, tmp_path):
    class Blip(bh.Baseline):
        height = 1.0

        def shape(self, params, t, xp):
            return 1 + self.height * (abs(t - 5000) < 20)

    model, described = bh.Hawkes(bh.ExponentialSum(1), Blip()), Blip().describe()
    process = model.bind(events)
    params = process.report(process.values({"mu": 0.2, "n": 0.5, "tau": 1.0}))
    bh.save(Fit(model, process, "mle", params, params, pd.DataFrame([[1.0]], ["n"], ["n"]), 0.0), tmp_path / "blip.nc")
    assert bh.load(tmp_path / "blip.nc").model == model
    Blip.height = 3.0
    assert Blip().describe() == described
    with pytest.raises(ValueError, match="Blip computes other values"):
        bh.load(tmp_path / "blip.nc")


@pytest.mark.parametrize(
    "terms",
    [
        lambda params, xp: (np.ones(2), params["s"][0] * np.array([1.0, 2.0])),
        lambda params, xp: (np.ones(2), params["s"].sum() * np.array([1.0, 2.0])),
        lambda params, xp: (np.ones(1), params["s"] if params["s"] > 1 else 2 * params["s"]),
    ],
)
def test_a_formula_that_mixes_the_leading_axes_is_refused(terms):
    with pytest.raises(ValueError, match="leading axes"):
        bh.Hawkes(kernel_of(terms, bh.Parameter("s", timescale=True)))


@pytest.mark.parametrize("base", [bh.ConstantBaseline, bh.PiecewiseLinearBaseline, bh.LearnedBaseline])
def test_a_built_in_baseline_cannot_be_extended(base):
    with pytest.raises(TypeError, match="extend Baseline"):
        type("Own", (base,), {})


@pytest.mark.parametrize("name", ["drift", "level_step", "excitation", "times", "counts", "window_size", "n_spread"])
def test_a_reserved_name_is_refused(name):
    own = bh.Parameter(name, timescale=True)
    with pytest.raises(ValueError, match="reserved"):
        bh.Hawkes(kernel_of(lambda params, xp: (np.ones(1), params[name]), own))
    with pytest.raises(ValueError, match="reserved"):
        bh.DrivenPoisson(type("Own", (bh.Baseline,), {"parameters": [own]})())


def test_numpy_on_a_symbolic_time_points_to_xp(events):
    class Ramp(bh.Baseline):
        def shape(self, params, t, xp):
            return np.interp(t, [0, 100], [1, 2])

    with pytest.raises(TypeError, match="Use xp"):
        bh.fit_mle(bh.Hawkes(bh.ExponentialSum(1), Ramp()), events)


def test_the_windows_of_a_signed_parameter_are_normal(events):
    tilt = bh.Parameter("tilt", prior=bh.Prior("Normal", mu=0, sigma=1))
    kernel = kernel_of(lambda params, xp: (xp.exp(params["tilt"] * np.arange(2)), np.array([1.0, 9.0])), tilt)
    words = bh.Pooled(bh.Hawkes(kernel, STEADY), 4000).bind(events).coordinates.table()
    assert words["window_tilt"] == "normal about the population's"


def test_a_shape_may_be_a_number():
    assert bh.Parameter("tau", shape=3, timescale=True).shape == (3,)


def test_an_argument_may_be_called_kind_and_must_be_kept():
    @dataclass(frozen=True)
    class Kinded(Rigid):
        kind: str = "a"

    class Forgetful(Opening):
        def __init__(self, start):
            self.bell = start

    assert model_from(bh.Hawkes(Kinded("b")).describe()).kernel == Kinded("b")
    with pytest.raises(TypeError, match="must keep its argument start"):
        Forgetful(1.0).describe()
