"""Binary files: those that a library reads for us, and the names of those that we refuse."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError

from ..events.layout import listing, option
from .limits import Budget

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ZSTD = rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"
COLUMNAR = rb"PAR1|ARROW1|\xff\xff\xff\xff"
_REFUSED = {
    "Parquet or Arrow data within an archive: unpack it first": COLUMNAR,
    "compressed data: unpack it, or end its name in .gz, .bz2 or .xz": rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|" + ZSTD,
    "a zip archive or a workbook: unpack it, or end its name in .zip or .xlsx": rb"PK\x03\x04",
    "an Office document: if it is a workbook, end its name in .xls": rb"\xd0\xcf\x11\xe0",
    "a Python pickle, which could run code and is never loaded: save the table as Parquet": rb"\x80[\x02-\x05]",
} | {
    f"{name}, which is not read: save the table as CSV or Parquet": start
    for name, start in {
        "an HDF5 or netCDF file": rb"\x89HDF|CDF[\x01\x02\x05]",
        "a NumPy array": rb"\x93NUMPY",
        "an SQLite database": rb"SQLite format 3",
        "a DuckDB database": rb".{8}DUCK[\0-\x7f]\0",
        "a Databento DBN file": rb"DBN[\x01-\x08]",
        "a Sierra Chart SCID file": rb"SCID.\0",
        "a Feather file of version 1": rb"FEA1",
        "an ORC file": rb"ORC[\0-\x08\x0a-\x1f]",
        "an Avro file": rb"Obj\x01",
        "an R data file": rb"RD[XAB]\d\n|X\n\0\0",
        "a MATLAB file": rb"MATLAB \d\.\d MAT",
        "a Stata file": rb"<stata_dta>",
        "a SAS file": rb"\0{12}\xc2\xea\x81\x60",
        "a PDF document": rb"%PDF-",
        "a 7z archive": rb"7z\xbc\xaf",
        "a RAR archive": rb"Rar!\x1a",
        "a tar archive": rb".{257}ustar[\0 ]",
        "LZ4 data": rb"\x04\x22\x4d\x18",
    }.items()
}


def refuse_binary(start: bytes) -> None:
    """Name the format of a file that starts like this, unless it may be text."""
    for what, pattern in _REFUSED.items():
        if re.match(pattern, start, re.DOTALL):
            raise ValueError(f"this is {what}")


def columnar_batches(raw: IO[bytes], start: bytes, budget: Budget) -> Iterator[pa.RecordBatch]:
    """The rows of a Parquet, Feather or Arrow file."""
    if start.startswith(b"PAR1"):
        file = pyarrow.parquet.ParquetFile(raw, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        budget.expect(file.metadata.num_rows)
        budget.spend(size=sum(group.total_byte_size for group in groups))
        yield from file.iter_batches(2**18, use_threads=False)
        return
    if start.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(raw)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = pa.ipc.open_stream(raw)
    for batch in batches:
        budget.spend(size=batch.get_total_buffer_size())
        batch.validate(full=True)  # Arrow takes a file's offsets on trust.
        yield batch


def workbook_text(raw: IO[bytes], sheet: str | None, budget: Budget) -> str:
    """A workbook's table as CSV, so that its titles, header and totals are found as in any text."""
    if zipfile.is_zipfile(raw):
        with zipfile.ZipFile(raw) as archive:
            budget.spend(size=sum(member.file_size for member in archive.infolist()))
    raw.seek(0)
    try:
        frames = pd.read_excel(raw, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise ValueError(f"the workbook cannot be opened: {error}") from None
    if sheet is not None:
        if not (chosen := [name for name in frames if name.lower() == str(sheet).lower()]):
            raise ValueError(f"{option('sheet')} names no sheet: {sheet!r} is not one of {listing(frames)}")
        frames = {chosen[0]: frames[chosen[0]]}
    texts = {name: frame.to_csv(header=False, index=False, lineterminator="\n") for name, frame in frames.items()}
    tables = [name for name, text in texts.items() if re.search(r"\d.*\n.*\d", text)]
    if len(tables) > 1:
        raise ValueError(f"the table could be in the sheets {listing(tables)}: choose with {option('sheet')}")
    return texts[tables[0]] if tables else max(texts.values(), key=len, default="")
