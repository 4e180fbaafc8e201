"""One record of events for each instrument in the input."""

import inspect
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..events.cleaning import plural
from ..events.events import Events
from ..events.layout import listing
from .groups import rows_by
from .joining import events_from, read_tables, refuse_mixing, refuse_overlap
from .limits import Budget, NoRows
from .log import ReadingLog
from .naming import named_sources
from .options import Column
from .plan import Plan, make_plan
from .read import read_events
from .trade_table import TradeTable

type Outcomes = Iterator[tuple[str, Events | ValueError]]


class InstrumentsLeftOut(UserWarning):
    """Some instruments gave no events. `reasons` says why, for each by name."""

    def __init__(self, reasons: dict[str, str]) -> None:
        super().__init__(reasons)
        self.reasons = reasons

    def __str__(self) -> str:
        causes = listing((f"{name} ({reason})" for name, reason in self.reasons.items()), 3)
        return f"left out {plural(len(self.reasons), 'instrument')}: {causes}"


def read_instruments(source: Any, instrument: Column | None = None, **options: Any) -> dict[str, Events]:
    """Read the input once, and clean each instrument's trades on their own, as `read_events` would.

    An instrument that cannot be cleaned, as when none of its rows is within the hours, is left out with an
    `InstrumentsLeftOut` warning. If that leaves none, it is an error.

    Args:
        source: As for `read_events`.
        instrument: The column of instruments, by name or by position from 1; by default the one that holds
            symbols or ISINs. Or "file": each path, folder or glob in `source` is an instrument, named after it.
        options: Those of `read_events`, for every instrument alike.
    """
    inspect.signature(read_events).bind(source, **options)
    plan = make_plan(**options)
    outcomes = dict(_each_source(source, plan) if instrument == "file" else _each_value(source, instrument, plan))
    found = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Events)}
    reasons = {name: str(outcome) for name, outcome in outcomes.items() if name not in found}
    if not found:
        raise ValueError("no instrument can be read. {}: {}".format(*next(iter(reasons.items()))))
    if reasons:
        warnings.warn(InstrumentsLeftOut(reasons), stacklevel=2)
    return found


def _each_source(source: Any, plan: Plan) -> Outcomes:
    budget = Budget(plan.max_rows)
    for name, path in named_sources(source, "instrument").items():
        log = ReadingLog()
        try:
            tables = read_tables(path, plan, budget, log)
        except NoRows as error:
            yield name, error
            continue
        refuse_mixing(plan, log)
        yield name, _cleaned(tables, plan, log)


def _each_value(source: Any, column: Column | None, plan: Plan) -> Outcomes:
    plan, whole = (
        replace(plan, layout=replace(plan.layout, instrument=True if column is None else column)),
        ReadingLog(),
    )
    by_code: dict[int, list[TradeTable]] = defaultdict(list)
    tables = read_tables(source, plan, Budget(plan.max_rows), whole)
    refuse_mixing(plan, whole)
    while tables:
        for code, share in _split(tables.pop(0)):
            by_code[code].append(share)
    notes = list(dict.fromkeys(whole.notes))
    if +whole.dropped:
        notes.append(f"Of the whole input's {plural(whole.rows, 'row')}, dropped {whole.losses()}.")
    for code in whole.instruments.in_order(range(len(whole.instruments.spellings))):
        name = whole.instruments.name(code)
        if not (own := by_code.pop(code, [])):
            yield name, NoRows("none of its rows can be read")
            continue
        rows, own_notes = sum(len(table.trades) for table in own), notes + whole.instruments.notes([code])
        yield name, _cleaned(own, plan, replace(whole, rows=rows, dropped=Counter(), notes=own_notes))


def _split(table: TradeTable) -> Iterator[tuple[int, TradeTable]]:
    assert table.instruments is not None
    for rows in rows_by(table.instruments):
        yield int(table.instruments[rows[0]]), replace(table, trades=table.trades[rows], instruments=None)


def _cleaned(tables: list[TradeTable], plan: Plan, log: ReadingLog) -> Events | ValueError:
    refuse_overlap(tables, plan)
    try:
        return events_from(tables, plan, log)
    except ValueError as error:
        return error.with_traceback(None)
