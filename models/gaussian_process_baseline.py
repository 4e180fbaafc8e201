"""A baseline whose log is a Gaussian process, as a plain PyMC model to copy and change.

The process lives on evenly spaced knots, and PyMC's Hilbert-space approximation keeps it to a few coefficients.
"""

import numpy as np
import pymc as pm

import bayeshawkes as bh

KNOTS, WAVES = 80, 16


def even_knots(events: bh.Events) -> np.ndarray:
    return np.linspace(events.start, events.end, KNOTS)


def gaussian_process_baseline(events: bh.Events) -> pm.Model:
    rate = len(events) / events.duration
    with pm.Model() as model:
        amplitude = pm.HalfNormal("amplitude", 1)
        length = pm.LogNormal("length", np.log(0.2), 0.5)  # As a share of the record.
        process = pm.gp.HSGP(m=[WAVES], c=2, cov_func=amplitude**2 * pm.gp.cov.Matern52(1, length))
        shape = process.prior("shape", np.linspace(0, 1, KNOTS)[:, None])
        level = pm.LogNormal("level", np.log(rate / 2), 1.5)
        mu = pm.Deterministic("mu", level * pm.math.exp(shape - shape.mean()))
        branching, tau = pm.Beta("branching", 1, 1), pm.LogNormal("tau", -np.log(10 * rate), 2)
        pm.Potential("loglik", bh.hawkes_loglik(events, mu, branching, tau, knots=even_knots(events)))
    return model


def as_result(events: bh.Events, idata):
    """For `bh.residual_tests`, `bh.loo` and `bh.compare`."""
    return bh.from_pymc(events, idata, knots=even_knots(events))
