"""The statistics of one record together, and of several as the paper's Table 1."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import FrozenDict, check_positive
from ...events import Events
from ...events.cleaning import plural, spell_seconds
from ...model.driven.law import Diffusion
from .counts import Counts, count_table, count_windows, tail_exponent
from .estimates import LEAST_EVENTS, Estimate, too_few
from .gap_law import LAM, M
from .gaps import Histogram, fit_histogram, gap_histogram, gap_table
from .spectrum import Band, Spectrum, periodograms, slopes, spectrum_table
from .timeline import simulated_timeline, timeline

UNITS = {"tau0": "s", "beta1": "", "beta2": "", "crossover": "Hz", "tail_exponent": ""}
AVERAGE = "Average"
MOST_STEPS = 2.0**52
"""Of windows or cycles in a record. Beyond it, floats cannot tell them apart."""


@dataclass(frozen=True, eq=False, repr=False)
class Activity:
    """What `activity` found. A value that the record cannot give is NaN, and `summary` says why.

    Each of the three curves is a new DataFrame, with a standard `error` and the driven process's `model` curve.
    """

    estimates: Mapping[str, Estimate]
    events: int
    """How many there were."""
    duration: float
    """Seconds of open market."""
    model: Diffusion | None
    """The parameters of the model's curves. None where the events are too few to scale them."""
    settings: Mapping[str, Any]
    notes: tuple[str, ...]
    """What was removed."""
    _gaps: Histogram
    _counts: Counts
    _spectrum: Spectrum

    @property
    def tau0(self) -> float:
        """The timescale of Eq. 4, in seconds."""
        return self.estimates["tau0"].value

    @property
    def beta1(self) -> float:
        """The spectrum falls as 1 / f^beta1 at high frequencies."""
        return self.estimates["beta1"].value

    @property
    def beta2(self) -> float:
        """The spectrum falls as 1 / f^beta2 at low frequencies."""
        return self.estimates["beta2"].value

    @property
    def crossover(self) -> float:
        """Where those two lines meet, in Hz."""
        return self.estimates["crossover"].value

    @property
    def tail_exponent(self) -> float:
        """The density of large counts N in a window falls as 1 / N^tail_exponent."""
        return self.estimates["tail_exponent"].value

    @property
    def errors(self) -> dict[str, float]:
        """The standard error of each estimate."""
        return {name: estimate.error for name, estimate in self.estimates.items()}

    @property
    def gaps(self) -> pd.DataFrame:
        """By `gap` in seconds: the number of `gaps` from `lower` to below `upper`, and their `density` per second.

        `eq4` is the fitted Eq. 4, and `hidden` the density of the model's hidden mean gap.
        """
        return gap_table(self._gaps, self.tau0, self.settings["lam"], self.settings["m"], self.model)

    @property
    def counts(self) -> pd.DataFrame:
        """By `count`: the number of `windows` with `lower` to below `upper` events, and their `density` per count."""
        return self._compared[0].copy()

    @property
    def spectrum(self) -> pd.DataFrame:
        """By `frequency` in Hz: the one-sided `power`, and `line1` and `line2`, whose slopes are the two betas.

        `model` is a typical run of the model. `exact` is its mean over all runs, which rare bursts raise.
        """
        return self._compared[1].copy()

    @cached_property
    def _compared(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The two tables that need a run of the model."""
        window, high, low, seed = (self.settings[name] for name in ("window", "high_band", "low_band", "seed"))
        run = None if self.model is None else simulated_timeline(self.model, seed)
        return count_table(self._counts, window, run), spectrum_table(self._spectrum, high, low, self.model, run)

    def summary(self) -> pd.DataFrame:
        """One row per estimate: its `value`, standard `error`, `unit` and `note`."""
        table = pd.DataFrame(list(self.estimates.values()), pd.Index(list(self.estimates), name="statistic"))
        return table.assign(unit=list(UNITS.values()))[["value", "error", "unit", "note"]]

    def __repr__(self) -> str:
        lines = [f"Activity of {plural(self.events, 'event')} in {spell_seconds(self.duration)}", *self.notes]
        for name, estimate in self.estimates.items():
            found = f"{estimate.spelled} {UNITS[name]}".rstrip() if estimate.spelled else "not estimated"
            lines.append(f"{name:<14} {found}" + (f" ({estimate.note})" if estimate.note else ""))
        return "\n".join(lines)


def _check_bands(high: Band, low: Band, duration: float) -> None:
    for name, band in {"high_band": high, "low_band": low}.items():
        if np.shape(band) != (2,) or not 0 < 2 * band[0] <= band[1] < MOST_STEPS / duration:
            raise ValueError(f"{name} must be two frequencies in Hz, the second at least twice the first, not {band}.")
    if low[1] > high[0]:
        raise ValueError(f"low_band must end where high_band starts or below it, not at {low[1]:g} Hz.")


def activity(
    events: Events,
    *,
    remove: str | Collection[str] = (),
    window: float = 600.0,
    tail_share: float = 0.05,
    high_band: Band = (3e-3, 0.1),
    low_band: Band = (1e-5, 3e-4),
    lam: float = LAM,
    m: float = M,
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Activity:
    """The gaps, the counts in windows and the power spectrum of any events, beside the driven Poisson process's.

    Closures are cut out. `remove` takes "trend", "daily" or both out of the rate first. The tail exponent is that
    of the busiest `tail_share` of the windows of `window` seconds; the slopes are fitted on the two bands, in Hz;
    `lam` and `m` are the exponents of Eq. 4. The model's curves have the paper's parameters, scaled to the events'
    mean rate, or else `params`, as in `driven_path`. Its counts and spectrum are simulated, from `seed`.
    """
    if not isinstance(events, Events):
        raise TypeError(f"activity takes Events, not {type(events).__name__}: read_events makes them.")
    check_positive(window=window)
    if window < events.duration / MOST_STEPS:
        raise ValueError(f"A window of {window:g} s is too short for the times to resolve.")
    if not 0 < tail_share <= 0.5:
        raise ValueError(f"tail_share must be above 0 and at most 0.5, not {tail_share!r}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    _check_bands(high_band, low_band, events.duration)
    removed = (remove,) if isinstance(remove, str) else tuple(remove)
    line = timeline(events, removed)
    gaps = gap_histogram(events, line.times if removed else None)
    counts, spectrum = count_windows(line, window), periodograms(line, events.resolution, high_band, low_band)
    estimates = {
        "tau0": fit_histogram(gaps, lam, m),
        **slopes(spectrum, high_band, low_band),
        "tail_exponent": tail_exponent(counts, window, tail_share),
    }
    if len(events) < LEAST_EVENTS:
        estimates = dict.fromkeys(estimates, too_few(len(events), "events"))
    if params is None and len(events) >= LEAST_EVENTS:
        params = {"tau0": Diffusion.of(m=m).mean_rate * events.duration / len(events)}
    settings = FrozenDict(
        remove=removed,
        window=window,
        tail_share=tail_share,
        high_band=tuple(high_band),
        low_band=tuple(low_band),
        lam=lam,
        m=m,
        seed=seed,
    )
    model = None if params is None else Diffusion.of(params, m)
    return Activity(
        FrozenDict(estimates), len(events), events.duration, model, settings, line.notes, gaps, counts, spectrum
    )


def activities(stocks: Mapping[str, Events | Activity], **options: Any) -> dict[str, Activity]:
    """`activity` for each of several stocks, whose errors name the stock."""
    found = {}
    for name, stock in stocks.items():
        try:
            found[name] = stock if isinstance(stock, Activity) else activity(stock, **options)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
    return found


def activity_table(stocks: Mapping[str, Events | Activity], **options: Any) -> pd.DataFrame:
    """The paper's Table 1: a row per stock, with each estimate and its `_error`, and a last row, "Average".

    The average is over the stocks that have the estimate, and its error is from the scatter between them, or from
    their own errors if that is more. `options` are passed to `activity`, for the stocks given as events.
    """
    if not isinstance(stocks, Mapping) or not stocks or AVERAGE in stocks:
        raise ValueError(f"Give one or more stocks as {{name: events}}, none of them named {AVERAGE!r}.")
    found = activities(stocks, **options).values()
    table = pd.DataFrame(index=pd.Index([*stocks, AVERAGE], name="stock"))
    table["events"] = [*(one.events for one in found), round(np.mean([one.events for one in found]))]
    for name in UNITS:
        values, errors = (pd.Series([one.estimates[name][field] for one in found]) for field in (0, 1))
        own = np.sqrt((errors**2).mean() / max(errors.count(), 1))
        table[name], table[f"{name}_error"] = [*values, values.mean()], [*errors, np.fmax(values.sem(), own)]
    return table
