"""What a reading keeps track of, from one table to the next."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa
from numpy.typing import NDArray

from ..events.cleaning import plural
from ..events.layout import listing
from .cells import Cells, as_text
from .labels import Labels
from .limits import Budget
from .updates import Updates


@dataclass
class ReadingLog:
    """What has been met so far, over all the tables of one reading."""

    budget: Budget
    rows: int = 0
    skipped: int = 0
    first_skipped: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    """What to add to the error, should no row be left."""
    types: list[Labels] = field(default_factory=list)
    """The labels of each column that gives types. A row's type has one digit for each, in base `MAX_TYPES`."""
    instruments: Labels = field(default_factory=lambda: Labels("instrument"))
    sequences: Labels = field(default_factory=lambda: Labels("sequence"))
    states: dict[str, Labels | None] = field(default_factory=dict)
    """The labels of each state that has had a value, or None for a number."""
    updates: list[Updates] = field(default_factory=list)
    symbols: dict[tuple, Counter[str]] = field(default_factory=dict)
    """For each column that looks like instruments, and each group of rows, how often each spelling came."""

    def losses(self) -> str:
        return listing(f"{plural(count, 'row')} {reason}" for reason, count in (+self.dropped).items())

    def count_symbols(self, column: str, cells: Cells, labels: dict[str, NDArray]) -> None:
        """`labels` has the codes of the rows' instruments, sequences and types, where they have any."""
        table = pa.table({**labels, "value": cells})
        tally = table.group_by(table.column_names, use_threads=False).aggregate([([], "count_all")])
        for row, value in zip(tally.to_pylist(), as_text(tally["value"]).to_pylist(), strict=True):
            group = (column.lower(), row.get("instrument"), row.get("sequence"), row.get("type"))
            self.symbols.setdefault(group, Counter())[value] += row["count_all"]
