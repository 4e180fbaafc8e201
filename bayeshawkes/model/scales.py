"""The few numbers through which priors, bounds and starts follow the data."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from ..arrays import Floats
from ..events import Events
from .baselines import Layout

TICK_FRACTION = 0.1
CLOCK_TICKS = 5
# Under a learned baseline, slow excitation needs as fair a prior as its rival, the drift: up to this share of the cap.
LEARNED_SLOW = 0.7


@dataclass(frozen=True)
class Scales:
    """`rate` is in events per second, the rest in seconds.

    Timescales stay between `shortest` and `longest`; their prior has most of its mass from `fast` to `slow`.
    `window` is the longest segment. `steps` are the prior's standard deviations of log mu from knot to knot.
    """

    rate: float
    shortest: float
    fast: float
    slow: float
    longest: float
    window: float
    steps: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not (
            0 < self.rate < np.inf
            and 0 < self.shortest <= self.fast < self.slow <= self.longest <= self.window < np.inf
        ):
            raise ValueError("Scales need a positive rate, and 0 < shortest <= fast < slow <= longest <= window.")
        object.__setattr__(self, "steps", tuple(map(float, self.steps)))
        if not all(0 < step < np.inf for step in self.steps):
            raise ValueError("The steps must be positive.")

    def steps_for(self, knots: int) -> tuple[float, ...]:
        if len(self.steps) != knots - 1:
            raise ValueError(f"The scales have {len(self.steps)} steps, but {knots} knots need one fewer.")
        return self.steps


def _steps(events: Events, layout: Layout) -> Floats:
    """About as large as the steps of the events' own log-rate, at each place and typically.

    Under a wider prior, each knot would cost the baseline so much evidence that slow excitation, with `n` near
    1, would win as the cheaper account of a smooth daily cycle.
    """
    if layout.knots == 1 or layout.longest:
        return np.empty(0)
    counts, seconds = (x.sum(0) for x in layout.tally(events))
    squares = np.diff(np.log((counts + 1) / (seconds + events.duration / max(len(events), 1)))) ** 2
    noise = 1 / (counts[1:] + 1) + 1 / (counts[:-1] + 1)
    return np.sqrt(squares + np.maximum(np.median(squares), noise))


def timescale_bounds(events: Events, longest: float) -> tuple[float, float]:
    """The least timescale, and the least that is likely."""
    gaps = np.diff(events.times) if len(events) > 1 else np.array([longest])
    # np.quantile would take several times as long to find the lowest hundredth.
    place = 0.01 * (len(gaps) - 1)
    gaps.partition(ceil(place))
    gaps = np.sort(gaps[: ceil(place) + 1])
    # Below the smallest gap a timescale explains nothing; below a tenth of a tick it explains the jitter.
    shortest = max(min(gaps[0] / 4, longest / 1e4), TICK_FRACTION * events.resolution)
    shortest = min(shortest, longest / 100)
    return float(shortest), max(float(np.interp(place, np.arange(len(gaps)), gaps)), float(shortest))


def measure_scales(events: Events, layout: Layout) -> Scales:
    window = float(np.diff(events.segments).max())
    longest = min(window, layout.reach)
    (shortest, fast), slow = timescale_bounds(events, longest), min(window / 10, longest / 4)
    if layout.longest:
        slow = LEARNED_SLOW * longest
    rate = max(len(events), 1) / events.duration
    return Scales(
        rate, shortest, min(fast, max(slow / 100, shortest)), slow, longest, window, tuple(_steps(events, layout))
    )
