"""The driven Poisson process: its gradient against two exponentials', its simulation against a bare loop, and the
memory of a fit to a million events."""

import resource
import sys

import numba
import numpy as np
from common import EXP2, PAPER, bh, cpu_seconds, fastest, trades

from bayeshawkes.inference.graphs import likelihood_density
from bayeshawkes.model.driven.model import DrivenPoisson
from bayeshawkes.model.parameters import join
from bayeshawkes.recursion.driven_grid import spaced_nodes

DRIVEN = DrivenPoisson(bh.ConstantBaseline())
PARAMS = {"tau0": 1.0, "sigma": 0.006, "gamma": 0.64, "eps": 0.05}
NODES = 128


def driven_trades(count):
    times = bh.simulate(DRIVEN, PARAMS, 2 * count + 50_000, seed=11).times[:count]
    return bh.Events(times, 0, times[-1])


def gradient(process, params):
    density, point = likelihood_density(process), join(process.values(params), process.space.shapes)
    assert np.isfinite(density(point)[0])
    return lambda: density(point)


@numba.njit
def bare(rng, count, sigma, gamma, eps):
    """Eq. 10 with exponential steps, for m = 2 and tau0 = 1."""
    times, now, y = np.empty(count), 0.0, 1.0
    for i in range(count):
        gap, scale = y * rng.standard_exponential(), sigma / (eps + y)
        times[i] = now = now + gap
        y = abs(y + scale * scale * (gamma - y * y) * gap + scale * np.sqrt(y * gap) * rng.standard_normal())
    return times


print("| Events | Nodes | Driven gradient (ns per event) | Two exponentials | Ratio |\n|---|---|---|---|---|")
for count in (15_000, 200_000):
    own, fixed = (DRIVEN.bind(driven_trades(count)) for _ in range(2))
    grids = (spaced_nodes(own.gap, *own.data["nodes"][[0, -1]], step) for step in np.geomspace(0.2, 0.02, 200))
    fixed.data["nodes"] = next(grid for grid in grids if len(grid) == NODES)
    calls = [gradient(fixed, PARAMS), gradient(own, PARAMS), gradient(EXP2.bind(trades(count)), PAPER)]
    *ours, hawkes = fastest(calls) / count * 1e9
    for process, ns in zip((fixed, own), ours, strict=True):
        print(
            f"| {count:,} | {len(process.data['nodes'])} | {ns:.0f} | {hawkes:.1f} | {ns / hawkes:.0f}x |", flush=True
        )

print("\n| Scheme | `bh.simulate` (ns per event) | Bare loop | Ratio |\n|---|---|---|---|")
for scheme in ("positive", "exponential"):
    model = DrivenPoisson(scheme=scheme)
    count = len(bh.simulate(model, PARAMS, 2e6, seed=1))
    calls = [
        lambda: bh.simulate(model, PARAMS, 2e6, seed=1),
        lambda: bare(np.random.default_rng(1), count, PARAMS["sigma"], PARAMS["gamma"], PARAMS["eps"]),
    ]
    ours, plain = fastest(calls, 1.5) / count * 1e9
    print(f"| {scheme} | {ours:.1f} | {plain:.1f} | {ours / plain:.2f}x |", flush=True)

fit, seconds = cpu_seconds(lambda: bh.fit_mle(DRIVEN, driven_trades(1_000_000)))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(
    f"\nfit_mle on {len(fit.events):,} events: {seconds:.0f} s, and a peak of {peak / 1e6:.0f} MB for this whole script"
)
print({name: round(value, 4) for name, value in fit.params.items()})
