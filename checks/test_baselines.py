"""What the default baseline does to `n`: on days with no excitation, and on days with slow excitation."""

import numpy as np
import pytest
from support import hawkes, poisson_day

import bayeshawkes as bh


@pytest.mark.parametrize("kernel", ["exp2", "pl15"])
@pytest.mark.parametrize("count", [5000, 20_000])
def test_u_shaped_poisson_days(count, kernel):
    n = np.array([bh.fit_mle(hawkes(kernel), poisson_day(count, seed)).params["n"] for seed in range(100, 130)])
    print(
        f"\n{count} events, {kernel}: median {np.median(n):.3f}, {np.sum(n < 0.05)} of 30 under 0.05, max {n.max():.2f}"
    )
    assert np.median(n) < 0.01
    assert np.mean(n < 0.05) >= 0.9


def test_slow_excitation_is_partly_credited_to_the_baseline():
    found = {}
    for tau in (10, 30, 100, 200, 300):
        days = [bh.simulate(hawkes("exp1"), {"mu": 0.06, "n": 0.7, "tau": tau}, 23400, seed=seed) for seed in range(20)]
        found[tau] = round(float(np.median([bh.fit_mle(hawkes("exp1"), day).params["n"] for day in days])), 2)
    print(f"\nMedian n by tau, where the truth is 0.7: {found}")
    assert found[10] == pytest.approx(0.7, abs=0.03)
