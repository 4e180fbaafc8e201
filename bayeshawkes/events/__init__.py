"""Event times, and the way from a file of trades to them."""

from .chain import chain_events
from .cleaning import Cleaning
from .events import Events
from .instruments import InstrumentsLeftOut, read_instruments
from .read import read_events
from .slices import SLICE_SCHEMES, events_from_slices, slices_from_events

__all__ = [
    "SLICE_SCHEMES",
    "Cleaning",
    "Events",
    "InstrumentsLeftOut",
    "chain_events",
    "events_from_slices",
    "read_events",
    "read_instruments",
    "slices_from_events",
]
