import numpy as np
import pytest

from bayeshawkes.analysis.activity import spectrum
from bayeshawkes.analysis.activity.model_spectrum import driven_spectrum
from bayeshawkes.analysis.activity.result import activity
from bayeshawkes.analysis.activity.timeline import Timeline
from bayeshawkes.model.driven.paths import driven_path

BANDS = (3e-3, 0.1), (1e-5, 3e-4)


def test_known_values_of_the_exact_spectrum():
    frequencies, known = 10.0 ** np.arange(-5, 0), np.array([10016, 1269, 183.7, 63.7, 32.9])
    assert driven_spectrum(None, frequencies) == pytest.approx(known, rel=2e-3)
    assert driven_spectrum({"tau0": 5}, frequencies / 5) == pytest.approx(known / 5, rel=2e-3)


def test_known_slopes_of_the_exact_spectrum():
    frequencies = 10 ** np.arange(-5.95, -0.5, 0.1)
    power = np.tile(driven_spectrum({"tau0": 5}, frequencies), (16, 1))
    found = spectrum.slopes(spectrum.Spectrum(frequencies, power, np.full(len(frequencies), 100)), *BANDS)
    assert [found["beta1"].value, found["beta2"].value] == pytest.approx([0.269, 0.850], abs=0.005)


@pytest.mark.parametrize("m", [2, 3])
def test_a_simulation_has_the_exact_spectrum(m):
    params = {"tau0": 2.0, "sigma": 0.06, "gamma": 2.5, "eps": 0.4}
    line = Timeline(driven_path(params, 2e6, m=m, seed=1).events.times, 2e6)
    frequencies, power, _ = spectrum.periodograms(line, 0.0, *BANDS)
    ratios = (power.mean(axis=0) / driven_spectrum(params, frequencies, m=m))[frequencies > 1e-4]
    assert ratios.mean() == pytest.approx(1, abs=0.04)
    assert np.all(abs(ratios - 1) < 0.3)


def test_the_defaults_are_the_plain_estimator():
    events = driven_path({"tau0": 5}, 2**21, seed=2).events
    counts = np.bincount(events.times.astype(int), minlength=2**21)
    blocks = counts.reshape(16, -1) - counts.reshape(16, -1).mean(axis=1, keepdims=True)
    power, frequencies = np.mean(abs(np.fft.rfft(blocks)) ** 2, axis=0)[1:], np.fft.rfftfreq(2**17)[1:]
    bins = np.floor(10 * np.log10(frequencies))
    x, y = np.array([[np.log(frequencies[bins == b]).mean(), np.log(power[bins == b].mean())] for b in set(bins)]).T
    high, low = (np.polyfit(x[kept := (x >= np.log(a)) & (x <= np.log(b))], y[kept], 1) for a, b in BANDS)
    windows = np.sort(counts[: 2**21 // 600 * 600].reshape(-1, 600).sum(axis=1))[::-1]
    top = len(windows) // 20
    found = activity(events)
    assert [found.beta1, found.beta2] == pytest.approx([-high[0], -low[0]])
    assert found.crossover == pytest.approx(np.exp((low[1] - high[1]) / (high[0] - low[0])))
    assert found.tail_exponent == pytest.approx(1 + 1 / np.mean(np.log(windows[:top] / windows[top])))


def test_folding_a_long_record_gives_the_same_spectrum(monkeypatch):
    line = Timeline(driven_path({"gamma": 2.0}, 2**20, seed=3).events.times, 2.0**20)
    whole = spectrum.periodograms(line, 0.0, *BANDS)
    monkeypatch.setattr(spectrum, "MOST_SLICES", 4096)
    monkeypatch.setattr(spectrum, "FOLD", 8)
    folded = spectrum.periodograms(line, 0.0, *BANDS)
    assert np.array_equal(*(np.floor(10 * np.log10(one.frequencies)) for one in (folded, whole)))
    assert folded.power.mean(axis=0) == pytest.approx(whole.power.mean(axis=0), rel=0.4)
    assert folded.power[:, :12] == pytest.approx(whole.power[:, :12], rel=0.1)
    assert np.mean(folded.power.mean(axis=0) / whole.power.mean(axis=0)) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(("count", "duration"), [(100, 1e3), (5000, 2e4)])
def test_the_error_of_a_slope_is_its_scatter(count, duration):
    records = np.sort(np.random.default_rng(0).uniform(0, duration, (150, count)))
    spectra = (spectrum.periodograms(Timeline(times, duration), 0.0, *BANDS) for times in records)
    found = [spectrum.slopes(one, *BANDS)["beta1"] for one in spectra]
    assert 0.75 < np.sqrt(np.mean([(beta.value / beta.error) ** 2 for beta in found])) < 1.15


def test_bad_frequencies_are_named():
    with pytest.raises(ValueError, match="frequencies"):
        driven_spectrum(None, [0.0])
