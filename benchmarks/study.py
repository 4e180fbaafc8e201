"""The hourly MLE study against a loop over the peers; and its scaling with workers and with windows."""

import os
import threading
import time

import numpy as np
import psutil
from common import CORES, EXP2, PAPER, bh, cpu_seconds
from peers import peers_for

KERNELS = ["exp1", "exp2", "exp3", "hbb15", "pl15", "hbb30", "pl30"]
# A peer has reached the optimum once it is this near in this share of the windows. It gets at most this many starts.
NEAR, SHARE, MOST_STARTS = 0.5, 0.9, 4
PEER_WINDOWS = 10
record = bh.simulate(EXP2, PAPER | {"mu": 0.0875}, 1000 * 3600, seed=31)


def timed(hours, workers, baseline="paper"):
    """The study, its wall time, and the peak memory of this process and its workers."""
    me, peak, done = psutil.Process(), [0], threading.Event()

    def watch():
        while not done.wait(0.5):
            peak[0] = max(peak[0], sum(x.memory_info().rss for x in [me, *me.children()] if x.is_running()))

    threading.Thread(target=watch, daemon=True).start()
    os.sched_setaffinity(0, CORES[:workers])
    began = time.perf_counter()
    study = bh.study(
        record.window(end=3600 * hours), "1h", kernels=KERNELS, baseline=baseline, workers=workers, progress=False
    )
    done.set()
    return study, time.perf_counter() - began, peak[0] / 1e6


timed(1, 1)
runs = {key: timed(*key) for key in ((100, 1), (1000, 1), (100, 2), (1000, 2))}
print("| Windows | Workers | Seconds | Peak memory (MB) |\n|---|---|---|---|")
for (hours, workers), (_, seconds, peak) in runs.items():
    print(f"| {hours} | {workers} | {seconds:.1f} | {peak:.0f} |", flush=True)

further = [runs[1000, workers][1] - runs[100, workers][1] for workers in (1, 2)]
gain = runs[1000, 1][1] / runs[1000, 2][1]
print(f"\nTwo workers gain {gain:.2f}x in all, and {further[0] / further[1]:.2f}x on the windows after the first 100.")

timed(1, 1, None)
learned = timed(200, 1, None)[1] / 200

os.sched_setaffinity(0, CORES[:1])
windows, total = [record.window(3600 * i, 3600 * (i + 1)) for i in range(PEER_WINDOWS)], 0.0
print("\n| Kernel | Peer | Starts | Windows reached | ms per window |\n|---|---|---|---|---|")
for name in KERNELS:
    kernel, tried = bh.kernel_named(name), []
    optima = runs[100, 1][0].fits.query("kernel == @name")["loglik"].to_numpy()[:PEER_WINDOWS]
    for peer, fit in peers_for(kernel).items():
        fit(kernel, windows[0].window(end=600), 0)
        best, spent = np.full(PEER_WINDOWS, -np.inf), 0.0
        for start in range(MOST_STARTS):
            found, seconds = cpu_seconds(lambda: [fit(kernel, window, start) for window in windows])
            best, spent = np.fmax(best, found), spent + seconds / PEER_WINDOWS
            if (share := np.mean(best > optima - NEAR)) >= SHARE:
                break
        tried.append((share < SHARE, spent, peer, start + 1, share))
    _, spent, peer, starts, share = min(tried)
    total += spent
    print(f"| {name} | {peer} | {starts} | {share:.0%} | {1e3 * spent:.0f} |", flush=True)
each = runs[1000, 1][1] / 1000
print(
    f"\nPer window: peers {1e3 * total:.0f} ms, ours {1e3 * each:.0f} ms with its tests and files: {total / each:.1f}x"
)
print(f"With the learned baseline, which no peer has: {1e3 * learned:.0f} ms, {total / learned:.1f}x")
