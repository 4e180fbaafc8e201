"""The same record under other treatments of equal stamps."""

from dataclasses import replace
from typing import Any

import numpy as np

from .clock import SECOND, Trades, in_order, jitter, merge_fills, separated
from .events import Events
from .merging import Merging, measure_merging


def one_per_tick(events: Events) -> Events:
    """Of merged events, only the first of each tick, so that no gap is left that the jitter made up."""
    if events.merging is None or (first := np.diff(events.times // events.resolution, prepend=-np.inf) > 0).all():
        return events
    return events._replace(**events._rows(first), merging=Merging())


def with_other_ties(events: Events) -> Events | None:
    """With merged fills as events of their own, or else with equal stamps merged. None where that changes nothing."""
    if not events.resolution or (events.merging and events.fills is None):
        return None
    marks: Any = (None if x is None else x.copy() for x in (events.sides, events.sizes, events.types))
    trades = Trades(np.floor(events.times / events.resolution).astype(np.int64), *marks)
    if events.fills is None:
        trades = merge_fills(in_order(trades))
    else:
        trades = replace(trades, sizes=None if trades.sizes is None else trades.sizes / events.fills)
        trades = trades[np.repeat(np.arange(len(trades)), events.fills)]
    if len(trades) == len(events):
        return None
    first, seed = int(trades.stamps[0]), events.cleaning.seed if events.cleaning else 0
    times = (separated(jitter(trades, first, 1, seed) * SECOND) + first) * events.resolution
    # A window's edge may cut a tick.
    segments = events.segments[
        np.searchsorted(events.segments[:, 1], trades.stamps * events.resolution, "right").clip(
            max=len(events.segments) - 1
        )
    ]
    kept = (times >= segments[:, 0]) & (times <= segments[:, 1]) & (np.diff(times, prepend=-np.inf) > 0)
    trades = trades[kept]
    merging = measure_merging(trades.stamps, trades.sides, trades.types) if events.fills is None else None
    return events._replace(
        times=times[kept],
        sides=trades.sides,
        sizes=trades.sizes,
        types=trades.types,
        fills=trades.fills,
        merging=merging,
    )
