"""Tables as CSV files that are safe to open in a spreadsheet."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..files import replacing

if TYPE_CHECKING:
    import pandas as pd


def _as_text(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    formula = isinstance(cell, str) and (cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@")))
    return f"'{cell}" if formula else cell


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """Write a table and its index. Text is quoted, so that a name such as 007 is told from a number."""
    flat = table.reset_index().map(_as_text)
    with replacing(path) as draft:
        flat.to_csv(draft, index=False, quoting=csv.QUOTE_NONNUMERIC, errors="backslashreplace")
