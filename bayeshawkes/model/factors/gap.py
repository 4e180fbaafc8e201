"""A factor that follows the time since the last event."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np

from ...arrays import Floats
from ...events import Events
from .factor import Axis, Factor, Moments, check_steps, checked_edges

MOST_STEPS, EVENTS_PER_STEP = 100, 40


@dataclass(frozen=True)
class GapFactor(Factor):
    """A step function of the time since the last event, for latency, throttling and inhibition. Its prior is smooth.

    Its `edges`, in seconds, are by default at quantiles of the record's gaps, denser at both ends: for `steps` steps,
    or fewer on a short record. With types it may differ `by_last` event's type, and `by_target`. Before a segment's
    first event it is 1.
    """

    steps: int = 24
    _: KW_ONLY
    by_last: bool = False
    by_target: bool = False
    edges: Sequence[float] | None = None
    name, words = "gap", "the time since the last event"

    def __post_init__(self) -> None:
        check_steps(self.steps, MOST_STEPS)
        vars(self)["edges"] = checked_edges(self.edges, MOST_STEPS, 0)

    @property
    def lags(self) -> Sequence[float] | None:  # type: ignore[override]
        return self.edges

    @property
    def extra(self) -> str:  # type: ignore[override]
        return "gaps" if self.by_last and self.by_target else "gap"

    def resolve(self, events: Events) -> Self:
        if self.edges:
            return self
        gaps = np.diff(events.times)[np.diff(np.searchsorted(events.segments[:, 1], events.times)) == 0]
        if not len(gaps):
            raise ValueError("These events have no gaps to place a GapFactor's steps by: give it edges.")
        steps = int(np.clip(len(gaps) // EVENTS_PER_STEP, 2, self.steps))
        edges = np.quantile(gaps, (1 - np.cos(np.pi * np.arange(1, steps) / steps)) / 2)
        return replace(self, edges=sorted({float(f"{edge:.3g}") for edge in edges}))

    def axes(self, types: Sequence[str]) -> list[Axis]:
        return [Axis("last", types)] * bool(types and self.by_last) + [
            Axis("gap_from", (0.0, *(self.edges or ())), True)
        ]

    def places(self, events: Events, at: Moments, types: Sequence[str]) -> Floats:
        edges = self.edges or ()
        steps = np.searchsorted(edges, at.lags) + at.last * (len(edges) + 1) * self.by_last
        return np.where(at.lags < np.inf, steps, np.nan)
