"""Section III.2 of Lallouache and Challet on simulated days: the five ways to turn time slices into trades.

uv run python examples/volume_correction.py
"""

import argparse

import pandas as pd

import bayeshawkes as bh

MODEL = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline())
TRUTH = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}


def measure(events: bh.Events) -> dict[str, float]:
    fit = bh.fit_mle(MODEL, events)
    lag_one = bh.residual_autocorrelation(fit, lags=1).loc[1]
    return {
        "events": len(events),
        **fit.summary()["estimate"][["mu", "n", "branching[0]", "tau[0]", "tau[1]"]],
        **bh.residual_tests(fit)["p_value"],
        "lag 1": lag_one["median"],
        "lag 1, squares": lag_one["squares_median"],
    }


def run(days: int, hours: float) -> pd.DataFrame:
    rows = []
    for seed in range(days):
        trades = bh.simulate(MODEL, TRUTH, hours * 3600, seed=seed)
        slices = bh.slices_from_events(trades, width=0.1, seed=seed)
        rows.append({"scheme": "exact times", **measure(trades)})
        # A total equal to the reported volume leaves every slice a single trade, as in the raw feed.
        versions = {"uncorrected": (slices.assign(total=slices["reported"]), "none")}
        for name, (table, scheme) in (versions | {name: (slices, name) for name in bh.SLICE_SCHEMES}).items():
            events = bh.events_from_slices(table, scheme, seed=seed, start=0, end=trades.end)
            rows.append({"scheme": name, **measure(events)})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=20)
    parser.add_argument("--hours", type=float, default=22, help="per day")
    args = parser.parse_args()
    groups = run(args.days, args.hours).groupby("scheme", sort=False)
    print("Means over the days. ks, ed, lb: p-values. lag 1: the residuals' autocorrelation.")
    print(groups.mean().assign(**{"se of lag 1": groups["lag 1"].sem()}).round(4).to_string())
