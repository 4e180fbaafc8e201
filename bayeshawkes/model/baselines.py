"""Baselines: the rate of events that no earlier event triggered. Each is a weighted sum of hat functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats, frozen
from ..events import Events
from ..recursion.intervals import END, LEFT, RIGHT, START, cut_intervals, exposures, split_intervals
from ..recursion.likelihood import loglik_gradient
from .component import Component
from .days import DAY, HOUR, clock_times, traded_hours, turn_of_day
from .parameters import Values

CONSTANT_UP_TO = 2 * HOUR
DAILY_FROM = 26 * HOUR
KNOT_SPACING = 1800.0
EVENTS_PER_VALUE = 100
STRAY_SHARE = 0.02
MOST_KNOTS = 2000
MOST_LEVELS = 400
GRID_INTERVALS = 1000
ONE_LEVEL = 10**9
"""As `days_per_level`, it puts all the days on one level."""
# Excitation slower than this share of the knots' usual spacing, in open time, can mimic the baseline, and would
# be credited with the daily cycle.
REACH = 0.25
PAPER_HOURS = (0.0, 5.0, 9.0, 12.0, 16.0)


@dataclass(frozen=True)
class Layout:
    """A baseline laid over some events. Node `d * knots + j` has the rate `level[d] * mu[j]`."""

    intervals: Floats
    knots: int
    levels: int
    longest: float | None = None
    """A learned baseline's cap on timescales."""
    grid: Floats | None = None
    """For a user's baseline, which has one `mu`: the times of the nodes, at which its shape is taken."""

    @property
    def nodes(self) -> int:
        return self.knots * self.levels if self.grid is None else len(self.grid)

    @property
    def reach(self) -> float:
        """The slowest excitation, in seconds, that can be told apart from this baseline."""
        if self.knots == 1 or self.longest is not None:
            return self.longest or np.inf
        spacings = np.bincount(self.intervals[:, LEFT].astype(int), self.intervals[:, END] - self.intervals[:, START])
        return REACH * float(np.quantile(spacings, 0.5, weights=spacings, method="inverted_cdf"))

    def per_node(self, name: str, value: Any) -> Floats:
        """On the last axis, a value for each level if `name` is "level", and else for each knot. One stands for all."""
        what, size = ("level", self.levels) if name == "level" else ("knot", self.knots)
        *leading, count = (value := np.array(value, dtype=float, ndmin=1)).shape
        if count not in (1, size):
            raise ValueError(f"{name} has {count} values, but the baseline has {size} {what}{'s' * (size > 1)}.")
        return np.broadcast_to(value, (*leading, size)).copy()

    def carried(self, level: Floats) -> Floats:
        """The levels of the first days, on the last axis, for all of this layout's. The last one lasts."""
        return level[..., np.minimum(np.arange(self.levels), level.shape[-1] - 1)]

    def tally(self, events: Events) -> tuple[Floats, Floats]:
        """The events that fall to each node's hat function, and its seconds of open market; (levels, knots)."""
        if self.grid is not None:
            return np.array([[float(len(events))]]), np.array([[events.duration]])
        nodes, none = self.nodes, np.empty(0)
        seconds = exposures(self.intervals, nodes)
        # At unit rates, the derivative in a node's rate is its events less its seconds.
        gradient = loglik_gradient(events.times, frozen(self.intervals), np.ones(nodes), none, none)[1]
        return np.maximum(gradient + seconds, 0).reshape(-1, self.knots), seconds.reshape(-1, self.knots)


class Baseline(Component):
    """The base of your own baseline, `mu * shape(t)`. Declare its `parameters`, and write `shape`.

    The shape is taken at the times of `grid`, and is linear between them.
    """

    def __init_subclass__(cls) -> None:
        for base in cls.__bases__:
            if issubclass(base, Baseline) and base.built_in and base is not Baseline:
                raise TypeError(f"{base.__name__} has no shape to change: extend Baseline instead.")
        super().__init_subclass__()

    def shape(self, params: Mapping[str, Any], t: Any, xp: Any) -> Any:
        """The factor on `mu` at the times `t`, in the events' seconds, on the last axis. It must not be negative.

        `xp` is numpy or `pytensor.tensor`. Each scalar of `params` has a last axis of length 1, to broadcast with `t`.
        Like the parameters, `t` may be symbolic, so use `xp` on it.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method shape(self, params, t, xp).")

    def grid(self, events: Events) -> ArrayLike:
        """By default 1,000 equal steps of open time. Add a time on each side of any jump in the shape."""
        return _even_knots(events.segments, events.duration / GRID_INTERVALS, 0, np.inf)

    def resolve(self, events: Events) -> "Baseline":
        """This baseline with all that it takes from the events spelled out."""
        return self

    def layout(self, events: Events) -> Layout:
        grid = np.union1d(np.clip(np.asarray_chkfinite(self.grid(events)), events.start, events.end), events.segments)
        return Layout(cut_intervals(events.segments, grid), 1, 1, grid=grid)

    def ahead(self, events: Events, layout: Layout, origin: float, horizon: float) -> Layout:
        """The layout for `horizon` seconds of open market from `origin`, at the level that `layout` has there."""
        ahead = self.layout(Events([], origin, origin + horizon, origin=events.origin))
        if layout.grid is None:
            row = max(int(np.searchsorted(layout.intervals[:, START], origin)) - 1, 0)
            ahead.intervals[:, [LEFT, RIGHT]] %= layout.knots
            ahead.intervals[:, [LEFT, RIGHT]] += layout.intervals[row, LEFT] // layout.knots * layout.knots
        return ahead

    def probe(self, timescale: float = 1.0, step: float = 0.0) -> Values:
        return super().probe(timescale, step) | {"grid": np.geomspace(0.1, 1e6, 200)}

    def formula(self, params: Mapping[str, Any], xp: Any) -> tuple:
        return (self.shape(params, params["grid"], xp) + 0 * params["grid"],)

    def on_grid(self, values: Mapping[str, Any], grid: Any, xp: Any) -> Any:
        """`shape`, for a process's values."""
        params = {p.name: values[p.name] if p.shape else xp.expand_dims(values[p.name], -1) for p in self.parameters}
        return self.formula(params | self.constants() | {"grid": grid}, xp)[0]

    def __str__(self) -> str:
        return f"{type(self).__name__} baseline"


def poisson_rates(counts: Floats, seconds: Floats, gap: float) -> tuple[Floats, Floats]:
    """Roughly the value per knot and the levels that explain a `tally` alone. `gap` is the mean gap."""
    shape = (counts.sum(0) + 1) / (seconds.sum(0) + gap)
    return shape, (counts.sum(1) + 1) / (seconds @ shape + 1)


def node_rates(shape: Any, level: Any, xp: Any = np) -> Any:
    """A value per knot, times the levels if there are any, at each node; on the last axis."""
    return shape if level is None else joined(level[..., :, None] * shape[..., None, :], xp)


def joined(table: Any, xp: Any) -> Any:
    """The last two axes as one."""
    return table.reshape((*table.shape[:-2], -1)) if xp is np else table.flatten(table.ndim - 1)


def _increasing(name: str, values: Sequence[float], least: int = 2) -> tuple[float, ...]:
    array = np.asarray(values, dtype=float)
    if array.ndim != 1 or not least <= len(array) <= MOST_KNOTS:
        raise ValueError(f"{name} must be a list of {least} to {MOST_KNOTS} numbers.")
    if not np.all(np.isfinite(array)) or np.any(np.diff(array) <= 0):
        raise ValueError(f"{name} must be finite and increasing.")
    return tuple(array.tolist())


def sessions_of(events: Events) -> Floats:
    """The segments that get knots of their own: all but the strays, which have too few events to need any."""
    counts = np.diff(np.searchsorted(events.times, events.segments[:, 1], "right"), prepend=0)
    return events.segments[counts >= STRAY_SHARE * counts.max()]


def _even_knots(stretches: Floats, spacing: float | None, most: int, limit: float = MOST_KNOTS) -> Floats:
    """Knots at each open and close, and evenly between: `spacing` apart, or half an hour in `most` intervals."""
    lengths = np.diff(stretches)[:, 0]
    step = spacing or max(KNOT_SPACING, lengths.sum() / max(most, 1))
    counts = np.maximum(np.round(lengths / step), 1)
    if np.sum(counts + 1) > limit:
        raise ValueError(f"A spacing of {step:g} s over {len(lengths)} stretches gives more than {MOST_KNOTS} knots.")
    knots = [np.linspace(start, end, int(count) + 1) for (start, end), count in zip(stretches, counts, strict=True)]
    return np.unique(np.concatenate(knots))


def _check_spacing(spacing: float | None) -> None:
    if spacing is not None and not 0 < spacing < np.inf:
        raise ValueError(f"spacing must be a positive number of seconds, not {spacing!r}.")


@dataclass(frozen=True)
class ConstantBaseline(Baseline):
    """One rate, `mu`, in events per second."""

    def layout(self, events: Events) -> Layout:
        return Layout(cut_intervals(events.segments, np.empty(0)), 1, 1)

    def __str__(self) -> str:
        return "constant baseline"


@dataclass(frozen=True)
class PiecewiseLinearBaseline(Baseline):
    """Linear between knots and flat beyond them, with one `mu` per knot. Give at most one of:

    `knots`, in the events' own seconds; `spacing`, in seconds, with a knot at each open and close; or `hours` of
    the local day, for knots at those hours on every day and at both ends. With none, the spacing is half an
    hour, or more where that would leave under 100 events between two knots.
    """

    knots: Sequence[float] | None = None
    spacing: float | None = None
    hours: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if sum(value is not None for value in (self.knots, self.spacing, self.hours)) > 1:
            raise ValueError("Give only one of knots, spacing and hours.")
        _check_spacing(self.spacing)
        if self.knots is not None:
            object.__setattr__(self, "knots", _increasing("knots", self.knots))
        if self.hours is not None:
            object.__setattr__(self, "hours", _increasing("hours", self.hours, least=1))
            if self.hours[0] < 0 or self.hours[-1] > 24:
                raise ValueError(f"Knots by the hour must lie between 0 and 24, not at {list(self.hours)}.")

    @classmethod
    def paper(cls) -> Self:
        """Lallouache and Challet's knots: 0, 5, 9, 12 and 16 h, and the end of the series."""
        return cls(hours=PAPER_HOURS)

    def resolve(self, events: Events) -> "PiecewiseLinearBaseline":
        """The same baseline with its knots spelled out."""
        if self.knots is not None:
            return self
        if self.hours is None:
            sessions, most = sessions_of(events), min(len(events) // EVENTS_PER_VALUE, MOST_KNOTS // 2)
            if self.spacing is None and len(sessions) > max(2, min(most, MOST_KNOTS // 4)):
                sessions = np.array([[events.start, events.end]])  # Too many and too small for knots of their own.
            knots = _even_knots(sessions, self.spacing, most)
        else:
            inner = np.unique(clock_times(events, np.array(self.hours), zero=0.0))
            # The first event may come a moment before a knot's hour, which would give two knots in one place.
            margin = min(60.0, events.duration / 10)
            inner = inner[(inner > events.start + margin) & (inner < events.end - margin)]
            knots = np.concatenate([[events.start], inner, [events.end]])
        return PiecewiseLinearBaseline(knots[exposures(cut_intervals(events.segments, knots), len(knots)) > 0].tolist())

    def layout(self, events: Events) -> Layout:
        knots = np.array(self.resolve(events).knots)
        return Layout(cut_intervals(events.segments, knots), len(knots), 1)

    def __str__(self) -> str:
        return "piecewise-linear baseline" + (f" with {len(self.knots)} knots" if self.knots else "")


@dataclass(frozen=True)
class DailyBaseline(Baseline):
    """One piecewise-linear shape over the local day (`mu`, one per knot), times a `level` for each day.

    `hours` places the knots, within 24 hours of the first; by default they are `spacing` seconds apart over
    the hours traded. Sparse records share a level among `days_per_level` days. The busiest level is 1.
    Events with no date count their hours from their start.
    """

    hours: Sequence[float] | None = None
    spacing: float | None = None
    days_per_level: int | None = None

    def __post_init__(self) -> None:
        _check_spacing(self.spacing)
        if self.hours is not None:
            object.__setattr__(self, "hours", _increasing("hours", self.hours))
            if self.hours[-1] - self.hours[0] > 24 + 1e-9 or self.spacing is not None:
                raise ValueError("hours must span at most 24 hours, and come without a spacing.")
        if self.days_per_level is not None and not (self.days_per_level >= 1 and self.days_per_level % 1 == 0):
            raise ValueError(f"days_per_level must be a whole number, at least 1, not {self.days_per_level!r}.")

    def resolve(self, events: Events) -> "DailyBaseline":
        """The same baseline with its knots and levels spelled out."""
        hours = self.hours
        if hours is None:
            # Each interval costs time on each day, so a few events a day get only a few knots.
            per_day = round(len(events) * DAY / (events.end - events.start))
            most = min(len(events) // EVENTS_PER_VALUE, max(6, per_day))
            hours = (_even_knots(traded_hours(events, sessions_of(events)) * HOUR, self.spacing, most) / HOUR).tolist()
            used = DailyBaseline(hours, days_per_level=ONE_LEVEL).layout(events)
            hours = np.array(hours)[exposures(used.intervals, used.knots) > 0].tolist()
        days_per_level = self.days_per_level
        if days_per_level is None:
            days = DailyBaseline(hours, days_per_level=1).layout(events).levels
            days_per_level = -(-days // max(1, min(len(events) // EVENTS_PER_VALUE, MOST_LEVELS)))
        return DailyBaseline(hours, days_per_level=days_per_level)

    def layout(self, events: Events) -> Layout:
        if self.hours is None or self.days_per_level is None:
            return self.resolve(events).layout(events)
        hours, count = np.array(self.hours), len(self.hours)
        # The day turns midway through the hours that the knots leave out, where the shape is flat.
        turn = min(turn_of_day(hours[0], hours[-1]), hours[0])
        knots = clock_times(events, np.concatenate([[turn], hours]), zero=events.start)
        day, place = np.divmod(np.arange(len(knots)), count + 1)
        left, right = day * count + np.maximum(place - 1, 0), day * count + np.minimum(place, count - 1)
        intervals = cut_intervals(events.segments, knots, left, right)
        level = np.unique(intervals[:, LEFT] // count, return_inverse=True)[1] // self.days_per_level
        intervals[:, [LEFT, RIGHT]] = intervals[:, [LEFT, RIGHT]] % count + count * level[:, None]
        return Layout(intervals, count, int(level[-1]) + 1)

    def ahead(self, events: Events, layout: Layout, origin: float, horizon: float) -> Layout:
        if events.origin is None:  # The hours count from the record's start, and not from the forecast's.
            events = Events([], events.start, events.end, origin=pd.Timestamp(0) - pd.Timedelta(seconds=events.start))
        return super().ahead(events, layout, origin, horizon)

    def __str__(self) -> str:
        knots = f" with {len(self.hours)} knots" if self.hours else ""
        days = "day" if (self.days_per_level or 1) == 1 else f"{self.days_per_level} days"
        return f"piecewise-linear daily baseline{knots} and a level per {days}"


@dataclass(frozen=True)
class StepBaseline(Baseline):
    """One rate, `mu`, times a `level` that changes at each of `edges`, in the events' seconds. The busiest is 1."""

    edges: Sequence[float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "edges", _increasing("edges", self.edges, least=1))

    def layout(self, events: Events) -> Layout:
        intervals = split_intervals(cut_intervals(events.segments, np.empty(0)), np.array(self.edges))
        steps, level = np.unique(np.searchsorted(self.edges, intervals[:, START], "right"), return_inverse=True)
        intervals[:, LEFT] = intervals[:, RIGHT] = level
        return Layout(intervals, 1, len(steps))

    def __str__(self) -> str:
        return f"baseline that is constant in each of {len(self.edges) + 1} windows"


@dataclass(frozen=True)
class SpanBaseline(Baseline):
    """Constant for up to 2 hours, piecewise linear for up to 26, and a `DailyBaseline` beyond.

    With `spacing`, the knots are that many seconds apart, on short records too.
    """

    spacing: float | None = None

    def __post_init__(self) -> None:
        _check_spacing(self.spacing)

    def for_span(self, span: float) -> Baseline:
        if span <= CONSTANT_UP_TO and self.spacing is None:
            return ConstantBaseline()
        return (DailyBaseline if span > DAILY_FROM else PiecewiseLinearBaseline)(spacing=self.spacing)

    def resolve(self, events: Events) -> Baseline:
        return self.for_span(events.end - events.start).resolve(events)

    def layout(self, events: Events) -> Layout:
        return self.resolve(events).layout(events)

    def __str__(self) -> str:
        return "baseline to suit the span"
