"""Dates and times of day written as text."""

import datetime
import re
from pathlib import PurePath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from ..arrays import Ints
from ..events.clock import DAY, SECOND
from ..events.layout import listing, option
from .cells import Cells, as_text, by_value
from .options import Options

MISSING = np.iinfo(np.int64).min
"""In place of a stamp that cannot be read. It is also what pandas reads as NaT."""

_DIGITS_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d\d)"
    rf"|{_DIGITS_DATE}|{_DAY}[-/. ]*{_MONTH}[-/, ]*(?:\d{{4}}|\d\d)"
    rf"|{_MONTH}[-/ ]+{_DAY}[-/, ]+\d{{4}}|\d{{4}}[-/ ]{_MONTH}[-/ ]\d{{1,2}})"
)
_ZONE = r" *(?P<zone>(?:utc|gmt)? ?[+-]\d\d?(?::?\d\d)?|z|[a-z]{3,4})?(?: utc|\[[a-z_/]+\])?"
CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d{1,2})(?::(?P<second>\d{1,2})(?:[.,:](?P<fraction>\d+))?)?"
    rf"[ \x{{202f}}]*(?P<half>[ap]\.?m\.?)?{_ZONE}"
)
STAMP = rf"(?i)^(?:(?P<date>{DATE})(?:[ TD_,:-]+|$))?(?:{CLOCK})?$"
COMPACT = (
    rf"(?i)^(?P<date>{_DIGITS_DATE})[ T_-]?(?P<hour>[0-2]\d)(?P<minute>[0-5]\d)"
    rf"(?:(?P<second>[0-5]\d)[., ]?(?P<fraction>\d*))?(?P<half>){_ZONE}$"
)


def split_stamps(text: Cells) -> dict[str, Cells]:
    """The date, hour, minute, second, fraction, half and zone of each cell; null if it is no stamp."""
    patterns = [STAMP, COMPACT]
    if len(text) and pc.match_substring_regex(text[:1], COMPACT)[0].as_py():
        patterns.reverse()
    parts = pc.extract_regex(text, patterns[0])
    if parts.null_count:
        parts = pc.coalesce(parts, pc.extract_regex(text, patterns[1]))
    return {field.name: column for field, column in zip(parts.type, parts.flatten(), strict=True)}


def read_text(cells: Cells, options: Options) -> tuple[Ints, datetime.tzinfo | None, bool]:
    """Nanoseconds, the zone and whether there are dates.

    They count from 1970, in UTC if there is a zone and on the wall clock if not; or from midnight.
    """
    if options.time_format:
        text = as_text(cells).to_pandas()
        zoned = "%z" in options.time_format.lower()
        index = pd.DatetimeIndex(pd.to_datetime(text, format=options.time_format, errors="coerce", utc=zoned))
        dated = bool(re.search("%[Yycx]", options.time_format))
        stamps = index.as_unit("ns").asi8
        return (stamps if dated else np.where(index.isna(), MISSING, stamps % DAY)), index.tz, dated
    if iso := _read_iso(cells):
        return *iso, True

    parts = split_stamps(as_text(cells))
    has_date, has_clock = (pc.not_equal(parts[key], "").fill_null(False).to_numpy() for key in ("date", "hour"))
    hour, minute, second = (_whole(parts[key]) for key in ("hour", "minute", "second"))
    half = by_value(parts["half"], lambda values: ["-ap".index(v[:1].lower()) for v in values], np.int8)
    valid = (hour <= np.where(half, 12, 24)) & (minute < 60) & (second <= 60)
    hour = np.where(half, hour % 12 + 12 * (half == 2), hour)
    stamps = ((hour * 60 + minute) * 60 + second) * SECOND + billionths(parts["fraction"])
    # Spreadsheets leave out a time of exactly midnight, so a bare date is a stamp. A bare time is not.
    dated = bool(has_date.any())
    valid &= has_date if dated else has_clock
    if dated:
        days = by_value(parts["date"], lambda values: _read_dates(values, options.dayfirst), np.int64)
        valid &= days != MISSING
        stamps += days
    zone = None
    offsets = by_value(parts["zone"], lambda values: [_offset(v, options) for v in values], np.int64)
    if (zoned := valid & (offsets != MISSING)).any() and dated:
        if (valid & ~zoned).any():
            examples = (cells[int(np.argmax(rows))].as_py() for rows in (zoned, valid & ~zoned))
            raise ValueError(f"some stamps have a zone and some have none ({listing(examples)}): write them alike")
        stamps -= offsets * SECOND
        zone = _common_zone(np.unique(offsets[zoned]).tolist())
    return np.where(valid, stamps, MISSING), zone, dated


def billionths(digits: Cells) -> Ints:
    """The digits after a decimal point, as a whole number of billionths."""
    return _whole(pc.ascii_rpad(pc.utf8_slice_codeunits(digits, 0, 9), 9, "0"))


def date_in(name: str) -> str | None:
    """The one date in a file's name."""
    pattern = r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?(0[1-9]|[12]\d|3[01])(?!\d)"
    found = {"-".join(parts) for parts in re.findall(pattern, PurePath(name).name)}
    return found.pop() if len(found) == 1 else None


def _read_iso(cells: Cells) -> tuple[Ints, datetime.tzinfo | None] | None:
    """The fast way, for a column that is all ISO 8601."""
    zone = split_stamps(cells[:1])["zone"][0].as_py()
    try:
        stamps = cells.cast(pa.timestamp("ns", "UTC" if zone else None))
    except pa.ArrowInvalid:
        return None
    values = stamps.cast(pa.int64()).fill_null(MISSING).to_numpy()
    if not zone:
        return values, None
    same = pc.all(pc.ends_with(cells, zone)).as_py()
    return values, _common_zone([_offset(zone, Options())] if same else [])


def _common_zone(offsets: list[int]) -> datetime.tzinfo:
    """The offset that every stamp has, or else UTC."""
    return datetime.timezone(datetime.timedelta(seconds=offsets[0] if len(offsets) == 1 else 0))


def _whole(digits: Cells) -> Ints:
    return pc.ascii_lpad(digits.fill_null(""), 1, "0").cast(pa.int64()).to_numpy()


def _offset(zone: str, options: Options) -> int:
    """Seconds east of UTC, or MISSING for a local time."""
    if zone.lower() in ("z", "utc", "gmt"):
        return 0
    if match := re.search(r"([+-])(\d\d??):?(\d\d)?$", zone):
        return int(f"{match[1]}1") * (int(match[2]) * 3600 + int(match[3] or 0) * 60)
    if zone and not (options.stamp_tz or options.tz):
        raise ValueError(f"the abbreviation {zone!r} does not name one time zone: give {option('stamp_tz')}")
    return MISSING


def _read_dates(texts: list[str], dayfirst: bool | None) -> list[int]:
    """Midnight of each date. The column as a whole settles whether the day or the month comes first."""
    if dayfirst is None and all("." in text for text in texts if text):
        dayfirst = True
    orders = (True, False) if dayfirst is None else (dayfirst,)
    readings = [[_read_date(text, order) for text in texts] for order in orders]
    best = min(readings, key=lambda days: days.count(MISSING))
    if best.count(MISSING) == readings[-1].count(MISSING):
        for text, one, other in zip(texts, best, readings[-1], strict=True):
            if one != other:
                raise ValueError(
                    f"{text!r} may have the day or the month first: give dayfirst= (--dayfirst or --monthfirst)"
                )
    return best


def _read_date(text: str, dayfirst: bool) -> int:
    numeric = re.search(r"(?<!\d)(\d\d?)([-/.])(\d\d?)[-/.](\d+)$", text)
    if numeric and numeric[2] == "-" and len(numeric[4]) == 2:
        raise ValueError(f"{text!r} may have the year first or last: give {option('time_format')}")
    try:
        day = parser.parse(text, dayfirst=dayfirst and bool(numeric))
        # dateutil swaps the day and the month where the order asked for is impossible.
        if numeric and (day.day if dayfirst else day.month) != int(numeric[1]):
            return MISSING
        return pd.Timestamp(day).value
    except (ValueError, OverflowError):
        return MISSING
