"""Simulation-based calibration: the truth's rank among the draws is uniform, and so are p-values at a draw."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import hawkes

import bayeshawkes as bh
from bayeshawkes.analysis.priors import draw_prior
from bayeshawkes.inference.results import rows

SETS, KEPT, DURATION, EVENTS = 200, 99, 300.0, range(100, 601)
# Frozen, so that the prior does not depend on the events that it is checked on.
SCALES = bh.Scales(rate=0.8, shortest=1e-3, fast=0.02, slow=30.0, longest=DURATION, window=DURATION)


@pytest.mark.parametrize("kernel", ["exp1", "exp2", "exp3", "pl15"])
def test_ranks_and_p_values_are_uniform(size, kernel):
    model, rng = hawkes(kernel, bh.ConstantBaseline(), scales=SCALES), np.random.default_rng(1)
    sets = size(SETS, 5)
    prior = draw_prior(model.bind(bh.Events([], 0, DURATION)), 20 * SETS, rng)
    ranks, p_values, failed = [], [], 0
    for truth in (dict(zip(prior, values, strict=True)) for values in zip(*prior.values(), strict=True)):
        times = model.simulate(truth, bh.Events([], 0, DURATION), rng, EVENTS.stop).times
        if len(times) not in EVENTS:
            continue
        post = bh.sample(model, bh.Events(times, 0, DURATION), seed=len(ranks), cores=1, **size.budget)
        draws, failed = post.draws(KEPT), failed + (not post.converged)
        ranks.append({name: np.sum(rows(draws, 1)[name] < value) for name, value in rows(truth).items()})
        # A posterior that did not converge adds a column of warnings.
        p_values.append(bh.residual_pvalues(post, draws=1).select_dtypes("number").iloc[0])
        if len(ranks) == sets:
            break
    assert len(ranks) == sets
    uniform = (pd.DataFrame(ranks) + rng.random((sets, 1))) / (KEPT + 1)
    table = pd.concat([uniform, pd.DataFrame(p_values).reset_index(drop=True)], axis=1)
    verdicts = table.apply(lambda column: stats.kstest(column, "uniform").pvalue)
    print(f"\n{kernel}: {failed} of {sets} did not converge; p of uniformity: {verdicts.round(3).to_dict()}")
    assert ((table >= 0) & (table <= 1)).all(axis=None)
    assert verdicts.min() > size(0.05, 1e-4) / len(verdicts)
