"""From the time column of a table to whole nanoseconds, with none lost."""

import datetime
import itertools
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..events.clock import DAY, SECOND, pieces
from ..events.layout import option
from .cells import Cells, as_text, converted, is_text, numbers, sample
from .dates import MISSING, billionths, read_text, split_stamps
from .headings import has_word, unit_in, words
from .options import UNITS, Options

EPOCH_UNITS = ("s", "ms", "us", "ns")
EPOCH = (3e8, 4.2e9)
"""Numbers of seconds in this range, from 1979 to 2103, are taken to count from 1970."""
_OF_THE_STAMP = r"t|ts|.*time|.*stamp|update|trade|tick|event|exch.*|transact.*|sub|frac.*|part|of|second"
_SPREADSHEET_ZERO = pd.Timestamp("1899-12-30").value


@dataclass(frozen=True)
class Stamps:
    """Nanoseconds: since 1970 in UTC with a zone, on the wall clock with only a date, else from 0."""

    values: Ints
    zone: datetime.tzinfo | None = None
    dated: bool = True
    how: str = "dates and times"


def epoch_unit(value: float) -> str | None:
    return next((unit for unit in EPOCH_UNITS if EPOCH[0] <= value * UNITS[unit] / SECOND < EPOCH[1]), None)


def kind_of(cells: Cells) -> str | None:
    """What most of a column's first cells are: a stamp, date, clock, epoch or other number; or None."""
    values = sample(cells)
    if not values or pa.types.is_boolean(cells.type):
        return None
    text = pa.chunked_array([values])
    parts = split_stamps(text)
    date, clock = (pc.not_equal(parts[key], "").fill_null(False).to_numpy() for key in ("date", "hour"))
    floats = numbers(text, "," if any(re.search(r",(\d\d?|\d{4,})$", value) for value in values) else ".")[0]
    numeric = np.isfinite(floats)
    # Digits alone are dates only if all of them are: a counter passes through 20200101 too.
    if numeric.mean() > 0.5 and (not date[numeric].all() or epoch_unit(floats[numeric][0])):
        return "epoch" if epoch_unit(np.median(floats[numeric])) else "number"
    if date.mean() > 0.5:
        midnight = pc.match_substring_regex(text, r"[ T]00?:00(:00(\.0+)?)?Z?$").to_numpy()
        return "stamp" if (clock & ~midnight).any() else "date"
    return "clock" if clock.mean() > 0.5 or pa.types.is_duration(cells.type) else None


def is_fraction(name: str, cells: Cells, named: bool = False) -> bool:
    """Whether a column such as 'millis' holds only the part of each stamp that is below a second.

    Unless the user has `named` it, its name must not be about something else, as 'latency_ms' is.
    """
    unit = unit_in(name)
    about = [word for word in words(name) if not unit_in(word) and not has_word(word, _OF_THE_STAMP)]
    if (about and not named) or unit not in EPOCH_UNITS[1:] or not (values := sample(cells)):
        return False
    return all(value.isdecimal() and int(value) * UNITS[unit] < SECOND for value in values)


def read_stamps(columns: list[Cells], names: list[str], options: Options, *, from_file: bool = True) -> Stamps:
    """The stamps in one column, or in date and time, or year, month, day and time (or hour, minute, second).

    The last column's name may give the unit. One more column may hold the fraction of a second. What cannot be
    read comes back as MISSING.
    """
    name = names[-1]
    if len(columns) > 1 and is_fraction(name, columns[-1], named=True):
        whole = read_stamps(columns[:-1], names[:-1], options, from_file=from_file)
        known = whole.values != MISSING
        if (whole.values[known] % SECOND).any():
            return whole
        counts, _, valid = _split_numbers(columns[-1], None)
        values = whole.values + counts * UNITS[unit_in(name) or "ns"]
        return replace(whole, values=np.where(known & valid, values, MISSING))
    if len(columns) == 3 and kind_of(columns[0]) == "date":
        raise ValueError(
            f"column {name} follows a date and a time, but its name and cells do not make it milliseconds, "
            f"microseconds or nanoseconds: rename it, or leave it out of {option('time')}"
        )
    if len(columns) == 6:
        columns = [*columns[:3], _joined(columns[3:], ":")]
    if len(columns) in (3, 4):
        columns = [_joined(columns[:3], "-"), *columns[3:]]
    if len(columns) > 2:
        raise ValueError(f"{option('time')} takes 1, 2, 3, 4 or 6 columns, not {len(columns)}")
    cells, days = columns[-1], None
    if pa.types.is_boolean(cells.type) or pa.types.is_nested(cells.type):
        raise ValueError(f"column {name} holds {cells.type}, not times: see {option('time')}")
    numeric = kind_of(cells) in ("epoch", "number", None) or options.unit or pa.types.is_duration(cells.type)
    if len(columns) == 2:
        dates = pc.replace_substring_regex(as_text(columns[0]), r"[ T]00?:00(:00(\.0+)?)?Z?$", "")
        if kind_of(dates) == "number" and not options.time_format:
            days = _read_numbers(dates, None, replace(options, unit="excel"), False, from_file).values
            if ((days != MISSING) & ((days < 0) | (days % DAY != 0))).any():
                raise ValueError(f"{sample(dates)[0]!r} is not a date: see {option('time_format')}")
        elif numeric and not options.time_format:
            days = read_text(dates, options)[0]
        else:
            cells = pc.if_else(pc.equal(as_text(cells), ""), "", _joined([dates, cells], " "))

    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        stamps = _read_typed(cells)
    elif numeric and not options.time_format:
        in_day = days is not None or options.date is not None
        stamps = _read_numbers(cells, unit_in(name), options, in_day, from_file)
    else:
        text = cells if is_text(cells) else as_text(cells)
        stamps = Stamps(*read_text(text, options))
        stamps = stamps if stamps.dated else replace(stamps, how="times of day")
    if stamps.dated or (days is None and options.date is None):
        return stamps
    if days is None:
        days = read_text(pa.chunked_array([[str(options.date)]]), replace(options, time_format=None))[0]
        if days[0] == MISSING or days[0] % DAY or not days[0]:
            raise ValueError(f"{option('date')} must be a date such as 2024-01-31, not {options.date!r}")
    values = np.where((stamps.values == MISSING) | (days == MISSING), MISSING, stamps.values + days)
    return Stamps(values, how=stamps.how if stamps.how == "times of day" else f"{stamps.how} since midnight")


def _joined(columns: list[Cells], between: str) -> Cells:
    return pc.binary_join_element_wise(*map(as_text, columns), between)


def _read_typed(cells: Cells) -> Stamps:
    dated = pa.types.is_timestamp(cells.type)
    exact = cells.cast(pa.timestamp("ns", cells.type.tz) if dated else pa.duration("ns"))
    values = exact.cast(pa.int64()).fill_null(MISSING).to_numpy()
    if not dated:
        return Stamps(values, dated=False, how="elapsed times")
    return Stamps(values, pd.Timestamp(0, tz=cells.type.tz).tz)


def _read_numbers(cells: Cells, named: str | None, options: Options, in_day: bool, from_file: bool) -> Stamps:
    if pa.types.is_decimal(cells.type) or cells.type == pa.float32():
        cells = as_text(cells)
    whole, fraction, valid = _split_numbers(cells, options.decimal)
    if not valid.any():
        return Stamps(np.full(len(cells), MISSING))
    known = whole if valid.all() else whole[valid]
    low, high = int(known.min()), int(known.max())
    may_mix = epoch_unit(low) != epoch_unit(high) and options.unit in (None, *EPOCH_UNITS)
    if may_mix and (mixed := _read_mixed_units(cells, np.where(valid, whole, 0), options)):
        return mixed
    middle = float(low if epoch_unit(low) and epoch_unit(low) == epoch_unit(high) else np.median(known))
    unit = options.unit or epoch_unit(middle) or named
    unit = unit or _guess_unit(known, fraction is not None, in_day, from_file)

    if unit == "excel":
        milliseconds = whole * 86_400_000 + (0 if fraction is None else np.rint(fraction * 0.0864).astype(int))
        if in_day and high == 0:
            return Stamps(np.where(valid, milliseconds * 10**6, MISSING), dated=False, how="times of day")
        values = milliseconds * 10**6 + _SPREADSHEET_ZERO
        return Stamps(np.where(valid & (whole > 0) & (whole < 1e5), values, MISSING), how="spreadsheet dates")
    if unit == "hhmmss":
        shift = 10 ** _fraction_digits(high)
        digits, rest = np.divmod(whole, shift)
        valid &= _is_clock(digits)
        values = (digits // 10**4 * 3600 + digits // 100 % 100 * 60 + digits % 100) * SECOND
        values += rest * (SECOND // shift) + (0 if fraction is None else fraction // shift)
        return Stamps(np.where(valid, values, MISSING), dated=False, how="times of day")

    scale = UNITS[unit]
    floor, ceiling = (int(bound) * SECOND // scale for bound in EPOCH)
    # A long record that counts from 0 may run into the epoch's range; a few stray values do not make one.
    dated = middle >= floor and (low >= floor or np.count_nonzero((floor // 10 < known) & (known < floor)) < 3)
    if low < floor or high >= ceiling:
        valid &= (np.abs(whole) < ceiling) & (whole >= floor if dated else True)
    if dated and is_text(cells) and all(re.fullmatch(r"\d[.,]\d{1,8}[eE]\+?\d+", v) for v in sample(cells)):
        raise ValueError(f"the stamps were rounded, as a spreadsheet does ({sample(cells)[0]}): export them again")
    values = np.multiply(whole, scale, out=whole)
    if fraction is not None:
        for chunk in pieces(len(values)):
            rest = fraction[chunk]
            values[chunk] += rest * (scale // SECOND) if scale >= SECOND else (rest * scale + SECOND // 2) // SECOND
    values[~valid] = MISSING
    how = "seconds" if unit == "s" else unit
    return Stamps(values, datetime.UTC, how=f"{how} since 1970") if dated else Stamps(values, None, False, how)


def _read_mixed_units(cells: Cells, whole: Ints, options: Options) -> Stamps | None:
    """Numbers since 1970 whose unit changes along the way, if they then all tell of about the same time."""
    found = {}
    for unit in EPOCH_UNITS:
        floor, ceiling = (int(bound) * SECOND // UNITS[unit] for bound in EPOCH)
        if (rows := (floor <= whole) & (whole < ceiling)).any():
            found[unit] = rows
    if len(found) < 2 or sum(rows.sum() for rows in found.values()) < 0.9 * len(whole):
        return None
    values, spans = np.full(len(whole), MISSING), []
    for unit, rows in found.items():
        values[rows] = own = _read_numbers(cells.filter(rows), None, replace(options, unit=unit), False, True).values
        spans.append((int(own.min()), int(own.max())))
    if any(start - end > 31 * DAY for (_, end), (start, _) in itertools.pairwise(sorted(spans))):
        return None
    return Stamps(values, datetime.UTC, how=f"{' and '.join(found)} since 1970")


def _guess_unit(whole: Ints, fractional: bool, in_day: bool, from_file: bool) -> str:
    """The unit of numbers that do not count from 1970."""
    low, high = int(whole.min()), int(whole.max())
    ask = f"give {option('unit')}"
    if fractional and 25_000 < low < 60_000 and high - low < 100 and from_file and not in_day:
        raise ValueError(f"times such as {low} may be seconds or spreadsheet dates: {ask} as s or excel")
    if fractional and high == 0 and in_day:
        raise ValueError(f"times below 1 may be seconds or a spreadsheet's fractions of a day: {ask} as s or excel")
    if high >= 10**4 and (in_day or from_file):
        digits = whole // 10 ** _fraction_digits(high)
        # Counted time runs through 60 to 99 in its last two digits, which a clock's never do.
        varied = len(np.unique(digits[:10_000] % 100)) >= 20 and np.ptp(digits) > 100
        if _is_clock(digits).all() and (varied or (in_day and digits.min() > 86400)):
            return "hhmmss"
    if in_day and not fractional:
        unit = next((unit for unit in EPOCH_UNITS if high * UNITS[unit] < 1.25 * DAY), None)
        if unit == "s" or (unit and high * UNITS[unit] > 3600 * SECOND):
            return unit
    elif high < (1e6 if from_file and not fractional else EPOCH[0]):
        return "s"
    raise ValueError(f"times such as {high} may be in s, ms, us or ns: {ask}")


def _fraction_digits(highest: int) -> int:
    """How many digits follow HHMMSS: 0, 3, 6 or 9."""
    return min(9, max(0, (len(str(highest)) - 4) // 3 * 3))


def _is_clock(digits: Ints) -> NDArray[np.bool_]:
    return (digits >= 0) & (digits < 240000) & (digits // 100 % 100 < 60) & (digits % 100 < 60)


def _split_numbers(cells: Cells, decimal: str | None) -> tuple[Ints, Ints | None, NDArray[np.bool_]]:
    """Whole parts, billionths (None if all are 0) and which cells are numbers. The caller may overwrite them."""
    if pa.types.is_integer(cells.type) or (is_text(cells) and all(map(str.isdigit, sample(cells)))):
        try:
            integers = converted(cells, lambda chunk: chunk.cast(pa.int64()).fill_null(0).to_numpy(), np.int64)
            return integers, None, cells.is_valid().to_numpy() if cells.null_count else np.ones(len(cells), bool)
        except pa.ArrowInvalid:
            pass
    floats, cells = numbers(cells, decimal)
    valid = (floats > -9e18) & (floats < 9e18)
    floats[~valid] = 0.0
    # Floats are rounded to the last decimal place that they resolve, which for epoch seconds is the sixth.
    step = 10 ** max(0, int(np.ceil(np.log10(2 * SECOND * np.spacing(max(1.0, floats.max(), -floats.min()))))))
    whole, fraction = _split_floats(floats, step)
    # Text of up to this length has no more digits than the floats have kept.
    short = len(f"{whole.min()}{SECOND // step}") if step < SECOND and whole.min() > 0 else 0
    if step > 1 and is_text(cells) and (length := pc.max(pc.binary_length(cells)).as_py()) > max(short, 15):
        text = cells if valid.all() else pc.if_else(pa.array(valid), cells, "0")
        if (written := _split_text(text, floats)) is not None:
            exact, digits, as_floats = written
            # Digits beyond a float's are real, unless they are only a float written out.
            in_full = step < SECOND and as_floats
            shortest = step < SECOND and length <= 18 and not (fraction % (10 * step)).any()
            if not (in_full or shortest):
                whole, fraction = exact, digits
    return whole, (fraction if fraction.any() else None), valid


def _split_text(text: Cells, floats: Floats) -> tuple[Ints, Ints, bool] | None:
    """Whole parts and billionths as written, and whether the floats hold them all. None unless all are plain digits."""
    whole, digits, held = np.empty(len(floats), np.int64), np.empty(len(floats), np.int64), True
    for chunk in pieces(len(floats)):
        if pc.max(pc.binary_length(pc.ascii_trim(text[chunk], "0123456789."))).as_py():
            return None
        halves = pc.split_pattern(pc.binary_join_element_wise(text[chunk], "", "."), ".")
        whole[chunk] = pc.ascii_lpad(pc.list_element(halves, 0), 1, "0").cast(pa.int64()).to_numpy()
        digits[chunk] = billionths(pc.list_element(halves, 1))
        rounded = _split_floats(floats[chunk], 1)
        held = held and np.array_equal(rounded[0], whole[chunk]) and bool(np.abs(rounded[1] - digits[chunk]).max() <= 1)
    return whole, digits, held


def _split_floats(floats: Floats, step: int) -> tuple[Ints, Ints]:
    if step > SECOND:
        size = step // SECOND
        return (np.floor(floats).astype(np.int64) + size // 2) // size * size, np.zeros(len(floats), np.int64)
    whole, fraction = np.empty(len(floats), np.int64), np.empty(len(floats), np.int64)
    for chunk in pieces(len(floats)):
        whole[chunk] = floor = np.floor(floats[chunk])
        fraction[chunk] = np.rint((floats[chunk] - floor) * (SECOND // step)) * step
    return whole, fraction
