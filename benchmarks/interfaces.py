"""What a user waits for: whole commands with their start-up, a second run's compiling, and the largest fit."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from common import CORES, EXP2, PAPER, bh, trades

SAMPLE = """
import time
began = time.perf_counter()
import pymc, nutpie, arviz
imported = time.perf_counter()
import bayeshawkes as bh
from bayeshawkes.inference.graphs import posterior_density
density = posterior_density(bh.Hawkes(bh.ExponentialSum(2)).bind(bh.Events([1.0, 2.0, 4.0])))
density([0.0] * density.size)
print(f"Importing PyMC, nutpie and ArviZ: {imported - began:.1f} s. Then importing this package and loading a "
      f"compiled model: {time.perf_counter() - imported:.1f} s.")
"""


def run(*arguments):
    """Wall seconds and peak gigabytes."""
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


bh.sample(EXP2, trades(500), draws=10, retries=0)
subprocess.run([sys.executable, "-c", SAMPLE], check=True)
print("\n| `fit --kernel exp2 --baseline constant` | Events | Seconds | Peak memory (GB) |\n|---|---|---|---|")
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "trades.parquet"
    for count, methods in {1500: ("mle", "nuts"), 15_000: ("mle", "nuts"), 10**6: ("mle",), 10**7: ("mle",)}.items():
        pd.DataFrame({"seconds": bh.simulate(EXP2, PAPER, 4.3 * count, seed=5).times[:count]}).to_parquet(path)
        for method in methods:
            options = ["--kernel", "exp2", "--baseline", "constant", "--method", method, "--positions", "no"]
            seconds, peak = run("-m", "bayeshawkes", "fit", path, *options)
            print(f"| `--method {method}` | {count:,} | {seconds:.1f} | {peak:.2f} |", flush=True)

print("\n| Events | `sample`, one core (s) | Two cores | Gain | Residual tests and LOO |\n|---|---|---|---|---|")
for count in (1500, 15_000, 50_000):
    events, seconds = trades(count), []
    for cores in (1, 2):
        os.sched_setaffinity(0, CORES[:cores])
        began = time.perf_counter()
        post = bh.sample(EXP2, events, seed=1, cores=cores)
        seconds.append(time.perf_counter() - began)
    began = time.perf_counter()
    bh.residual_tests(post), bh.loo(post)
    cells = f"{seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[0] / seconds[1]:.2f}x | {time.perf_counter() - began:.2f}"
    print(f"| {count:,} | {cells} |", flush=True)
