"""Which columns hold the time, the side, the size, the type and the instrument."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import numbers, sample
from .clock import SECOND, find_tick
from .dates import MISSING
from .layout import Column, Layout, listing, option
from .sides import SIDE_WORDS, side_codes
from .stamps import epoch_unit, is_fraction, kind_of, read_stamps, unit_in, words

_TIME = (
    r"t|ts|mts|dt|tm|.*(time|stamp|date|zeit)s?|(time|date).*"
    r"|epoch|unix|created|executed|utc|datum|fecha|hora|heure"
)
_NOT_THE_TRADES = (
    r"local|recv|receiv.*|publi.*|report.*|updated?|insert.*|ingest.*|expir.*|settle.*|matur.*|deliver.*"
    r"|delta|diff|duration|gap|latency|id|zone|timezone|force"
)
_SIDE = r".*side|aggressor|taker|direction|sign|buysell|bs|type|action|initiator|.*maker|m|buy|buyer|s"
_SIZES = ("size", "qty|quantity", "amount", "volume|vol|shares", "sz|q|v")
_NOT_A_SIZE = r"bid|ask|quote|total|cum.*|usd|best|tick|lot|fee|leaves|order"
_INSTRUMENT = (
    r"(.* )?(symbol|sym|ticker|isin|instrument|instrument id|inst id|pair|ric|cusip|sedol|permno|secid|figi)"
    r"( name| code| root)?|(security|product|contract|stock|asset|coin|market)( ?id| name| code)?|code|s"
)


@dataclass(frozen=True)
class Columns:
    time: list[str]
    side: str | None
    size: str | None
    kind: str | None
    instrument: str | None
    """The column by which the rows are split."""
    symbols: list[str]
    """The other columns that look like instruments, whose values must not be pooled unasked."""
    notes: list[str]


def names_time(name: str) -> bool:
    return any(re.fullmatch(_TIME, word) for word in words(name)) or unit_in(name) is not None


def lookup(column: Column, names: list[str], what: str) -> str:
    """The column that the user means: by its name, in any letter case, or by its position from 1."""
    wanted = str(column).strip()
    # A bilingual header such as 'size/Menge' answers to its first part.
    for form in (str.strip, str.lower, lambda name: re.sub(r"[\W_]", "", name.split("/")[0].lower())):
        found = [name for name in names if form(name) == form(wanted)]
        if len(found) == 1:
            return found[0]
    if wanted.isdigit() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"{option(what)} names no column: {column!r} is not one of {listing(names, 20)}")


def find_columns(table: pa.Table, layout: Layout) -> Columns:
    """The columns that the user named, and the others where the first rows make them clear."""
    names, notes = table.column_names, []
    if layout.time is None:
        time = _find_time(table, layout)
    else:
        given = [layout.time] if isinstance(layout.time, str | int) else layout.time
        if isinstance(layout.time, str) and layout.time not in names:
            given = layout.time.split("+")
        time = [lookup(column, names, "time") for column in given]
    rest = table.drop_columns(time)
    chosen: dict[str, str | None] = {}
    for what, column, find in (("side", layout.side, _find_sides), ("size", layout.size, _find_sizes)):
        found = [] if column is False else find(rest, layout) if column is None else [lookup(column, names, what)]
        chosen[what] = found[0] if len(found) == 1 else None
        if len(found) > 1:
            notes.append(f"No {what}s were read: they could be in {listing(found)}. Choose with {option(what)}.")
    kind = None if layout.kind is None else lookup(layout.kind, names, "by")
    symbols = [n for n in rest.column_names if n not in (chosen["side"], kind) and _is_instrument(n, sample(rest[n]))]
    instrument = _find_instrument(layout.instrument, names, symbols)
    return Columns(
        time, chosen["side"], chosen["size"], kind, instrument, [n for n in symbols if n != instrument], notes
    )


def _find_instrument(given: Column | bool, names: list[str], symbols: list[str]) -> str | None:
    if not isinstance(given, bool):
        return lookup(given, names, "instrument")
    if given and not symbols:
        raise ValueError(
            f"no column is clearly the instrument, among {listing(names, 20)}: "
            f"give {option('instrument')} as a column, or as file"
        )
    return symbols[0] if given else None


def _has(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


def _find_time(table: pa.Table, layout: Layout) -> list[str]:
    if table.num_columns == 1:
        return table.column_names
    kinds = {name: kind_of(table[name]) for name in table.column_names}
    fractions = [name for name in kinds if kinds[name] != "stamp" and is_fraction(name, table[name])]
    for aside in (fractions, []):
        if found := _time_candidates(table, {n: kind for n, kind in kinds.items() if n not in aside}, layout):
            break
    found = [columns for columns in found if not _has(columns[-1], _NOT_THE_TRADES)] or found
    if len(found) > 1:
        found = _finest_if_agreed(table, found, layout)
    if len(found) == 1:
        return found[0] + aside if len(aside) == 1 else found[0]
    shown = [
        f"{'+'.join(columns)} ({' '.join(sample(table[columns[-1]])[:1])})"
        for columns in found or [[name] for name in kinds]
    ]
    problem = "the time could be in" if found else "no column is clearly the time, among"
    raise ValueError(f"{problem} {listing(shown, 12)}: choose with {option('time')}")


def _time_candidates(table: pa.Table, kinds: dict[str, str | None], layout: Layout) -> list[list[str]]:
    """The columns, or groups of columns, of the most telling kind that the table has."""
    named = [name for name in kinds if names_time(name) and name.lower() != "s"]

    def of_kind(*wanted: str | None, among: Iterable[str] = kinds) -> list[str]:
        return [name for name in among if kinds[name] in wanted]

    epochs = of_kind("epoch", among=named or [name for name in kinds if not _has(name, ".*id|seq.*")])
    epochs = _without_ids(table, epochs, bool(of_kind("stamp")), layout)
    parts = {" ".join(words(name)).rstrip("s"): name for name in kinds}
    calendar = [parts.get(key, "") for key in ("year", "month", "day", "hour", "minute", "second")]
    dates = [[name] for name in of_kind("date") if not _has(name, _NOT_THE_TRADES)]
    dates += [calendar[:3]] * all(calendar[:3])
    if of_kind("clock") and not dates:  # Days in a form that cannot be read must not be taken as one day.
        dates = [[name] for name in of_kind("number", None) if words(name) in (["date"], ["day"])]
    clocks = of_kind("clock") or of_kind("number", among=named)
    if not clocks and dates == [["1"]] and kinds.get("2") == "number" and not epochs:
        clocks = ["2"] if all(map(str.isdigit, sample(table["2"]))) else []
    whole = [[name] for name in of_kind("stamp") + epochs]
    if all(calendar):
        whole.append(calendar)
    elif of_kind("clock") or not whole:
        whole += [[*date, clock] for date in dates for clock in clocks]
    # Vendors that name the file by its day, and write no header, put the time since midnight first.
    numeric = of_kind("number", "epoch") if all(map(str.isdigit, kinds)) else []
    leading = numeric[:1] == ["1"] and (layout.date or len(numeric) == 1) and not _is_counter(table)
    return whole or [[name] for name in clocks] or dates or [["1"]] * bool(leading) or [[n] for n in named]


def _without_ids(table: pa.Table, epochs: list[str], has_stamps: bool, layout: Layout) -> list[str]:
    """Order and trade numbers can look like epoch seconds, where no name says what a column is."""
    unnamed = [name for name in epochs if name.isdigit() or len(name) == 1]
    doubtful = [name for name in unnamed if _may_be_id(sample(table[name]))]
    if has_stamps or len(doubtful) < len(epochs):
        epochs = [name for name in epochs if name not in doubtful]

    def plausible(name: str) -> bool:
        seconds = float(np.nanmedian(numbers(table[name], layout.decimal or ".")[0]))
        if name not in unnamed or not name.isdigit() or name == "1" or epoch_unit(seconds) != "s":
            return True
        day = pd.to_datetime(str(layout.date), format="ISO8601", errors="coerce")
        return seconds > 1e9 if pd.isna(day) else abs(seconds - day.timestamp()) < 366 * 86400

    return list(filter(plausible, epochs))


def _may_be_id(values: list[str]) -> bool:
    """Whole numbers that would be epoch seconds, and of which none repeats."""
    if not all(value.isdigit() and epoch_unit(float(value)) == "s" for value in values):
        return False
    return len(set(values)) == len(values)


def _is_counter(table: pa.Table) -> bool:
    steps = np.diff(numbers(table[0][:100], ".")[0])
    return len(steps) > 1 and bool((np.abs(steps) == 1).all())


def _finest_if_agreed(table: pa.Table, found: list[list[str]], layout: Layout) -> list[list[str]]:
    """Of columns that say the same, whatever their zones and clocks, the one with the finest clock."""
    try:
        stamps = [read_stamps([table[name][:300] for name in names], names, layout) for names in found]
    except ValueError:
        return found
    valid = np.all([column.values != MISSING for column in stamps], axis=0)
    if not valid.any():
        return found
    values = [column.values[valid] for column in stamps]
    ticks = [find_tick(np.sort(column)) for column in values]
    best = min(range(len(found)), key=lambda i: (ticks[i], stamps[i].zone is None))
    quarter = 900 * SECOND
    for column, tick in zip(values, ticks, strict=True):
        apart = column - values[best]
        if np.abs(apart).max() > 60 * quarter or np.abs((apart + quarter // 2) % quarter - quarter // 2).max() >= tick:
            return found
    return [found[best]]


def _find_sides(table: pa.Table, layout: Layout) -> list[str]:
    found = []
    for name in table.column_names:
        values = sorted(set(sample(table[name])))
        spelled = bool(values) and {value.lower() for value in values} <= {"buy", "sell"}
        if spelled or (_has(name, _SIDE) and any(side_codes(values, name, layout.buy) or [])):
            found.append(name)
    found = found or [name for name in table.column_names if _has(name, "side") and sample(table[name])]
    takers = [name for name in found if _has(name, "taker|aggressor")]
    return takers or [name for name in found if words(name) == ["side"]] or found


def _find_sizes(table: pa.Table, layout: Layout) -> list[str]:
    for pattern in _SIZES:
        found = [
            name
            for name in table.column_names
            if _has(name, pattern) and not _has(name, _NOT_A_SIZE) and sample(table[name])
        ]
        if found:
            return [name for name in found if len(words(name)) == 1] or found
    return []


def _is_instrument(name: str, values: list[str]) -> bool:
    if not values or (len(name) < 3 and all(value.lower() in SIDE_WORDS for value in values)):
        return False
    if re.fullmatch(_INSTRUMENT, " ".join(words(name))) and (name != "s" or not values[0][0].isdigit()):
        return True
    ticker = (
        r"(?!TRUE$|FALSE$)[A-Z]{2}[A-Z0-9./_-]{0,18}"
        if name.isdigit() or _has(name, "name|underlying")
        else r"[A-Z]{2}[A-Z0-9]{9}\d"
    )
    repeats = len(set(values)) < len(values) or len(values) < 20
    return repeats and sum(bool(re.fullmatch(ticker, value)) for value in values) > 0.8 * len(values)
