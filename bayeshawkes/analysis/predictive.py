"""Simulating from a prior or a fit, and checking the counts against the events' own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..events import Events
from ..inference.optimize import bind
from ..inference.results import Result, interval
from ..model.model import Model
from ..model.outcomes import Path
from ..model.parameters import Params
from ..model.process import Process
from .priors import draw_prior

# A simulation is abandoned as explosive once it has this many times the observed events.
EXPLOSIVE = 20
LEAST_BINS, MOST_BINS = 10, 1e8
# The prior's simulations are all kept, so this bounds their number times the observed events.
MOST_KEPT = 5e8


def _paths(process: Process, draws: Params, count: int, rng: np.random.Generator) -> Iterator[Path | None]:
    """One simulation per draw, cycling through them; None where it exploded."""
    most = EXPLOSIVE * max(len(process.events), 100)
    for i in range(count):
        params = {name: np.asarray(value)[i % np.shape(value)[0]] for name, value in draws.items()}
        path = process.model.simulate(params, process.events, rng, most)
        yield path if len(path.times) <= most else None


@dataclass(frozen=True, eq=False)
class PriorPredictive:
    """Draws from the prior, and what each simulates. An explosive one has no events, and an infinite count."""

    params: Params
    events: list[Events | None]

    @property
    def counts(self) -> Floats:
        return np.array([np.inf if events is None else len(events) for events in self.events])


def prior_predictive(model: Model, events: Events, *, draws: int = 100, seed: int | None = None) -> PriorPredictive:
    """Simulate from the prior that the model has on these events, over the same segments."""
    process, rng = bind(model, events), np.random.default_rng(seed)
    if draws * len(events) > MOST_KEPT:
        raise ValueError(f"That would keep about {draws * len(events):.1e} events: ask for fewer draws.")
    params = draw_prior(process, draws, rng)
    return PriorPredictive(params, [path and path.on(events) for path in _paths(process, params, draws, rng)])


def _dispersions(times: Floats, segments: Floats, widths: Sequence[float]) -> Iterator[float]:
    """Variance over mean of the counts in the whole bins that fit in the segments. An empty bin costs nothing."""
    sizes = np.diff(np.searchsorted(times, segments[1:, 0]), prepend=0, append=len(times))
    segment = np.repeat(np.arange(len(segments)), sizes)
    offsets, opens = times - segments[segment, 0], np.diff(segment, prepend=-1) > 0
    for width in widths:
        bins, places = np.diff(segments)[:, 0] // width, np.floor(offsets / width)
        firsts = np.flatnonzero(opens | (places != np.roll(places, 1)))
        counts = np.diff(firsts, append=len(times))[places[firsts] < bins[segment[firsts]]]
        yield (counts @ counts / counts.sum() * bins.sum() - counts.sum()) / (bins.sum() - 1) if len(counts) else 1.0


def predictive_check(
    result: Result, *, widths: Sequence[float] | None = None, draws: int = 200, prob: float = 0.9, seed: int | None = 0
) -> pd.DataFrame:
    """The number of events, and the dispersion (variance over mean) of their counts in bins of several widths.

    Each row has the observed value, the simulations' median and interval, and `p`, the share of simulations
    at or above the observed value: near 0 or 1 is a misfit. Explosive simulations count as infinite.
    """
    events = result.events
    if widths is None:
        # From a tenth of the mean gap, but no finer than the clock, to a tenth of the longest segment.
        least = max(events.duration / len(events) / 10, 2 * events.resolution, events.duration / MOST_BINS)
        powers = np.arange(np.ceil(np.log10(least)), np.log10(np.diff(events.segments).max() / LEAST_BINS) + 1e-9)
        widths = (10**powers).tolist()
    if any(not events.duration / MOST_BINS <= width <= np.diff(events.segments).max() / 2 for width in widths):
        raise ValueError("Each width must be between 1e-8 of the record and half of its longest segment.")

    def measures(times: Floats | None) -> list[float]:
        if times is None:
            return [np.inf] * (1 + len(widths))
        return [len(times), *_dispersions(times, events.segments, widths)]

    paths = _paths(result.process, result.draws(draws), draws, np.random.default_rng(seed))
    observed, simulated = measures(events.times), np.array([measures(path and path.times) for path in paths])
    columns = {"observed": observed} | interval(simulated, prob) | {"p": (simulated >= observed).mean(axis=0)}
    return result.flagged(pd.DataFrame(columns, ["count", *(f"dispersion at {width:g} s" for width in widths)]))
