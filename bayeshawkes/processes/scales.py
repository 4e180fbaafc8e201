"""The few numbers through which priors, bounds and starts follow the data."""

from dataclasses import dataclass

import numpy as np

from ..events import Events

TICK_FRACTION = 0.1
CLOCK_TICKS = 5


@dataclass(frozen=True)
class Scales:
    """`rate` is in events per second, the rest in seconds.

    Timescales stay between `shortest` and `longest`; their prior has most of its mass from `fast` to `slow`.
    """

    rate: float
    shortest: float
    fast: float
    slow: float
    longest: float

    def __post_init__(self) -> None:
        if not (0 < self.rate < np.inf and 0 < self.shortest <= self.fast < self.slow <= self.longest < np.inf):
            raise ValueError("Scales need a positive rate, and 0 < shortest <= fast < slow <= longest.")


def measure_scales(events: Events, reach: float) -> Scales:
    """The scales of these events, under a baseline that hides excitation slower than `reach` seconds."""
    longest = min(float(np.diff(events.segments).max()), reach)
    gaps = np.diff(events.times) if len(events) > 1 else np.array([longest])
    # Below the smallest gap a timescale explains nothing; below a tenth of a tick it explains the spreading.
    shortest = max(min(gaps.min() / 4, longest / 1e4), TICK_FRACTION * events.resolution)
    shortest = min(shortest, longest / 100)
    slow = longest / 10
    fast = np.clip(np.quantile(gaps, 0.01), shortest, max(slow / 100, shortest))
    return Scales(max(len(events), 1) / events.duration, float(shortest), float(fast), slow, longest)
