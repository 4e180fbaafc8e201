import numpy as np
import pymc as pm
import pytest
from support import PAPER, hawkes

import bayeshawkes as bh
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
