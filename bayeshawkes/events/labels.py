"""Columns that sort rows into types or instruments, with their labels as people type them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints
from .cells import Cells, by_value
from .layout import listing, option
from .sides import normal

MAX_TYPES = 10
EMPTY = -1
"""The code of a cell that has no label."""
_DECIMAL = re.compile(r"\+?(-?)0*(\d+)(?:[.,](\d*?)0*)?")


def label_key(label: str) -> str:
    """What all spellings of a label share: they may differ in case, in spaces, and as 4, 04 and 4.0 do."""
    text = " ".join(normal(label).split())
    if (number := _DECIMAL.fullmatch(text)) and not re.search(r",\d{3}$", text):  # 4,000 may be thousands.
        return f"{number[1]}{number[2]}.{number[3] or ''}".rstrip(".")
    return text


def rows_by(codes: NDArray) -> list[Ints]:
    """The rows that have each of the codes, in their own order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


@dataclass
class Labels:
    """The labels met so far, coded from 0 in the order in which they came."""

    noun: str
    most: int | None = None
    codes: dict[str, int] = field(default_factory=dict)
    spellings: list[set[str]] = field(default_factory=list)

    def read(self, cells: Cells) -> NDArray[np.int32]:
        return by_value(cells, lambda values: map(self.code, values), np.int32)

    def code(self, label: str) -> int:
        if not (key := label_key(label)) or label in ("nan", "NaN"):
            return EMPTY
        if key not in self.codes:
            if len(self.codes) == self.most:
                raise ValueError(
                    f"{option('by')} gives more than {self.most} {self.noun}s ({listing(self.codes, 5)}): "
                    f"keep {self.most} or fewer, as with {option('where')}"
                )
            self.codes[key] = len(self.codes)
            self.spellings.append(set())
        self.spellings[self.codes[key]].add(" ".join(label.split()))
        return self.codes[key]

    def name(self, code: int) -> str:
        """A label's one name, which does not depend on the order of the rows."""
        first = min(self.spellings[code], key=lambda spelling: (len(spelling), spelling))
        if not _DECIMAL.fullmatch(first) or first.isdigit():
            return first
        return normal(first) if normal(first).isdigit() else label_key(first)

    def in_order(self, codes: Iterable[int]) -> list[int]:
        """The codes as their labels sort: whole numbers by value, then the rest by the alphabet."""

        def rank(code: int) -> tuple[float, str]:
            key = label_key(self.name(code))
            return float(key) if key.removeprefix("-").isdecimal() else np.inf, key

        return sorted(codes, key=rank)

    def notes(self, codes: Iterable[int]) -> list[str]:
        """Which of these labels had several spellings."""
        return [
            f"Took {listing(map(repr, sorted(self.spellings[code])))} as one {self.noun}, {self.name(code)}."
            for code in codes
            if len(self.spellings[code]) > 1
        ]
