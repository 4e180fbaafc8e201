"""The sides and sizes of a table's rows."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Floats
from ..events.cleaning import plural
from ..events.layout import listing, option
from .actions import TradesAmongQuotes, has_bits, refuse_late_trades
from .cells import by_value, numbers
from .columns import Columns
from .headings import has_word
from .log import ReadingLog
from .options import Layout
from .scan import Scan
from .sides import side_codes


def read_marks(
    rows: Scan, columns: Columns, layout: Layout, log: ReadingLog
) -> tuple[NDArray[np.int8] | None, Floats | None]:
    """Sides and sizes. A column that the user named must be readable; one that was only found is let go."""
    sides = sizes = None
    reasons = dict(columns.reasons)
    try:
        if columns.side:
            sides = _read_sides(rows.table, columns.side, columns, layout, log)
    except ValueError as error:
        if layout.side is not None or layout.buy is not None or isinstance(error, TradesAmongQuotes):
            raise
        reasons["side"] = str(error)
    try:
        if columns.size:
            values = numbers(rows.table[columns.size], layout.decimal)[0]
            if len(bad := np.flatnonzero(~np.isfinite(values))):
                where = rows.point_to(bad, columns.size)
                raise ValueError(f"column {columns.size} has no number in {plural(len(bad), 'row')} ({where})")
            sizes = values
    except ValueError as error:
        if layout.size is not None:
            raise
        reasons["size"] = str(error)
    if sizes is not None and sizes.min() < 0:
        if columns.side is None and layout.side is None:
            sides = np.sign(sizes).astype(np.int8)
            reasons.pop("side", None)
        sizes = np.abs(sizes)
    log.notes += [f"No {what}s were read: {reason}." for what, reason in reasons.items()]
    return sides, sizes


def _read_sides(table: pa.Table, name: str, columns: Columns, layout: Layout, log: ReadingLog) -> NDArray[np.int8]:
    vendor = columns.vendor
    theirs = name == vendor.side and layout.buy is None
    buy = vendor.buy if theirs else layout.buy

    def convert(values: list[str]) -> list[int]:
        if theirs and (bits := vendor.side_bits):
            return [has_bits(value, bits[0]) - has_bits(value, bits[1]) for value in values]
        if (codes := side_codes(values, name, buy)) is None:
            if name not in (columns.kind, *(each.column for each in columns.filters)):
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
