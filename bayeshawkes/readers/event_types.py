"""The types of the trades that were read: the labels of one column, or the combinations of several."""

from dataclasses import replace

import numpy as np

from ..events.clock import Trades
from ..events.layout import listing, option
from .labels import MAX_TYPES
from .log import ReadingLog
from .options import Options

_SIDES = ("buy", "sell", "unknown")


def with_types(trades: Trades, options: Options, log: ReadingLog) -> tuple[Trades, list[str]]:
    """The trades with their types coded in order from 0, and the names. Sides alone are left to `Events.by_side`."""
    if "side" in options.by and trades.sides is None:
        causes = "".join(f". {note[:-1]}" for note in dict.fromkeys(log.notes) if note.startswith("No sides"))
        raise ValueError(f"by='side' (--by side) needs sides: name their column with {option('side')}{causes}")
    if trades.types is None:
        return trades, []
    parts, several = [], len(options.by) > 1
    for place, labels in enumerate(log.types):
        codes = trades.types // MAX_TYPES**place % MAX_TYPES if several else trades.types
        log.notes += labels.notes(labels.in_order(np.flatnonzero(np.bincount(codes)).tolist()))
        parts.append(labels.sorted_codes(codes))
    if not several:
        return replace(trades, types=parts[0][0]), parts[0][1]
    if trades.sides is not None and "side" in options.by:
        parts.insert(options.by.index("side"), (np.array([2, 0, 1], np.int16)[trades.sides], list(_SIDES)))
    shape = [len(names) for _, names in parts]
    found, types = np.unique(np.ravel_multi_index([codes for codes, _ in parts], shape), return_inverse=True)
    words = [
        [_readable(labels[code], str(column)) for code in codes]
        for (_, labels), codes, column in zip(parts, np.unravel_index(found, shape), options.by, strict=True)
    ]
    if len(names := list(map(" ".join, zip(*words, strict=True)))) > MAX_TYPES:
        raise ValueError(
            f"{option('by')} gives {len(names)} types ({listing(names, 5)}): "
            f"keep {MAX_TYPES} or fewer, as with {option('where')}"
        )
    return replace(trades, types=types.astype(np.int16)), names


def _readable(label: str, column: str) -> str:
    """A number or a flag says nothing without its column's name."""
    speaks = any(map(str.isalpha, label)) and label.lower() not in ("true", "false")
    return label if speaks or column.isdigit() else f"{column}={label}"
