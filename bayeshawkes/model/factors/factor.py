"""What a factor on the intensity declares. Its log is a table, by level and perhaps by target type."""

import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import helmert

from ...arrays import Floats, Ints
from ...events import Events
from ..component import Component


class Moments(NamedTuple):
    """Times at which to look a factor up, with the seconds since the last event (infinite for none) and its type."""

    times: Floats
    lags: Floats
    last: Ints


class Axis(NamedTuple):
    """An axis of a factor's table. Along a `smooth` one, the prior is a random walk."""

    name: str
    labels: Sequence[Any]
    smooth: bool = False

    def basis(self) -> tuple[Floats, Floats]:
        """Orthogonal rows with a mean square of 1, the first constant; and each one's share of the prior's SD."""
        count, ranks = len(self.labels), np.arange(len(self.labels))
        if self.smooth:
            cosines = np.cos(np.pi * np.outer(ranks, ranks + 0.5) / count) * np.where(ranks, np.sqrt(2), 1)[:, None]
            return cosines, 1 / np.maximum(ranks, 1)
        return helmert(count, full=True) * np.sqrt(count), np.where(ranks, count**-0.5, 1)


def as_word(text: str) -> str:
    return re.sub(r"\W", "_", text)


def checked_edges(edges: Any, most: int, least: float = -np.inf) -> tuple[float, ...] | None:
    if edges is None:
        return None
    edges = np.asarray_chkfinite(edges, dtype=float).ravel()
    if not 1 <= len(edges) < most or np.any(np.diff(edges, prepend=least) <= 0):
        raise ValueError(f"edges must be 1 to {most - 1} increasing{', positive' * (least == 0)} numbers.")
    return tuple(edges.tolist())


def check_steps(steps: Any, most: int) -> None:
    if not (isinstance(steps, Integral) and 2 <= int(steps) <= most):
        raise ValueError(f"steps must be a whole number from 2 to {most}, not {steps!r}.")


class Factor(Component):
    """A step function that multiplies the intensity. All but `resolve` are asked of a resolved one."""

    by_target = False
    on_jumps = False
    """Whether it scales what an event excites instead, by that event's own type."""
    extra = ""
    """What it adds to a model's name, after a plus."""
    splits_n = False
    """Whether `n` is reported for each of its levels."""
    lags: Sequence[float] | None = None
    """If it follows the last event: the times after that at which it steps."""

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def words(self) -> str:
        """What it follows, for a reader."""
        return self.name

    def resolve(self, events: Events) -> Self:
        """This factor with all that it takes from the events spelled out."""
        return self

    def axes(self, types: Sequence[str]) -> list[Axis]:
        """Those of its levels, in a model with these types."""
        raise NotImplementedError

    def cuts(self, events: Events, spans: Floats) -> Floats:
        """The times at which it steps, whatever the events do; at least within these (start, end)."""
        return np.empty(0)

    def places(self, events: Events, at: Moments, types: Sequence[str]) -> Floats:
        """The number of its level just before each moment; NaN where the factor is 1."""
        raise NotImplementedError

    @property
    def slope(self) -> tuple[float, float] | None:
        """If its log is linear in a number, in place of a table: that number's unit and centre."""
        return None
