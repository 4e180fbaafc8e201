"""One pass over the blocks of a table, which keeps the rows and the columns that are wanted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Ints
from ..events.layout import listing, option
from .book.feed import with_book
from .book.messages import STATES, TYPES
from .cells import Block, as_text, sample
from .columns import Columns
from .delimited import non_data_rows
from .headings import unit_in
from .labels import EMPTY, MAX_TYPES, Labels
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
        roles = [*columns.time, columns.side, columns.size, *columns.states]
        if columns.trade_id:
            roles += [columns.trade_id, columns.price, columns.amount, *columns.symbols * options.pool]
        if rule and not columns.only_trades:
            roles.append(rule.column)
        wanted = list(dict.fromkeys(filter(None, roles)))
        known = {
            *wanted,
            *columns.symbols,
            *columns.types,
            columns.instrument,
            columns.sequence,
            columns.price,
            columns.amount,
        }
        self.runs = Runs(head.select([name for name in head.column_names if name not in known and not options.pool]))

        if not log.types:
            log.types += [Labels("type", MAX_TYPES, order=TYPES.get(options.book or "", ())) for _ in columns.types]
        self._sequence = log.sequences.code(str(len(log.sequences.codes))) if options.sequence == "file" else None
        self.updates: list[tuple[pa.Table, dict[str, NDArray[np.int32]]]] = []
        """Blocks of the rows that may set states, with their codes of "instrument" and of "sequence"."""

        blocks = self._data_rows(head.column_names)
        if options.gaps:
            blocks = _summed(blocks, columns.time[-1], options, sheet.row_word)
        if options.book:
            blocks = with_book(blocks, sheet, columns, options, log)
        if columns.states or options.book:
            blocks = self._noting_updates(blocks)
        if rule and columns.only_trades:
            used = {*known, *self.runs.columns, rule.column, *(each.column for each in columns.filters)}
            narrow = ((table.select([x for x in table.column_names if x in used]), rows) for table, rows in blocks)
            blocks = rule.keep(narrow, log)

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
        """Each row's code of "type", "instrument" or "sequence", if those are wanted."""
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

    def _noting_updates(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """The blocks as they are. Of the filters, only those that choose instruments keep a row from the states."""
        columns = self.columns
        self.log.notes += [
            f"Rows that fail {each} still set the states: if they are other instruments', split with read_instruments."
            for each in columns.filters
            if columns.states and not each.symbols and not self.options.book
        ]
        names = list(dict.fromkeys([*columns.time, *(STATES if self.options.book else columns.states)]))
        for table, rows in blocks:
            own = table
            for condition in columns.filters:
                if condition.symbols and len(own):
                    own = own.filter(condition.holds(own, self.options.decimal))
            owners, keep = self._owners(own), np.ones(len(own), bool)
            for codes in owners.values():
                keep &= codes != EMPTY
            if keep.any():
                own, owners = own.filter(keep), {noun: codes[keep] for noun, codes in owners.items()}
                self.updates.append((own.select(names), owners))
                # Another instrument may have quotes alone, which would pass unseen among the events.
                for name in columns.symbols if self.options.book or not columns.types else ():
                    self.log.count_symbols(name, own[name], owners | {"type": np.full(len(own), EMPTY, np.int32)})
            yield table, rows

    def _owners(self, table: pa.Table) -> dict[str, NDArray[np.int32]]:
        """The rows' codes of "instrument" and of "sequence", where those are wanted."""
        named = ((self.log.instruments, self.columns.instrument), (self.log.sequences, self.columns.sequence))
        found = {labels.noun: labels.read(table[name], True) for labels, name in named if name}
        return found if self._sequence is None else found | {"sequence": np.full(len(table), self._sequence, np.int32)}

    def _labelled(self, table: pa.Table, rows: Ints) -> tuple[pa.Table, Ints, dict[str, NDArray[np.int32]]]:
        """The rows of a block with the labels asked for, and their codes of "type", "instrument" and "sequence"."""
        columns, found = self.columns, self._owners(table)
        for noun, name in (("instrument", columns.instrument), ("sequence", columns.sequence)):
            if name:
                table, rows, found = self._filled(table, rows, found, noun, name)
        for place, (labels, name) in enumerate(zip(self.log.types, columns.types, strict=True)):
            earlier = found.pop("type", None)
            found |= {} if earlier is None else {"earlier": earlier}
            if name is None:
                found["type"] = np.full(len(rows), labels.code(self.sheet.type_name or ""), np.int32)
            else:
                found["type"] = labels.read(table[name], name in columns.symbol_types)
                table, rows, found = self._filled(table, rows, found, "type", name)
            if earlier is not None:
                found["type"] = found.pop("earlier") + found["type"] * MAX_TYPES**place
        return table, rows, found

    def _filled(
        self, table: pa.Table, rows: Ints, found: dict[str, NDArray[np.int32]], noun: str, name: str
    ) -> tuple[pa.Table, Ints, dict[str, NDArray[np.int32]]]:
        """Without the rows to which this column gives no label."""
        if (keep := found[noun] != EMPTY).all():
            return table, rows, found
        if not self.options.skip_bad:
            raise ValueError(
                f"column {name} gives no {noun} at {self.sheet.row_word} {listing(rows[~keep][:6], 5)}: "
                f"fill it in, or drop such rows with {option('skip_bad')}"
            )
        self.log.dropped[f"with no {noun} in {name}"] += int(np.count_nonzero(~keep))
        return table.filter(keep), rows[keep], {key: each[keep] for key, each in found.items()}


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
