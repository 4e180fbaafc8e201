"""The hidden rate of a driven Poisson process, given the events."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..inference.results import Result, tail
from ..model.parameters import each_draw
from ..recursion.driven_filter import smoothed

POINTS, DRAWS = 1000, 50
MOST_POINTS = 20_000
ENDS = ("lower", "median", "upper")
# By default, fewer draws are used where they would take more than this many steps of the filter in all.
MOST_STEPS = 3_000_000


def _even_times(segments: Floats, points: int) -> Floats:
    """The middles of equal parts of the open time."""
    opened = np.append(0, np.cumsum(np.diff(segments)))
    marks = (np.arange(points) + 0.5) / points * opened[-1]
    index = np.searchsorted(opened, marks) - 1
    return segments[index, 0] + marks - opened[index]


def _add_moved(total: Floats, weights: Floats, edges: Floats, shifts: Floats) -> None:
    """Add to each row of `total` the distribution function at `edges` of `weights` between them, once shifted."""
    cumulative = np.cumsum(np.pad(weights, ((0, 0), (1, 0))), axis=1)
    for row, own, shift in zip(total, cumulative, shifts, strict=True):
        row += np.interp(edges - shift, edges, own)


def hidden_rate(
    result: Result, times: ArrayLike | None = None, *, points: int = POINTS, prob: float = 0.9, draws: int | None = None
) -> pd.DataFrame:
    """The rate in events per second, time-of-day factor included, at `times` or at evenly spread `points`.

    `filtered` is its mean given the events before each time, which is the intensity; `smoothed` is its mean given
    all of them. Each has a `_lower`, a `_median` and an `_upper` column, for a band that holds `prob`. For a posterior
    they also run over `draws`: by default 50, or fewer on a long record. Between segments the rate is 0.
    """
    process: Any = getattr(result, "process", None)
    if not hasattr(process, "grid_for"):
        raise TypeError("hidden_rate needs a fit or a posterior of DrivenPoisson; for a Hawkes model, use intensity.")
    events, levels = result.events, [tail(prob), 0.5, 1 - tail(prob)]
    if times is None and not (isinstance(points, Integral) and 1 <= points <= MOST_POINTS):
        raise ValueError(f"points must be a whole number from 1 to {MOST_POINTS:,}, not {points!r}.")
    at = _even_times(events.segments, points) if times is None else np.unique(np.asarray(times, dtype=float))
    if len(at) > MOST_POINTS or not np.all((at >= events.start) & (at <= events.end)):
        raise ValueError(f"times must be at most {MOST_POINTS:,} values from {events.start:g} to {events.end:g} s.")
    sets = each_draw(result.draws(int(np.clip(MOST_STEPS // len(events), 4, DRAWS)) if draws is None else draws))
    steps, nodes = process.probed(at), process.grid_for(sets).nodes
    logs = -np.log(nodes[::-1])
    edges = np.concatenate([logs[:1], (logs[1:] + logs[:-1]) / 2, logs[-1:]])
    # The draws' laws of the log-rate are pooled against the first draw's factor.
    means, laws, first = np.zeros((2, len(steps.probes))), np.zeros((2, len(steps.probes), len(edges))), None
    for params in sets:
        gaps, chain, factors = process.inputs(params, steps, nodes)
        factors = np.maximum(factors[steps.probes], 1e-100)
        first = factors if first is None else first
        for mean, law, weights in zip(means, laws, smoothed(gaps, steps.kinds, chain, steps.probes), strict=True):
            mean += factors * (weights @ (1 / nodes)) / len(sets)
            _add_moved(law, weights[:, ::-1], edges, np.log(factors / first))
    columns: dict[str, Floats] = {}
    for name, mean, law in zip(("filtered", "smoothed"), means, laws, strict=True):
        bands = first * np.exp(np.reshape([np.interp(levels, row / len(sets), edges) for row in law], (-1, 3))).T
        columns |= dict(zip([name, *(f"{name}_{end}" for end in ENDS)], [mean, *bands], strict=True))
    table = pd.DataFrame(columns, at[process.is_open(at)]).reindex(at, fill_value=0.0)
    return result.flagged(table.rename_axis("seconds"))
