"""From files or tables of trades to `Events`: one record, or one for each instrument."""

import datetime
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from ..events.cleaning import plural
from ..events.events import Events
from ..events.layout import listing
from ..events.segments import Hours
from ..events.zones import Moment
from .joining import events_from, read_tables, refuse_overlap
from .limits import Budget, NoRows
from .log import ReadingLog
from .options import MAX_ROWS, Column, Options, Ties, Where
from .sources import named_sources
from .trade_table import TradeTable, rows_by
from .updates import split_updates

type Outcomes = Iterator[tuple[str, Events | ValueError]]


def read_events(
    source: Any,
    *,
    time: Column | Sequence[Column] | None = None,
    side: Column | Literal[False] | None = None,
    size: Column | Literal[False] | None = None,
    buy: str | float | None = None,
    trade_id: Column | Literal[False] | None = None,
    by: Column | Sequence[Column] | None = None,
    state: Column | Sequence[Column] | None = None,
    book: Literal["orders", "moves"] | None = None,
    sequence: Column | None = None,
    given_first: bool | None = None,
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
        by: Gives the events up to 128 types: "side"; a column of labels, such as order-book events or symbols;
            or "file", for one type per source (per file, if the only source is a folder or a glob). With a list of
            these, the types are their combinations.
        state: Columns of numbers or labels for `events.states`. A value holds from the end of its stamp's tick
            until the next, and rows that are not events set it too.
        book: Read LOBSTER's or Databento's order-book feed: "orders" for market orders, limit orders and
            cancellations by side, or "moves" of the mid-price. `state` then chooses among "spread" and "imbalance".
        sequence: The column that sorts the rows into independent sequences, or "file". Each becomes a segment.
        given_first: Whether each sequence's first event is given and not scored. By default it is, unless the
            sequences are known to start earlier.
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
        seed: Of the jitter within ticks.
        sep: The separator of a text file.
        decimal: The decimal mark, where "1,234" leaves it open.
        encoding: Of a text file.
        sheet: Of a workbook that holds several tables.
        skip_bad: Drop and report rows without a readable time or a label, instead of refusing the input.
        max_rows: The most rows to read.
    """
    options = Options(**{name: value for name, value in locals().items() if name != "source"})
    log = ReadingLog(Budget(max_rows))
    tables = read_tables(source, options, log)
    refuse_overlap(tables, options)
    return events_from(tables, options, log)


class InstrumentsLeftOut(UserWarning):
    """Some instruments gave no events. `reasons` says why, for each by name."""

    def __init__(self, reasons: dict[str, str]) -> None:
        super().__init__(reasons)
        self.reasons = reasons

    def __str__(self) -> str:
        causes = listing((f"{name} ({reason})" for name, reason in self.reasons.items()), 3)
        return f"left out {plural(len(self.reasons), 'instrument')}: {causes}"


def read_instruments(source: Any, instrument: Column | None = None, **options: Any) -> dict[str, Events]:
    """Read the input once, and clean each instrument's trades on their own, as `read_events` would.

    An instrument that cannot be cleaned, as when none of its rows is within the hours, is left out with an
    `InstrumentsLeftOut` warning. If that leaves none, it is an error.

    Args:
        source: As for `read_events`.
        instrument: The column of instruments, by name or by position from 1; by default the one that holds
            symbols or ISINs. Or "file": each path, folder or glob in `source` is an instrument, named after it.
        options: Those of `read_events`, for every instrument alike.
    """
    if instrument == "file":
        outcomes = dict(_each_source(source, Options(**options)))
    else:
        outcomes = dict(_each_value(source, Options(instrument=True if instrument is None else instrument, **options)))
    found = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Events)}
    reasons = {name: str(outcome) for name, outcome in outcomes.items() if name not in found}
    if not found:
        raise ValueError("no instrument can be read. {}: {}".format(*next(iter(reasons.items()))))
    if reasons:
        warnings.warn(InstrumentsLeftOut(reasons), stacklevel=2)
    return found


def _each_source(source: Any, options: Options) -> Outcomes:
    budget = Budget(options.max_rows)
    for name, path in named_sources(source, "instrument").items():
        log = ReadingLog(budget)
        try:
            yield name, _cleaned(read_tables(path, options, log), options, log)
        except NoRows as error:
            yield name, error


def _each_value(source: Any, options: Options) -> Outcomes:
    whole = ReadingLog(Budget(options.max_rows))
    tables, by_code = read_tables(source, options, whole), defaultdict(list)
    while tables:
        table = tables.pop(0)
        assert table.instruments is not None
        for rows in rows_by(table.instruments):
            by_code[int(table.instruments[rows[0]])].append(table[rows])
    updates, notes = split_updates(whole.updates, "instruments"), list(dict.fromkeys(whole.notes))
    if +whole.dropped:
        notes.append(f"Of the whole input's {plural(whole.rows, 'row')}, dropped {whole.losses()}.")
    for code in whole.instruments.in_order(range(len(whole.instruments.spellings))):
        name = whole.instruments.name(code)
        if not (own := by_code.pop(code, [])):
            yield name, NoRows("none of its rows can be read")
            continue
        count, own_notes = sum(len(table) for table in own), notes + whole.instruments.notes([code])
        log = replace(whole, rows=count, dropped=Counter(), notes=own_notes, updates=updates[code])
        yield name, _cleaned(own, options, log)


def _cleaned(tables: list[TradeTable], options: Options, log: ReadingLog) -> Events | ValueError:
    refuse_overlap(tables, options)
    try:
        return events_from(tables, options, log)
    except ValueError as error:
        return error.with_traceback(None)
