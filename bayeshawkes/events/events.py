"""The immutable record of event times that every model is fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats, FrozenDict, Ints, frozen
from ..display import card
from .alignment import aligned_outside, aligned_state
from .cleaning import Cleaning, plural, spell_seconds
from .layout import listing, option
from .merging import Merging, measure_shares
from .states import State
from .validation import Codes, by_name, checked_segments, code_types, increasing, per_event
from .zones import Moment, in_zone, plain_zone, zone_from_plain


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Events:
    """Exact, strictly increasing times in seconds, and when they were watched for.

    The times are taken as they are; `read_events` is what sorts, merges and jitters raw stamps. They were
    watched for from `start` to `end` (by default the first and the last event), or else during `segments`.
    `types` are labels, such as "buy" or 4, or else codes into `type_names`.
    """

    times: Floats
    segments: Floats
    """(S, 2) starts and ends, edges included. An event on an edge that two share belongs to the earlier."""
    history: Floats
    """Times before `start`, which excite but are not scored."""
    sides: NDArray[np.int8] | None
    """+1 for a buy, -1 for a sell, 0 where unknown."""
    sizes: Floats | None
    fills: NDArray[np.int32] | None
    """The rows that each event stands for, where any were merged. Saved files do not keep them."""
    types: Codes | None
    """Each event's type, as an index into `type_names`."""
    type_names: tuple[str, ...]
    """Empty without types. A type may have no events."""
    history_types: Codes | None
    """The types of the `history`, where it has any events and their types are known."""
    resolution: float
    """The clock's tick in seconds, 0 for exact times. An event's tick is `floor(time / resolution)`."""
    merging: Merging | None
    """Set where equal stamps were merged. Every model then has a dead time from each event to the end of its tick."""
    origin: pd.Timestamp | None
    """The wall-clock time of time 0, in the market's zone (naive if already local). None without a date."""
    cleaning: Cleaning | None
    states: Mapping[str, State]
    """Step functions of time, such as the spread, by name."""
    outside: Mapping[str, Floats]
    """The increasing times of events that may excite these and are not modelled, such as news, by name."""
    conditioned: bool
    """Whether the first event of each segment, which lies exactly at its start, is given and not scored."""

    def __init__(
        self,
        times: ArrayLike,
        start: float | None = None,
        end: float | None = None,
        *,
        segments: ArrayLike | None = None,
        history: ArrayLike = (),
        sides: ArrayLike | None = None,
        sizes: ArrayLike | None = None,
        fills: ArrayLike | None = None,
        types: ArrayLike | None = None,
        type_names: Sequence[str] = (),
        history_types: ArrayLike | None = None,
        resolution: float = 0.0,
        merging: Merging | None = None,
        origin: pd.Timestamp | None = None,
        cleaning: Cleaning | None = None,
        states: Mapping[str, State] = FrozenDict(),
        outside: Mapping[str, ArrayLike] = FrozenDict(),
        conditioned: bool = False,
    ) -> None:
        times, history = increasing(times, "times"), increasing(history, "history")
        segments = checked_segments(times, start, end, segments)
        if len(history) and (history[-1] > segments[0, 0] or (len(times) and history[-1] >= times[0])):
            raise ValueError(f"history must come before the start at {segments[0, 0]:g} s")
        if sides is not None:
            if not np.isin(sides, (-1, 0, 1), kind="sort").all():
                raise ValueError("sides must be +1 (buy), -1 (sell) or 0 (unknown)")
            sides = per_event(frozen(sides, np.int8), times, "sides")
        if sizes is not None:
            sizes = per_event(frozen(sizes), times, "sizes")
            if not (np.isfinite(sizes) & (sizes >= 0)).all():
                raise ValueError("sizes must be finite and not negative")
        if types is not None or len(type_names):
            types, type_names = code_types([] if types is None else types, type_names)
            types = per_event(types, times, "types")
        if history_types is not None:
            if types is None:
                raise ValueError("history_types needs types")
            history_types = code_types(history_types, type_names, "history_types")[0]
            history_types = per_event(history_types, history, "history_types")
        if not 0 <= resolution < np.inf:
            raise ValueError(f"resolution must be a tick in seconds, or 0 for exact times, not {resolution}")
        if merging is not None and not (isinstance(merging, Merging) and resolution):
            raise ValueError("merging must be a Merging, and needs the clock's resolution")
        if not all(isinstance(state, State) for state in by_name(states, "states").values()):
            raise ValueError("states must each be a State; with_state takes a Series")
        outside = {name: increasing(each, f"outside[{name!r}]") for name, each in by_name(outside, "outside").items()}
        vars(self).update(
            times=times,
            segments=segments,
            history=history,
            sides=sides,
            sizes=sizes,
            fills=None if fills is None else per_event(frozen(fills, np.int32), times, "fills"),
            types=types,
            type_names=tuple(type_names),
            history_types=history_types if len(history) else None,
            resolution=float(resolution),
            merging=merging,
            origin=None if origin is None else pd.Timestamp(origin).as_unit("ns"),
            cleaning=cleaning,
            states=FrozenDict(states),
            outside=FrozenDict(outside),
            conditioned=bool(conditioned),
        )

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        parts = [f"{plural(len(self), 'event')} in {spell_seconds(self.duration)}"]
        if len(self.segments) > 1:
            parts.append(f"{len(self.segments)} segments")
        parts.append(f"from {self.start:g} s" if self.origin is None else f"from {self.timestamp(self.start)}")
        parts.append(f"{spell_seconds(self.resolution)} clock" if self.resolution else "exact times")
        parts += [f"with {name}" for name in ("sides", "sizes") if getattr(self, name) is not None]
        if self.type_names:
            parts.append(f"{plural(len(self.type_names), 'type')} ({listing(self.type_names, 5)})")
        if len(self.history):
            parts.append(f"{len(self.history):,} in the history")
        parts += [f"{what} ({names})" for what, names in self._beside().items()]
        parts += ["first events given"] * self.conditioned
        return f"<Events: {', '.join(parts)}>"

    def _repr_html_(self) -> str:
        edges = [f"{x:g} s" if self.origin is None else self.timestamp(x) for x in (self.start, self.end)]
        facts: dict[str, object] = {
            "from": edges[0],
            "to": edges[1],
            "open": f"{spell_seconds(self.duration)} in {plural(len(self.segments), 'segment')}",
            "rate": f"{len(self) / self.duration:.3g} per second",
            "clock": spell_seconds(self.resolution) if self.resolution else "exact times",
        }
        if self.types is not None:
            counts = zip(self.type_names, np.bincount(self.types, minlength=len(self.type_names)), strict=True)
            facts["types"] = listing([f"{name} ({count:,})" for name, count in counts], 10)
        if known := [name for name in ("sides", "sizes") if getattr(self, name) is not None]:
            facts["also"] = " and ".join(known)
        facts |= self._beside()
        return card(plural(len(self), "event"), facts, *(str(self.cleaning).splitlines() if self.cleaning else ()))

    def _beside(self) -> dict[str, str]:
        named = {"states": self.states, "outside events": self.outside}
        return {what: listing(names, 5) for what, names in named.items() if names}

    @property
    def given(self) -> Ints:
        """The indices of the events that are not scored: if `conditioned`, those at the start of a segment.

        A window that opens within a segment has none there, and nor has a type that does not open it.
        """
        return np.flatnonzero(np.isin(self.times, self.segments[:, 0])) if self.conditioned else np.empty(0, np.int64)

    @property
    def start(self) -> float:
        return float(self.segments[0, 0])

    @property
    def end(self) -> float:
        return float(self.segments[-1, 1])

    @property
    def duration(self) -> float:
        """Seconds of open market: the segments' lengths, summed."""
        return float(np.diff(self.segments).sum())

    def timestamp(self, seconds: float) -> pd.Timestamp:
        """The wall-clock time of a time in seconds."""
        if self.origin is None:
            raise ValueError("these events have no date")
        return self.origin + pd.Timedelta(round(seconds * 1e9), "ns")

    def seconds(self, moment: Moment) -> float:
        """A timestamp as seconds on these events' axis. One without a zone is local; numbers pass through."""
        if isinstance(moment, int | float | np.number):
            return float(moment)
        if self.origin is None:
            raise ValueError(f"these events have no date: give seconds in place of {moment!r}")
        return (in_zone(moment, self.origin.tz).value - self.origin.value) / 1e9

    def window(self, start: Moment | None = None, end: Moment | None = None, history: bool = False) -> "Events":
        """The events from `start` up to `end`, on the same time axis.

        An event exactly at `end` is left to the next window, unless its segment ends there. With `history`,
        the earlier events of the segment in which the window opens become its history. That segment's earlier
        outside events are always kept, and so is each state's value at the start.
        """
        low = self.start if start is None else self.seconds(start)
        high = self.end if end is None else self.seconds(end)
        clipped = np.clip(self.segments, low, high)
        kept = np.flatnonzero(clipped[:, 1] > clipped[:, 0])
        if not len(kept):
            raise ValueError(
                f"the window from {low:g} to {high:g} s holds no open time: "
                f"the events run from {self.start:g} to {self.end:g} s, "
                f"in {plural(len(self.segments), 'segment')}"
            )
        opening = np.searchsorted(self.times, self.segments[kept[0] - 1, 1], side="right") if kept[0] else 0
        closing = np.searchsorted(self.times, self.segments[kept[-1], 1], side="right")
        first = max(opening, np.searchsorted(self.times, low))
        cut = slice(first, closing if high >= self.segments[kept[-1], 1] else np.searchsorted(self.times, high))
        before = slice(opening if history else first, first)
        earlier, earlier_types = self.times[before], None if self.types is None else self.types[before]
        if history and kept[0] == 0 and len(self.history):
            earlier = np.r_[self.history, earlier]
            earlier_types = None if self.history_types is None else np.r_[self.history_types, earlier_types]
        segments, opened = clipped[kept], self.segments[kept[0], 0] if kept[0] else -np.inf
        since, until = earlier[0] if len(earlier) else segments[0, 0], segments[-1, 1]
        return self._replace(
            **self._rows(cut),
            segments=segments,
            history=earlier,
            history_types=earlier_types,
            states={name: state.between(since, until) for name, state in self.states.items()},
            outside={name: each[(each >= opened) & (each <= until)] for name, each in self.outside.items()},
        )

    def with_state(self, **series: pd.Series | State) -> "Events":
        """The same events with further states, each from a Series indexed by stamps or by seconds on their axis.

        A value holds until the next. It acts only after its stamp, and on a clock with ticks from the end of that
        stamp's tick. Text, categoricals and booleans are labels. A `State` is taken as it is.
        """
        added = {name: aligned_state(each, self, name) for name, each in series.items()}
        return self._replace(states={**self.states, **added})

    def known_at(self, time: float) -> "Events":
        """The same events, without any value of a state or any outside event that comes after this time."""
        if not (self.states or self.outside):
            return self
        states = {name: state.between(time, time) for name, state in self.states.items()}
        return self._replace(states=states, outside={name: x[x <= time] for name, x in self.outside.items()})

    def with_outside(self, **times: "ArrayLike | Moment | Events") -> "Events":
        """The same events with further outside events: stamps, seconds on their axis, or other `Events`."""
        added = {name: aligned_outside(each, self, name) for name, each in times.items()}
        return self._replace(outside={**self.outside, **added})

    def by_side(self) -> "Events":
        """The same events, typed "buy" and "sell", and "unknown" if any side is.

        A history has no sides, so it gets no types: call this before `window`.
        """
        if self.sides is None:
            raise ValueError(f"these events have no sides to take types from: name their column with {option('side')}")
        names = ("buy", "sell") if self.sides.all() else ("buy", "sell", "unknown")
        types = np.array([2, 0, 1], np.int16)[self.sides]
        merging = self.merging
        if merging is not None:
            merging = replace(merging, within_type=measure_shares(self.times // self.resolution, self.types, types))
        return self._replace(types=types, type_names=names, history_types=None, merging=merging)

    def of_type(self, name: str | int) -> "Events":
        """One type's events, without types, on the same segments. Of the history, what is known to be of that type."""
        if self.types is None:
            raise ValueError(f"these events have no types: read them with {option('by')}, or call by_side()")
        if str(name) not in self.type_names:
            raise ValueError(f"there is no type {name!r}: the types are {listing(map(repr, self.type_names), 10)}")
        code = self.type_names.index(str(name))
        history = () if self.history_types is None else self.history[self.history_types == code]
        rows = self._rows(self.types == code) | {"types": None}
        merging = self.merging and Merging(self.merging.within_type)
        return self._replace(**rows, type_names=(), history=history, history_types=None, merging=merging)

    def same_as(self, other: "Events") -> bool:
        """Whether the times, segments, history, given events and dead time are equal, so that likelihoods compare."""
        names = ("times", "segments", "history", "given")
        dead = {x.merging and (x.resolution, x.merging.overall) for x in (self, other)}
        return len(dead) == 1 and all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def to_plain(self) -> tuple[dict[str, NDArray], dict[str, Any]]:
        """Arrays and a JSON-able dict, from which `from_plain` makes the same events. Saved files hold these.

        The arrays are `times`, `segments`, `history` and, where known, `sides`, `sizes`, `types` and
        `history_types`. The dict has `resolution`; `origin`, in nanoseconds since 1970; `zone`, an IANA name,
        or seconds east of UTC, or None for a naive origin; `cleaning`; and, if any, `type_names` and `merging`.
        Only where there are any, it lists `states` as names with labels, and `outside` as names, whose arrays are
        `state_0_times`, `state_0_values`, `outside_0` and so on. `conditioned` is there only if true.
        """
        arrays = {name: getattr(self, name) for name in _ARRAYS if getattr(self, name) is not None}
        for i, state in enumerate(self.states.values()):
            arrays |= {f"state_{i}_times": state.times, f"state_{i}_values": state.values}
        arrays |= {f"outside_{i}": times for i, times in enumerate(self.outside.values())}
        optional = {
            "type_names": list(self.type_names),
            "merging": self.merging and asdict(self.merging),
            "states": [[name, list(state.labels)] for name, state in self.states.items()],
            "outside": list(self.outside),
            "conditioned": self.conditioned,
        }
        return arrays, {
            "resolution": self.resolution,
            "origin": None if self.origin is None else self.origin.value,
            "zone": None if self.origin is None else plain_zone(self.origin),
            "cleaning": None if self.cleaning is None else asdict(self.cleaning),
            **{name: value for name, value in optional.items() if value},
        }

    @classmethod
    def from_plain(cls, arrays: Mapping[str, ArrayLike], meta: Mapping[str, Any]) -> "Events":
        """The inverse of `to_plain`."""
        zone = zone_from_plain(meta["zone"])
        known: dict[str, Any] = {name: arrays[name] for name in _ARRAYS if name in arrays}
        return cls(
            **known,
            type_names=meta.get("type_names", ()),
            resolution=meta["resolution"],
            merging=Merging(**meta["merging"]) if "merging" in meta else None,
            origin=None if meta["origin"] is None else pd.Timestamp(meta["origin"], unit="ns", tz=zone),
            cleaning=None if meta["cleaning"] is None else Cleaning.from_plain(meta["cleaning"]),
            states={
                name: State(arrays[f"state_{i}_times"], arrays[f"state_{i}_values"], labels)
                for i, (name, labels) in enumerate(meta.get("states", ()))
            },
            outside={name: arrays[f"outside_{i}"] for i, name in enumerate(meta.get("outside", ()))},
            conditioned=meta.get("conditioned", False),
        )

    def _replace(self, **changes: Any) -> "Events":
        return Events(**vars(self) | changes)

    def _rows(self, rows: NDArray | slice) -> dict[str, Any]:
        return {name: values[rows] for name in _PER_EVENT if (values := getattr(self, name)) is not None}


_PER_EVENT = ("times", "sides", "sizes", "fills", "types")
_ARRAYS = ("times", "segments", "history", "sides", "sizes", "types", "history_types")
