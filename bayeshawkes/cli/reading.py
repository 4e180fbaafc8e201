"""The command-line options that say how to read trades."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from .output import emit, warnings_as_remarks

if TYPE_CHECKING:
    from ..events import Events


def _option(help: str, metavar: str | None = None, **settings: Any) -> dict[str, Any]:
    return {"help": help, **({"metavar": metavar} if metavar else {}), **settings}


def _column(text: str) -> str | bool:
    return False if text.lower() == "none" else text


def _columns(text: str) -> list[str]:
    return [] if text.lower() == "none" else [name.strip() for name in text.split(",")]


def seed(text: str) -> int:
    if (number := int(text)) < 0:
        raise argparse.ArgumentTypeError(f"a seed must be 0 or more, not {number}")
    return number


def _separator(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)


_UNITS = ("s", "ms", "us", "ns", "min", "h", "d", "hhmmss", "excel")
_GROUPS = {
    "columns (by name, or by position from 1; found from the file where that is clear)": {
        "--time": _option("the stamps; or DATE+TIME, or YEAR+MONTH+DAY+TIME", "COLUMN"),
        "--side": _option("who started the trade, or none", "COLUMN", type=_column),
        "--buy": _option("the side column's value for a buy; write -1 as --buy=-1", "VALUE"),
        "--size": _option("the trade's size, or none", "COLUMN", type=_column),
        "--trade-id": _option("by which repeated trades are known, or none to keep them", "COLUMN", type=_column),
    },
    "states, order books and sequences": {
        "--state": _option(
            "a column whose value holds until the next row; repeat it, or use commas",
            "COLUMN",
            type=_columns,
            action="extend",
        ),
        "--book": _option(
            "of a LOBSTER or Databento feed: six types of orders, or mid-price moves, with spread and imbalance",
            choices=("orders", "moves"),
        ),
        "--sequence": _option("each value of this column, or each FILE, is an independent sequence", "COLUMN|file"),
        "--given-first": _option(
            "a sequence's first event is not scored (the default without a known start)",
            action=argparse.BooleanOptionalAction,
        ),
    },
    "rows": {
        "--where": _option("keep rows with COLUMN=A,B or COLUMN!=A or COLUMN>NUMBER", "TEST", action="append"),
        "--only": _option("keep one side", choices=("buy", "sell")),
        "--start": _option("keep stamps from this local time on (seconds if there is no date)", "TIME"),
        "--end": _option("keep stamps before this time", "TIME"),
        "--pool": _option("take several instruments or overlapping files as one stream", action="store_true"),
        "--skip-bad": _option("drop and report rows without a readable time or label", action="store_true"),
        "--max-rows": _option("raise or lower the limit on rows", "N", type=int),
    },
    "closures (found from the gaps by default)": {
        "--tz": _option("the market's time zone, such as America/New_York", "ZONE"),
        "--hours": _option("local trading hours: 09:30-16:00, or 09:00-11:30,12:30-15:00", "FROM-TO"),
        "--segment": {
            "help": "a span of trading; repeat for each",
            "metavar": ("START", "END"),
            "nargs": 2,
            "action": "append",
        },
        "--max-gap": _option("every longer gap is a closure, and no other; inf for none", "SECONDS", type=float),
    },
    "the clock": {
        "--resolution": _option("the clock's tick, if not as found", "SECONDS", type=float),
        "--ties": _option(
            "equal stamps: auto merges them on a clock of 10 ms or finer", choices=("auto", "merge", "spread")
        ),
        "--spread-seed": _option("seed of the spreading within ticks (default 0)", "N", type=seed),
    },
    "spellings": {
        "--gaps": _option("the time column holds gaps, to be summed", action=argparse.BooleanOptionalAction),
        "--unit": _option("of numeric stamps", choices=_UNITS),
        "--date": _option("the day of times since midnight, if not in the file's name", "YYYY-MM-DD"),
        "--date-of": _option(
            "where times pass midnight under one date: it is that of the session's start or end, or of each row",
            choices=("start", "end", "row"),
        ),
        "--dayfirst": _option("01/02/2024 is in February", action="store_true"),
        "--monthfirst": _option("01/02/2024 is in January", action="store_false", dest="read_dayfirst"),
        "--time-format": _option("a strptime format, for other spellings", "FORMAT"),
        "--stamp-tz": _option("the zone of stamps that name none, if it is not --tz", "ZONE"),
        "--sep": _option("the separator: a character, tab or space", "CHAR", type=_separator),
        "--decimal": _option("the decimal mark: . or ,", "MARK"),
        "--encoding": _option("of text files (default UTF-8)", "NAME"),
        "--sheet": _option("of a workbook that holds several tables", "NAME"),
    },
}
_KEYWORDS = {"spread_seed": "seed", "segment": "segments"}
_PREFIX = "read_"
"""Keeps these options apart from a command's own in the parsed arguments."""


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add FILE... and the options of `read_events`."""
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="CSV, JSON, Parquet, Arrow or Excel; a glob or a folder"
    )
    for title, options in _GROUPS.items():
        group = parser.add_argument_group(title)
        for flag, settings in options.items():
            name = flag.removeprefix("--").replace("-", "_")
            common: dict[str, Any] = {"dest": _PREFIX + _KEYWORDS.get(name, name), "default": None}
            group.add_argument(flag, **common | settings)


def add_type_option(parser: argparse.ArgumentParser) -> None:
    """Add --by, which `read` and `read_each` then honour."""
    purpose = "give the events up to 128 types: their side, their label in a column, or their FILE; several combine"
    settings = _option(purpose, "side|COLUMN|file", type=lambda text: text.split(","), action="extend")
    parser.add_argument("--by", dest=_PREFIX + "by", **settings)


def add_instrument_option(parser: argparse.ArgumentParser) -> None:
    """Add --instrument, for `read_each`."""
    purpose = "take each value of this column, or each FILE, as an instrument of its own"
    parser.add_argument("--instrument", metavar="COLUMN|file", help=purpose)


def read(args: argparse.Namespace) -> "Events":
    """The events that the parsed options ask for."""
    from ..readers import read_events

    return read_events(args.files, **_options(args))


def read_each(args: argparse.Namespace, default: str | None = None) -> "dict[str, Events]":
    """The events of each instrument that the parsed options ask for. Any left out are named on standard error.

    `default` stands in for --instrument, unless --pool or --by file makes one record of the files. With neither,
    the one entry is what `read` gives, named after the first FILE.
    """
    from ..readers import read_instruments
    from ..readers.sources import source_names

    options, instrument = _options(args), getattr(args, "instrument", None)
    if instrument is None and not options.get("pool") and not (default == "file" and "file" in options.get("by", ())):
        instrument = default
    if instrument is None:
        return {source_names(args.files[:1])[0]: read(args)}
    with warnings_as_remarks():
        return read_instruments(args.files, instrument, **options)


def show_events(args: argparse.Namespace) -> int:
    """The `events` command."""
    if args.instrument is None:
        events = read(args)
        emit(args, describe(events), str(events.cleaning))
    else:
        records = read_each(args)
        text = "\n\n".join(f"{name}\n{events.cleaning}" for name, events in records.items())
        emit(args, {"instruments": {name: describe(events) for name, events in records.items()}}, text)
    return 0


def _options(args: argparse.Namespace) -> dict[str, Any]:
    return {
        name.removeprefix(_PREFIX): value
        for name, value in vars(args).items()
        if name.startswith(_PREFIX) and value is not None
    }


def describe(events: "Events") -> dict[str, Any]:
    """What was read and how it was cleaned, as the JSON object of the `events` command."""
    summary: dict[str, Any] = {"rows": len(events), "first": events.start, "last": events.end}
    if events.cleaning is not None:
        summary = asdict(events.cleaning) | {"dropped": dict(events.cleaning.dropped)}
    if events.types is not None:
        summary["types"] = {name: int((events.types == code).sum()) for code, name in enumerate(events.type_names)}
    if events.states:
        summary["states"] = {name: list(state.labels) for name, state in events.states.items()}
    return summary | {
        "events": len(events),
        "resolution": events.resolution,
        "segments": len(events.segments),
        "duration": events.duration,
    }
