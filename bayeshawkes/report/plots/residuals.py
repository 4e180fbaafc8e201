"""Goodness of fit: the residuals' quantiles, their memory, and the tests' p-values."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...analysis.residuals import DRAWS, LAGS, LEVEL, TESTS, residual_autocorrelation, residual_pvalues, residual_qq
from ...inference.results import Result, Sampled
from ...studies.results import Study
from .canvas import (
    GREY,
    PALE,
    NothingToPlot,
    affordable,
    axes,
    by_name,
    expect,
    finish,
    line_style,
    plain,
    point_style,
    whiskers,
)

NULL = "90% range of a true model"


def plot_qq(
    source: Result | Mapping[str, Result] | Study,
    ax: Axes | None = None,
    *,
    of_type: str | None = None,
    instrument: str | None = None,
) -> Axes:
    """The residuals' quantiles against the exponential's, for one result or several.

    For a study, each kernel's residuals are merged over all windows, or over those of one `instrument`.
    """
    labels = "quantile of the exponential", "quantile of the residuals"
    if isinstance(source, Study):
        merged = {name: source.qq(name, instrument=instrument)["observed"] for name in source.kernels}
        if not (merged := {name: curve for name, curve in merged.items() if len(curve)}):
            raise NothingToPlot("No fit succeeded, so there are no residuals.")
        ax, results = axes(ax, *labels), {}
        for number, (name, curve) in enumerate(merged.items()):
            ax.plot(curve.index, curve, label=plain(name), linewidth=1.3, **line_style(number))
        reach = max(curve.index[-1] for curve in merged.values())
    else:
        results = by_name(source, "plot_qq", Result)
        tables = [residual_qq(x, points=100, draws=affordable(x.events, 60), of_type=of_type) for x in results.values()]
        ax, reach = axes(ax, *labels), tables[0].index[-1]
        for number, (name, table) in enumerate(zip(results, tables, strict=True)):
            style = point_style(number, 2.5)
            ax.plot(table.index, table["median"], label=plain(name or "residuals"), linewidth=0.6, **style)
            if isinstance(results[name], Sampled):
                ax.fill_between(table.index, table["lower"], table["upper"], color=style["color"], alpha=0.2, lw=0)
        null = tables[0]
        ax.fill_between(null.index, null["null_lower"], null["null_upper"], color=PALE, zorder=0, label=NULL)
    ax.plot([0, reach], [0, reach], color=GREY, linewidth=0.8, zorder=1)
    return finish(ax, results)


def plot_autocorrelation(result: Result, ax: Axes | None = None, *, lags: int = 30, of_type: str | None = None) -> Axes:
    """The autocorrelation of the residuals and of their squares, with 90% intervals over draws."""
    expect(result, Result, "plot_autocorrelation", "a fit or a posterior")
    table = residual_autocorrelation(result, lags=lags, draws=affordable(result.events, 60), of_type=of_type)
    ax = axes(ax, "lag (events)", "autocorrelation")
    for number, (prefix, label) in enumerate({"": "residuals", "squares_": "their squares"}.items()):
        lower, median, upper = (table[prefix + end] for end in ("lower", "median", "upper"))
        reach, style = whiskers(lower, median, upper), point_style(number, 3.5)
        ax.errorbar(table.index + 0.2 * number, median, reach, linestyle="", elinewidth=1, label=label, **style)
    ax.axhspan(-table["null"].iloc[0], table["null"].iloc[0], color=PALE, zorder=0, label=NULL)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(ax, result)


def plot_pvalues(
    source: Sampled | Study,
    ax: Axes | None = None,
    *,
    lags: int = LAGS,
    kernel: str | None = None,
    instrument: str | None = None,
) -> Axes:
    """The distribution of each test's p-value: over a posterior's draws, or over one kernel's windows in a study."""
    expect(source, Sampled | Study, "plot_pvalues", "a posterior or a study")
    if isinstance(source, Study):
        series = source.series(kernel, instrument=instrument)
        table, unit = pd.DataFrame({test: series.get(f"p_{test}") for test in TESTS}, series.index), "windows"
    else:
        table, unit = residual_pvalues(source, lags=lags, draws=affordable(source.events, DRAWS)), "draws"
    if table[list(TESTS)].isna().all(axis=None):
        raise NothingToPlot("No fit succeeded, so there are no p-values.")
    ax, grid = axes(ax, "p-value", f"cumulative share of {unit}"), np.linspace(0, 1, 201)
    for number, (test, name) in enumerate(TESTS.items()):
        values = np.sort(table[test].dropna().to_numpy(float))
        shares = np.searchsorted(values, grid, "right") / max(len(values), 1)
        ax.plot(grid, shares, label=f"{name}: {np.sum(values < LEVEL) / max(len(values), 1):.0%}", **line_style(number))
    ax.axvspan(0, LEVEL, color=PALE, zorder=0, label=f"below {LEVEL:g}")
    ax.set(xlim=(0, 1), ylim=(-0.02, 1.02))
    return finish(ax, source)
