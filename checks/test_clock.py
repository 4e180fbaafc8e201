"""With 0.1 s slices and a true timescale of 0.05 s, the default posterior is unbiased and covers the truth."""

import numpy as np
import pytest
from support import EXP2, PAPER, sliced

import bayeshawkes as bh


def test_bias_and_coverage(size):
    found = []
    for seed in range(100, size(160, 102)):
        events = sliced(bh.simulate(EXP2, PAPER | {"tau": [0.05, 21]}, 3600, seed=seed), 0.1, seed)
        post = bh.sample(EXP2, events, seed=seed, **size.budget)
        assert size.converged(post)
        found.append([x.summary().loc["tau[0]", ["lower", "median", "upper"]] for x in (post, post.spread)])
    lower, median, upper = np.array(found, dtype=float).T / 0.05
    bias, coverage = median.mean(axis=1) - 1, np.mean((lower < 1) & (upper > 1), axis=1)
    print(f"\nSampled positions, then one spreading: bias {bias.round(3)}, coverage {coverage.round(2)}")
    assert abs(bias[0]) < size(0.05, 0.25)
    assert bias[0] < bias[1]
    assert 0.82 <= coverage[0] <= 0.98 or size.tiny


@pytest.mark.parametrize("kernel", ["exp2", "exp3"])
@pytest.mark.parametrize(
    ("name", "options"),
    [("mtgox_2013-04-20.csv", {}), ("ibm_1999-12.csv.gz", {"start": "1999-12-07 09:30", "end": "1999-12-07 16:00"})],
    ids=["mtgox", "ibm"],
)
@pytest.mark.tiny("mtgox-exp2", "ibm-exp2")
def test_real_tied_records_converge(size, shared_data, name, options, kernel):
    events = size.record(shared_data / "records" / name, **options)
    post = bh.sample(
        bh.Hawkes(bh.kernel_named(kernel), bh.SpanBaseline()), events, seed=1, positions=True, **size.budget
    )
    print(f"\n{post}")
    assert size.converged(post)
