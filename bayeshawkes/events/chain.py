"""Several records laid end to end as one, for models that pool instruments."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..arrays import Floats
from .concatenation import concatenated
from .events import Events
from .layout import listing

_DAY = 86400.0


def chain_events(records: Mapping[str, Events]) -> Events:
    """The records one after another as segments of one `Events`, each as a type with its name.

    Each starts on a new calendar day and keeps its local time of day, so that one daily baseline suits all. The
    origin is the naive midnight before the first record. Records without dates start at whole multiples of a day.
    Sides and sizes are kept if all have them, the resolution is the coarsest, and earlier types are replaced.
    Dead time is kept if all share one clock, and none has equal stamps that were jittered. States and outside
    events move with their record.
    """
    if not isinstance(records, Mapping) or not records or not all(isinstance(r, Events) for r in records.values()):
        raise ValueError("chain_events takes a dict of one or more names and their Events")
    if with_history := [name for name, record in records.items() if len(record.history)]:
        raise ValueError(f"a chain has no place for the history of {listing(with_history)}: cut windows without it")
    if 0 < len(undated := [name for name, record in records.items() if record.origin is None]) < len(records):
        raise ValueError(f"records with and without dates cannot be chained: there is no date for {listing(undated)}")

    every = list(records.values())
    shifts, midnight = [], 0.0
    for record in every:
        shifts.append(midnight + _shifts(record))
        midnight = ((record.end - record.start + shifts[-1][-1]) // _DAY + 1) * _DAY
    return concatenated(
        every,
        shifts,
        types=np.repeat(np.arange(len(every)), [len(record) for record in every]),
        type_names=list(records),
        origin=None if undated else every[0].timestamp(every[0].start).tz_localize(None).normalize(),
    )


def _shifts(record: Events) -> Floats:
    """For each segment, what turns seconds from the record's start into local seconds from the midnight before."""
    starts = record.segments[:, 0]
    if record.origin is None:
        # Merged events keep their places in their ticks.
        tick = record.resolution if record.merging else 0.0
        return np.full(len(starts), tick and max(record.start - np.floor(record.start / tick + 1e-6) * tick, 0.0))
    moments = record.origin + pd.to_timedelta(np.rint(starts * 1e9).astype(np.int64), unit="ns")
    wall = moments.tz_localize(None)
    changes = ((wall - wall[0]) - (moments - moments[0])).total_seconds().to_numpy()
    # Where the clocks go back by more than a closure lasts, the next segment can only follow on directly.
    closed = np.cumsum(np.r_[0, starts[1:] - record.segments[:-1, 1]])
    least = np.maximum.accumulate(changes + closed)
    changes = np.where(least > changes + closed, least - closed, changes)
    return (wall[0] - wall[0].normalize()).value / 1e9 + changes
