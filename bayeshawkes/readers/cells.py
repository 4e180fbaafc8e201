"""Columns of cells as people write them: text, categories, and numbers with either decimal mark."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from ..arrays import Floats, Ints
from ..events.layout import option

type Cells = pa.ChunkedArray
type Block = tuple[pa.Table, Ints]
"""Some rows, and the number by which a message points to each."""

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}([{0}]\d{{3}})+$"
_WITH_MARK = r"^[+-]?(\d*[{0}]\d+([eE][+-]?\d+)?|\d{{1,3}}([{1}]\d{{3}})+[{0}]\d+|\d{{1,3}}([{1}]\d{{3}}){{2,}})$"
_AROUND = " \t\xa0\u202f\u200b\ufeff\"'"
_OTHER = {".": ",", ",": "."}


def is_text(cells: Cells) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def converted(cells: Cells, convert: Callable[[pa.Array], NDArray], dtype: DTypeLike) -> NDArray:
    """Convert chunk by chunk, so that only the result is ever held whole."""
    values, done = np.empty(len(cells), dtype), 0
    for chunk in cells.chunks:
        values[done : done + len(chunk)] = convert(chunk)
        done += len(chunk)
    return values


def as_text(cells: Cells) -> Cells:
    """Every cell as text, without the spaces and quotes around it; a missing one is empty."""
    # Spreadsheets write text as ="...", but the = that ends a symbol such as EUR= is part of it.
    return pc.utf8_rtrim(pc.utf8_ltrim(cells.cast(pa.string()).fill_null(""), _AROUND + "="), _AROUND)


def sample(cells: Cells) -> list[str]:
    """The filled cells among the first few hundred, as text."""
    if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
        return []
    return [cell for cell in as_text(cells[:300]).to_pylist() if cell]


def few_values(cells: Cells) -> set[str]:
    """The different filled cells of a column of codes, as text; none if it has dozens."""
    if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type) or len(set(sample(cells))) > 24:
        return set()
    values = set(sample(pa.chunked_array([pc.unique(cells)])))
    return values if len(values) <= 24 else set()


def by_value(cells: Cells, convert: Callable[[list[str]], Iterable], dtype: DTypeLike) -> NDArray:
    """Convert a column that has few different values, by converting each of them once."""
    coded = pc.dictionary_encode(cells, null_encoding="encode").combine_chunks()
    values = as_text(pa.chunked_array([coded.dictionary])).to_pylist()
    return np.array(list(convert(values)), dtype)[coded.indices.to_numpy()]


def decimal_mark(*columns: list[str]) -> str | None:
    """The decimal mark that these columns' cells prove. '1,234' and '1.234' alone prove nothing."""
    proven = set()
    for values, (mark, other) in itertools.product(columns, _OTHER.items()):
        grouped = list(filter(re.compile(_GROUPED.format(mark)).match, values))
        if any(map(re.compile(_WITH_MARK.format(mark, other)).match, set(values).difference(grouped))):
            proven.add(mark)
        # Whoever writes 900 without decimals would not write 1.050 with three.
        elif any(value.endswith("0") for value in grouped) and any(map(str.isdigit, values)):
            proven.add(other)
    return proven.pop() if len(proven) == 1 else None


def plain_numbers(cells: Cells, decimal: str | None) -> Cells:
    """Text cells with a decimal point and no thousands marks; null where a cell is not a number.

    `decimal` is the mark used elsewhere in the file, and settles only what the column leaves open.
    """
    text = pc.replace_substring_regex(as_text(cells), "^\\+|[ '\u2019\xa0\u202f]", "")
    text = pc.replace_substring(text, "\u2212", "-")
    text = pc.replace_substring_regex(text, r"([eE][+-]\d+)\.0$", r"\1")  # Some exporters end every float in .0
    marked = text.filter(pc.match_substring_regex(text, "[.,]"))
    telling = marked.filter(pc.invert(pc.match_substring_regex(marked, r"^-?[1-9]\d{0,2}[.,]\d{3}$")))
    mark = decimal_mark(sample(telling)) or decimal
    if mark is None and len(commas := marked.filter(pc.match_substring_regex(marked, _GROUPED.format(",")))):
        raise ValueError(f"{commas[0].as_py()!r} may have a decimal or a thousands comma: give {option('decimal')}")
    mark = mark or "."
    grouped = pc.match_substring_regex(text, rf"^-?\d{{1,3}}([{_OTHER[mark]}]\d{{3}})+([{mark}]\d*)?$")
    text = pc.if_else(grouped, pc.replace_substring(text, _OTHER[mark], ""), text)
    if mark == ",":
        text = pc.replace_substring(text, ",", ".")
    return pc.if_else(pc.match_substring_regex(text, NUMBER), text, None)


def numbers(cells: Cells, decimal: str | None) -> tuple[Floats, Cells]:
    """The cells as floats, NaN where one is not a number, and the tidied cells that these were read from."""

    def floats(chunk: pa.Array) -> Floats:
        return chunk.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)

    if is_text(cells) and decimal == ",":
        cells = plain_numbers(cells, decimal)
    try:
        return converted(cells, floats, np.float64), cells
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        cells = plain_numbers(cells, decimal)
        return converted(cells, floats, np.float64), cells


def normal(value: object) -> str:
    """A value in the form in which it is compared: lower case, and 4.0 or +4 as 4."""
    text = unicodedata.normalize("NFKC", str(value)).strip().lower().replace("\u2212", "-")
    whole, _, fraction = text.removeprefix("+").partition(".")
    return whole if whole.removeprefix("-").isdigit() and not fraction.strip("0") else text
