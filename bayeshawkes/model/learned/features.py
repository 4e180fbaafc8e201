"""Sharp features of a baseline, which no smooth shape or Gaussian drift can follow."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...events import Events

PARAMETERS = {"burst": 3, "ramp": 3, "step": 2, "plateau": 3, "auction": 3, "halt": 2, "open": 1, "close": 1}
"""Each kind, and how many of time, duration and size were searched for it. AIC counts them."""
SIZELESS = ("halt", "open", "close")
"""The kinds that put no factor of their own on the baseline."""
LAGS = np.array([0.2, 0.45, 0.8, 1.25, 1.9, 2.8, 4.2, 6.5])
"""Where a decay has knots, in units of its duration."""
# A fit may change each step of a feature's log by about this share, up to `MOST_FREEDOM`. Across a halt, that is how
# far the level may move.
FREEDOM, MOST_FREEDOM = 0.3, 0.5


@dataclass(frozen=True)
class Feature:
    """The baseline is multiplied by `size` at `time`, in the events' seconds.

    A "burst" then decays with the time constant `duration`, and a "ramp" is its mirror image, which ends at `time`.
    A "step" lasts. A "plateau" lasts for `duration`, as does an "auction", which leaves no excitation behind it.
    In a "halt", whose size is 0, the market is closed for `duration`. An "open" or a "close" lets the shape rise
    steeply at that end of the record; it was `size` times as high there as `duration` further in.
    """

    kind: str
    time: float
    duration: float = 0.0
    size: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in PARAMETERS:
            raise ValueError(f"A feature's kind must be one of {', '.join(PARAMETERS)}, not {self.kind!r}.")
        vars(self).update({name: float(getattr(self, name)) for name in ("time", "duration", "size")})
        timed, sized = self.duration > 0 or self.kind == "step", self.size > 0 or self.kind == "halt"
        if not (timed and sized and np.isfinite([self.time, self.duration, self.size]).all()):
            raise ValueError(f"{self} needs a finite time, a positive duration unless a step, and size unless a halt.")

    @property
    def end(self) -> float:
        return self.time + self.duration

    @property
    def knots(self) -> Floats:
        """Increasing. A jump lies between two that are a moment apart."""
        moment = max(1e-6 * min(self.duration or 1.0, 1.0), 4 * np.spacing(abs(self.end)))
        match self.kind:
            case "burst":
                return self.time + np.concatenate([[-moment, 0], self.duration * LAGS])
            case "ramp":
                return self.time - np.concatenate([self.duration * LAGS[::-1], [0, -moment]])
            case "step":
                return np.array([self.time - moment, self.time])
            case "open" | "close":
                return np.array([self.time])
            case "halt":
                return np.array([self.time, self.end])
        return np.array([self.time - moment, self.time, self.end, self.end + moment])

    def logs(self, times: Floats) -> Floats:
        """The log of its factor on the baseline."""
        if self.kind in SIZELESS:
            return np.zeros(len(times))
        lags = self.time - times if self.kind == "ramp" else times - self.time
        if self.kind in ("burst", "ramp"):
            return np.log1p((self.size - 1) * np.exp(-np.abs(lags) / self.duration) * (lags >= 0))
        return np.log(self.size) * ((lags >= 0) & (times <= (np.inf if self.kind == "step" else self.end)))

    def variances(self, knots: Floats) -> Floats:
        """What it adds to the variance of the log-baseline's step from each knot to the next."""
        if self.kind == "halt":
            return np.where((knots[:-1] <= self.time) & (knots[1:] >= self.end), MOST_FREEDOM**2, 0.0)
        return np.minimum(FREEDOM * np.abs(np.diff(self.logs(knots))), MOST_FREEDOM) ** 2


def open_stretches(events: Events, features: Iterable[Feature]) -> Floats:
    """The segments without the halts, and cut after each auction. Each stretch starts with no excitation.

    A halt in which these events have any is not theirs, and is passed over.
    """
    stretches = events.segments
    for feature in features:
        if feature.kind == "halt":
            first, last = feature.time, feature.end
            if np.searchsorted(events.times, first) < np.searchsorted(events.times, last, "right"):
                continue
        elif feature.kind == "auction":
            first = last = feature.end
        else:
            continue
        parts = np.vstack([np.minimum(stretches, first), np.maximum(stretches, last)])
        stretches = parts[parts[:, 1] > parts[:, 0]] if np.any(parts[:, 1] > parts[:, 0]) else stretches
    return stretches
