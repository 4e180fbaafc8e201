"""Time zones as users give them and as files keep them."""

import datetime
import re
import zoneinfo

import pandas as pd

from ..events.layout import option
from .headings import has_word, words
from .options import Layout

_ABBREVIATIONS = r"[ecmp][sd]t|et|ct|[cwe]es?t|bst|msk|ist|jst|kst|hkt|sgt|ae[sd]t"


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


def zone_of_stamps(columns: list[str], layout: Layout) -> datetime.tzinfo | None:
    """The zone of stamps that name none: as the user says, or else as their header does, or else the market's."""
    header, market = " ".join(columns), layout.stamp_zone
    if layout.stamp_zone_given:
        return market
    if named := re.search(r"(Africa|America|Asia|Australia|Europe|Pacific|US)/[A-Za-z_/]+", header):
        return time_zone(named[0], "stamp_tz")
    if offset := re.search(r"(?i)(?:utc|gmt) ?([+-])([01]?\d)(?::?([0-5]\d))?(?!\d)", header):
        return time_zone(f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}", "stamp_tz")
    if has_word(header, "utc(time.*|date.*)?|gmt(time)?|(time|date|timestamp)(utc|gmt)"):
        return datetime.UTC
    short = next((word.upper() for word in words(header) if re.fullmatch(_ABBREVIATIONS, word)), None)
    if short and market is not None:
        own = {str(pd.Timestamp(2024, month, 1, tz=market).tzname()) for month in (1, 7)}
        if short not in own | {name[0] + name[-1] for name in own}:
            raise ValueError(
                f"the header {header} says {short}, which is not the zone {market}: "
                f"give the stamps' own as {option('stamp_tz')}"
            )
    return market
