"""Factors' intervals cover their truth, with or without an effect; and what factors gain on real records."""

import numpy as np
import pandas as pd
import pytest
from factor_support import PLAIN, case, frame

import bayeshawkes as bh


def scaled(model, events, truth):
    """The truth as a fit reports it, with each table at a mean of 1."""
    process = model.bind(events)
    params = process.report(process.space.values(process.space.locate(process.values(truth))))
    return {table.name: params[table.name] for table in process.tables}


@pytest.mark.tiny("sample-True")
@pytest.mark.parametrize("effect", [True, False])
@pytest.mark.parametrize("method", ["mle", "sample"])
def test_the_intervals_cover(method, effect, size):
    (model, truth), covered = case(PLAIN, False), []
    if not effect:
        truth |= {name: 0 * x + name.endswith("_factor") for name, x in truth.items() if "_" in name}
    for seed in range(100, 100 + size(100 if method == "mle" else 8, 1)):
        events = bh.simulate(model, truth, like=frame(size(3000, 600), seed), seed=seed)
        result = bh.fit_mle(model, events) if method == "mle" else bh.sample(model, events, seed=seed, **size.budget)
        assert method == "mle" or size.converged(result)
        summary = result.summary()
        ends = {name: summary[summary.index.str.startswith(name)] for name in scaled(model, events, truth)}
        covered.append(
            {
                name: np.mean((ends[name]["lower"] <= x) & (x <= ends[name]["upper"]))
                for name, x in scaled(model, events, truth).items()
            }
        )
    print(method, effect, (rates := pd.DataFrame(covered).mean()).round(2).to_dict(), f"all {rates.mean():.2f}")
    assert (rates.mean() > 0.84 and rates.min() > 0.7) or size.tiny
    assert bh.residual_tests(result)["p_value"].min() > 1e-4
    assert np.isfinite(bh.loo(result).elpd) if method == "sample" else np.isfinite(result.aic)


@pytest.mark.tiny("AMZN_2012-06-21_message.csv.gz")
@pytest.mark.parametrize("name", ["XRP_ETH-trades.parquet", "AMZN_2012-06-21_message.csv.gz"])
def test_a_gap_factor_passes_the_tests(name, shared_data, size):
    model = bh.Hawkes(bh.ExponentialSum(4), bh.ConstantBaseline(), factors=[bh.GapFactor()])
    tests = bh.residual_tests(bh.fit_mle(model, size.record(shared_data / "records" / name)))
    print(name, tests, sep="\n")
    assert tests["p_value"].min() > 0.01 or size.tiny


def test_states_predict_the_last_third_of_amzn(shared_data, size):
    events = size.record(shared_data / "records/AMZN_2012-06-21_message.csv.gz", book="orders")
    cut, scores = events.start + events.duration * 2 / 3, []
    for factors in ([], [bh.StateFactor("spread"), bh.StateFactor("imbalance")]):
        fit = bh.fit_mle(
            bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline(), types=True, factors=factors), events.window(end=cut)
        )
        scores.append(bh.loglik(fit.resolved, later := events.window(cut), fit.params) / len(later))
    print("nats per event, without and with the states:", scores)
    assert scores[1] > scores[0] or size.tiny
