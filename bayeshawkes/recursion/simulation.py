"""Exact simulation by thinning, which also serves kernels with a negative term."""

import numpy as np

from ..arrays import Floats
from .blocks import LOG2_E, exp2
from .jit import jit
from .pieces import END, OPENS, START


@jit
def thin(
    rng: np.random.Generator, pieces: Floats, edges: Floats, heights: Floats, tau: Floats, excitation: Floats, most: int
) -> Floats:
    """Event times on `pieces`, whose baseline runs between `edges`; at most `most` + 1 of them.

    Each event adds `heights` to the terms' `excitation`, which starts as given and is overwritten.
    """
    times, count, decay_rates = np.empty(1024), 0, -LOG2_E / tau
    for row in range(len(pieces)):
        now, end = pieces[row, START], pieces[row, END]
        slope = (edges[row, 1] - edges[row, 0]) / (end - now)
        if row > 0 and pieces[row, OPENS]:
            excitation[:] = 0.0
        while now < end:
            # Until the next event the positive terms only fall, and the negative ones stay below zero.
            bound = max(edges[row, 1] - slope * (end - now), edges[row, 1])
            for k in range(len(tau)):
                bound += max(excitation[k], 0.0)
            gap = min(rng.standard_exponential() / bound, end - now)
            now = end if gap == end - now else now + gap
            intensity = edges[row, 1] - slope * (end - now)
            for k in range(len(tau)):
                excitation[k] *= exp2(gap * decay_rates[k])
                intensity += excitation[k]
            if now < end and rng.random() * bound < intensity:
                if count and now <= times[count - 1]:  # A gap too small for a float at this time.
                    now = np.nextafter(times[count - 1], np.inf)
                if count == len(times):
                    times = np.concatenate((times, np.empty(count)))
                times[count] = now
                count += 1
                if count > most:
                    return times[:count]
                for k in range(len(tau)):
                    excitation[k] += heights[k]
    return times[:count]
