"""A factor that follows events from outside the model, such as news."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np

from ...arrays import Floats
from ...events import Events
from .factor import Axis, Factor, Moments, check_steps, checked_edges

MOST_STEPS, LEAST_EVENTS = 100, 10


@dataclass(frozen=True)
class OutsideFactor(Factor):
    """A step function of the time since the last of the events' `outside` events of this name. Its prior is smooth.

    Its `edges`, in seconds, are by default geometric: from the lag within which ten events follow, to the median lag.
    The last step also holds before the first outside event.
    """

    outside: str
    steps: int = 12
    _: KW_ONLY
    edges: Sequence[float] | None = None
    by_target = True

    def __post_init__(self) -> None:
        check_steps(self.steps, MOST_STEPS)
        vars(self)["edges"] = checked_edges(self.edges, MOST_STEPS, 0)

    @property
    def name(self) -> str:
        return self.outside

    @property
    def words(self) -> str:
        return f"the time since {self.outside}"

    def _lags(self, events: Events, times: Floats) -> Floats:
        outside = events.outside[self.outside]
        return times - np.append(-np.inf, outside)[np.searchsorted(outside, times)]

    def resolve(self, events: Events) -> Self:
        if self.outside not in events.outside:
            raise ValueError(f"The events have no outside events {self.outside!r}: add them with with_outside.")
        if self.edges:
            return self
        lags = np.sort(self._lags(events, events.times))
        if len(lags := lags[lags < np.inf]) <= 2 * LEAST_EVENTS:
            raise ValueError(f"Too few events follow {self.outside} to place an OutsideFactor's steps: give it edges.")
        edges = np.geomspace(lags[LEAST_EVENTS], np.median(lags), self.steps - 1)
        return replace(self, edges=sorted({float(f"{edge:.3g}") for edge in edges}))

    def axes(self, types: Sequence[str]) -> list[Axis]:
        return [Axis(f"{self.name}_from", (0.0, *(self.edges or ())), True)]

    def cuts(self, events: Events, spans: Floats) -> Floats:
        outside = events.outside[self.outside]
        gaps = np.diff(outside, append=np.inf)
        return np.concatenate([outside[gaps > lag] + lag for lag in (0.0, *(self.edges or ()))])

    def places(self, events: Events, at: Moments, types: Sequence[str]) -> Floats:
        return np.searchsorted(self.edges or (), self._lags(events, at.times)).astype(float)
