"""From files or tables of trades to `Events`."""

import codecs
import datetime
import itertools
import re
import shlex
import zoneinfo
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from .assemble import Calendar, Ties, Treatment, assemble
from .cleaning import plural
from .clock import Trades
from .events import Events, Moment
from .layout import Column, Layout, Where, listing, option
from .limits import MAX_ROWS, Budget
from .rows import Account, Part, read_sheet
from .segments import Hours
from .sources import blaming, open_sheets
from .stamps import UNITS


def read_events(
    source: Any,
    *,
    time: Column | Sequence[Column] | None = None,
    side: Column | Literal[False] | None = None,
    size: Column | Literal[False] | None = None,
    buy: str | float | None = None,
    where: Where | None = None,
    only: Literal["buy", "sell"] | None = None,
    pool: bool = False,
    start: Moment | None = None,
    end: Moment | None = None,
    hours: Hours | None = None,
    segments: Sequence[Sequence[Moment]] | None = None,
    max_gap: float | None = None,
    tz: str | datetime.tzinfo | None = None,
    stamp_tz: str | datetime.tzinfo | None = None,
    unit: str | None = None,
    date: str | datetime.date | None = None,
    dayfirst: bool | None = None,
    time_format: str | None = None,
    resolution: float | None = None,
    ties: Ties = "auto",
    seed: int = 0,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    skip_bad: bool = False,
    max_rows: int = MAX_ROWS,
) -> Events:
    """Read trades and turn their stamps into distinct times. `events.cleaning` says what was done.

    Rows are sorted. On a clock of 10 ms or finer, rows with the same stamp and side merge as fills of one
    order. Each event is then placed uniformly within its tick, and closures are left out. Time 0 is the start
    of the first segment. Whatever is ambiguous raises a ValueError that names the option that settles it.

    Args:
        source: A path, glob or folder, or a list of them (CSV, TSV, JSON or JSON Lines, also as gz, bz2, xz
            or zip; Parquet). Or a DataFrame, Series, index, array or Arrow table.
        time: The column of stamps, by name or by position from 1. Or several: date and time; or year, month,
            day and time; or year, month, day, hour, minute and second.
        side: The column that says who started the trade. False to read none.
        size: The column of sizes. False to read none.
        buy: The value of the side column that means a buy.
        where: Row filters: `{"symbol": "IBM", "type": [4, 5]}`, or texts such as `"size>=100"`.
        only: Keep only buys, or only sells.
        pool: Take several instruments, or files that overlap in time, as one stream.
        start: Keep stamps from here on. A local timestamp, or seconds where the data has no date.
        end: Keep stamps before this.
        hours: Local trading hours, such as "09:30-16:00" or "09:00-11:30,12:30-15:00".
        segments: The (start, end) of each span of trading, in place of the search for closures.
        max_gap: Take every gap of more seconds than this as a closure, and no other. `inf` for none.
        tz: The market's time zone, such as "America/New_York".
        stamp_tz: The zone of stamps that name none, if it is not `tz`.
        unit: Of numeric stamps: "s", "ms", "us", "ns", "min", "h", "d", "hhmmss" or "excel".
        date: The day of times since midnight, if the file's name does not give it.
        dayfirst: Whether 01/02/2024 is in February.
        time_format: A `strptime` format, for a spelling that is not recognised.
        resolution: The clock's tick in seconds. Stamps are rounded down to it.
        ties: "merge" or "spread" equal stamps whatever the clock.
        seed: Of the spreading.
        sep: The separator of a text file.
        decimal: The decimal mark, where "1,234" leaves it open.
        encoding: Of a text file.
        skip_bad: Drop and report rows without a readable time, instead of refusing the input.
        max_rows: The most rows to read.
    """
    for name, value, allowed in (
        ("unit", unit, (*UNITS, "hhmmss", "excel")),
        ("only", only, ("buy", "sell")),
        ("decimal", decimal, (".", ",")),
    ):
        if value is not None and value not in allowed:
            raise ValueError(f"{option(name)} must be one of {listing(map(repr, allowed), 9)}, not {value!r}")
    if sep is not None and not (len(sep) == 1 and sep.isascii() and sep not in '\r\n"'):
        raise ValueError(f"{option('sep')} must be one character, not {sep!r}")
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise ValueError(f"{option('encoding')} {encoding!r} is not known") from None
    zone = time_zone(tz, "tz")
    layout = Layout(
        time=time,
        side=side,
        size=size,
        buy=buy,
        where=where,
        unit=unit,
        date=date,
        dayfirst=dayfirst,
        time_format=time_format,
        stamp_zone=time_zone(stamp_tz, "stamp_tz") or zone,
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        skip_bad=skip_bad,
    )
    treatment = Treatment(
        start=start,
        end=end,
        hours=hours,
        segments=segments,
        max_gap=max_gap,
        resolution=resolution,
        ties=ties,
        seed=seed,
    )
    account = Account()
    parts = _read_parts(source, layout, Budget(max_rows), account)
    if not pool:
        _refuse_pooling(parts, account)
    calendar = _calendar(parts, zone)
    return assemble(_join(parts, only, account), calendar, treatment, account.rows, account.dropped, account.notes)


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


def _read_parts(source: Any, layout: Layout, budget: Budget, account: Account) -> list[Part]:
    parts, names = [], []
    for sheet in open_sheets(source, layout, budget):
        names.append(sheet.name or "the table")
        with blaming(sheet.name):
            if part := read_sheet(sheet, layout, account):
                parts.append(part)
    pa.default_memory_pool().release_unused()
    if not parts:
        causes = [f"{plural(count, 'row')} {reason}" for reason, count in (+account.dropped).items()]
        raise ValueError(
            f"no rows are left after dropping {listing(causes)}"
            if causes
            else f"there are no rows in {listing(names, 3)}"
        )
    if account.skipped:
        account.notes.append(
            f"Passed over {plural(account.skipped, 'line')} with nothing, or a note, total or header "
            f"({listing(account.first_skipped, 5)})."
        )
    return parts


def _refuse_pooling(parts: list[Part], account: Account) -> None:
    for column, counts in account.instruments.items():
        if len(found := [(value, count) for value, count in counts.most_common() if value]) > 1:
            example = shlex.quote(f"{column}={found[0][0]}")
            shown = listing((f"{value} ({plural(count, 'row')})" for value, count in found[:4]), 3)
            raise ValueError(
                f"column {column} holds {len(found):,} instruments, {shown}: choose one with where= "
                f"(--where {example}), or take them together with {option('pool')}"
            )
    spans = sorted((part.trades.stamps.min(), part.trades.stamps.max(), part.name) for part in parts)
    for (_, end, name), (start, _, following) in itertools.pairwise(spans):
        if start < end:
            raise ValueError(
                f"{name} and {following} overlap in time, as different instruments, repeated rows or days "
                f"without dates would: read one, or take them together with {option('pool')}"
            )


def _calendar(parts: list[Part], zone: datetime.tzinfo | None) -> Calendar:
    for lacks, cure in (
        (lambda part: not part.dated, "has no date, and other files have: put it in the file's name"),
        (lambda part: part.zone is None, f"has no time zone, and other files have: give {option('tz')}"),
    ):
        if 0 < len(lacking := [part.name for part in parts if lacks(part)]) < len(parts):
            raise ValueError(f"{lacking[0]} {cure}")
    if not parts[0].dated:
        if zone is not None:
            raise ValueError(f"{option('tz')} needs dates, and the data has none: give {option('date')}")
        return Calendar(False)
    shared = all(part.zone == parts[0].zone for part in parts)
    return Calendar(True, zone or (parts[0].zone if shared else datetime.UTC))


def _join(parts: list[Part], only: str | None, account: Account) -> Trades:
    """All the parts' trades as one. The list is emptied, so that their memory goes."""
    every = [parts.pop().trades for _ in range(len(parts))][::-1]
    joined: dict[str, Any] = {}
    for name in ("stamps", "sides", "sizes"):
        known = [values for trades in every if (values := getattr(trades, name)) is not None]
        if len(known) == len(every):
            joined[name] = known[0] if len(known) == 1 else np.concatenate(known)
        elif known:
            account.notes.append(f"No {name} were kept: only some of the files have them.")
    trades = Trades(**joined)
    if only is None:
        return trades
    if trades.sides is None:
        raise ValueError(f"{option('only')} needs sides, and none were read: give {option('side')}")
    kept = trades[trades.sides == (1 if only == "buy" else -1)]
    if not len(kept):
        raise ValueError(f"no row is a {only}")
    account.dropped[f"that are not {only}s"] += len(trades) - len(kept)
    return kept
