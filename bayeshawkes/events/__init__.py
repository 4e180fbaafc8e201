"""Event times, and the way from a file of trades to them."""

from .events import Events

__all__ = ["Events"]
