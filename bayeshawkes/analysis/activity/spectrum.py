"""The power spectrum of the events, its two slopes, and the frequency at which they meet."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...model.driven.law import Diffusion
from .estimates import BLOCKS, Estimate, jackknife, log_edges, missing, sum_error
from .timeline import Timeline

type Band = tuple[float, float]

LEAST_BLOCKS, LEAST_BINS = 8, 3
SAMPLES_PER_CYCLE = 10
"""Of the highest frequency that is fitted. Counting in slices dims the frequencies near their own."""
MOST_SLICES, FOLD = 1 << 20, 64


class Spectrum(NamedTuple):
    """Periodograms of successive blocks, averaged in bins of frequency."""

    frequencies: Floats
    power: Floats
    """(blocks, bins)"""
    sizes: Ints
    """The number of frequencies in each bin."""


class Line(NamedTuple):
    """Log power against log frequency, in one band. It is NaN where the record cannot give it."""

    fits: Floats
    """The slopes and the intercepts: from all blocks, then without each."""
    covariance: Floats
    """Of the two, from a periodogram's own noise. No error is smaller, whatever a few blocks happen to show."""
    note: str

    @property
    def beta(self) -> Estimate:
        error = np.maximum(jackknife(self.fits[0, 1:]), np.sqrt(self.covariance[0, 0]))
        return Estimate(float(-self.fits[0, 0]), float(error), self.note)


def _fold_levels(slices: float) -> list[tuple[int, int, int, int]]:
    """(folds, slices, first, stop): count a block folded on itself, and use the harmonics from first to stop.

    A block folded F times has the same Fourier transform at every F-th frequency. So a block too long for one
    transform gets its low frequencies from wide slices, and a sample of its high ones from narrow slices, folded.
    """
    from scipy.fft import next_fast_len

    if slices <= MOST_SLICES:
        count = next_fast_len(int(np.ceil(slices - 1e-6)), real=True)
        return [(1, count, 1, count // 2)]
    most = int(np.ceil(slices / MOST_SLICES))
    folds = [*itertools.takewhile(lambda folds: folds < most, (FOLD**k for k in itertools.count())), most]
    clear = MOST_SLICES // 32
    firsts = [1] + [-(-clear * fewer // more) for fewer, more in itertools.pairwise(folds)]
    stops = [clear] * (len(folds) - 1) + [MOST_SLICES // 2]
    return [(fold, MOST_SLICES, first, stop) for fold, first, stop in zip(folds, firsts, stops, strict=True)]


def periodograms(line: Timeline, tick: float, high: Band, low: Band) -> Spectrum:
    """One-sided and untapered, in events^2 per second, up to the limit that the band or the clock's tick sets."""
    blocks = int(np.clip(np.ceil(line.duration * low[0]), LEAST_BLOCKS, BLOCKS))
    length = line.duration / blocks
    levels = _fold_levels(max(length / max(1 / (SAMPLES_PER_CYCLE * high[1]), tick), 1.0))
    frequencies = np.concatenate([np.arange(first, stop) * (folds / length) for folds, _, first, stop in levels])
    if not len(frequencies):
        return Spectrum(np.empty(0), np.empty((blocks, 0)), np.empty(0, np.int64))
    starts = np.unique(np.searchsorted(frequencies, log_edges(frequencies[0], frequencies[-1])))
    starts = starts[starts < len(frequencies)]
    sizes, power = np.diff(starts, append=len(frequencies)), []
    for number, times in enumerate(np.split(line.times, np.searchsorted(line.times, np.arange(1, blocks) * length))):
        waves = []
        for folds, slices, first, stop in levels:
            places = np.maximum((times - number * length) * (folds * slices / length), 0).astype(np.int64) % slices
            waves.append(np.fft.rfft(np.bincount(places, minlength=slices))[first:stop])
        wave = np.concatenate(waves)
        power.append(np.add.reduceat(wave.real**2 + wave.imag**2, starts) * (2 / length) / sizes)
    return Spectrum(np.exp(np.add.reduceat(np.log(frequencies), starts) / sizes), np.array(power), sizes)


def _line(spectrum: Spectrum, band: Band) -> Line:
    inside = (spectrum.frequencies >= band[0]) & (spectrum.frequencies <= band[1])
    frequencies, power = spectrum.frequencies[inside], spectrum.power[:, inside]
    none = np.full((2, 1 + len(power)), np.nan), np.full((2, 2), np.nan)
    named = f"the band from {band[0]:g} to {band[1]:g} Hz"
    covered = np.log(frequencies[-1] / frequencies[0]) / np.log(band[1] / band[0]) if len(frequencies) else 0.0
    short = not len(spectrum.frequencies) or spectrum.frequencies[0] ** 2 > band[0] * band[1] / 2
    if covered < 0.5 or len(frequencies) < LEAST_BINS:
        return Line(*none, f"{'the record is too short' if short else 'the clock is too coarse'} for half of {named}")
    means = np.array([power.mean(axis=0), *(np.delete(power, k, axis=0).mean(axis=0) for k in range(len(power)))])
    if not np.all(means > 1e-12 * spectrum.power.mean()):
        return Line(*none, f"the events are too regular, or too bunched, to have power throughout {named}")
    partial = frequencies[0] > 1.5 * band[0] or frequencies[-1] < band[1] / 1.5
    note = f"from {frequencies[0]:.2g} to {frequencies[-1]:.2g} Hz only" if partial else ""
    solver = np.linalg.pinv(np.vander(np.log(frequencies), 2))
    return Line(solver @ np.log(means).T, solver / (len(power) * spectrum.sizes[inside]) @ solver.T, note)


def _crossover(first: Line, second: Line, lowest: float, highest: float) -> Estimate:
    slope, intercept = first.fits - second.fits
    if np.isnan(slope[0]):
        return missing("needs both slopes")
    with np.errstate(divide="ignore", invalid="ignore"):
        meeting = -intercept / slope
    if not np.log(lowest) <= meeting[0] <= np.log(highest):
        return missing(f"the two lines do not meet between {lowest:g} and {highest:g} Hz")
    gradient = np.array([meeting[0], 1]) / slope[0]
    spread = np.maximum(jackknife(meeting[1:]), np.sqrt(gradient @ (first.covariance + second.covariance) @ gradient))
    if not spread < np.log(10):
        return missing("the two lines are too nearly parallel to place it within a decade")
    unclear = abs(slope[0]) < 2 * np.hypot(first.beta.error, second.beta.error)
    crossover = float(np.exp(meeting[0]))
    return Estimate(crossover, crossover * float(spread), "the slopes do not clearly differ" if unclear else "")


def slopes(spectrum: Spectrum, high: Band, low: Band) -> dict[str, Estimate]:
    """`beta1` on the high band, `beta2` on the low one, and the `crossover` of the two lines in Hz."""
    first, second = _line(spectrum, high), _line(spectrum, low)
    return {"beta1": first.beta, "beta2": second.beta, "crossover": _crossover(first, second, low[0], high[1])}


def _typical(simulated: Timeline | None, frequencies: Floats, high: Band, low: Band) -> Floats | float:
    """The median over the blocks of a run, which its rare bursts do not sway."""
    if simulated is None or not len((run := periodograms(simulated, 0.0, high, low)).frequencies):
        return np.nan
    median = np.median(run.power, axis=0).clip(np.finfo(float).tiny)
    return np.exp(np.interp(np.log(frequencies), np.log(run.frequencies), np.log(median), np.nan, np.nan))


def spectrum_table(
    spectrum: Spectrum, high: Band, low: Band, model: Diffusion | None, simulated: Timeline | None
) -> pd.DataFrame:
    from .model_spectrum import exact_spectrum  # It loads numba, which the estimates do not need.

    frequencies, power, _ = spectrum
    table = pd.DataFrame(
        {"power": power.mean(axis=0), "error": sum_error(power) / len(power)}, pd.Index(frequencies, name="frequency")
    )
    for name, band in {"line1": high, "line2": low}.items():
        table[name] = np.exp(np.polyval(_line(spectrum, band).fits[:, 0], np.log(frequencies)))
    exact = np.nan if model is None else exact_spectrum(model, frequencies)
    return table.assign(model=_typical(simulated, frequencies, high, low), exact=exact)
