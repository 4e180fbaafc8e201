"""One table that compares fits of the same events."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..inference.results import Fit, Sampled
from .lfo import lfo as leave_future_out
from .loo import loo
from .validation import posterior_of

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDData

LEAST_WEIGHT = 1e-9


def _stacking(scores: Mapping[str, "ELPDData"]) -> pd.Series:
    """The weights of the mixture of the models that has the best LOO score.

    ArviZ runs the same search on the score itself, whose slope on a million events can make it give up and return
    equal weights. Here the slope at the start is at most 1.
    """
    from scipy.optimize import LinearConstraint, minimize

    logs = np.array([score.elpd_i.values for score in scores.values()])
    densities, start = np.exp(logs - logs.max(axis=0)), np.full(len(scores), 1 / len(scores))
    densities /= start @ densities

    def cost(weights: Floats, unit: float) -> tuple[float, Floats]:
        mixed = weights @ densities / weights.sum()
        return -np.log(mixed).sum() / unit, (len(mixed) - densities @ (1 / mixed)) / (weights.sum() * unit)

    unit = max(np.abs(cost(start, 1.0)[1]).max(), 1e-3)
    limits = {"bounds": [(LEAST_WEIGHT, 1)] * len(start), "constraints": LinearConstraint(np.ones(len(start)), 1, 1)}
    return pd.Series(minimize(cost, start, unit, "SLSQP", jac=True, tol=1e-12, **limits).x, list(scores))


def _score_columns(scores: Mapping[str, "ELPDData"], kind: str) -> pd.DataFrame:
    best = max(scores.values(), key=lambda score: score.elpd)
    columns = {
        name: {
            f"elpd_{kind}": score.elpd,
            f"se_{kind}": score.se,
            f"d_{kind}": best.elpd - score.elpd,
            f"dse_{kind}": np.sqrt(score.n_data_points * np.var(best.elpd_i.values - score.elpd_i.values, ddof=1)),
        }
        for name, score in scores.items()
    }
    return pd.DataFrame(columns).T


def compare(results: Mapping[str, Fit | Sampled], *, lfo: bool = False) -> pd.DataFrame:
    """AIC for every result and LOO for the posteriors, best first: by LOO if all have it, else by AIC.

    Where a baseline is `learned`, AIC ranks them all. It has that baseline integrated out, whereas LOO predicts each
    event from a baseline that has seen the later ones, and so favours drift over excitation.

    `d_aic` and `d_loo` say how far each is behind the best, and `dse_loo` is the standard error of that.
    `w_aic` is the Akaike weight and `w_loo` the stacking weight. `high_k` counts events whose LOO term is
    unreliable. `lfo` adds leave-future-out scores, which refits each model several times.
    """
    if not isinstance(results, Mapping) or not all(isinstance(x, Fit | Sampled) for x in results.values()):
        raise TypeError("compare takes a dict of fits or posteriors by name.")
    if not results:
        raise ValueError("There is nothing to compare.")
    first, events = next(iter(results)), next(iter(results.values())).events
    for name, result in results.items():
        if not result.events.same_as(events):
            raise ValueError(f"{first} and {name} were fitted to different events, so their scores cannot be compared.")
    typed = [result.events.types for result in results.values() if result.process.type_names]
    if typed and not (len(typed) == len(results) and all(np.array_equal(types, typed[0]) for types in typed)):  # type: ignore[arg-type]
        raise ValueError("A model with types also scores each event's type, so all must have the same types, or none.")
    table = pd.DataFrame(
        [(result.n_parameters, result.loglik, result.aic) for result in results.values()],
        index=pd.Index(list(results), name="model"),
        columns=["parameters", "loglik", "aic"],
    )
    table["d_aic"] = table["aic"] - table["aic"].min()
    table["w_aic"] = (odds := np.exp(-table["d_aic"] / 2)) / odds.sum()
    if any(learned := [bool(result.process.latent) for result in results.values()]):
        table["learned"] = learned
    posteriors = {name: result.spread or result for name, result in results.items() if not isinstance(result, Fit)}
    if not posteriors:
        return table.sort_values("aic", kind="stable")
    scores = {name: loo(post) for name, post in posteriors.items()}
    table = table.join(_score_columns(scores, "loo"))
    table["w_loo"] = _stacking(scores)
    table["p_loo"] = pd.Series({name: score.p for name, score in scores.items()})
    table["high_k"] = pd.Series({name: int((s.pareto_k > s.good_k).sum()) for name, s in scores.items()}, dtype="Int64")
    converged = {name: post.converged and results[name].converged for name, post in posteriors.items()}
    if lfo:
        scores = {name: leave_future_out(posterior_of(post, "Leave-future-out")) for name, post in posteriors.items()}
        table = table.join(_score_columns(scores, "lfo"))
        converged = {name: converged[name] and not score.warning for name, score in scores.items()}
    table["converged"] = pd.Series(converged, dtype="boolean")
    return table.sort_values(
        "d_loo" if len(posteriors) == len(results) and ranked(table)[1] == "LOO" else "aic", kind="stable"
    )


def ranked(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """A comparison in the order to report it, and the criterion by which its first model leads.

    Posteriors are ranked by LOO, unless a baseline is learned. A point estimate among them leads only if it has the
    best AIC of all.
    """
    learned = "learned" in table and table["aic"].notna().all()
    if learned or "d_loo" not in table or np.isnan(table.loc[table["aic"].fillna(np.inf).idxmin(), "d_loo"]):
        return table.sort_values("aic", kind="stable"), "AIC"
    return table.sort_values(["d_loo", "aic"], kind="stable"), "LOO"
