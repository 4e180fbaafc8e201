"""The events themselves, and the rates that a model sees behind them."""

import numpy as np
from matplotlib.axes import Axes

from ...analysis.hidden import hidden_rate
from ...analysis.validation import hawkes_process_of
from ...arrays import Floats
from ...events import Events
from ...events.cleaning import spell_seconds
from ...events.zones import Moment
from ...inference.results import Fit, Sampled, interval
from ...model.days import open_seconds
from ...model.parameters import each_draw
from ...recursion.intervals import END, START, edge_rates
from .canvas import (
    BAND,
    BLACK,
    GREY,
    PROB,
    NothingToPlot,
    affordable,
    axes,
    band,
    estimate_label,
    expect,
    finish,
    line_style,
    point_style,
    time_axis,
)

POINTS, BINS, DRAWS, HEADROOM = 400, 150, 60, 1.5
SHOWN_EVENTS, MOST_MARKED = 120, 2000


def plot_cleaning(source: Events | Fit | Sampled, ax: Axes | None = None) -> Axes:
    """The distribution of the gaps between the stamps as they were read, and between the cleaned events.

    Rows that were merged as fills count among the stamps, as gaps of zero. No gap spans a closure.
    """
    events = source.events if isinstance(source, Fit | Sampled) else source
    expect(events, Events, "plot_cleaning", "events, a fit or a posterior")
    within, tick = np.diff(np.searchsorted(events.segments[:, 1], events.times)) == 0, events.resolution
    if not len(gaps := np.sort(np.diff(events.times)[within])):
        raise NothingToPlot("No segment has two events, so there are no gaps.")
    low = min(gaps[len(gaps) // 200], tick / 3 if tick > gaps[0] else np.inf)
    grid = np.geomspace(low, max(gaps[-1], 2 * low), POINTS)
    ax = axes(ax, "gap between events (s)", "share of gaps up to this length", log="x")
    if tick:
        # The account of the merged rows is of the whole reading, so it does not apply to a window.
        fills = events.cleaning.merged if events.cleaning else 0
        merged = fills if events.cleaning and events.cleaning.events == len(events) else 0
        ticks = np.sort(np.diff(np.floor(events.times / tick))[within])
        steps = np.unique(np.floor(grid / tick))
        shares = (merged + np.searchsorted(ticks, steps, "right")) / (merged + len(ticks))
        tied = (merged + np.count_nonzero(ticks == 0)) / (merged + len(ticks))
        label = f"{'as read' if merged == fills else 'fills merged'}: {spell_seconds(tick)} clock, {tied:.0%} tied"
        ax.step(np.maximum(steps * tick, low), shares, where="post", label=label, **line_style(1))
    shares = np.searchsorted(gaps, grid, "right") / len(gaps)
    ax.plot(grid, shares, label="after cleaning" if tick else "exact times", **line_style(0))
    ax.set_ylim(0, 1.02)
    return finish(ax)


def _observed_rate(ax: Axes, events: Events) -> None:
    edges = np.linspace(events.start, events.end, int(np.clip(len(events) // 20, 5, BINS)) + 1)
    opened = np.diff(open_seconds(events, edges))
    width = edges[1] - edges[0]
    rates = np.histogram(events.times, edges)[0] / np.where(opened > 0.05 * width, opened, np.nan)
    places = time_axis(ax, events, np.repeat(edges, 2)[1:-1])
    ax.plot(places, np.repeat(rates, 2), color=GREY, linewidth=0.8, label="observed")


def plot_baseline(result: Fit | Sampled, ax: Axes | None = None) -> Axes:
    """The observed rate over the whole record, and the baseline: the part of it that no event triggered.

    Marks along the top show a learned baseline's sharp features.
    """
    process = hawkes_process_of(result, "plot_baseline")
    ends = edge_rates(intervals := process.layout.intervals, process.total_rates(result.draws(200)))
    # A point with no value after each closure breaks the line there.
    breaks = 2 * (1 + np.flatnonzero(intervals[1:, START] > intervals[:-1, END]))
    times = intervals[:, [START, END]].ravel()
    curves = (np.insert(x.ravel(), breaks, np.nan) for x in interval(ends, PROB).values())
    ax = axes(ax, ylabel="rate (events per s)")
    _observed_rate(ax, result.events)
    lower, median, upper = curves
    places = time_axis(ax, result.events, np.insert(times, breaks, times[breaks]))
    band(ax, places, lower, median, upper, f"baseline: {estimate_label(result)}")
    # A sharp feature may be hundreds of times as high as all else.
    ax.set_ylim(0, min(ax.get_ylim()[1], HEADROOM * np.nanmax(np.asarray(ax.lines[0].get_ydata()))))
    for number, (kind, found) in enumerate(result.features.groupby("kind"), start=1):
        places, heights = time_axis(ax, result.events, found["time"].to_numpy()), np.full(len(found), 0.97)
        ax.plot(
            places,
            heights,
            ls="",
            label=kind,
            transform=ax.get_xaxis_transform(),
            clip_on=False,
            **point_style(number, 5),
        )
    return finish(ax, result)


def plot_hidden_rate(result: Fit | Sampled, ax: Axes | None = None) -> Axes:
    """The hidden rate of a driven Poisson process, given all the events, beside the observed rate."""
    table = hidden_rate(result, points=POINTS)
    events, times = result.events, table.index.to_numpy()
    breaks = 1 + np.flatnonzero(np.diff(np.searchsorted(events.segments[:, 1], times)))
    lower, median, upper = (
        np.insert(table[f"smoothed_{end}"].to_numpy(), breaks, np.nan) for end in ("lower", "median", "upper")
    )
    ax = axes(ax, ylabel="rate (events per s)", log="y")
    places = time_axis(ax, events, np.insert(times, breaks, times[breaks]))
    band(ax, places, lower, median, upper, f"hidden rate: median and {BAND}")
    ax.lines[-1].set_linewidth(0.7)
    _observed_rate(ax, events)
    ax.lines[-1].set_color(BLACK)
    return finish(ax, result)


def _stretch(events: Events, start: Moment | None, end: Moment | None) -> Events:
    """By default, a hundred or so events from the middle of the fullest segment."""
    if start is None and end is None:
        edges = np.searchsorted(events.times, np.append(-np.inf, events.segments[:, 1]), "right")
        fullest = np.diff(edges).argmax()
        first, last = edges[fullest : fullest + 2]
        if last - first <= SHOWN_EVENTS:
            return events.window(*events.segments[fullest])
        first = (first + last - SHOWN_EVENTS) // 2
        start, end = events.times[[first, first + SHOWN_EVENTS]]
    return events.window(start, end)


def _probes(shown: Events) -> Floats:
    """An even grid, and where the events are few, both sides of each one's jump."""
    grid = np.linspace(shown.start, shown.end, 2 * POINTS)
    if len(shown) > MOST_MARKED:
        return grid
    if not shown.merging:
        return np.unique(np.concatenate([grid, shown.times, np.nextafter(shown.times, shown.end)]))
    # Dead time would break the line after every event, so a jump is drawn to the end of its tick.
    ticks, firsts = np.unique(np.floor(shown.times / shown.resolution), return_index=True)
    others = np.append(grid, np.minimum((ticks + 1.001) * shown.resolution, shown.end))
    return np.union1d(shown.times[firsts], others[~np.isin(np.floor(others / shown.resolution), ticks)])


def plot_intensity(
    result: Fit | Sampled, ax: Axes | None = None, *, start: Moment | None = None, end: Moment | None = None
) -> Axes:
    """The intensity given the past, over the events from `start` to `end`: by default 120 from mid-record."""
    expect(result, Fit | Sampled, "plot_intensity", "a fit or a posterior")
    shown, draws = _stretch(result.events, start, end), result.draws(affordable(result.events, DRAWS))
    times = _probes(shown)
    sets = each_draw(draws)
    curves = interval(np.array([result.process.probe(params, times)[0] for params in sets]), PROB)
    lower, median, upper = (np.where(x > 0, x, np.nan) for x in curves.values())
    ax = axes(ax, ylabel="intensity (events per s)", log="y")
    band(ax, time_axis(ax, shown, times), lower, median, upper, estimate_label(result))
    ax.lines[-1].set_linewidth(0.8)
    ax.set_ylim(np.nanmin(lower) / 2, 1.5 * np.nanmax(upper))
    if 0 < len(shown) <= MOST_MARKED:
        places, heights = time_axis(ax, shown, shown.times), np.full(len(shown), 0.04)
        ax.plot(places, heights, "|", color=BLACK, mew=0.6, transform=ax.get_xaxis_transform(), label="events")
    return finish(ax, result)
