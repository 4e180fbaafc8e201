"""Which model is best, and by how much."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...analysis.comparison import compare, ranked
from ...inference.results import Fit, Sampled
from ...studies.results import Study
from .canvas import BLUE, GREY, RED, NothingToPlot, axes, finish, plain, point_style


def _weights(study: Study, ax: Axes | None, instrument: str | None) -> Axes:
    table = study.table(instrument=instrument)
    if not table["compared"].max():
        raise NothingToPlot("No window has a fit of every kernel.")
    rules = {name: rule for name, rule in {"w_loo": "by LOO", "w": "by AIC"}.items() if name in table}
    table, height = table.sort_values(study.weight, ascending=False), 0.8 / len(rules)
    ax = axes(ax, "mean weight over the windows (higher is better)")
    for number, (name, rule) in enumerate(rules.items()):
        places = np.arange(len(table)) + (number + 0.5) * height - 0.4
        bars = ax.barh(places, table[name].fillna(0), height, color=(BLUE, RED)[number], label=rule)
        ax.bar_label(bars, fmt="%.2f", padding=2, fontsize="small")
    ax.set_yticks(range(len(table)), list(map(plain, table.index)))
    ax.set(xlim=(0, 1.08), ylim=(len(table) - 0.5, -0.5))
    return finish(ax)


def plot_comparison(
    source: pd.DataFrame | Mapping[str, Fit | Sampled] | Study,
    ax: Axes | None = None,
    *,
    instrument: str | None = None,
) -> Axes:
    """How far each model is behind the best, from a dict of results or from its `compare` table.

    LOO comes with two standard errors. AIC is halved, which puts it on the same scale. A study gives each kernel's
    mean weight over all windows, or over those of one `instrument`.
    """
    if isinstance(source, Study):
        return _weights(source, ax, instrument)
    table = compare(source) if isinstance(source, Mapping) else source
    if not (isinstance(table, pd.DataFrame) and "d_aic" in table):
        raise TypeError("plot_comparison needs a dict of results, the table that compare makes of one, or a study.")
    table, both = ranked(table)[0], "d_loo" in table
    ax, places = axes(ax, "log score behind the best (0 is best)"), np.arange(len(table))
    if both:
        label, errors = "LOO, with 2 standard errors", 2 * table["dse_loo"]
        ax.errorbar(table["d_loo"], places - 0.1, xerr=errors, ls="", label=label, **point_style(0, 6))
    ax.plot(table["d_aic"] / 2, places + 0.1 * both, linestyle="", label="AIC / 2", **point_style(1, 5))
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    if table["d_aic"].max() > 100:
        ax.set_xscale("symlog", linthresh=10)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.set_xlabel("log score behind the best (log scale past 10)")
        ax.autoscale(axis="x")
    failed = ~table.get("converged", pd.Series(True, table.index)).fillna(True)
    ax.set_yticks(places, [plain(name) + "\nNOT CONVERGED" * bool(bad) for name, bad in failed.items()])
    ax.set_ylim(len(table) - 0.5, -0.5)
    return finish(ax)
