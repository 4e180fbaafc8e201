"""A study's folder: its settings, the journal of finished windows, and the table. `docs/files.md` has the format."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..files import is_draft, make_folder, replacing
from ..model.names import upgraded

FORMAT = 2
ABOUT, JOURNAL, TABLE = "study.json", "journal.sqlite", "fits.parquet"
BATCH = 1024
TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
ALWAYS = {"error": pa.string(), "parameters": pa.int64(), "loglik": pa.float64(), "aic": pa.float64()}


def read_about(folder: Path) -> dict[str, Any]:
    if not (folder / ABOUT).is_file():
        raise FileNotFoundError(f"{folder} holds no study: it has no {ABOUT}.")
    try:
        about = json.loads((folder / ABOUT).read_bytes())
        newer, _, _ = about["format"] > FORMAT, about["settings"], about["instruments"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{folder / ABOUT} is damaged, or is not from bayeshawkes.") from None
    if newer:
        raise ValueError(f"{folder} has format {about['format']}, newer than {FORMAT}: upgrade bayeshawkes to open it.")
    about["settings"]["models"] = {name: upgraded(model) for name, model in about["settings"]["models"].items()}
    if about["format"] == 1:  # It marked no stubs, and a model without a baseline took one by the window's span.
        about["settings"]["stub_share"] = 0.0
        for model in map(innermost, about["settings"]["models"].values()):
            model["baseline"] = model["baseline"] or {"kind": "SpanBaseline", "spacing": None}
    return about


def innermost(model: dict[str, Any]) -> dict[str, Any]:
    """The description that holds a model's baseline."""
    return model.get("model", model)


def claim(folder: Path, about: Mapping[str, Any]) -> dict[str, Any]:
    """Start a study in an empty folder, or make sure that the folder holds this very study. Returns its `ABOUT`."""
    make_folder(folder)
    if not (folder / ABOUT).exists():
        if any(not is_draft(path) and path.name != ".DS_Store" for path in folder.iterdir()):
            raise ValueError(f"{folder} holds other files, and no study. Choose a new or empty folder.")
        with replacing(folder / ABOUT) as draft:
            draft.write_text(json.dumps({"format": FORMAT, **about}, indent=1))
    held = read_about(folder)
    theirs, ours = ([(name, x["sha256"]) for name, x in each["instruments"].items()] for each in (held, about))
    if theirs != ours:
        raise ValueError(f"{folder} holds a study of other data, or of data read otherwise. Choose another folder.")
    stored, asked = (x["settings"] | {"models": list(x["settings"]["models"].items())} for x in (held, about))
    if changed := [key for key, x in asked.items() if stored.get(key) != x]:
        raise ValueError(f"{folder} holds a study with other settings ({', '.join(changed)}). Choose another folder.")
    return held


class Journal:
    """Each finished window's rows, under its number. One that was `lost` with its worker is tried again."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def add(self, number: int, rows: list[dict[str, Any]], lost: bool) -> None:
        self._run("INSERT OR REPLACE INTO windows VALUES (?, ?, ?)", (number, lost, json.dumps(rows)))

    def finished(self) -> Iterator[int]:
        return (number for (number,) in self._run("SELECT number FROM windows WHERE NOT lost"))

    def rows(self) -> Iterator[dict[str, Any]]:
        return (row for (text,) in self._run("SELECT rows FROM windows ORDER BY number") for row in json.loads(text))

    def write_table(self, path: Path, times: pa.DataType, kernels: list[str]) -> None:
        """All rows in the order of their windows, a batch at a time. `times` is the type of the windows' edges."""
        # The columns come in the order of the kernels, so that it does not depend on which windows failed.
        found: dict[str, dict[str, pa.DataType]] = {kernel: {} for kernel in kernels}
        for row in self.rows():
            known = found[row["kernel"]]
            for name in [name for name, value in row.items() if value is not None and name not in known]:
                value = row[name]
                known[name] = pa.list_(TYPES[type(value[0])]) if isinstance(value, list) else TYPES[type(value)]
        columns = {name: kind for known in found.values() for name, kind in known.items()}
        columns |= ALWAYS | dict.fromkeys(("window_start", "window_end"), times)
        schema = pa.schema(sorted(columns.items(), key=lambda x: x[0].endswith("params") or pa.types.is_list(x[1])))
        with replacing(path) as draft, pq.ParquetWriter(draft, schema) as writer:
            for batch in batched(self.rows(), BATCH):
                writer.write_table(pa.Table.from_pylist(list(batch), schema))


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """The folder's journal, locked against other runs. A kill at any moment leaves it whole."""
    try:
        with closing(sqlite3.connect(folder / JOURNAL, timeout=0.5, isolation_level=None)) as connection:
            connection.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS windows (number INTEGER PRIMARY KEY, lost INTEGER, rows TEXT);"
                "BEGIN EXCLUSIVE; COMMIT;"
            )
            yield Journal(connection)
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise OSError(f"A study is running in {folder} now.") from None
        raise OSError(f"Cannot use {folder / JOURNAL}: {error}.") from error
