"""Stamps whose digits say more than their clock does: counters, mixed clocks and snapshots."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints
from ..events.cleaning import spell_seconds
from ..events.clock import FINE_TICK, SECOND
from ..events.layout import option

_MS = SECOND // 1000
_TICKS = (*(count * _MS for count in (1000, 500, 250, 200, 100, 50, 25, 20, 10, 1)), 10**5, 10**4, 10**3)
_SAMPLE = 20_000


def true_tick(stamps: Ints, tick: int) -> tuple[int, list[str]]:
    """The tick to read the sorted stamps on, and what to say of it. All of them keep to `tick`.

    A minority on round times, as from a bot that trades on the second, is no clock.
    """
    for coarse in (SECOND, _MS, 1000):
        if coarse >= 1000 * tick and _counts(stamps[:_SAMPLE], tick, coarse) and _counts(stamps, tick, coarse):
            return coarse, [f"The digits below {_spelled(coarse)} only count the rows of a stamp, and were dropped."]
    some = np.unique(stamps[:: len(stamps) // _SAMPLE + 1])
    for coarse in (coarse for coarse in _TICKS if coarse >= 10 * tick):
        kept = some % coarse == 0
        if np.count_nonzero(kept) <= 30:
            continue
        stretch = _is_stretch(kept, tick / coarse)
        if not stretch and kept.mean() < 0.75:
            continue
        found = f"{int(100 * kept.mean())}% of the stamps keep to a tick of {coarse / SECOND:g} s"
        if coarse <= FINE_TICK and not stretch:
            keep = f"{option('resolution')} of {tick / SECOND:g} keeps them"
            return coarse, [f"{found}, so the others were rounded down to it; a {keep}."]
        if coarse < FINE_TICK:
            return tick, [f"{found}, in stretches, as if the clock changed: see {option('resolution')}."]
        raise ValueError(
            f"{found}{', in stretches,' * stretch} and the others are finer, as if from two clocks: "
            f"give {option('resolution')} as {coarse / SECOND:g} to round all down to it, "
            f"or as {tick / SECOND:g} to keep all"
        )
    return tick, []


def snapshot_note(stamps: Ints, tick: int) -> list[str]:
    """Sorted stamps that come at most once in a fixed interval are a feed's pace, and not the market's."""
    gaps = np.diff(stamps[:2000])
    if len(gaps) < 7 or not (pace := np.quantile(gaps, 0.2, method="lower")) or np.mean(gaps < 0.6 * pace) > 0.01:
        return []
    steps = gaps / pace
    # On a clock as coarse as the pace, every gap is a whole number of steps: only the lack of ties tells.
    if (pace < 3 * tick and len(gaps) < 50) or np.mean(np.abs(steps - 1) < 0.1) < (0.3 if len(gaps) >= 50 else 0.6):
        return []
    if np.mean(np.abs(steps - np.rint(steps)) < 0.1) < 0.75:
        return []
    apart = float(f"{np.median(gaps[np.abs(steps - 1) < 0.1]):.2g}")
    return [
        f"The rows are snapshots, {_spelled(apart)} apart, and not single trades: a fit would describe the feed. "
        "To infer trades from time slices, see events_from_slices."
    ]


def _spelled(nanoseconds: float) -> str:
    return spell_seconds(nanoseconds / SECOND)


def _counts(stamps: Ints, tick: int, coarse: int) -> bool:
    """Whether every stamp is on the coarse clock, or one tick after the stamp before it."""
    finer, steps = stamps[1:] % coarse, np.diff(stamps)
    counted, starts = (finer > 0) & (steps > 0), np.count_nonzero((finer == 0) & (steps > 0))
    return bool(starts >= 3 and np.count_nonzero(counted) >= 2 and np.mean(steps[counted] == tick) > 0.99)


def _is_stretch(kept: NDArray[np.bool_], chance: float) -> bool:
    """Whether long runs of stamps all keep to a tick, while the rest do so only by chance."""
    edges = np.flatnonzero(np.diff(np.r_[False, kept, False]))
    runs = edges[1::2] - edges[::2]
    inside = int(runs[runs >= 30].sum())
    rest = len(kept) - inside
    return inside > 0.02 * len(kept) and rest >= 30 and int(runs.sum()) - inside <= 2 + rest * (2 * chance + 0.02)
