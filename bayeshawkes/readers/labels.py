"""Columns that sort rows into types or instruments, with their labels as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from ..events.layout import listing, option
from .cells import Cells, by_value
from .sides import normal
from .symbols import telling_case

MAX_TYPES = 10
EMPTY = -1
"""The code of a cell that has no label."""
_DECIMAL = re.compile(r"\+?(-?)0*(\d+)(?:[.,](\d*?)0*)?")
_SCIENTIFIC = re.compile(r"(?i)[+-]?\d+(\.\d*)?e[+-]\d\d?")
"""With a signed exponent, as spreadsheets write it: 12345E10 may be a security's code."""
_NO_VALUE = re.compile(r"nan|NaN|(?i:null|#?n/a)|#[A-Z/0]+[!?]")


def label_key(label: str) -> str:
    """What all spellings of a label share: they may differ in case, in spaces, and as 4, 04 and 4.0 do."""
    text = " ".join(normal(label).split())
    if _SCIENTIFIC.fullmatch(text):
        text = f"{Decimal(text):f}"
    if (number := _DECIMAL.fullmatch(text)) and not re.search(r",\d{3}$", text):  # 4,000 may be thousands.
        return f"{number[1]}{number[2]}.{number[3] or ''}".rstrip(".")
    return text


@dataclass
class Labels:
    """The labels met so far, coded from 0 in the order in which they came."""

    noun: str
    most: int | None = None
    codes: dict[str, int] = field(default_factory=dict)
    spellings: list[set[str]] = field(default_factory=list)

    def read(self, cells: Cells, symbols: bool) -> NDArray[np.int32]:
        return by_value(cells, lambda values: [self.code(value, symbols) for value in values], np.int32)

    def code(self, label: str, symbols: bool = False) -> int:
        if not (key := label_key(label)) or _NO_VALUE.fullmatch(label):
            return EMPTY
        key = (symbols and telling_case(label)) or key
        if key not in self.codes:
            if len(self.codes) == self.most:
                raise ValueError(
                    f"{option('by')} gives more than {self.most} {self.noun}s ({listing(self.codes, 5)}): "
                    f"keep {self.most} or fewer, as with {option('where')}"
                )
            self.codes[key] = len(self.codes)
            self.spellings.append(set())
        self.spellings[self.codes[key]].add(" ".join(unicodedata.normalize("NFC", label).split()))
        return self.codes[key]

    def name(self, code: int) -> str:
        """A label's one name, which does not depend on the order of the rows."""
        first = min(self.spellings[code], key=lambda spelling: (len(spelling), spelling))
        is_number = _DECIMAL.fullmatch(first) or _SCIENTIFIC.fullmatch(first)
        return label_key(first) if is_number and not first.isdigit() else first

    def in_order(self, codes: Iterable[int]) -> list[int]:
        """The codes as their labels sort: whole numbers by value, then the rest by the alphabet."""

        def rank(code: int) -> tuple[float, str, str]:
            key = label_key(self.name(code))
            return float(key) if key.removeprefix("-").isdecimal() else np.inf, key, self.name(code)

        return sorted(codes, key=rank)

    def notes(self, codes: Iterable[int]) -> list[str]:
        """Which of these labels had several spellings."""
        return [
            f"Took {listing(map(repr, sorted(self.spellings[code])))} as one {self.noun}, {self.name(code)}."
            for code in codes
            if len(self.spellings[code]) > 1
        ]
