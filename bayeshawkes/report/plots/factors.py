"""A factor at each of its levels."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...analysis.factors import factor_tables
from ...inference.results import Fit, Sampled
from .canvas import axes, band, finish, plain, point_style, whiskers

MOST_SERIES = 6


def plot_factor(result: Fit | Sampled, ax: Axes | None = None, *, name: str | None = None) -> Axes:
    """The factor of this name, or else the first, with 90% intervals. Of many types, the six that move it most."""
    tables = factor_tables(result)
    if (name := name or next(iter(tables), "")) not in tables:
        raise ValueError(f"The model has no factor {name!r}: it has {', '.join(tables) or 'none'}.")
    table, frame = next(x for x in result.process.tables if x.factor.name == name), tables[name]
    outer = list(range(frame.index.nlevels - 1))
    series = (
        {" after ".join(key): x.droplevel(outer) for key, x in frame.groupby(level=outer, sort=False)}
        if outer
        else {"": frame}
    )
    moving = sorted(series, key=lambda key: -np.log(series[key]["factor"].clip(0.01)).std())[:MOST_SERIES]
    levels = series[moving[0]].index
    steps, numeric = str(levels.name).endswith("_from"), pd.api.types.is_numeric_dtype(levels)
    lagged = steps and table.axes[-1].smooth
    ax = axes(ax, plain(table.factor.words) + " (s)" * lagged, "factor", log="x" * lagged + "y")
    ax.axhline(1, color="0.5", linewidth=0.8)
    for number, key in enumerate(key for key in series if key in moving):
        ends, x = series[key][["lower", "factor", "upper"]].to_numpy().T, levels.to_numpy()
        if steps:
            edges = np.r_[x[1] / 2, x[1:], 2 * x[-1]] if lagged else np.r_[x, x[-1] + x[1]]
            x, ends = edges.repeat(2)[1:-1], ends.repeat(2, 1)
        if numeric:
            band(ax, x, ends[0], ends[1], ends[2], plain(key), number)
        else:
            x = np.arange(len(x)) + (number - (len(moving) - 1) / 2) / (2 * MOST_SERIES)
            ax.errorbar(x, ends[1], whiskers(*ends), ls="", elinewidth=1, label=plain(key), **point_style(number))
            ax.set_xticks(range(len(levels)), list(map(plain, levels)))
    shown = pd.concat([series[key] for key in moving])
    ax.set_ylim(max(min(shown["factor"].min(), 1), 0.01) / 1.5, max(shown["factor"].max(), 1) * 1.5)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" * (np.ptp(np.log10(ax.get_ylim())) < 1.2))
    return finish(ax, result)
