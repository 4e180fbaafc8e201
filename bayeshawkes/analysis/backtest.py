"""Scoring forecasts against what then happened, beside those of a Poisson process."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..events import Events
from ..events.cleaning import spell_seconds
from ..inference.results import interval, tail
from ..model.days import open_seconds
from ..model.lengths import Length, seconds_in
from ..model.model import Model
from .forecast import Forecaster
from .refitting import fitter

# The second baseline takes its rate from this many of the latest events.
RECENT = 100


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """`forecasts` has a row per origin, and `scores` one per forecaster. `docs/forecasts.md` explains them."""

    forecasts: pd.DataFrame
    scores: pd.DataFrame
    horizon: float
    prob: float

    def __repr__(self) -> str:
        heading = f"{len(self.forecasts):,} forecasts of the count in the next {spell_seconds(self.horizon)}"
        return f"{heading}; {self.prob:.0%} intervals\n{self.scores.to_string(float_format='{:.3f}'.format)}"


def _origins(events: Events, first: float, horizon: float, most: int) -> Floats:
    """Up to `most` moments after `first`, evenly spread, whose horizons are open and do not overlap."""
    spans = np.maximum(events.segments, first)
    slots = np.cumsum(np.append(0, np.diff(spans)[:, 0] // horizon))
    chosen = np.unique(np.linspace(0, slots[-1], int(min(most, slots[-1])), endpoint=False).astype(int))
    segment = np.searchsorted(slots, chosen, "right") - 1
    return spans[segment, 0] + horizon * (chosen - slots[segment])


def _scores(draws: Floats, observed: np.ndarray, prob: float) -> dict[str, Floats]:
    """For draws of shape (paths, origins)."""
    ordered, paths = np.sort(draws, axis=0), len(draws)
    spread = (2 * np.arange(paths) + 1 - paths) @ ordered / (paths * (paths - 1))
    # A count that ties with draws could have any rank among them, and is covered in the share that is inside.
    below, upto = (draws < observed).sum(0) / (paths + 1), ((draws <= observed).sum(0) + 1) / (paths + 1)
    inside = np.diff(np.clip([below, upto], tail(prob), 1 - tail(prob)), axis=0)[0] / (upto - below)
    error = np.abs(np.median(draws, axis=0) - observed)
    return {"crps": np.abs(draws - observed).mean(0) - spread, "error": error, "coverage": inside}


def backtest(
    model: Model,
    events: Events,
    horizon: Length,
    *,
    train: float = 0.5,
    refits: int = 10,
    method: str = "mle",
    origins: int = 500,
    paths: int = 200,
    prob: float = 0.8,
    seed: int | None = 0,
) -> Backtest:
    """Forecast the count over `horizon` from moments after the first share `train` of the events.

    Each forecast knows only the events before it. The model is fitted `refits` times, by "mle" or "nuts", each
    time to all the past.
    """
    horizon, rng = seconds_in(horizon, "horizon"), np.random.default_rng(seed)
    fit = fitter(method, rng)
    tail(prob)  # Refuse a bad one before the fits.
    if not (0 < train < 1 and train * len(events) >= 2 and min(refits, origins, paths - 1) >= 1):
        raise ValueError("train must be a share with 2 or more events, refits and origins at least 1, and paths 2.")
    starts = _origins(events, events.times[int(train * len(events))], horizon, origins)
    if len(starts) < 2:
        raise ValueError(f"The events after the training share do not hold two horizons of {horizon:g} s.")
    simulated, mean_rates, converged = list[list[int]](), list[float](), True
    for batch in np.array_split(starts, min(refits, len(starts))):
        result = fit(model, events.window(end=batch[0]))
        forecaster = Forecaster(result, events.window(end=batch[-1] + horizon), horizon, paths, rng)
        counts: list[list[int]] = [[] for _ in batch]
        for number, future in forecaster.futures(batch, np.array([horizon])):
            counts[number].append(len(future.waits))
        simulated, mean_rates = simulated + counts, mean_rates + [forecaster.rate] * len(batch)
        converged &= result.converged

    seen = np.searchsorted(events.times, starts, "right")
    observed, recent = np.searchsorted(events.times, starts + horizon, "right") - seen, np.minimum(seen, RECENT)
    opened = open_seconds(events, [starts, events.times[seen - recent]])
    draws = {"model": np.transpose(simulated).astype(float)}
    for name, rates in {"poisson": np.array(mean_rates), "recent poisson": recent / (opened[0] - opened[1])}.items():
        draws[name] = rng.poisson(rates * horizon, (paths, len(starts))).astype(float)
    each = {name: _scores(x, observed, prob) for name, x in draws.items()}
    scores = pd.DataFrame({name: {key: x.mean() for key, x in found.items()} for name, found in each.items()}).T
    gains = pd.DataFrame({name: each["poisson"]["crps"] - found["crps"] for name, found in each.items()})
    scores["skill"], scores["skill_se"] = (x / scores.loc["poisson", "crps"] for x in (gains.mean(), gains.sem()))
    columns = {"observed": observed} | interval(draws["model"], prob) | {"crps": each["model"]["crps"]}
    scores = scores if converged else scores.assign(warning="NOT CONVERGED")
    return Backtest(pd.DataFrame(columns, pd.Index(starts, name="origin")), scores, horizon, prob)
