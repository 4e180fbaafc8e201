"""The log-likelihood with its gradient, and the values per event: `sweep.py` behind checks that never raise."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np
from numba import types

from ..arrays import Floats
from ..backend import threads
from ..backend.external_calls import NEW_TABLE, NEW_VECTOR, TABLE, VECTOR, linked
from ..backend.jit import callback, jit
from .blocks import keep
from .chunks import LEAST_EVENTS, between, cuts
from .dead_time import DEAD, Dead, DeadWork, with_work
from .forward import new_workspace, sweep
from .geometric import arrange
from .intervals import LEFT, RIGHT
from .marking import JUMP, MARKING, Marking

# From so many events on, a gradient takes long enough to be worth a thread.
THREADED_EVENTS = 20_000
INPUTS = TABLE, VECTOR, VECTOR, VECTOR
SCORED, TRACED = types.Tuple((types.float64, NEW_VECTOR)), types.UniTuple(NEW_VECTOR, 3)
_put, _read = threads.shared(types.Tuple((VECTOR, *INPUTS, NEW_VECTOR, NEW_TABLE)))


@jit(lean=True)
def _usable(intervals: Floats, rates: Floats, branching: Floats, tau: Floats, targets: int) -> bool:
    """Whether the parameters describe a process. A sampler may offer any numbers, and must not get an exception."""
    usable = len(branching) == targets * len(tau) and len(intervals) > 0
    for k in range(len(tau)):
        usable &= 0 < tau[k] < np.inf
    for node in range(len(rates)):
        usable &= rates[node] >= 0
    for row in range(len(intervals)):
        usable &= max(intervals[row, LEFT], intervals[row, RIGHT]) < len(rates) // targets
    return usable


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


@linked(SCORED, VECTOR, *INPUTS)
def _in_one_pass(
    times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple[float, Floats]:
    gradient = np.zeros(len(rates) + len(branching) + len(tau))
    if _usable(intervals, rates, branching, tau, 1):
        (slots, laddered), nodes = arrange(tau), len(rates)
        terms, found = np.empty((2, len(slots))), np.zeros(nodes + 2 * len(slots))
        for slot, k in enumerate(slots):
            terms[0, slot], terms[1, slot] = (branching[k], tau[k]) if k >= 0 else (0.0, tau[0])
        work = new_workspace(len(slots), 1)
        loglik = sweep(work, times, None, intervals, rates, terms[0], terms[1], laddered, found, None, None, None)
        keep(found, nodes, gradient)
        for slot, k in enumerate(slots):
            if k >= 0:
                gradient[nodes + k], gradient[nodes + len(tau) + k] = (
                    found[nodes + slot],
                    found[nodes + len(slots) + slot],
                )
        if _finite(loglik, gradient):
            return loglik, gradient
    return -np.inf, np.zeros(len(gradient))


@linked(types.void, types.int64, types.int64, types.int64, calls=[_in_one_pass])
def _run_parts(address: int, first: int, stride: int) -> None:
    times, intervals, rates, branching, tau, edges, found = _read(address)
    for part in range(first, len(found), stride):
        at, rows = between(times, intervals, edges[part], edges[part + 1])
        found[part, 0], gradient = _in_one_pass(at, rows, rates, branching, tau)
        keep(gradient, len(gradient), found[part, 1:])


@jit
def _try_parts(address: int, first: int, stride: int) -> None:
    try:  # noqa: SIM105
        _run_parts(address, first, stride)
    except Exception:  # Out of memory. The parts keep their NaN, and the threads must still meet.
        pass


def _thread(address: int) -> None:
    job = threads.job_at(address)
    _try_parts(job[threads.SHARED], job[threads.FIRST], job[threads.STRIDE])
    threads.finish(job)


def on_cores(cores: int | None, events: int) -> AbstractContextManager:
    """While this is open, `loglik_gradient` and `threads.each` use so many cores; by default, all."""
    if events < THREADED_EVENTS or (count := cores or threads.core_count()) == 1:
        return nullcontext()
    return threads.allowed(count, callback(_thread, types.void(types.int64)).address)


@linked(SCORED, VECTOR, *INPUTS, calls=[_run_parts])
def loglik_gradient(
    times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple[float, Floats]:
    """The log-likelihood, and one vector of its derivatives in `rates`, `branching` and `tau`.

    Where the events are impossible, or the parameters are or overflow, that is minus infinity and zeros.
    """
    if len(times) < 2 * LEAST_EVENTS or not len(intervals):
        return _in_one_pass(times, intervals, rates, branching, tau)
    edges, gradient = cuts(times, intervals, tau), np.zeros(len(rates) + len(branching) + len(tau))
    found = np.full((len(edges) - 1, 1 + len(gradient)), np.nan)
    address = _put((times, intervals, rates, branching, tau, edges, found))
    jobs = threads.start(address, len(found))
    _try_parts(address, 0, len(jobs) + 1)
    threads.join(jobs)
    loglik = 0.0
    for part in range(len(edges) - 1):  # numba frees an array after its last use, so `edges` is used here.
        loglik += found[part, 0]
        for i in range(len(gradient)):
            gradient[i] += found[part, 1 + i]
    return (loglik, gradient) if _finite(loglik, gradient) else (-np.inf, np.zeros(len(gradient)))


@jit
def _marked(
    times: Floats,
    marking: Marking,
    dead: DeadWork | None,
    intervals: Floats,
    rates: Floats,
    branching: Floats,
    tau: Floats,
    inverses: Floats,
) -> tuple[float, Floats]:
    gradient = np.zeros(len(rates) + len(branching) + len(tau))
    if _fits(marking, len(times), len(tau)) and _usable(
        intervals, rates, branching, tau, max(len(branching) // len(tau), 1)
    ):
        work = new_workspace(len(tau), len(branching) // len(tau))
        loglik = sweep(work, times, marking, intervals, rates, branching, tau, None, gradient, inverses, None, dead)
        if _finite(loglik, gradient):
            return loglik, gradient
    return -np.inf, np.zeros(len(gradient))


@linked(SCORED, VECTOR, MARKING, *INPUTS, NEW_VECTOR)
def marked_gradient(
    times: Floats, marking: Marking, intervals: Floats, rates: Floats, branching: Floats, tau: Floats, inverses: Floats
) -> tuple[float, Floats]:
    """`loglik_gradient` with a marking, whose types must count the targets. It fills in `inverses` unless empty."""
    return _marked(times, marking, None, intervals, rates, branching, tau, inverses)


@linked(SCORED, VECTOR, MARKING, DEAD, *INPUTS, NEW_VECTOR)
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
    """`marked_gradient` without the excitation in dead time. `dead_loglik.py` takes out the baseline there."""
    return _marked(times, marking, with_work(dead, len(tau)), intervals, rates, branching, tau, inverses)


@jit
def _trace(
    times: Floats, marking: Marking | None, intervals: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple[Floats, Floats, Floats]:
    per_event = (np.zeros(len(times)), np.zeros(len(times)), np.zeros(len(intervals)))
    if _usable(intervals, rates, branching, tau, 1):
        sweep(
            new_workspace(len(tau), 1),
            times,
            marking,
            intervals,
            rates,
            branching,
            tau,
            None,
            None,
            None,
            per_event,
            None,
        )
    return per_event


@linked(TRACED, VECTOR, *INPUTS)
def plain_trace(times: Floats, intervals: Floats, rates: Floats, branching: Floats, tau: Floats) -> tuple:
    return _trace(times, None, intervals, rates, branching, tau)


@linked(TRACED, VECTOR, MARKING, *INPUTS)
def marked_trace(
    times: Floats, marking: Marking, intervals: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple:
    return _trace(times, marking, intervals, rates, branching, tau)


@linked(types.UniTuple(NEW_VECTOR, 4), VECTOR, MARKING, DEAD, *INPUTS)
def dead_trace(
    times: Floats, marking: Marking, dead: Dead, intervals: Floats, rates: Floats, branching: Floats, tau: Floats
) -> tuple:
    """`trace`, and the integral of the excitation over each event's dead time."""
    found = np.zeros(len(times)), np.zeros(len(times)), np.zeros(len(intervals)), np.zeros(len(times))
    if _usable(intervals, rates, branching, tau, 1):
        work, holes = new_workspace(len(tau), 1), with_work(dead, len(tau))
        sweep(work, times, marking, intervals, rates, branching, tau, None, None, None, found, holes)
    return found


def trace(times: Floats, marking: Marking | None, *inputs: Floats) -> tuple[Floats, Floats, Floats]:
    """For one target's (intervals, rates, branching, tau): its intensity at each event; its compensator since the event
    before, or since the segment opened; and, at each row that closes a segment, the compensator after its last event.

    Events that no row covers get zeros. An event with a jump of zero only probes the intensity.
    """
    return plain_trace(times, *inputs) if marking is None else marked_trace(times, marking, *inputs)
