"""What sampling the positions in the ticks costs, in CPU seconds per effective sample, beside a plain fit."""

import numpy as np
from common import EXP2, PAPER, bh, cpu_seconds


def sliced(tick, tau):
    times = bh.simulate(EXP2, PAPER | {"tau": [tau, 21.0]}, 6000, seed=11).times
    return bh.read_events((np.floor(times / tick) * tick).round(9), resolution=tick)


bh.sample(EXP2, sliced(0.1, 0.05), draws=10, retries=0)
print("| Tick (s) | True tau (s) | Events | Plain (s) | With positions (s) | Least ESS | Cost per effective sample |")
print("|---|---|---|---|---|---|---|")
for tick, tau in [(0.1, 0.05), (1, 0.5), (1, 0.15), (1, 0.02)]:
    events = sliced(tick, tau)
    runs = [cpu_seconds(lambda x=x: bh.sample(EXP2, events, seed=1, cores=1, positions=x)) for x in (False, True)]
    (plain, plain_seconds), (moved, seconds) = ((min(post.convergence.ess.values()), s) for post, s in runs)
    ratio = seconds / moved / (plain_seconds / plain)
    print(f"| {tick} | {tau} | {len(events):,} | {plain_seconds:.1f} | {seconds:.1f} | {moved:.0f} | {ratio:.0f}x |")
