"""From sorted trades and their segments to `Events`: the last step of reading."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..events.cleaning import Cleaning, plural, spell_seconds
from ..events.clock import (
    DAY,
    FINE_TICK,
    SECOND,
    Trades,
    count_tied,
    covering,
    find_tick,
    in_order,
    jitter,
    long_gaps,
    merge_fills,
)
from ..events.events import Events
from ..events.layout import option
from ..events.merging import measure_merging
from ..events.segments import HOUR, daily_windows, find_segments
from ..events.zones import Moment, in_zone
from .cells import NUMBER
from .limits import NoRows
from .log import ReadingLog
from .options import Options
from .stamps import EPOCH
from .ticks import snapshot_note, true_tick
from .updates import place_states


@dataclass(frozen=True)
class Calendar:
    """What stamps in nanoseconds mean."""

    dated: bool
    zone: datetime.tzinfo | None = None

    def show(self, stamp: int) -> str | float:
        return self.timestamp(stamp).isoformat() if self.dated else int(stamp) / SECOND

    def timestamp(self, stamp: int) -> pd.Timestamp:
        return pd.Timestamp(int(stamp), unit="ns", tz=self.zone)

    def stamp(self, moment: Moment, name: str) -> int:
        """The user's time: ISO 8601 or epoch seconds where there are dates, else seconds as in the data."""
        text = str(moment).strip()
        if re.match(NUMBER, text) and (not self.dated or EPOCH[0] <= float(text) < EPOCH[1]):
            if abs(float(text)) < EPOCH[1]:
                return int(Decimal(text) * SECOND)
        elif self.dated and re.match(r"\d{4}-\d\d", text):
            return in_zone(text, self.zone).value
        expected = "a date and time such as 2024-01-31T09:30" if self.dated else "seconds, as the data has no date"
        raise ValueError(f"{option(name)} must be {expected}, not {moment!r}")


def assemble(
    trades: Trades, type_names: Sequence[str], calendar: Calendar, options: Options, log: ReadingLog
) -> Events:
    """Sort, cut to the times wanted, find the closures, merge fills and jitter within the ticks."""
    trades = in_order(trades)
    found = find_tick(trades.stamps)
    if options.resolution is None:
        tick, remarks = true_tick(trades.stamps, found)
        log.notes += [*remarks, *snapshot_note(trades.stamps, tick)]
    else:
        tick = round(options.resolution * SECOND)
    if options.book and options.ties == "auto" and found <= FINE_TICK < tick:
        orders = replace(merge_fills(trades), fills=None)
        log.dropped["that are further fills of one order"] += len(trades) - len(orders)
        trades = orders
    if found % tick:
        trades = in_order(replace(trades, stamps=trades.stamps // tick * tick))
    windows = _windows(trades.stamps, tick, calendar, options)
    if windows is not None:
        inside = np.searchsorted(windows.ravel(), trades.stamps, side="right") % 2 == 1
        if not inside.any():
            first, last = map(calendar.show, trades.stamps[[0, -1]])
            raise NoRows(f"no rows are within the times asked for: the data runs from {first} to {last}")
        log.dropped["outside the times asked for"] += int(np.count_nonzero(~inside))
        trades = trades[inside]
    unmerged = len(trades)
    if merges := options.ties == "merge" or (options.ties == "auto" and tick <= FINE_TICK):
        trades = merge_fills(trades)

    if options.segments is not None and windows is not None:
        segments = windows
    else:
        segments = find_segments(trades.stamps, tick, windows, options.max_gap)
    origin, resolution = int(segments[0, 0]), tick / SECOND
    times = jitter(trades, origin, tick, options.seed)
    spans = covering((segments - origin) // tick * resolution, times, np.searchsorted(trades.stamps, segments[:, 1]))
    cleaning = Cleaning(
        rows=log.rows,
        events=len(trades),
        first=calendar.show(trades.stamps[0]),
        last=calendar.show(trades.stamps[-1]),
        resolution=resolution,
        segments=len(segments),
        merged=unmerged - len(trades),
        tied=count_tied(trades.stamps),
        seed=int(options.seed),
        dropped=tuple((+log.dropped).items()),
        notes=(*dict.fromkeys(log.notes), *_closure_note(segments, calendar), *_gap_note(trades.stamps, segments)),
    )
    states = place_states(log.updates, log.states, trades.stamps, times, origin, tick)
    merges = merges and bool(cleaning.merged or cleaning.tied)
    for values in (times, *trades.marks):
        values.flags.writeable = False  # Nobody else holds them, so Events need not copy them.
    return Events(
        times,
        segments=spans,
        sides=trades.sides,
        sizes=trades.sizes,
        types=trades.types,
        fills=trades.fills,
        type_names=type_names,
        resolution=resolution,
        merging=measure_merging((trades.stamps - origin) // tick, trades.sides, trades.types) if merges else None,
        origin=calendar.timestamp(origin) if calendar.dated else None,
        cleaning=cleaning,
        states={name: state.between(0, spans[-1, 1]) for name, state in states.items()},
    )


def _windows(stamps: Ints, tick: int, calendar: Calendar, options: Options) -> Ints | None:
    """The half-open spans that the user asked for, with their edges moved up onto the clock's ticks."""
    first, last = int(stamps[0]), int(stamps[-1]) + tick
    if options.segments is not None:
        if np.ndim(pairs := np.array(options.segments, object)) != 2 or pairs.shape[1] != 2:
            raise ValueError("segments= (--segment) takes pairs of a start and an end")
        windows = np.array(sorted([calendar.stamp(edge, "segment") for edge in pair] for pair in pairs))
        if (np.diff(windows.ravel()) < 0).any():
            raise ValueError("segments= (--segment) must each end after they start, and must not overlap")
    elif options.hours is not None:
        windows = daily_windows(options.hours, first, last, calendar.zone)
    elif options.start is None and options.end is None:
        return None
    else:
        windows = np.array([[first, last]])
        if options.start is not None:
            windows[0, 0] = first - 36500 * DAY
        if options.end is not None:
            windows[0, 1] = last + 36500 * DAY
    if options.start is not None:
        windows = np.maximum(windows, calendar.stamp(options.start, "start"))
    if options.end is not None:
        windows = np.minimum(windows, calendar.stamp(options.end, "end"))
    windows = windows + (first - windows) % tick
    return windows[windows[:, 1] > windows[:, 0]]


def _closure_note(segments: Ints, calendar: Calendar) -> list[str]:
    closed = segments[1:, 0] - segments[:-1, 1]
    if not closed.any():
        return []
    longest, count = int(closed.argmax()), plural(int(np.count_nonzero(closed)), "closure")
    return [
        f"Left out {count}, {spell_seconds(closed.sum() / SECOND)} in all; the longest is "
        f"{spell_seconds(closed[longest] / SECOND)} from {calendar.show(segments[longest, 1])}."
    ]


def _gap_note(stamps: Ints, segments: Ints) -> list[str]:
    """A gap that was not cut out, and is long enough to shape a fit."""
    long = long_gaps(stamps, max(HOUR, np.diff(segments).sum() // 5))
    before, after = np.searchsorted(segments[:, 1], [stamps[long], stamps[long + 1]], side="right")
    kept = long[before == after]
    if not len(kept):
        return []
    longest = spell_seconds((stamps[kept + 1] - stamps[kept]).max() / SECOND)
    return [f"A gap of {longest} counts as quiet trading. If it is a closure, give {option('max_gap')}."]
