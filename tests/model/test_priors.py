import numpy as np
import pytest
from scipy import stats
from support import EXP2, PAPER, differences, hawkes

import bayeshawkes as bh
from bayeshawkes.inference.graphs import likelihood_density, posterior_density
from bayeshawkes.inference.multistart import Objective

EVENTS = bh.simulate(EXP2, PAPER, 1500, seed=4)
KNOTS = bh.PiecewiseLinearBaseline([0, 400, 1500])
CUSTOM = hawkes(
    "exp3",
    priors={"tau": bh.Prior("LogNormal", mu=0, sigma=1), "n": bh.Prior("Uniform", lower=0.2, upper=0.9)},
    fixed={"tau": [None, None, 21.0]},
)


@pytest.mark.parametrize("baseline", [bh.ConstantBaseline(), KNOTS], ids=["constant", "linear"])
@pytest.mark.parametrize("name", ["exp1", "exp2", "exp5", "pl15", "hbb30", "plx15"])
def test_gradients_of_every_compiled_graph(name, baseline):
    process, rng = hawkes(name, baseline).bind(EVENTS), np.random.default_rng(0)
    posterior, likelihood = posterior_density(process), Objective(likelihood_density(process), process.space)
    point = rng.normal(0, 0.5, posterior.size)
    values = process.coordinates.values(point)
    for density, at in [(posterior, point), (likelihood, process.space.locate(values))]:
        np.testing.assert_allclose(density(at)[1], differences(lambda x, f=density: f(x)[0], at), rtol=1e-5, atol=1e-5)
    assert likelihood(process.space.locate(values))[0] == pytest.approx(process.loglik(values))


@pytest.mark.parametrize("model", [hawkes("exp3", KNOTS), hawkes("plx15"), CUSTOM], ids=["exp3", "plx15", "custom"])
def test_coordinates_go_there_and_back(model):
    coordinates = model.bind(EVENTS).coordinates
    point = np.random.default_rng(1).normal(0, 0.3, sum(int(np.prod(x)) for x in coordinates.shapes.values()))
    np.testing.assert_allclose(coordinates.locate(coordinates.values(point)), point, atol=1e-8)


def test_the_default_shares_are_dirichlet_and_timescales_keep_their_bounds():
    process = hawkes("exp3").bind(EVENTS)
    draws = process.report(process.coordinates.draw(np.random.default_rng(0), 3000))
    for share in (draws["branching"] / draws["n"][:, None]).T:
        assert stats.kstest(share, stats.beta(0.5, 1).cdf).pvalue > 0.01
    assert np.all(np.diff(draws["tau"]) > 0)
    assert process.scales.shortest < draws["tau"].min() < draws["tau"].max() < process.scales.longest


def test_a_users_prior_on_tau_is_what_the_sampler_sees():
    """With the likelihood divided out, the density is the user's, times the Jacobian found by differences."""
    process, rng = CUSTOM.bind(EVENTS), np.random.default_rng(2)
    density, coordinates = posterior_density(process), process.coordinates

    def natural(point):
        values = coordinates.values(point)
        n = values["branching"].sum()
        return np.concatenate([[n], values["branching"][:2] / n, values["tau"][:2], point[-1:]])

    def mismatch(point):
        _, first, second, *tau, standard = natural(point)
        wanted = stats.lognorm(1).logpdf(tau).sum() + stats.dirichlet([0.5] * 3).logpdf(
            [first, second, 1 - first - second]
        )
        wanted += stats.norm.logpdf(standard) + np.linalg.slogdet(differences(natural, point))[1]
        return density(point)[0] - process.loglik(coordinates.values(point)) - wanted

    assert np.ptp([mismatch(rng.normal(0, 0.7, density.size)) for _ in range(6)]) < 1e-5


def test_replaced_and_fixed_parameters_are_shown_drawn_and_sampled():
    table = bh.priors(CUSTOM, EVENTS)
    assert table.loc["n", "prior"] == "Uniform(lower=0.2, upper=0.9)"
    assert table.loc["n", "median"] == pytest.approx(0.55, abs=0.03)
    assert table.loc["tau[0]", "prior"].startswith("LogNormal")
    predictive = bh.prior_predictive(CUSTOM, EVENTS, draws=20, seed=1)
    assert len(predictive.events) == 20
    assert np.ptp(predictive.counts) > 100
    draws = bh.sample(CUSTOM, EVENTS, seed=1, draws=200, retries=0).draws()
    assert 0.2 < draws["n"].min() < draws["n"].max() < 0.9
    assert np.all(np.any(draws["tau"] == 21.0, axis=1))


@pytest.mark.parametrize(
    "model",
    [
        hawkes("exp2", fixed={"tau": [0.15, 21]}),
        hawkes("exp2", fixed={"branching": [0.37, None], "n": 0.8}),
        hawkes("exp2", fixed={"branching": [0.37, 0.42], "mu": 0.05}),
        hawkes("exp2", KNOTS, fixed={"mu": [None, 0.05, None]}),
        hawkes("exp2", priors={"tau": bh.Prior("Uniform", lower=[0.1, 10], upper=[0.2, 30])}),
        hawkes("plx15", fixed={"epsilon": 0, "tau": 0.15}, priors={"tau0": bh.Prior("Gamma", alpha=2, beta=1)}),
        hawkes("pl15", fixed={"n": 0.8}, priors={"mu": bh.Prior("HalfNormal", sigma=0.1)}),
    ],
    ids=lambda model: f"{model.name}-{'-'.join([*model.fixed, *model.priors])}",
)
def test_the_pymc_model_and_the_draws_agree_whatever_is_fixed(model):
    process, pymc_model = model.bind(EVENTS), model.to_pymc(EVENTS)
    coordinates = process.coordinates
    free = [v for v in pymc_model.value_vars if v.name.startswith("coordinates::")]
    point = {v.name: np.empty(0) for v in pymc_model.value_vars}
    point |= {v.name: np.full(b.shape, 0.2) for v, b in zip(free, coordinates.blocks, strict=True)}
    values = coordinates.values(np.full(sum(x.size for x in point.values()), 0.2))
    params = process.report(values)
    outputs = [pymc_model.observedlogp, *pymc_model.replace_rvs_by_values([pymc_model[name] for name in params])]
    inputs = pymc_model.value_vars
    found = pymc_model.compile_fn(outputs, inputs=inputs, mode="FAST_COMPILE", on_unused_input="ignore")(point)
    for value, expected in zip(found, [bh.loglik(model, EVENTS, params), *params.values()], strict=True):
        np.testing.assert_allclose(value, expected)
    assert np.isfinite(pymc_model.compile_logp(mode="FAST_COMPILE")(point))
    assert sum(x.size for x in point.values()) == process.space.count
    for name, fixed in model.fixed.items():
        assert all(np.isclose(params[name], value).any() for value in np.atleast_1d(fixed) if value is not None)
    assert np.isfinite(coordinates.locate(values)).all()
    assert np.isfinite(bh.priors(model, EVENTS)["median"]).all()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: bh.Prior("Cauchy", beta=1), "Unknown prior family"),
        (lambda: bh.Prior("Beta", alpha=1), "takes alpha and beta"),
        (lambda: bh.Prior("Uniform", lower=2, upper=1), "upper=1 is not valid"),
        (lambda: hawkes("exp2", priors={"epsilon": bh.Prior("HalfNormal", sigma=1)}), "not for 'epsilon'"),
        (lambda: hawkes("exp2", fixed={"n": 0.5, "branching": [0.4, 0.4]}), "does not agree"),
        (
            lambda: bh.priors(hawkes("exp1", priors={"tau": bh.Prior("Uniform", lower=1e6, upper=1e7)}), EVENTS),
            "no mass",
        ),
    ],
)
def test_bad_priors_are_named(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
