"""From the tables of a source to one record: reading each, refusing to pool them unasked, and joining them."""

import datetime
import itertools
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..events.cleaning import plural
from ..events.clock import Trades
from ..events.events import Events
from ..events.layout import listing, option
from .assemble import Calendar, assemble
from .event_types import with_types
from .labels import MAX_TYPES, symbol_key
from .limits import NoRows
from .log import ReadingLog
from .options import Options
from .repeats import drop_repeats
from .rows import read_sheet
from .sequences import assemble_sequences
from .sources import errors_named, named_sources, open_sheets
from .trade_table import TradeTable


def read_tables(source: Any, options: Options, log: ReadingLog) -> list[TradeTable]:
    """The trades of each table that has any."""
    if "file" in options.by:
        sources = named_sources(source, "by", open_one=True)
        if len(sources) > MAX_TYPES:
            raise ValueError(f"{option('by')} takes at most {MAX_TYPES} types, and there are {len(sources):,} files")
        tables = [table for name, path in sources.items() for table in _read_source(path, options, log, name)]
    else:
        tables = _read_source(source, options, log)
    tables = drop_repeats(tables, log)
    pa.default_memory_pool().release_unused()
    if log.skipped:
        log.notes.append(
            f"Passed over {plural(log.skipped, 'line')} with nothing, or a note, total or header "
            f"({listing(log.first_skipped, 5)})."
        )
    _refuse_mixing(options, log)
    for name in dict.fromkeys(name for each in log.updates for name in each.values):
        if name not in log.states and not options.book:
            raise ValueError(f"state {name} has no value in any row")
    return tables


def _refuse_mixing(options: Options, log: ReadingLog) -> None:
    """Unless they are to be pooled, each type of each record must be of one instrument."""
    if options.pool:
        return
    for (column, *_), spellings in log.symbols.items():
        counts = Counter[str]()
        for spelling, count in spellings.items():
            counts[symbol_key(spelling)] += count
        if len(found := [(value, count) for value, count in counts.most_common() if value]) > 1:
            example = shlex.quote(f"{column}={found[0][0]}")
            shown = listing((f"{value} ({plural(count, 'row')})" for value, count in found[:4]), 3)
            raise ValueError(
                f"column {column} holds {len(found):,} instruments, {shown}: choose one with where= "
                f"(--where {example}), or take them together with {option('pool')}"
            )
        if len(written := sorted(filter(None, spellings))) > 1:
            log.notes.append(f"Took {listing(map(repr, written))} in column {column} as one instrument.")


def refuse_overlap(tables: list[TradeTable], options: Options) -> None:
    """Unless they are to be pooled, the tables that hold a type must follow one another, and hold the same thing."""
    if options.pool or len(tables) < 2:
        return
    if "file" not in options.by and len(names := {table.quotes: table.name for table in tables}) > 1:
        raise ValueError(
            f"{names[True]} holds quotes and {names[False]} trades: read one kind, "
            f"or take them together with {option('pool')}"
        )
    spans = defaultdict(list)
    for table in tables:
        for code, first, last in _spans(table):
            spans[code].append((first, last, table.name))
    for of_type in spans.values():
        for (_, end, name), (start, _, following) in itertools.pairwise(sorted(of_type)):
            if start < end:
                raise ValueError(
                    f"{name} and {following} overlap in time, as different instruments, repeated rows or days "
                    f"without dates would: read one, or take them together with {option('pool')}"
                )


def events_from(tables: list[TradeTable], options: Options, log: ReadingLog) -> Events:
    """The tables as one cleaned record. The list is emptied."""
    calendar = _calendar(tables, options.tz)
    trades, names = with_types(_join(tables, options.only, log), options, log)
    events = (assemble if trades.sequences is None else assemble_sequences)(trades, names, calendar, options, log)
    return events.by_side() if options.by == ("side",) else events


def _read_source(source: Any, options: Options, log: ReadingLog, type_name: str | None = None) -> list[TradeTable]:
    tables, names = [], []
    for sheet in open_sheets(source, options, log.budget):
        names.append(sheet.name or "the table")
        with errors_named(sheet.name):
            if table := read_sheet(replace(sheet, type_name=type_name), options, log):
                tables.append(table)
    if not tables:
        if not +log.dropped:
            raise NoRows(next(iter(log.hints), f"there are no rows in {listing(names, 3)}"))
        left = f"no rows{f' of {type_name}' if type_name else ''} are left after dropping {log.losses()}"
        raise NoRows(". ".join([left, *log.hints[:1]]))
    return tables


def _spans(trades: Trades) -> Iterator[tuple[int, int, int]]:
    """Each sequence's code, or else each type's, and its first and last stamp."""
    if trades.sequences is not None:
        yield from pd.Series(trades.stamps).groupby(trades.sequences).agg(["min", "max"]).itertuples()
        return
    for code in [0] if trades.types is None else np.flatnonzero(np.bincount(trades.types)).tolist():
        stamps = trades.stamps if trades.types is None else trades.stamps[trades.types == code]
        yield code, int(stamps.min()), int(stamps.max())


def _calendar(tables: list[TradeTable], zone: datetime.tzinfo | None) -> Calendar:
    for lacks, cure in (
        (lambda table: not table.dated, "has no date, and other files have: put it in the file's name"),
        (lambda table: table.zone is None, f"has no time zone, and other files have: give {option('tz')}"),
    ):
        if 0 < len(lacking := [table.name for table in tables if lacks(table)]) < len(tables):
            raise ValueError(f"{lacking[0]} {cure}")
    if not tables[0].dated:
        if zone is not None:
            raise ValueError(f"{option('tz')} needs dates, and the data has none: give {option('date')}")
        return Calendar(False)
    shared = all(table.zone == tables[0].zone for table in tables)
    return Calendar(True, zone or (tables[0].zone if shared else datetime.UTC))


def _join(tables: list[TradeTable], only: str | None, log: ReadingLog) -> Trades:
    """All the tables' trades as one. The list is emptied, so that their memory goes."""
    every = [tables.pop() for _ in range(len(tables))][::-1]
    joined: dict[str, Any] = {}
    for name in ("stamps", "sides", "sizes", "types", "sequences"):
        known = [values for trades in every if (values := getattr(trades, name)) is not None]
        if len(known) == len(every):
            joined[name] = known[0] if len(known) == 1 else np.concatenate(known)
        elif known:
            log.notes.append(f"No {name} were kept: only some of the files have them.")
    trades = Trades(**joined)
    if only is None:
        return trades
    if trades.sides is None:
        raise ValueError(f"{option('only')} needs sides, and none were read: give {option('side')}")
    kept = trades[trades.sides == (1 if only == "buy" else -1)]
    if not len(kept):
        raise ValueError(f"no row is a {only}")
    log.dropped[f"that are not {only}s"] += len(trades) - len(kept)
    return kept
