"""The trades of one table, before they are joined with those of others."""

import datetime
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..events.clock import Trades


@dataclass(frozen=True)
class TradeTable:
    """The trades of one table, in its own order."""

    name: str
    trades: Trades
    zone: datetime.tzinfo | None
    dated: bool
    instruments: NDArray[np.int32] | None = None
    """Each trade's instrument, where the rows are to be split."""
    keys: pa.Table | None = None
    """Where there are trade ids, until repeats have been dropped: the cells by which `repeats` knows a trade."""
    quotes: bool = False
    """Whether the rows are quotes, and not trades."""

    def __getitem__(self, keep: NDArray[np.bool_]) -> "TradeTable":
        return replace(
            self,
            trades=self.trades[keep],
            instruments=None if self.instruments is None else self.instruments[keep],
            keys=None if self.keys is None else self.keys.filter(keep),
        )
