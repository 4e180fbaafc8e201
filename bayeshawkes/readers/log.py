"""What a reading keeps track of, from one table to the next."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Ints
from ..events.cleaning import plural
from ..events.layout import listing
from .cells import Cells, as_text
from .labels import MAX_TYPES, Labels


@dataclass
class ReadingLog:
    """What has been met so far, over all the tables of one reading."""

    rows: int = 0
    skipped: int = 0
    first_skipped: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    """What to add to the error, should no row be left."""
    types: Labels = field(default_factory=lambda: Labels("type", MAX_TYPES))
    instruments: Labels = field(default_factory=lambda: Labels("instrument"))
    symbols: dict[tuple[str, int], Counter[str]] = field(default_factory=dict)
    """For each column that looks like instruments, and each group of rows, how often each spelling came."""

    def losses(self) -> str:
        return listing(f"{plural(count, 'row')} {reason}" for reason, count in (+self.dropped).items())

    def count_symbols(self, column: str, cells: Cells, groups: Ints | None) -> None:
        """`groups` numbers the rows by their instrument and type, where they have either."""
        if groups is None:
            values, counts = pc.value_counts(cells).flatten()
            values, owners = pa.chunked_array([values]), [0] * len(counts)
        else:
            pairs = pa.table({"group": groups, "value": cells}).group_by(["group", "value"], use_threads=False)
            tally = pairs.aggregate([([], "count_all")])
            values, counts, owners = tally["value"], tally["count_all"], tally["group"].to_pylist()
        for group, value, count in zip(owners, as_text(values).to_pylist(), counts.to_pylist(), strict=True):
            self.symbols.setdefault((column.lower(), group), Counter())[value] += count
