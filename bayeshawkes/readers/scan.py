"""One pass over the blocks of a table, which keeps the rows and the columns that are wanted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Ints
from ..events.layout import listing, option
from .cells import Block, as_text, sample
from .columns import Columns
from .delimited import non_data_rows
from .headings import unit_in
from .labels import EMPTY
from .log import ReadingLog
from .options import Options
from .sources import Sheet
from .stacking import Runs
from .stamps import kind_of, read_stamps


class Scan:
    """The rows of a sheet that are data and pass the filters. `head` has the first few hundred of all its rows."""

    def __init__(self, sheet: Sheet, head: pa.Table, columns: Columns, options: Options, log: ReadingLog) -> None:
        self.sheet, self.columns, self.options, self.log = sheet, columns, options, log
        rule = columns.trade_rows
        roles = [*columns.time, columns.side, columns.size]
        if columns.trade_id:
            roles += [columns.trade_id, columns.price, columns.amount, *columns.symbols * options.pool]
        if rule and not columns.only_trades:
            roles.append(rule.column)
        wanted = list(dict.fromkeys(filter(None, roles)))
        known = {*wanted, *columns.symbols, columns.type, columns.instrument, columns.price, columns.amount}
        self.runs = Runs(head.select([name for name in head.column_names if name not in known and not options.pool]))

        blocks = self._data_rows(head.column_names)
        if options.gaps:
            blocks = _summed(blocks, columns.time[-1], options, sheet.row_word)
        if rule and columns.only_trades:
            used = {*known, *self.runs.columns, rule.column, *(each.column for each in columns.filters)}
            narrow = [name for name in head.column_names if name in used]
            blocks = rule.keep(((table.select(narrow), rows) for table, rows in blocks), log)

        tables, self._numbers = [], []
        self._labels = defaultdict[str, list[NDArray[np.int32]]](list)
        for table, rows in blocks:
            for condition in columns.filters:
                if len(rows):
                    keep = condition.holds(table, options.decimal)
                    log.dropped[f"that fail {condition}"] += int(np.count_nonzero(~keep))
                    table, rows = table.filter(keep), rows[keep]
            table, rows, labels = self._labelled(table, rows)
            for noun, codes in labels.items():
                self._labels[noun].append(codes)
            for name in columns.symbols:
                log.count_symbols(name, table[name], labels)
            self.runs.add(table)
            tables.append(table.select(wanted))
            self._numbers.append(rows.astype(np.uint32))
        self.table = pa.concat_tables(tables) if tables else head[:0]

    def codes(self, noun: str, dtype: type) -> NDArray | None:
        """Each row's code of "type" or of "instrument", if those are wanted."""
        return np.concatenate(self._labels[noun], dtype=dtype) if noun in self._labels else None

    def point_to(self, bad: Ints, column: str) -> str:
        cells = as_text(self.table[column].take(bad[:6])).to_pylist()
        shown = zip(np.concatenate(self._numbers)[bad], cells, strict=False)
        return listing((f"{self.sheet.row_word} {number}: {cell[:40]!r}" for number, cell in shown), 5)

    def starts_with_words(self) -> bool:
        """Whether the first row of a text file has no digit in the columns that were kept."""
        cells = (cell for column in self.table.columns for cell in sample(column[:1]))
        return self.sheet.row_word == "line" and not any(map(str.isdigit, "".join(cells)))

    def _data_rows(self, names: list[str]) -> Iterator[Block]:
        sheet, log = self.sheet, self.log
        for table, rows in sheet.blocks:
            log.budget.spend(len(rows))
            for name in set(names).difference(table.column_names):
                table = table.append_column(name, pa.nulls(len(rows), pa.string()))
            if sheet.row_word == "line" and len(lines := non_data_rows(table, self.columns.time[-1])):
                log.skipped += len(lines)
                log.first_skipped += [f"{sheet.name}:{line}" for line in rows[lines[:6]]]
                table, rows = table.take(np.delete(np.arange(len(rows)), lines)), np.delete(rows, lines)
            log.rows += len(rows)
            yield table, rows

    def _labelled(self, table: pa.Table, rows: Ints) -> tuple[pa.Table, Ints, dict[str, NDArray[np.int32]]]:
        """The rows of a block that have the labels asked for, and their codes of "type" and of "instrument"."""
        sheet, columns, log = self.sheet, self.columns, self.log
        found = (
            {} if sheet.type_name is None else {"type": np.full(len(rows), log.types.code(sheet.type_name), np.int32)}
        )
        for labels, name in ((log.instruments, columns.instrument), (log.types, columns.type)):
            if name is None:
                continue
            symbols = labels is log.instruments or columns.type_is_symbol
            found[labels.noun] = codes = labels.read(table[name], symbols) if len(rows) else np.empty(0, np.int32)
            if len(bad := np.flatnonzero(codes == EMPTY)):
                if not self.options.skip_bad:
                    raise ValueError(
                        f"column {name} gives no {labels.noun} at {sheet.row_word} {listing(rows[bad[:6]], 5)}: "
                        f"fill it in, or drop such rows with {option('skip_bad')}"
                    )
                log.dropped[f"with no {labels.noun} in {name}"] += len(bad)
                keep = codes != EMPTY
                table, rows, found = table.filter(keep), rows[keep], {noun: each[keep] for noun, each in found.items()}
        return table, rows, found


def _summed(blocks: Iterable[Block], name: str, options: Options, row_word: str) -> Iterator[Block]:
    """The blocks with the elapsed time in place of each gap. No row may have been filtered out before."""
    elapsed = 0
    for table, rows in blocks:
        if not len(rows):
            continue
        unit = None if kind_of(table[name]) == "clock" else options.unit or unit_in(name) or "s"
        stamps = read_stamps([table[name]], [name], replace(options, unit=unit, date=None))
        if len(bad := np.flatnonzero(stamps.values < 0)) or stamps.dated:
            where = f"{row_word} {rows[bad[0] if len(bad) else 0]}"
            raise ValueError(f"{option('gaps')} needs a length of time in every row of {name}, and {where} has none")
        if elapsed + stamps.values.sum(dtype=float) > 2**62:
            raise ValueError(f"the gaps in {name} add up to over a century: give their {option('unit')}")
        times = elapsed + np.cumsum(stamps.values)
        elapsed = int(times[-1])
        yield table.set_column(table.column_names.index(name), name, pa.array(times, pa.duration("ns"))), rows
