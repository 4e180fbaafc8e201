"""Features that combine recover their truth, by maximum likelihood and by NUTS; and so do sampled positions."""

import numpy as np
import pandas as pd
import pytest
from support import SIDES, sliced

import bayeshawkes as bh

EXP1, EXP2, STEADY = bh.ExponentialSum(1), bh.ExponentialSum(2), bh.ConstantBaseline()
TYPES = {"types": ("buy", "sell")}
SPARSE = SIDES | {"branching": np.multiply(SIDES["branching"], [[[1], [0]], [[1], [1]]])}
HOURS = (0.0, 3.0, 6.0)
CASES = {
    "pooled types and marks": (
        bh.Pooled(bh.Hawkes(EXP2, STEADY, marks=True, **TYPES), "2h"),
        SIDES | {"size_exponent": 0.3, "branching_spread": 0.1},
    ),
    "pooled seasons": (
        bh.Pooled(bh.Hawkes(EXP1, STEADY, seasonal=HOURS), "2h"),
        {"mu": 0.3, "branching": [0.5], "tau": [1.0], "season": [[1.2, 0.8, 1.2]]},
    ),
    "a sparse matrix with a prior": (
        bh.Hawkes(
            EXP2,
            STEADY,
            fixed={"excitation": [[None, 0], [None, 0.65]]},
            priors={"excitation": bh.Prior("Gamma", alpha=2, beta=4), "mu": bh.Prior("Exponential", lam=[10, 20])},
            **TYPES,
        ),
        SPARSE,
    ),
    "a prior on the radius": (bh.Hawkes(EXP2, STEADY, priors={"n": bh.Prior("Beta", alpha=4, beta=2)}, **TYPES), SIDES),
    "two power laws": (
        bh.Hawkes(bh.PowerLaw(3) + bh.PowerLaw(4), STEADY, fixed={"epsilon": 0.5, "epsilon_2": 0.2}),
        {"mu": 0.2, "n_power": 0.3, "tau0": 0.01, "n_power_2": 0.4, "tau0_2": 3.0},
    ),
}


def simulated(model, truth, size):
    return bh.simulate(model, truth, size(6, 4) * 3600, seed=1, origin=pd.Timestamp("2024-01-02"))


@pytest.mark.tiny("two power laws")
@pytest.mark.parametrize("case", CASES)
def test_the_truth_is_recovered(case, size):
    model, truth = CASES[case]
    post = bh.sample(model, simulated(model, truth, size), seed=1, **size.budget)
    print(post)
    assert size.converged(post)
    draws = post.draws()
    for name in set(truth) & set(draws) - {"mu", "branching_spread"}:
        lower, upper = np.quantile(draws[name], [0.001, 0.999], axis=0)
        assert np.all((lower <= truth[name]) & (truth[name] <= upper)) or size.tiny, name
    assert post.mle.params["n"] == pytest.approx(post.params["n"], abs=0.06)
    assert bh.residual_tests(post)["p_value"].min() > 0.001


FAST = {"mu": 0.3, "branching": [0.5], "tau": [0.05]}
CLOCKED = {
    "pooled": (bh.Pooled(bh.Hawkes(EXP1, STEADY), "2h"), FAST),
    "seasonal": (bh.Hawkes(EXP1, STEADY, seasonal=HOURS), FAST | {"season": [[1.2, 0.8, 1.2]]}),
}


@pytest.mark.tiny("pooled")
@pytest.mark.parametrize("case", CLOCKED)
def test_sampled_positions_undo_the_clocks_bias(case, size):
    model, truth = CLOCKED[case]
    events = sliced(simulated(model, truth, size), 0.1)
    post = bh.sample(model, events, seed=1, **size.budget)
    print(post, f"on one jitter, tau is {post.spread.params['tau'][0]:.4f}", sep="\n")
    assert size.converged(post)
    assert post.spread.params["tau"][0] > 0.058
    assert post.params["tau"][0] == pytest.approx(0.05, rel=0.1)


def test_the_driven_models_positions(size):
    model, truth = bh.DrivenPoisson(STEADY), {"tau0": 1.0, "sigma": 0.3, "gamma": 1.0, "eps": 1.0}
    events = sliced(bh.simulate(model, truth, size(400, 200), seed=1), 1.0)
    post = bh.sample(model, events, seed=1, positions=True, **size.budget)
    print(post)
    assert size.converged(post)
    times = post.idata["positions"]["times"].values
    assert np.array_equal(np.floor(times[-1]), np.floor(events.times))
    assert np.mean(times[-1] == events.times) < 0.01
    for name, value in truth.items():
        lower, upper = np.quantile(post.draws()[name], [0.001, 0.999])
        assert lower < value < upper or size.tiny
