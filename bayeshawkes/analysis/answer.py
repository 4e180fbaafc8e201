"""The one branching ratio to quote, over all the kernels that fit about equally well, and its split by lag."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from ..arrays import Floats
from ..display import card
from ..events.cleaning import spell_seconds
from ..inference.results import Fit, Result, Sampled, profile_range, tail
from ..model.hawkes.process import HawkesProcess
from ..model.hawkes.sparse import MEAN
from ..model.parameters import Params, join, rows, split
from ..model.scales import CLOCK_TICKS
from .criticality import with_interval
from .validation import hawkes_process_of

# A kernel counts if its AIC is within this of the best. One with a spare term is at most 4 behind, so it always does.
CLOSE_AIC = 6.0
# Its weight is exp(-AIC / AIC_SCALE). That is the root of Akaike's, since a posterior already shrinks a spare term.
AIC_SCALE = 4.0
# A part is firm if its interval is at most this wide. Up to `NEGLIGIBLE`, a branching ratio is as good as none.
FIRM_WIDTH, NEGLIGIBLE = 0.1, 0.05
# And if timescales may be this many times its first lag. Otherwise the cap, and not the data, keeps it small.
FIRM_REACH = 2.5
LAGS = ("clock", "under 1 s", "under 1 min", "slower")
PROB = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    """The branching ratio `n`, with its 90% interval. `model` names the kernels behind it, best first."""

    n: float
    lower: float
    upper: float
    by_lag: pd.DataFrame
    """The part of `n` that acts `from` one lag `to` the next, in seconds; its interval; and whether it is `firm`."""
    model: tuple[str, ...]

    @property
    def sentences(self) -> list[str]:
        lines = [
            f"The branching ratio n is {with_interval(self.lower, self.n, self.upper)}, by {', '.join(self.model)}."
        ]
        if np.isnan(self.upper):
            return [*lines, "That is on its bound, where a point fit gives no interval: sample for one."]
        if self.upper < NEGLIGIBLE:
            return [*lines, "There is no self-excitation to speak of."]
        if self.lower < NEGLIGIBLE / 2:
            lines.append("That may be none at all.")
        parts = self.by_lag[self.by_lag["to"] > self.by_lag["from"]]
        if (clock := self.by_lag.loc["clock"])["n"] >= 0.005:
            lines.append(
                f"Of it, {clock['n']:.2f} acts within {spell_seconds(clock['to'])}, where the treatment of the stamps "
                "shapes the fit."
            )
        if parts["firm"].all():
            return [*lines, "Its part at each lag is firm."]
        firm, loose = parts[parts["firm"] & (parts["n"] >= 0.005)], parts[~parts["firm"]]
        lines += [f"Firm, by lag: {_listed(firm)}."] * (len(firm) > 0)
        why = " Slow excitation is hard to tell from a drift of the baseline." * bool(loose["to"].max() > 1)
        return [*lines, f"Not firm: {_listed(loose)}.{why}"]

    @property
    def table(self) -> pd.DataFrame:
        """`by_lag` as it is shown."""
        parts = self.by_lag[self.by_lag["to"] > self.by_lag["from"]]
        cells = (
            parts[["n", "lower", "upper"]]
            .map("{:.2f}".format)
            .assign(firm=parts["firm"].map({True: "yes", False: "no"}))
        )
        return cells.set_axis(pd.Index([_lags(*x) for x in parts[["from", "to"]].to_numpy()], name="lag"))

    def __repr__(self) -> str:
        return "\n".join([*self.sentences, self.table.rename_axis(None).to_string()])

    def _repr_html_(self) -> str:
        heading, *rest = self.sentences
        return card(heading, *rest, self.table)


def _lags(first: float, last: float) -> str:
    if last == np.inf:
        return f"over {spell_seconds(first)}"
    return f"{spell_seconds(first)} to {spell_seconds(last)}" if first else f"under {spell_seconds(last)}"


def _listed(parts: pd.DataFrame) -> str:
    return "; ".join(f"{_lags(x['from'], x['to'])}, {x['lower']:.2f} to {x['upper']:.2f}" for _, x in parts.iterrows())


def _parts(process: HawkesProcess, draws: Params, edges: Floats) -> Floats:
    """`n`, and then its part between each two edges; (draws, 1 + parts). With types, by an average event's kernel."""
    overall = MEAN in draws
    branching, tau = (draws[MEAN], draws["tau"]) if overall else process.acting_terms(draws)
    masses = -np.diff((branching[..., None] * np.exp(-edges / tau[..., None])).sum(-2)).round(15)
    dead = draws.get("n_dead", 0)  # Dead time takes its share from the first lags alone.
    masses[:, 0] -= masses.sum(-1) * dead / np.maximum(draws["n"] + dead, 1e-300)
    shares = np.maximum(masses, 0) / np.maximum(np.maximum(masses, 0).sum(-1, keepdims=True), 1e-300)
    return np.asarray(draws["n"])[:, None] * np.column_stack([np.ones(len(shares)), shares])


def _estimate(fit: Fit, edges: Floats) -> Floats:
    """(lower, middle, upper) of each of the `_parts`.

    Each moves with n along its profile, and also by the errors of the kernel's other parameters.
    """
    process = hawkes_process_of(fit, "An answer")
    middle, reach = _parts(process, fit.draws(), edges)[0], 1.645 * _errors(fit, process, edges)
    lower, upper = np.maximum(middle - reach, 0), middle + reach
    if fit.profile is not None:
        least, most = profile_range(fit.profile, _parts(process, fit.profile, edges), PROB)
        lower, upper = np.minimum(lower, least), np.maximum(upper, most)
    lower[0], upper[0] = fit.summary(PROB).loc["n", ["lower", "upper"]]
    if np.isnan(upper[0]):  # A fixed n is exact. Of a free one on its bound, the curvature says nothing.
        if process.has_free_n:
            return np.array([np.nan * middle, middle, np.nan * middle])
        lower[0] = upper[0] = middle[0]
    return np.array([np.minimum(lower, middle), middle, np.clip(upper, middle, upper[0])])


def _covering(fits: Sequence[Fit], weights: Floats, edges: Floats) -> Floats:
    estimates = np.array([_estimate(fit, edges) for fit in fits])
    return np.array([np.fmin.reduce(estimates[:, 0]), weights @ estimates[:, 1], np.fmax.reduce(estimates[:, 2])])


def _mixed(results: Sequence[Result], weights: Floats, edges: Floats) -> Floats:
    """(lower, middle, upper) over the draws of them all."""
    parts = [_parts(hawkes_process_of(result, "An answer"), result.draws(), edges) for result in results]
    each = np.concatenate([np.full(len(x), weight / len(x)) for x, weight in zip(parts, weights, strict=True)])
    levels = [tail(PROB), 0.5, 1 - tail(PROB)]
    found = np.quantile(np.concatenate(parts), levels, axis=0, weights=each, method="inverted_cdf")
    found[1, 1:] *= found[1, 0] / max(found[1, 1:].sum(), 1e-300)
    return np.array([found[:2].min(0), found[1], found[1:].max(0)])


def _errors(fit: Fit, process: HawkesProcess, edges: Floats) -> Floats:
    """The standard errors of the `_parts`, by the delta method."""
    params = process.sparse.overall(fit.params) if process.sparse else fit.params
    shapes = {name: np.shape(x) for name, x in params.items() if name not in ("mu", "level")}
    point = join(params, shapes)
    steps = 1e-6 * (np.abs(point) + 1e-6 * (point == 0))
    around = _parts(process, split(point + np.eye(len(point) + 1, len(point)) * steps, shapes), edges)
    slopes, names = (around[:-1] - around[-1]) / steps[:, None], list(rows({x: params[x] for x in shapes}))
    return np.sqrt(np.maximum(np.einsum("ip,ij,jp->p", slopes, fit.covariance.loc[names, names], slopes), 0))


def close_kernels(results: Mapping[str, Fit | Sampled]) -> dict[str, Fit | Sampled]:
    """The Hawkes models that fit about as well as the best of them, best first. Users' own draws have no AIC."""
    hawkes = [(name, result) for name, result in results.items() if result.process.kernel]
    scored = sorted((x for x in hawkes if not np.isnan(x[1].aic)), key=lambda x: x[1].aic)
    return {name: result for name, result in scored if result.aic <= scored[0][1].aic + CLOSE_AIC} or dict(hawkes[:1])


def answer(results: Mapping[str, Fit | Sampled]) -> Answer | None:
    """From the mixture of the close kernels' posteriors. There is no answer without a Hawkes model.

    Point fits have no draws to mix, so with any of those the interval covers all the kernels' own.
    """
    if not (close := close_kernels(results)):
        return None
    best = hawkes_process_of(next(iter(close.values())), "An answer")
    reach = CLOCK_TICKS * best.events.resolution
    edges = np.array([0, reach, max(reach, 1), max(reach, 60), np.inf])
    weights = softmax(np.nan_to_num([-result.aic / AIC_SCALE for result in close.values()]))
    if all(isinstance(result, Sampled) for result in close.values()):
        lower, middle, upper = _mixed(list(close.values()), weights, edges)
    else:
        lower, middle, upper = _covering([getattr(x, "mle", x) for x in close.values()], weights, edges)
    columns = {"from": edges[:-1], "to": edges[1:], "n": middle[1:], "lower": lower[1:], "upper": upper[1:]}
    firm = ((upper - lower)[1:] <= FIRM_WIDTH) & (edges[:-1] <= best.scales.longest / FIRM_REACH)
    by_lag = pd.DataFrame(columns | {"firm": firm}, pd.Index(LAGS, name="lag"))
    return Answer(float(middle[0]), float(lower[0]), float(upper[0]), by_lag, tuple(close))
