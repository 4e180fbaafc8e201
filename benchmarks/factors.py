"""The cost of factors: one compiled gradient on AMZN's orders, against the same model without them."""

from functools import partial

from common import RECORDS, cpu_seconds, fastest, heading, row  # isort: skip

import numpy as np

import bayeshawkes as bh
from bayeshawkes.inference.graphs import likelihood_density

FIVE = {"edges": (9, 12, 14, 16)}
CASES = {
    "none": [],
    "five states": [bh.StateFactor("spread", **FIVE)],
    "gap": [bh.GapFactor()],
    "two numbers": [bh.StateFactor("spread"), bh.StateFactor("imbalance")],
    "weights by five states": [bh.StateWeights("spread", **FIVE)],
}


def gradient(factors):
    process = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline(), types=True, factors=factors).bind(events)
    return partial(likelihood_density(process), np.full(len(process.space.free), 0.1))


if (FILE := RECORDS / "AMZN_2012-06-21_message.csv.gz").exists():
    events = bh.read_events(FILE, book="orders")
    sides = np.array([name.split()[1] for name in events.type_names])[events.types]
    events = bh.Events(events.times, segments=events.segments, types=sides, states=events.states)
    calls = list(map(gradient, CASES.values()))
    heading(f"Factor, {len(events):,} events of two types", "ns per event", "Ratio", "Setting up (ms)")
    times = fastest(calls) / len(events) * 1e9
    for (name, factors), each in zip(CASES.items(), times, strict=True):
        events = events._replace()
        row(name, each, f"{each / times[0]:.2f}", 1000 * cpu_seconds(partial(gradient, factors))[1])
