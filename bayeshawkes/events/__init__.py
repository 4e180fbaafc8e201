"""Event times, and the way from a file of trades to them."""

from .cleaning import Cleaning
from .events import Events
from .read import read_events
from .slices import SLICE_SCHEMES, events_from_slices, slices_from_events

__all__ = ["SLICE_SCHEMES", "Cleaning", "Events", "events_from_slices", "read_events", "slices_from_events"]
