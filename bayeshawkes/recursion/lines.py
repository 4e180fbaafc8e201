"""The baseline on one row of `pieces`, for compiled loops."""

from ..arrays import Floats
from .jit import jit
from .pieces import END, FROM, LEFT, RIGHT, START, TO


@jit(lean=True)
def line_on(piece: Floats, rates: Floats) -> tuple[float, float]:
    """Its level at the row's start, and its slope."""
    left = rates[int(piece[LEFT])]
    rise = rates[int(piece[RIGHT])] - left
    return left + piece[FROM] * rise, (piece[TO] - piece[FROM]) * rise / (piece[END] - piece[START])


@jit(lean=True)
def add_line_gradient(piece: Floats, by_level: float, by_slope: float, gradient: Floats) -> None:
    """Turn derivatives in what `line_on` gives into derivatives in the rates."""
    on_right = piece[FROM] * by_level + (piece[TO] - piece[FROM]) * by_slope / (piece[END] - piece[START])
    gradient[int(piece[LEFT])] += by_level - on_right
    gradient[int(piece[RIGHT])] += on_right
