"""Which columns hold the time, and whether they hold the gaps between events in its place."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Floats
from ..events.clock import SECOND, find_tick
from ..events.layout import listing, option
from .cells import Cells, numbers, sample
from .dates import MISSING
from .headings import has_word, lookup, names_gaps, names_time, words
from .options import Options
from .stamps import epoch_unit, is_fraction, kind_of, read_stamps

_NOT_THE_TRADES = (
    r"local|recv|receiv.*|publi.*|report.*|updated?|insert.*|ingest.*|expir.*|settle.*|matur.*|deliver.*"
    r"|delta|diff|duration|gap|latency|id|zone|timezone|force"
)
_THE_TRADES = (r"trade|deal|transact.*|match.*|execut.*", r"exch|exchange|exg|venue")
"""Of stamps that disagree, the matching engine's comes first, and then the exchange's."""


def find_time(table: pa.Table, options: Options, known: str) -> list[str]:
    """The columns that the user named, or else those that are `known` from the vendor, or else those found."""
    names = table.column_names
    if (time := (known or None) if options.time is None else options.time) is None:
        gaps = [name for name in names if names_gaps(name)]
        return gaps if options.gaps and len(gaps) == 1 else _guess_time(table, options)
    given = [time] if isinstance(time, str | int) else time
    if isinstance(time, str) and time not in names:
        given = time.split("+")
    return [lookup(column, names, "time") for column in given]


def _guess_time(table: pa.Table, options: Options) -> list[str]:
    if table.num_columns == 1:
        return table.column_names
    kinds = {name: kind_of(table[name]) for name in table.column_names}
    fractions = [name for name in kinds if kinds[name] != "stamp" and is_fraction(name, table[name])]
    for aside in (fractions, []):
        if found := _time_candidates(table, {n: kind for n, kind in kinds.items() if n not in aside}, options):
            break
    found = found or [[name] for name in kinds if names_gaps(name) and kinds[name]]
    found = [columns for columns in found if not has_word(columns[-1], _NOT_THE_TRADES)] or found
    found = [columns for columns in found if not names_gaps(columns[-1])] or found
    if len(found) > 1:
        found = _finest_if_agreed(table, found, options)
    for pattern in _THE_TRADES:
        found = [columns for columns in found if has_word(columns[-1], pattern)] or found
    if len(found) == 1:
        return found[0] + aside if len(aside) == 1 else found[0]
    shown = [
        f"{'+'.join(columns)} ({' '.join(sample(table[columns[-1]])[:1])})"
        for columns in found or [[name] for name in kinds]
    ]
    problem = "the time could be in" if found else "no column is clearly the time, among"
    raise ValueError(f"{problem} {listing(shown, 12)}: choose with {option('time')}")


def _time_candidates(table: pa.Table, kinds: dict[str, str | None], options: Options) -> list[list[str]]:
    """The columns, or groups of columns, of the most telling kind that the table has."""
    named = [name for name in kinds if names_time(name) and name.lower() != "s"]

    def of_kind(*wanted: str | None, among: Iterable[str] = kinds) -> list[str]:
        return [name for name in among if kinds[name] in wanted]

    epochs = of_kind("epoch", among=named or [name for name in kinds if not has_word(name, ".*id|seq.*")])
    epochs = _without_ids(table, epochs, bool(of_kind("stamp")), options)
    parts = {" ".join(words(name)).rstrip("s"): name for name in kinds}
    calendar = [parts.get(key, "") for key in ("year", "month", "day", "hour", "minute", "second")]
    dates = [[name] for name in of_kind("date") if not has_word(name, _NOT_THE_TRADES)]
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
    leading = numeric[:1] == ["1"] and (options.date or len(numeric) == 1) and not _is_counter(table)
    return whole or [[name] for name in clocks] or dates or [["1"]] * bool(leading) or [[n] for n in named]


def _without_ids(table: pa.Table, epochs: list[str], has_stamps: bool, options: Options) -> list[str]:
    """Order and trade numbers can look like epoch seconds, where no name says what a column is."""
    unnamed = [name for name in epochs if name.isdigit() or len(name) == 1]
    doubtful = [name for name in unnamed if _may_be_id(sample(table[name]))]
    if has_stamps or len(doubtful) < len(epochs):
        epochs = [name for name in epochs if name not in doubtful]

    def plausible(name: str) -> bool:
        seconds = float(np.nanmedian(numbers(table[name], options.decimal or ".")[0]))
        if name not in unnamed or not name.isdigit() or name == "1" or epoch_unit(seconds) != "s":
            return True
        day = pd.to_datetime(str(options.date), format="ISO8601", errors="coerce")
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


def _finest_if_agreed(table: pa.Table, found: list[list[str]], options: Options) -> list[list[str]]:
    """Of columns that say the same, whatever their zones and clocks, the one with the finest clock."""
    try:
        stamps = [read_stamps([table[name][:300] for name in names], names, options) for names in found]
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


def refuse_gaps(cells: Cells, name: str, options: Options) -> None:
    """Sorted as if they were times, gaps would pile up near zero and look like strong excitation."""
    named = names_gaps(name) or (name.lower() == "dt" and kind_of(cells) == "number")
    if not named and (options.time is not None or names_time(name)):
        return
    if pa.types.is_duration(cells.type):
        cells = cells.cast(pa.int64())
    elif kind_of(cells) not in (("number", "epoch") if named else ("number",)):
        return
    values = numbers(cells[:5000], options.decimal)[0]
    steps = np.diff(values := values[np.isfinite(values)])
    turns = min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0))
    if named and (turns or (len(steps) < 5 and (steps < 0).any())):
        evidence = "its name says so"
    elif turns > 0.25 * np.count_nonzero(steps) and _crowd_at_zero(values):
        evidence = "its values are in no order and crowd near zero"
    else:
        return
    raise ValueError(
        f"column {name} holds gaps between events, not times ({evidence}): sum them with {option('gaps')}, "
        "or take them as times with gaps=False (--no-gaps)"
    )


def _crowd_at_zero(values: Floats) -> bool:
    """Shuffled times fill their range evenly, or in bursts. Gaps fill its lowest third, and thin out smoothly."""
    least, tenth, quarter, most = np.quantile(values, [0, 0.1, 0.25, 0.97], method="lower")
    if len(values) >= 50 and least >= 0 and 1.5 * tenth <= quarter < most / 50:
        return True  # The gaps within bursts, which span decades below those between them.
    values = np.sort(values[values <= 4 * np.quantile(values, 0.9)])  # A stray stamp must not set the range.
    if (count := len(values)) < 10 or values[0] < 0:
        return False
    low = np.count_nonzero(values < values[-1] / 3)
    holes = np.sort(np.diff(np.unique(values[count * 7 // 10 : count * 19 // 20 + 1])))
    bursts = holes[len(holes) * 3 // 4 :].sum() > 0.93 * holes.sum() and len(holes) > 3
    return bool(low > 0.6 * count and low - count / 3 > 3 * np.sqrt(2 * count / 9) and not bursts)
