"""The trades of one table, before they are joined with those of others."""

import datetime
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Ints
from ..events.clock import Trades


@dataclass(frozen=True, kw_only=True)
class TradeTable(Trades):
    """The trades of one table, in its own order."""

    name: str
    zone: datetime.tzinfo | None
    dated: bool
    quotes: bool
    """Whether the rows are quotes, and not trades."""
    instruments: NDArray[np.int32] | None
    """Each trade's instrument, where the rows are to be split."""
    keys: pa.Table | None
    """Where there are trade ids, until repeats have been dropped: the cells by which `repeats` knows a trade."""

    def __getitem__(self, rows: NDArray | slice) -> Self:
        return replace(super().__getitem__(rows), keys=None if self.keys is None else self.keys.filter(rows))

    @property
    def groups(self) -> Ints | None:
        """One number for each combination of an instrument, a sequence and a type."""
        return combined(self.instruments, self.sequences, self.types)


def combined(*codes: NDArray | None) -> Ints | None:
    """One number for each combination of the codes, the same in every table. None if all of them are."""
    number = None
    for each, bits in zip(codes, (0, 21, 21), strict=False):
        if each is not None:
            number = each.astype(np.int64) if number is None else (number << bits) + each
    return number


def rows_by(codes: NDArray) -> list[Ints]:
    """The rows that have each of the codes, in their own order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
