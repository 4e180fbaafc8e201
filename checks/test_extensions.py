"""Types, marks, seasons, pooling and forecasts, on simulations and on real records."""

import subprocess
import sys

import numpy as np
import pytest
from support import BY_SIDE, EXP2, PAPER, SIDES, hawkes

import bayeshawkes as bh

STEADY, RUNS = bh.ConstantBaseline(), 8
PAIRS = {"mu": [0.1, 0.1], "excitation": [[0.4, 0.3], [0.2, 0.4]], "tau": [[[0.1], [2]], [[10], [0.5]]]}
SPREADS = {"branching": [0.3, 0.35], "branching_spread": [0.15, 0.15], "tau_spread": [0.2, 0.2]}
# A child's peak memory starts at its parent's, so a small process stands between pytest and the command.
MEASURE = """
import resource, subprocess, sys
print(subprocess.call(sys.argv[1:]), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
CASES = {
    "types": (BY_SIDE, SIDES, 7000),
    "pairs": (hawkes("exp1", types=True, timescales="pair"), PAIRS, 3000),
    "marks": (hawkes("exp2", marks=True), PAPER | {"size_exponent": 0.5}, 7000),
    "pooled": (bh.Pooled(hawkes("exp2", STEADY), "1h"), PAPER | SPREADS, 6 * 3600),
}


@pytest.mark.parametrize("case", CASES)
def test_intervals_are_honest_and_chains_converge(size, case):
    (model, truth, duration), inside, runs = CASES[case], [], []
    for seed in range(size(RUNS, 1)):
        events = bh.simulate(model, truth, size(duration, duration / 2), seed=seed)
        post = bh.sample(model, events, seed=seed, cores=1, **size.budget)
        assert size.converged(post)
        runs.append(post.convergence.runs)
        for name, value in truth.items():
            lower, upper = np.quantile(post.draws()[name], [0.05, 0.95], axis=0)
            inside += np.ravel((lower < value) & (value < upper)).tolist()
    print(f"\n{case}: 90% intervals cover {sum(inside)} of {len(inside)}; runs of the sampler {runs}")
    assert np.mean(inside) > size(0.8, 0.4)


@pytest.mark.parametrize("options", [{}, {"timescales": "pair"}], ids=["spare term", "weak pairs"])
@pytest.mark.tiny("spare term")
def test_types_converge_with_more_than_the_data_needs(size, options):
    model = hawkes("exp2" if options else "exp3", types=True, **options)
    post = bh.sample(model, bh.simulate(BY_SIDE, SIDES, size(7000, 2000), seed=1), seed=1, cores=1, **size.budget)
    print(f"\n{post.convergence}; {post.convergence.runs} runs")
    assert size.converged(post)


@pytest.mark.parametrize("lull", [True, False])
@pytest.mark.tiny("True")
def test_a_lunch_lull(size, lull):
    """For two hours, the slow term's branching ratio is 0.1 in place of 0.42. The truth steps, and the model cannot."""
    hours, slow = [0, 11.999, 12, 14, 14.001, 24], np.array([0.42, 0.42, 0.1, 0.1, 0.42, 0.42] if lull else [0.42] * 6)
    truth = PAPER | {"season": [np.ones(6), slow / 0.42]}
    truth["mu"] *= size(1, 0.1)
    events = bh.simulate(hawkes("exp2", seasonal=hours), truth, 2 * 86400, seed=1)
    posteriors = {
        name: bh.sample(hawkes("exp2", seasonal=on), events, seed=1, cores=1, **size.budget)
        for name, on in (("plain", False), ("seasonal", True))
    }
    table, bands = bh.compare(posteriors), bh.seasonal_profile(posteriors["seasonal"]).loc["term 1"]
    # At the two knots on the steps, the truth is both values, and their mean stands for it.
    true = (np.interp(bands.index - 0.01, hours, slow) + np.interp(bands.index + 0.01, hours, slow)) / 2
    covered = (bands["lower"] < true) & (true < bands["upper"])
    print(events, table.iloc[:, 3:].round(1).to_string(), posteriors["seasonal"].convergence, sep="\n")
    print(f"{covered.sum()} of {len(covered)} knots covered\n{bands.loc[10:16].round(2)}")
    assert all(map(size.converged, posteriors.values()))
    assert table["converged"].all() or size.tiny
    assert covered.mean() >= size(0.85, 0.6)
    assert covered[13.0] or size.tiny
    wins, ties = table.index[0] == "seasonal", table.loc["plain", "d_loo"] <= table.loc["plain", "dse_loo"]
    assert (wins if lull else ties) or size.tiny


@pytest.mark.parametrize("model", [EXP2, bh.DrivenPoisson(bh.SpanBaseline())], ids=["hawkes", "driven"])
def test_fitted_forecasts_cover_80_percent(size, model):
    truth = PAPER if model is EXP2 else {"tau0": 3, "sigma": 0.15, "gamma": 1.5, "eps": 0.5}
    events = bh.simulate(model, truth, size(86400, 7200), seed=1)
    options = {"train": size(0.1, 0.3), "refits": 3, "origins": size(1000, 60), "paths": 100}
    found = bh.backtest(model.for_params(truth), events, 60, **options)
    print(f"\n{found}")
    assert found.scores.loc["model", "coverage"] == pytest.approx(0.8, abs=size(0.04, 0.18))


def test_posterior_forecasts_cover_80_percent(size):
    inside = []
    for seed in range(size(100, 10)):
        events = bh.simulate(EXP2, PAPER, 1860, seed=seed)
        post = bh.sample(EXP2, events.window(end=1800), seed=seed, draws=250, chains=2, retries=0, cores=1)
        counts, seen = bh.forecast(post, 60, paths=100, seed=seed).counts, len(events) - len(post.events)
        inside.append(0.1 < np.mean(counts < seen) + np.mean(counts == seen) / 2 < 0.9)
    print(f"\n{sum(inside)} of {len(inside)} covered")
    least, most = size((70, 90), (4, 10))
    assert least <= sum(inside) <= most


def test_xrp(size, shared_data):
    events = size.record(shared_data / "records/XRP_ETH-trades.parquet", by="side")
    print(f"\n{bh.backtest(hawkes('exp3'), events, 60)}")
    post = bh.sample(hawkes("exp2", types=True), events, seed=1, cores=1, **size.budget)
    print(
        post.convergence,
        post.convergence.runs,
        post.params["tau"],
        bh.criticality(post),
        bh.excitation(post),
        bh.type_tests(post),
        sep="\n",
    )
    assert size.converged(post)


def test_a_day_of_btc_samples_by_side_in_under_2_gb(size, shared_data):
    record = shared_data / "records" / size("BTCUSDT-2025-09-21.csv.gz", "XRP_ETH-trades.parquet")
    command = ["fit", record, "--by", "side", "--kernel", "exp2"]
    # Memory does not depend on the number of draws, which are small beside the events.
    command += ["--draws", "50", "--chains", "2", "--retries", "0"]
    command += size([], ["--baseline", "constant"])
    measured = [sys.executable, "-c", MEASURE, sys.executable, "-m", "bayeshawkes", *command]
    done = subprocess.run(measured, capture_output=True, text=True, check=True)
    status, kilobytes = map(int, done.stdout.split()[-2:])
    peak = kilobytes / 1e6
    print(f"\n{done.stdout}{done.stderr}peak {peak:.2f} GB")
    assert status in (0, 3)
    assert peak < 2
