"""The default baseline on markets whose branching ratio is known, and on real hours.

Constants were tuned on seeds below 120. An interval holds the truth if that is within 0.03 of it: where drift and slow
excitation trade off, the truth lies at the very end of the ridge.
"""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from markets import DAY, HOUR, MARKETS, cascade, u_shape

import bayeshawkes as bh
from bayeshawkes.analysis.answer import answer as combined

SEEDS, SLACK, LEAST_HELD = range(120, 140), 0.03, 14
# A short chain blurs an interval's ends, which does not help it. `test_the_default_converges` has the whole budget.
SHORT = {"draws": 300, "chains": 1, "retries": 0, "seed": 0}
SMALL_STUDY = {"kernels": "exp1,exp2", "workers": 1}
BY_SIDE = ["opening hour, by side", "drifting day, by side"]
FEW = ["forty records"]
"""The markets of a tiny run, beside one by side."""
METHODS = ["answer", "exp3", "MLE of exp3"]


def record(name, seed):
    market = MARKETS[name.removesuffix(", by side")]
    return market, market.by_side(seed) if name in BY_SIDE else market.events(seed)


@cache
def measured(size, name):
    """For each method, the seeds in which it holds the truth, and its median interval."""
    found = []
    for seed in size(SEEDS, SEEDS[:1]):
        market, events = record(name, seed)
        kernels = size("exp1,exp2,exp3", "exp3") + ",pl15" * (name not in BY_SIDE)
        fits = bh.analyze(events, kernels, types=name in BY_SIDE, method="mle", progress=False)
        posts = {
            x: bh.sample(fits.results[x].model, events, **SHORT | size.budget) for x in {"exp3", *fits.answer.model}
        }
        post, answer = posts["exp3"], combined(posts)
        found.append(
            [(answer.lower, answer.upper), *(x.summary().loc["n", ["lower", "upper"]] for x in (post, post.mle))]
        )
    lower, upper = np.array(found, float).T
    held = ((lower - SLACK <= market.n) & (market.n <= upper + SLACK)).sum(1)
    medians = {"lower": np.median(lower, 1), "upper": np.median(upper, 1), "width": np.median(upper - lower, 1)}
    table = pd.DataFrame({"held": held} | medians, METHODS)
    cells = [f"{x.held}; {x.lower:.2f}-{x.upper:.2f}; {x.width:.3f}" for x in table.itertuples()]
    print(f"\n| {name} | {market.n:.2f} | {market.width} | {' | '.join(cells)} |", flush=True)
    return market, table


@pytest.mark.parametrize("name", [*MARKETS, *BY_SIDE])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.tiny(*(f"{method}-{name}" for method in METHODS for name in [*FEW, BY_SIDE[0]]))
def test_the_interval_holds_the_truth_within_its_width(size, name, method):
    market, table = measured(size, name)
    assert table.loc[method, "lower"] - 0.2 < market.n < table.loc[method, "upper"] + 0.2 or not size.tiny
    assert table.loc[method, "held"] >= LEAST_HELD or size.tiny
    assert table.loc[method, "width"] <= size(1, 2) * market.width


def test_the_intervals_hold_the_truth_in_85_percent_of_all_runs(size):
    held = sum(measured(size, name)[1]["held"] for name in size(MARKETS, FEW))
    assert (held >= size(0.85 * len(SEEDS) * len(MARKETS), 1)).all()


@pytest.mark.parametrize("name", [*MARKETS, *BY_SIDE])
@pytest.mark.tiny("opening hour")
def test_the_default_converges(size, name):
    events = record(name, SEEDS[0])[1]
    analysis = bh.analyze(events, types=name in BY_SIDE, alternatives=False, progress=False, **size.budget)
    runs = {key: x.convergence.runs for key, x in analysis.results.items() if isinstance(x, bh.Posterior)}
    print(f"\n{name}: {analysis.answer.sentences[0]} Runs: {runs}", flush=True)
    assert runs
    assert all(size.converged(analysis.results[key]) for key in runs)
    assert analysis.converged or size.tiny


@pytest.mark.parametrize("family", ["driven", "hawkes"])
def test_the_true_family_comes_first(size, family):
    length, seeds = size((DAY, SEEDS[:10]), (HOUR, SEEDS[:1]))

    def events(seed):
        if family == "hawkes":
            return bh.Events(
                cascade(np.random.default_rng(seed), u_shape, length, [(0.37, 0.15), (0.42, 21)], 0.2), 0, length
            )
        model = bh.DrivenPoisson(bh.PiecewiseLinearBaseline(spacing=length / 12))
        params = {"tau0": 5.0, "sigma": 0.03, "gamma": 0.64, "eps": 0.25, "factor": u_shape(np.arange(13.0), None)}
        return bh.simulate(model, params, length, seed=seed)

    winners = [bh.analyze(events(x), method="mle", alternatives=False, progress=False).best for x in seeds]
    print(f"\n{family}: {winners}")
    right = sum((name == "driven") == (family == "driven") for name in winners)
    # An hour shows a fast kernel, but not always a drift.
    assert right >= size(8, family == "hawkes")
    assert all(re.fullmatch(r"driven|exp\d+|pl15", name) for name in winners)


@pytest.fixture(scope="module")
def ibm(size, shared_data):
    path = shared_data / "records/ibm-2013-10" / size("", "20131007_trade.zip")
    return bh.read_events(path, tz="America/New_York", hours="09:30-16:00")


def test_the_hourly_profile_is_flat_where_n_is(size, ibm):
    """Twenty days, whose baseline has the shape of IBM's rate in five-minute bins."""
    since_open = ibm.times - ibm.segments[np.searchsorted(ibm.segments[:, 1], ibm.times), 0]
    counts, edges = np.histogram(since_open, 78, (0, DAY))
    rng, opens = np.random.default_rng(SEEDS[0]), 24 * HOUR * np.arange(size(20, 1)) + 9.5 * HOUR

    def shape(t, rng):
        return np.interp(t, edges[:-1] + 150, counts / counts.mean())

    times = np.concatenate([x + cascade(rng, shape, DAY, [(0.4, 0.05), (0.32, 3.0)]) for x in opens])
    events = bh.Events(times, segments=np.column_stack([opens, opens + DAY]), origin=pd.Timestamp("2024-01-01"))
    study = bh.study(events, progress=False, **size({}, SMALL_STUDY))
    print(f"\n{study.best}: {study.profile()['n'].round(3).to_dict()} {study.varies}")
    assert np.ptp(study.profile()["n"]) < size(0.05, 0.25)
    assert study.profile()["n"].mean() == pytest.approx(0.72, abs=size(0.03, 0.1))


def test_ibms_closing_hour_is_like_the_rest(size, ibm):
    study = bh.study(ibm, progress=False, **size({}, SMALL_STUDY))
    print(f"\n{study.best}: {study.profile()['n'].round(3).to_dict()} {study.varies}")
    assert study.profile().loc[15, "n"] < size(0.82, 1)
