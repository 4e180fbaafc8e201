"""The immutable record of event times that every model is fitted to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats, frozen


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Events:
    """Exact, strictly increasing times in seconds, and when they were watched for."""

    times: Floats
    segments: Floats
    history: Floats
    sides: NDArray[np.int8] | None
    sizes: Floats | None
    resolution: float
    origin: pd.Timestamp | None

    def __init__(
        self,
        times: ArrayLike,
        start: float | None = None,
        end: float | None = None,
        *,
        segments: ArrayLike | None = None,
        history: ArrayLike = (),
        resolution: float = 0.0,
        origin: pd.Timestamp | None = None,
    ) -> None:
        times = frozen(times)
        if segments is None:
            segments = [[times[0] if start is None else start, times[-1] if end is None else end]]
        vars(self).update(
            times=times,
            segments=frozen(segments),
            history=frozen(history),
            sides=None,
            sizes=None,
            resolution=resolution,
            origin=origin,
        )

    def __len__(self) -> int:
        return len(self.times)

    @property
    def start(self) -> float:
        return float(self.segments[0, 0])

    @property
    def end(self) -> float:
        return float(self.segments[-1, 1])

    @property
    def duration(self) -> float:
        """Seconds of open market: the segments' lengths, summed."""
        return float(np.diff(self.segments).sum())
