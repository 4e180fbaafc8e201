"""The search that studies use, against many random starts, on simulated hours."""

import json

import numpy as np
from support import hawkes

import bayeshawkes as bh
from checks.test_optima import best_random_start
from examples.paper_study import simulate_quarter


def test_hourly_fits_reach_a_50_start_optimum(size):
    days, hours, starts = size((12, 200, 50), (1, 5, 5))
    events, rng = simulate_quarter(days=days, seed=5), np.random.default_rng(1)
    fits = bh.study(events, "1h", kernels="exp2,exp3", baseline="paper", workers=size(None, 1)).fits.head(2 * hours)
    misses = {"exp2": [], "exp3": []}
    for row in fits.itertuples():
        window, model = events.window(row.window_start, row.window_end), hawkes(row.kernel)
        reached = bh.loglik(model, window, json.loads(row.params))
        misses[row.kernel].append(best_random_start(model.bind(window), rng, starts) - reached)
    for kernel, miss in misses.items():
        print(
            f"\n{kernel}: {np.sum(np.array(miss) <= 0.1)} of {len(miss)} within 0.1; the worst is {max(miss):.3f} short"
        )
    assert all(len(miss) == hours and np.mean(np.array(miss) <= 0.1) >= 0.99 for miss in misses.values())
