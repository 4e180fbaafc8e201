"""A column of sizes that is really the volume traded so far."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..events.layout import option
from .groups import group_numbers, rows_by
from .headings import has_word
from .log import ReadingLog
from .trade_table import TradeTable


def without_running_total(table: TradeTable, column: str, known: bool, log: ReadingLog) -> TradeTable:
    """If the sizes count up in time, the rows at which they rise, with each rise as the size.

    `known` says that the layout is one that has a running total.
    """
    stamps, totals = table.trades.stamps, table.trades.sizes
    if totals is None:
        return table
    least = 0 if known else 7 if has_word(column, "vol|volume") else 30
    sizes = _rises(stamps, totals, least) if table.instruments is None else None
    if sizes is None and (groups := group_numbers(table.trades.types, table.instruments)) is not None:
        sizes = _rises_by_group(stamps, totals, groups, least)
    if sizes is None and known:
        log.notes.append(f"No sizes were read: column {column} is a running total, but does not count up.")
        return replace(table, trades=replace(table.trades, sizes=None))
    if sizes is None:
        return table
    log.notes.append(
        f"Column {column} is a running total, so the sizes are its rises; {option('size')} takes it as written."
    )
    log.dropped[f"that are not trades, as {column} does not rise"] += int(np.count_nonzero(sizes == 0))
    return replace(table, trades=replace(table.trades, sizes=sizes))[sizes > 0]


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
