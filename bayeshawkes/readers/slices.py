"""Feeds that report time slices, not trades: the volume correction of the paper (III.2)."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Ints, check_positive
from ..events.cleaning import plural
from ..events.events import Events
from ..events.layout import listing
from ..events.slices import SLICE_SCHEMES, split_volumes
from .headings import lookup
from .limits import Budget
from .read import read_events


def events_from_slices(
    slices: pd.DataFrame,
    scheme: str = "one",
    *,
    width: float = 0.1,
    lot: float = 1.0,
    time: str = "time",
    reported: str | tuple[str, str] = "reported",
    total: str = "total",
    seed: int = 0,
    **options: Any,
) -> Events:
    """Trade times from slices that each report one trade's volume and the total signed volume.

    A total equal to the reported volume is one trade, and one lot more is two. Any more is ambiguous, and
    `scheme` splits it. Every trade is then placed uniformly within its slice. Sizes come out in lots.

    Args:
        slices: One row per slice and side.
        scheme: What the ambiguous extra volume becomes: "one" trade (the paper's choice), "none", one trade
            "per_lot", a "uniform" random number of trades, or the "likeliest" split, given the sizes of the
            trades that are certain.
        width: Of a slice, in seconds.
        lot: The unit of volume: 1e6 for EBS volumes in the base currency.
        time: The column with each slice's start, in any form that `read_events` takes.
        reported: The column of reported volumes. Or two, bought and sold, where a row covers both sides and
            `total` is their net.
        total: The column of total volumes, positive for buys and negative for sells.
        seed: Of the splitting and the jitter.
        options: For `read_events`, such as `start`, `end`, `hours`, `tz` and `segments`.
    """
    if scheme not in SLICE_SCHEMES:
        raise ValueError(f"scheme must be one of {listing(SLICE_SCHEMES)}, not {scheme!r}")
    check_positive(width=width, lot=lot)
    slices = slices.rename(columns=str)
    stamps = slices[lookup(time, list(slices), "time")]
    net = _lots(slices, total, lot)
    if isinstance(reported, str):
        rows, sides, shown = np.arange(len(net)), np.sign(net), np.abs(_lots(slices, reported, lot))
        extra = np.abs(net) - shown
    else:
        bought, sold = (np.abs(_lots(slices, name, lot)) for name in reported)
        rows, sides = np.tile(np.arange(len(net)), 2), np.repeat([1, -1], len(net))
        shown, extra = np.r_[bought, sold], np.maximum(0, sides * np.tile(net - bought + sold, 2))
    if len(bad := rows[(extra < 0) | ((shown == 0) & (extra > 0))]):
        raise ValueError(
            f"the total volume contradicts the reported one in {plural(len(bad), 'slice')} "
            f"(index {listing(slices.index[bad], 5)})"
        )
    # A fixed order, so that the random schemes do not depend on the order of the rows.
    order = np.lexsort((extra, shown, sides, stamps.rank(method="dense").to_numpy()[rows]))
    rows, sides, shown, extra = (column[order[shown[order] > 0]] for column in (rows, sides, shown, extra))

    pairs, unclear = np.flatnonzero(extra == 1), np.flatnonzero(extra > 1)
    if scheme not in ("none", "one"):
        Budget().expect(rows=int(extra.sum()))
    known = np.r_[shown[extra <= 1], extra[pairs]]
    counts, added = split_volumes(scheme, extra[unclear], known, np.random.default_rng([seed, 1]))
    shown[unclear] += extra[unclear] * (counts == 0)
    source = np.r_[np.arange(len(rows)), pairs, np.repeat(unclear, counts)]
    trades = pd.DataFrame(
        {
            time: stamps.array[rows[source]],
            "side": np.where(sides[source] > 0, "buy", "sell"),
            "size": np.r_[shown, extra[pairs], added],
        }
    )
    events = read_events(trades, time=time, resolution=width, ties="spread", seed=seed, **options)
    assert events.cleaning is not None
    note = (
        f"The rows are trades inferred from {plural(len(rows), 'slice')}: {len(pairs):,} held two, and "
        f"{len(unclear):,} were ambiguous, to which scheme {scheme!r} added {plural(len(added), 'trade')}."
    )
    notes = (note, *(line for line in events.cleaning.notes if not line.startswith("Took")))
    return events._replace(cleaning=replace(events.cleaning, notes=notes))


def _lots(slices: pd.DataFrame, name: str, lot: float) -> Ints:
    if name not in slices:
        raise ValueError(f"there is no column {name!r} among {listing(slices)}: name it with reported= or total=")
    lots = pd.to_numeric(slices[name], errors="coerce").to_numpy(float, na_value=np.nan) / lot
    if len(bad := np.flatnonzero(~np.isfinite(lots) | ~np.isclose(lots, np.rint(lots), rtol=1e-9))):
        raise ValueError(
            f"column {name} is not a whole number of lots of {lot:g} in {plural(len(bad), 'row')} "
            f"(index {listing(slices.index[bad], 5)}): check lot="
        )
    return np.rint(lots).astype(np.int64)
