"""From one table to its trades, with a log of every row that is not one."""

import itertools
from dataclasses import replace

import numpy as np

from ..events.cleaning import plural
from ..events.clock import SECOND, Trades
from ..events.layout import option
from .cells import decimal_mark, is_text, sample
from .columns import Columns, find_columns
from .dates import MISSING
from .gaps import refuse_gaps
from .groups import group_numbers, rows_by
from .headings import first_named
from .log import ReadingLog
from .marks import read_marks
from .midnight import across_midnight
from .options import Layout
from .repeats import has_repeats, keys_of
from .scan import Scan, scan
from .sources import Sheet
from .stamps import Stamps, is_fraction, kind_of, localize, read_stamps
from .totals import without_running_total
from .trade_table import TradeTable
from .zones import zone_of_stamps

_START = 100_000
"""The most rows by which a table's layout is judged."""
_BARS = f"these rows are price bars, not trades: if they are events, name {option('time')}"


def read_sheet(sheet: Sheet, layout: Layout, log: ReadingLog) -> TradeTable | None:
    """The trades in a table, or None if it has no rows, or the filters leave none."""
    first = next((block for block in sheet.blocks if len(block[1])), None)
    if first is None:
        return None
    if sheet.row_word == "line" and first[1][0] > 2:
        log.notes.append(f"The rows of {sheet.name} begin at line {first[1][0]}.")
    start, head = first[0][:_START], first[0][:300]
    marks = (sample(cells) for cells in head.columns if is_text(cells))
    date = layout.date or (None if layout.gaps else sheet.date)
    layout = replace(layout, date=date, decimal=layout.decimal or decimal_mark(*marks))
    bar = [first_named(name, head.column_names) for name in ("open", "high", "low", "close")]
    if (may_be_bars := layout.time is None and all(bar)) and any(start[name] != start[bar[0]] for name in bar):
        raise ValueError(_BARS)
    columns = find_columns(start, layout, sheet.name)
    if layout.gaps and len(columns.time) > 1:
        raise ValueError(f"{option('gaps')} sums one column: name it with {option('time')}")
    if layout.gaps is None and len(columns.time) == 1:
        refuse_gaps(start[columns.time[0]], columns.time[0], layout)
    rows = scan(replace(sheet, blocks=itertools.chain([first], sheet.blocks)), head, columns, layout, log)
    if rows is None:
        return None

    rule = columns.trade_rows
    quotes = columns.quotes or bool(rule and columns.only_trades and not rule.found)
    if quotes:
        log.notes.append("The rows are quotes, not trades: each event is an update of the bid or the ask.")
        side, size = (None if layout.side is None else columns.side), (None if layout.size is None else columns.size)
        columns = replace(columns, side=side, size=size, reasons={}) if rule else replace(columns, reasons={})
    stamps = read_stamps([rows.table[name] for name in columns.time], columns.time, layout, from_file=bool(sheet.name))
    table = _placed(sheet, rows, stamps, columns, layout, log)
    if may_be_bars and not (table.trades.stamps % (60 * SECOND)).any():
        raise ValueError(_BARS)
    if columns.size and layout.size is None:
        table = without_running_total(table, columns.size, columns.vendor.running_total, log)
    return replace(table, quotes=quotes) if len(table.trades) else None


def _placed(sheet: Sheet, rows: Scan, stamps: Stamps, columns: Columns, layout: Layout, log: ReadingLog) -> TradeTable:
    """The rows that have a time, with their marks, on their own day and in their zone."""
    noted = len(log.notes)
    sides, sizes = read_marks(rows, columns, layout, log)
    types = rows.labels["type"].astype(np.int16) if "type" in rows.labels else None
    trades, keys = (
        Trades(stamps.values, sides, sizes, types),
        keys_of(rows.table, columns, sizes is not None, layout.decimal),
    )
    log.notes.insert(noted, _took(columns, "gaps, summed" if layout.gaps else stamps.how, trades))
    table = TradeTable(sheet.name, trades, stamps.zone, stamps.dated, rows.labels.get("instrument"), keys)
    readable = stamps.values != MISSING
    if len(bad := np.flatnonzero(~readable)):
        where = rows.point_to(bad, columns.time[-1])
        if not layout.skip_bad or not readable.any():
            remedy = f"see {option('time')} and {option('time_format')}"
            remedy = f"mend them, or drop them with {option('skip_bad')}" if readable.any() else remedy
            if bad.tolist() == [0] and readable.any() and rows.starts_with_words():
                remedy = f"if it is a row of units, drop it with {option('skip_bad')}, and see {option('unit')}"
            raise ValueError(f"no readable time in {plural(len(bad), 'row')} ({where}): {remedy}")
        log.dropped["without a readable time"] += len(bad)
        log.notes.append(f"No readable time in {sheet.name or 'the table'}: {where}.")
        table = table[readable]

    values, groups = table.trades.stamps, group_numbers(table.trades.types, table.instruments)
    time = [name for name in columns.time if not is_fraction(name, rows.table[name], named=True)] or columns.time
    of_day = len(time) == 1 and (stamps.how == "times of day" or stamps.how.endswith("midnight"))
    if (of_day and not layout.gaps) or (len(time) == 2 and kind_of(rows.table[time[0]]) == "date"):
        values = across_midnight(values, [slice(None)] if groups is None else [*rows_by(groups)], time, layout, log)
    if stamps.dated and stamps.zone is None and (zone := zone_of_stamps(columns.time, layout)):
        values, table = localize(values, zone), replace(table, zone=zone)
    table = replace(table, trades=replace(table.trades, stamps=values))
    if (refusal := rows.runs.restart(table.trades, readable, groups)) and not has_repeats(table):
        raise ValueError(refusal)
    return table


def _took(columns: Columns, how: str, trades: Trades) -> str:
    used = [f"times from column {'+'.join(columns.time)} ({how})"]
    used += [f"sides from {columns.side or 'the sign of the size'}"] * (trades.sides is not None)
    used += [f"sizes from {columns.size}"] * (trades.sizes is not None)
    used += [f"types from {columns.kind}"] * (columns.kind is not None)
    used += [f"instruments from {columns.instrument}"] * (columns.instrument is not None)
    return f"Took {', '.join(used)}{f', in the layout of {columns.vendor.name}' * bool(columns.vendor.name)}."
