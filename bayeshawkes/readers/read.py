"""From files or tables of trades to `Events`."""

import datetime
from collections.abc import Sequence
from typing import Any, Literal

from ..events.events import Events
from ..events.segments import Hours
from ..events.zones import Moment
from .assemble import Ties
from .joining import events_from, read_tables, refuse_mixing, refuse_overlap
from .limits import MAX_ROWS, Budget
from .log import ReadingLog
from .options import Column, Where
from .plan import make_plan


def read_events(
    source: Any,
    *,
    time: Column | Sequence[Column] | None = None,
    side: Column | Literal[False] | None = None,
    size: Column | Literal[False] | None = None,
    buy: str | float | None = None,
    trade_id: Column | Literal[False] | None = None,
    by: Column | None = None,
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
    gaps: bool | None = None,
    unit: str | None = None,
    date: str | datetime.date | None = None,
    date_of: Literal["start", "end", "row"] | None = None,
    dayfirst: bool | None = None,
    time_format: str | None = None,
    resolution: float | None = None,
    ties: Ties = "auto",
    seed: int = 0,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    skip_bad: bool = False,
    max_rows: int = MAX_ROWS,
) -> Events:
    """Read trades and turn their stamps into distinct times. `events.cleaning` says what was done.

    Orders, quotes and repeats among the trades are dropped, unless `where` or `by` chooses by their column.
    Rows are sorted. On a clock of 10 ms or finer, rows with the same stamp, side and type merge as fills of
    one order. Each event is then placed uniformly within its tick, and closures are left out. Time 0 is the start
    of the first segment. Whatever is ambiguous raises a ValueError that names the option that settles it.

    Args:
        source: A path, glob or folder, or a list of them (CSV, TSV, JSON or JSON Lines, also as gz, bz2, xz,
            zst or zip; Parquet, Feather, Arrow; a workbook). Or a DataFrame, Series, index, array or Arrow table.
        time: The column of stamps, by name or by position from 1. Or several: date and time; or year, month,
            day and time; or year, month, day, hour, minute and second.
        side: The column that says who started the trade. False to read none.
        size: The column of sizes. False to read none.
        buy: The value of the side column that means a buy.
        trade_id: The column by which repeated trades are known. False to keep every row.
        by: Gives the events up to 10 types: "side"; a column of labels, such as order-book events or symbols;
            or "file", for one type per source (per file, if the only source is a folder or a glob).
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
        gaps: True if the time column holds the gaps between events, which are then summed. False if it does not.
        unit: Of numeric stamps: "s", "ms", "us", "ns", "min", "h", "d", "hhmmss" or "excel".
        date: The day of times since midnight, if the file's name does not give it.
        date_of: Where times of day pass midnight under one date: whether it is the date of the session's
            "start" or "end", or of each "row".
        dayfirst: Whether 01/02/2024 is in February.
        time_format: A `strptime` format, for a spelling that is not recognised.
        resolution: The clock's tick in seconds. Stamps are rounded down to it.
        ties: "merge" or "spread" equal stamps whatever the clock.
        seed: Of the spreading.
        sep: The separator of a text file.
        decimal: The decimal mark, where "1,234" leaves it open.
        encoding: Of a text file.
        sheet: Of a workbook that holds several tables.
        skip_bad: Drop and report rows without a readable time or a label, instead of refusing the input.
        max_rows: The most rows to read.
    """
    options = dict(locals())
    del options["source"]
    plan, log = make_plan(**options), ReadingLog()
    tables = read_tables(source, plan, Budget(max_rows), log)
    refuse_mixing(plan, log)
    refuse_overlap(tables, plan)
    return events_from(tables, plan, log)
