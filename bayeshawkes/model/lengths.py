"""Lengths of time as users write them."""

import re
from numbers import Real

import numpy as np
import pandas as pd

from .days import DAY, HOUR, SECOND

UNITS = {"s|secs?|seconds?|": 1.0, "m|mins?|minutes?": 60.0, "h|hrs?|hours?": HOUR, "d|days?": DAY, "w|weeks?": 7 * DAY}

type Length = str | float | pd.Timedelta
"""Seconds, or a text such as "30min", "1h" or "day"."""


def seconds_in(length: Length, name: str) -> float:
    seconds = np.nan
    if isinstance(length, str):
        for unit, size in UNITS.items():
            if length.strip() and (match := re.fullmatch(rf"(\d+\.?\d*|\.\d+)? *(?:{unit})", length.strip().lower())):
                seconds = float(match[1] or 1) * size
    else:
        number = isinstance(length, Real) and not isinstance(length, np.timedelta64)
        seconds = float(length) if number else pd.Timedelta(length) / SECOND
    if not 0 < seconds < np.inf:
        raise ValueError(f"{name} must be a length such as 900s, 30min, 1h or day, not {length!r}.")
    return seconds
