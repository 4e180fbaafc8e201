"""Dead time in simulations.

A `Merger` is (tick, shares), where `shares[j]` of the intensity is dead after `j` events in a tick: with types, `j`
of that type.
"""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from .intervals import END, START

type Merger = tuple[float, Floats]


@jit(lean=True)
def tick_end(time: float, tick: float) -> float:
    return (np.floor(time / tick) + 1.0) * tick


@jit(lean=True)
def dead_share(shares: Floats, events: float) -> float:
    return shares[min(int(events), len(shares) - 1)]


@jit
def delayed(waits: Floats, intervals: Floats, edges: Floats, merger: Merger) -> Floats:
    """The times of the events in one segment, whose `waits` pass at the speed of a factor, less its dead share.

    The factor runs between `edges` on each of the intervals. Events that no longer fit are left out.
    """
    (tick, shares), times = merger, np.empty(len(waits))
    now, row, until, seen = intervals[0, START], 0, -np.inf, 0.0
    for i in range(len(waits)):
        wait = waits[i]
        while True:
            start, end = intervals[row, START], intervals[row, END]
            alive, stop = (1.0 - dead_share(shares, seen), min(end, until)) if now < until else (1.0, end)
            slope = (edges[row, 1] - edges[row, 0]) / (end - start)
            speed, slope = alive * (edges[row, 0] + slope * (now - start)), alive * slope
            room = (stop - now) * (speed + slope * (stop - now) / 2)
            if wait < room:
                now += 2 * wait / (speed + np.sqrt(max(speed**2 + 2 * slope * wait, 0.0))) if wait else 0.0
                break
            wait, now, row = wait - room, stop, row + (stop == end)
            if row == len(intervals):
                return times[:i]
        if i and now <= times[i - 1]:  # A gap too small for a float at this time.
            now = np.nextafter(times[i - 1], np.inf)
        if now >= intervals[-1, END]:
            return times[:i]
        times[i] = now
        until, seen = (until, seen + 1) if now < until else (tick_end(now, tick), 1.0)
    return times
