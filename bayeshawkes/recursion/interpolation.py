"""The baseline on one row of `intervals`, for compiled loops."""

from ..arrays import Floats
from ..backend.jit import jit
from .intervals import END, FROM, LEFT, RIGHT, START, TO


@jit(lean=True)
def level_and_slope(interval: Floats, rates: Floats) -> tuple[float, float]:
    """Its level at the row's start, and its slope."""
    left = rates[int(interval[LEFT])]
    rise = rates[int(interval[RIGHT])] - left
    return left + interval[FROM] * rise, (interval[TO] - interval[FROM]) * rise / (interval[END] - interval[START])


@jit(lean=True)
def add_rate_gradient(interval: Floats, by_level: float, by_slope: float, gradient: Floats) -> None:
    """Turn derivatives in what `level_and_slope` gives into derivatives in the rates."""
    on_right = interval[FROM] * by_level + (interval[TO] - interval[FROM]) * by_slope / (
        interval[END] - interval[START]
    )
    gradient[int(interval[LEFT])] += by_level - on_right
    gradient[int(interval[RIGHT])] += on_right
