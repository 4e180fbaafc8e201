import numpy as np
import pytest
from support import differences

from bayeshawkes.recursion.random_walk import pullback, transform


def problem(seed, knots, count):
    rng = np.random.default_rng(seed)
    edges = rng.uniform(1, 30, knots - 1)
    apart = np.diff(np.eye(knots), axis=0)
    sums = (np.append(edges, 0) + np.append(0, edges)) / 2
    information = np.diag(sums) - apart.T * edges / 6 @ apart
    basis, score = rng.normal(size=(count, knots)), 5 * rng.normal(size=knots)
    table = np.vstack([sums, np.append(edges / 6, 0), basis, basis @ information])
    inputs = rng.normal(size=count + knots), score - score.mean(), 10 ** rng.uniform(-3, 0.5, knots - 1), rng.random()
    return inputs, table, basis @ information @ basis.T, information, basis


def run(inputs, table, gram):
    return transform(*(np.array([x]) for x in inputs), table, gram)


@pytest.mark.parametrize(("seed", "knots", "count"), [(0, 9, 3), (1, 2, 1), (2, 30, 0), (3, 12, 16)])
def test_the_walk_is_the_gaussian_posterior_of_dense_algebra(seed, knots, count):
    (z, score, steps, size), table, gram, information, basis = problem(seed, knots, count)
    parts = np.vstack([np.triu(np.ones((knots - 1, knots)), 1) * np.sqrt(steps)[:, None], size * basis])
    parts -= (parts @ table[0] / table[0].sum())[:, None]
    precision = np.eye(len(parts)) + parts @ information @ parts.T
    covariance = parts.T @ np.linalg.solve(precision, parts)

    mean, density, _ = run((0 * z, score, steps, size), table, gram)
    moves = np.array([run((unit, score, steps, size), table, gram)[0][0] for unit in np.eye(len(z))]) - mean
    np.testing.assert_allclose(mean[0], covariance @ score, atol=1e-9)
    np.testing.assert_allclose(moves.T @ moves, covariance, atol=1e-9)
    # With the stand-in as the likelihood, z is exactly standard normal, and the rest is the marginal likelihood.
    marginal = (score @ covariance @ score - np.linalg.slogdet(precision)[1]) / 2
    (x,), (density,), _ = run((z, score, steps, size), table, gram)
    assert density + score @ x - x @ information @ x / 2 == pytest.approx(marginal, abs=1e-8)


@pytest.mark.parametrize(("seed", "knots", "count"), [(4, 9, 3), (5, 2, 1), (6, 20, 0), (7, 6, 9)])
def test_the_pullback_matches_differences(seed, knots, count):
    inputs, table, gram, *_ = problem(seed, knots, count)
    weights, cuts = np.random.default_rng(seed).normal(size=knots), np.cumsum([np.size(x) for x in inputs])[:-1]

    def value(point):
        *vectors, size = np.split(point, cuts)
        x, density, _ = run((*vectors, size[0]), table, gram)
        return x[0] @ weights + 0.7 * density[0]

    x, _, tapes = run(inputs, table, gram)
    found = pullback(*(np.array([x]) for x in inputs), table, x, tapes, weights[None], np.array([0.7]))
    expected = differences(value, np.hstack(inputs), 1e-7)
    np.testing.assert_allclose(np.hstack([x.ravel() for x in found]), expected, rtol=1e-5, atol=1e-5)
