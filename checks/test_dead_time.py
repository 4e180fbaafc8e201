"""Merged fills and equal stamps, on simulated markets and on real records."""

import numpy as np
import pandas as pd
import pytest

import bayeshawkes as bh
from bayeshawkes.model.names import models_named

DAY = 23_400


def market(fast, sides, seed):
    """A day on a clock of 1 ms. Sides are absent, or drawn at random, or kept by nine in ten quick children."""
    model, rng = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline(), types=True), np.random.default_rng(seed)
    own = 0.9 if sides == "kept" else 0.5
    branching = np.stack([0.39 * np.array([[own, 1 - own], [1 - own, own]]), np.full((2, 2), 0.33 / 2)], -1)
    true = bh.simulate(model, {"mu": [0.11, 0.11], "branching": branching, "tau": [fast, 2.0]}, DAY, seed=rng)
    rows = pd.DataFrame({"time": pd.to_datetime((true.times * 1000).astype(int), unit="ms")})
    return bh.read_events(rows if sides == "none" else rows.assign(side=np.array(["buy", "sell"])[true.types]))


@pytest.mark.parametrize("sides", ["none", "random", "kept"])
@pytest.mark.parametrize("ticks", [2, 3, 5])
def test_the_true_kernel_wins_on_merged_fills(ticks, sides):
    events = market(ticks / 1000, sides, seed=100 + ticks)
    models = models_named("exp1,exp2,exp3,pl15,hbb15", bh.ConstantBaseline())
    fits = {name: bh.fit_mle(model, events, cores=1) for name, model in models.items()}
    true = fits.pop("exp2")
    p, fast = bh.residual_tests(true).loc["ks", "p_value"], true.params["tau"][0] * 1000
    behind = {name: round(fit.aic - true.aic, 1) for name, fit in fits.items()}
    print(f"\n{ticks} ticks, sides {sides}: tau {fast:.2f} ms, n {true.params['n']:.3f}, KS p {p:.2f}, AIC {behind}")
    assert min(behind.values()) > 0
    assert p > 0.01
    assert fast == pytest.approx(ticks, rel=0.15)


@pytest.mark.parametrize("day", ["07", "08", "09", "10", "11"])
def test_whole_ibm_days(shared_data, day):
    events = bh.read_events(shared_data / "records/ibm-2013-10" / f"201310{day}_trade.zip", hours="09:30-16:00")
    fit = bh.fit_mle(bh.Hawkes(bh.ExponentialSum(5)), events, cores=1)
    distance = bh.residual_tests(fit).loc["ks", "statistic"]
    print(f"\n{day} October: {len(events):,} events, KS {distance:.4f}, n {fit.params['n']:.2f}")
    assert distance < 0.017


def test_equal_stamps_in_an_order_book_invent_no_term(shared_data):
    events = bh.read_events(shared_data / "records/AMZN_2012-06-21_message.csv.gz", by="2")
    for name, model in models_named("exp2,exp3,exp4", bh.ConstantBaseline(), types=True).items():
        fit = bh.fit_mle(model, events, cores=1)
        print(f"\n{name}: AIC {fit.aic:,.0f}, n {fit.params['n']:.3f}, tau {fit.params['tau']}")
        assert fit.params["tau"].min() > 1000 * events.resolution


@pytest.mark.parametrize("sides", ["random", "kept"])
@pytest.mark.parametrize("ticks", [2, 5])
def test_the_true_kernel_wins_by_side(ticks, sides):
    events, models = market(ticks / 1000, sides, seed=200 + ticks), "exp2,exp3,hbb15"
    true, *others = (
        bh.fit_mle(x, events, cores=1) for x in models_named(models, bh.ConstantBaseline(), types=True).values()
    )
    p, fast = bh.residual_tests(true).loc["ks", "p_value"], true.params["tau"][0] * 1000
    behind = [round(fit.aic - true.aic, 1) for fit in others]
    print(f"\n{ticks} ticks, by side, {sides}: tau {fast:.2f} ms, n {true.params['n']:.3f}, KS p {p:.2f}, AIC {behind}")
    assert min(behind) > 0
    assert p > 0.01
    assert fast == pytest.approx(ticks, rel=0.15)
