"""The cause of each simulated event. Given the events, causes are independent, and any factors cancel."""

from typing import Any

import numpy as np

from ...arrays import Floats, Ints, frozen
from ...recursion.causes import draw_parents
from ...recursion.jumps import interpolate
from ...recursion.simulation import sums_at
from ..parameters import Values
from .layout import HawkesLayout

BASELINE, HISTORY = -1, -2


def draw_causes(
    process: HawkesLayout,
    values: Values,
    heights: Floats,
    tau: Floats,
    times: Floats,
    marking: Any,
    rng: np.random.Generator,
) -> Ints:
    """`times` begin with the history. `heights` are by window, target and term, and `tau` by window and term."""
    events, past = process.events, len(process.events.history)
    own, closes = frozen(times[past:]), process.segments[:-1, 1]
    kinds = marking[1][past:].astype(int) if process.type_names else np.zeros(len(own), int)
    windows = np.searchsorted(process.windows.opens[1:], own, "right") if process.windows else 0 * kinds
    firsts = np.append(0, np.searchsorted(times, closes, "right"))[np.searchsorted(closes, own)]
    # With types, the events of one tick do not excite each other.
    seen = own // events.resolution * events.resolution if events.merging and process.type_names else own
    lasts = np.maximum(np.maximum(np.searchsorted(times, seen), firsts), past * (firsts == 0))
    excitation = np.zeros(len(own))
    for w in np.unique(windows):
        mine = np.flatnonzero((windows == w) & (lasts > firsts))
        sums = sums_at(times, marking, tau[w], 1.0 * firsts[mine], latest := times[lasts[mine] - 1])
        excitation[mine] = (heights[w, kinds[mine]] * sums * np.exp((latest - own[mine])[:, None] / tau[w])).sum(-1)
    rates = np.array(np.atleast_2d(process.rates(values, process.layout.grid)))
    baseline = interpolate(own, process.data["intervals"], rates)[kinds, np.arange(len(own))]
    targets = rng.random(len(own)) * (baseline + excitation) - baseline
    visible = np.column_stack([firsts, lasts, windows * heights.shape[1] + kinds])
    marking = marking or (np.empty((0, 0)), np.empty(0), np.empty((0, 0)))
    parents = draw_parents(
        times, visible, marking, heights.reshape(-1, tau.shape[1]), tau.repeat(heights.shape[1], 0), targets
    )
    return np.where(parents < 0, BASELINE, np.where(parents < past, HISTORY, parents - past))
