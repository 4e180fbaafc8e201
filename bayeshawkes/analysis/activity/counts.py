"""The number of events in windows of open time, and the exponent of its tail."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...events.cleaning import spell_seconds
from .estimates import BLOCKS, Estimate, jackknife, missing, sum_error, whole_edges
from .timeline import Timeline

LEAST_IN_TAIL, LEAST_THRESHOLD = 10, 5
LEAST_MODEL_WINDOWS = 200


class Counts(NamedTuple):
    """Counts in whole windows. Only those above 0 are held, so a sparse record takes little room."""

    blocks: list[Ints]
    windows: Floats
    """How many windows each block has, the empty ones included."""


def count_windows(line: Timeline, window: float) -> Counts:
    bounds = np.floor(np.linspace(0, line.duration // window, BLOCKS + 1))
    cuts = np.searchsorted(line.times, bounds * window)
    numbers = (np.floor(block / window) for block in np.split(line.times, cuts)[1:-1])
    blocks = [np.diff(np.flatnonzero(np.diff(block, prepend=-1, append=np.inf))) for block in numbers]
    return Counts(blocks, np.diff(bounds))


def _largest(counts: Ints, many: int) -> Ints:
    """The largest counts, the least of them first."""
    return np.partition(counts, -many)[-many:] if len(counts) >= many else np.r_[0, counts]


def _hill(tail: Ints) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(1 / np.mean(np.log(tail[1:] / tail[0])))


def tail_exponent(counts: Counts, window: float, share: float) -> Estimate:
    """1 plus Hill's index of the top `share` of the counts: the exponent of their density."""
    windows, length = int(counts.windows.sum()), spell_seconds(window)
    top = int(share * windows)
    if top < LEAST_IN_TAIL:
        return missing(
            f"needs {np.ceil(LEAST_IN_TAIL / share):,.0f} windows of {length}, and the record has {windows:,}"
        )
    tail = _largest(np.concatenate(counts.blocks), top + 1)
    if tail[0] < LEAST_THRESHOLD:
        return missing(f"the busiest {100 * share:g}% of the windows of {length} need {LEAST_THRESHOLD} events each")
    index = _hill(tail)
    left_out = [
        _hill(_largest(np.concatenate(counts.blocks[:k] + counts.blocks[k + 1 :]), int(share * (windows - size)) + 1))
        for k, size in enumerate(counts.windows)
    ]
    if not np.isfinite([index, *left_out]).all():
        return missing("the busiest windows have equal counts, so there is no tail")
    return Estimate(1 + index, max(float(jackknife(np.array(left_out))), index / top**0.5))


def _binned(counts: Counts, edges: Floats) -> Floats:
    binned = np.array([np.histogram(block, edges - 0.5)[0] for block in counts.blocks], dtype=float)
    binned[:, 0] = counts.windows - [len(block) for block in counts.blocks]
    return binned


def _model_density(simulated: Timeline | None, window: float, edges: Floats) -> Floats | float:
    if simulated is None or simulated.duration < LEAST_MODEL_WINDOWS * window:
        return np.nan
    counts = count_windows(simulated, window)
    return _binned(counts, edges).sum(axis=0) / (counts.windows.sum() * np.diff(edges))


def count_table(counts: Counts, window: float, simulated: Timeline | None) -> pd.DataFrame:
    edges = whole_edges(max(int(block.max(initial=0)) for block in counts.blocks))
    binned, total = _binned(counts, edges), counts.windows.sum()
    windows, scale = binned.sum(axis=0), 1 / (max(total, 1) * np.diff(edges))
    columns = {
        "lower": edges[:-1].astype(int),
        "upper": edges[1:].astype(int),
        "windows": windows.astype(int),
        "density": windows * scale,
        "error": np.maximum(sum_error(binned), np.sqrt(windows)) * scale,
        "model": _model_density(simulated, window, edges),
    }
    return pd.DataFrame(columns, pd.Index((edges[:-1] + edges[1:] - 1) / 2, name="count")).iloc[: None if total else 0]
