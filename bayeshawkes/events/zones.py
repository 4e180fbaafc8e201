"""Moments within a time zone, and zones as saved files keep them."""

import datetime

import numpy as np
import pandas as pd

type Moment = float | str | datetime.date | np.datetime64
"""Seconds, or a wall-clock time."""


def in_zone(moment: Moment, zone: datetime.tzinfo | None) -> pd.Timestamp:
    """A timestamp comparable with those of `zone`. One that has no zone of its own is local."""
    stamp = pd.Timestamp(moment)
    if stamp.tz is None:
        return stamp.tz_localize(zone)
    if zone is None:
        raise ValueError(f"{moment} has a time zone and the data has none: leave it out, or read with tz= (--tz)")
    return stamp


def plain_zone(stamp: pd.Timestamp) -> str | int | None:
    if stamp.tz is None:
        return None
    name = getattr(stamp.tz, "key", None) or getattr(stamp.tz, "zone", None)
    return name or int(stamp.utcoffset().total_seconds())


def zone_from_plain(zone: str | int | None) -> str | datetime.tzinfo | None:
    return datetime.timezone(datetime.timedelta(seconds=zone)) if isinstance(zone, int) else zone
