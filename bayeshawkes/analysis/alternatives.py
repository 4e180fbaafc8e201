"""How the branching ratio moves under the other choices that one could defend."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ..events import Events
from ..events.ties import with_other_ties
from ..inference.optimize import Search, bind, maximum
from ..inference.results import Fit, Posterior
from ..model.baselines import ConstantBaseline, PiecewiseLinearBaseline
from ..model.kernels import PowerLaw
from ..model.model import Model
from .answer import close_kernels


def _choices(model: Model, events: Events) -> Iterator[tuple[str, Model, Events]]:
    yield "as fitted", model, events
    hawkes, changed = model.spec, model.changed
    # Values and priors for one baseline mean nothing on another.
    own = {*hawkes.rates, *(p.name for p in model.chosen_baseline().parameters)}
    kept = {x: {k: v for k, v in getattr(hawkes, x).items() if k not in own} for x in ("fixed", "priors")}
    yield "constant baseline", changed(baseline=ConstantBaseline(), **kept), events
    yield "the paper's knots", changed(baseline=PiecewiseLinearBaseline.paper(), **kept), events
    if other := with_other_ties(events):
        yield "equal stamps " + ("merged" if len(other) < len(events) else "kept apart"), model, other
    if not (hawkes.kernel.parametric or hawkes.sparse_on(events)):
        yield "a power law", changed(kernel=PowerLaw(), fixed={}, priors={}), events


def alternatives(results: Mapping[str, Fit | Posterior], search: Search) -> pd.DataFrame | None:
    """Maximum-likelihood fits of the best Hawkes model, each with one choice changed. `search` is the results'."""
    if not (close := close_kernels(results)):
        return None
    best, table = next(iter(close.values())), {}
    for label, model, events in _choices(best.model, best.events):
        known = [getattr(x, "mle", x) for x in results.values() if x.model == model and events is best.events]
        own = search if events is best.events else Search(search.cores)
        fit = known[0] if known else maximum(model, bind(model, events), own)
        row = fit.summary().loc["n"]
        table[label] = {"kernel": model.name, "n": row["estimate"], "lower": row["lower"], "upper": row["upper"]}
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("choice")
