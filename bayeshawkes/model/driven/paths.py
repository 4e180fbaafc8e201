"""Simulation of the driven Poisson process, by each of the paper's schemes and by one that stays positive."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ...arrays import Floats, check_positive
from ...events import Events
from ...recursion import driven_paths as loops
from ..evaluate import MOST_EVENTS, checked_count
from .law import Diffusion

type Scheme = Literal["positive", "exponential", "fixed", "milstein", "sde"]

SCHEMES = {
    "positive": None,
    "exponential": loops.EXPONENTIAL,
    "fixed": loops.FIXED,
    "milstein": loops.MILSTEIN,
    "sde": loops.SDE,
}
KAPPA = 0.01
MOST_STEPS_PER_EVENT = 1000
FIRST_ROOM = 1 << 25
LONG_RUN = 200_000


class Drawn(NamedTuple):
    """Read-only arrays. Unless they were asked for, `gaps` and `rates` are empty."""

    times: Floats
    gaps: Floats
    rates: Floats
    final_rate: float
    """The hidden rate where the path stopped, from which another can go on."""


def check_scheme(scheme: str) -> None:
    if scheme not in SCHEMES:
        raise ValueError(f"scheme must be one of {', '.join(SCHEMES)}, not {scheme!r}.")


def draw_path(
    rng: np.random.Generator,
    diffusion: Diffusion,
    start: float,
    end: float,
    most: int,
    *,
    rate: float | None = None,
    detailed: bool = False,
    scheme: Scheme = "positive",
    kappa: float = KAPPA,
) -> Drawn:
    """Strictly increasing times between `start` and `end`; one more than `most` if there are too many.

    The hidden rate starts at `rate` events per second, or from its stationary law. `detailed` also keeps each
    event's exact gap and the rate at which it came.
    """
    tau0, shape, m = float(diffusion.tau0), diffusion.shape[:3], diffusion.shape[3]
    settings = (SCHEMES[scheme], tau0, shape, None if m == 2 else m, float(kappa), diffusion.ceiling, float(end))
    hidden = (diffusion.draw(rng) if rate is None else 1 / rate) / tau0
    state = np.array([start, start, hidden, 0.0])
    # Memory that is never written costs nothing, so the first block is roomy enough for most runs.
    room = int(min(FIRST_ROOM, 1024 + 2 * (end - start) * diffusion.mean_rate))
    if room > LONG_RUN:  # Random bits are most of the cost, and this generator's are cheaper once it is set up.
        rng = np.random.Generator(np.random.SFC64(rng.integers(1 << 63, size=3)))
    blocks, left = [], most + 1
    while True:
        room = min(room, left)
        block, details = np.empty(room), np.empty((2, room * detailed))
        count = loops.walk(rng, *settings, state, block, details if detailed else None)
        blocks.append([block[:count], *details[:, :count]])
        left -= count
        if count < room or not left:
            break
        room *= 2
    times, gaps, rates = blocks[0] if len(blocks) == 1 else map(np.concatenate, zip(*blocks, strict=True))
    for column in (times, gaps, rates):
        column.flags.writeable = False
    return Drawn(times, gaps, rates, float(1 / (tau0 * state[loops.HIDDEN])))


@dataclass(frozen=True, eq=False, repr=False)
class DrivenPath:
    """Simulated events, and the hidden rate behind them."""

    events: Events
    gaps: Floats
    """Each event's exact wait, the first from the start. In a burst they can be finer than the times can hold."""
    rates: Floats
    """The hidden rate at which each event came, in events per second."""
    final_rate: float
    """The hidden rate at the end, from which another path can go on."""

    def __repr__(self) -> str:
        return f"<DrivenPath of {self.events!r}>"


def driven_path(
    params: Mapping[str, Any] | None,
    duration: float,
    *,
    m: float = 2.0,
    scheme: Scheme = "positive",
    rate: float | None = None,
    kappa: float = KAPPA,
    seed: int | np.random.Generator | None = None,
    max_events: int = MOST_EVENTS,
) -> DrivenPath:
    """Simulate the driven Poisson process for `duration` seconds, with its hidden rate.

    `params` has any of `tau0`, `sigma`, `gamma` and `eps`; the rest are the paper's, scaled to `tau0`. Without a
    `tau0`, time is the paper's scaled time, in units of `tau0`. The hidden rate starts at `rate`, or from its
    stationary law. `scheme` is one of:

    - "positive": Eq. 10 for the log of the mean gap, which cannot step below zero
    - "exponential": Eq. 10, with each gap as the step
    - "fixed": Eq. 10, with the mean gap as the step
    - "milstein": "exponential" with Milstein's term
    - "sde": Eqs. 6 and 7 for the rate, with a step set by `kappa`, and Poisson events at that rate
    """
    diffusion = Diffusion.of(params, m)
    check_scheme(scheme)
    check_positive(duration=duration, kappa=kappa, rate=1.0 if rate is None else rate)
    if scheme == "sde" and kappa < (least := diffusion.shape[0] / np.sqrt(MOST_STEPS_PER_EVENT)):
        raise ValueError(
            f"kappa = {kappa:g} would take over {MOST_STEPS_PER_EVENT:,} steps per event: "
            f"raise it to {least:.2g} or more, or use another scheme."
        )
    rng, most = np.random.default_rng(seed), checked_count(max_events)
    path = draw_path(rng, diffusion, 0.0, duration, most, rate=rate, detailed=True, scheme=scheme, kappa=kappa)
    if len(path.times) > most:
        raise ValueError(
            f"The simulation stopped at {most:,} events, {path.times[-1]:.6g} s in: "
            "shorten the duration or raise max_events."
        )
    return DrivenPath(Events(path.times, 0.0, duration), path.gaps, path.rates, path.final_rate)
