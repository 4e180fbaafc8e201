"""A Hawkes process with a power-law kernel (PL), as a plain PyMC model to copy and change."""

import numpy as np
import pymc as pm

import bayeshawkes as bh


def power_law(events: bh.Events, terms: int = 15, step: float = 2.0) -> pm.Model:
    gap = events.duration / len(events)
    ratios = step ** np.arange(terms)
    with pm.Model() as model:
        mu = pm.LogNormal("mu", -np.log(3 * gap), 1.5)
        n = pm.Exponential("n", 1)
        epsilon = pm.HalfNormal("epsilon", 1)
        tau0 = pm.LogNormal("tau0", np.log(gap / 10), 2)
        shares = ratios**-epsilon
        pm.Potential("loglik", bh.hawkes_loglik(events, mu, n * shares / shares.sum(), tau0 * ratios))
    return model


if __name__ == "__main__":
    import arviz as az

    truth = {"mu": 0.07, "n": 0.67, "epsilon": 0.38, "tau0": 0.1}
    with power_law(bh.simulate(bh.Hawkes(bh.PowerLaw(15)), truth, 7200, seed=1)):
        print(az.summary(pm.sample(random_seed=1)))
