"""What all plots share: axes, colours, bands, and labels that stay text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ...arrays import Floats
from ...events import Events
from ...inference.results import Fit, Result, Sampled

# Okabe and Ito's palette, without its yellow, which is faint on white.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY, BLACK = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#000000",
)
GREY, PALE = "#666666", "#E3E3E3"
MARKERS, DASHES = "os^Dv", ("-", "--", "-.", ":")
SIZE, PROB, BAND = (6.4, 4.0), 0.9, "90% band"
LONGEST_LABEL, LETTERS_PER_INCH, HANDLE_LETTERS = 40, 17, 7
# Fewer draws are used where they would pass over more events than this in all.
MOST_PASSED, LEAST_DRAWS = 10_000_000, 10
# Beyond this many points, a vector figure holds them as one image.
MOST_VECTOR_POINTS = 400


class NothingToPlot(ValueError):
    """The result is of the right kind, but lacks what the plot shows."""


def expect(source: object, kinds: Any, plot: str, what: str) -> None:
    if not isinstance(source, kinds):
        raise TypeError(f"{plot} needs {what}, not {type(source).__name__}.")


def by_name(source: Any, plot: str, kinds: Any = Fit | Sampled) -> dict[str, Any]:
    """One result, under an empty name, or several by theirs."""
    named = dict(source) if isinstance(source, Mapping) and source else {"": source}
    for result in named.values():
        expect(result, kinds, plot, "a fit, a posterior or a dict of them")
    return named


def affordable(events: Events, most: int) -> int:
    """How many draws to use where each takes a pass over the events."""
    return int(np.clip(MOST_PASSED // max(len(events), 1), LEAST_DRAWS, most))


def plain(label: object) -> str:
    """A user's label, such that matplotlib neither reads it as mathematics nor hides it from a legend."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    text = text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "\N{HORIZONTAL ELLIPSIS}"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def line_style(number: int) -> dict[str, Any]:
    """Series differ in more than colour, so that they also print in grey."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}


def point_style(number: int, size: float = 4) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)], "markersize": size}


def axes(ax: Axes | None, xlabel: str = "", ylabel: str = "", log: str = "", size: tuple = SIZE) -> Axes:
    """The given axes or new ones, labelled, with log scales on the axes named in `log`."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    expect(ax, Axes, "ax", "one matplotlib Axes")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    for name in log:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        axis.set_major_locator(_Decades())
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(ticker.NullLocator())
    return ax


class _Decades(ticker.LogLocator):
    """Powers of ten, and round numbers between them where an axis spans few."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        few = vmax < 300 * vmin
        self.set_params(subs=(1, 2, 5) if few else (1,), numticks=9 if few else 7)
        return super().tick_values(vmin, vmax)


def band(ax: Axes, x: ArrayLike, lower: Any, middle: Any, upper: Any, label: str, number: int = 0) -> None:
    """A line, and the band around it unless that has no width."""
    style = line_style(number)
    ax.plot(x, middle, label=label, linewidth=1.4, **style)
    if np.any(np.asarray(upper) > np.asarray(lower)):
        ax.fill_between(x, lower, upper, color=style["color"], alpha=0.22, linewidth=0)


def whiskers(lower: Any, middle: Any, upper: Any) -> Floats:
    """An interval as `errorbar` takes it. One without a finite end is left out."""
    reach = np.array([np.subtract(middle, lower), np.subtract(upper, middle)], dtype=float)
    return np.where(np.isfinite(reach).all(0), np.maximum(reach, 0), np.nan)


def estimate_label(result: Result) -> str:
    return "point estimate" if isinstance(result, Fit) else f"median and {BAND}"


def date_axis(ax: Axes, stamps: pd.DatetimeIndex) -> Any:
    """Label the x axis with local times, and return these stamps' places on it."""
    ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=8))
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    ax.set_xlabel("time" if stamps.tz is None else f"time ({stamps.tz})")
    return stamps.tz_localize(None).to_numpy()


def time_axis(ax: Axes, events: Events, seconds: Floats) -> Any:
    """Label the x axis with the events' clock, and return the places of these times on it."""
    if events.origin is not None:
        return date_axis(ax, events.origin + pd.to_timedelta(seconds, unit="s"))
    ax.set_xlabel("time (s)")
    ax.ticklabel_format(axis="x", useOffset=False)
    return seconds


def _legend_columns(ax: Axes, labels: list[str]) -> int:
    """The fewest columns that give the fewest rows and fit the axes' width."""
    room = LETTERS_PER_INCH * ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    widths = np.array([len(label) + HANDLE_LETTERS for label in labels])
    options = (-(-len(labels) // rows) for rows in range(1, len(labels) + 1))
    return next((count for count in options if sum(map(max, np.array_split(widths, count))) <= room), 1)


def finish(ax: Axes, source: object = None, legend: bool = True) -> Axes:
    """Add the legend above the data, under a warning if the result, or any of a dict of them, did not converge."""
    named = source if isinstance(source, Mapping) else {"": source}
    failed = [plain(name) for name, result in named.items() if not getattr(result, "converged", True)]
    handles, labels = ax.get_legend_handles_labels() if legend else ([], [])
    if labels or failed:
        title = f"NOT CONVERGED: {', '.join(failed)}".removesuffix(": ") if failed else None
        place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "alignment": "left", "borderaxespad": 0}
        look: dict[str, Any] = {"frameon": False, "fontsize": "small", "columnspacing": 1.2, "handletextpad": 0.5}
        drawn = ax.legend(handles, labels, title=title, ncols=_legend_columns(ax, labels), **place, **look)
        drawn.get_title().set(color=RED, fontweight="bold")
    return ax
