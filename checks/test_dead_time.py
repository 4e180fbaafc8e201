"""Merged fills and equal stamps, on simulated markets and on real records."""

import numpy as np
import pandas as pd
import pytest

import bayeshawkes as bh
from bayeshawkes.model.names import models_named

DAY = 23_400


def market(size, fast, sides, seed):
    """A day on a clock of 1 ms. Sides are absent, or drawn at random, or kept by nine in ten quick children."""
    model, rng = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline(), types=True), np.random.default_rng(seed)
    own = 0.9 if sides == "kept" else 0.5
    branching = np.stack([0.39 * np.array([[own, 1 - own], [1 - own, own]]), np.full((2, 2), 0.33 / 2)], -1)
    params = {"mu": [0.11, 0.11], "branching": branching, "tau": [fast, 2.0]}
    true = bh.simulate(model, params, size(DAY, 3000), seed=rng)
    rows = pd.DataFrame({"time": pd.to_datetime((true.times * 1000).astype(int), unit="ms")})
    return bh.read_events(rows if sides == "none" else rows.assign(side=np.array(["buy", "sell"])[true.types]))


@pytest.mark.parametrize("sides", ["none", "random", "kept"])
@pytest.mark.parametrize("ticks", [2, 3, 5])
@pytest.mark.tiny("3-none", "3-kept")
def test_the_true_kernel_wins_on_merged_fills(size, ticks, sides):
    events = market(size, ticks / 1000, sides, seed=100 + ticks)
    models = models_named("exp1,exp2,exp3,pl15,hbb15", bh.ConstantBaseline())
    fits = {name: bh.fit_mle(model, events, cores=1) for name, model in models.items()}
    true = fits.pop("exp2")
    p, fast = bh.residual_tests(true).loc["ks", "p_value"], true.params["tau"][0] * 1000
    behind = {name: round(fit.aic - true.aic, 1) for name, fit in fits.items()}
    print(f"\n{ticks} ticks, sides {sides}: tau {fast:.2f} ms, n {true.params['n']:.3f}, KS p {p:.2f}, AIC {behind}")
    # On a short record, a spare term may lead by chance.
    assert min(behind.values()) > size(0, -10)
    assert p > size(0.01, 1e-4)
    assert fast == pytest.approx(ticks, rel=size(0.15, 0.3))


@pytest.mark.parametrize("day", ["07", "08", "09", "10", "11"])
@pytest.mark.tiny("07")
def test_whole_ibm_days(size, shared_data, day):
    events = size.record(shared_data / "records/ibm-2013-10" / f"201310{day}_trade.zip", hours="09:30-16:00")
    fit = bh.fit_mle(bh.Hawkes(bh.ExponentialSum(5)), events, cores=1)
    distance = bh.residual_tests(fit).loc["ks", "statistic"]
    print(f"\n{day} October: {len(events):,} events, KS {distance:.4f}, n {fit.params['n']:.2f}")
    assert distance < size(0.017, 0.05)


def test_equal_stamps_in_an_order_book_invent_no_term(size, shared_data):
    events = size.record(shared_data / "records/AMZN_2012-06-21_message.csv.gz", by="2")
    for name, model in models_named(size("exp2,exp3,exp4", "exp2"), bh.ConstantBaseline(), types=True).items():
        fit = bh.fit_mle(model, events, cores=1)
        print(f"\n{name}: AIC {fit.aic:,.0f}, n {fit.params['n']:.3f}, tau {fit.params['tau']}")
        assert fit.params["tau"].min() > 1000 * events.resolution


@pytest.mark.parametrize("sides", ["random", "kept"])
@pytest.mark.parametrize("ticks", [2, 5])
@pytest.mark.tiny("5-kept")
def test_the_true_kernel_wins_by_side(size, ticks, sides):
    events, models = market(size, ticks / 1000, sides, seed=200 + ticks), size("exp2,exp3,hbb15", "exp2,exp3")
    true, *others = (
        bh.fit_mle(x, events, cores=1) for x in models_named(models, bh.ConstantBaseline(), types=True).values()
    )
    p, fast = bh.residual_tests(true).loc["ks", "p_value"], true.params["tau"][0] * 1000
    behind = [round(fit.aic - true.aic, 1) for fit in others]
    print(f"\n{ticks} ticks, by side, {sides}: tau {fast:.2f} ms, n {true.params['n']:.3f}, KS p {p:.2f}, AIC {behind}")
    assert min(behind) > size(0, -10)
    assert p > size(0.01, 1e-4)
    assert fast == pytest.approx(ticks, rel=size(0.15, 0.3))
