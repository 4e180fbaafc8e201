"""Opening and naming what the user points at: files, globs, folders and archives, or tables and arrays in memory."""

import errno
import glob
import io
import itertools
import lzma
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..events.layout import option
from ..files import CODECS
from . import formats, limits, records
from .cells import Block
from .dates import date_in
from .delimited import find_dialect, parse_blocks
from .labels import label_key
from .limits import Budget, NoRows
from .options import Options

type Location = str | os.PathLike


_BLOCK = 2**22
ENDINGS = re.compile(
    r"(?i)(?<=.)(\.(csv|tsv|txt|dat|(nd)?jsonl?|parquet|pq|feather|arrows?|xls[xmb]?|ods|gz|bz2|xz|zst|zip))+$"
)
_WILD = re.compile(r"\[[^]]*\]|[*?]")


@dataclass(frozen=True)
class Sheet:
    """One table. Columns without a name are called by their position, from '1'."""

    blocks: Iterator[Block]
    name: str = ""
    """The file's; empty for a table in memory."""
    date: str | None = None
    """The date in the file's name."""
    row_word: str = "row"
    type_name: str | None = None
    """The event type of all its rows, where the sources are the types."""
    path: Path | None = None
    categories: Mapping[str, list[str]] = field(default_factory=dict)
    """The labels of a DataFrame's categorical states, in their order."""


def open_sheets(source: Any, options: Options, budget: Budget) -> Iterator[Sheet]:
    """The tables in a source. Each must be read before the next is asked for."""
    source = list(source) if isinstance(source, Iterator) else source
    if not (paths := paths_in(source)):
        kinds = source.dtypes.items() if options.state and isinstance(source, pd.DataFrame) else ()
        categories = {
            name: list(map(str, kind.categories))
            for name, kind in kinds
            if kind == "category" and name in (options.state or ())
        }
        table = _from_memory(source.astype(dict.fromkeys(categories, "string")) if categories else source)
        yield Sheet(iter([(table, np.arange(table.num_rows))]), row_word="index", categories=categories)
        return
    files = list({file.resolve(): file for path in paths for file in expand(path)}.values())
    budget.expect(size=sum(file.stat().st_size for file in files))
    for file in files:
        with file.open("rb") as raw, errors_named(file.name):
            yield from (replace(sheet, path=file) for sheet in _open_file(file, raw, options, budget))


def paths_in(source: Any) -> list[Location]:
    """The paths, folders and globs that a source consists of; none if it is data in memory."""
    paths = list(source) if isinstance(source, list | tuple | Iterator) else [source]
    return paths if all(isinstance(path, str | os.PathLike) for path in paths) else []


@contextmanager
def errors_named(name: str) -> Iterator[None]:
    """Turn whatever a damaged or odd file raises into one line that names it."""
    try:
        yield
    except (ValueError, pa.ArrowException, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        kind = NoRows if isinstance(error, NoRows) else ValueError
        raise kind(" ".join(f"{name}{': ' if name else ''}{error}".split())) from None
    except OSError as error:
        raise OSError(" ".join(f"{name}: {error}".split())) from None


def expand(given: Location) -> list[Path]:
    """The files that a path, folder or glob stands for."""
    path = Path(given).expanduser()
    found = [path] if path.exists() else [Path(name) for name in glob.glob(str(path), recursive=True)]
    files = [file for one in found for file in (filter(_is_data, one.iterdir()) if one.is_dir() else [one])]
    if not (files := sorted(file for file in files if not file.is_dir())):
        if path.is_dir():
            raise ValueError(
                f"{given} holds no data files of its own: for its subfolders, give a glob like '{given}/**/*'"
            )
        raise FileNotFoundError(errno.ENOENT, "No such file", str(given))
    return files


def _is_data(path: PurePath) -> bool:
    return not re.match(r"(?i)[._]|~\$|readme|licen[cs]e|.*\.(checksum|md5|sha256|md|pdf)$", path.name)


def _open_file(file: Path, raw: io.BufferedReader, options: Options, budget: Budget) -> Iterator[Sheet]:
    suffix, size = file.suffix.lower(), file.stat().st_size
    start, date = raw.peek(8), date_in(file.name)
    if suffix in formats.WORKBOOKS:
        text = formats.workbook_text(raw, options.sheet, budget)
        yield _text_sheet(iter([text]), file.name, date, 0, replace(options, sep=","))
    elif re.match(formats.COLUMNAR, start):
        yield Sheet(_numbered(formats.columnar_batches(raw, start, budget)), file.name, date)
    elif suffix == ".zip":
        with zipfile.ZipFile(raw) as archive:
            members = [m for m in archive.infolist() if not m.is_dir() and _is_data(PurePath(m.filename))]
            if not members or any(member.flag_bits & 1 for member in members):
                raise ValueError("the archive is empty or needs a password")
            budget.expect(size=sum(member.file_size for member in members))
            for member in members:
                try:
                    stream = archive.open(member)
                except NotImplementedError as error:
                    raise ValueError(f"{error}: unpack the archive first") from None
                texts = _texts(stream, stream.tell, member.file_size, options, budget)
                name = file.name if len(members) == 1 else f"{file.name}/{member.filename}"
                yield _text_sheet(texts, name, date_in(member.filename) or date, member.file_size, options)
    else:
        if re.match(formats.ZSTD, start):
            stream = io.BufferedReader(pa.CompressedInputStream(raw, "zstd"))
        else:
            stream = CODECS[suffix].open(raw) if suffix in CODECS else raw
        texts = _texts(stream, raw.tell if raw.seekable() else lambda: 0, size, options, budget)
        yield _text_sheet(texts, file.name, date, size, options)


def _texts(stream: Any, tell: Callable[[], int], size: int, options: Options, budget: Budget) -> Iterator[str]:
    """Blocks of text that end with a row. `tell() / size` is the share of the file that has been read."""
    so_far = np.zeros(2)
    formats.refuse_binary(stream.peek(512))
    with io.TextIOWrapper(stream, options.encoding, errors="replace") as reader:
        # Small reads decode within the cache, and do not have the allocator map fresh memory for each block.
        while (chunks := [reader.read(min(2**16, _BLOCK - start)) for start in range(0, _BLOCK, 2**16)])[0]:
            if "\0" in chunks[0][:4096]:
                raise ValueError(f"this is not a table in UTF-8 text: if it is UTF-16, give {option('encoding')}")
            text = "".join([*chunks, reader.readline(limits.MAX_LINE)])
            if '"' in text and text.count('"') % 2:  # A quoted cell may go on in the next lines.
                for line in itertools.islice(iter(lambda: reader.readline(limits.MAX_LINE), ""), 100):
                    text += line
                    if line.count('"') % 2:
                        break
            budget.spend(size=len(text))
            if 0 < (done := tell()) < size:
                # What is left is judged by what has been read, generously, so as to refuse early.
                so_far += text.count("\n", 0, 2**16) / min(len(text), 2**16) * len(text), len(text)
                rows, unpacked = 0.7 * so_far * (size - done) / done
                budget.expect(0 if so_far[0] * 2 > so_far[1] else rows, unpacked)
            yield text


def _text_sheet(texts: Iterator[str], name: str, date: str | None, size: int, options: Options) -> Sheet:
    """`size` is the least that the text can be, in bytes."""
    first = next(texts, "")
    texts = itertools.chain([first], texts)
    blocks: Iterator[Block]
    if not (re.search(r"(?i)\.(nd)?jsonl?(\.\w+)?$", name) or re.match(r'\s*(\{\s*["}]|\[\s*[]\d"{[-])', first)):
        dialect = find_dialect(first, options)
        names = _unique(dialect.names)
        blocks = ((table.rename_columns(names), rows) for table, rows in parse_blocks(_short(texts), dialect))
    elif records.is_lines(first):
        blocks = records.parse_lines(_short(texts))
    else:
        chunks, length = [], 0
        for text in texts:
            chunks.append(text)
            if max(size, length := length + len(text)) > limits.MAX_JSON_BYTES:
                raise ValueError(f"over the limit of {limits.MAX_JSON_BYTES >> 20} MiB for JSON: use JSON Lines")
        return Sheet(iter([records.parse_document("".join(chunks))]), name, date, "record")
    return Sheet(blocks, name, date, "line")


def _short(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if len(text) - text.rfind("\n") > limits.MAX_LINE:
            raise ValueError(f"a line is over the limit of {limits.MAX_LINE:,} characters")
        yield text


def _numbered(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    first = 1
    for batch in batches:
        yield _plain(pa.Table.from_batches([batch])), np.arange(first, first + batch.num_rows)
        first += batch.num_rows


def _from_memory(source: Any) -> pa.Table:
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        return _plain(pa.table(source))
    if hasattr(source, "read") or not np.iterable(source):
        raise ValueError(f"cannot read a {type(source).__name__}: give a path, a DataFrame, a Series or an array")
    frame = pd.DataFrame(source)
    columns = [(name if isinstance(name, str) else "", column) for name, column in frame.items()]
    if isinstance(source, pd.Index):
        columns = [(str(source.name or ""), frame.iloc[:, 0])]
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        if level.name is not None or level.dtype.kind in "mM":
            columns.append((str(level.name or "time"), level))
    arrays = []
    for _, column in columns:
        try:
            arrays.append(pa.array(column, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            arrays.append(pa.array(column.astype(str), from_pandas=True))
    return _plain(pa.table(arrays, names=[name for name, _ in columns]))


def _plain(table: pa.Table) -> pa.Table:
    """With distinct names, and categories as their values."""
    columns = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in table.columns]
    columns = [c.cast(pa.string()) if c.type in (pa.string_view(), pa.null()) else c for c in columns]
    return pa.table(columns, names=_unique(table.column_names))


def _unique(names: list[str]) -> list[str]:
    return [
        str(i + 1) if not name else f"{name} {i + 1}" if name in names[:i] else name for i, name in enumerate(names)
    ]


def named_sources(source: Any, what: str, open_one: bool = False) -> dict[str, Location]:
    """Each path, folder or glob under its name. With `open_one`, a lone folder or glob gives each of its files."""
    if not (paths := paths_in(source)):
        raise ValueError(f"{what}='file' needs paths: for a table in memory, name a column")
    if open_one and len(paths) == 1:
        paths = list(expand(paths[0]))
    owners: dict[Path, int] = {}
    for index, path in enumerate(paths):
        for file in expand(path):
            if owners.setdefault(file.resolve(), index) != index:
                raise ValueError(f"{file} is given twice, and {what}='file' (--{what} file) takes each source apart")
    return dict(zip(source_names(paths), paths, strict=True))


def source_names(paths: Sequence[Location]) -> list[str]:
    """Short names that differ: without endings and wildcards, and with folders only where those tell them apart."""
    choices = [_names_for(path) for path in paths]
    levels = [0] * len(paths)
    while True:
        names = [options[level] for options, level in zip(choices, levels, strict=True)]
        counts = Counter(map(label_key, names))
        shared = [i for i, name in enumerate(names) if counts[label_key(name)] > 1]
        if not (longer := [i for i in shared if levels[i] + 1 < len(choices[i])]):
            return [f"{name} ({i + 1})" if i in shared else name for i, name in enumerate(names)]
        for i in longer:
            levels[i] += 1


def _names_for(given: Location) -> list[str]:
    """Ever more exact names of one source."""
    path = Path(os.path.abspath(Path(given).expanduser()))
    parts = [*path.parts[1:-1], ENDINGS.sub("", path.name)]
    if not path.exists():
        parts = [_WILD.sub("", part).strip("._- ") for part in parts]
    parts = [part for part in parts if part] or [str(given)]
    return [parts[-1], "/".join(parts[-2:]), "/".join(parts[-3:]), path.name or str(given), str(given)]
