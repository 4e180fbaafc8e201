"""What comes next: paths simulated onwards from the events, one set of parameters to a path."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..events import Events
from ..events.cleaning import spell_seconds
from ..inference.results import Fit, Sampled, brief, interval
from ..model.lengths import Length, seconds_in
from ..model.outcomes import Future
from ..model.parameters import each_draw
from ..model.process import Process

DRAWS, KEPT_PATHS = 250, 100
# A path is abandoned as explosive at this many times the events that the mean rate would give.
EXPLOSIVE, LEAST_LIMIT = 200, 10_000
MOST_SIMULATED = 2e9
# The wait for the next event is followed for this many mean gaps.
PATIENCE = 1000


class Forecaster:
    """A result, carried over to `events` that go on from its own. The baseline keeps its last level."""

    def __init__(self, result: Fit | Sampled, events: Events | None, horizon: float, paths: int, seed: object) -> None:
        if not isinstance(result, Fit | Sampled):
            raise TypeError(f"A forecast needs a fit or a posterior first, not {type(result).__name__}.")
        if not (isinstance(paths, int | np.integer) and paths >= 1):
            raise ValueError(f"paths must be a whole number, at least 1, not {paths!r}.")
        self.process: Process = result.process
        self.draws, self.rng = result.draws(min(paths, DRAWS)), np.random.default_rng(seed)  # type: ignore[arg-type]
        self.rate, self.paths = len(result.events) / result.events.duration, paths
        if self.rate * horizon * paths > MOST_SIMULATED:
            raise ValueError(
                f"That is about {self.rate * horizon * paths:.1e} events: shorten the horizon, or ask for fewer paths."
            )
        self.most = int(min(max(EXPLOSIVE * self.rate * horizon, LEAST_LIMIT), MOST_SIMULATED / 20))
        fitted = result.events
        if events is not None and (
            events.start != fitted.start or events.origin != fitted.origin or events.end < fitted.end
        ):
            raise ValueError(
                "events must start with those that were fitted, on the same time axis, and go on from them."
            )
        if events is not None or self.process.latent:
            events = fitted if events is None else events
            model, draws = result.process.carried_on(self.draws, events.end + horizon)
            self.process = model.bind(events)
            self.draws = self.process.continued(result.process, draws)

    def futures(self, origins: Floats, lags: Floats, most: int | None = None) -> Iterator[tuple[int, Future]]:
        """`paths` futures for each origin, each with that origin's number."""
        sets = each_draw(self.draws)
        counts = np.diff(np.linspace(0, self.paths, len(sets) + 1).round()).astype(int).tolist()
        for params, repeats in zip(sets, counts, strict=True):
            futures = self.process.futures(
                params, origins, lags, repeats, self.rng, self.most if most is None else most
            )
            yield from ((number // repeats, future) for number, future in enumerate(futures))


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """Simulated futures of the events, for `horizon` seconds of open market after their end."""

    result: Fit | Sampled
    events: Events
    lags: Floats
    """Seconds after the end, from 0 to the horizon."""
    counts: Ints
    """The number of events on each path. One that `exploded` was stopped, and counts as infinite in the tables."""
    exploded: np.ndarray
    cumulative: Floats
    """(paths, lags): the events so far."""
    intensity: Floats
    """(paths, lags), in events per second."""
    waits: Floats
    """Draws of the seconds until the next event, also where that is past the horizon."""
    paths: tuple[Floats, ...]
    """The first hundred paths' events, in seconds after the end."""
    type_counts: pd.DataFrame | None
    """With types, each path's events of each."""

    @property
    def horizon(self) -> float:
        return float(self.lags[-1])

    def bands(self, prob: float = 0.8) -> pd.DataFrame:
        """The count so far and the intensity by lag: medians, equal-tailed intervals and the mean intensity."""
        columns = interval(self.cumulative, prob, "count_") | interval(self.intensity, prob, "intensity_")
        table = pd.DataFrame(columns | {"intensity_mean": self.intensity.mean(0)}, pd.Index(self.lags, name="lag"))
        return self.result.flagged(table)

    def summary(self, prob: float = 0.8) -> pd.DataFrame:
        typed = {} if self.type_counts is None else {f"count of {name}": x for name, x in self.type_counts.items()}
        named = {"count": self.cumulative[:, -1], **typed, "wait (s)": self.waits}
        named |= {"intensity now": self.intensity[:, 0], "intensity at the horizon": self.intensity[:, -1]}
        draws = np.column_stack(list(named.values()))
        table = pd.DataFrame({"mean": draws.mean(0)} | interval(draws, prob), list(named))
        return self.result.flagged(table[["median", "mean", "lower", "upper"]])

    def __repr__(self) -> str:
        source = "posterior" if isinstance(self.result, Sampled) else "point estimate, without its uncertainty"
        heading = f"The next {spell_seconds(self.horizon)}: {len(self.counts):,} paths from the {source}; 80% intervals"
        exploded = [f"{self.exploded.mean():.1%} of the paths exploded."] * bool(self.exploded.any())
        halts = self.result.features.query("kind == 'halt'")
        halted = (
            np.isclose(halts["time"] + halts["duration"], self.events.end, rtol=1e-12).any() if len(halts) else False
        )
        resumed = ["The record ends in a halt. This assumes that trading resumes now."] * bool(halted)
        return "\n".join([heading, brief(self.summary().assign(note="")), *exploded, *resumed])


def forecast(
    result: Fit | Sampled,
    horizon: Length,
    *,
    events: Events | None = None,
    paths: int = 2000,
    points: int = 61,
    seed: int | np.random.Generator | None = 0,
) -> Forecast:
    """Simulate onwards from the end of the data, given all of it, as if the market stayed open.

    `events` that go on from the fitted ones move the forecast to their end, without a new fit. `points` is the
    number of lags at which the count and the intensity are kept.
    """
    horizon = seconds_in(horizon, "horizon")
    forecaster = Forecaster(result, events, horizon, paths, seed)
    if not 2 <= points <= 1e8 / paths:
        raise ValueError(f"points must be at least 2, and at most 1e8 over the number of paths, not {points!r}.")
    events, lags = forecaster.process.events, np.linspace(0, horizon, points)
    end, names = np.array([events.end]), forecaster.process.labels.get("type", ())
    cumulative, intensity, waits = np.empty((paths, points)), np.empty((paths, points)), np.empty(paths)
    counts, kinds, kept = np.empty(paths, int), np.empty((paths, len(names)), int), []
    for i, (_, future) in enumerate(forecaster.futures(end, lags)):
        counts[i], waits[i] = len(future.waits), future.waits[0] if len(future.waits) else np.inf
        cumulative[i], intensity[i] = np.searchsorted(future.waits, lags, "right"), future.intensity
        if counts[i] > forecaster.most:
            cumulative[i, lags >= future.waits[-1]] = intensity[i, lags >= future.waits[-1]] = np.inf
        if future.types is not None:
            kinds[i] = np.bincount(future.types, minlength=len(names))
        kept += [future.waits.copy()] * (i < KEPT_PATHS)
    if not counts.all():
        patient = forecaster.futures(end, np.array([max(horizon, PATIENCE / forecaster.rate)]), most=0)
        waits = np.array([future.waits[0] if len(future.waits) else np.inf for _, future in patient])
    by_type = pd.DataFrame(kinds, columns=list(names)) if len(names) else None
    exploded = counts > forecaster.most
    return Forecast(result, events, lags, counts, exploded, cumulative, intensity, waits, tuple(kept), by_type)
