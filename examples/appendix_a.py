"""Appendix A of Lallouache and Challet: what a 0.1 s clock does to a fit, and what sampling positions mends.

uv run python examples/appendix_a.py --plot appendix_a.png
"""

import argparse

import numpy as np
import pandas as pd

import bayeshawkes as bh

TIMESCALES = (0.05, 0.1, 0.15, 0.5, 1.5)
WIDTH = 0.1
EXP2, EXP3 = (bh.Hawkes(bh.ExponentialSum(terms), bh.ConstantBaseline()) for terms in (2, 3))


def simulate(tau: float, hours: float, seed: int) -> dict[str, bh.Events]:
    """Exact trades, and the same trades cut to slices and spread again within them."""
    params = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [tau, 21.0]}
    exact = bh.simulate(EXP2, params, hours * 3600, seed=seed)
    stamps = (np.floor(exact.times / WIDTH) * WIDTH).round(9)
    return {"exact": exact, "spread": bh.read_events(stamps, start=0, end=exact.end, resolution=WIDTH, seed=seed)}


def fit(events: bh.Events) -> dict[str, float]:
    two, three = bh.fit_mle(EXP2, events), bh.fit_mle(EXP3, events)
    return {"tau": two.params["tau"][0], "third": three.loglik - two.loglik, **bh.residual_tests(two)["p_value"]}


def run(runs: int, hours: float, short_runs: int) -> pd.DataFrame:
    rows = []
    for number, tau in enumerate(TIMESCALES):
        for seed in range(1000 * number, 1000 * number + runs):
            rows += [{"true": tau, "times": name, **fit(x)} for name, x in simulate(tau, hours, seed).items()]
        for seed in range(1000 * number, 1000 * number + short_runs):
            post = bh.sample(EXP2, simulate(tau, 1, seed)["spread"], seed=seed, positions=True)
            tests = bh.residual_pvalues(post).mean()
            rows.append({"true": tau, "times": "sampled", "tau": post.params["tau"][0], **tests})
    return pd.DataFrame(rows).assign(ratio=lambda table: table["tau"] / table["true"])


def plot(table: pd.DataFrame, path: str) -> None:
    import matplotlib.pyplot as plt

    labels = {"exact": "exact times", "spread": "sliced and spread", "sampled": "sliced, positions sampled (1 h)"}
    panels = {"ratio": "fitted / true timescale", "ks": "mean p, KS", "ed": "mean p, ED", "lb": "mean p, Ljung-Box"}
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), sharex=True, layout="constrained")
    for axis, (column, title) in zip(axes.flat, panels.items(), strict=True):
        for (times, label), marker, nudge in zip(labels.items(), "os^", (0.97, 1, 1.03), strict=True):
            values = table[table["times"] == times].groupby("true")[column].agg(["mean", "sem"])
            axis.errorbar(values.index * nudge, values["mean"], 2 * values["sem"], marker=marker, label=label)
        axis.axhline(1 if column == "ratio" else 0.05, color="grey", linewidth=0.8)
        axis.set(xscale="log", ylabel=title, ylim=None if column == "ratio" else (0, 1))
    axes[0, 0].legend()
    figure.supxlabel("true short timescale (s); bars are two standard errors", fontsize="medium")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="per timescale")
    parser.add_argument("--hours", type=float, default=22, help="per run")
    parser.add_argument("--short-runs", type=int, default=10, help="one-hour runs with sampled positions")
    parser.add_argument("--plot", metavar="FILE", help="also draw the figure, which needs matplotlib")
    args = parser.parse_args()
    table = run(args.runs, args.hours, args.short_runs)
    # A third term has two parameters, so AIC takes it if it gains 2 nats.
    table = table.assign(third_by_aic=table["third"].gt(2).where(table["third"].notna()).astype(float))
    groups = table.groupby(["times", "true"])
    summary = groups[["ratio", "ks", "ed", "lb", "third", "third_by_aic"]].mean().assign(ratio_se=groups["ratio"].sem())
    print("ratio: fitted / true short timescale. ks, ed, lb: mean p-values. third: nats that a third term gains.")
    print(summary.to_string(float_format="{:.3f}".format, na_rep=""))
    if args.plot:
        plot(table, args.plot)
