import arviz as az
import numpy as np
import nutpie
import pytest
from support import EXP2, PAPER, differences, hawkes, poisson_day, sliced
from threadpoolctl import threadpool_info, threadpool_limits

import bayeshawkes as bh
from bayeshawkes.backend.graphs import _COMPILED
from bayeshawkes.inference import graphs
from bayeshawkes.inference.mixture import Mixture
from bayeshawkes.inference.nuts import run_nuts
from bayeshawkes.inference.warp_u import warped_density

EVENTS = bh.simulate(EXP2, PAPER, 4000, seed=1)


def test_the_posterior_is_an_arviz_tree_that_holds_the_truth(posterior):
    assert set(posterior.idata.posterior.data_vars) == {"mu", "n", "branching", "tau"}
    table = az.summary(posterior.idata, round_to="none")
    assert table["r_hat"].max() <= 1.01
    assert table["ess_bulk"].min() == pytest.approx(min(posterior.convergence.ess.values()))
    assert np.all(np.abs(table["mean"] - [0.05, 0.79, 0.37, 0.42, 0.15, 21]) < 3 * table["sd"])
    assert table.loc["n", "sd"] == pytest.approx(posterior.mle.errors["n"], rel=0.1)
    assert posterior.params["branching"].sum() == pytest.approx(posterior.params["n"])


def test_it_agrees_with_nutpie_on_the_plain_pymc_model(posterior):
    compiled = nutpie.compile_pymc_model(EXP2.to_pymc(posterior.events))
    plain = nutpie.sample(compiled, chains=2, seed=1, progress_bar=False).posterior
    for name, ours in posterior.draws().items():
        np.testing.assert_allclose(plain[name].mean(("chain", "draw")), ours.mean(0), atol=0.15 * ours.std(0).max())
        np.testing.assert_allclose(plain[name].std(("chain", "draw")), ours.std(0), rtol=0.12)


def test_seeds_decide_the_draws_and_cores_do_not():
    def run(**options):
        return bh.sample(EXP2, EVENTS, draws=30, retries=0, **options)

    assert run(seed=5, cores=1).idata.posterior.equals(run(seed=5, cores=2).idata.posterior)
    unseeded = run()
    assert not unseeded.idata.posterior.equals(run().idata.posterior)
    assert unseeded.idata.posterior.equals(run(seed=unseeded.seed).idata.posterior)


def test_other_events_knots_and_terms_need_no_new_compilation(posterior):
    compiled = len(_COMPILED)
    bh.sample(hawkes("exp1", bh.PiecewiseLinearBaseline([0, 500, 900])), EVENTS.window(0, 900), draws=10, retries=0)
    assert len(_COMPILED) == compiled


def test_one_chain_can_pass_and_the_users_blas_threads_come_back():
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        assert bh.sample(EXP2, sliced(EVENTS.window(0, 1500), 0.1), seed=1, chains=1).converged
        assert all(library in threadpool_info() for library in before)


def test_a_spare_exponential_converges_and_is_seen_to_be_spare():
    post = bh.sample(hawkes("exp3"), EVENTS, seed=1)
    assert post.converged
    assert bh.sloppiness(post).timescales.idxmax() == 2
    assert post.params["n"] == pytest.approx(np.median(post.draws()["n"]), abs=0.01)
    assert bh.loglik(post.model, EVENTS, post.params) > post.loglik - 10


def test_a_short_run_is_extended_until_it_passes():
    post = bh.sample(EXP2, EVENTS, seed=1, draws=60)
    assert post.converged
    assert post.convergence.runs > 2


def test_a_failed_run_says_so_everywhere():
    post = bh.sample(EXP2, EVENTS, seed=1, draws=20, retries=0)
    assert not post.converged
    tables = post.summary(), bh.residual_tests(post), bh.residual_qq(post), bh.predictive_check(post, draws=5)
    for shown in (post, bh.sloppiness(post), bh.criticality(post), *(table.to_string() for table in tables)):
        assert "NOT CONVERGED" in str(shown)
    assert not bh.compare({"short": post})["converged"].any()
    assert bh.loo(post).warning


@pytest.mark.parametrize("name", ["exp2", "pl15"])
def test_twenty_events_give_a_finite_wide_posterior(name):
    events = bh.Events(np.append(0, np.sort(np.random.default_rng(0).uniform(0, 60, 19))), 0, 60)
    post = bh.sample(hawkes(name), events, seed=1)
    assert post.converged
    assert np.isfinite(post.summary()[["lower", "upper"]]).all(axis=None)
    assert post.summary().loc["n", "upper"] > 0.3
    assert bh.sloppiness(post).contraction["at_prior"].any()


def test_a_slow_sparse_process_converges():
    model = hawkes("exp1")
    post = bh.sample(model, bh.simulate(model, {"mu": 0.01, "n": 0.8, "tau": 40}, 2922, seed=1), seed=1)
    assert post.converged
    assert post.summary().loc["tau[0]", "lower"] < 40 < post.summary().loc["tau[0]", "upper"]


def test_the_posterior_does_not_take_a_daily_cycle_for_excitation():
    post = bh.sample(hawkes("exp1"), poisson_day(5000, 21), seed=1, draws=500)
    assert post.params["n"] < 0.05
    assert np.quantile(post.draws()["n"], 0.99) < 0.4


def test_a_wrong_mixture_leaves_the_posterior_as_it_is():
    process = hawkes("exp1").bind(EVENTS.window(0, 300))
    density = graphs.posterior_density(process)
    axes = np.linspace(-2.5, 0.5, 33), np.linspace(-1.5, 1.5, 61), np.linspace(-0.8, 0.8, 33)
    grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)
    logs = np.array([density(point)[0] for point in grid])
    mean, covariance = (
        np.average(grid, 0, np.exp(logs - logs.max())),
        np.cov(grid.T, aweights=np.exp(logs - logs.max())),
    )
    spread = np.sqrt(np.diag(covariance))
    mixture = Mixture(
        np.array([0.9, 0.1]),
        mean + np.outer([1, -0.5], spread),
        np.array([covariance / 2, 3 * covariance]),
        np.empty(0),
    )

    def both(z):
        gradient = np.empty(3)
        return warped_density(density.function, density.table, mixture.components(), z, gradient, np.empty(2)), gradient

    np.testing.assert_allclose(both(np.ones(3))[1], differences(lambda z: both(z)[0], np.ones(3)), atol=1e-6)
    settings = {
        "chains": 4,
        "draws": 15_000,  # The long-tailed spread is then good to 0.014, a fifth of the tolerance.
        "tune": 300,
        "target_accept": 0.9,
        "depth": 10,
        "cores": None,
        "progress": None,
    }
    points = run_nuts(density, mixture, np.random.default_rng(0), **settings).points.reshape(-1, 3)
    np.testing.assert_allclose((points.mean(0) - mean) / spread, 0, atol=0.07)
    np.testing.assert_allclose(points.std(0) / spread, 1, atol=0.07)


def test_sampled_positions_remove_the_bias_of_spreading(coarse_posterior):
    post = coarse_posterior
    assert post.converged
    assert post.spread.summary().loc["tau[0]", "lower"] > 0.05
    assert post.summary().loc["tau[0]", "lower"] < 0.05 < post.summary().loc["tau[0]", "upper"]
    times = post.idata["positions"]["times"].values
    assert np.all(np.floor(times / 0.1) == np.floor(post.events.times / 0.1))
    assert np.all(times.std(0) > 0)
    assert not bh.residual_pvalues(post).equals(bh.residual_pvalues(post.spread))
    assert bh.loo(post).elpd == bh.loo(post.spread).elpd


def test_a_timescale_far_below_the_clock_is_reported_as_shorter_and_spares_the_rest():
    exact = bh.simulate(EXP2, PAPER | {"tau": [0.01, 21]}, 3000, seed=2)
    post = bh.sample(EXP2, sliced(exact, 1.0), seed=1)
    table, truth = post.summary(), bh.fit_mle(EXP2, exact).summary()
    assert post.converged
    assert "shorter than" in table.loc["tau[0]", "note"]
    others = ["mu", "n", "branching[0]", "tau[1]"]
    assert np.all(np.abs(table["median"] - truth["estimate"])[others] < 1.5 * table["sd"][others])


def test_arviz_loo_works_on_a_posterior_with_sampled_positions():
    post = bh.sample(EXP2, sliced(EVENTS.window(0, 1000), 0.1), seed=1, draws=200, retries=0, log_likelihood=True)
    assert post.spread is not None
    assert az.loo(post.idata).elpd == pytest.approx(bh.loo(post).elpd, abs=0.1)


def test_positions_are_left_alone_where_the_clock_is_fine():
    assert bh.sample(EXP2, sliced(EVENTS, 0.01), seed=1, draws=20, retries=0).spread is None
    with pytest.raises(ValueError, match="exact times"):
        bh.sample(EXP2, EVENTS, positions=True)
