"""Simulating a million events, in ns per event. The counts must agree with the mean that the parameters imply."""

import hawkes
import numpy as np
from common import bh, fastest
from HawkesPyLib.simulation import ApproxPowerlawHawkesProcessSimulation
from tick.hawkes import SimuHawkesSumExpKernels

MU, SECONDS = 0.05, 4e6


def by_tick(branching, tau):
    options = {"baseline": [MU], "end_time": SECONDS, "seed": 1, "verbose": False}
    simulation = SimuHawkesSumExpKernels(adjacency=np.array([[branching]]), decays=1 / np.array(tau), **options)
    simulation.simulate()
    return simulation.timestamps[0]


print("| Kernel | Ours | tick | hawkes-rs | Ratio |\n|---|---|---|---|---|")
for branching, tau in (([0.79], [0.15]), ([0.37, 0.42], [0.15, 21.0])):
    model, params = bh.Hawkes(bh.ExponentialSum(len(tau))), {"mu": MU, "branching": branching, "tau": tau}
    calls = [lambda: bh.simulate(model, params, SECONDS, seed=1), lambda: by_tick(branching, tau)]
    if len(tau) == 1:
        calls.append(lambda: hawkes.univariate.simulate(hawkes.univariate.Parameters(MU, 0.79, 1 / 0.15), SECONDS, 1))
    counts = np.array([len(call()) for call in calls])
    np.testing.assert_allclose(counts, MU * SECONDS / 0.21, rtol=0.02)
    ns = fastest(calls, 0.0) / counts * 1e9
    cells = " | ".join([f"{x:.0f}" for x in ns] + [""] * (3 - len(ns)))
    print(f"| exp{len(tau)} | {cells} | {ns[1:].min() / ns[0]:.1f}x |", flush=True)

law = {"mu": 0.07, "n": 0.67, "epsilon": 0.38, "tau0": 0.1}
peer = ApproxPowerlawHawkesProcessSimulation("powlaw", *law.values(), 2.0, 15)
calls = [lambda: bh.simulate(bh.Hawkes(bh.PowerLaw(15)), law, 1e6, seed=1), lambda: peer.simulate(1e6, seed=1)]
counts = np.array([len(call()) for call in calls])
np.testing.assert_allclose(counts, 0.07e6 / 0.33, rtol=0.03)
ns = fastest(calls, 0.0) / counts * 1e9
print(f"\nPL15: {ns[0]:.0f} ns, against {ns[1]:.0f} for hawkespylib: {ns[1] / ns[0]:.1f}x")
