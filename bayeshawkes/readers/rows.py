"""From one table to its trades, with a log of every row that is not one."""

import itertools
from dataclasses import replace

import numpy as np

from ..events.cleaning import plural
from ..events.clock import SECOND, Trades
from ..events.layout import option
from .cells import decimal_mark, is_text, sample
from .columns import Columns
from .dates import MISSING
from .headings import first_named
from .log import ReadingLog
from .marks import read_marks, without_running_total
from .options import Options
from .repeats import has_repeats, keys_of
from .scan import Scan
from .sources import Sheet
from .stamps import is_fraction, kind_of, read_stamps
from .time_columns import refuse_gaps
from .trade_table import TradeTable, rows_by
from .wall_clock import across_midnight, localize, zone_of_stamps

_START = 100_000
"""The most rows by which a table's layout is judged."""
_BARS = f"these rows are price bars, not trades: if they are events, name {option('time')}"


def read_sheet(sheet: Sheet, options: Options, log: ReadingLog) -> TradeTable | None:
    """The trades in a table, or None if it has no rows, or the filters leave none."""
    first = next((block for block in sheet.blocks if len(block[1])), None)
    if first is None:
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
    if columns.size and options.size is None:
        table = without_running_total(table, columns.size, columns.vendor.running_total, log)
    return table if len(table) else None


def _placed(scan: Scan) -> TradeTable:
    """The rows that have a time, with their marks, on their own day and in their zone."""
    name, columns, options, log = scan.sheet.name, scan.columns, scan.options, scan.log
    stamps = read_stamps([scan.table[column] for column in columns.time], columns.time, options, from_file=bool(name))
    noted = len(log.notes)
    sides, sizes = read_marks(scan)
    table = TradeTable(
        stamps.values,
        sides,
        sizes,
        scan.codes("type", np.int16),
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

    values, groups = table.stamps, table.groups
    time = [each for each in columns.time if not is_fraction(each, scan.table[each], named=True)] or columns.time
    of_day = len(time) == 1 and (stamps.how == "times of day" or stamps.how.endswith("midnight"))
    if (of_day and not options.gaps) or (len(time) == 2 and kind_of(scan.table[time[0]]) == "date"):
        values = across_midnight(values, [slice(None)] if groups is None else [*rows_by(groups)], time, options, log)
    if stamps.dated and stamps.zone is None and (zone := zone_of_stamps(columns.time, options)):
        values, table = localize(values, zone), replace(table, zone=zone)
    table = replace(table, stamps=values)
    if (refusal := scan.runs.restart(table, readable, groups)) and not has_repeats(table):
        raise ValueError(refusal)
    return table


def _took(columns: Columns, how: str, trades: Trades) -> str:
    used = [f"times from column {'+'.join(columns.time)} ({how})"]
    used += [f"sides from {columns.side or 'the sign of the size'}"] * (trades.sides is not None)
    used += [f"sizes from {columns.size}"] * (trades.sizes is not None)
    used += [f"types from {columns.type}"] * (columns.type is not None)
    used += [f"instruments from {columns.instrument}"] * (columns.instrument is not None)
    return f"Took {', '.join(used)}{f', in the layout of {columns.vendor.name}' * bool(columns.vendor.name)}."
