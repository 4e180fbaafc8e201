"""Leave-future-out scores: each event is predicted from a posterior that has seen only the events before it."""

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from ..arrays import Floats
from ..inference.optimize import Search, one_thread
from ..inference.results import Posterior
from ..inference.sampling import Budget, converge
from ..model.parameters import Params
from ..model.process import Process
from .loo import good_k, smoothed
from .validation import posterior_of

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDData

DRAWS, CHECKS = 1000, 40


def _log_weights(process: Process, draws: Params, ahead: slice) -> Iterator[Floats]:
    """For each draw, the log-likelihood of the first one, two, ... of the events `ahead`."""
    return (np.cumsum(np.log(trace.intensity[ahead]) - trace.exposure[ahead]) for trace in process.traces(draws))


def _reach(process: Process, draws: Params, seen: int) -> tuple[int, float]:
    """How many events after the first `seen` these draws can predict, and the Pareto k at the last of them."""
    # The weights after j events predict the next one, so the first event needs none.
    steps = np.unique(np.geomspace(1, len(process.events) - seen, CHECKS).astype(int))[1:]
    weights = np.array([row[steps - 2] for row in _log_weights(process, draws, slice(seen, None))])
    reach, shape = 1, 0.0
    for step, column in zip(steps, weights.T, strict=True):
        if (trial := smoothed(-column)[1]) > good_k(len(column)):
            break
        reach, shape = step, trial
    return reach, shape


@one_thread()
def lfo(post: Posterior, *, train: float = 0.5, seed: int | None = None) -> "ELPDData":
    """The log predictive density of each event after the first share `train` of them, one step ahead.

    The model is refitted to the past; importance sampling carries that posterior forward until its Pareto k
    passes the limit, and then it is fitted again. Knots and priors are those of the whole record, so a knot
    that lies ahead starts from its prior. So are a learned baseline's sharp features, with their sizes, which flatters
    it against any other baseline.
    The seed is the posterior's own unless given.
    """
    import xarray as xr
    from arviz_stats.utils import ELPDDataLFO

    post = posterior_of(post, "Leave-future-out").spread or post
    process, events, count = post.process, post.events, len(post.events)
    if not 0 < train < 1 or not 2 <= (first := int(train * count)) < count - 1:
        raise ValueError(f"train must be a share that leaves 2 or more of the {count} events on each side.")
    rng = np.random.default_rng([post.seed if seed is None else seed, 2])
    scores, shapes, refits, converged, seen = [], [], [], post.converged, first
    while seen < count:
        # The last event of a segment takes the empty stretch up to the close.
        close = events.segments[np.searchsorted(events.segments[:, 1], events.times[seen - 1]), 1]
        past = process.until(close if events.times[seen] > close else events.times[seen - 1])
        run, convergence = converge(past, Search(), Budget(), rng)
        points = run.points.reshape(-1, run.points.shape[-1])[:: max(1, convergence.draws // DRAWS)]
        draws = process.report(process.coordinates.values(points))
        reach, shape = _reach(process, draws, seen)
        total = reduce(np.logaddexp, _log_weights(process, draws, slice(seen, seen + reach)))
        scores.append(np.diff(total, prepend=np.log(len(points))))
        shapes.append(np.full(reach, shape))
        refits.append(seen)
        converged, seen = converged and convergence.passed, seen + reach
    elpd, where = np.concatenate(scores), {"event": np.arange(first, count)}
    fitted = post.process.traces(post.draws(200))
    within = logsumexp([trace.terms[first:].sum() for trace in fitted]) - np.log(min(200, post.convergence.draws))
    return ELPDDataLFO(
        elpd=float(elpd.sum()),
        se=float(np.sqrt(len(elpd) * elpd.var(ddof=1))),
        p=float(within - elpd.sum()),
        n_samples=len(points),
        n_data_points=len(elpd),
        scale="log",
        warning=not converged,
        good_k=good_k(len(points)),
        elpd_i=xr.DataArray(elpd, where, name="elpd_i"),
        pareto_k=xr.DataArray(np.concatenate(shapes), where, name="pareto_k"),
        forecast_horizon=1,
        min_observations=first,
        refits=np.array(refits[1:], dtype=int),
        n_refits=len(refits) - 1,
    )
