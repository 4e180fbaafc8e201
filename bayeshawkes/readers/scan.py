"""One pass over the blocks of a table, which keeps the rows and the columns that are wanted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Ints
from ..events.layout import listing
from .cells import Cells, as_text, is_text, sample
from .columns import Columns
from .gaps import summed
from .groups import LabelCodes, group_numbers, read_labels
from .log import ReadingLog
from .non_data import first_bytes, non_data_rows
from .options import Layout
from .sources import Block, Sheet
from .stacking import Runs


@dataclass(frozen=True)
class Scan:
    table: pa.Table
    numbers: Cells
    """By which a message points to each row."""
    row_word: str
    labels: LabelCodes
    runs: Runs

    def point_to(self, bad: Ints, column: str) -> str:
        shown = zip(bad, as_text(self.table[column].take(bad[:6])).to_pylist(), strict=False)
        return listing((f"{self.row_word} {self.numbers[int(i)]}: {cell[:40]!r}" for i, cell in shown), 5)

    def starts_with_words(self) -> bool:
        """Whether the first row of a text file has no digit in the columns that were kept."""
        cells = (cell for column in self.table.columns for cell in sample(column[:1]))
        return self.row_word == "line" and not any(map(str.isdigit, "".join(cells)))


def scan(sheet: Sheet, head: pa.Table, columns: Columns, layout: Layout, log: ReadingLog) -> Scan | None:
    """The rows that are data and pass the filters, or None if there are none."""
    rule = columns.trade_rows
    roles = [*columns.time, columns.side, columns.size]
    if columns.trade_id:
        roles += [columns.trade_id, columns.price, *columns.symbols * layout.pool]
        roles += [columns.amount] * (columns.amount != columns.size)
    if rule and not columns.only_trades:
        roles.append(rule.column)
    wanted = list(dict.fromkeys(filter(None, roles)))
    known = {*wanted, *columns.symbols, columns.kind, columns.instrument, columns.price, columns.amount}
    runs = Runs(head.select([name for name in head.column_names if name not in known and not layout.pool]))

    blocks = _data_rows(sheet, head.column_names, columns.time[-1], log)
    if layout.gaps:
        blocks = summed(blocks, columns.time[-1], layout, sheet.row_word)
    if rule and columns.only_trades:
        used = {*known, *runs.columns, rule.column, *(each.column for each in columns.filters)}
        narrow = [name for name in head.column_names if name in used]
        blocks = rule.keep(((table.select(narrow), rows) for table, rows in blocks), log)

    # Fresh memory costs as much as parsing does, so text is packed as it comes, where that loses nothing.
    packers = {columns.side: _as_categories} if columns.side else {}
    for name in filter(None, (columns.time[0] if len(columns.time) == 1 else None, columns.trade_id)):
        if is_text(head[name]) and all(map(str.isdigit, sample(head[name]))):
            packers[name] = _as_integers
    packers = {name: pack for name, pack in packers.items() if roles.count(name) == 1}
    tables: list[pa.Table] = []
    numbering, labelling = [], []
    for table, rows in blocks:
        for condition in columns.filters:
            if len(rows):
                keep = condition.holds(table, layout.decimal)
                log.dropped[f"that fail {condition}"] += int(np.count_nonzero(~keep))
                table, rows = table.filter(keep), rows[keep]
        table, rows, labels = read_labels(table, rows, sheet, columns, layout, log)
        labelling.append(labels)
        for name in columns.symbols:
            log.count_symbols(name, table[name], group_numbers(labels.get("type"), labels.get("instrument")))
        runs.add(table)
        table = table.select(wanted)
        for name, pack in list(packers.items()):
            cells = table[name]
            if cells.type == pa.string() and not cells.null_count and (packed := pack(cells)) is not None:
                table = table.set_column(wanted.index(name), name, packed)
            else:
                del packers[name]
                tables = [t.set_column(wanted.index(name), name, t[name].cast(pa.string())) for t in tables]
        tables.append(table)
        numbering.append(pa.array(rows.astype(np.uint32)))
    if not runs.rows:
        return None
    labels = {noun: np.concatenate([block[noun] for block in labelling]) for noun in labelling[0]}
    return Scan(pa.concat_tables(tables), pa.chunked_array(numbering), sheet.row_word, labels, runs)


def _data_rows(sheet: Sheet, names: list[str], time: str, log: ReadingLog) -> Iterator[Block]:
    for table, rows in sheet.blocks:
        for name in set(names).difference(table.column_names):
            table = table.append_column(name, pa.nulls(len(rows), pa.string()))
        if sheet.row_word == "line" and len(lines := non_data_rows(table, time)):
            log.skipped += len(lines)
            log.first_skipped += [f"{sheet.name}:{line}" for line in rows[lines[:6]]]
            table, rows = table.take(np.delete(np.arange(len(rows)), lines)), np.delete(rows, lines)
        log.rows += len(rows)
        yield table, rows


def _as_integers(cells: Cells) -> Cells | None:
    """The text as integers, if they would be written out as the same text."""
    try:
        return cells.cast(pa.int64()) if (first_bytes(cells) > ord("0")).all() else None
    except pa.ArrowInvalid:
        return None


def _as_categories(cells: Cells) -> Cells | None:
    """The text as a dictionary, if a byte can tell its values apart."""
    try:
        return pc.dictionary_encode(cells).cast(pa.dictionary(pa.int8(), pa.string()))
    except pa.ArrowInvalid:
        return None
