"""What a feed of time slices shows of trades."""

import numpy as np
import pandas as pd

from ..arrays import check_positive
from .cleaning import plural
from .clock import SECOND
from .events import Events
from .partitions import SCHEMES

SLICE_SCHEMES = tuple(SCHEMES)


def slices_from_events(
    events: Events, width: float = 0.1, *, mean_size: float = 1.5, net: bool = False, seed: int = 0
) -> pd.DataFrame:
    """What a sliced feed would have shown of these trades: `time`, `reported` and `total`.

    There is a row per slice and side. Its reported trade is the last, which in a book has the extreme price.
    Sizes are rounded up to whole lots; without sizes, they are drawn from a geometric distribution with mean
    `mean_size`. Without sides, every trade is a buy. With `net`, one row covers both sides of a slice, with
    `bought` and `sold` in place of `reported`.
    """
    check_positive(width=width)
    if events.sizes is not None:
        sizes = np.maximum(1, np.ceil(events.sizes)).astype(np.int64)
    elif mean_size >= 1:
        sizes = np.random.default_rng([seed, 2]).geometric(1 / mean_size, len(events))
    else:
        raise ValueError(f"mean_size must be at least one lot, not {mean_size}")
    sides = np.ones(len(events), np.int64) if events.sides is None else events.sides.astype(np.int64)
    if not sides.all():
        raise ValueError(f"{plural(int((sides == 0).sum()), 'event')} of unknown side cannot be given a signed volume")
    starts = np.floor(events.times / width).astype(np.int64) * round(width * SECOND)
    trades = pd.DataFrame({"time": starts, "side": sides, "size": sizes, "signed": sizes * sides})
    slices = trades.groupby(["time", "side"], as_index=False).agg(reported=("size", "last"), total=("signed", "sum"))
    side, shown = slices.pop("side"), slices["reported"]
    if net:
        both = slices.assign(bought=shown * (side > 0), sold=shown * (side < 0))
        slices = both.groupby("time", as_index=False)[["bought", "sold", "total"]].sum()
    if events.origin is None:
        return slices.assign(time=slices["time"] / SECOND)
    return slices.assign(time=events.origin + pd.to_timedelta(slices["time"], unit="ns"))
