"""Looking at the priors: what they are, and how much they matter."""

import numpy as np
import pandas as pd

from ..events import Events
from ..inference.idata import dataset
from ..inference.optimize import bind
from ..inference.results import Posterior, interval
from ..model.hawkes.dead_time import DEAD
from ..model.model import Model
from ..model.parameters import Params, rows
from ..model.process import Process
from .validation import posterior_of

DRAWS = 4000


def draw_prior(process: Process, draws: int = DRAWS, seed: int | np.random.Generator | None = 0) -> Params:
    if not process.space.count:
        raise ValueError("Every parameter is fixed, so there is no prior to draw from.")
    return process.report(process.coordinates.draw(np.random.default_rng(seed), draws))


def priors(model: Model, events: Events) -> pd.DataFrame:
    """Each parameter's prior on these events, with the median and 90% interval of 4,000 draws from it."""
    process = bind(model, events)
    words, named = process.coordinates.table(), rows(draw_prior(process), draw_axes=1)
    words |= {name + DEAD: f"the part that falls in dead time of the prior for {name}" for name in words}
    table = pd.DataFrame(interval(np.transpose(list(named.values())), 0.9), list(named))
    said = [words.get(row.split("[")[0], "follows from the others") for row in table.index]
    return table.assign(prior=np.where(np.isclose(table["lower"], table["upper"], rtol=1e-12, atol=0), "fixed", said))


def prior_sensitivity(post: Posterior) -> pd.DataFrame:
    """ArviZ's power-scaling sensitivity of each parameter to the prior and to the likelihood.

    Above 0.05 counts as sensitive. Where positions were sampled, it is that of the one spreading.
    """
    from arviz_stats import psense_summary

    post = posterior_of(post, "Prior sensitivity").spread or post
    idata, sizes = post.idata.copy(), post.idata.posterior.sizes
    totals = np.reshape([trace.terms.sum() for trace in post.traces()], (sizes["chain"], sizes["draw"]))
    idata["log_likelihood"] = dataset({"events": totals})
    varying = {row: x.reshape(totals.shape) for row, x in rows(post.draws(), 1).items() if row in post.convergence.ess}
    idata["posterior"] = dataset(varying)
    return post.flagged(psense_summary(idata))
