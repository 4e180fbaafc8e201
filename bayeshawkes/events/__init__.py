"""Event times, and the way from a file of trades to them."""

from .cleaning import Cleaning
from .events import Events
from .read import read_events

__all__ = ["Cleaning", "Events", "read_events"]
