"""The log of what was read and what was done to it."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """What `read_events` did, as plain data. `rows` less the `dropped` and the `merged` are the `events`.

    The log is of the whole reading: a window cut from the events keeps it unchanged.
    """

    rows: int
    """Rows of data in the input."""
    events: int
    first: str | float
    """The earliest stamp kept, before jitter: ISO 8601, or seconds where the data has no date."""
    last: str | float
    resolution: float
    """The clock's tick, in seconds."""
    segments: int = 1
    merged: int = 0
    """Rows merged into another, as fills of one order."""
    tied: int = 0
    """Events that share their stamp with another event, and were jittered apart."""
    seed: int = 0
    dropped: tuple[tuple[str, int], ...] = ()
    """Why rows were left out, and how many."""
    notes: tuple[str, ...] = ()
    """The columns used, the closures found, and whatever else the user should know."""

    def __str__(self) -> str:
        unit = "" if isinstance(self.first, str) else " s"
        tick = spell_seconds(self.resolution)
        lines = [f"Read {plural(self.rows, 'row')}, from {self.first} to {self.last}{unit}, on a {tick} clock."]
        lines += [f"Dropped {plural(count, 'row')} {reason}." for reason, count in self.dropped]
        if self.merged:
            lines.append(f"Merged {plural(self.merged, 'row')} into others with the same stamp, as fills.")
        shared = f"; {self.tied:,} of them shared a stamp" if self.tied else ""
        lines.append(
            f"Spread {plural(self.events, 'event')} in {plural(self.segments, 'segment')} "
            f"uniformly within their tick (seed {self.seed}){shared}."
        )
        return "\n".join([*lines, *self.notes])

    @classmethod
    def from_plain(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, also after JSON has turned the tuples into lists."""
        tuples: dict[str, Any] = {"dropped": tuple(map(tuple, fields["dropped"])), "notes": tuple(fields["notes"])}
        return cls(**fields | tuples)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spell_seconds(seconds: float) -> str:
    """A length of time in the unit that suits it: '100 ms', '8.79 h'."""
    units = {"d": 86400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6}
    name, size = next(((name, size) for name, size in units.items() if seconds >= size), ("ns", 1e-9))
    return f"{round(seconds / size, 2):g} {name}"
