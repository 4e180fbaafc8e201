"""Many short, independent records as the segments of one."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .concatenation import concatenated, shared_merging, shared_names
from .events import Events
from .merging import measure_merging

_GAP = 0.01
"""Between sequences, as a share of their mean length."""


def join_sequences(records: Iterable[Any] | Mapping[Any, Any], given_first: bool | None = None) -> Events:
    """One `Events` with a segment for each sequence, so that none excites another. It has no dates.

    Types are matched by name. States and outside events move with their sequence. There is a dead time only if
    stamps were merged. A sequence without known bounds runs from its first event to its last, and is left out
    if it has only one.

    Args:
        records: A list or dict of sequences: each an `Events`, an array of seconds, or a pair of seconds and types.
        given_first: Whether each sequence starts at its first event, which excites and is not scored. By default
            it does where all start within a tick of their first event, as those without known bounds do.
    """
    if isinstance(records, str) or not isinstance(records, Iterable):
        raise ValueError("join_sequences takes a list or a dict of sequences")
    named = records.items() if isinstance(records, Mapping) else enumerate(records)
    every = [events for name, record in named if (events := _as_events(record, name)) is not None]
    if 0 < sum(record.types is None for record in every) < len(every):
        raise ValueError("sequences with and without types cannot be joined")
    bare_start = all(len(r) and r.times[0] - r.start <= r.resolution for r in every)
    bare_end = all(len(r) and r.end - r.times[-1] <= r.resolution for r in every)
    given_first = bare_start if given_first is None else given_first
    trimmed = (_trimmed(record, given_first or bare_start, bare_end) for record in every)
    if not (every := [record for record in trimmed if record is not None]):
        raise ValueError("no sequence spans any time: each needs two events, or a known start and end")

    tick = max(record.resolution for record in every)
    lengths = np.array([record.end - record.start for record in every])
    starts = np.r_[0, np.cumsum(lengths[:-1] + max(4 * tick, _GAP * lengths.mean()))]
    if tick:  # Events keep their places in their ticks.
        starts = np.ceil(starts / tick) * tick + np.array([record.start for record in every]) % tick
    own: dict[str, Any] = {"conditioned": given_first, "merging": None}
    if names := shared_names([record.type_names for record in every]):
        code = {name: i for i, name in enumerate(names)}
        types = [np.array([code[name] for name in record.type_names])[record.types] for record in every]
        own |= {"types": np.concatenate(types), "type_names": names}
    events = concatenated(
        every, [np.full(len(r.segments), start) for r, start in zip(every, starts, strict=True)], **own
    )
    fills = np.concatenate([np.ones(len(r), np.int32) if r.fills is None else r.fills for r in every])
    if not (fills > 1).any() or shared_merging(every) is None:
        return events
    return events._replace(fills=fills, merging=measure_merging(events.times // tick, events.sides, events.types))


def _as_events(record: Any, name: object) -> Events | None:
    if isinstance(record, Events):
        if len(record.history):
            raise ValueError(f"sequence {name} has a history, for which there is no place: cut its window without")
        return record
    times, types = record if isinstance(record, tuple) and len(record) == 2 and np.ndim(record[0]) else (record, None)
    try:
        return None if np.shape(times) in ((0,), (1,)) else Events(times, types=types)
    except ValueError as error:
        raise ValueError(f"sequence {name}: {error}") from None


def _trimmed(record: Events, start: bool, end: bool) -> Events | None:
    """With each segment from its first event, or up to its last, or both. None if that leaves no time."""
    if not (start or end):
        return record
    stops = np.searchsorted(record.times, record.segments[:, 1], side="right")
    counts = np.diff(stops, prepend=0)
    segments, stops, counts = record.segments[counts > 0], stops[counts > 0], counts[counts > 0]
    if start:
        segments[:, 0] = record.times[stops - counts]
    if end:
        segments[:, 1] = record.times[stops - 1]
    if not (kept := segments[:, 1] > segments[:, 0]).any():
        return None
    if np.array_equal(segments, record.segments):
        return record
    return record._replace(**record._rows(np.repeat(kept, counts)), segments=segments[kept])
