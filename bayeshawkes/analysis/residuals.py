"""Goodness of fit. Under the true model, the residuals are independent and exponential with mean 1."""

from collections.abc import Iterator
from itertools import chain
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from ..arrays import Floats
from ..inference.results import Posterior, Result, Sampled, interval, tail

TESTS = {"ks": "Kolmogorov-Smirnov", "ed": "excess dispersion", "lb": "Ljung-Box"}
LAGS, FIRST_LAG, DRAWS, LEVEL = 10, 2, 200, 0.05

type Source = Result | ArrayLike
"""A fit, a posterior, or residuals of your own: one series, or one row per draw."""


def _series(source: Source, draws: int, of_type: str | None) -> Iterator[Floats]:
    if of_type is not None:
        if not isinstance(source, Result) or of_type not in (names := source.process.type_names):
            raise ValueError(f"of_type needs a model with types, of which {of_type!r} is one.")
        if np.sum(source.events.types == names.index(of_type)) < 2:
            raise ValueError(f"That needs at least 2 events of the type {of_type!r}.")
        return source.process.residuals(source.draws(draws), names.index(of_type))
    if isinstance(source, Result):
        own_times = getattr(source, "spread", None)
        return (
            (x.residuals for x in source.traces(draws)) if own_times else source.process.residuals(source.draws(draws))
        )
    series = np.atleast_2d(np.asarray(source, dtype=float))
    if series.ndim != 2 or series.shape[1] < 2 or not np.all(np.isfinite(series) & (series > -1e-6)):
        raise ValueError("Residuals must be two or more finite, positive numbers, or one row of them per draw.")
    return iter(series)


def _counted(series: Iterator[Floats]) -> tuple[int, Iterator[Floats]]:
    """The length of each series, and all of them."""
    first = next(series)
    return len(first), chain([first], series)


def _lags(first: int, count: int) -> np.ndarray:
    if not all(isinstance(x, Integral) and int(x) >= 1 for x in (first, count)):
        raise ValueError("lags and first_lag must be whole numbers, at least 1.")
    return np.arange(first, first + count)


def _autocorrelation(series: Floats, lags: np.ndarray) -> Floats:
    centred = series - series.mean()
    return np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / (centred @ centred)


def run_tests(residuals: Floats, lags: np.ndarray) -> list[tuple[float, float]]:
    """(statistic, p-value) for each of the three tests."""
    count, root = len(residuals), np.sqrt(len(residuals))
    excess = -np.expm1(-np.sort(residuals)) - np.arange(count) / count
    distance = max(excess.max(), 1 / count - excess.min())
    dispersion = root * (residuals.var(ddof=1) - 1) / np.sqrt(8)
    lags = lags[lags < count]
    box = count * (count + 2) * np.sum(_autocorrelation(residuals, lags) ** 2 / (count - lags)) if len(lags) else np.nan
    return [
        # Stephens' correction makes the limiting distribution good for short series too.
        (distance, special.kolmogorov((root + 0.12 + 0.11 / root) * distance)),
        (dispersion, 2 * special.ndtr(-abs(dispersion))),
        (box, special.chdtrc(len(lags), box)),
    ]


def residual_pvalues(
    source: Source, *, lags: int = LAGS, first_lag: int = FIRST_LAG, draws: int = DRAWS, of_type: str | None = None
) -> pd.DataFrame:
    """The p-values of `ks`, `ed` and `lb`, one row per draw. At any one draw they are uniform under the model."""
    chosen = _lags(first_lag, lags)
    values = [[p for _, p in run_tests(series, chosen)] for series in _series(source, draws, of_type)]
    return _flagged(pd.DataFrame(values, columns=list(TESTS)), source)


def residual_tests(
    source: Source,
    *,
    lags: int = LAGS,
    first_lag: int = FIRST_LAG,
    draws: int = DRAWS,
    of_type: str | None = None,
    level: float = LEVEL,
) -> pd.DataFrame:
    """The Kolmogorov-Smirnov (`ks`), excess-dispersion (`ed`) and Ljung-Box (`lb`) tests, one row each.

    `statistic` and `p_value` are at the point estimate, as in the paper, and lean towards passing. With
    draws, `p_lower`, `p_median` and `p_upper` are the 5%, 50% and 95% points of the p-value over them, and
    `rejected` is the share that reject at `level`. Ljung-Box takes `lags` lags, starting from `first_lag`.
    With types, the residuals are those of all events together, or of the one named by `of_type`. Merged
    events give each type's in turn.
    """
    tail(level)
    table = pd.DataFrame(index=pd.Index(list(TESTS), name="test"))
    many = isinstance(source, Sampled) or (not isinstance(source, Result) and np.ndim(source) == 2)
    if isinstance(source, Posterior) or not many:
        point = source.mle if isinstance(source, Posterior) else source
        table[["statistic", "p_value"]] = run_tests(next(_series(point, 1, of_type)), _lags(first_lag, lags))
    if many:
        values = residual_pvalues(source, lags=lags, first_lag=first_lag, draws=draws, of_type=of_type)[list(TESTS)]
        table = table.assign(**interval(values.to_numpy(), 0.9, "p_"), rejected=(values < level).mean())
    return _flagged(table, source)


def _flagged(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    return source.flagged(table) if isinstance(source, Result) else table


def residual_qq(
    source: Source, *, points: int = 200, prob: float = 0.9, draws: int = DRAWS, of_type: str | None = None
) -> pd.DataFrame:
    """Residual quantiles against the exponential's, which are the index.

    `lower`, `median` and `upper` run over draws. A true model stays between `null_lower` and `null_upper`,
    at each point with probability `prob`.
    """
    count, series = _counted(_series(source, draws, of_type))
    # Evenly spaced on the plot's axis, so that the tail is shown event by event.
    ranks = np.unique(np.round((count + 1) * -np.expm1(-np.linspace(0, np.log(count + 1), points))).clip(1, count))
    observed = np.array([np.sort(x)[ranks.astype(int) - 1] for x in series])
    null = {
        f"null_{name}": -np.log1p(-special.betaincinv(ranks, count + 1 - ranks, share))
        for name, share in {"lower": tail(prob), "upper": 1 - tail(prob)}.items()
    }
    index = pd.Index(-np.log1p(-ranks / (count + 1)), name="expected")
    return _flagged(pd.DataFrame(interval(observed, prob) | null, index), source)


def residual_autocorrelation(
    source: Source, *, lags: int = 30, prob: float = 0.9, draws: int = DRAWS, of_type: str | None = None
) -> pd.DataFrame:
    """The autocorrelation of the residuals and of their squares, by lag, with bands over draws.

    A true model stays within `null` of zero, at each lag with probability `prob`.
    """
    count, series = _counted(_series(source, draws, of_type))
    chosen = _lags(1, lags)[: count - 1]
    both = np.array([[_autocorrelation(x, chosen), _autocorrelation(x**2, chosen)] for x in series])
    columns = interval(both[:, 0], prob) | interval(both[:, 1], prob, "squares_")
    table = pd.DataFrame(columns, pd.Index(chosen, name="lag"))
    return _flagged(table.assign(null=-special.ndtri(tail(prob)) / np.sqrt(count)), source)
