"""The gaps, the counts and the spectrum of a record, against the driven Poisson process's."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from ...analysis.activity.result import Activity
from ...events.cleaning import spell_seconds
from ..rounding import with_error
from .canvas import BLACK, GREY, NothingToPlot, axes, expect, finish, line_style

MODEL = "driven model"


def _against(ax: Axes | None, table: pd.DataFrame, column: str, curves: Mapping[str, str], *labels: str) -> Axes:
    """The observed column with two standard errors, and the model's `curves`, on log axes that fit the former."""
    table = table[table.index > 0]
    if (seen := table[table[column] > 0]).empty:
        raise NothingToPlot("The record is too short for this plot.")
    ax = axes(ax, labels[0], labels[1], log="xy")
    style = {"fmt": "o", "markersize": 3, "color": BLACK, "ecolor": GREY, "elinewidth": 0.7}
    ax.errorbar(seen.index, seen[column], 2 * seen["error"], label="observed, with 2 standard errors", **style)  # type: ignore[arg-type]
    for number, (name, label) in enumerate(curves.items()):
        if (table[name] > 0).any():
            ax.plot(table.index, table[name].where(table[name] > 0), label=label, zorder=3, **line_style(number))
    ax.set_ylim(seen[column].min() / 5, seen[column].max() * 5)
    return ax


def plot_gaps(activity: Activity, ax: Axes | None = None) -> Axes:
    """The density of the gaps, with the model's, the fitted Eq. 4, and the density of the model's hidden mean gap."""
    expect(activity, Activity, "plot_gaps", "the result of activity(events)")
    curves = {"model": MODEL, "eq4": "fitted gap law (Eq. 4)", "hidden": "the model's hidden mean gap"}
    return finish(_against(ax, activity.gaps, "density", curves, "gap between events (s)", "density (per s)"))


def plot_counts(activity: Activity, ax: Axes | None = None) -> Axes:
    """The distribution of the number of events in a window, with the model's. Empty windows are off the log axis."""
    expect(activity, Activity, "plot_counts", "the result of activity(events)")
    label = f"events in {spell_seconds(activity.settings['window'])}"
    return finish(_against(ax, activity.counts, "density", {"model": MODEL}, label, "probability per count"))


def plot_spectrum(activity: Activity, ax: Axes | None = None) -> Axes:
    """The power spectrum of the counts, with a typical run of the model, and each fitted slope on its band."""
    expect(activity, Activity, "plot_spectrum", "the result of activity(events)")
    table, curves = activity.spectrum, {"model": MODEL}
    for number, band in enumerate(("high_band", "low_band"), start=1):
        low, high = activity.settings[band]
        table[f"line{number}"] = table[f"line{number}"].where((table.index >= low) & (table.index <= high))
        curves[f"line{number}"] = f"beta{number} = {with_error(*activity.estimates[f'beta{number}'][:2])}"
    return finish(_against(ax, table, "power", curves, "frequency (Hz)", "power (events² per s)"))
