"""From one table to its trades, with an account of every row that is not one."""

import datetime
import itertools
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from .account import Account
from .cells import Cells, as_text, by_value, decimal_mark, is_text, numbers, sample
from .cleaning import plural
from .clock import SECOND, Trades
from .columns import Columns, find_columns
from .dates import MISSING
from .filters import conditions
from .labels import EMPTY, MAX_TYPES, rows_by
from .layout import Layout, listing, option
from .sides import side_codes
from .sources import Sheet
from .stamps import localize, read_stamps

type LabelCodes = dict[str, NDArray[np.int32]]
"""Each row's code of "type" and of "instrument", for those that are wanted."""

_TOTAL = r"(?i)^\W*((grand|sub)[ -]?)?(totals?|totale|sum|summe|gesamt|count|average|mean)\b"


@dataclass(frozen=True)
class Part:
    """The trades of one table, in its own order."""

    name: str
    trades: Trades
    zone: datetime.tzinfo | None
    dated: bool
    instruments: NDArray[np.int32] | None = None
    """Each trade's instrument, where the rows are to be split."""


def read_sheet(sheet: Sheet, layout: Layout, account: Account) -> Part | None:
    """The trades in a table, or None if it has no rows, or the filters leave none."""
    first = next((block for block in sheet.blocks if len(block[1])), None)
    if first is None:
        return None
    if sheet.row_word == "line" and first[1][0] > 2:
        account.notes.append(f"The rows of {sheet.name} begin at line {first[1][0]}.")
    head = first[0][:300]
    marks = (sample(cells) for cells in head.columns if is_text(cells))
    layout = replace(layout, date=layout.date or sheet.date, decimal=layout.decimal or decimal_mark(*marks))
    if layout.time is None and {"open", "high", "low", "close"} <= {name.lower() for name in head.column_names}:
        raise ValueError(f"these rows are price bars, not trades: if they are events, name {option('time')}")
    columns = find_columns(head, layout)
    sheet = replace(sheet, blocks=itertools.chain([first], sheet.blocks))
    table, rows, labels = _gather(sheet, head, columns, layout, account)
    if not len(rows):
        return None
    if "message" in sheet.name and head.column_names == list("123456") and not layout.where:
        account.notes.append("This looks like a LOBSTER message file, whose trades are only --where 2=4,5.")

    times = [table[name] for name in columns.time]
    stamps = read_stamps(times, columns.time, layout, from_file=bool(sheet.name))
    sides, sizes = _read_marks(table, rows, sheet, columns, layout, account)
    trades = Trades(stamps.values, sides, sizes, labels["type"].astype(np.int16) if "type" in labels else None)
    instruments = labels.get("instrument")
    if len(bad := np.flatnonzero(stamps.values == MISSING)):
        where = _point_to(bad, rows, times[-1], sheet)
        if not layout.skip_bad or len(bad) == len(rows):
            remedy = f"see {option('time')} and {option('time_format')}"
            remedy = remedy if len(bad) == len(rows) else f"mend them, or drop them with {option('skip_bad')}"
            raise ValueError(f"no readable time in {plural(len(bad), 'row')} ({where}): {remedy}")
        account.dropped["without a readable time"] += len(bad)
        account.notes.append(f"No readable time in {sheet.name or 'the table'}: {where}.")
        trades = trades[stamps.values != MISSING]
        instruments = None if instruments is None else instruments[stamps.values != MISSING]
    if len(columns.time) == 1 and (stamps.how == "times of day" or stamps.how.endswith("midnight")):
        for run in _runs(trades, instruments):
            _check_one_day(run, account)

    used = [f"times from column {'+'.join(columns.time)} ({stamps.how})"]
    used += [f"sides from {columns.side or 'the sign of the size'}"] * (sides is not None)
    used += [f"sizes from {columns.size}"] * (sizes is not None)
    used += [f"types from {columns.kind}"] * (columns.kind is not None)
    used += [f"instruments from {columns.instrument}"] * (columns.instrument is not None)
    account.notes += [f"Took {', '.join(used)}.", *columns.notes]
    if stamps.dated and stamps.zone is None and layout.stamp_zone:
        placed = replace(trades, stamps=localize(trades.stamps, layout.stamp_zone))
        return Part(sheet.name, placed, layout.stamp_zone, True, instruments)
    return Part(sheet.name, trades, stamps.zone, stamps.dated, instruments)


def _runs(trades: Trades, instruments: NDArray | None) -> list[Ints]:
    """The stamps of each instrument and type, in the table's order: a table may list one after another."""
    if (groups := _groups(trades.types, instruments)) is None:
        return [trades.stamps]
    return [trades.stamps[rows] for rows in rows_by(groups)]


def _groups(types: NDArray | None, instruments: NDArray | None) -> Ints | None:
    """One number for each pair of an instrument and a type."""
    if instruments is None:
        return None if types is None else types.astype(np.int64)
    return instruments.astype(np.int64) * MAX_TYPES + (0 if types is None else types)


def _check_one_day(stamps: Ints, account: Account) -> None:
    """Times of day, in the table's order, that have no column of dates."""
    steps = np.diff(stamps)
    steps = steps if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else -steps
    if len(back := np.flatnonzero(steps < -3600 * SECOND)) == 1 and steps[back[0]] < -12 * 3600 * SECOND:
        sides = np.split(stamps, back + 1)
        if max(side.min() for side in sides) > min(side.max() for side in sides):
            raise ValueError("the times of day pass midnight, and no column gives the date: add one, or split the file")
    if len(back):
        account.notes.append("The times of day are out of order, with no column of dates: all are taken as one day's.")


def _gather(
    sheet: Sheet, head: pa.Table, columns: Columns, layout: Layout, account: Account
) -> tuple[pa.Table, Cells, LabelCodes]:
    """The wanted columns of the rows that are data and pass the filters, and those rows' numbers and labels."""
    filters = conditions(layout.where, head.column_names)
    wanted = list(dict.fromkeys(name for name in (*columns.time, columns.side, columns.size) if name))
    # Fresh memory costs as much as parsing does, so text is packed as it comes, where that loses nothing.
    roles = [*columns.time, columns.side, columns.size]
    packers = {columns.side: _as_categories} if columns.side else {}
    if len(columns.time) == 1 and is_text(times := head[columns.time[0]]) and all(map(str.isdigit, sample(times))):
        packers[columns.time[0]] = _as_integers
    packers = {name: pack for name, pack in packers.items() if roles.count(name) == 1}
    tables: list[pa.Table] = []
    numbering, labelling = [], []
    for table, rows in sheet.blocks:
        for name in set(head.column_names).difference(table.column_names):
            table = table.append_column(name, pa.nulls(len(rows), pa.string()))
        if sheet.row_word == "line" and len(furniture := _furniture(table, columns.time[-1])):
            account.skipped += len(furniture)
            account.first_skipped += [f"{sheet.name}:{line}" for line in rows[furniture[:6]]]
            table, rows = table.take(np.delete(np.arange(len(rows)), furniture)), np.delete(rows, furniture)
        account.rows += len(rows)
        for condition in filters:
            if len(rows):
                keep = condition.holds(table, layout.decimal)
                account.dropped[f"that fail {condition}"] += int(np.count_nonzero(~keep))
                table, rows = table.filter(keep), rows[keep]
        table, rows, labels = _read_labels(table, rows, sheet, columns, layout, account)
        labelling.append(labels)
        for name in columns.symbols:
            account.count_symbols(name, table[name], _groups(labels.get("type"), labels.get("instrument")))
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
    labels = {noun: np.concatenate([block[noun] for block in labelling]) for noun in labelling[0]}
    return pa.concat_tables(tables), pa.chunked_array(numbering), labels


def _read_labels(
    table: pa.Table, rows: Ints, sheet: Sheet, columns: Columns, layout: Layout, account: Account
) -> tuple[pa.Table, Ints, LabelCodes]:
    """The rows of a block that have the labels asked for, and the codes of those."""
    found: LabelCodes = {}
    if sheet.kind is not None:
        found["type"] = np.full(len(rows), account.types.code(sheet.kind), np.int32)
    for labels, name in ((account.instruments, columns.instrument), (account.types, columns.kind)):
        if name is None:
            continue
        found[labels.noun] = codes = labels.read(table[name]) if len(rows) else np.empty(0, np.int32)
        if len(bad := np.flatnonzero(codes == EMPTY)):
            if not layout.skip_bad:
                raise ValueError(
                    f"column {name} gives no {labels.noun} at {sheet.row_word} {listing(rows[bad[:6]], 5)}: "
                    f"fill it in, or drop such rows with {option('skip_bad')}"
                )
            account.dropped[f"with no {labels.noun} in {name}"] += len(bad)
            keep = codes != EMPTY
            table, rows, found = table.filter(keep), rows[keep], {noun: each[keep] for noun, each in found.items()}
    return table, rows, found


def _as_integers(cells: Cells) -> Cells | None:
    """The text as integers, if they would be written out as the same text."""
    try:
        return cells.cast(pa.int64()) if (_first_bytes(cells) > ord("0")).all() else None
    except pa.ArrowInvalid:
        return None


def _as_categories(cells: Cells) -> Cells | None:
    """The text as a dictionary, if a byte can tell its values apart."""
    try:
        return pc.dictionary_encode(cells).cast(pa.dictionary(pa.int8(), pa.string()))
    except pa.ArrowInvalid:
        return None


def _furniture(table: pa.Table, time: str) -> Ints:
    """The rows of a text file that are not data: blank, a comment, a note, a total, or the header again."""
    cells, first = table[time], table[0]
    suspect = _first_bytes(cells) - np.uint8(ord("0")) > 9
    if table.column_names[0] != time:
        suspect |= _first_bytes(first) == ord("#")
    rows = np.flatnonzero(suspect)
    found = rows[:0]
    if len(rows):
        part = [as_text(column) for column in table.take(rows).columns]
        stamp = part[table.column_names.index(time)]
        line = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*part, " "))

        def matches(text: Cells, pattern: str) -> NDArray[np.bool_]:
            return pc.match_substring_regex(text, pattern).to_numpy()

        alone = pc.equal(line, part[0]).to_numpy() & ~matches(stamp, r"\d:\d\d.{0,16}$")
        note = alone & matches(line, r"\pL{4}|\pL{2}.* " if table.num_columns > 1 else r"^\D*\pL{2} \D*$")
        header = pc.equal(pc.utf8_lower(stamp), time.lower()).to_numpy()
        timeless = ~matches(stamp, r"^\W*\d|\d:\d\d")
        comment = matches(line, r"^#($|[^\dA-Z]|[A-Z][a-z])") | (matches(line, r"^#[^NVRD]") & timeless)
        found = rows[matches(line, r"^[-=_*`\s\x1a]*$") | comment | note | header | (matches(line, _TOTAL) & timeless)]
    # A last row of totals can have a sum in the time column too. A ticker called TOTAL would recur.
    last = max(set(range(max(0, len(cells) - 10), len(cells))).difference(found.tolist()), default=0)
    labelled = pc.match_substring_regex(first[last : last + 1], _TOTAL + r"\W*$")[0].as_py()
    if labelled and last and ":" not in (cells[last].as_py() or "") and pc.index(first, first[last]).as_py() == last:
        return np.append(found, last)
    return found


def _first_bytes(cells: Cells) -> NDArray[np.uint8]:
    """The first byte of each cell of text, or 0 for an empty one."""
    found = [np.empty(0, np.uint8)]
    for chunk in filter(len, cells.chunks):
        _, offsets, data = chunk.buffers()
        edges = np.frombuffer(offsets, np.int32)[chunk.offset : chunk.offset + len(chunk) + 1]
        text = np.frombuffer(data if data and data.size else b"\0", np.uint8)
        found.append(text.take(edges[:-1], mode="clip") * (edges[1:] > edges[:-1]))
    return np.concatenate(found)


def _read_marks(
    table: pa.Table, rows: Cells, sheet: Sheet, columns: Columns, layout: Layout, account: Account
) -> tuple[NDArray[np.int8] | None, Floats | None]:
    """Sides and sizes. A column that the user named must be readable; one that was only found is let go."""
    sides = sizes = None
    try:
        if columns.side:
            sides = _read_sides(table[columns.side], columns.side, layout)
    except ValueError as error:
        if layout.side is not None or layout.buy is not None:
            raise
        account.notes.append(f"No sides were read: {error}.")
    try:
        if columns.size:
            values = numbers(table[columns.size], layout.decimal)[0]
            if len(bad := np.flatnonzero(~np.isfinite(values))):
                where = _point_to(bad, rows, table[columns.size], sheet)
                raise ValueError(f"column {columns.size} has no number in {plural(len(bad), 'row')} ({where})")
            sizes = values
    except ValueError as error:
        if layout.size is not None:
            raise
        account.notes.append(f"No sizes were read: {error}.")
    if sizes is not None and sizes.min() < 0:
        if columns.side is None and layout.side is None:
            sides = np.sign(sizes).astype(np.int8)
        sizes = np.abs(sizes)
    return sides, sizes


def _read_sides(cells: Cells, name: str, layout: Layout) -> NDArray[np.int8]:
    def convert(values: list[str]) -> list[int]:
        if (codes := side_codes(values, name, layout.buy)) is None:
            raise ValueError(
                f"column {name} holds {listing(sorted(values))}; "
                f"keep two values with {option('where')} and say which is a buy with {option('buy')}"
            )
        return codes

    return by_value(cells, convert, np.int8)


def _point_to(bad: Ints, rows: Cells, cells: Cells, sheet: Sheet) -> str:
    shown = as_text(cells.take(bad[:6])).to_pylist()
    return listing((f"{sheet.row_word} {rows[int(i)]}: {cell[:40]!r}" for i, cell in zip(bad, shown, strict=False)), 5)
