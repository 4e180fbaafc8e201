"""From a file or a table of trades to `Events`."""

from typing import Any

import numpy as np
import pandas as pd

from .cleaning import Cleaning
from .clock import FINE_TICK, SECOND, Trades, count_tied, find_tick, in_order, merge_fills, spread
from .events import Events


def read_events(source: Any, *, time: str | None = None, seed: int = 0) -> Events:
    """Read trade times from a CSV or Parquet file with a header, a DataFrame, a Series or an array."""
    if isinstance(source, list) and len(source) == 1 and isinstance(source[0], str):
        source = source[0]
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        source = pd.read_parquet(source) if str(source).endswith(".parquet") else pd.read_csv(source)
    frame = pd.DataFrame(source)
    column = frame[time] if time else frame.get("timestamp", frame.iloc[:, 0])
    if column.isna().any():
        raise ValueError(f"{column.isna().sum()} rows have no time")
    if column.dtype.kind in "iuf" and column.max() < 3e8:
        stamps, dated, zone = (column * 1e9).round().to_numpy(np.int64), False, None
    else:
        if column.dtype.kind in "iuf":
            micro = column * 1e6 / 1000 ** int(np.log10(column.max() / 3e8) // 3)
            index = pd.DatetimeIndex(pd.to_datetime(micro.round().astype("int64"), unit="us", utc=True))
        else:
            index = pd.DatetimeIndex(pd.to_datetime(column, format="ISO8601"))
        stamps, dated, zone = index.as_unit("ns").asi8, True, index.tz
    sides = np.where(frame["side"] == "buy", 1, -1).astype(np.int8) if "side" in frame else None
    rows = in_order(Trades(stamps, sides))
    tick = find_tick(rows.stamps)
    trades = merge_fills(rows) if tick <= FINE_TICK else rows
    ticks = (trades.stamps - trades.stamps[0]) // tick
    times, order = spread(ticks, tick / SECOND, seed)
    first, last = (pd.Timestamp(int(stamp), tz=zone) for stamp in trades.stamps[[0, -1]])
    cleaning = Cleaning(
        rows=len(rows),
        events=len(trades),
        first=first.isoformat() if dated else first.value / SECOND,
        last=last.isoformat() if dated else last.value / SECOND,
        resolution=tick / SECOND,
        merged=len(rows) - len(trades),
        tied=count_tied(trades.stamps),
        seed=seed,
    )
    return Events(
        times,
        0.0,
        (ticks[-1] + 1) * (tick / SECOND),
        sides=trades[order].sides,
        resolution=tick / SECOND,
        origin=first if dated else None,
        cleaning=cleaning,
    )
