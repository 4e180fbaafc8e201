"""Who excites whom, as a matrix of coloured cells."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...analysis.entries import kept_entries
from ...analysis.validation import multivariate_process_of
from ...inference.results import Fit, Sampled
from ..rounding import rounded
from .canvas import axes, finish, plain
from .entries import figure_size, sparse_map

MOST_ANNOTATED, MOST_WITH_INTERVALS = 12, 4


def heat_map(ax: Axes, values: pd.DataFrame, cells: pd.DataFrame, colours: str, low: float, high: float) -> None:
    """Coloured `values`, with the text of `cells` on them, or with a scale where they are too many."""
    rows, columns = values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    mesh = ax.pcolormesh(*edges, values.to_numpy(float), cmap=colours, vmin=low, vmax=high, edgecolors="white", lw=1)
    names = list(map(plain, values.columns))
    slanted = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if columns * max(map(len, names)) > 40 else {}
    ax.set_xticks(range(columns), names, **slanted)  # type: ignore[arg-type]
    ax.set_yticks(range(rows), list(map(plain, values.index)))
    ax.set_ylim(rows - 0.5, -0.5)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if columns > MOST_ANNOTATED:
        ax.figure.colorbar(mesh, ax=ax)
        return
    for (row, column), text in np.ndenumerate(cells.to_numpy()):
        dark = np.dot(mesh.to_rgba(values.iloc[row, column])[:3], [0.3, 0.59, 0.11]) < 0.5
        size = "small" if columns <= 8 else "x-small"
        ax.text(column, row, text, ha="center", va="center", fontsize=size, color="white" if dark else "black")


def plot_excitation(result: Fit | Sampled, ax: Axes | None = None) -> Axes:
    """The branching matrix of a model with types: the events of each target that one event of a source triggers.

    A sparse fit's certain entries are in colour, and the others that it kept are crosses.
    """
    names = list(multivariate_process_of(result, "plot_excitation").type_names)
    ax = axes(ax, "target: its events triggered per event of the source", "source", size=figure_size(len(names)))
    if (kept := kept_entries(result)) is not None:
        sparse_map(ax, kept, names)
        return finish(ax, result)
    summary = result.summary()
    entries = summary.loc[summary.index.str.startswith("excitation["), [summary.columns[0], "lower", "upper"]]
    texts = [rounded(*row) for row in entries.to_numpy()]
    spelled = [f"{x}\n({low} to {high})" if low and len(names) <= MOST_WITH_INTERVALS else x for x, low, high in texts]
    values, cells = (pd.DataFrame(np.reshape(x, (len(names), -1)), names, names) for x in (entries.iloc[:, 0], spelled))
    heat_map(ax, values, cells, "Blues", 0, max(values.max(axis=None), 1e-3))
    return finish(ax, result)
