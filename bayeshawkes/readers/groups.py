"""Sorting a table's rows into groups, by their instrument and type."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Ints
from ..events.layout import listing, option
from .columns import Columns
from .labels import EMPTY, MAX_TYPES
from .log import ReadingLog
from .options import Layout
from .sources import Sheet

type LabelCodes = dict[str, NDArray[np.int32]]
"""Each row's code of "type" and of "instrument", for those that are wanted."""


def read_labels(
    table: pa.Table, rows: Ints, sheet: Sheet, columns: Columns, layout: Layout, log: ReadingLog
) -> tuple[pa.Table, Ints, LabelCodes]:
    """The rows of a block that have the labels asked for, and the codes of those."""
    found: LabelCodes = {}
    if sheet.kind is not None:
        found["type"] = np.full(len(rows), log.types.code(sheet.kind), np.int32)
    for labels, name in ((log.instruments, columns.instrument), (log.types, columns.kind)):
        if name is None:
            continue
        symbols = labels is log.instruments or columns.kind_is_symbol
        found[labels.noun] = codes = labels.read(table[name], symbols) if len(rows) else np.empty(0, np.int32)
        if len(bad := np.flatnonzero(codes == EMPTY)):
            if not layout.skip_bad:
                raise ValueError(
                    f"column {name} gives no {labels.noun} at {sheet.row_word} {listing(rows[bad[:6]], 5)}: "
                    f"fill it in, or drop such rows with {option('skip_bad')}"
                )
            log.dropped[f"with no {labels.noun} in {name}"] += len(bad)
            keep = codes != EMPTY
            table, rows, found = table.filter(keep), rows[keep], {noun: each[keep] for noun, each in found.items()}
    return table, rows, found


def group_numbers(types: NDArray | None, instruments: NDArray | None) -> Ints | None:
    """One number for each pair of an instrument and a type."""
    if instruments is None:
        return None if types is None else types.astype(np.int64)
    return instruments.astype(np.int64) * MAX_TYPES + (0 if types is None else types)


def rows_by(codes: NDArray) -> list[Ints]:
    """The rows that have each of the codes, in their own order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
