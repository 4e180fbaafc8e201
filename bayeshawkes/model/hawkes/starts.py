"""Where to start the search for a Hawkes model's maximum likelihood.

Random starts mostly lead to the same few optima, and miss narrow ones. Here a kernel grows one exponential
at a time: the likelihood's derivative in the weight of a new term says at which timescales one would help.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...arrays import Floats
from ...backend import threads
from ...events.ties import one_per_tick
from ...recursion.geometric import GROUP
from ..baselines import poisson_rates
from ..kernels import combine
from ..parameters import Values
from ..process import Optima
from .likelihood import HawkesLikelihood

# Octaves between starts in a range of timescales where a new term helps; and between the starts of a parametric kernel.
STRIDE = 3
POWER_STRIDE = 4
CLEAR_GAIN, TERM_SHARE, POWER_SHARE = 50.0, 0.25, 0.75
MOST_WEIGHT, MOST_GAPS = 0.3, 100_000
# A weight that starts at exactly zero has no slope in its square root.
LEAST_START = 1e-3
SLOW_START, MOST_PERMUTED = 0.15, 5
EMPTY = np.empty(0)


def _poisson(process: HawkesLikelihood) -> Values:
    """The baseline that explains the events alone, roughly."""
    if process.latent:
        return process.latent.poisson()
    counts, seconds = process.layout.tally(process.events)
    mu, level = poisson_rates(counts, seconds, 1 / process.scales.rate)
    if process.layout.grid is not None:
        own = {p.name: np.full(p.shape, process.parameters[p.name].start) for p in process.baseline.parameters}
        own |= {name: np.where(np.isnan(held := process.fixed.get(name, np.nan)), x, held) for name, x in own.items()}
        return own | {"mu": mu / process.rates(own | {"mu": np.ones(1)}, process.layout.grid).mean()}
    if process.layout.levels == 1:
        return {"mu": mu}
    busiest = level[counts.sum(1).argmax()]
    return {"mu": mu * busiest, "level": level / busiest}


def _thinned(process: HawkesLikelihood, values: Values, share: float) -> Values:
    """These values with a share of their events given away."""
    return values | process.kernel.scaled(values, np.asarray(1 - share)) | {"mu": values["mu"] * (1 - share)}


def _with_terms(values: Values, branching: Any, tau: Any) -> Values:
    return values | {
        x: np.append(values.get(x, EMPTY), more) for x, more in {"branching": branching, "tau": tau}.items()
    }


def _octaves(process: HawkesLikelihood, step: int = 1) -> Floats:
    scales = process.scales
    return scales.longest * 2.0 ** np.arange(-int(np.log2(scales.longest / scales.shortest)), 1)[::-step][::-1]


def _first_weights(times: Floats, grid: Floats) -> Floats:
    """A term explains little more than the events that follow another within a few of its timescales."""
    stride = 1 + len(times) // MOST_GAPS
    gaps = np.sort(times[1::stride] - times[:-1:stride])
    return np.minimum((1 + np.searchsorted(gaps, 3 * grid)) / (1 + len(gaps)), MOST_WEIGHT)


def _best_weight(
    process: HawkesLikelihood, values: Values, base: float, weight: float, tau: float, slope: float
) -> tuple[float, Values]:
    """A good weight for a new term, up to this one. The log-likelihood is concave, with `base` and `slope` at zero."""
    tried, least = [], min(1 / len(process.events), 0.01)
    while True:
        trial = _with_terms(_thinned(process, values, weight), weight, tau)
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


def _slopes(process: HawkesLikelihood, values: Values, grid: Floats) -> tuple[float, Floats]:
    """The log-likelihood, and its slope in the weight of a new term at each of these timescales."""
    rates, branching, tau = process.inputs(_with_terms(values, np.zeros(len(grid)), grid))
    base, gradient = process.plain_gradient(rates, branching, tau)
    return base, gradient[len(rates) : -len(tau)][len(tau) - len(grid) :]


def _grown(process: HawkesLikelihood, values: Values) -> list[Values]:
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


def _slow(process: HawkesLikelihood, values: Values) -> list[Values]:
    """Beside a drift that has taken its place, a slow term has no slope. Here it takes the drift's."""
    if process.latent is None:
        return []
    steady, weight = process.latent.ends(process.started(values))[0], 0.5 * max(1 - process.kernel.total(values), 0.1)
    return [_with_terms(steady | {"mu": steady["mu"] / 2}, weight, SLOW_START * process.scales.longest)]


def ridge_start(process: HawkesLikelihood, values: Values, change: float) -> Values:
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
    elif len(weights) > 1 or process.kernel.parts:
        # The term that can best be spared is the lightest, or one of two at the same timescale.
        apart = np.abs(slowness[:, None] - slowness) + np.diag(np.full(len(weights), 3.0))
        spare = np.argmin(weights * apart.min(1).clip(max=3) ** 2)
        branching[..., apart[spare].argmin()] += branching[..., spare]
        branching[..., spare], tau[..., spare] = change / process.types.count, 0.7 * process.scales.longest
    return start | {"branching": branching, "tau": tau}


def without_slow_terms(process: HawkesLikelihood, values: Values) -> Values | None:
    """These values with a drift in place of the exponentials that it can stand in for. None if there are none."""
    assert process.latent is not None
    if "branching" not in values:
        return None
    start = process.latent.ends(process.started(values))[1]
    tau = start["tau"][..., None, :] if process.types.shared else start["tau"]
    return start | {"branching": start["branching"] * (tau < process.latent.pilot.walk.slow)}


def _with_last_part(process: HawkesLikelihood, values: Values) -> list[Values]:
    """`values`, which lack the last parametric part, with it added at each of several timescales."""
    weight = process.kernel.parts[-1].weight
    own = [process.parameters[name] for name, owner in process.kernel.owner.items() if owner == weight != name]
    grid = _octaves(process, POWER_STRIDE * max(sum(p.timescale for p in own), 1))
    # The entries of a vector of timescales start an octave apart.
    choices = [
        [x / 2.0 ** np.arange(p.shape[0]) if p.shape else x for x in np.unique(grid.clip(p.lower, p.upper))]
        if p.timescale
        else [p.start]
        for p in own
    ]
    added = _thinned(process, values, 0.5) | {weight: np.asarray(0.5)}
    starts = [added | {p.name: np.full(p.shape, x) for p, x in zip(own, one, strict=True)} for one in product(*choices)]
    if len(process.kernel.labels) > 1:
        return starts  # Beside another part, one that starts badly may still end best.
    base = process.loglik(starts[0] | values | {weight: np.zeros(())})
    return _promising(threads.each(lambda start: (process.loglik(start), start), starts), base, POWER_SHARE)


def best_order(process: HawkesLikelihood, values: Values) -> Values:
    """These values, with their terms in the order that best suits those that the user fixed."""
    if not ((count := process.kernel.exponentials) and {"tau", "branching"} & set(process.fixed)):
        return values
    orders: Iterable[list[int]] = map(list, permutations(range(count)))
    if count > MOST_PERMUTED:
        held = {x: process.fixed.get(x, np.full(count, np.nan)).reshape(-1, count, 1)[0] for x in ("branching", "tau")}
        found = {x: values[x].reshape(-1, count)[0] for x in held}
        distances = np.abs([held["branching"] - found["branching"], np.log(held["tau"] / found["tau"])])
        orders = [linear_sum_assignment(np.nansum(distances, 0))[1].tolist()]
    shuffled = (values | {name: values[name][..., order] for name in ("branching", "tau")} for order in orders)
    return max(shuffled, key=lambda x: process.loglik(process.space.values(process.space.locate(process.started(x)))))


def _variant(process: HawkesLikelihood, spec: Any, **changes: Any) -> HawkesLikelihood:
    """The same events under a simpler model."""
    return type(process)(replace(spec, priors={}, **changes), process.events, process.stop)


def _unfixed(process: HawkesLikelihood, optima: Optima, fixed: Any) -> list[Values]:
    """From the same model with only these fixed values."""
    free = _variant(process, process.spec, fixed=fixed)
    # Scaling cannot bring a weight of zero up to a fixed sum.
    return [best_order(process, process.kernel.floored(x, 1e-9)) for x in optima(free) + free.starts(optima)]


def _multivariate(process: HawkesLikelihood, optima: Optima) -> list[Values]:
    spec, types, kernel, plain = process.spec, process.types, process.kernel, process.spec.plain
    if set(spec.fixed) - {*plain.fixed, "size_exponent"}:
        return _unfixed(process, optima, plain.fixed)
    # A univariate model would spend a term on the equal stamps, which is of no use here.
    events, scales = one_per_tick(process.events), process.scales
    scales = replace(scales, rate=scales.rate * (len(events) / len(process.events)))
    one, own = type(process)(replace(plain, scales=scales), events, process.stop), (0.0, 0.9) if spec.cross else (1.0,)
    starts = [types.divided(kernel.floored(values, LEAST_START), share) for values in optima(one) for share in own]
    starts += [types.divided(kernel.floored(values, LEAST_START), own[-1]) for values in one.starts(optima)[:4]]
    for change in [{"timescales": "shared"}] * (not types.shared) + [{"cross": False}] * (
        spec.cross and types.count > 1
    ):
        values = optima(nested := _variant(process, spec, **change))[0]
        values |= {
            name: types.own(name, nested.types.public(name, values[name])) for name in nested.types.paired & set(values)
        }
        starts.append(kernel.floored(values, LEAST_START))
    return starts


def _plain(process: HawkesLikelihood, optima: Optima) -> list[Values]:
    spec, parts, count = process.spec, process.spec.kernel.parametric, process.kernel.exponentials
    kept = {name: x for name, x in spec.fixed.items() if name != "n" and name not in process.kernel.parameters}
    if len(kept) < len(spec.fixed):
        return _unfixed(process, optima, kept)

    def without(parts: tuple, count: int) -> list[Values]:
        if not (parts or count):
            return [_poisson(process)]
        simpler = _variant(process, spec, kernel=combine(parts, count))
        return [process.kernel.renamed(values, simpler.kernel) for values in optima(simpler)]

    starts = [start for values in without(parts, count - 1) for start in _grown(process, values)] if count else []
    return starts + (
        [start for x in without(parts[:-1], count) for start in _with_last_part(process, x)] if parts else []
    )


def find_starts(process: HawkesLikelihood, optima: Optima) -> list[Values]:
    """Each dimension, the factors and the jumps start from the optima of the model without them."""
    neutral = {p.name: np.full(p.shape, p.start) for jump in process.jumps for p in jump.parameters}
    if process.windows:
        return [process.kernel.floored(values, LEAST_START) for values in optima(_variant(process, process.spec))]
    if process.tables:
        neutral = {table.free: np.zeros((table.rows, table.size)) for table in process.tables}
        return [
            neutral | process.kernel.floored(x, LEAST_START)
            for x in optima(_variant(process, process.spec, factors=()))
        ]
    if process.type_names:
        return [neutral | values for values in _multivariate(process, optima)]
    if process.jumps:
        return [neutral | values for values in optima(_variant(process, process.spec.plain))]
    return _plain(process, optima)
