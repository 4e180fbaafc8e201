"""The distribution of the gaps between events, and the fit of Eq. 4's `tau0` to it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ...arrays import Floats
from ...events import Events
from ...model.driven.law import Diffusion
from .estimates import BLOCKS, LEAST_EVENTS, Estimate, log_edges, missing, sum_error, too_few, whole_edges
from .gap_law import LAM, M, check_exponents, log_survival

SHORTEST = 1e-4
"""Exact gaps below this share of the mean share one bin."""
REACH, STEP = 12.0, 1e-2
"""How far the search goes from the mean gap, and the step of the differences, both in log tau0."""


@dataclass(frozen=True)
class Histogram:
    """Gaps within segments, in bins that hold their lower edge. Bins start above 0 where ties were merged."""

    edges: Floats
    counts: Floats
    """(blocks, bins)"""
    tick: float
    """Above 0, the gaps are differences of stamps on a clock with this tick."""

    def log_chances(self, tau0: float, lam: float, m: float) -> Floats:
        """The log of each bin's chance under Eq. 4."""
        logs = log_survival(self.edges / tau0, self.tick / tau0, lam, m)
        return logs[:-1] + np.log(np.maximum(-np.expm1(np.diff(logs)), np.finfo(float).tiny))

    def log_kept(self, tau0: float, lam: float, m: float) -> float:
        """The log of the chance under Eq. 4 that a gap is not lost to merging."""
        return float(log_survival(self.edges[:1] / tau0, self.tick / tau0, lam, m)[0])


def gap_histogram(events: Events, paced: Floats | None = None) -> Histogram:
    """The events' gaps in ticks of their clock; or else those of `paced`, their times on another, taken as exact."""
    tick = events.resolution if paced is None else 0.0
    gaps = np.diff(np.floor(events.times / tick) if tick else events.times if paced is None else paced)
    opens = np.searchsorted(events.times, events.segments[:-1, 1], "right")
    gaps = np.delete(gaps, opens[(opens > 0) & (opens < len(events))] - 1)
    longest = gaps.max(initial=0.0)
    if tick or not longest:
        edges = whole_edges(longest)
    else:
        shortest = max(events.resolution, SHORTEST * gaps.mean())
        edges = log_edges(shortest, max(longest, 2 * shortest))
        edges = np.r_[0, shortest, edges[edges > 1.1 * shortest]]
    counts = np.array([np.histogram(block, edges)[0] for block in np.array_split(gaps, BLOCKS)], dtype=float)
    # Merging fills takes away gaps of no ticks, whether or not they were fills. The others are as they were.
    first = int(bool(events.resolution and events.cleaning and events.cleaning.merged))
    return Histogram(edges[first:] * (tick or 1.0), counts[:, first:], tick)


def fit_histogram(histogram: Histogram, lam: float = LAM, m: float = M) -> Estimate:
    from scipy.optimize import minimize_scalar

    check_exponents(lam, m)
    counts, edges = histogram.counts.sum(axis=0), histogram.edges
    if counts.sum() < LEAST_EVENTS:
        return too_few(int(counts.sum()), "gaps")
    if counts[0] == counts.sum():
        return missing("no gap is longer than the clock can tell from zero")

    def terms(log_tau0: float) -> Floats:
        return histogram.log_chances(np.exp(log_tau0), lam, m) - histogram.log_kept(np.exp(log_tau0), lam, m)

    # The search starts from the mean gap, less the mean of Eq. 4 at tau0 = 1.
    guess = np.log(counts @ edges[1:] / counts.sum()) - special.gammaln(lam / m) + special.gammaln((lam - 1) / m)
    bounds = (guess - REACH, guess + REACH)
    best = minimize_scalar(lambda x: -counts @ terms(x), bounds=bounds, method="bounded").x
    below, at, above = (terms(best + step) for step in (-STEP, 0, STEP))
    information = counts @ (2 * at - below - above) / STEP**2
    if abs(best - guess) > REACH - 1 or not information > 0:
        return missing("Eq. 4 has no best fit to these gaps")
    # Gaps are far from independent, so the scatter of the score comes from whole blocks.
    scatter = max(float(sum_error(histogram.counts @ (above - below) / (2 * STEP))), np.sqrt(information))
    return Estimate(float(np.exp(best)), float(np.exp(best) * scatter / information))


def fit_tau0(events: Events, *, lam: float = LAM, m: float = M) -> Estimate:
    """Eq. 4's `tau0` in seconds, by maximum likelihood on the gaps within segments, with its standard error.

    On a clock with ticks it uses the chance of each difference of stamps, so rounding does not bias it. Where
    fills were merged it leaves out the gaps of no ticks, and conditions on the rest.
    """
    return fit_histogram(gap_histogram(events), lam, m)


def gap_table(histogram: Histogram, tau0: float, lam: float, m: float, model: Diffusion | None) -> pd.DataFrame:
    lower, upper = histogram.edges[:-1], histogram.edges[1:]
    counts, widths = histogram.counts.sum(axis=0), upper - lower
    scale = 1 / (max(counts.sum(), 1) * widths)
    error = np.maximum(sum_error(histogram.counts), np.sqrt(counts))
    table = pd.DataFrame(
        {"lower": lower, "upper": upper, "gaps": counts.astype(int), "density": counts * scale, "error": error * scale},
        pd.Index((lower + upper - histogram.tick) / 2, name="gap"),
    ).assign(eq4=np.nan, model=np.nan, hidden=np.nan)
    if np.isfinite(tau0):
        table["eq4"] = np.exp(histogram.log_chances(tau0, lam, m) - histogram.log_kept(tau0, lam, m)) / widths
    if model is not None:
        # The model's gaps are a mixture of three laws of the form of Eq. 4.
        shapes, shares = model.event_law
        laws = [(model.tau0, 1 + shape * model.m, model.m) for shape in shapes]
        kept = shares @ np.exp([histogram.log_kept(*law) for law in laws])
        table["model"] = shares @ np.exp([histogram.log_chances(*law) for law in laws]) / (kept * widths)
        walls = (np.maximum(histogram.edges - histogram.tick / 2, 0) / model.tau0) ** model.m
        table["hidden"] = np.diff(-shares @ special.gammaincc(shapes[:, None], walls)) / widths
    return table
