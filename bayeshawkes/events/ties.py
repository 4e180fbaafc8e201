"""The same record under other treatments of equal stamps."""

from dataclasses import replace
from typing import Any

import numpy as np

from .clock import SECOND, Trades, in_order, jitter, merge_fills, separated
from .events import Events
from .merging import Merging, measure_merging
from .states import State, held_back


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
    ticks = np.floor(events.times / events.resolution).astype(np.int64)
    trades = Trades(ticks.copy(), *marks)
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
    if events.conditioned:  # A sequence keeps its first and its last event on its edges.
        last = np.diff(segments[:, 0], append=np.inf) > 0
        times = np.where(last & np.isin(segments[:, 1], events.times), segments[:, 1], times)
        first_of = np.diff(segments[:, 0], prepend=-np.inf) > 0
        times = np.where(first_of & np.isin(segments[:, 0], events.times), segments[:, 0], times)
    kept = (times >= segments[:, 0]) & (times <= segments[:, 1]) & (np.diff(times, prepend=-np.inf) > 0)
    trades, times, states = trades[kept], times[kept], {}
    for name, state in events.states.items():
        passed = np.r_[ticks[0] - 1, ticks][np.searchsorted(events.times, state.times, "right")]
        unaware = np.searchsorted(trades.stamps, passed, "right")
        states[name] = State(held_back(state.times, times, unaware), state.values, state.labels)
    merging = measure_merging(trades.stamps, trades.sides, trades.types) if events.fills is None else None
    return events._replace(
        times=times,
        sides=trades.sides,
        sizes=trades.sizes,
        types=trades.types,
        fills=trades.fills,
        merging=merging,
        states=states,
    )
