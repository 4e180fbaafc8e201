"""The cost of dead time: one compiled gradient on merged events, against the same events without it."""

from functools import partial

from common import cpu_seconds, fastest, heading, row  # isort: skip

import numpy as np
import pandas as pd

import bayeshawkes as bh
from bayeshawkes.inference.graphs import likelihood_density
from bayeshawkes.model.names import models_named
from bayeshawkes.model.parameters import join

TRUTH = {"mu": 0.3, "branching": [0.39, 0.33], "tau": [0.002, 2.0]}
EXP3 = {"branching": [0.3, 0.2, 0.2], "tau": [0.002, 0.1, 5.0]}
LAW = {"n": 0.7, "epsilon": 0.2, "tau0": 0.002}
CASES = {
    "exp1": {"branching": [0.5], "tau": [0.002]},
    "exp3": EXP3,
    "hbb15": LAW,
    "exp3+marks": EXP3 | {"size_exponent": 0.3},
    "exp3+seasonal": EXP3,
    "exp3+pooled": EXP3,
    "exp3 by side": EXP3 | {"mu": [0.2, 0.2], "branching": np.full((2, 2, 3), 0.1)},
    "exp3+marks by side": EXP3 | {"mu": [0.2, 0.2], "branching": np.full((2, 2, 3), 0.1), "size_exponent": 0.3},
    "driven": {"tau0": 1.0, "sigma": 0.05, "gamma": 2.0, "eps": 0.1},
}


def merged(seconds):
    times, rng = bh.simulate(bh.Hawkes(bh.ExponentialSum(2)), TRUTH, seconds, seed=1).times, np.random.default_rng(1)
    marks = {"side": rng.choice(["buy", "sell"], len(times)), "size": rng.integers(1, 9, len(times))}
    return bh.read_events(pd.DataFrame({"time": pd.to_datetime((times * 1000).astype(int), unit="ms"), **marks}))


def gradient(model, events, params):
    process = model.bind(events)
    values = process.values(params)
    return partial(likelihood_density(process), join(values, process.space.shapes))


for events in map(merged, (5000, 80_000)):
    heading(f"{len(events):,} events", "Without (ns per event)", "With", "Ratio", "Setting up (ms)")
    for name, params in CASES.items():
        kernel, _, typed = name.partition(" ")
        (model,) = models_named(kernel, bh.ConstantBaseline(), types=bool(typed), pool_by=events.duration / 4).values()
        params = params if name == "driven" else {"mu": 0.3} | params
        if "seasonal" in name:
            params |= {p.name: np.full(p.shape, p.start) for x in model.bind(events).jumps for p in x.parameters}
        calls = [gradient(model, x, params) for x in (events._replace(merging=None), events)]
        setting_up = cpu_seconds(partial(gradient, model, events._replace(), params))[1]
        without, with_it = fastest(calls, 1.0) / len(events) * 1e9
        row(name, without, with_it, f"{with_it / without:.2f}", 1000 * setting_up)
