"""Wall-clock stamps: the day that they belong to where a session passes midnight, and their zone."""

import datetime
import itertools
import re

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..events.clock import DAY, SECOND
from ..events.layout import option
from .headings import has_word, squashed, words
from .log import ReadingLog
from .options import Options, time_zone

_TRADING_DAY = r"(trad(e|ing)|trd|action|business|clearing|session)(day|date|dt)|交易日期?"
_ABBREVIATIONS = r"[ecmp][sd]t|et|ct|[cwe]es?t|bst|msk|ist|jst|kst|hkt|sgt|ae[sd]t"


def across_midnight(
    stamps: Ints, groups: list[Ints | slice], time: list[str], options: Options, log: ReadingLog
) -> Ints:
    """The stamps, with the hours of each session that its date does not name moved to their own day.

    `groups` are the rows of each instrument and type, in the table's order. `time` names the columns: a date and
    a time of day, or the time alone.
    """
    has_dates = len(time) > 1
    date_of = options.date_of or ("end" if has_dates and re.fullmatch(_TRADING_DAY, squashed(time[0])) else None)
    if date_of == "row":
        return stamps
    for group in groups:
        steps = np.diff(stamps[group])
        forward = np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0)
        falls = np.flatnonzero(steps < -3600 * SECOND if forward else steps > 3600 * SECOND)
        if not len(falls):
            continue
        rows = np.arange(len(stamps))[group][:: 1 if forward else -1]
        nights = _nights(stamps[rows], has_dates)
        if nights and date_of is None:
            cause = f"within one date of column {time[0]}" if has_dates else "and no column gives the date"
            raise ValueError(
                f"the times of day in column {time[-1]} pass midnight {cause}: give {option('date_of')} as start or "
                "end, if the date is that of the session's start or end, or as row if the rows are only out of order"
            )
        if nights:
            stamps = stamps.copy() if not stamps.flags.writeable else stamps
            for first, morning, last in nights:
                if date_of == "end":
                    stamps[rows[first:morning]] -= DAY
                else:
                    stamps[rows[morning:last]] += DAY
            log.notes.append(f"Where the times pass midnight, the date was taken as that of the session's {date_of}.")
        elif not has_dates:
            log.notes.append("The times of day are out of order, with no column of dates: all are taken as one day's.")
    return stamps


def _nights(stamps: Ints, has_dates: bool) -> list[tuple[int, int, int]]:
    """Where each date's rows start, pass midnight and end, for those that fall back once, into hours not yet seen."""
    steps = np.diff(stamps)
    if np.count_nonzero(steps < -3600 * SECOND) > 1 + len(steps) // 4:
        return []
    changes = np.flatnonzero(np.diff(stamps // DAY)) + 1 if has_dates else steps[:0]
    edges, nights = np.r_[0, changes, len(stamps)].tolist(), []
    for first, last in itertools.pairwise(edges):
        falls = first + np.flatnonzero(steps[first : last - 1] < -3600 * SECOND)
        if len(falls) == 1 and steps[falls[0]] < -DAY // 2:
            morning = int(falls[0]) + 1
            if stamps[morning:last].max() < stamps[first:morning].min():
                nights.append((first, morning, last))
    return nights


def zone_of_stamps(columns: list[str], options: Options) -> datetime.tzinfo | None:
    """The zone of stamps that name none: as the user says, or else as their header does, or else the market's."""
    header, market = " ".join(columns), options.tz
    if options.stamp_tz is not None:
        return options.stamp_tz
    if named := re.search(r"(Africa|America|Asia|Australia|Europe|Pacific|US)/[A-Za-z_/]+", header):
        return time_zone(named[0], "stamp_tz")
    if offset := re.search(r"(?i)(?:utc|gmt) ?([+-])([01]?\d)(?::?([0-5]\d))?(?!\d)", header):
        return time_zone(f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}", "stamp_tz")
    if has_word(header, "utc(time.*|date.*)?|gmt(time)?|(time|date|timestamp)(utc|gmt)"):
        return datetime.UTC
    short = next((word.upper() for word in words(header) if re.fullmatch(_ABBREVIATIONS, word)), None)
    if short and market is not None:
        own = {str(pd.Timestamp(2024, month, 1, tz=market).tzname()) for month in (1, 7)}
        if short not in own | {name[0] + name[-1] for name in own}:
            raise ValueError(
                f"the header {header} says {short}, which is not the zone {market}: "
                f"give the stamps' own as {option('stamp_tz')}"
            )
    return market


def localize(values: Ints, zone: datetime.tzinfo) -> Ints:
    """Wall-clock nanoseconds in a zone, as nanoseconds in UTC."""
    wall = pd.DatetimeIndex(values.view("M8[ns]"))
    placed = wall.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    if len(unclear := wall[placed.isna()]):
        raise ValueError(
            f"{unclear.min()} is skipped or repeated when the clocks change in {zone}: "
            f"if the stamps are written in another zone, give it as {option('stamp_tz')}"
        )
    return placed.asi8
