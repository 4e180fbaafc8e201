import numpy as np
import pymc as pm
import pytest
from support import PAPER, hawkes

import bayeshawkes as bh
from models import gaussian_process_baseline, grid_kernel, news_baseline
from models.exponential_sum import exponential_sum
from models.power_law import power_law


@pytest.mark.parametrize(
    ("build", "kernel", "truth"),
    [(exponential_sum, "exp2", PAPER), (power_law, "pl15", {"mu": 0.07, "n": 0.67, "epsilon": 0.38, "tau0": 0.1})],
    ids=["exponential_sum", "power_law"],
)
def test_plain_models_recover_their_parameters(build, kernel, truth):
    with build(bh.simulate(hawkes(kernel), truth, 6000, seed=1)):
        draws = pm.sample(400, tune=400, chains=2, random_seed=1, progressbar=False).posterior
    for name, value in truth.items():
        mean, sd = draws[name].mean(("chain", "draw")), draws[name].std(("chain", "draw"))
        assert np.all(abs(mean - value) < 3 * sd)
        assert np.all(sd < 0.3 * mean)


def sampled(model):
    with model:
        return pm.sample(300, tune=300, chains=2, cores=1, random_seed=1, target_accept=0.9, progressbar=False)


def covers(draws, truth):
    lower, upper = draws.quantile([0.005, 0.995], ("chain", "draw")).values
    return (lower < truth) & (truth < upper)


def passes_and_beats_one_exponential(result):
    # These are nine tests in all, so each is at a ninth of 5%.
    assert bh.residual_tests(result)["p_median"].min() > 0.05 / 9
    plain = bh.sample(hawkes("exp1", bh.ConstantBaseline()), result.events, seed=1, draws=300)
    assert bh.compare({"plain": plain, "own": result}).index[0] == "own"


def on_knots(knots, mu, duration):
    model = hawkes("exp1", bh.PiecewiseLinearBaseline(knots))
    return bh.simulate(model, {"mu": mu, "branching": 0.4, "tau": 0.2}, duration, seed=1)


def test_a_baseline_that_jumps_at_the_news():
    news, fine = np.array([1000.0, 2500.0]), np.sort(np.append(np.arange(0, 4001, 4.0), [999.999, 2499.999]))
    since = fine[:, None] - news
    events = on_knots(fine, 0.1 + ((since >= 0) * np.exp(-abs(since) / 100)) @ [2, 1], 4000)
    idata = sampled(news_baseline.news_baseline(events, news))
    for name, truth in {"calm": 0.1, "jump": [2, 1], "fade": 100, "branching": 0.4, "tau": 0.2}.items():
        assert covers(idata.posterior[name], truth).all()
    passes_and_beats_one_exponential(news_baseline.as_result(events, news, idata))


@pytest.mark.long
def test_a_gaussian_process_baseline():
    knots = np.linspace(0, 4000, gaussian_process_baseline.KNOTS)
    truth = 0.15 * np.exp(np.sin(knots / 500))
    events = on_knots(knots, truth, 4000)
    idata = sampled(gaussian_process_baseline.gaussian_process_baseline(events))
    assert covers(idata.posterior["mu"], truth).mean() > 0.95
    assert np.corrcoef(idata.posterior["mu"].mean(("chain", "draw")), truth)[0, 1] > 0.9
    assert covers(idata.posterior["branching"], 0.4)
    passes_and_beats_one_exponential(gaussian_process_baseline.as_result(events, idata))


def test_a_kernel_on_a_grid_of_timescales():
    events, grid = bh.simulate(hawkes("exp2"), PAPER, 6000, seed=1), grid_kernel.TIMESCALES
    idata = sampled(grid_kernel.grid_kernel(events))
    for lag in (0.3, 3, 30):
        within = (idata.posterior["branching"] * -np.expm1(-lag / grid)).sum(idata.posterior["branching"].dims[-1])
        assert covers(within, -np.expm1(-lag / np.array(PAPER["tau"])) @ PAPER["branching"])
        assert within.std() < 0.06
    passes_and_beats_one_exponential(grid_kernel.as_result(events, idata))


def test_outside_draws_score_as_our_own_do(posterior):
    outside = bh.from_pymc(posterior.events, posterior.idata)
    assert bh.loo(outside).elpd == pytest.approx(bh.loo(posterior).elpd, abs=0.01)
    assert bh.residual_pvalues(outside).equals(bh.residual_pvalues(posterior))
    with pytest.raises(ValueError, match="no 'rate'"):
        bh.from_pymc(posterior.events, posterior.idata, mu="rate")
