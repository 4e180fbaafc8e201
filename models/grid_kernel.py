"""A nonparametric kernel, as a plain PyMC model to copy and change: a weight at each of a fixed grid of timescales.

Neighbouring weights trade off against each other, so read their running sum, not each one.
"""

import numpy as np
import pymc as pm

import bayeshawkes as bh

TIMESCALES = 0.02 * 3.0 ** np.arange(9)


def grid_kernel(events: bh.Events, timescales: np.ndarray = TIMESCALES) -> pm.Model:
    with pm.Model() as model:
        mu = pm.LogNormal("mu", np.log(len(events) / events.duration / 3), 1.5)
        # The square of a normal has much of its mass near zero, which lets most of the grid go unused.
        roots = pm.Normal("roots", 0, 1 / np.sqrt(len(timescales)), shape=len(timescales))
        branching = pm.Deterministic("branching", roots**2)
        pm.Deterministic("n", branching.sum())
        pm.Potential("loglik", bh.hawkes_loglik(events, mu, branching, timescales))
    return model


def as_result(events: bh.Events, idata, timescales: np.ndarray = TIMESCALES):
    """For `bh.residual_tests`, `bh.loo` and `bh.compare`."""
    return bh.from_pymc(events, idata, tau=timescales)
