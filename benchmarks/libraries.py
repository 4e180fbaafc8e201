"""What users' calls would cost if SciPy's L-BFGS-B ran the multistart in place of our compiled L-BFGS."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

from common import EXP2, bh, cpu_seconds, heading, row, simulated  # isort: skip

import numpy as np
from scipy.optimize import minimize

from bayeshawkes.inference import multistart as ours
from bayeshawkes.inference import optimize, profile


def with_scipy(objective, starts, events, near, slopes=None):
    """`multistart`, in SciPy's favour: no run goes on to the second of the slopes."""

    def joined(value, point):
        return any(value <= x.value and np.linalg.norm(point - x.point) < near for x in found)

    def cost(point):
        value, gradient = objective(point)
        return (base - value, -gradient) if value > -np.inf else (1e4, 0 * point)

    def stop(intermediate_result):
        if joined(base - intermediate_result.fun, intermediate_result.x):
            raise StopIteration

    found, bounds = [], np.column_stack(objective.space.bounds)
    options = {"gtol": slopes[0] if slopes else ours.NEAR_SLOPE, "ftol": 1e-13, "maxcor": 20}
    for start in starts:
        if (base := objective(start)[0]) > -np.inf:
            end = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, callback=stop, options=options)
            if not joined(base - end.fun, end.x):
                found.append(ours.Optimum(base - end.fun, end.x))
    return sorted(found, key=lambda x: -x.value)


def seconds(call, model, events, search):
    with patch.object(optimize, "multistart", search), patch.object(profile, "multistart", search):
        return cpu_seconds(lambda: call(model, events._replace()))[1]


def study(model, events):
    """Hourly windows, each with the paper's kernels."""
    with ThreadPoolExecutor(1) as executor:
        bh.study(events, baseline=model.baseline, executor=executor, progress=False)


CALLS = {"fit_mle": bh.fit_mle, "sample": lambda model, events: bh.sample(model, events, seed=1), "study": study}

heading("Call", "Baseline", "Events", "Ours (CPU ms)", "With SciPy", "Ratio")
for name, call in CALLS.items():
    for baseline, model in {"constant": EXP2, "learned": bh.Hawkes(EXP2.kernel)}.items():
        for label, events in simulated(1500, 25_000).items():
            rounds = range(15 if name == "fit_mle" else 2)
            own, theirs = np.min(
                [[seconds(call, model, events, x) for x in (ours.multistart, with_scipy)] for _ in rounds], 0
            )
            row(f"`{name}`", baseline, label, 1e3 * own, 1e3 * theirs, f"{theirs / own:.2f}x")
