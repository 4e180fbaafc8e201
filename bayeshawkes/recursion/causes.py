"""A draw of each event's cause, given all the events: the baseline, or one earlier event."""

import numpy as np

from ..arrays import Floats, Ints
from ..backend.jit import jit
from .marking import JUMP, SOURCE, Marking


@jit
def draw_parents(times: Floats, visible: Ints, marking: Marking, heights: Floats, tau: Floats, targets: Floats) -> Ints:
    """For each event, the earlier one at which their excitation, summed from the latest back, passes its target.

    Only the events `visible[i, 0]` to `visible[i, 1]` excite event `i`, through the kernel `visible[i, 2]` of `heights`
    and `tau`. Where the target is negative, the result is -1.
    """
    (jumps, types, rows), parents = marking, np.full(len(targets), -1)
    for i in range(len(targets)):
        rest, time, kernel = targets[i], times[len(times) - len(targets) + i], visible[i, 2]
        for event in range(visible[i, 1] - 1, visible[i, 0] - 1, -1):
            if rest < 0:
                break
            for k in range(tau.shape[1]):
                if not len(types) or types[event] == rows[k, SOURCE]:
                    jump = jumps[int(rows[k, JUMP]), event] if len(jumps) else 1.0
                    rest -= heights[kernel, k] * jump * np.exp((times[event] - time) / tau[kernel, k])
            parents[i] = event
    return parents
