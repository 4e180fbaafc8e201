"""From the tables of a source to one record: reading each, refusing to pool them unasked, and joining them."""

import datetime
import itertools
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from .account import Account
from .assemble import Calendar, assemble
from .cleaning import plural
from .clock import Trades
from .events import Events
from .labels import MAX_TYPES
from .layout import listing, option
from .limits import Budget, NoRows
from .naming import named_sources
from .part import Part
from .plan import Plan
from .repeats import drop_repeats
from .rows import read_sheet
from .sources import blaming, open_sheets
from .symbols import symbol_key


def read_parts(source: Any, plan: Plan, budget: Budget, account: Account) -> list[Part]:
    """The trades of each table that has any."""
    if plan.by == "file":
        sources = named_sources(source, "by", open_one=True)
        if len(sources) > MAX_TYPES:
            raise ValueError(f"{option('by')} takes at most {MAX_TYPES} types, and there are {len(sources):,} files")
        parts = [part for name, path in sources.items() for part in _read_source(path, plan, budget, account, name)]
    else:
        parts = _read_source(source, plan, budget, account)
    parts = drop_repeats(parts, account)
    pa.default_memory_pool().release_unused()
    if account.skipped:
        account.notes.append(
            f"Passed over {plural(account.skipped, 'line')} with nothing, or a note, total or header "
            f"({listing(account.first_skipped, 5)})."
        )
    return parts


def refuse_mixing(plan: Plan, account: Account) -> None:
    """Unless they are to be pooled, each type of each record must be of one instrument."""
    if plan.layout.pool:
        return
    for (column, _), spellings in account.symbols.items():
        counts = Counter[str]()
        for spelling, count in spellings.items():
            counts[symbol_key(spelling)] += count
        if len(found := [(value, count) for value, count in counts.most_common() if value]) > 1:
            example = shlex.quote(f"{column}={found[0][0]}")
            shown = listing((f"{value} ({plural(count, 'row')})" for value, count in found[:4]), 3)
            raise ValueError(
                f"column {column} holds {len(found):,} instruments, {shown}: choose one with where= "
                f"(--where {example}), or take them together with {option('pool')}"
            )
        if len(written := sorted(filter(None, spellings))) > 1:
            account.notes.append(f"Took {listing(map(repr, written))} in column {column} as one instrument.")


def refuse_overlap(parts: list[Part], plan: Plan) -> None:
    """Unless they are to be pooled, the tables that hold a type must follow one another, and hold the same thing."""
    if plan.layout.pool or len(parts) < 2:
        return
    if plan.by != "file" and len(names := {part.quotes: part.name for part in parts}) > 1:
        raise ValueError(
            f"{names[True]} holds quotes and {names[False]} trades: read one kind, "
            f"or take them together with {option('pool')}"
        )
    spans = defaultdict(list)
    for part in parts:
        for code, first, last in _spans(part.trades):
            spans[code].append((first, last, part.name))
    for of_type in spans.values():
        for (_, end, name), (start, _, following) in itertools.pairwise(sorted(of_type)):
            if start < end:
                raise ValueError(
                    f"{name} and {following} overlap in time, as different instruments, repeated rows or days "
                    f"without dates would: read one, or take them together with {option('pool')}"
                )


def events_from(parts: list[Part], plan: Plan, account: Account) -> Events:
    """The parts as one cleaned record. The list is emptied."""
    calendar = _calendar(parts, plan.zone)
    trades = _join(parts, plan.only, account)
    if plan.by == "side" and trades.sides is None:
        causes = "".join(f". {note[:-1]}" for note in dict.fromkeys(account.notes) if note.startswith("No sides"))
        raise ValueError(f"by='side' (--by side) needs sides: name their column with {option('side')}{causes}")
    names: list[str] = []
    if trades.types is not None:
        order = account.types.in_order(np.flatnonzero(np.bincount(trades.types)).tolist())
        codes = np.zeros(MAX_TYPES, np.int16)
        codes[order] = range(len(order))
        trades, names = replace(trades, types=codes[trades.types]), [account.types.name(code) for code in order]
        account.notes += account.types.notes(order)
    events = assemble(trades, names, calendar, plan.treatment, account.rows, account.dropped, account.notes)
    return events.by_side() if plan.by == "side" else events


def _read_source(source: Any, plan: Plan, budget: Budget, account: Account, kind: str | None = None) -> list[Part]:
    parts, names = [], []
    for sheet in open_sheets(source, plan.layout, budget):
        names.append(sheet.name or "the table")
        with blaming(sheet.name):
            if part := read_sheet(replace(sheet, kind=kind), plan.layout, account):
                parts.append(part)
    if not parts:
        if not +account.dropped:
            raise NoRows(f"there are no rows in {listing(names, 3)}")
        left = f"no rows{f' of {kind}' if kind else ''} are left after dropping {account.losses()}"
        raise NoRows(". ".join([left, *account.hints[:1]]))
    return parts


def _spans(trades: Trades) -> Iterator[tuple[int, int, int]]:
    """Each type's code, and its first and last stamp."""
    for code in [0] if trades.types is None else np.flatnonzero(np.bincount(trades.types)).tolist():
        stamps = trades.stamps if trades.types is None else trades.stamps[trades.types == code]
        yield code, int(stamps.min()), int(stamps.max())


def _calendar(parts: list[Part], zone: datetime.tzinfo | None) -> Calendar:
    for lacks, cure in (
        (lambda part: not part.dated, "has no date, and other files have: put it in the file's name"),
        (lambda part: part.zone is None, f"has no time zone, and other files have: give {option('tz')}"),
    ):
        if 0 < len(lacking := [part.name for part in parts if lacks(part)]) < len(parts):
            raise ValueError(f"{lacking[0]} {cure}")
    if not parts[0].dated:
        if zone is not None:
            raise ValueError(f"{option('tz')} needs dates, and the data has none: give {option('date')}")
        return Calendar(False)
    shared = all(part.zone == parts[0].zone for part in parts)
    return Calendar(True, zone or (parts[0].zone if shared else datetime.UTC))


def _join(parts: list[Part], only: str | None, account: Account) -> Trades:
    """All the parts' trades as one. The list is emptied, so that their memory goes."""
    every = [parts.pop().trades for _ in range(len(parts))][::-1]
    joined: dict[str, Any] = {}
    for name in ("stamps", "sides", "sizes", "types"):
        known = [values for trades in every if (values := getattr(trades, name)) is not None]
        if len(known) == len(every):
            joined[name] = known[0] if len(known) == 1 else np.concatenate(known)
        elif known:
            account.notes.append(f"No {name} were kept: only some of the files have them.")
    trades = Trades(**joined)
    if only is None:
        return trades
    if trades.sides is None:
        raise ValueError(f"{option('only')} needs sides, and none were read: give {option('side')}")
    kept = trades[trades.sides == (1 if only == "buy" else -1)]
    if not len(kept):
        raise ValueError(f"no row is a {only}")
    account.dropped[f"that are not {only}s"] += len(trades) - len(kept)
    return kept
