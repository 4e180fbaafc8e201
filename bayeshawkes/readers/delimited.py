"""Delimited text as people save it: its separator, its header, its rows, and the lines among them that are not data."""

import csv
import io
import itertools
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from ..arrays import Ints
from ..events.layout import option
from .cells import Cells, as_text
from .dates import DATE
from .headings import names_gaps, names_time
from .limits import NoRows
from .options import Options
from .stamps import kind_of

_VALUE = re.compile(
    r"""[\s"'=+-]*(\d[\d\s.,:/'eE+-]*$|\.\d+$|\d+\D+\d+\D+\d|.*\d:\d\d|\d{8}T|(nan|inf|null)$"""
    rf"|{DATE}$)",
    re.IGNORECASE,
)
"""A cell that is a number or a time, and so cannot be a column's name."""
_UNIT = re.compile(
    r"(?i)\W*(?:(?:epoch\W+|unix\W+)?(?P<unit>[mun\xb5\u03bc]?s|[mun]?secs?|(?:milli|micro|nano)?seconds?|min|minutes|h|hours|d|days)"
    r"(?: since .*)?|(?P<zone>(?:utc|gmt)(?:[+-][\d:]+)?)|(?:yy|dd|hh|mm)[ymdhsft\W]+"
    r"|iso ?8601|epoch|datetime(?:64\W+\w+)?)\W*"
)
"""What a row of units can say of a time."""
_PARSERS = 2
"""Parsing a block takes twice as long as using it."""
_TOTAL = r"(?i)^\W*((grand|sub)[ -]?)?(totals?|totale|sum|summe|gesamt|count|average|mean)\b"


@dataclass(frozen=True)
class Dialect:
    sep: str
    """A space stands for any run of spaces and tabs."""
    names: list[str]
    """Empty for a column that the header does not name."""
    above: int
    """Lines before the data: the header and whatever is above it."""


def find_dialect(text: str, options: Options) -> Dialect:
    """The separator that splits the first lines most evenly, and the header if there is one."""
    lines = text[: 2**18].split("\n")
    lines = lines[: min(200, len(lines) - (len(text) > 2**18))] or lines
    filled = [line for line in lines if re.search(r"\w", line) and not line.lstrip().startswith("#")]
    if not filled:
        raise NoRows("there are no rows")
    if options.sep:
        return _find_header(lines, filled, options.sep)

    def evenness(sep: str) -> float:
        width, count = _usual_width(filled, sep)
        return count / len(filled) if width > 1 else 0.0

    sep = max("\t;|,", key=evenness)
    sep = sep if evenness(sep) else " " if evenness(" ") > 0.5 else "\t"
    dialect = _find_header(lines, filled, sep)
    # One column of stamps can look like several, cut at their own spaces or decimal commas.
    whole = kind_of(pa.chunked_array([filled[-50:]]))
    if whole and sep in ", " and sum(map(bool, dialect.names)) < 2:
        single = _find_header(lines, filled, "\t")
        if sep == " " and whole in ("number", "epoch") and not names_time(single.names[0]):
            return dialect
        if sep == " " or single.names[0] or options.decimal == "," or len(dialect.names) > 2:
            return single if sep == " " or len(dialect.names) == 2 or single.names[0] else dialect
        if re.search(r"\d,\d+$", filled[-1]) and options.decimal is None:
            raise ValueError(
                f"{filled[-1]!r} may be two columns, or one with a decimal comma: "
                f"give {option('sep')} or {option('decimal')}"
            )
    return dialect


def parse_blocks(texts: Iterable[str], dialect: Dialect) -> Iterator[tuple[pa.Table, Ints]]:
    """Each block of whole lines as a table of text, with the line number of each row."""
    width, sep = len(dialect.names), "\t" if dialect.sep == " " else dialect.sep

    def parse(text: str) -> tuple[str, int, pa.Table | None]:
        text = _tabbed(text) if dialect.sep == " " else text
        data = text.encode()
        count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) + (not text.endswith("\n"))
        return text, count, _parse_even(data, sep, width)

    texts, line = iter(texts), 1 + dialect.above
    first = "".join(next(texts, "").split("\n", dialect.above)[dialect.above :])
    for text, count, table in _ahead(parse, filter(None, itertools.chain([first], texts))):
        if table is not None and table.num_rows == count:
            yield table, np.arange(line, line + count)
        else:
            yield _parse_uneven(text, sep, width, line)
        line += count


def _ahead[T](function: Callable[[str], T], texts: Iterable[str]) -> Iterator[T]:
    """Like `map`, with the next few results made on other cores while one is used."""
    with ThreadPoolExecutor(_PARSERS) as pool:
        pending = deque[Future[T]]()
        for text in texts:
            pending.append(pool.submit(function, text))
            if len(pending) > _PARSERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _tabbed(text: str) -> str:
    return re.sub(r"[ \t]+", "\t", re.sub(r"(?m)^[ \t]+|[ \t]+$", "", text))


def _cells(line: str, sep: str) -> list[str]:
    if sep == " ":
        return line.split()
    return [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=sep, skipinitialspace=True), [])]


def _usual_width(lines: list[str], sep: str) -> tuple[int, int]:
    """The commonest number of cells among the lines that hold digits, and how many lines have it."""
    widths = [len(_cells(line, sep)) for line in lines]
    data = Counter(width for width, line in zip(widths, lines, strict=True) if re.search(r"\d", line))
    width = max(data, key=lambda width: (data[width], width), default=widths[0])
    return width, widths.count(width)


def _find_header(lines: list[str], filled: list[str], sep: str) -> Dialect:
    width, _ = _usual_width(filled, sep)
    rows = [_cells(line.lstrip("# "), sep) for line in lines]
    values = [sum(map(_is_value, row)) for row in rows]
    is_data = [
        count > 0 and not line.lstrip().startswith("#") and (width == 1 or len(row) > 1)
        for count, line, row in zip(values, lines, rows, strict=True)
    ]
    # A title can hold a date or a count, but fewer values than the rows of data do.
    usual = np.median([count for count, data in zip(values, is_data, strict=True) if data] or [1])
    full = [i for i, data in enumerate(is_data) if data and values[i] >= usual]
    headers = [
        i
        for i, row in enumerate(rows[: full[min(3, len(full) - 1)] if full else None])
        if any(row) and not values[i] and _fits(row, width)
    ]
    units = {i - 1: names for i in range(1, min(len(rows), 50)) if (names := _with_units(rows[i - 1], rows[i]))}
    headers = [i for i in headers if i - 1 not in units or i - 1 not in headers]
    headers = headers if full else headers[:1]
    named = [i for i in headers if any(map(names_time, rows[i]))]
    early = [i for i in headers if not full or i < full[0]]
    plain = [i for i in named if i in early and not lines[i].lstrip().startswith("#")]
    if not (chosen := plain[-1:] or named[:1] or early[-1:]):
        return Dialect(sep, [""] * width, is_data.index(True) if any(is_data) else 0)
    names, above = units.get(chosen[0], rows[chosen[0]]), chosen[0] + 1 + (chosen[0] in units)
    if sep == " " and len(names) != width:
        return Dialect(sep, [""] * width, above)
    if len(names) == width - 1 and [rows[i][0] for i in full[:2]] == ["1", "2"]:
        names = ["", *names]  # R leaves its row numbers out of the header.
    return Dialect(sep, names + [""] * (width - len(names)), above)


def _with_units(names: list[str], below: list[str]) -> list[str] | None:
    """If the row below a header gives its units: the names, with those of times as 'time/ms'."""
    said = {
        i: match
        for i, (name, cell) in enumerate(zip(names, below, strict=False))
        if (names_time(name) or names_gaps(name)) and len(name.split()) < 3 and (match := _UNIT.fullmatch(cell))
    }
    if not said or any(_is_value(cell) and cell != "1" for i, cell in enumerate(below) if i not in said):
        return None
    spelled = {"h": "hours", "d": "days", "\xb5s": "us", "\u03bcs": "us"}
    units = {i: (match["unit"] or match["zone"] or "").lower() for i, match in said.items()}
    return [f"{name}/{spelled.get(units[i], units[i])}" if units.get(i) else name for i, name in enumerate(names)]


def _fits(names: list[str], width: int) -> bool:
    """Whether a row of words is wide enough to be the header, and not a title."""
    if width == 1 or sum(map(bool, names)) >= max(2, width / 2):
        return True
    return len(names) == width and any(names_time(name) and len(name.split()) < 3 for name in names)


def _parse_even(data: bytes, sep: str, width: int) -> pa.Table | None:
    """The fast way, for a block whose lines all have the same number of cells."""
    names = [str(i) for i in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None


def _parse_uneven(text: str, sep: str, width: int, first_line: int) -> tuple[pa.Table, Ints]:
    """Short rows are filled up with empty cells. Anything that could shift or swallow a cell is refused."""
    text = re.sub(r"(?m)^ *#.*", "#", text)
    reader = csv.reader(io.StringIO(text), delimiter=sep, skipinitialspace=True)
    rows, lines, line, short = [], [], first_line, False
    try:
        for row in reader:
            spans_lines = first_line + reader.line_num - line > 1
            if spans_lines and any(_swallows_rows(cell, sep, width) for cell in row):
                raise csv.Error
            if any(cell.strip() for cell in row[width:]) and any(map(_is_value, row)):
                raise ValueError(f"line {line} has {len(row)} cells, and the other lines have {width}")
            short = len(row) < width and bool(row) and _is_value(row[0])
            rows.append(row[:width] + [""] * (width - len(row)))
            lines.append(line)
            line = first_line + reader.line_num
    except csv.Error:
        raise ValueError(f"line {line} opens a quote that is not closed") from None
    if short and not text.endswith("\n"):
        raise ValueError(f"line {lines[-1]} is cut short: the file is incomplete")
    columns = {str(i): pa.array(column, pa.string()) for i, column in enumerate(zip(*rows, strict=True))}
    return pa.table(columns), np.array(lines)


def _is_value(cell: str) -> bool:
    return bool(_VALUE.match(cell))


def _swallows_rows(cell: str, sep: str, width: int) -> bool:
    return any(part.count(sep) >= width - 1 and re.search(r"\d", part) for part in cell.split("\n")[1:])


def non_data_rows(table: pa.Table, time: str) -> Ints:
    """The rows of a text file that are not data: blank, a comment, a note, a total, or the header again."""
    cells, first = table[time], table[0]
    suspect = _first_bytes(cells) - np.uint8(ord("0")) > 9
    if table.column_names[0] != time:
        suspect |= _first_bytes(first) == ord("#")
    rows = np.flatnonzero(suspect)
    found = rows[:0]
    if len(rows):
        texts = [as_text(column) for column in table.take(rows).columns]
        stamp = texts[table.column_names.index(time)]
        line = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*texts, " "))

        def matches(text: Cells, pattern: str) -> NDArray[np.bool_]:
            return pc.match_substring_regex(text, pattern).to_numpy()

        alone = pc.equal(line, texts[0]).to_numpy() & ~matches(stamp, r"\d:\d\d.{0,16}$")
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
