"""A Hawkes process with a sum of exponentials, as a plain PyMC model to copy and change.

Ordered timescales sample well when the data shows every one of them. For a model with a term to spare, use
`bh.sample`, whose coordinates are made for that.
"""

import numpy as np
import pymc as pm

import bayeshawkes as bh


def exponential_sum(events: bh.Events, terms: int = 2) -> pm.Model:
    gap = events.duration / len(events)
    with pm.Model() as model:
        mu = pm.LogNormal("mu", -np.log(3 * gap), 1.5)
        branching = pm.Exponential("branching", terms, shape=terms)
        log_tau = pm.Normal(
            "log_tau",
            np.log(gap) + 2 * (2 * np.arange(terms) + 1 - terms),
            3,
            transform=pm.distributions.transforms.ordered,
        )
        tau = pm.Deterministic("tau", pm.math.exp(log_tau))
        pm.Deterministic("n", branching.sum())
        pm.Potential("loglik", bh.hawkes_loglik(events, mu, branching, tau))
    return model


if __name__ == "__main__":
    import arviz as az

    truth = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}
    with exponential_sum(bh.simulate(bh.Hawkes(bh.ExponentialSum(2)), truth, 7200, seed=1)):
        print(az.summary(pm.sample(random_seed=1), var_names=["n", *truth]))
