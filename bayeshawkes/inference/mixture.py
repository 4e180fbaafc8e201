"""Mixtures of Gaussians that roughly cover a posterior. They guide the sampler, and cannot bias it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from ..arrays import Floats, Ints
from .graphs import Density
from .multistart import Optimum, curvature

MOST_COMPONENTS = 6
PROBES = 64
# Modes whose mass, by Laplace's approximation, is this many nats below the largest get no component.
NEGLIGIBLE = 7.0
# No prior is much wider than this in its coordinates, so a flatter direction is cut to it.
WIDEST = 2.0
# Each component costs a pass over the events. Beside a learned baseline the trajectories are long anyway, and join
# modes that are fewer than this many standard deviations apart.
APART = 6.0


@dataclass(frozen=True)
class Mixture:
    """It covers the first `size` coordinates. The others are standard already, and lie about `rest`."""

    weights: Floats
    means: Floats
    covariances: Floats
    rest: Floats

    @property
    def size(self) -> int:
        return self.means.shape[1]

    def __len__(self) -> int:
        return len(self.weights)

    def components(self) -> Floats:
        """The table that `warp_u.py` takes, with a row for each."""
        roots = np.linalg.cholesky(self.covariances)
        logs = np.log(self.weights)
        heights = logs - np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(1)
        matrices = [matrix.reshape(len(self), -1) for matrix in (roots, np.linalg.inv(roots))]
        return np.column_stack([logs, heights, self.means, *matrices])

    def place(self, draws: Floats, labels: Ints) -> Floats:
        """Standardised draws in the posterior's own coordinates."""
        points = draws.copy()
        for j, root in enumerate(np.linalg.cholesky(self.covariances)):
            points[labels == j, : self.size] = self.means[j] + draws[labels == j, : self.size] @ root.T
        return points

    def log_components(self, points: Floats) -> Floats:
        """The log of each component's weighted density, up to a constant; (points, components)."""
        points, size = points[:, : self.size], self.size
        return np.column_stack(
            [
                row[1] - np.square((points - mean) @ row[-size * size :].reshape(size, size).T).sum(1) / 2
                for row, mean in zip(self.components(), self.means, strict=True)
            ]
        )

    def take(self, chosen: Ints) -> "Mixture":
        weights = self.weights[chosen]
        return Mixture(weights / weights.sum(), self.means[chosen], self.covariances[chosen], self.rest)


def around_modes(density: Density, modes: list[Optimum], whitened: int = 0) -> Mixture:
    """Laplace's approximation at each mode that may hold some of the mass."""
    means: list[Floats] = []
    covariances: list[Floats] = []
    masses, size = [], density.size - whitened
    for mode in modes:
        # A mode that is far lower, or that lies in the bulk of a higher one, needs no component of its own.
        offsets = [mode.point[:size] - mean for mean in means]
        if mode.value < modes[0].value - 30 or any(
            offset @ np.linalg.solve(covariance, offset) < (APART if whitened else 1) ** 2
            for offset, covariance in zip(offsets, covariances, strict=True)
        ):
            continue
        strengths, directions = np.linalg.eigh(curvature(density, mode.point, 1e-4, whitened=whitened))
        variances = 1 / np.maximum(strengths, WIDEST**-2)
        means.append(mode.point[:size])
        covariances.append(directions * variances @ directions.T)
        masses.append(mode.value + np.log(variances).sum() / 2)
    order = np.argsort(masses)[::-1][:MOST_COMPONENTS]
    order = order[np.array(masses)[order] > max(masses) - NEGLIGIBLE]
    weights = np.maximum(softmax(masses), 0.01)
    return Mixture(weights, np.array(means), np.array(covariances), modes[0].point[size:]).take(order)


def misfit(density: Density, mixture: Mixture, rng: np.random.Generator) -> float:
    """How far the posterior is from the Gaussians: the SD, in nats, of its log-density over theirs."""
    labels = rng.choice(len(mixture), PROBES, p=mixture.weights)
    points = mixture.place(rng.normal(size=(PROBES, density.size)), labels)
    ratios = [density(point)[0] for point in points] - logsumexp(mixture.log_components(points), axis=1)
    return float(np.std(ratios)) if np.isfinite(ratios).all() else np.inf


def _refit(mixture: Mixture, points: Floats, steps: int) -> Mixture:
    """Expectation-maximisation, in which each component also keeps some points' worth of what it was."""
    memory, start = 10.0 + 2 * points.shape[1], mixture
    for _ in range(steps):
        shares = softmax(mixture.log_components(points), axis=1)
        counts = shares.sum(0) + memory
        means = (shares.T @ points + memory * start.means) / counts[:, None]
        scatter = [((points - mean).T * share) @ (points - mean) for mean, share in zip(means, shares.T, strict=True)]
        covariances = (scatter + memory * start.covariances) / counts[:, None, None]
        mixture = replace(mixture, weights=counts / counts.sum(), means=means, covariances=covariances)
    return mixture


def _split(mixture: Mixture, points: Floats, j: int) -> Mixture:
    """Component `j` as two, apart along the direction in which its points are the most skewed."""
    root = np.linalg.cholesky(mixture.covariances[j])
    local = np.linalg.solve(root, (points - mixture.means[j]).T).T
    skew = (softmax(mixture.log_components(points), axis=1)[:, j] * np.square(local).sum(1)) @ local
    shift = 0.7 * root @ skew / (np.linalg.norm(skew) + 1e-300)
    halves = mixture.take(np.append(np.arange(len(mixture)), j))
    halves.means[[j, -1]] += np.outer([-1, 1], shift)
    halves.covariances[[j, -1]] -= np.outer(shift, shift)
    return halves


def improve(mixture: Mixture, chains: Floats, added: int) -> Mixture:
    """Refit to draws of shape (chains, draws, size), with up to `added` more components where they help.

    A component stays even if no draw fell in it: it may be a mode that the chains failed to reach.
    """
    step = max(1, chains.shape[1] // 1000)
    points = chains[:, ::step, : mixture.size].reshape(-1, mixture.size)

    def score(candidate: Mixture) -> float:
        return logsumexp(candidate.log_components(points), axis=1).mean()

    mixture = _refit(mixture, points, 5)
    # What a further component gains by chance, with a margin for the draws' correlation.
    chance = 0.05 + 2 * points.shape[1] ** 2 / len(points) / 4
    for _ in range(min(added, MOST_COMPONENTS - len(mixture))):
        heavy = np.flatnonzero(mixture.weights > 0.1).tolist()
        best = max((_refit(_split(mixture, points, j), points, 12) for j in heavy), key=score)
        if score(best) < score(mixture) + chance:
            break
        mixture = best
    return mixture
