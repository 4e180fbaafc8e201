"""The options of a reading, checked and sorted by the step that uses them."""

import codecs
import datetime
from dataclasses import dataclass, fields
from typing import Any

from ..events.layout import listing, option
from .assemble import Treatment
from .limits import MAX_ROWS
from .options import Column, Layout
from .stamps import UNITS
from .zones import time_zone


@dataclass(frozen=True)
class Plan:
    layout: Layout
    treatment: Treatment
    zone: datetime.tzinfo | None
    by: Column | None
    only: str | None
    max_rows: int


def make_plan(
    *,
    by: Column | None = None,
    only: str | None = None,
    pool: bool = False,
    tz: str | datetime.tzinfo | None = None,
    stamp_tz: str | datetime.tzinfo | None = None,
    max_rows: int = MAX_ROWS,
    **options: Any,
) -> Plan:
    """From the options of `read_events`."""
    zone = time_zone(tz, "tz")
    treatment = Treatment(**{f.name: options.pop(f.name) for f in fields(Treatment) if f.name in options})
    kind = None if by in ("side", "file") else by
    own = time_zone(stamp_tz, "stamp_tz")
    layout = Layout(**options, kind=kind, pool=pool, stamp_zone=own or zone, stamp_zone_given=own is not None)
    sep, encoding = layout.sep, layout.encoding
    for name, value, allowed in (
        ("unit", layout.unit, (*UNITS, "hhmmss", "excel")),
        ("only", only, ("buy", "sell")),
        ("date_of", layout.date_of, ("start", "end", "row")),
        ("decimal", layout.decimal, (".", ",")),
    ):
        if value is not None and value not in allowed:
            raise ValueError(f"{option(name)} must be one of {listing(map(repr, allowed), 9)}, not {value!r}")
    if sep is not None and not (len(sep) == 1 and sep.isascii() and sep not in '\r\n"'):
        raise ValueError(f"{option('sep')} must be one character, not {sep!r}")
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise ValueError(f"{option('encoding')} {encoding!r} is not known") from None
    return Plan(layout, treatment, zone, by, only, max_rows)
