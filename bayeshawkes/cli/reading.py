"""The command-line options that say how to read trades."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..events import Events


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add FILE... and the options of `read_events`."""
    parser.add_argument("files", nargs="+", metavar="FILE", help="CSV, TSV, Parquet or JSON files, or a glob")
    parser.add_argument("--time", metavar="COLUMN", help="the column of stamps")
    parser.add_argument("--spread-seed", type=int, default=0, metavar="N", help="seed of the spreading")


def read(args: argparse.Namespace) -> "Events":
    """The events that the parsed options ask for."""
    from ..events import read_events

    return read_events(args.files, time=args.time, seed=args.spread_seed)


def describe(events: "Events") -> dict[str, Any]:
    """What was read and how it was cleaned, as the JSON object of the `events` command."""
    summary = {"rows": len(events), "first": events.start, "last": events.end}
    if events.cleaning is not None:
        summary = asdict(events.cleaning) | {"dropped": dict(events.cleaning.dropped)}
    return summary | {
        "events": len(events),
        "resolution": events.resolution,
        "segments": len(events.segments),
        "duration": events.duration,
    }
