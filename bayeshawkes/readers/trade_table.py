"""The trades of one table, before they are joined with those of others."""

import datetime
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Ints
from ..events.clock import Trades
from .labels import MAX_TYPES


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
        """One number for each pair of an instrument and a type."""
        if self.instruments is None:
            return None if self.types is None else self.types.astype(np.int64)
        return self.instruments.astype(np.int64) * MAX_TYPES + (0 if self.types is None else self.types)


def rows_by(codes: NDArray) -> list[Ints]:
    """The rows that have each of the codes, in their own order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
