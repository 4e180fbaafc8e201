"""What a user waits for: whole commands with their start-up, a second run's compiling, and the largest fit."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import CORES, EXP2, REAL, RECORDS, bh, fastest, heading, row, trades

SAMPLE = """
import time
began = time.perf_counter()
import pymc, nutpie, arviz
imported = time.perf_counter()
import bayeshawkes as bh
from bayeshawkes.inference.graphs import posterior_density
density = posterior_density(bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline()).bind(bh.Events([1.0, 2.0, 4.0])))
density([0.0] * density.size)
print(f"Importing PyMC, nutpie and ArviZ: {imported - began:.1f} s. Then importing this package and loading a "
      f"compiled model: {time.perf_counter() - imported:.1f} s.")
"""


FIT = "fit FILE --kernel exp2 --baseline constant --positions no --method"
# Each command, and the most events at which it is timed.
COMMANDS = {
    "events FILE": 1e7,
    f"{FIT} mle": 1e7,
    f"{FIT} mle --out DIR": 1e7,
    "report DIR --out PAGE": 1e7,
    f"{FIT} nuts": 2e4,
    "fit FILE --method mle": 3e5,
    "fit FILE": 1e4,
    "activity FILE": 1e7,
    "study FILE --window 1h --kernel exp2 --baseline paper --out STUDY": 3e5,
}


def run(command, **variables):
    """Wall seconds and peak gigabytes."""
    began, words = time.perf_counter(), [sys.executable, "-m", "bayeshawkes", *map(str, command)]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, env=os.environ | variables)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def commands_on(file, count, folder):
    places = {
        "FILE": file,
        "PAGE": f"{folder}/page.html",
        "DIR": tempfile.mkdtemp(dir=folder),
        "STUDY": tempfile.mkdtemp(dir=folder),
    }
    return {x: run([places.get(word, word) for word in x.split()]) for x, most in COMMANDS.items() if count <= most}


with tempfile.TemporaryDirectory() as folder:
    path, columns = Path(folder) / "trades.csv", {}
    for count in (1500, 15_000, 1500, 15_000, 10**6, 10**7):  # The first two warm the caches, without knots and with.
        made = {"simulate --out FILE": run(["simulate", "--duration", 4.2 * count, "--seed", 104, "--out", path])}
        columns[f"{count:,}"] = made | commands_on(path, count, folder)
    for name in ("XRP/ETH", *REAL):  # The first warms the graphs of a daily baseline.
        if (file := RECORDS / REAL[name]).exists():
            columns[name] = commands_on(file, len(bh.read_events(file)), folder)
    heading("Command", *columns)
    for command in columns["1,500"]:
        row(f"`{command}`", *(x[command][0] if command in x else "" for x in columns.values()))
    row("Peak memory of `mle` (GB)", *(f"{x[f'{FIT} mle'][1]:.2f}" for x in columns.values()))
    cold = {"NUMBA_CACHE_DIR": f"{folder}/numba", "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor"}
    waits = [run(["demo", "--kernel", "exp2", "--method", method], **cold)[0] for method in ("mle", "nuts")]
    print(f"\nOn empty caches, `demo --kernel exp2` takes {waits[0]:.0f} s by MLE, and then {waits[1]:.0f} s by NUTS.")
subprocess.run([sys.executable, "-c", SAMPLE], check=True)

print("\n| Events | `sample`, one core (s) | Two cores | Gain | Residual tests and LOO |\n|---|---|---|---|---|")
for count in (1500, 15_000, 50_000):
    events, seconds = trades(count), []
    for cores in (1, 2):
        os.sched_setaffinity(0, CORES[:cores])
        seconds += [*fastest([lambda: bh.sample(EXP2, events, seed=1, cores=cores)], 1.0, rounds=1)]
    post = bh.sample(EXP2, events, seed=1)
    (after,) = fastest([lambda: (bh.residual_tests(post), bh.loo(post))], 0.0, rounds=1)
    cells = f"{seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[0] / seconds[1]:.2f}x | {after:.2f}"
    print(f"| {count:,} | {cells} |", flush=True)
