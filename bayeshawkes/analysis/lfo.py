"""Leave-future-out scores: each event is predicted from a posterior that has seen only the events before it."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from ..inference.optimize import Search, one_thread
from ..inference.results import Posterior
from ..inference.sampling import Budget, converge
from .loo import MOST_KEPT, good_k, posterior_of

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDData

DRAWS, CHECKS = 1000, 40


@one_thread()
def lfo(post: Posterior, *, train: float = 0.5, seed: int | None = None) -> "ELPDData":
    """The log predictive density of each event after the first share `train` of them, one step ahead.

    The model is refitted to the past; importance sampling carries that posterior forward until its Pareto k
    passes the limit, and then it is fitted again. Knots and priors are those of the whole record, so a knot
    that lies ahead starts from its prior. The seed is the posterior's own unless given.
    """
    import xarray as xr
    from arviz_stats.base import array_stats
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
        ahead = slice(seen, min(seen + MOST_KEPT // len(points), count))
        traces = process.traces(process.report(process.coordinates.values(points)))
        weights = np.array([np.cumsum(np.log(t.intensity[ahead]) - t.exposure[ahead]) for t in traces])
        # The weights after j events predict the next one, so the first event needs none.
        reach, shape = 1, 0.0
        for step in np.unique(np.geomspace(1, weights.shape[1], CHECKS).astype(int))[1:]:
            if (trial := float(array_stats.psislw(-weights[:, step - 2])[1])) > good_k(len(points)):
                break
            reach, shape = step, trial
        scores.append(np.diff(logsumexp(weights[:, :reach], axis=0), prepend=np.log(len(points))))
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
