"""The options of a reading, checked before any file is opened."""

import codecs
import datetime
import re
import zoneinfo
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from ..events.clock import DAY, SECOND
from ..events.layout import listing, option
from ..events.segments import Hours
from ..events.zones import Moment

type Column = str | int
"""A column's name, in any letter case, or its position counted from 1."""
type Where = Mapping[Column, Any] | str | Sequence[str]
type Ties = Literal["auto", "merge", "spread"]

MAX_BY = 4
MAX_ROWS = 50_000_000
UNITS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1, "min": 60 * SECOND, "h": 3600 * SECOND, "d": DAY}


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `read_events`, which describes them. Whatever is None is found from the data."""

    time: Column | Sequence[Column] | None = None
    side: Column | Literal[False] | None = None
    size: Column | Literal[False] | None = None
    buy: str | float | None = None
    trade_id: Column | Literal[False] | None = None
    by: Sequence[Column] = ()
    state: Sequence[Column] | None = None
    book: str | None = None
    sequence: Column | None = None
    given_first: bool | None = None
    instrument: Column | bool = False
    """For `read_instruments`: the column by which the rows are to be split, or True to find it."""
    where: Where | None = None
    only: str | None = None
    pool: bool = False
    start: Moment | None = None
    end: Moment | None = None
    hours: Hours | None = None
    segments: Sequence[Sequence[Moment]] | None = None
    max_gap: float | None = None
    tz: datetime.tzinfo | None = None
    stamp_tz: datetime.tzinfo | None = None
    gaps: bool | None = None
    unit: str | None = None
    date: str | datetime.date | None = None
    date_of: str | None = None
    dayfirst: bool | None = None
    time_format: str | None = None
    resolution: float | None = None
    ties: Ties = "auto"
    seed: int = 0
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    skip_bad: bool = False
    max_rows: int = MAX_ROWS

    def __post_init__(self) -> None:
        vars(self).update(tz=time_zone(self.tz, "tz"), stamp_tz=time_zone(self.stamp_tz, "stamp_tz"))
        vars(self).update(by=_columns(self.by), state=None if self.state is None else _columns(self.state))
        if len(self.by) > MAX_BY:
            raise ValueError(f"{option('by')} takes at most {MAX_BY} columns")
        if self.given_first is not None and self.sequence is None:
            raise ValueError(f"{option('given_first')} needs {option('sequence')}")
        for name in ("by", "side", "size", "buy", "trade_id", "gaps") if self.book else ():
            if getattr(self, name):
                raise ValueError(f"{option('book')} reads the events from the feed, so leave out {option(name)}")
        if self.ties not in ("auto", "merge", "spread"):
            raise ValueError(f"{option('ties')} must be auto, merge or spread, not {self.ties!r}")
        if self.resolution is not None and not 1e-9 <= self.resolution <= 1e8:
            raise ValueError(f"{option('resolution')} must be a tick in seconds, of 1e-9 or more")
        if self.max_gap is not None and not self.max_gap > 0:
            raise ValueError(f"{option('max_gap')} must be a positive number of seconds, or inf")
        if self.segments is not None and (self.hours is not None or self.max_gap is not None):
            raise ValueError(f"explicit segments leave nothing to {option('hours')} or {option('max_gap')}")
        if self.seed < 0:
            raise ValueError("seed= (--spread-seed) must not be negative")
        for name, allowed in (
            ("unit", (*UNITS, "hhmmss", "excel")),
            ("book", ("orders", "moves")),
            ("only", ("buy", "sell")),
            ("date_of", ("start", "end", "row")),
            ("decimal", (".", ",")),
        ):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise ValueError(f"{option(name)} must be one of {listing(map(repr, allowed), 9)}, not {value!r}")
        if self.sep is not None and not (len(self.sep) == 1 and self.sep.isascii() and self.sep not in '\r\n"'):
            raise ValueError(f"{option('sep')} must be one character, not {self.sep!r}")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise ValueError(f"{option('encoding')} {self.encoding!r} is not known") from None


def _columns(given: Any) -> tuple[Column, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(dict.fromkeys(given)) if several else () if given is None else (given,)


def time_zone(zone: str | datetime.tzinfo | None, name: str) -> datetime.tzinfo | None:
    """A zone from its IANA name in any letter case, or from an offset such as +05:30."""
    if not isinstance(zone, str):
        return zone
    if re.fullmatch(r"[+-]\d\d:\d\d", zone):
        return pd.Timestamp(0, tz=zone).tz
    for known in zoneinfo.available_timezones():
        if known.lower() == zone.lower():
            return zoneinfo.ZoneInfo(known)
    raise ValueError(f"{option(name)} must be a time zone such as America/New_York or +05:30, not {zone!r}")
