"""How much input one reading takes."""

from dataclasses import dataclass

from ..events.layout import option
from .options import MAX_ROWS

MAX_BYTES = 8 * 2**30
"""Unpacked, over all the files."""
MAX_JSON_BYTES = 2**29
"""Of one JSON document, which must be held whole. JSON Lines are streamed, and count as any text."""
MAX_LINE = 2**20


class NoRows(ValueError):
    """A source is empty, or the filters leave nothing of it."""


@dataclass
class Budget:
    """The rows and unpacked bytes read so far, against the limits."""

    max_rows: int = MAX_ROWS
    rows: int = 0
    size: int = 0

    def expect(self, rows: float = 0, size: float = 0) -> None:
        """Refuse now if this much more would pass a limit."""
        if self.rows + rows > self.max_rows:
            raise ValueError(f"over the limit of {self.max_rows:,} rows: read less, or raise {option('max_rows')}")
        if self.size + size > MAX_BYTES:
            raise ValueError(f"over the limit of {MAX_BYTES / 2**30:g} GiB unpacked: read a part at a time")

    def spend(self, rows: int = 0, size: int = 0) -> None:
        self.expect(rows, size)
        self.rows += rows
        self.size += size
