"""A factor that follows the wall clock."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from ...arrays import Floats, check_positive
from ...events import Events
from ..days import SECOND
from .factor import Axis, Factor, Moments, check_steps

MOST_STEPS, MOST_CUTS = 600, 20_000_000


@dataclass(frozen=True)
class ClockFactor(Factor):
    """A factor that repeats every `period` seconds, for bots that trade on the second or the minute.

    It has equal `steps`, counted from the midnight before the events' origin; with no origin, from their second 0.
    Clock changes are ignored. With types it may differ `by_target`.
    """

    period: float = 60.0
    steps: int = 60
    _: KW_ONLY
    by_target: bool = False
    extra = "clock"

    def __post_init__(self) -> None:
        check_positive(period=self.period)
        check_steps(self.steps, MOST_STEPS)

    @property
    def name(self) -> str:
        return "clock" if self.period == 60 else f"clock_{self.period:g}s"

    @property
    def words(self) -> str:
        return f"the wall clock, every {self.period:g} s"

    def _zero(self, events: Events) -> float:
        """A time at which a period begins."""
        origin = events.origin and events.origin.tz_localize(None)
        return 0.0 if origin is None else -((origin - origin.normalize()) / SECOND % self.period)

    def axes(self, types: Sequence[str]) -> list[Axis]:
        return [Axis(f"{self.name}_from", (np.arange(self.steps) * self.period / self.steps).round(9).tolist())]

    def cuts(self, events: Events, spans: Floats) -> Floats:
        step, zero = self.period / self.steps, self._zero(events)
        if np.diff(spans).sum() > MOST_CUTS * step:
            raise ValueError(
                f"Steps of {step:g} s cut this time more than {MOST_CUTS:,} times: give the ClockFactor fewer."
            )
        return zero + step * np.concatenate([np.arange(first // step, last / step) for first, last in spans - zero])

    def places(self, events: Events, at: Moments, types: Sequence[str]) -> Floats:
        return (at.times - self._zero(events)) // (self.period / self.steps) % self.steps
