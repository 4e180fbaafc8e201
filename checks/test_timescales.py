"""On whole days with the timescales of the paper's Table 3, three exponentials find how many there are."""

import pytest
from support import hawkes

import bayeshawkes as bh

TRUTHS = {
    2: {"mu": 0.04, "branching": [0.37, 0.42], "tau": [0.16, 21.9]},
    3: {"mu": 0.04, "branching": [0.37, 0.30, 0.16], "tau": [0.15, 9.3, 161.0]},
}


@pytest.mark.parametrize("count", TRUTHS)
def test_the_most_probable_number_is_the_true_one(size, count):
    found = []
    for seed in range(100, size(110, 101)):
        events = bh.simulate(hawkes(f"exp{count}"), TRUTHS[count], size(86400, 7000), seed=seed)
        post = bh.sample(hawkes("exp3"), events, seed=seed, **size.budget)
        timescales = bh.sloppiness(post).timescales
        assert timescales.sum() == pytest.approx(1)
        found.append(timescales.idxmax())
        print(f"\n{count} timescales, seed {seed}: P(true) {timescales[count]:.2f}; {post.convergence}", flush=True)
    # Two hours tell the fast timescale from the rest, but not the slow ones from each other.
    assert min(found) >= 2 or not size.tiny
    assert found.count(count) >= 9 or size.tiny
