import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from bayeshawkes.model.driven.law import Diffusion
from bayeshawkes.model.driven.paths import SCHEMES, draw_path, driven_path

# Quick to mix, so that a short run sees the whole stationary law.
BRISK = {"tau0": 2.0, "sigma": 0.16, "gamma": 1.5, "eps": 0.6}


def moment(params, m, power):
    """Of tau, under the stationary law in time, by quadrature."""
    tau0, gamma, eps = params["tau0"], params["gamma"], params["eps"]

    def integral(power):
        return integrate.quad(
            lambda t: (eps + t) ** 2 * t ** (2 * gamma - 1 + power) * np.exp(-((t / tau0) ** m)), 0, 200
        )

    return integral(power)[0] / integral(0)[0]


def test_the_papers_mean_rate():
    assert Diffusion.of({"tau0": 5}).mean_rate * 5 == pytest.approx(1.09817, abs=1e-5)


@pytest.mark.parametrize("m", [1.0, 2.0, 3.5])
def test_the_start_follows_the_stationary_law(m):
    diffusion, rng = Diffusion.of(BRISK, m), np.random.default_rng(0)
    assert diffusion.mean_rate == pytest.approx(moment(BRISK, m, -1), rel=1e-7)
    for at_event, mean in {False: moment(BRISK, m, 1), True: 1 / diffusion.mean_rate}.items():
        assert stats.ttest_1samp([diffusion.draw(rng, at_event) for _ in range(3000)], mean).pvalue > 1e-3


@pytest.mark.parametrize("m", [2.0, 3.0])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_keeps_the_stationary_law(scheme, m):
    path = driven_path(BRISK, 1e6, m=m, scheme=scheme, kappa=0.04, seed=1)
    assert len(path.events) / 1e6 == pytest.approx(moment(BRISK, m, -1), rel=0.03)
    assert np.mean(path.rates**-2) == pytest.approx(moment(BRISK, m, 1) / moment(BRISK, m, -1), rel=0.06)
    np.testing.assert_allclose(np.cumsum(path.gaps), path.events.times, rtol=1e-12)


@pytest.mark.parametrize("m", [2.0, 1.5])
@pytest.mark.parametrize("scheme", ["positive", "exponential", "fixed", "milstein"])
def test_the_steps_are_the_printed_ones(scheme, m):
    path = driven_path(BRISK, 600, m=m, scheme=scheme, rate=0.8, seed=4)
    rng, y, sigma, gamma, eps = np.random.default_rng(4), 0.625, 0.08, 1.5, 0.3
    for gap, rate in zip(path.gaps, path.rates, strict=True):
        wait, xi = rng.standard_exponential(), rng.standard_normal()
        assert (gap, rate) == pytest.approx((2 * y * wait, 0.5 / y), rel=1e-7)
        h, c = y if scheme == "fixed" else y * wait, sigma / (eps + y)
        if scheme == "positive":
            y *= np.exp(c**2 * (gamma - 0.5 - m / 2 * y**m) * wait + c * np.sqrt(wait) * xi)
        else:
            extra = sigma**2 * (eps - y) * h * (xi**2 - 1) / (4 * (eps + y) ** 3) * (scheme == "milstein")
            y = abs(y + c**2 * (gamma - m / 2 * y**m) * h + c * np.sqrt(y * h) * xi + extra)
    assert path.final_rate == pytest.approx(0.5 / y, rel=1e-7)


def test_the_variable_step_diffuses_at_the_speed_of_eq_10():
    def roughness(scheme):
        return np.var(np.diff(np.log(driven_path(BRISK, 4e5, scheme=scheme, seed=2).rates[::10])))

    assert roughness("sde") == pytest.approx(roughness("positive"), rel=0.08)


def test_real_time_is_scaled_time_stretched():
    scaled, real = driven_path(None, 1000, seed=3), driven_path({"tau0": 8}, 8000, seed=3)
    np.testing.assert_allclose(real.events.times, 8 * scaled.events.times)
    np.testing.assert_allclose(real.rates, scaled.rates / 8)


def test_a_burst_finer_than_floats_keeps_its_order_and_its_gaps():
    path = draw_path(np.random.default_rng(0), Diffusion.of(), 1e9, 1e9 + 1, 5000, rate=1e14, detailed=True)
    assert len(path.times) == len(path.gaps) == 5001
    assert np.all(np.diff(path.times, prepend=1e9) > 0)
    assert 0 < np.median(path.gaps) < np.spacing(1e9)
    assert not path.times.flags.writeable


powers = st.floats(-12, 12).map(lambda power: 10.0**power)


@settings(deadline=None, max_examples=150, derandomize=True)
@given(powers, powers, powers, powers | st.just(0.0), st.just(2.0) | st.floats(0.1, 50), st.sampled_from(list(SCHEMES)))
def test_extreme_parameters_give_a_sound_path(tau0, sigma, excess, eps, m, scheme):
    diffusion = Diffusion(tau0, sigma, 0.5 + excess, eps, m)
    options = {"detailed": True, "scheme": scheme, "kappa": sigma / tau0}
    times, gaps, rates, final = draw_path(np.random.default_rng(0), diffusion, -5.0, 5.0, 500, **options)
    assert len(times) <= 501
    assert np.all(np.diff(np.r_[-5.0, times, 5.0]) > 0)
    assert np.all(np.isfinite(values := np.r_[gaps, rates, final]) & (values > 0))


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        ({"gamma": 0.5}, {}, "gamma must be"),
        ({"tau0": np.nan}, {}, "tau0 must be"),
        ({"eps": -1}, {}, "eps must be"),
        ({"sigma": [1, 2]}, {}, "one number"),
        ({"mu": 1}, {}, "not mu"),
        ({}, {"m": 1e-5}, "beyond the range"),
        ({}, {"scheme": "euler"}, "scheme must be"),
        ({}, {"rate": 0}, "rate must be"),
        ({}, {"scheme": "sde", "kappa": 1e-9}, "steps per event"),
        ({}, {"max_events": 10, "rate": 5}, "stopped at 10 events"),
    ],
)
def test_bad_input_is_named(params, options, message):
    with pytest.raises(ValueError, match=message):
        driven_path(params, 100, seed=0, **options)
