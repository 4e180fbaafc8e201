"""Markets of many types whose matrix is known."""

import numpy as np

import bayeshawkes as bh

TAU = (0.05, 1.0, 20.0)


def truth(count, seed, links=2, tau=TAU):
    """Each type excites itself by 0.3 to 0.5, and is excited by `links` others, by 0.05 to 0.15 on one timescale."""
    rng, weights = np.random.default_rng(seed), np.zeros((count, count, len(tau)))
    for target in range(count):
        weights[target, target] = rng.uniform(0.3, 0.5) * rng.dirichlet(np.full(len(tau), 8))
        for source in rng.choice(np.delete(np.arange(count), target), links, replace=False):
            weights[source, target, rng.integers(max(len(tau) - 1, 1))] = rng.uniform(0.05, 0.15)
    return {"mu": rng.uniform(0.01, 0.03, count), "branching": weights, "tau": np.array(tau)}


def market(params, events, seed, u_shape=False, like=None):
    """About so many events. With `u_shape`, all baselines are five times as high at both ends as in the middle."""
    mu, matrix = params["mu"], params["branching"].sum(-1)
    duration, baseline = events / np.linalg.solve(np.eye(len(mu)) - matrix.T, mu).sum(), bh.ConstantBaseline()
    if u_shape:
        shape = 1 + 4 * np.linspace(-1, 1, 41) ** 2
        mu, baseline = np.outer(mu, shape / shape.mean()), bh.PiecewiseLinearBaseline(np.linspace(0, duration, 41))
    model = bh.Hawkes(bh.ExponentialSum(len(params["tau"])), baseline, types=[f"S{i:03}" for i in range(len(mu))])
    return bh.simulate(model, params | {"mu": mu}, duration if like is None else None, like=like, seed=seed)
