"""The kernel, and how well the data determines it."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...analysis.criticality import criticality, percent
from ...analysis.sloppiness import BAND_DRAWS, BINS_PER_DECADE, kernel_tables, sloppiness
from ...analysis.validation import hawkes_process_of
from ...inference.results import Fit, Posterior, Sampled
from ...model.scales import CLOCK_TICKS
from .canvas import (
    BLACK,
    BLUE,
    GREY,
    PALE,
    PROB,
    NothingToPlot,
    axes,
    band,
    by_name,
    estimate_label,
    expect,
    finish,
    line_style,
    plain,
)
from .matrix import heat_map

MOST_PAIRS = 9
# A kernel's axis reaches this far below its peak.
DEPTH = 1e-7


def _kernels(name: str, result: Fit | Sampled, alone: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """The bands of a result's kernel, or of its strongest pairs' kernels, each with its label."""
    process, draws = hawkes_process_of(result, "plot_kernel"), result.draws(BAND_DRAWS)
    if not process.type_names:
        yield plain(name) or estimate_label(result), kernel_tables(process, *process.terms(draws))[0]
        return
    (branching, tau), types = np.broadcast_arrays(*process.terms(draws)), process.type_names
    for pair in np.sort(np.argsort(-branching.sum(-1).mean(0))[:MOST_PAIRS]):
        label = f"{plain(types[process.types.source[pair]])} → {plain(types[process.types.target[pair]])}"
        yield (
            label if alone else f"{plain(name)}: {label}",
            kernel_tables(process, branching[:, pair], tau[:, pair])[0],
        )


def _shade_clock(ax: Axes, result: Fit | Sampled) -> None:
    low, high = ax.get_xlim()
    if (edge := CLOCK_TICKS * result.events.resolution) > low:
        ax.axvspan(low, edge, color=PALE, zorder=0, label=f"within {CLOCK_TICKS} ticks of the clock")
        ax.set_xlim(low, high)


def plot_kernel(
    source: Fit | Sampled | Mapping[str, Fit | Sampled], ax: Axes | None = None, *, cumulative: bool = False
) -> Axes:
    """The intensity that one event adds, by lag, with a posterior's 90% band; or its integral, which ends at `n`.

    With types there is a curve for each of the nine strongest pairs.
    """
    results = by_name(source, "plot_kernel")
    kernels = [kernel for name, result in results.items() for kernel in _kernels(name, result, len(results) == 1)]
    label = "events triggered within the lag" if cumulative else "added intensity (events per s)"
    ax = axes(ax, "lag after an event (s)", label, log="x" if cumulative else "xy")
    peak = max(max(table["upper"].max() for _, table in kernels), 1e-12)
    for number, (name, table) in enumerate(kernels):
        lower, median, upper = (
            table[f"integral_{end}"] if cumulative else table[end].clip(lower=peak * DEPTH / 10)
            for end in ("lower", "median", "upper")
        )
        band(ax, table.index, lower, median, upper, name, number)
    ax.set(ylim=(0, None) if cumulative else (peak * DEPTH, 2 * peak))
    _shade_clock(ax, next(iter(results.values())))
    return finish(ax, results)


def plot_branching(source: Sampled | Mapping[str, Sampled], ax: Axes | None = None) -> Axes:
    """The posterior density of the branching ratio `n`, for one model or several."""
    results = by_name(source, "plot_branching")
    found = {name: criticality(post) for name, post in results.items()}
    if not (found := {name: x for name, x in found.items() if np.ptp(x.n) > 1e-9}):
        raise NothingToPlot("The branching ratio is fixed.")
    ax = axes(ax, "branching ratio n (events triggered per event)", "posterior density")
    for number, (name, critical) in enumerate(found.items()):
        counts, edges = np.histogram(critical.n, 30, tuple(np.quantile(critical.n, [0.001, 0.999])))
        density, style = counts / (len(critical.n) * np.diff(edges)), line_style(number)
        label = f"{plain(name)}{': ' * bool(name)}P(n ≥ 1) {percent(critical.probability)}"
        ax.stairs(density, edges, label=label, linewidth=1.4, **style)
        ax.stairs(density, edges, fill=True, alpha=0.15, color=style["color"])
    ax.axvline(1, color=GREY, linewidth=1, label="critical")
    return finish(ax, results)


def plot_timescales(post: Sampled, ax: Axes | None = None) -> Axes:
    """Where the branching ratio lies on the axis of timescales: each bin's mean over draws, and its 90% interval.

    A power law's terms are evenly spaced by construction, so `plot_kernel` says more about one.
    """
    expect(post, Sampled, "plot_timescales", "a posterior")
    process = hawkes_process_of(post, "plot_timescales")
    mass, half = (
        kernel_tables(process, *process.average_terms(post.draws(BAND_DRAWS)))[1],
        10 ** (0.5 / BINS_PER_DECADE),
    )
    tau = mass.index.to_numpy()
    ax = axes(ax, "timescale (s)", "branching ratio in the bin", log="x")
    ax.stairs(mass["mean"], np.append(tau / half, tau[-1] * half), fill=True, color=BLUE, alpha=0.7, label="mean")
    ax.vlines(tau, mass["lower"], mass["upper"], color=BLACK, linewidth=0.8, label=f"{PROB:.0%} interval")
    _shade_clock(ax, post)
    return finish(ax, post)


def plot_sloppiness(post: Posterior, ax: Axes | None = None) -> Axes:
    """The principal directions of the log-parameters, stiffest first: each one's make-up and standard deviation."""
    expect(post, Sampled, "plot_sloppiness", "a posterior")
    directions = sloppiness(post).directions
    loads = directions.drop(columns=["eigenvalue", "sd", "warning"], errors="ignore")
    if loads.empty:
        raise NothingToPlot("The kernel has no free parameters.")
    ax = axes(ax, "weight of each parameter's log", "standard deviation of the direction")
    rows = [f"{sd:.2g}" for sd in directions["sd"]]
    if len(rows) > 1:
        rows[0], rows[-1] = f"stiffest {rows[0]}", f"sloppiest {rows[-1]}"
    cells = loads.map(lambda load: f"{load:.2f}" if abs(load) >= 0.1 else "")
    heat_map(ax, loads.set_axis(rows), cells, "PuOr", -1.3, 1.3)
    return finish(ax, post)
