"""A sparse matrix, with its certain entries in colour."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm

from .canvas import GREY, PALE, RED, SIZE, plain

# Inches: for each type in a figure of its own, and the least between two names.
CELL, NAME = 0.1, 0.07
# The palest certain entry still stands out from the white of a zero.
SHADES = ListedColormap(colormaps["Blues"](np.linspace(0.25, 1, 192)))


def figure_size(types: int) -> tuple[float, float]:
    """Room for every name."""
    return max(SIZE[0], CELL * types + 2.5), max(SIZE[1], CELL * types + 1.5)


def sparse_map(ax: Axes, entries: pd.DataFrame, types: list[str]) -> None:
    """`entries` are `kept_entries`. The colours go by the root, so that the diagonal does not drown the rest."""
    count, certain = len(types), entries["certain"].to_numpy()
    source, target = (pd.Index(types).get_indexer(entries.index.get_level_values(x)) for x in ("source", "target"))
    values = np.full((count, count), np.nan)
    values[source[certain], target[certain]] = entries["estimate"][certain]
    scale = PowerNorm(0.5, 0, np.max(entries["estimate"].to_numpy(), initial=1e-3))
    image = ax.imshow(values, SHADES, scale, aspect="auto", interpolation="none", zorder=2)
    ax.figure.colorbar(image, ax=ax, label="certain entries", fraction=0.04)
    cell = ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi / count
    if not certain.all():
        size = float(np.clip(50 * cell, 2.5, 9))
        ax.plot(target[~certain], source[~certain], "x", color=RED, markersize=size, label="kept, but not certain")
    step = int(np.ceil(NAME / cell))
    names, size = list(map(plain, types[::step])), min(72 * cell * step, 9)
    ax.set_xticks(range(0, count, step), names, rotation=90, fontsize=size)
    ax.set_yticks(range(0, count, step), names, fontsize=size)
    ax.grid(color=PALE, linewidth=0.3)
    ax.set_axisbelow(True)
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=GREY)
