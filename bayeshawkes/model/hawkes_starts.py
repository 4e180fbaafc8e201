"""Where to start the search for a Hawkes model's maximum likelihood.

Random starts mostly climb to the same few optima, and miss narrow ones. Here a kernel grows one exponential
at a time: the likelihood's derivative in the weight of a new term says at which timescales one would help.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import permutations
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..arrays import Floats
from ..backend import threads
from ..recursion.geometric import GROUP
from .baselines import poisson_rates
from .kernels import combine
from .parameters import Values
from .protocol import Process

if TYPE_CHECKING:
    from .hawkes_process import HawkesProcess

# Octaves between starts in a range of timescales where a new term helps; and between power laws' starts.
STRIDE = 3
POWER_STRIDE = 4
CLEAR_GAIN, TERM_SHARE, POWER_SHARE = 50.0, 0.25, 0.75
MOST_WEIGHT, MOST_GAPS = 0.3, 100_000
# A weight that starts at exactly zero has no slope in its square root.
LEAST_START = 1e-3
SLOW_START, MOST_PERMUTED = 0.15, 5
EMPTY = np.empty(0)


def _poisson(process: "HawkesProcess") -> Values:
    """The baseline that explains the events alone, roughly."""
    if process.latent:
        return process.latent.poisson()
    counts, seconds = process.layout.tally(process.events)
    mu, level = poisson_rates(counts, seconds, 1 / process.scales.rate)
    if process.layout.levels == 1:
        return {"mu": mu}
    busiest = level[counts.sum(1).argmax()]
    return {"mu": mu * busiest, "level": level / busiest}


def _thinned(values: Values, share: float) -> Values:
    """These values with a share of their events given away."""
    return values | {name: values[name] * (1 - share) for name in ("mu", "branching", "n_power") if name in values}


def _with_term(values: Values, branching: float, tau: float) -> Values:
    values = _thinned(values, branching)
    added = {"branching": branching, "tau": tau}
    return values | {name: np.append(values.get(name, EMPTY), value) for name, value in added.items()}


def _octaves(process: "HawkesProcess", step: int = 1) -> Floats:
    scales = process.scales
    return scales.longest * 2.0 ** np.arange(-int(np.log2(scales.longest / scales.shortest)), 1)[::-step][::-1]


def _first_weights(times: Floats, grid: Floats) -> Floats:
    """A term explains little more than the events that follow another within a few of its timescales."""
    stride = 1 + len(times) // MOST_GAPS
    gaps = np.sort(times[1::stride] - times[:-1:stride])
    return np.minimum((1 + np.searchsorted(gaps, 3 * grid)) / (1 + len(gaps)), MOST_WEIGHT)


def _best_weight(
    process: "HawkesProcess", values: Values, base: float, weight: float, tau: float, slope: float
) -> tuple[float, Values]:
    """A good weight for a new term, up to this one. The log-likelihood is concave, with `base` and `slope` at zero."""
    tried, least = [], min(1 / len(process.events), 0.01)
    while True:
        trial = _with_term(values, weight, tau)
        tried.append((process.loglik(trial), trial))
        best, gain = max(tried, key=lambda trial: trial[0]), tried[-1][0] - base
        if weight <= least or (best[0] > base and weight < MOST_WEIGHT):
            return best
        # The top of the parabola through what is known, but well below the last weight.
        top = slope * weight**2 / (2 * (slope * weight - gain)) if gain < slope * weight else weight
        weight = max(min(top, weight / 4) if np.isfinite(gain) else weight / 20, least)


def _promising(tried: list[tuple[float, Values]], base: float, share: float) -> list[Values]:
    """Best first. Where the best gains clearly over `base`, those with under this share of its gain are left out."""
    tried = sorted(tried, key=lambda trial: -trial[0])
    gain = tried[0][0] - base
    return [values for loglik, values in tried if not gain > CLEAR_GAIN or loglik - base >= share * gain]


def _slopes(process: "HawkesProcess", values: Values, grid: Floats) -> tuple[float, Floats]:
    """The log-likelihood, and its slope in the weight of a new term at each of these timescales."""
    added = {"branching": np.zeros(len(grid)), "tau": grid}
    rates, branching, tau = process.inputs(values | {x: np.append(values.get(x, EMPTY), added[x]) for x in added})
    base, gradient = process.plain_gradient(rates, branching, tau)
    return base, gradient[len(rates) : -len(tau)][len(tau) - len(grid) :]


def _grown(process: "HawkesProcess", values: Values) -> list[Values]:
    """`values`, which lack one of the process's exponentials, with it added wherever it would help."""
    grid = _octaves(process)
    # No cut of a long record spares the slowest terms any work, so there two cores share the terms.
    halves = np.split(grid, [GROUP * max(round(len(grid) / (2 * GROUP)), 1)] * (len(process.times) > MOST_GAPS))
    bases, parts = zip(*threads.each(partial(_slopes, process, values), filter(len, halves)), strict=True)
    base, slopes = bases[0], np.concatenate(parts)
    # A slow term's score is small, and so is its noise.
    score = slopes * np.sqrt(1 + grid * process.scales.rate)
    padded = np.concatenate([[-np.inf], score, [-np.inf]])
    chosen = list(np.flatnonzero((score > padded[:-2]) & (score >= padded[2:]) & (score > 0))) or [score.argmax()]
    for i in np.argsort(-score):
        if score[i] > 0 and min(abs(i - j) for j in chosen) >= STRIDE:
            chosen.append(i)
    weights = _first_weights(process.times, grid)
    tried = threads.each(partial(_best_weight, process, values, base), weights[chosen], grid[chosen], slopes[chosen])
    starts = _promising(tried, base, TERM_SHARE)
    for k, split in enumerate(values.get("tau", EMPTY)):
        halved = values["branching"].copy()
        halved[k] /= 2
        apart = np.append(values["tau"], split * 2)
        apart[k] /= 2
        starts.append(values | {"branching": np.append(halved, halved[k]), "tau": apart})
    return starts + _slow(process, values)


def _slow(process: "HawkesProcess", values: Values) -> list[Values]:
    """Beside a drift that has taken its place, a slow term has no slope. Here it takes the drift's."""
    if process.latent is None:
        return []
    steady, weight = process.latent.ends(process.started(values))[0], 0.5 * max(1 - total_weight(values), 0.1)
    added = {"branching": weight, "tau": SLOW_START * process.scales.longest}
    return [steady | {"mu": steady["mu"] / 2} | {x: np.append(values.get(x, EMPTY), added[x]) for x in added}]


def ridge_start(process: "HawkesProcess", values: Values, change: float) -> Values:
    """These values where slow excitation has taken so much of n from the drift; or, if negative, given it up."""
    assert process.latent is not None
    start = process.latent.ends(process.started(values))[change < 0]
    if "branching" not in start:
        return start
    branching, tau = start["branching"].copy(), start["tau"].copy()
    weights, slowness = (x.reshape(-1, x.shape[-1]).mean(0) for x in (branching, np.log(tau)))
    if change < 0:
        slowest = np.argmax(slowness - 100 * (weights < weights.sum() / 20))
        branching[..., slowest] *= max(1 + change / max(weights[slowest], 1e-9), 0.01)
    elif len(weights) > 1 or process.kernel.power_law:
        # The term that can best be spared is the lightest, or one of two at the same timescale.
        apart = np.abs(slowness[:, None] - slowness) + np.diag(np.full(len(weights), 3.0))
        spare = np.argmin(weights * apart.min(1).clip(max=3) ** 2)
        branching[..., apart[spare].argmin()] += branching[..., spare]
        branching[..., spare], tau[..., spare] = change / process.targets, 0.7 * process.scales.longest
    return start | {"branching": branching, "tau": tau}


def without_slow_terms(process: "HawkesProcess", values: Values) -> Values | None:
    """These values with a drift in place of the exponentials that it can stand in for. None for a power law alone."""
    assert process.latent is not None
    if "branching" not in values:
        return None
    start = process.latent.ends(process.started(values))[1]
    return start | {"branching": start["branching"] * (start["tau"] < process.latent.pilot.walk.slow)}


def total_weight(values: Values) -> float:
    return sum(float(np.sum(values[name])) for name in ("branching", "n_power") if name in values)


def _with_power_laws(process: "HawkesProcess", values: Values) -> list[Values]:
    """`values`, which lack the process's power law, with one added at each of several `tau0`."""
    laws = [{"n_power": 0.5, "epsilon": 0.3, "tau0": tau0} for tau0 in _octaves(process, POWER_STRIDE)]
    starts = [_thinned(values, 0.5) | {name: np.asarray(x) for name, x in law.items()} for law in laws]
    if process.kernel.exponentials:
        return starts  # Beside an exponential, a law that starts badly may still end best.
    base = process.loglik(values | {name: starts[0][name] for name in ("epsilon", "tau0")} | {"n_power": np.zeros(())})
    return _promising(threads.each(lambda start: (process.loglik(start), start), starts), base, POWER_SHARE)


def best_order(process: "HawkesProcess", values: Values) -> Values:
    """These values, with their terms in the order that best suits those that the user fixed."""
    if not {"tau", "branching"} & set(process.model.fixed):
        return values
    count = process.kernel.exponentials
    orders: Iterable[list[int]] = map(list, permutations(range(count)))
    if count > MOST_PERMUTED:
        held = (np.array(process.model.fixed.get(x, [None] * count), float)[:, None] for x in ("branching", "tau"))
        distances = np.nan_to_num(
            [np.abs(next(held) - values["branching"]), np.abs(np.log(next(held) / values["tau"]))]
        )
        orders = [linear_sum_assignment(distances.sum(0))[1].tolist()]
    shuffled = (values | {name: values[name][order] for name in ("branching", "tau")} for order in orders)
    return max(
        shuffled, key=lambda trial: process.loglik(process.space.values(process.space.locate(process.started(trial))))
    )


def find_starts(process: "HawkesProcess", optima: Callable[[Process], list[Values]]) -> list[Values]:
    law, count = process.kernel.power_law, process.kernel.exponentials
    if set(process.model.fixed) - {"mu", "level"}:
        free = process.simpler()
        return [best_order(process, values) for values in optima(free) + free.starts(optima)]
    if not count:
        return _with_power_laws(process, _poisson(process))
    if law is None and count == 1:
        return _grown(process, _poisson(process))
    starts = [s for values in optima(process.simpler(kernel=combine(law, count - 1))) for s in _grown(process, values)]
    if law is not None:
        for values in optima(process.simpler(kernel=combine(None, count))):
            starts += _with_power_laws(process, values)
    return starts
