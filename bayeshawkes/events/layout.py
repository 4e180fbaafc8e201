"""How messages lay out options and lists."""

from collections.abc import Iterable


def option(name: str) -> str:
    """An option as a message names it, for both Python and the command line."""
    return f"{name}= (--{name.replace('_', '-')})"


def listing(items: Iterable[object], most: int = 8) -> str:
    shown = [str(item) for item in items]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
