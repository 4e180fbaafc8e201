"""Records moved along the time axis and made one, with all that they carry."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from .clock import covering, separated
from .events import Events
from .merging import Merging, mean_shares
from .states import State, held_back


def concatenated(records: Sequence[Events], shifts: Sequence[Floats], **own: Any) -> Events:
    """One `Events` of them all, which also takes the arguments in `own`.

    A record's `shifts` turn seconds from its start into those of the result, for each of its segments.
    """
    if len({record.conditioned for record in records}) > 1 and "conditioned" not in own:
        raise ValueError("records whose first events are given cannot be joined with others")
    pairs = list(zip(records, shifts, strict=True))
    times = separated(np.concatenate([_moved(record.times, record, shift) for record, shift in pairs]))
    spans = np.concatenate([record.segments - record.start + shift[:, None] for record, shift in pairs])
    counts = [np.diff(np.searchsorted(r.times, r.segments[:, 1], side="right"), prepend=0) for r in records]
    outside = {}
    for name in dict.fromkeys(name for record in records for name in record.outside):
        each = [_moved(_within(r.outside[name], r), r, shift) for r, shift in pairs if name in r.outside]
        outside[name] = separated(np.concatenate(each))
    states = dict.fromkeys(name for record in records for name in record.states)
    common: dict[str, Any] = {"merging": shared_merging(records), "conditioned": records[0].conditioned}
    return Events(
        times,
        segments=covering(spans, times, np.cumsum(np.concatenate(counts))),
        sides=_joined([record.sides for record in records]),
        sizes=_joined([record.sizes for record in records]),
        resolution=max(record.resolution for record in records),
        states={name: _state(name, pairs, times) for name in states},
        outside=outside,
        **common | own,
    )


def shared_names(each: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """All the names: in the order of a record that has them all, or else sorted, with whole numbers by value."""
    every, longest = set[str]().union(*each), max(each, key=len)
    if len(longest) == len(every):
        return longest
    return tuple(sorted(every, key=lambda name: (int(name) if name.removeprefix("-").isdecimal() else np.inf, name)))


def _moved(times: Floats, record: Events, shift: Floats) -> Floats:
    return times - record.start + shift[np.searchsorted(record.segments[:, 1], times)]


def _within(times: Floats, record: Events) -> Floats:
    opened = np.searchsorted(record.segments[:, 0], times, "right")
    return times[opened > np.searchsorted(record.segments[:, 1], times)]


def _state(name: str, pairs: Sequence[tuple[Events, Floats]], events: Floats) -> State:
    """Each record opens with its own value, or with none: never with the last of the record before."""
    each = [record.states[name].labels for record, _ in pairs if name in record.states]
    if any(each) and not all(each):
        raise ValueError(f"state {name} has labels in some records and numbers in others")
    labels, unknown = shared_names(each), State([], [])
    times, values, unaware, passed, end = [], [], [], 0, pairs[0][1][0] - 1
    for record, shift in pairs:
        state = record.states.get(name, unknown)
        inside = (state.times >= record.start) & (state.times <= record.end)
        own = np.r_[state.at([record.start]), state.values[inside]]
        if state.labels:
            codes = np.array([*map(labels.index, state.labels), np.nan])
            own = codes[np.nan_to_num(own, nan=-1).astype(int)]
        times.append(np.r_[(end + shift[0]) / 2, _moved(state.times[inside], record, shift)])
        values.append(own)
        unaware.append(passed + np.r_[0, np.searchsorted(record.times, state.times[inside], "right")])
        passed, end = passed + len(record), record.end - record.start + shift[-1]
    delayed = held_back(np.concatenate(times), events, np.concatenate(unaware))
    return State(delayed, np.concatenate(values), labels).changes()


def shared_merging(records: Sequence[Events]) -> Merging | None:
    """The dead time, if all share one clock and none has equal stamps that were jittered."""
    merged = [(record.merging.overall, len(record) + 1) for record in records if record.merging]
    if not merged or len({record.resolution for record in records}) > 1:
        return None
    if any(not (record.merging or np.diff(record.times // record.resolution).all()) for record in records):
        return None
    shares = mean_shares(*zip(*merged, strict=True))
    return Merging(shares, shares)


def _joined(marks: list[Any]) -> NDArray | None:
    return None if any(values is None for values in marks) else np.concatenate(marks)
