"""The lines of a text file that stand among its rows and are not data."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays import Ints
from .cells import Cells, as_text, text_bytes

_TOTAL = r"(?i)^\W*((grand|sub)[ -]?)?(totals?|totale|sum|summe|gesamt|count|average|mean)\b"


def non_data_rows(table: pa.Table, time: str) -> Ints:
    """The rows of a text file that are not data: blank, a comment, a note, a total, or the header again."""
    cells, first = table[time], table[0]
    suspect = first_bytes(cells) - np.uint8(ord("0")) > 9
    if table.column_names[0] != time:
        suspect |= first_bytes(first) == ord("#")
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


def first_bytes(cells: Cells) -> NDArray[np.uint8]:
    """The first byte of each cell of text, or 0 for an empty one."""
    found = [np.empty(0, np.uint8)]
    for chunk in filter(len, cells.chunks):
        text, edges = text_bytes(chunk)
        found.append(text.take(edges[:-1], mode="clip") * (edges[1:] > edges[:-1]))
    return np.concatenate(found)
