"""The sides and sizes of a table's rows, also where the sizes are really the volume traded so far."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..events.cleaning import plural
from ..events.layout import listing, option
from .cells import by_value, numbers
from .filters import TradesAmongQuotes, has_bits, refuse_late_trades
from .headings import has_word
from .log import ReadingLog
from .scan import Scan
from .sides import side_codes
from .trade_table import TradeTable, rows_by


def read_marks(scan: Scan) -> tuple[NDArray[np.int8] | None, Floats | None]:
    """Sides and sizes. A column that the user named must be readable; one that was only found is let go."""
    columns, options, reasons = scan.columns, scan.options, scan.columns.reasons
    sides = sizes = None
    try:
        if columns.side:
            sides = _read_sides(scan, columns.side)
    except ValueError as error:
        if options.side is not None or options.buy is not None or isinstance(error, TradesAmongQuotes):
            raise
        reasons["side"] = str(error)
    try:
        if columns.size:
            values = numbers(scan.table[columns.size], options.decimal)[0]
            if len(bad := np.flatnonzero(~np.isfinite(values))):
                where = scan.point_to(bad, columns.size)
                raise ValueError(f"column {columns.size} has no number in {plural(len(bad), 'row')} ({where})")
            sizes = values
    except ValueError as error:
        if options.size is not None:
            raise
        reasons["size"] = str(error)
    if sizes is not None and sizes.min() < 0:
        if columns.side is None and options.side is None:
            sides = np.sign(sizes).astype(np.int8)
            reasons.pop("side", None)
        sizes = np.abs(sizes)
    scan.log.notes += [f"No {what}s were read: {reason}." for what, reason in reasons.items()]
    return sides, sizes


def _read_sides(scan: Scan, name: str) -> NDArray[np.int8]:
    table, columns, options, log, vendor = scan.table, scan.columns, scan.options, scan.log, scan.columns.vendor
    if options.book:
        return table[name].to_numpy().astype(np.int8)
    theirs = name == vendor.side and options.buy is None
    buy = vendor.buy if theirs else options.buy

    def convert(values: list[str]) -> list[int]:
        if theirs and (bits := vendor.side_bits):
            return [has_bits(value, bits[0]) - has_bits(value, bits[1]) for value in values]
        if (codes := side_codes(values, name, buy)) is None:
            if name not in (*columns.types, *(each.column for each in columns.filters)):
                refuse_late_trades(values, name)
            raise ValueError(
                f"column {name} holds {listing(sorted(set(values)))}; "
                f"keep two values with {option('where')} and say which is a buy with {option('buy')}"
            )
        if {value.lower() for value in values} == {"bid", "ask"} and not has_word(name, ".*side|taker|aggressor"):
            log.notes.append(f"Column {name} holds bid and ask: unless these are sides, the events are quotes.")
        return codes

    sides = by_value(table[name], convert, np.int8)
    if theirs and buy is not None:
        log.notes.append(f"Column {name} is about the maker, so {buy} was read as the taker's buy.")
        if columns.trade_rows is not None and not columns.only_trades:
            sides[~columns.trade_rows.holds(table)] *= -1  # An order keeps its own side.
    return sides


def without_running_total(table: TradeTable, column: str, known: bool, log: ReadingLog) -> TradeTable:
    """If the sizes count up in time, the rows at which they rise, with each rise as the size.

    `known` says that the layout is one that has a running total.
    """
    stamps, totals = table.stamps, table.sizes
    if totals is None:
        return table
    least = 0 if known else 7 if has_word(column, "vol|volume") else 30
    sizes = _rises(stamps, totals, least) if table.instruments is None else None
    if sizes is None and (groups := table.groups) is not None:
        sizes = _rises_by_group(stamps, totals, groups, least)
    if sizes is None and known:
        log.notes.append(f"No sizes were read: column {column} is a running total, but does not count up.")
        return replace(table, sizes=None)
    if sizes is None:
        return table
    log.notes.append(
        f"Column {column} is a running total, so the sizes are its rises; {option('size')} takes it as written."
    )
    log.dropped[f"that are not trades, as {column} does not rise"] += int(np.count_nonzero(sizes == 0))
    return replace(table, sizes=sizes)[sizes > 0]


def _rises_by_group(stamps: Ints, totals: Floats, groups: Ints, least: int) -> Floats | None:
    """The largest group decides, as others may be too short to tell."""
    sizes = np.empty(len(totals))
    for rank, rows in enumerate(sorted(rows_by(groups), key=len, reverse=True)):
        if (rises := _rises(stamps[rows], totals[rows], 0 if rank else least)) is None:
            return None
        sizes[rows] = rises
    return sizes


def _rises(stamps: Ints, totals: Floats, least: int) -> Floats | None:
    """Each row's share of the total, which may start again now and then. None unless it rises `least` times."""
    stride = len(stamps) // 1000
    if least and stride > 1 and np.ptp(totals[::stride]) == 0:
        return None
    if least and stride > 1:  # Ordinary sizes fall as often as they rise, which their first rows show.
        steps = np.diff(totals[np.argsort(stamps[:1000], kind="stable")])
        if 3 * min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)) > np.count_nonzero(steps):
            return None
    order = np.lexsort((totals, stamps))
    steps = np.diff(totals[order])
    between = steps[np.diff(stamps[order]) > 0]
    rises, falls = between[between > 0], np.count_nonzero(between < 0)
    if len(rises) < least or falls > len(rises) // 20 + (not least) or (least and np.ptp(rises) < 1e-6 * rises[0]):
        return None
    sizes = np.r_[totals[order[0]], steps]
    opening = np.r_[True, steps < 0]
    sizes[opening] = totals[order[opening]]
    if len(rises):  # A record that begins late in the day opens with the total of trades that it does not list.
        sizes[opening & (sizes > 10 * rises.max())] = np.median(rises)
    placed = np.empty(len(sizes))
    placed[order] = sizes
    return placed
