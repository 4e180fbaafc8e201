"""The log-likelihood with its gradient, and the values per event: `forward.py` behind checks that never raise."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from ..arrays import Floats
from ..backend.external_calls import NEW_VECTOR, TABLE, VECTOR, external
from ..backend.jit import jit
from .blocks import keep
from .dead_time import DEAD, NO_DEAD, Dead, with_work
from .forward import forward_pass, new_workspace
from .geometric import arrange
from .intervals import LEFT, RIGHT
from .jumps import jump_gradient
from .marking import JUMP, MARKING, Marking

INPUTS = TABLE, VECTOR, VECTOR, VECTOR
SCORED = types.Tuple((types.float64, NEW_VECTOR))


@jit(lean=True)
def usable(intervals: Floats, rates: Floats, branching: Floats, tau: Floats, targets: int) -> bool:
    """Whether the parameters describe a process. A sampler may offer any numbers, and must not get an exception."""
    valid = len(branching) == targets * len(tau) and len(intervals) > 0
    for k in range(len(tau)):
        valid &= 0 < tau[k] < np.inf
    for node in range(len(rates)):
        valid &= rates[node] >= 0
    for row in range(len(intervals)):
        valid &= max(intervals[row, LEFT], intervals[row, RIGHT]) < len(rates) // targets
    return valid


@jit(lean=True)
def _fits(marking: Marking, events: int, terms: int) -> bool:
    jumps, types, rows = marking
    fits = len(rows) == terms > 0 and len(types) in (0, events) and (not len(jumps) or jumps.shape[1] == events)
    for k in range(len(rows)):
        fits &= rows[k, JUMP] < max(len(jumps), 1)
    return fits


@jit(lean=True)
def _finite(loglik: float, gradient: Floats) -> bool:
    for i in range(len(gradient)):
        loglik += 0.0 * gradient[i]
    return np.isfinite(loglik)


@external(SCORED, VECTOR, *INPUTS)
def loglik_gradient(
    times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple[float, Floats]:
    """The log-likelihood, and one vector of its derivatives in `rates`, `branching` and `tau`.

    Where the events are impossible, or the parameters are or overflow, that is minus infinity and zeros.
    """
    gradient = np.zeros(len(rates) + len(branching) + len(tau))
    if usable(intervals, rates, branching, tau, 1):
        (slots, grouped), nodes = arrange(tau), len(rates)
        terms, found = np.empty((2, len(slots))), np.zeros(nodes + 2 * len(slots))
        for slot, k in enumerate(slots):
            terms[0, slot], terms[1, slot] = (branching[k], tau[k]) if k >= 0 else (0.0, tau[0])
        work = new_workspace(len(slots), 1)
        loglik = forward_pass(work, times, None, intervals, rates, terms[0], terms[1], grouped, found, None, None, None)
        keep(found, nodes, gradient)
        for slot, k in enumerate(slots):
            if k >= 0:
                gradient[nodes + k] = found[nodes + slot]
                gradient[nodes + len(tau) + k] = found[nodes + len(slots) + slot]
        if _finite(loglik, gradient):
            return loglik, gradient
    return -np.inf, np.zeros(len(gradient))


@external(SCORED, VECTOR, MARKING, DEAD, *INPUTS, NEW_VECTOR)
def dead_gradient(
    times: Floats,
    marking: Marking,
    dead: Dead,
    intervals: Floats,
    rates: Floats,
    branching: Floats,
    tau: Floats,
    inverses: Floats,
) -> tuple[float, Floats]:
    """`loglik_gradient` with a marking, whose types must count the targets. It fills in `inverses` unless empty.

    It leaves out the excitation in any dead time. `dead_loglik.py` takes out the baseline there.
    """
    gradient, targets = np.zeros(len(rates) + len(branching) + len(tau)), max(len(branching) // len(tau), 1)
    if _fits(marking, len(times), len(tau)) and usable(intervals, rates, branching, tau, targets):
        work, holes = new_workspace(len(tau), targets), with_work(dead, len(tau))
        loglik = forward_pass(
            work, times, marking, intervals, rates, branching, tau, None, gradient, inverses, None, holes
        )
        if _finite(loglik, gradient):
            return loglik, gradient
    return -np.inf, np.zeros(len(gradient))


def marked_gradient(times: Floats, marking: Marking, *inputs: Floats) -> tuple[float, Floats]:
    """`dead_gradient` without dead time."""
    return dead_gradient(times, marking, NO_DEAD, *inputs)


@register_jitable
def plain_derivatives(times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats) -> tuple:
    """The log-likelihood, and its derivatives in each of the last three."""
    value, gradient = loglik_gradient(times, intervals, rates, branching, tau)
    first, second = len(rates), len(rates) + len(branching)
    return value, gradient[:first], gradient[first:second], gradient[second:]


@register_jitable
def marked_derivatives(
    times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats, *rest: Any
) -> tuple:
    """`plain_derivatives` with the entries of a `Marking` and of a `Dead`; and last, the derivatives in the jumps."""
    jumps, marking, dead = rest[0], rest[:3], rest[3:]
    inverses = np.zeros(len(times) if len(jumps) else 0)
    value, gradient = dead_gradient(times, marking, dead, intervals, rates, branching, tau, inverses)
    if len(jumps) and value > -np.inf:
        by_jump = jump_gradient(times, marking, dead, intervals, branching, tau, inverses)
    else:
        by_jump = np.zeros(jumps.shape)
    first, second = len(rates), len(rates) + len(branching)
    return value, gradient[:first], gradient[first:second], gradient[second:], by_jump


@external(types.UniTuple(NEW_VECTOR, 3), VECTOR, *INPUTS)
def plain_trace(times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats) -> tuple:
    found, work = (np.zeros(len(times)), np.zeros(len(times)), np.zeros(len(intervals))), new_workspace(len(tau), 1)
    if usable(intervals, rates, branching, tau, 1):
        forward_pass(work, times, None, intervals, rates, branching, tau, None, None, None, found, None)
    return found


@external(types.UniTuple(NEW_VECTOR, 4), VECTOR, MARKING, DEAD, *INPUTS)
def dead_trace(
    times: Floats, marking: Marking, dead: Dead, intervals: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple:
    """`trace` with a marking; and the integral of the excitation over each event's dead time, if there is any."""
    found = np.zeros(len(times)), np.zeros(len(times)), np.zeros(len(intervals)), np.zeros(dead[0].shape[1])
    if usable(intervals, rates, branching, tau, 1):
        work, holes = new_workspace(len(tau), 1), with_work(dead, len(tau))
        forward_pass(work, times, marking, intervals, rates, branching, tau, None, None, None, found, holes)
    return found


def trace(times: Floats, marking: Marking | None, *inputs: Floats) -> tuple[Floats, Floats, Floats]:
    """For one target's (intervals, rates, branching, tau): its intensity at each event; its compensator since the event
    before, or since the segment opened; and, at each row that closes a segment, the compensator after its last event.

    Events that no row covers get zeros. An event with a jump of zero only probes the intensity.
    """
    return plain_trace(times, *inputs) if marking is None else dead_trace(times, marking, NO_DEAD, *inputs)[:3]
