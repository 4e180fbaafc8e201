"""What the benchmarks share: one core, data, and timing."""

import os
import time

if hasattr(os, "sched_setaffinity"):
    CORES = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, CORES[:1])

import numpy as np

import bayeshawkes as bh

PAPER = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}
EXP2 = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline())


def trades(count, seed=11):
    times = bh.simulate(EXP2, PAPER, 7 * count, seed=seed).times[:count]
    return bh.Events(times, 0, times[-1] + 1)


def fastest(functions, seconds=3.0, rounds=3):
    """Each function's best time, with the calls interleaved so that all see the same machine."""
    best, until = np.full(len(functions), np.inf), time.perf_counter() + seconds
    while rounds > 0 or time.perf_counter() < until:
        rounds -= 1
        for i, function in enumerate(functions):
            for _ in range(2):  # The second call finds the caches warm, as in a fit.
                began = time.perf_counter()
                function()
                best[i] = min(best[i], time.perf_counter() - began)
    return best


def cpu_seconds(function):
    began = time.process_time()
    result = function()
    return result, time.process_time() - began
