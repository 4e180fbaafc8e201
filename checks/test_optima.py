"""`fit_mle` against many random starts, on real windows that its search was not built on."""

import numpy as np
import pytest
from support import EXP2, PAPER, hawkes

import bayeshawkes as bh
from bayeshawkes.inference.graphs import likelihood_density
from bayeshawkes.inference.multistart import Objective, maximise

STARTS = 30
RECORDS = {
    "XRP_ETH-trades.parquet": {},
    "mtgox_2013-04.csv.gz": {},
    "ibm_1990-91.csv.gz": {},
    "ibm_1999-12.csv.gz": {},
    "ibm-2013-10": {},
    "BTCUSDT-2025-09-21.csv.gz": {},
    "eurusd-quotes-2014-05": {},
    "AMZN_2012-06-21_message.csv.gz": {"where": "2=4,5"},
}


def best_random_start(process, rng, starts=STARTS):
    space, scales = process.space, process.scales
    objective, best = Objective(likelihood_density(process), space), -np.inf
    for _ in range(starts):
        values = {name: rng.uniform(0.02, 0.4, shape) for name, shape in space.shapes.items()}
        values["mu"] *= scales.rate
        for name in {"tau", "tau0"} & set(values):
            values[name] = np.exp(rng.uniform(*np.log([scales.shortest, scales.longest]), space.shapes[name]))
        best = max(best, maximise(objective, space.locate(values), 1e-3).value)
    return best


@pytest.mark.parametrize("name", RECORDS)
@pytest.mark.tiny("XRP_ETH-trades.parquet", "AMZN_2012-06-21_message.csv.gz")
def test_no_random_start_does_better(size, shared_data, name):
    record, rng = bh.read_events(shared_data / "records" / name, **RECORDS[name]), np.random.default_rng(1)
    misses, counts = {}, size((400, 1000, 2500, 8000), (400,))
    for count in counts:
        first = rng.integers(len(record) - count)
        events = record.window(record.times[first], record.times[first + count])
        events = bh.Events(events.times, segments=events.segments)  # With no clock, timescales can go far lower.
        for kernel in ("exp1", "exp2", "exp3", "exp4", "pl15", "hbb15", "plx15"):
            fit = bh.fit_mle(hawkes(kernel, bh.ConstantBaseline()), events)
            if (miss := best_random_start(fit.process, rng, size(STARTS, 3)) - fit.loglik) > 0.05:
                misses[count, kernel] = round(miss, 2)
    print(f"\n{name}: {len(misses)} of {7 * len(counts)} fits fell short {misses}")
    assert not misses


@pytest.mark.parametrize("name", ["ibm_1999-12.csv.gz", "ibm-2013-10", "BTCUSDT-2025-09-21.csv.gz", "simulated"])
@pytest.mark.tiny("ibm_1999-12.csv.gz", "simulated")
def test_nor_on_a_long_record(size, shared_data, name):
    """There the later climbs begin with the first one's curvature."""
    rng, misses = np.random.default_rng(1), {}
    if name == "simulated":
        events = bh.simulate(EXP2, PAPER, size(5e5, 5e3), seed=9)
    else:
        events = size.record(shared_data / "records" / name)
    for kernel in ("exp2", "exp3", "exp4", "pl15", "plx15"):
        fit = bh.fit_mle(hawkes(kernel, bh.ConstantBaseline()), events)
        misses[kernel] = round(best_random_start(fit.process, rng, size(15, 2)) - fit.loglik, 2)
    print(f"\n{name}, {len(events):,} events: random starts gain {misses}")
    assert max(misses.values()) <= 0.05
