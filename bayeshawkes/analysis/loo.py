"""Leave-one-out scores without the matrix of draws by events.

One event barely moves the posterior, so nearly all importance weights are almost even, and plain importance
sampling, which streams, is as good as PSIS. Only the few events whose terms vary more are kept and smoothed.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_softmax, logsumexp

from ..arrays import Floats, Ints
from ..inference.results import Sampled
from ..recursion.importance import add_draw
from .validation import draws_of

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDData

# An event whose term ranges over more than this many nats is smoothed. A short pilot guesses which will.
WIDE, PILOT_WIDE, PILOT_DRAWS = 1.5, 0.6, 64
MOST_KEPT = 20_000_000


def good_k(draws: int) -> float:
    """The Pareto shape up to which this many draws give a reliable estimate, as in ArviZ."""
    return min(1 - 1 / np.log10(draws), 0.7)


def smoothed(terms: Floats, efficiency: float = 1.0) -> tuple[Floats, float]:
    """The normalised log-weights that take these terms, one per draw, out of the likelihood; and their Pareto k."""
    from arviz_stats.base import array_stats

    try:
        weights, shape = array_stats.psislw(terms, r_eff=efficiency)
    except ValueError:  # A stuck chain fills the tail with one value, to which nothing can be fitted.
        return log_softmax(-terms), np.inf
    return weights, float(shape)


def _stream(post: Sampled, draws: int, kept: Ints) -> tuple[Floats, Floats]:
    """Running sums over the draws (see `add_draw`), and the terms of the `kept` events; (kept, draws)."""
    base = next(post.traces(1))
    sums = np.zeros((4, len(post.events)))
    sums[2] = np.inf
    inverse, terms = 1 / base.intensity, np.empty((len(kept), min(draws, post.convergence.draws)))
    for i, trace in enumerate(post.traces(draws)):
        add_draw(trace.intensity, trace.exposure, inverse, base.exposure, sums)
        terms[:, i] = np.log(trace.intensity[kept]) - trace.exposure[kept]
    return sums, terms


def loo(post: Sampled) -> "ELPDData":
    """PSIS-LOO over events, in memory that does not grow with draws times events.

    It leaves an event's term out of the likelihood, while the event stays in later events' history; `lfo` has
    no such flaw. Pareto k is estimated where it can matter, and is 0 for events whose weights are bounded
    within a factor of 4.5. Where positions were sampled, the score is that of the one shared spreading.
    """
    import xarray as xr
    from arviz_stats.utils import ELPDDataLOO

    post = draws_of(post, "LOO").spread or post
    count, most = post.convergence.draws, max(1, MOST_KEPT // post.convergence.draws)
    pilot = _stream(post, PILOT_DRAWS, np.empty(0, int))[0]
    kept = np.flatnonzero(pilot[3] > np.exp(PILOT_WIDE) * pilot[2])
    kept = kept[np.argsort(pilot[2, kept] / pilot[3, kept])[:most]]
    sums, terms = _stream(post, count, kept)
    base = next(post.traces(1)).terms
    fitted, elpd, shapes = base + np.log(sums[0] / count), base - np.log(sums[1] / count), np.zeros(len(base))
    waiting = ~(sums[3] <= np.exp(WIDE) * sums[2])
    efficiency = np.mean(list(post.convergence.ess.values())) / count
    while True:
        kept, terms = kept[waiting[kept]], terms[waiting[kept]]
        if len(kept):
            weights, shapes[kept] = map(np.array, zip(*(smoothed(row, efficiency) for row in terms), strict=True))
            elpd[kept], fitted[kept] = (logsumexp(weights + terms, axis=1), logsumexp(terms, axis=1) - np.log(count))
        waiting[kept] = False
        if not waiting.any():
            break
        kept = np.flatnonzero(waiting)[:most]
        terms = _stream(post, count, kept)[1]
    return ELPDDataLOO(
        elpd=float(elpd.sum()),
        se=float(np.sqrt(len(elpd) * elpd.var(ddof=1))),
        p=float(fitted.sum() - elpd.sum()),
        n_samples=count,
        n_data_points=len(elpd),
        scale="log",
        warning=bool(np.any(shapes > good_k(count)) or not post.converged),
        good_k=good_k(count),
        elpd_i=xr.DataArray(elpd, {"event": np.arange(len(elpd))}, name="elpd_i"),
        pareto_k=xr.DataArray(shapes, {"event": np.arange(len(elpd))}, name="pareto_k"),
    )
