"""JSON and JSON Lines as tables of text."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Ints

# Numbers stay as they are written, since a float would round a stamp's last digits.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)


def is_lines(text: str) -> bool:
    """Whether the text opens with a whole JSON value on a line of its own, and goes on."""
    first, _, rest = text.strip().partition("\n")
    try:
        _DECODER.decode(first)
    except ValueError:
        return False
    return bool(rest)


def parse_lines(texts: Iterable[str]) -> Iterator[tuple[pa.Table, Ints]]:
    """Each block of JSON Lines as a table, with the line number of each row."""
    first = 1
    for text in texts:
        rows, lines = [], []
        for number, line in enumerate(text.split("\n"), first):
            if line.strip():
                value = _decode(line, number)
                found = [row for rows in _lists_of_rows(value) for row in rows if isinstance(row, dict)]
                rows += found or [value]
                lines += [number] * max(1, len(found))
        first += text.count("\n")
        if rows:
            yield _table(rows), np.array(lines)


def parse_document(text: str) -> tuple[pa.Table, Ints]:
    """The one list of trades in a document, at any depth, or else its columns."""
    value = _decode(text, 1)
    found = list(_lists_of_rows(value))
    if len(found) > 1:
        raise ValueError(f"the JSON holds {len(found)} lists of records: pass the one you want as a DataFrame")
    if found:
        rows = found[0]
        if isinstance(value, dict) and isinstance(value.get("columns"), list) and isinstance(rows[0], list):
            rows = [dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows]
    elif isinstance(value, dict):
        columns = {key: dict(enumerate(v)) if isinstance(v, list) else v for key, v in value.items()}
        columns = {key: column for key, column in columns.items() if isinstance(column, dict)}
        labels = dict.fromkeys(label for column in columns.values() for label in column)
        rows = [{key: column.get(label) for key, column in columns.items()} for label in labels] or [value]
    else:
        rows = value
    return _table(rows), np.arange(1, len(rows) + 1)


def _decode(text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {line + error.lineno - 1} is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _lists_of_rows(value: Any) -> Iterator[list]:
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        yield value
    elif isinstance(value, dict):
        for key, inner in value.items():
            if key not in ("schema", "fee", "fees", "error", "errors"):
                yield from _lists_of_rows(inner)


def _flat(row: Any, prefix: str = "") -> dict[str, str | None]:
    if not isinstance(row, dict):
        return {str(i): _text(cell) for i, cell in enumerate(row if isinstance(row, list) else [row], 1)}
    flat: dict[str, str | None] = {}
    for key, cell in row.items():
        flat.update(_flat(cell, f"{prefix}{key}.") if isinstance(cell, dict) else {prefix + key: _text(cell)})
    return flat


def _text(cell: Any) -> str | None:
    return None if cell is None or isinstance(cell, dict | list) else str(cell)


def _table(rows: list) -> pa.Table:
    flat = [_flat(row) for row in rows]
    names = dict.fromkeys(name for row in flat for name in row)
    return pa.table({name: pa.array([row.get(name) for row in flat], pa.string()) for name in names})
