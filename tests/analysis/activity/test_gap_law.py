import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special

import bayeshawkes as bh
from bayeshawkes.analysis.activity.gap_law import gap_density, gap_survival
from bayeshawkes.analysis.activity.gaps import fit_tau0


def renewal(count, tau0, seed, lam=2.7, m=2.0):
    """Times with independent gaps from Eq. 4."""
    rng = np.random.default_rng(seed)
    return np.cumsum(tau0 * rng.gamma((lam - 1) / m, size=count) ** (1 / m) * rng.exponential(size=count))


def test_known_values():
    assert gap_density([0, 0.1, 1]) == pytest.approx([2.288705, 1.407165, 0.281807], abs=1e-6)
    assert integrate.quad(gap_survival, 0, np.inf)[0] == pytest.approx(0.801047, abs=1e-6)
    assert gap_density([[5.0]], 5) == pytest.approx(np.array([[0.281807 / 5]]), abs=1e-6)
    assert gap_survival([0, 1e200, np.inf]) == pytest.approx([1, 0, 0])


@settings(deadline=None, derandomize=True)
@given(st.floats(-30, 4), st.floats(1.1, 12))
def test_bessel_functions_when_m_is_1(power, lam):
    u = 10.0**power
    for law, s in {gap_density: lam - 2, gap_survival: lam - 1}.items():
        exact = 2 * u ** (s / 2) * special.kv(s, 2 * np.sqrt(u)) / special.gamma(lam - 1)
        assert law(u, lam=lam, m=1) == pytest.approx(exact, rel=1e-9, abs=0)


@pytest.mark.parametrize("tick", [3.0, 0.2, 1e-4, 1e-6])
@pytest.mark.parametrize("m", [0.7, 2, 5])
def test_rounded_stamps_average_the_survival_over_a_tick(tick, m):
    for ticks in (1, 2, 7):
        exact = integrate.quad(lambda gap: gap_survival(gap, m=m), (ticks - 1) * tick, ticks * tick)[0] / tick
        assert gap_survival(ticks * tick, m=m, resolution=tick) == pytest.approx(exact, rel=1e-7)


@pytest.mark.parametrize(("tick", "ties"), [(1, "spread"), (1, "merge"), (10, "spread"), (1e-3, "auto")])
def test_tau0_survives_the_clock(tick, ties):
    stamps = np.floor(renewal(60_000, 2.0, seed=1) / tick) * tick
    found = fit_tau0(bh.read_events(stamps, ties=ties, resolution=tick, unit="s", max_gap=np.inf))
    assert found.value == pytest.approx(2.0, abs=3 * found.error)
    assert found.error < 0.02


def test_the_error_is_the_scatter():
    fits = [fit_tau0(bh.Events(renewal(2000, 3.0, seed, 3.5, 1.0)), lam=3.5, m=1) for seed in range(40)]
    assert 0.7 < np.sqrt(np.mean([((fit.value - 3) / fit.error) ** 2 for fit in fits])) < 1.3


def test_closures_are_not_gaps():
    day = renewal(5000, 2.0, seed=2)
    twice = bh.Events(np.r_[day, day + 1e6], segments=[[-9, -8], [0, day[-1]], [1e6, 1e6 + day[-1]], [2e6, 3e6]])
    assert fit_tau0(twice).value == pytest.approx(fit_tau0(bh.Events(day)).value, rel=1e-4)


def test_one_tick_has_no_tau0():
    found = fit_tau0(bh.Events(np.linspace(0.1, 0.9, 100), resolution=1))
    assert np.isnan(found.value)
    assert "clock" in found.note


@pytest.mark.parametrize("bad", [{"gaps": -1}, {"gaps": np.nan}, {"tau0": 0}, {"lam": 1}, {"m": 0}, {"resolution": -1}])
def test_bad_input_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        gap_survival(**{"gaps": 1.0} | bad)
