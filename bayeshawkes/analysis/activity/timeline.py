"""Events on a clock that stops while the market is closed, and that can follow the trend and the daily cycle."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy import special

from ...arrays import Floats, Ints
from ...events import Events
from ...events.cleaning import spell_seconds
from ...model.days import DAY, HOUR, clock_times, traded_hours
from ...model.driven.law import Diffusion
from ...recursion.intervals import END, START, cut_intervals
from .estimates import LEAST_EVENTS

REMOVABLE = ("trend", "daily")
SLOT_MINUTES = (5, 10, 15, 30, 60, 120, 240, 360)
EVENTS_PER_SLOT, LEAST_DAYS, MOST_PIECES = 200, 3, 1_000_000
TREND_STEPS, STEEPEST, ROUNDS = 256, 30.0, 8
MODEL_EVENTS = 3_000_000


class Timeline(NamedTuple):
    """Times from 0 to `duration`, with the segments laid end to end."""

    times: Floats
    duration: float
    notes: tuple[str, ...] = ()
    """What was removed."""


def _slots(events: Events) -> tuple[Floats, int]:
    """The times at which the slots of the day begin, and how many make a day."""
    traded = float(np.diff(traded_hours(events, events.segments)).sum()) * HOUR
    if round(events.duration / traded) < LEAST_DAYS:
        raise ValueError(
            f"Removing the daily cycle needs {LEAST_DAYS} days of trading, to tell it from chance. "
            f"These events cover {spell_seconds(events.duration)}."
        )
    least = max(EVENTS_PER_SLOT * traded / len(events), (events.end - events.start) / MOST_PIECES)
    minutes = next((minutes for minutes in SLOT_MINUTES if 60 * minutes >= least), SLOT_MINUTES[-1])
    slots = int(DAY) // (60 * minutes)
    return clock_times(events, np.arange(slots) * minutes / 60, zero=0.0), slots


def _growth(counts: Ints, exposure: Floats, place: Floats) -> float:
    """The maximum-likelihood `b` of Poisson counts with means proportional to exposure * exp(b * place)."""
    from scipy.optimize import minimize_scalar

    centre = counts @ place / counts.sum()

    def cost(growth: float) -> float:
        return special.logsumexp(growth * (place - centre), b=exposure)

    return float(minimize_scalar(cost, bounds=(-STEEPEST, STEEPEST), method="bounded").x)


def _paces(events: Events, trend: bool, daily: bool) -> tuple[Floats, Floats, tuple[str, ...]]:
    """Stretches of open time, and the rate expected in each as a multiple of the mean."""
    turns, slots = _slots(events) if daily else (np.array([events.start]), 1)
    knots = np.union1d(turns, np.linspace(events.start, events.end, TREND_STEPS + 1))
    spans = cut_intervals(events.segments, knots)[:, [START, END]]
    lengths, middles = np.diff(spans)[:, 0], spans.mean(axis=1)
    counts = np.diff(np.searchsorted(events.times, spans[:, 1], "right"), prepend=0)
    slot, place = (np.searchsorted(turns, middles) - 1) % slots, (middles - events.start) / (events.end - events.start)
    cycle, growth = np.ones(slots), 0.0
    for _ in range(ROUNDS if trend and daily else 1):
        if trend:
            growth = _growth(counts, lengths * cycle[slot], place)
        expected = lengths * np.exp(growth * place)
        expected = np.bincount(slot, expected, slots) * len(events) / expected.sum()
        # Half an event more keeps a slot that is hardly ever open near the mean.
        cycle = (np.bincount(slot, counts, slots) + 0.5) / (expected + 0.5)
    paces, used = cycle[slot] * np.exp(growth * place), cycle[expected >= 0.5 * expected.max()]
    notes = (
        f"Removed a trend: the rate ends at {np.exp(growth):.3g} times its start.",
        f"Removed the daily cycle: in slots of {spell_seconds(DAY / slots)}, "
        f"the rate runs from {used.min():.2f} to {used.max():.2f} times its mean.",
    )
    return spans, paces * lengths.sum() / (paces @ lengths), notes[:trend] + notes[1:] * daily


def timeline(events: Events, remove: Collection[str] = ()) -> Timeline:
    """The events in open time. What is to be removed sets the pace of the clock; the mean rate stays."""
    if unknown := set(remove).difference(REMOVABLE):
        raise ValueError(f"remove takes 'trend' and 'daily', not {', '.join(map(repr, sorted(unknown)))}.")
    if remove and len(events) < LEAST_EVENTS:
        raise ValueError(f"Removing a trend or a cycle needs {LEAST_EVENTS} events, and there are {len(events)}.")
    spans, paces, notes = (
        _paces(events, "trend" in remove, "daily" in remove) if remove else (events.segments, np.ones(1), ())
    )
    edges = np.repeat(np.r_[0, np.cumsum(np.diff(spans)[:, 0] * paces)], 2)[1:-1]
    return Timeline(np.interp(events.times, spans.ravel(), edges), float(edges[-1]), notes)


def simulated_timeline(model: Diffusion, seed: int) -> Timeline:
    """A run of the model about as long as the paper's records."""
    from ...model.driven.paths import draw_path  # It loads numba, which the estimates do not need.

    duration, most = MODEL_EVENTS / model.mean_rate, 2 * MODEL_EVENTS
    times = draw_path(np.random.default_rng(seed), model, 0.0, duration, most).times
    return Timeline(times, float(times[-1]) if len(times) > most else duration)
