"""A baseline that jumps at known news times and then fades, as a plain PyMC model to copy and change.

Without it, the rush after a release reads as self-excitation.
"""

import numpy as np
import pymc as pm

import bayeshawkes as bh


def news_knots(events: bh.Events, news: np.ndarray) -> np.ndarray:
    """A knot just before each release, for the jump, and more at growing distances after it, for the fade."""
    after = np.concatenate([[-1e-3, 0], np.geomspace(1, 3600, 30)])
    return np.unique(np.append(np.add.outer(news, after), [events.start, events.end]))


def news_baseline(events: bh.Events, news: np.ndarray) -> pm.Model:
    rate, knots = len(events) / events.duration, news_knots(events, news)
    since = knots[:, None] - news
    with pm.Model() as model:
        calm = pm.LogNormal("calm", np.log(rate / 3), 1.5)
        jump = pm.LogNormal("jump", np.log(3 * rate), 1.5, shape=len(news))
        fade = pm.LogNormal("fade", np.log(60), 1)
        mu = pm.Deterministic("mu", calm + (jump * (since >= 0) * pm.math.exp(-abs(since) / fade)).sum(axis=1))
        branching, tau = pm.Beta("branching", 1, 1), pm.LogNormal("tau", -np.log(10 * rate), 2)
        pm.Potential("loglik", bh.hawkes_loglik(events, mu, branching, tau, knots=knots))
    return model


def as_result(events: bh.Events, news: np.ndarray, idata):
    """For `bh.residual_tests`, `bh.loo` and `bh.compare`."""
    return bh.from_pymc(events, idata, knots=news_knots(events, news))
