"""What the data determines about the kernel, and what it leaves open."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..inference.results import Posterior, interval
from ..model.hawkes.process import HawkesProcess
from ..model.parameters import rows
from .criticality import percent
from .priors import draw_prior
from .validation import hawkes_process_of, posterior_of

# Exponentials within this factor of each other are one timescale.
MERGE_FACTOR = 3.0
# A parameter is left at its prior if the data removes less than this share of its log's variance.
LEAST_CONTRACTION = 0.5
BAND_DRAWS, BINS_PER_DECADE, MOST_LISTED = 1000, 5, 10


@dataclass(frozen=True, eq=False, repr=False)
class Sloppiness:
    """`docs/posteriors.md` explains each table."""

    directions: pd.DataFrame
    """Combinations of log-parameters, stiffest first, from the posterior. `eigenvalue` is 1 / variance."""
    curvature: pd.DataFrame
    """The same from the curvature at the maximum of the likelihood, without parameters on a bound."""
    kernel: pd.DataFrame
    """Bands for the kernel (per second) and for its integral, by lag in seconds."""
    mass: pd.DataFrame
    """The branching ratio that falls in each bin of log tau, by the bin's centre in seconds."""
    timescales: pd.Series
    """The probability of each effective number of timescales. Empty for a power law, or with timescales per pair."""
    contraction: pd.DataFrame
    """Each log-parameter's prior and posterior standard deviation, and whether it was left at its prior."""
    sentences: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join(self.sentences)


def group_timescales(branching: Floats, tau: Floats, events: Any, duration: Any) -> tuple[Floats, Floats, np.ndarray]:
    """For each row of increasing `tau`: its distinct timescales' branching ratios and centres, and which count.

    Neighbours within `MERGE_FACTOR` form one group. A group counts if its branching ratio is above what chance
    gives a term so slow, `sqrt(2 / N + left**2 * 2 tau / T)`, where `left` is the share of the activity that
    faster groups leave to explain, and at least 0.2.
    """
    group = np.cumsum(np.diff(np.log(tau), axis=1, prepend=-np.inf) > np.log(MERGE_FACTOR), axis=1) - 1
    member = group[:, :, None] == np.arange(tau.shape[1])
    mass = np.einsum("dk,dkg->dg", branching, member)
    centre = np.exp(np.einsum("dk,dkg->dg", branching * np.log(tau), member) / np.maximum(mass, 1e-300))
    left = np.clip(1 - (np.cumsum(mass, axis=1) - mass), 0.2, 1)
    return mass, centre, mass**2 >= 2 / events + left**2 * 2 * centre / duration


def effective_timescales(branching: Floats, tau: Floats, events: int, duration: float) -> Ints:
    """For each draw, the number of distinct timescales that carry real weight."""
    return group_timescales(branching, tau, events, duration)[2].sum(axis=1)


def _directions(covariance: pd.DataFrame) -> pd.DataFrame:
    variances, vectors = np.linalg.eigh(covariance.to_numpy())
    if len(variances):
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(variances))])
    variances = np.maximum(variances, 1e-300)
    table = pd.DataFrame(vectors.T, columns=covariance.columns)
    table.insert(0, "sd", np.sqrt(variances))
    table.insert(0, "eigenvalue", 1 / variances)
    return table


def kernel_tables(process: HawkesProcess, branching: Floats, tau: Floats) -> tuple[pd.DataFrame, pd.DataFrame]:
    lags = np.geomspace(process.scales.shortest, process.scales.window, 100)
    heights = np.transpose([(branching / tau * np.exp(-lag / tau)).sum(1) for lag in lags])
    integrals = np.transpose([-(branching * np.expm1(-lag / tau)).sum(1) for lag in lags])
    kernel = pd.DataFrame(interval(heights, 0.9) | interval(integrals, 0.9, "integral_"), pd.Index(lags, name="lag"))
    bins = np.round(np.log10(tau) * BINS_PER_DECADE).astype(int)
    masses = np.zeros((len(tau), np.ptp(bins) + 1))
    np.add.at(masses, (np.arange(len(tau))[:, None], bins - bins.min()), branching)
    centres = pd.Index(10 ** (np.arange(bins.min(), bins.max() + 1) / BINS_PER_DECADE), name="tau")
    return kernel, pd.DataFrame({"mean": masses.mean(0)} | interval(masses, 0.9), centres)


def _precision(sd: float) -> str:
    factor = np.exp(1.645 * sd)
    return f"{factor - 1:.1%}" if factor < 1.1 else f"{factor - 1:.0%}" if factor < 2 else f"a factor of {factor:.0f}"


def _sentences(directions: pd.DataFrame, timescales: pd.Series, contraction: pd.DataFrame) -> list[str]:
    sentences = []
    if len(timescales):
        best, most = int(timescales.idxmax()), len(timescales) - 1
        sentences.append(
            f"The most probable number of distinct timescales is {best}, with probability {percent(timescales[best])}"
            + (f": the model, with {most}, has more than the data needs." if best < most else ".")
            + (" The model allows no more." if best == most else "")
        )
    if len(directions) > 1:
        loads = directions.iloc[[0, -1], 2:].abs()
        stiff, sloppy = (" and ".join(row[row >= 0.6 * row.max()].index) for _, row in loads.iterrows())
        sentences.append(
            f"The stiffest combination of parameters, mostly {stiff}, is known to within "
            f"{_precision(directions['sd'].iloc[0])}; the sloppiest, mostly {sloppy}, to within "
            f"{_precision(directions['sd'].iloc[-1])} (90% intervals)."
        )
    names = contraction.index[contraction["at_prior"]]
    left = ", ".join(names[:MOST_LISTED]) + f" and {len(names) - MOST_LISTED} more" * (len(names) > MOST_LISTED)
    sentences.append(
        f"The data leaves these near their prior: {left}." if left else "The data informs every parameter."
    )
    return sentences


def sloppiness(post: Posterior) -> Sloppiness:
    """Which combinations of parameters the data pins down, and how many timescales it really shows.

    With types, the bands and the timescales are those of all that an average event excites.
    """
    process, draws = hawkes_process_of(posterior_of(post, "Sloppiness"), "Sloppiness"), post.draws()
    # The baseline's knots are integrated out, n follows from the weights, and a signed parameter has no log.
    kernel, notes = process.kernel, process.notes(draws)
    roots = {name for name, p in kernel.shown.items() if p.lower >= 0} | (
        {process.types.total} if kernel.implied else set()
    )
    names = [row for row in post.convergence.ess if row == "mu" or row.split("[")[0] in roots]
    names = [row for row in names if not notes.get(row, "").endswith("left out")]
    logs, prior = (np.log(pd.DataFrame(rows(x, 1))[names].clip(lower=1e-300)) for x in (draws, draw_prior(process)))
    contraction = pd.DataFrame(
        {"prior_sd": prior.std(), "posterior_sd": logs.std(), "contraction": 1 - logs.var() / prior.var()}
    )
    contraction["at_prior"] = contraction["contraction"] < LEAST_CONTRACTION

    estimates, errors = (pd.Series(rows(x))[names] for x in (post.mle.params, post.mle.errors))
    inside = estimates.index[(errors > 0) & (estimates > 1e-6 * np.exp(prior.median()))]
    curvature = _directions(post.mle.covariance.loc[inside, inside] / np.outer(estimates[inside], estimates[inside]))

    timescales = pd.Series(dtype=float, name="probability")
    if process.has_distinct_timescales:
        counts = effective_timescales(*process.average_terms(draws), len(post.events), post.events.duration)
        shares = np.bincount(counts, minlength=process.kernel.exponentials + 1) / len(counts)
        label = "probability" if post.converged else "probability (NOT CONVERGED)"
        timescales = pd.Series(shares, name=label).rename_axis("timescales")
    directions = _directions(logs.cov())
    bands, mass = kernel_tables(process, *process.average_terms(post.draws(BAND_DRAWS)))
    sentences = (*post.warnings, *_sentences(directions, timescales, contraction))
    flag = post.flagged
    return Sloppiness(flag(directions), curvature, flag(bands), flag(mass), timescales, flag(contraction), sentences)
