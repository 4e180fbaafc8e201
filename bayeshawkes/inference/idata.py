"""The ArviZ DataTree of a run."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..model.parameters import rows
from ..model.process import Process
from .convergence import Convergence, diagnose
from .nuts import Run
from .results import Posterior

if TYPE_CHECKING:
    import xarray as xr

MOST_MATRIX_BYTES, CHECKED_KNOTS = 8e9, 16


def dataset(
    arrays: Mapping[str, Any], leading: tuple[str, ...] = ("chain", "draw"), process: Process | None = None
) -> "xr.Dataset":
    """Arrays with named axes: those of a `process`'s parameters, or one over the events."""
    import xarray as xr

    axes, labels = ({}, {}) if process is None else (process.axes, process.labels)
    dimensions = {name: (*leading, *axes.get(name, ("event",)))[: np.ndim(x)] for name, x in arrays.items()}
    plain = xr.Dataset({name: (dimensions[name], value) for name, value in arrays.items()})
    sizes = {str(name): size for name, size in plain.sizes.items() if name != "event"}
    return plain.assign_coords({name: np.array(labels.get(name, range(size))) for name, size in sizes.items()})


def check_run(process: Process, run: Run, number: int) -> Convergence:
    """A learned baseline is checked at a few of its knots: neighbours move together, and there may be thousands."""
    named = rows(process.report(process.coordinates.values(run.points)), draw_axes=2)
    if process.latent:
        knots = [row for row in named if row.startswith(("mu[", "factor["))]
        skipped = set(knots) - {knots[i] for i in np.linspace(0, len(knots) - 1, CHECKED_KNOTS).astype(int)}
        named = {row: draws for row, draws in named.items() if row not in skipped}
    return diagnose(named, run.stats["diverging"], number, int(np.sum(run.stats.get("reached_max_treedepth", 0))))


def build_idata(process: Process, run: Run) -> "xr.DataTree":
    import xarray as xr

    groups = {
        "posterior": dataset(process.report(process.coordinates.values(run.points)), process=process),
        "sample_stats": dataset(run.stats),
        "log_prior": dataset(process.coordinates.log_prior(run.points)),
        "observed_data": dataset({"times": process.events.times}, ()),
    }
    return xr.DataTree.from_dict(groups)


def with_log_likelihood(post: Posterior) -> "xr.DataTree":
    """A copy of the DataTree with each event's term under each draw, so that `az.loo` and `az.compare` work.

    Where positions were sampled, it is that of the posterior on the one spreading, which models share.
    """
    post = post.spread or post
    sizes, events = post.idata.posterior.sizes, len(post.events)
    if (size := 8 * sizes["chain"] * sizes["draw"] * events) > MOST_MATRIX_BYTES:
        raise ValueError(f"The log_likelihood group would take {size / 1e9:.0f} GB. bh.loo does not need it.")
    terms = np.empty((sizes["chain"], sizes["draw"], events))
    for row, trace in zip(terms.reshape(-1, events), post.process.traces(post.draws()), strict=True):
        row[:] = trace.terms
    idata = post.idata.copy()
    idata["log_likelihood"] = dataset({"times": terms}).assign_coords(event=np.arange(events))
    return idata
