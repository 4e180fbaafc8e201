"""Time zones as users give them and as files keep them, and moments within them."""

import datetime
import re
import zoneinfo

import numpy as np
import pandas as pd

from .layout import option

type Moment = float | str | datetime.date | np.datetime64
"""Seconds, or a wall-clock time."""


def time_zone(zone: str | datetime.tzinfo | None, name: str) -> datetime.tzinfo | None:
    """A zone from its IANA name in any letter case, or from an offset such as +05:30."""
    if not isinstance(zone, str):
        return zone
    if re.fullmatch(r"[+-]\d\d:\d\d", zone):
        return pd.Timestamp(0, tz=zone).tz
    for known in zoneinfo.available_timezones():
        if known.lower() == zone.lower():
            return zoneinfo.ZoneInfo(known)
    raise ValueError(f"{option(name)} must be a time zone such as America/New_York or +05:30, not {zone!r}")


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
