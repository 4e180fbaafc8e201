import numpy as np
import pytest
from scipy import stats
from support import hawkes, poisson_day

import bayeshawkes as bh
from bayeshawkes.analysis.sloppiness import effective_timescales


def test_posterior_and_curvature_agree_where_the_data_is_strong(posterior):
    found = bh.sloppiness(posterior)
    np.testing.assert_allclose(found.directions["eigenvalue"], found.curvature["eigenvalue"], rtol=0.25)
    assert found.directions.iloc[-1, 2:].abs().idxmax() in ("tau[1]", "mu")
    assert not found.contraction["at_prior"].any()
    assert found.timescales[2] > 0.95
    assert "timescales is 2" in str(found)


def test_bands_hold_the_true_kernel_and_the_mass_adds_to_n(posterior):
    found, tau, branching = bh.sloppiness(posterior), np.array([0.15, 21]), np.array([0.37, 0.42])
    kernel = found.kernel.loc[:100]
    decays = np.exp(-kernel.index.to_numpy()[:, None] / tau)
    for prefix, truth in {"": decays @ (branching / tau), "integral_": (1 - decays) @ branching}.items():
        assert np.all(np.abs(kernel[f"{prefix}median"] - truth) < kernel[f"{prefix}upper"] - kernel[f"{prefix}lower"])
    assert found.mass["mean"].sum() == pytest.approx(posterior.params["n"], abs=0.01)
    assert found.mass["mean"].loc[0.08:0.3].sum() == pytest.approx(0.37, abs=0.05)


@pytest.mark.parametrize(
    ("branching", "tau", "count"),
    [
        ([0.37, 0.30, 0.16], [0.15, 9.3, 161], 3),
        ([0.37, 0.20, 0.22], [0.15, 15, 30], 2),
        ([1e-4, 0.37, 0.42], [1e-3, 0.15, 21], 2),
        ([0.37, 0.42, 0.02], [0.15, 21, 5000], 2),
        ([0.02, 0.37, 0.42], [1e-3, 0.15, 21], 3),
    ],
    ids=["distinct", "neighbours", "empty", "too slow to tell", "small but sure"],
)
def test_the_rule_for_counting_timescales(branching, tau, count):
    assert effective_timescales(np.array([branching]), np.array([tau]), 15_000, 86400).tolist() == [count]


def test_criticality(posterior):
    found = bh.criticality(posterior)
    assert found.probability == 0
    assert found.prior_probability == pytest.approx(stats.gamma(0.5, scale=2).sf(1), abs=0.01)
    np.testing.assert_allclose(found.n_window, found.n)


def test_a_long_power_law_acts_partly_beyond_the_window(posterior):
    post = bh.sample(hawkes("pl30"), posterior.events.window(0, 1500), seed=1)
    found, params = bh.criticality(post), {name: value[0] for name, value in post.draws().items()}
    # One event and no baseline: the compensator is the kernel's integral.
    assert found.n_window[0] == pytest.approx(
        bh.compensator(post.model, bh.Events([0], 0, 1500), params | {"mu": 0}, 1500)
    )
    assert "within the window" in str(found)
    assert bh.sloppiness(post).timescales.empty


def test_n_falls_as_the_knots_follow_the_daily_cycle():
    table = bh.knot_sensitivity(hawkes("exp1"), poisson_day(5000, 21))
    assert table.loc[np.inf, "n"] > 0.7
    assert table.loc[1800, "n"] < 0.05


def test_prior_sensitivity_finds_a_prior_that_fights_the_data(posterior):
    tight = hawkes("exp2", priors={"n": bh.Prior("Gamma", alpha=400, beta=800)})
    assert bh.prior_sensitivity(posterior).loc["n", "prior"] < 0.05
    assert bh.prior_sensitivity(bh.sample(tight, posterior.events, seed=1)).loc["n", "prior"] > 0.05
