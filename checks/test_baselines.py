"""What the default baseline does to `n`: on days with no excitation, and on days with slow excitation."""

import numpy as np
import pytest
from support import hawkes, poisson_day

import bayeshawkes as bh


@pytest.mark.parametrize("kernel", ["exp2", "pl15"])
@pytest.mark.parametrize("count", [5000, 20_000])
@pytest.mark.tiny("5000-exp2", "5000-pl15")
def test_u_shaped_poisson_days(size, count, kernel):
    seeds = range(100, size(130, 103))
    n = np.array([bh.fit_mle(hawkes(kernel), poisson_day(count, seed)).params["n"] for seed in seeds])
    print(
        f"\n{count} events, {kernel}: median {np.median(n):.3f}, "
        f"{np.sum(n < 0.05)} of {len(n)} under 0.05, max {n.max():.2f}"
    )
    assert np.median(n) < size(0.01, 0.15)
    assert np.mean(n < 0.05) >= 0.9 or size.tiny


def test_slow_excitation_is_partly_credited_to_the_baseline(size):
    found, seeds = {}, range(size(20, 3))
    for tau in (10, 30, 100, 200, 300):
        days = [bh.simulate(hawkes("exp1"), {"mu": 0.06, "n": 0.7, "tau": tau}, 23400, seed=seed) for seed in seeds]
        found[tau] = round(float(np.median([bh.fit_mle(hawkes("exp1"), day).params["n"] for day in days])), 2)
    print(f"\nMedian n by tau, where the truth is 0.7: {found}")
    assert found[10] == pytest.approx(0.7, abs=size(0.03, 0.1))
