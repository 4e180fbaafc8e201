"""One window's fits, as rows of plain values. This is all that runs on a worker."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version
from typing import Any

import numpy as np

from ..analysis.loo import loo
from ..analysis.residuals import FIRST_LAG, LEVEL, TESTS, residual_pvalues, run_tests
from ..analysis.sloppiness import effective_timescales
from ..arrays import Floats
from ..events import Events
from ..inference.optimize import Search, bind, maximum, one_thread
from ..inference.results import LONG, Fit, Posterior, Result, interval, profile_range
from ..model.days import HOUR, wall_seconds
from ..model.model import Model
from ..model.parameters import Params, rows
from .plan import Plan
from .tables import residual_counts

type Row = dict[str, Any]

VERSION = version("bayeshawkes")


@dataclass(frozen=True)
class Job:
    """A window, with only its own events, in the form of `Events.to_plain`."""

    plan: Plan
    models: Mapping[str, Model]
    """The plan's. As objects, they bring a user's own classes with them."""
    instrument: str
    start: float
    events: tuple[dict, dict]


def installed_version() -> str:
    return VERSION


def _quantities(result: Result, draws: Params) -> dict[str, Floats]:
    """The numbers that get a column, at each draw."""
    process: Any = result.process
    # The long ones differ in length from row to row, so they stay in `params`.
    short = {name: x for name, x in draws.items() if not re.match(LONG, name)}
    named = rows(short | process.derived(draws), draw_axes=1)
    if process.kernel:
        named["mu"] = process.mean_baseline(draws)
    if process.kernel and process.has_distinct_timescales and not (process.type_names or process.windows):
        branching, tau = process.terms(draws)
        named["timescales"] = effective_timescales(branching, tau, len(result.events), result.events.duration)
    return named


def _as_json(params: Params) -> str:
    return json.dumps({name: np.asarray(value).tolist() for name, value in params.items()})


def _fit_columns(fit: Fit, lags: int) -> Row:
    row: Row = {"parameters": fit.n_parameters, "loglik": fit.loglik, "aic": fit.aic}
    row |= {name: value[0].item() for name, value in _quantities(fit, fit.draws()).items()}
    row |= {f"{name}_se": float(error) for name, error in rows(fit.errors).items() if name in row}
    if fit.profile is not None:
        row["n_lower"], row["n_upper"] = map(float, profile_range(fit.profile, fit.profile["n"], 0.9))
    process, names = fit.process, fit.process.type_names
    kinds = {f"[{i}]": i for i in range(len(names)) if np.sum(fit.events.types == i) > 1}
    series = {suffix: next(process.residuals(fit.draws(), kind)) for suffix, kind in ({"": None} | kinds).items()}
    for suffix, each in series.items():
        tests = run_tests(each, np.arange(FIRST_LAG, FIRST_LAG + lags))
        row |= {f"p_{name}{suffix}": float(p) for name, (_, p) in zip(TESTS, tests, strict=True)}
    row["residual_counts"] = residual_counts(series[""])
    if process.latent:
        baseline = process.latent.baseline
        row |= {
            "knot_seconds": list(baseline.knots or ()),
            "features": json.dumps(list(map(asdict, baseline.features or ()))),
        }
    elif (knots := getattr(process.baseline, "knots", None)) and "mu" in fit.params:
        wall = wall_seconds(fit.events, np.array(knots), 0.0) / HOUR
        row["knot_hours"] = (wall - wall[0] // 24 * 24).round(6).tolist()
    return row | {"params": _as_json(fit.params)}


def _posterior_columns(post: Posterior, lags: int) -> Row:
    row: Row = {}
    for name, draws in _quantities(post, post.draws()).items():
        row |= {column: float(value) for column, value in interval(draws, 0.9, f"{name}_").items()}
    score, p = loo(post), residual_pvalues(post, lags=lags)[list(TESTS)]
    row |= {f"p_{name}_median": float(value) for name, value in p.median().items()}
    return row | {
        "passing_draws": float((p >= LEVEL).all(axis=1).mean()),
        "elpd_loo": score.elpd,
        "se_loo": score.se,
        "high_k": int((score.pareto_k > score.good_k).sum()),
        "converged": post.converged and (post.spread or post).converged,
        "r_hat": max(post.convergence.r_hat.values(), default=np.nan),
        "ess_bulk": min(post.convergence.ess.values(), default=np.nan),
        "ess_tail": min(post.convergence.ess_tail.values(), default=np.nan),
        "posterior_params": _as_json(post.params),
        "positions_sampled": post.spread is not None,
    }


def _row(job: Job, name: str, model: Model, events: Events, search: Search) -> Row:
    plan, mle = job.plan, maximum(model, bind(model, events), search)
    if plan.method == "mle":
        return _fit_columns(mle, plan.lags)
    from ..inference.positions import needs_positions, sample_positions
    from ..inference.sampling import posterior

    seed = int(sha256(repr((int(plan.seed), job.instrument, job.start, name)).encode()).hexdigest()[:15], 16)
    post = posterior(mle, search, plan.budget, seed)
    if plan.positions and needs_positions(post):
        post = sample_positions(post, draws=plan.budget.draws, retries=plan.budget.retries, cores=1)
    return _fit_columns(post.mle, plan.lags) | _posterior_columns(post, plan.lags)


@one_thread()
def fit_window(job: Job) -> list[Row]:
    """A row per model. One that fails has only its `error`."""
    events, search, found = Events.from_plain(*job.events), Search(), []
    for name, model in job.models.items():
        try:
            found.append(_row(job, name, model, events, search))
        except (MemoryError, OSError):
            raise  # The machine's fault, not the window's, so a later run tries again.
        except Exception as error:
            found.append({"error": reason(error)})
    return found


def reason(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split()).removeprefix("ValueError: ")
