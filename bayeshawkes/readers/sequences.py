"""Trades that a column sorts into independent sequences: each is cleaned alone, on one clock, and then joined."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..events.cleaning import Cleaning, plural
from ..events.clock import SECOND, Trades, find_tick
from ..events.events import Events
from ..events.layout import option
from ..events.sequences import join_sequences
from .assemble import Calendar, assemble
from .limits import NoRows
from .log import ReadingLog
from .options import Options
from .ticks import true_tick
from .trade_table import rows_by
from .updates import split_updates


def assemble_sequences(
    trades: Trades, type_names: Sequence[str], calendar: Calendar, options: Options, log: ReadingLog
) -> Events:
    """As `assemble`, with a segment for each sequence, in the order of their labels."""
    assert trades.sequences is not None
    rows = {int(trades.sequences[each[0]]): each for each in rows_by(trades.sequences)}
    if options.gaps and np.count_nonzero(np.diff(trades.sequences)) >= len(rows):
        raise ValueError(f"{option('gaps')} needs the rows of each sequence to follow one another")
    if options.resolution is None:
        stamps = np.sort(trades.stamps)
        tick, remarks = true_tick(stamps, find_tick(stamps))
        options = replace(options, resolution=tick / SECOND)
        log.notes += remarks
    if options.max_gap is None and options.segments is None:
        options = replace(options, max_gap=np.inf)
    updates = split_updates(log.updates, "sequences")

    trades, records = replace(trades, sequences=None), []
    for rank, code in enumerate(log.sequences.in_order(rows)):
        own = replace(log, dropped=Counter(), notes=[], updates=updates[code])
        seeded = replace(options, seed=options.seed * len(rows) + rank)
        try:
            records.append(assemble(trades[rows[code]], type_names, calendar, seeded, own))
        except NoRows:
            own.dropped["outside the times asked for"] = len(rows[code])
        log.dropped += own.dropped
    if not records:
        raise NoRows("no rows are within the times asked for")

    events = join_sequences(records, options.given_first)
    logs = [record.cleaning for record in records if record.cleaning]
    log.dropped["that are alone in their sequence"] += sum(map(len, records)) - len(events)
    given = " The first event of each is given, and is not scored." * events.conditioned
    cleaning = Cleaning(
        rows=log.rows,
        events=len(events),
        first=min(each.first for each in logs),
        last=max(each.last for each in logs),
        resolution=events.resolution,
        segments=len(events.segments),
        merged=sum(each.merged for each in logs),
        tied=sum(each.tied for each in logs),
        seed=int(options.seed),
        dropped=tuple((+log.dropped).items()),
        notes=(*dict.fromkeys(log.notes), f"Laid {plural(len(events.segments), 'sequence')} end to end.{given}"),
    )
    return events._replace(cleaning=cleaning)
