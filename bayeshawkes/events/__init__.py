"""The record of event times: `Events`, its segments, its ties and its time slices."""

import sys
from typing import Any

from .chain import chain_events
from .cleaning import Cleaning
from .events import Events
from .merging import Merging
from .sequences import join_sequences
from .slices import SLICE_SCHEMES, slices_from_events
from .states import State

__all__ = [
    "SLICE_SCHEMES",
    "Cleaning",
    "Events",
    "Merging",
    "State",
    "chain_events",
    "join_sequences",
    "slices_from_events",
]


def __getattr__(name: str) -> Any:
    """Version 0.3.0 offered the readers here too, so their names lead on to the package's public ones."""
    if name in ("InstrumentsLeftOut", "events_from_slices", "read_events", "read_instruments"):
        return getattr(sys.modules["bayeshawkes"], name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
