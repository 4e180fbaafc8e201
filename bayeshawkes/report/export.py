"""Tables as CSV, Markdown and LaTeX, in which users' text stays text."""

import csv
import os
import re
from collections.abc import Callable, Mapping
from datetime import time, timezone
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..files import replacing

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "*": "{*}"} | {
    c: "\\" + c for c in "&%$#_{}"
}


def cell_text(value: Any) -> str:
    """A value for reading: four significant digits, and no fewer than its whole part and a decimal."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.1f}" if 1000 <= abs(float(value)) < 1e12 else f"{value:.4g}"
    return "" if value is None or value is pd.NA or value is pd.NaT else " ".join(str(value).split())


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    plain = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    return table.reset_index(drop=plain, allow_duplicates=True).rename(columns={"index": ""})


def _cells(table: pd.DataFrame, escape: Callable[[str], str]) -> tuple[list[list[str]], list[bool]]:
    """The header and the rows, and which columns hold numbers."""
    table = _flat(table)
    rows = [table.columns, *table.itertuples(index=False)]
    return [[escape(cell_text(x)) for x in row] for row in rows], [kind.kind in "fiu" for kind in table.dtypes]


def inert(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula."""
    formula = isinstance(value, str) and re.match(r"(?![+-]?\d+\Z)(\s*[=+\-@]|[\t\r])", value)
    return f"'{value}" if formula else value


def _csv_cells(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        # pandas would look up the zone several times for each stamp, which takes ten times as long as a number.
        wall = column.dt.tz_localize(None)
        offsets = (wall - column.dt.tz_convert(None)).astype("category")
        zones = offsets.map(lambda offset: time(tzinfo=timezone(offset)).isoformat()[8:], na_action="ignore")
        text = wall.astype("str")
        return text.where(text.str.len() > len("2024-01-31"), text + " 00:00:00") + zones.astype("str")
    return column if column.dtype.kind in "fiubM" else column.astype(object).map(inert)


def _csv(table: pd.DataFrame) -> str:
    """All text is in quotes, so that a name such as 007 is told from a number."""
    flat = _flat(table).rename(columns=inert).apply(_csv_cells)
    return flat.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)


def _markdown(table: pd.DataFrame) -> str:
    rows, numeric = _cells(table, lambda text: re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text))
    rows.insert(1, ["---:" if number else "---" for number in numeric])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _latex(table: pd.DataFrame) -> str:
    rows, numeric = _cells(table, lambda text: "".join(LATEX.get(letter, letter) for letter in text))
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    opening = rf"\begin{{tabular}}{{{''.join('lr'[number] for number in numeric)}}}"
    return "\n".join([opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""])


FORMATS = {".csv": _csv, ".md": _markdown, ".tex": _latex}


def export_table(table: pd.DataFrame, path: str | os.PathLike) -> None:
    """Write a table as its suffix says: `.csv` in full precision, or `.md` or `.tex` rounded for reading."""
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise ValueError(f"A table's file must end in {', '.join(FORMATS)}, not {suffix!r}.")
    with replacing(path) as draft:
        draft.write_text(FORMATS[suffix](table), "utf-8", errors="backslashreplace", newline="")


def export_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """Each table in each format."""
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        for suffix in FORMATS:
            export_table(table, folder / f"{name}{suffix}")
