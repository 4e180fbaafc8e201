"""Lallouache and Challet's three studies, on a simulated quarter of EBS-like trading.

    python examples/paper_study.py --out studies

The trades come from two exponentials with the paper's parameters and a daily cycle, on weekdays only. They
pass through 0.1 s slices with volumes, and the paper's volume correction brings them back.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import bayeshawkes as bh

KERNEL = {"branching": [0.37, 0.42], "tau": [0.15, 21.0]}
# The baseline, in events per second, by the hour in London: quiet nights, and peaks in the morning and afternoon.
CYCLE = {0: 0.02, 5: 0.025, 8: 0.09, 12: 0.07, 15: 0.12, 18: 0.03, 22: 0.01, 24: 0.02}
FIRST_MONDAY, DAY = pd.Timestamp("2012-01-02"), 86400.0


def simulate_quarter(days: int = 65, seed: int = 0) -> bh.Events:
    """This many weekdays, each with its own level of activity."""
    rng = np.random.default_rng(seed)
    midnights = DAY * (np.arange(days) // 5 * 7 + np.arange(days) % 5)
    weeks = [(week[0], week[-1] + DAY) for week in np.split(midnights, np.arange(5, days, 5))]
    model = bh.Hawkes(bh.ExponentialSum(2), bh.DailyBaseline(list(CYCLE), days_per_level=1))
    params = KERNEL | {"mu": list(CYCLE.values()), "level": rng.lognormal(0, 0.15, days)}
    times = bh.simulate(model, params, like=bh.Events([], segments=weeks, origin=FIRST_MONDAY), seed=rng).times
    trades = bh.Events(times, segments=weeks, sides=rng.choice([-1, 1], len(times)), origin=FIRST_MONDAY)
    spans = [[trades.timestamp(edge) for edge in week] for week in weeks]
    return bh.events_from_slices(bh.slices_from_events(trades, seed=seed), seed=seed, segments=spans)


def run(out: Path, days: int = 65, method: str = "mle") -> dict[str, bh.Study]:
    events = simulate_quarter(days)
    studies = {
        name: bh.study(events, name, out=out / name, baseline="paper", method=method)
        for name in ("1h", "day", "two-day")
    }
    # How little the power law's number of terms, M, and their ratio, m, matter within an hour.
    laws = ["pl10", "pl15", "pl30", "pl25m1.5", "pl10m3", "pl7m5"]
    return studies | {
        "power-laws": bh.study(events, "1h", out=out / "power-laws", kernels=laws, baseline="paper", step="5h")
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--days", type=int, default=65)
    parser.add_argument("--method", choices=("mle", "nuts", "both"), default="mle")
    for name, study in run(**vars(parser.parse_args())).items():
        print(f"\n== {name} (SIMULATED) ==\n{study}")
        if name != "power-laws":
            print(study.timescales().round(2).to_string())
