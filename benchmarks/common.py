"""What the benchmarks share: one core, data, and timing."""

import os
import time
from pathlib import Path

# Users' Python keeps its bytecode. Without that, start-up takes three times as long.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

if hasattr(os, "sched_setaffinity"):
    CORES = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, CORES[:1])

import numpy as np

import bayeshawkes as bh

PAPER = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}
EXP2 = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline())


RECORDS = Path(__file__).parents[2] / "shared" / "data" / "records"
REAL = {"XRP/ETH": "XRP_ETH-trades.parquet", "BTCUSDT": "BTCUSDT-2025-09-21.csv.gz"}


def real_records():
    """The times of each real record that is at hand, from zero. Both are one segment, which is all that peers take."""
    read = {name: bh.read_events(RECORDS / file) for name, file in REAL.items() if (RECORDS / file).exists()}
    return {f"{len(x):,} ({name})": bh.Events(x.times - x.start, 0, x.end - x.start) for name, x in read.items()}


def simulated(*counts, seed=101):
    return {f"{count:,}": trades(count, seed) for count in counts}


def heading(*columns):
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def row(*cells):
    print(f"| {' | '.join(f'{x:.1f}' if isinstance(x, float) else str(x) for x in cells)} |", flush=True)


def trades(count, seed=101):
    times = bh.simulate(EXP2, PAPER, 4.3 * count + 20_000, seed=seed).times[:count]
    assert len(times) == count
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
