"""What fitting returns: a point estimate, or posterior draws."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..arrays import Floats, FrozenDict, frozen
from ..display import card
from ..events import Events
from ..model.learned.wording import in_words
from ..model.model import Model
from ..model.outcomes import Trace
from ..model.parameters import Parameter, Params, rows
from ..model.process import Process
from .convergence import Convergence

if TYPE_CHECKING:
    import xarray as xr


TYPICAL_DRAWS = 1000
# A model with many knots or windows gets fewer draws from its prior, to keep them near this many numbers in all.
PRIOR_DRAWS, MOST_PRIOR_NUMBERS = (4000, 20_000), 2_000_000
LONG = r"^(mu|mean_mu|level|factor|season|window_\w+|\w+_factor)(?:\[|$)"
"""The parameters that have a value for each knot, day or window."""
PROFILED = r"(n|n_window|n_clock|n_resolved|drift|branching|excitation)(\[|$)"


def tail(prob: float) -> float:
    if not 0 < prob < 1:
        raise ValueError(f"prob must be between 0 and 1, not {prob!r}.")
    return (1 - prob) / 2


def interval(draws: Floats, prob: float, prefix: str = "") -> dict[str, Floats]:
    """The equal-tailed interval and the median over the first axis. Infinite draws are allowed."""
    points = np.quantile(draws, [tail(prob), 0.5, 1 - tail(prob)], axis=0, method="inverted_cdf")
    return {prefix + name: point for name, point in zip(("lower", "median", "upper"), points, strict=True)}


def normal_interval(parameters: Sequence[Parameter], estimate: pd.Series, error: pd.Series, prob: float) -> tuple:
    """Normal in the log of a timescale, and else cut off at the bounds. `parameters` has that of each estimate."""
    reach, timescale = -ndtri(tail(prob)) * error, np.array([p.timescale for p in parameters], bool)
    with np.errstate(over="ignore"):
        factor = np.exp(reach / estimate)
    lower = (estimate / factor).where(timescale, estimate - reach)
    upper = (estimate * factor).where(timescale, estimate + reach)
    return np.maximum(lower, [p.lower for p in parameters]), np.minimum(upper, [p.upper for p in parameters])


def profile_range(profile: Params, quantity: Floats, prob: float) -> tuple[Floats, Floats]:
    """The least and the greatest of a quantity, given at each point of a profile, within the interval of `n`.

    Between the points it is linear in the deviation, and beyond them it goes on so, unless `n` has reached zero.
    """
    deviations, end = profile["deviation"], -ndtri(tail(prob))
    inside = np.flatnonzero(np.abs(deviations) <= end)
    found = list(quantity[inside[0] : inside[-1] + 1])
    for last, way in ((inside[0], -1), (inside[-1], 1)):
        if 0 <= last + way < len(deviations):
            other = last + way
        elif abs(deviations[last]) > 1 and profile["n"][last] > 1e-3:
            other = np.abs(deviations).argmin()
        else:
            continue
        share = (way * end - deviations[last]) / (deviations[other] - deviations[last])
        found.append(quantity[last] + share * (quantity[other] - quantity[last]))
    return np.maximum(np.min(found, axis=0), 0), np.max(found, axis=0)


def _spaced(total: int, count: int | None) -> Any:
    if count is not None and count < 1:
        raise ValueError(f"The number of draws must be at least 1, not {count!r}.")
    return np.linspace(0, total, min(count or total, total), endpoint=False).astype(int)


def _cell(column: str, value: Any) -> str:
    if isinstance(value, str) or np.isnan(value):
        return value if isinstance(value, str) else ""
    return f"{value:.3f}" if column == "r_hat" else f"{value:.0f}" if column.startswith("ess_") else f"{value:.4g}"


def _shortened(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A summary without its long runs of values, and a line for each of those that gives its range."""
    lines = []
    for name in dict.fromkeys(table.index.str.extract(LONG)[0].dropna()):
        many = table.index.str.startswith(f"{name}[")
        if many.sum() > 6:
            values = table.iloc[many, 0]
            lines.append(f"{name}: {many.sum()} values from {values.min():.3g} to {values.max():.3g}")
            table = table[~many]
    return table, lines


def brief(table: pd.DataFrame) -> str:
    """A summary as text."""
    table, lines = _shortened(table)
    cells = pd.DataFrame({name: [_cell(name, x) for x in table[name]] for name in table if name != "note"}, table.index)
    numbers = zip(cells.to_string().splitlines(), ["", *table["note"]], strict=True)
    return "\n".join([*(f"{line}  {note}".rstrip() for line, note in numbers), *lines])


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    model: Model
    """The model as it was given."""
    process: Process

    @property
    def events(self) -> Events:
        return self.process.events

    @property
    def resolved(self) -> Model:
        """The model with the baseline and the scales that it took from the events."""
        return self.process.model

    @property
    def n_parameters(self) -> int:
        """The free parameters, which AIC counts."""
        return self.process.space.count

    @property
    def features(self) -> pd.DataFrame:
        """A learned baseline's sharp features, as `Feature` describes them: `kind`, `time`, `duration` and `size`.

        Where the events have a date, there is also a `timestamp`.
        """
        latent = self.process.latent
        found = map(asdict, (latent and latent.baseline.features) or ())
        table = pd.DataFrame(list(found), columns=["kind", "time", "duration", "size"])
        return table if self.events.origin is None else table.assign(timestamp=table["time"].map(self.events.timestamp))

    @property
    def converged(self) -> bool:
        """False for a posterior whose chains failed their checks."""
        return True

    @property
    def feature_sentences(self) -> list[str]:
        latent = self.process.latent
        return [in_words(latent.baseline.features, self.events)] if latent and latent.baseline.features else []

    def flagged(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table made from this result, with a column that says so if it did not converge."""
        return table if self.converged else table.assign(warning="NOT CONVERGED")

    def draws(self, count: int | None = None) -> Params:
        """Parameter sets along a leading axis: all of them, or at most `count`, evenly spaced."""
        raise NotImplementedError

    def traces(self, count: int | None = None) -> Iterator[Trace]:
        """Intensities and residuals under at most `count` draws."""
        return self.process.traces(self.draws(count))

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        """The lines of a heading, and the table under it."""
        raise NotImplementedError

    def __repr__(self) -> str:
        heading, table = self._shown()
        return "\n".join([*heading, brief(table), *self.feature_sentences])

    def _repr_html_(self) -> str:
        heading, table = self._shown()
        table, lines = _shortened(table)
        return card(heading[0], *heading[1:], table, *lines, *self.feature_sentences)

    def _noted(self, table: pd.DataFrame, fixed: Floats) -> pd.DataFrame:
        named = rows(self.draws(), draw_axes=1) if fixed.any() else {}
        notes = self.process.notes(self.draws()) | {row: "fixed" for row in table.index[fixed] if row in named}
        return table.assign(note=[notes.get(row, "") for row in table.index])


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """A point estimate. `errors` holds the standard errors: 0 on a bound, infinite where the fit is flat."""

    method: str
    params: Params
    errors: Params
    covariance: pd.DataFrame
    loglik: float
    """With a learned baseline, the marginal one: its shape and drift are integrated out."""
    profile: Params | None = None
    """With a learned baseline, the parameters along the profile likelihood of `n`, and their `deviation`."""
    p_values: Floats | None = None
    """Of a sparse fit: that of each (source, target) that was kept, and NaN for the others."""

    def __post_init__(self) -> None:
        for name in ("params", "errors"):
            vars(self)[name] = FrozenDict({key: frozen(x) if np.ndim(x) else x for key, x in vars(self)[name].items()})

    @property
    def n_parameters(self) -> int:
        return self.process.sparse.counted(self.params) if self.process.sparse else super().n_parameters

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.loglik

    def draws(self, count: int | None = None) -> Params:
        return {name: np.asarray(value)[None] for name, value in self.params.items()}

    def summary(self, prob: float = 0.9) -> pd.DataFrame:
        """Estimates, standard errors, and intervals: normal in the log of a timescale, else cut off at zero.

        With a learned baseline, the interval of `n` is its profile's, and those of its parts cover that.
        """
        listed = self.process.sparse.listed if self.process.sparse else rows
        estimate = pd.Series(listed(self.params | self.process.derived(self.params)), dtype=float)
        error = pd.Series(listed(self.errors), dtype=float).reindex(estimate.index)
        named = (row.split("[")[0].removeprefix("window_") for row in estimate.index)
        parameters = [self.process.declared.get(name) or Parameter(name, lower=0) for name in named]
        lower, upper = normal_interval(parameters, estimate, error.where(error > 0), prob)
        if self.profile is not None:
            along = rows(self.profile | self.process.derived(self.profile), draw_axes=1)
            names = [row for row in along if row in estimate.index and re.match(PROFILED, row)]
            least, most = profile_range(self.profile, np.transpose([along[row] for row in names]), prob)
            lower["n"] = upper["n"] = np.nan
            lower[names], upper[names] = np.fmin(lower[names], least), np.fmax(upper[names], most)
        table = pd.DataFrame({"estimate": estimate, "se": error, "lower": lower, "upper": upper})
        held = self.process.notes(self.draws())
        table = self._noted(table, ((error == 0) & ~(upper > lower)).to_numpy() & ~estimate.index.isin(list(held)))
        # The curvature says little about a parameter that the likelihood hardly feels.
        table.loc[table["note"].str.startswith("poorly determined"), ["lower", "upper"]] = np.nan
        return table.replace({"note": {"fixed": "no interval: fixed, or on a bound"}})

    def overview(self) -> pd.DataFrame:
        """The summary to show, which leaves a sparse matrix to `excitation`."""
        table = self.summary()
        return table[~table.index.str.contains(",")] if self.process.sparse else table

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        return [
            f"{self.resolved}: {self.method.upper()} on {len(self.events):,} events",
            f"{'marginal ' * bool(self.process.latent and not self.process.sparse)}"
            f"log-likelihood {self.loglik:.2f}, AIC {self.aic:.2f}, "
            f"{self.n_parameters} free parameters; 90% intervals",
        ], self.overview()


class Sampled(Result):
    """A result whose draws are in `idata`."""

    idata: "xr.DataTree"
    convergence: Convergence
    spread: "Posterior | None"
    params: Params
    loglik: float
    aic: float
    _draws: Params

    @property
    def warnings(self) -> list[str]:
        return [] if self.converged else [f"{self.convergence}."]

    @property
    def converged(self) -> bool:
        return self.convergence.passed

    def draws(self, count: int | None = None) -> Params:
        chosen = _spaced(len(next(iter(self._draws.values()))), count)
        return {name: value[chosen] for name, value in self._draws.items()}

    def prior_n(self) -> Floats:
        """Draws of `n` from its prior, as far as that is known."""
        count = int(np.clip(MOST_PRIOR_NUMBERS // self.process.space.size, *PRIOR_DRAWS))
        return self.process.report(self.process.coordinates.draw(np.random.default_rng(0), count))["n"]

    def _summarised(self) -> Params:
        return self.draws() | self.process.derived(self.draws())

    def summary(self, prob: float = 0.9) -> pd.DataFrame:
        """Medians, means, standard deviations, equal-tailed intervals, and each parameter's diagnostics."""
        draws = pd.DataFrame(rows(self._summarised(), draw_axes=1))
        lower, upper = draws.quantile([tail(prob), 1 - tail(prob)]).to_numpy()
        columns = {"median": draws.median(), "mean": draws.mean(), "sd": draws.std(), "lower": lower, "upper": upper}
        table = pd.DataFrame(columns)
        checks = self.convergence
        for name, values in {"ess_bulk": checks.ess, "ess_tail": checks.ess_tail, "r_hat": checks.r_hat}.items():
            table[name] = pd.Series(values, dtype=float)
        table = self._noted(table, (draws.max() == draws.min()).to_numpy())
        return self.flagged(table)


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Sampled):
    """Posterior draws. `idata` is the ArviZ DataTree, and `mle` the maximum-likelihood fit, which AIC uses."""

    idata: "xr.DataTree"
    mle: Fit
    convergence: Convergence
    seed: int
    spread: "Posterior | None" = None
    """Where positions within ticks were sampled: the posterior on the one spreading, which LOO uses."""

    @cached_property
    def _draws(self) -> Params:  # type: ignore[override]
        return {str(k): v.values.reshape(-1, *v.shape[2:]) for k, v in self.idata.posterior.data_vars.items()}

    @property
    def loglik(self) -> float:  # type: ignore[override]
        """The maximum of the log-likelihood."""
        return self.mle.loglik

    @property
    def aic(self) -> float:  # type: ignore[override]
        return self.mle.aic

    @cached_property
    def params(self) -> Params:  # type: ignore[override]
        """One valid set of parameters: the posterior medians, with the terms scaled to add up to `n`.

        Where terms trade places or there are several modes, medians describe no kernel that the posterior
        holds. Then this is the draw nearest to them.
        """
        process, draws = self.process, self.draws(TYPICAL_DRAWS)
        medians = process.consistent({name: np.median(value, axis=0) for name, value in self._draws.items()})
        worst = min(trace.terms.sum() for trace in process.traces(self.draws(20)))
        if self.spread is not None or process.loglik(process.values(medians)) >= worst - 1:
            return FrozenDict(medians)
        ranks = pd.DataFrame(rows(draws, draw_axes=1)).rank(pct=True) - 0.5
        # The first parameter that a reader quotes is n, so it weighs the most.
        nearest = ((ranks**2).mean(axis=1) + 10 * ranks.get("n", 0) ** 2).argmin()
        return FrozenDict(process.consistent({name: value[nearest] for name, value in draws.items()}))

    def traces(self, count: int | None = None) -> Iterator[Trace]:
        """Where positions were sampled, each draw comes with its own."""
        if self.spread is None:
            yield from super().traces(count)
            return
        sets = {str(name): array.values for name, array in self.idata["positions"].data_vars.items()}
        times = sets.pop("times")
        for i in _spaced(len(times), count):
            yield from self.process.traces({name: value[[i]] for name, value in sets.items()}, times[i])

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        positions = ", with their positions in their ticks sampled" if self.spread else ""
        heading = f"{self.resolved}: posterior on {len(self.events):,} events{positions}"
        return [heading, f"{self.convergence}; 90% intervals"], self.summary().drop(columns=["mean", "ess_tail"])
