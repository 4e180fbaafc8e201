"""From one table to its trades, with a log of every row that is not one."""

import datetime
import itertools
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..arrays import Ints
from ..events.cleaning import plural
from ..events.clock import SECOND, Trades
from ..events.layout import option
from .book.lobster import is_orderbook
from .book.messages import EVENT
from .cells import decimal_mark, is_text, sample
from .columns import Columns
from .dates import MISSING
from .headings import first_named
from .log import ReadingLog
from .marks import read_marks, without_running_total
from .options import UNITS, Options
from .repeats import has_repeats, keys_of
from .scan import Scan
from .sources import Sheet
from .stamps import Stamps, is_fraction, kind_of, read_stamps
from .time_columns import refuse_gaps
from .trade_table import TradeTable, combined, rows_by
from .updates import Updates, state_values
from .vendors import recognise
from .wall_clock import across_midnight, localize, zone_of_stamps

_START = 100_000
"""The most rows by which a table's layout is judged."""
_BARS = f"these rows are price bars, not trades: if they are events, name {option('time')}"


def read_sheet(sheet: Sheet, options: Options, log: ReadingLog) -> TradeTable | None:
    """The trades in a table, or None if it has no rows, or the filters leave none."""
    first = next((block for block in sheet.blocks if len(block[1])), None)
    if first is None:
        return None
    if options.book and is_orderbook(sheet.name) and not recognise(first[0][:300], sheet.name).name:
        log.hints.append(f"{sheet.name} is read with its messages: name their file")
        return None
    if sheet.row_word == "line" and first[1][0] > 2:
        log.notes.append(f"The rows of {sheet.name} begin at line {first[1][0]}.")
    start, head = first[0][:_START], first[0][:300]
    marks = (sample(cells) for cells in head.columns if is_text(cells))
    date = options.date or (None if options.gaps else sheet.date)
    options = replace(options, date=date, decimal=options.decimal or decimal_mark(*marks))
    bar = [first_named(name, head.column_names) for name in ("open", "high", "low", "close")]
    if (may_be_bars := options.time is None and all(bar)) and any(start[name] != start[bar[0]] for name in bar):
        raise ValueError(_BARS)
    columns = Columns(start, options, sheet.name)
    if options.gaps and len(columns.time) > 1:
        raise ValueError(f"{option('gaps')} sums one column: name it with {option('time')}")
    if options.gaps is None and len(columns.time) == 1:
        refuse_gaps(start[columns.time[0]], columns.time[0], options)
    scan = Scan(replace(sheet, blocks=itertools.chain([first], sheet.blocks)), head, columns, options, log)
    if scan.updates:
        log.updates.append(_updates(scan))
    if not scan.table.num_rows:
        return None

    rule = columns.trade_rows
    if columns.quotes or (rule and columns.only_trades and not rule.found):
        log.notes.append("The rows are quotes, not trades: each event is an update of the bid or the ask.")
        columns.quotes, columns.reasons = True, {}
        if rule:
            columns.side = None if options.side is None else columns.side
            columns.size = None if options.size is None else columns.size
    table = _placed(scan)
    if may_be_bars and not (table.stamps % (60 * SECOND)).any():
        raise ValueError(_BARS)
    if columns.size and options.size is None and not options.book:
        table = without_running_total(table, columns.size, columns.vendor.running_total, log)
    return table if len(table) else None


def _placed(scan: Scan) -> TradeTable:
    """The rows that have a time, with their marks, on their own day and in their zone."""
    name, columns, options, log = scan.sheet.name, scan.columns, scan.options, scan.log
    stamps = _stamps(scan.table, scan)
    noted = len(log.notes)
    sides, sizes = read_marks(scan)
    table = TradeTable(
        stamps.values,
        sides,
        sizes,
        scan.codes("type", np.int16 if len(columns.types) == 1 else np.int32),
        sequences=scan.codes("sequence", np.int32),
        name=name,
        zone=stamps.zone,
        dated=stamps.dated,
        quotes=columns.quotes,
        instruments=scan.codes("instrument", np.int32),
        keys=keys_of(scan.table, columns, sizes is not None, options.decimal),
    )
    log.notes.insert(noted, _took(columns, "gaps, summed" if options.gaps else stamps.how, table))
    readable = stamps.values != MISSING
    if len(bad := np.flatnonzero(~readable)):
        where = scan.point_to(bad, columns.time[-1])
        if not options.skip_bad or not readable.any():
            remedy = f"see {option('time')} and {option('time_format')}"
            remedy = f"mend them, or drop them with {option('skip_bad')}" if readable.any() else remedy
            if bad.tolist() == [0] and readable.any() and scan.starts_with_words():
                remedy = f"if it is a row of units, drop it with {option('skip_bad')}, and see {option('unit')}"
            raise ValueError(f"no readable time in {plural(len(bad), 'row')} ({where}): {remedy}")
        log.dropped["without a readable time"] += len(bad)
        log.notes.append(f"No readable time in {name or 'the table'}: {where}.")
        table = table[readable]

    groups = table.groups
    values, zone = _on_calendar(replace(stamps, values=table.stamps), groups, scan.table, scan)
    table = replace(table, stamps=values, zone=zone)
    if (refusal := scan.runs.restart(table, readable, groups)) and not has_repeats(table):
        raise ValueError(refusal)
    return table


def _stamps(table: pa.Table, scan: Scan) -> Stamps:
    time, options = scan.columns.time, scan.options
    stamps = read_stamps([table[column] for column in time], time, options, from_file=bool(scan.sheet.name))
    if options.sequence is not None and stamps.how in ("min", "h", "d"):
        # Sets of sequences come in hours or days, whose decimals miss the clock's ticks by their last digit.
        known = stamps.values != MISSING
        rounded = np.where(known, (stamps.values + UNITS["ms"] // 2) // UNITS["ms"] * UNITS["ms"], MISSING)
        if (np.abs(rounded - stamps.values) <= UNITS[stamps.how] // SECOND).all():
            return replace(stamps, values=rounded)
    return stamps


def _on_calendar(
    stamps: Stamps, groups: Ints | None, table: pa.Table, scan: Scan
) -> tuple[Ints, datetime.tzinfo | None]:
    """The readable stamps of the table on their own day and in their zone, and that zone."""
    values, names, options = stamps.values, scan.columns.time, scan.options
    time = [each for each in names if not is_fraction(each, table[each], named=True)] or names
    of_day = len(time) == 1 and (stamps.how == "times of day" or stamps.how.endswith("midnight"))
    if (of_day and not options.gaps) or (len(time) == 2 and kind_of(table[time[0]]) == "date"):
        each: list[Ints | slice] = [slice(None)] if groups is None else [*rows_by(groups)]
        values = across_midnight(values, each, time, options, scan.log)
    if stamps.dated and stamps.zone is None and (zone := zone_of_stamps(names, options)):
        return localize(values, zone), zone
    return values, stamps.zone


def _updates(scan: Scan) -> Updates:
    """The states' values in all the rows that have a time. Events must have one, unless other rows alone do."""
    options, log = scan.options, scan.log
    tables, owners = zip(*scan.updates, strict=True)
    table, scan.updates = pa.concat_tables(tables), []
    codes = [
        np.concatenate([x[key] for x in owners]) if key in owners[0] else None for key in ("instrument", "sequence")
    ]
    values = {}
    for name in scan.columns.states:
        how = name, log.states, options.decimal, scan.sheet.categories.get(name, ())
        values[name] = state_values(table[name], *how)
        if options.book or not len(scan.table) or not np.isnan(values[name]).any():
            continue
        if 0 < len(gaps := np.flatnonzero(np.isnan(state_values(scan.table[name], *how)))) < len(scan.table):
            found = f"state {name} has {plural(len(gaps), 'gap')} ({scan.point_to(gaps, name)})"
            if not options.skip_bad:
                raise ValueError(f"{found}: fill them in, or let the value before hold with {option('skip_bad')}")
            log.notes.append(f"The {found}, through which the value before holds.")
    stamps = _stamps(table, scan)
    updates = Updates(stamps.values, values, *codes)[stamps.values != MISSING]
    groups = combined(updates.instruments, updates.sequences)
    placed = _on_calendar(replace(stamps, values=updates.stamps), groups, table, scan)[0].copy()
    if options.book:
        known = np.flatnonzero(~np.isnan(table["imbalance"].to_numpy())[stamps.values != MISSING])
        for rows in [known] if groups is None else [known[each] for each in rows_by(groups[known])]:
            placed[rows] = _in_feed_order(placed[rows])
    return replace(updates, stamps=placed)


def _in_feed_order(stamps: Ints) -> Ints:
    """A book holds all the rows before it, so it is not known until the latest of their stamps."""
    steps = np.diff(stamps)
    if np.count_nonzero(steps < 0) > 0.2 * np.count_nonzero(steps):
        raise ValueError(f"{option('book')} needs the rows in the feed's own order, from the earliest to the latest")
    return np.maximum.accumulate(stamps)


def _took(columns: Columns, how: str, trades: Trades) -> str:
    used = [f"times from column {'+'.join(columns.time)} ({how})"]
    used += [f"sides from {columns.side or 'the sign of the size'}"] * (trades.sides is not None)
    used += [f"sizes from {columns.size}"] * (trades.sizes is not None)
    used += [f"types from {'+'.join(filter(None, columns.types))}"] * any(columns.types)
    if columns.types == [EVENT]:
        used[1:] = ["events from the book"]
    used += [f"states {' and '.join(columns.states)}"] * bool(columns.states)
    used += [f"sequences from {columns.sequence}"] * (columns.sequence is not None)
    used += [f"instruments from {columns.instrument}"] * (columns.instrument is not None)
    return f"Took {', '.join(used)}{f', in the layout of {columns.vendor.name}' * bool(columns.vendor.name)}."
