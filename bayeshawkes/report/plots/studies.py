"""A study's estimates over the day, across the days, and at the baseline's knots."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...analysis.residuals import LEVEL, TESTS
from ...inference.results import normal_interval
from ...model.parameters import Parameter
from ...studies.results import Study
from ...studies.tables import SUFFIXES, knot_table
from .canvas import (
    BLUE,
    COLOURS,
    GREY,
    MOST_VECTOR_POINTS,
    PROB,
    NothingToPlot,
    axes,
    date_axis,
    expect,
    finish,
    plain,
    point_style,
    whiskers,
)
from .variation import quantity_label

MOST_WITH_INTERVALS, MOST_KNOT_LABELS = 150, 12


def _columns(table: pd.DataFrame, quantity: str) -> list[str]:
    """The columns that a quantity stands for: `n` comes with its terms, and `tau` is every timescale."""
    known = [x for x in table.select_dtypes("number") if not x.endswith(SUFFIXES) and table[x].notna().any()]
    terms = [name for name in known if name.startswith("branching[") and "," not in name]
    groups = {"n": ["n", *terms * (len(terms) > 1)], "tau": [x for x in known if x.startswith("tau") and "_" not in x]}
    if not (chosen := [name for name in groups.get(quantity, [quantity]) if name in known]):
        raise NothingToPlot(f"This kernel has no {quantity!r}: it has {', '.join(known) or 'no fits'}.")
    return chosen


def _first_style(columns: list[str]) -> int:
    """A term's timescale takes the colour of its branching ratio, which comes after `n`."""
    return int(len(columns) > 1 and columns[0] != "n")


def _quantity_axes(ax: Axes | None, xlabel: str, quantity: str) -> Axes:
    tests = {f"p_{test}": f"p-value, {name}" for test, name in TESTS.items()}
    ax = axes(ax, xlabel, tests.get(quantity) or quantity_label(quantity), log="y" * quantity.startswith("tau"))
    if quantity in tests or quantity == "n":
        ax.axhline(LEVEL if quantity in tests else 1, color=GREY, linewidth=0.8)
    return ax


def plot_profile(
    study: Study,
    ax: Axes | None = None,
    *,
    quantity: str = "n",
    kernel: str | None = None,
    instrument: str | None = None,
) -> Axes:
    """A quantity's mean over the days, with two standard errors, by the hour at which a window starts.

    `quantity` is "n", "tau", "mu", "events" or another column of `Study.profile`. The default kernel is the best.
    """
    expect(study, Study, "plot_profile", "a study")
    table = study.profile(kernel, instrument=instrument)
    columns = _columns(table, quantity)
    if len(table) < 2:
        raise NothingToPlot("All the windows start at one hour of the day: use plot_series.")
    ax = _quantity_axes(ax, "local hour at which the window starts", quantity)
    for number, name in enumerate(columns):
        errors = 2 * table[f"{name}_se"] if f"{name}_se" in table else None
        label = plain(name) if len(columns) > 1 else "mean, with 2 standard errors"
        style = point_style(number + _first_style(columns))
        ax.errorbar(table.index, table[name], errors, linewidth=0.8, elinewidth=1, label=label, **style)
    ax.set_ylim(bottom=table[columns].min(axis=None) / 3 if quantity.startswith("tau") else 0)
    ax.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 3, 6, 10]))
    return finish(ax)


def _intervals(table: pd.DataFrame, name: str, stored: bool) -> Any:
    """The `stored` 90% intervals, of a posterior or a profile; or else normal ones, in the log for a timescale."""
    value = table[name]
    if stored and f"{name}_lower" in table:
        return whiskers(table[f"{name}_lower"], value, table[f"{name}_upper"])
    if f"{name}_se" not in table:
        return None
    p = Parameter(
        name, lower=-np.inf if (value < 0).any() or name == "size_exponent" else 0, timescale=name.startswith("tau")
    )
    lower, upper = normal_interval([p] * len(value), value, table[f"{name}_se"], PROB)
    return whiskers(lower, value, upper.clip(upper=np.finfo(np.float32).max))


def plot_series(
    study: Study,
    ax: Axes | None = None,
    *,
    quantity: str = "n",
    kernel: str | None = None,
    instrument: str | None = None,
) -> Axes:
    """A quantity window by window, with 90% intervals where there are up to 150 windows.

    `quantity` is "n", "tau", "mu", "p_ks" or another column of `Study.series`. The default kernel is the best.
    Up to seven instruments are told apart, unless the quantity is several timescales.
    """
    expect(study, Study, "plot_series", "a study")
    table = study.series(kernel, instrument=instrument)
    columns, stored = _columns(table, quantity), study.about["settings"]["method"] != "both"
    curves = [(name, name, table) for name in columns]
    if 1 < table["instrument"].nunique() <= len(COLOURS) and (quantity == "n" or len(columns) == 1):
        curves = [(str(label), columns[0], own) for label, own in table.groupby("instrument", sort=False)]
    ax, few = _quantity_axes(ax, "start of the window (s)", quantity), len(table) <= MOST_WITH_INTERVALS
    for number, (label, name, own) in enumerate(curves):
        places = date_axis(ax, own.index) if isinstance(own.index, pd.DatetimeIndex) else own.index
        style = point_style(number + _first_style(columns), 4 if few else 1.5)
        ax.plot(places, own[name], ls="", label=plain(label), rasterized=len(table) > MOST_VECTOR_POINTS, **style)
    # The points set the scale, which one flat fit's interval would otherwise take over.
    low, high = ax.get_ylim()
    for line, (_, name, own) in zip(ax.lines[-len(curves) :], curves, strict=True) if few else ():
        if (reach := _intervals(own, name, stored)) is not None:
            ax.errorbar(line.get_xdata(), own[name], reach, fmt="none", color=line.get_color(), lw=0.8, alpha=0.7)
    high = high if quantity.startswith("tau") else min(ax.get_ylim()[1], 1.6 * high)
    linear = (-0.02, 1.02) if quantity.startswith("p_") else (min(table[columns].min(axis=None), 0), 1.05 * high)
    ax.set_ylim((low / 2, 2 * high) if quantity.startswith("tau") else linear)
    return finish(ax, legend=len(curves) > 1)


def plot_knots(
    study: Study, ax: Axes | None = None, *, kernel: str | None = None, instrument: str | None = None
) -> Axes:
    """Tukey's box plot of the fitted baseline at each knot, over the windows."""
    expect(study, Study, "plot_knots", "a study")
    if (knots := study.knots(kernel, instrument=instrument)).empty:
        raise NothingToPlot("This kernel's baseline has no knots that the windows share.")
    names, ax = knot_table(knots).index, axes(ax, "knot (hours from the window's first midnight)", quantity_label("mu"))
    values = list(map(knots.groupby("knot")["mu"].get_group, names))
    ax.boxplot(values, medianprops={"color": BLUE, "linewidth": 2}, flierprops={"markersize": 3}, manage_ticks=False)
    step = -(-len(names) // MOST_KNOT_LABELS)
    ax.set_xticks(np.arange(1, len(names) + 1)[::step], names[::step].str.removesuffix(" h"))
    ax.set_ylim(bottom=0)
    return finish(ax)
