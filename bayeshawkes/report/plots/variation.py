"""How a kernel varies over the day, and from window to window."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...analysis.variation import pooled_windows, seasonal_profile
from ...inference.results import Fit, Sampled, interval
from ...model.parameters import rows
from .canvas import PALE, PROB, RED, axes, band, finish, plain, point_style, whiskers

MOST_LABELS = 16


def quantity_label(name: str) -> str:
    """A parameter's name with its unit."""
    known = {
        "n": "branching ratio n",
        "mu": "baseline (events per s)",
        "tau": "timescale (s)",
        "events": "events in the window",
    }
    return known.get(name, f"{plain(name)} (s)" if name.startswith("tau") else plain(name))


def plot_seasonal(result: Fit | Sampled, ax: Axes | None = None) -> Axes:
    """The branching ratio of a seasonal model over the day, in total and by part, with a posterior's 90% bands."""
    profile = seasonal_profile(result)
    parts = list(profile.index.unique("part").drop("total"))
    ax = axes(ax, "hour of the local day", "branching ratio")
    for number, part in enumerate(["total", *(parts if len(parts) > 1 else ())]):
        table = profile.loc[part]
        band(ax, table.index, table["lower"], table["median"], table["upper"], part, number)
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 3, 6, 10]))
    return finish(ax, result)


def plot_pooled(result: Fit | Sampled, ax: Axes | None = None, *, quantity: str = "n") -> Axes:
    """One parameter in each window of a pooled model, against the population's, with a posterior's 90% intervals."""
    table, population = pooled_windows(result), rows(result.draws(), draw_axes=1)
    if quantity not in (known := [name for name in table if name in population]):
        raise ValueError(f"quantity must be one of {', '.join(known)}, not {quantity!r}.")
    ax, places = axes(ax, quantity_label(quantity), log="x" * quantity.startswith("tau")), np.arange(len(table))
    ends = (table.get(quantity + end, table[quantity]) for end in ("_lower", "", "_upper"))
    ax.errorbar(table[quantity], places, xerr=whiskers(*ends), ls="", elinewidth=1, label="window", **point_style(0))
    lower, median, upper = map(float, interval(population[quantity], PROB).values())
    ax.axvline(median, color=RED, linestyle="--", linewidth=1.2, label="population")
    if upper > lower:
        ax.axvspan(lower, upper, color=PALE, zorder=0, label=f"its {PROB:.0%} interval")
    named = places[:: -(-len(places) // MOST_LABELS)]
    ax.set_yticks(named, list(map(plain, table.index[named])), fontsize="small")
    ax.set_ylim(len(table) - 0.5, -0.5)
    return finish(ax, result)
