"""A PLx posterior with two modes, against sequential Monte Carlo, which uses neither NUTS nor the modes."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax
from support import hawkes, reference

import bayeshawkes as bh
from bayeshawkes.inference.graphs import posterior_density
from bayeshawkes.recursion.likelihood import loglik_gradient

PARTICLES, MOVES = 3000, 25


def tempered_draws(process, rng, particles, moves):
    """From the prior to the posterior, by resampling and differential-evolution Metropolis moves."""
    coordinates = process.coordinates

    def logs(points):
        inputs = zip(*process.inputs(coordinates.values(points)), strict=True)
        loglik = np.array([loglik_gradient(process.times, process.intervals, *x)[0] for x in inputs])
        return np.column_stack([[prior(point)[0] for point in points], loglik])

    # The prior is the posterior of no events in no time.
    instant = process.intervals[:1].copy()
    instant[0, 1] = instant[0, 0] + 1e-300
    prior = posterior_density(process, times=np.empty(0), intervals=instant)
    parts = [block.unconstrain(block.quantile(rng.random((particles, *block.shape)))) for block in coordinates.blocks]
    points, power = np.column_stack(parts), 0.0
    values = logs(points)
    while power < 1:

        def excess(step, loglik=values[:, 1]):
            return 1 / np.sum(softmax(step * loglik) ** 2) - 0.6 * particles

        step = 1 - power if excess(1 - power) > 0 else brentq(excess, 1e-15, 1 - power)
        chosen, power = rng.choice(particles, particles, p=softmax(step * values[:, 1])), power + step
        points, values = points[chosen], values[chosen]
        for _ in range(moves):
            scale = rng.choice([0.1, 0.3, 0.6, 1.0], (particles, 1))
            trial = points + scale * (rng.permutation(points) - rng.permutation(points))
            proposed = logs(trial)
            accepted = np.log(rng.random(particles)) < (proposed - values) @ [1, power]
            points[accepted], values[accepted] = trial[accepted], proposed[accepted]
    return process.report(coordinates.values(points))


def test_each_mode_gets_its_share(size, shared_data):
    model, events = hawkes("plx15"), reference(shared_data, "amzn-hour")[0]
    ours, theirs = (
        bh.sample(model, events, seed=1, **size.budget).draws(),
        tempered_draws(model.bind(events), np.random.default_rng(1), *size((PARTICLES, MOVES), (200, 5))),
    )
    edges = [0, 1e-3, 1e-2, 0.1, 1, 10, np.inf]
    shares = [np.histogram(draws["tau"], edges)[0] / len(draws["tau"]) for draws in (ours, theirs)]
    print(f"\nShares of tau between {edges}:\nNUTS {shares[0].round(3)}\nSMC  {shares[1].round(3)}")
    assert min(shares[0][:3].sum(), shares[0][3:].sum()) > 0.05 or size.tiny
    np.testing.assert_allclose(*shares, atol=size(0.05, 0.5))
    for name in ("n", "epsilon", "mu"):
        assert abs(ours[name].mean() - theirs[name].mean()) < size(0.15, 2) * theirs[name].std()
