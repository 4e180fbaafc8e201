"""Draws from your own PyMC model, as a result that the tests, forecasts, plots and reports take."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats, FrozenDict
from ..events import Events
from ..model.hawkes.external import ExternalHawkes, GivenKnots, GivenTerms
from ..model.parameters import Named, Params, reported, rows
from ..recursion.intervals import checked_knots
from .convergence import Convergence, diagnose
from .results import Sampled

if TYPE_CHECKING:
    import xarray as xr

MOST_SHOWN = 500
"""A variable with more values, such as one for each event, is left out of summaries and of the convergence checks."""


def _shown(posterior: Any, ours: Named) -> dict[str, Floats]:
    """The user's variables, and then the branching ratio, by chain and draw."""
    lead = posterior.sizes["chain"], posterior.sizes["draw"]
    own = {str(name): x.values for name, x in posterior.data_vars.items() if x.dtype.kind in "fi" and "::" not in name}
    own = {name: x for name, x in own.items() if 0 < x[0, 0].size <= MOST_SHOWN}
    sums = {name: ours[name].reshape(lead + ours[name].shape[1:]) for name in ("n", "excitation") if name in ours}
    other = [x for x in sums if x in own and not (own[x].shape == sums[x].shape and np.allclose(own[x], sums[x]))]
    return {"your_" * (name in other) + name: x for name, x in own.items()} | sums


@dataclass(frozen=True, eq=False, repr=False)
class Draws(Sampled):
    """What `from_pymc` returns. `idata` is your own. There is no maximum of the likelihood, and so no AIC."""

    idata: "xr.DataTree"
    convergence: Convergence
    _draws: Params
    """As a built-in model would report them: each source's jumps have a mean of 1, and its weights the rest."""
    _prior_n: Floats
    spread = None
    loglik = aic = n_parameters = np.nan  # type: ignore[assignment]

    @cached_property
    def params(self) -> Params:  # type: ignore[override]
        """The draw with the median `n`."""
        middle = np.argsort(self._draws["n"])[len(self._draws["n"]) // 2]
        return FrozenDict(reported({name: value[middle] for name, value in self._draws.items()}))

    def prior_n(self) -> Floats:
        return self._prior_n

    def _summarised(self) -> Params:
        own = {name: x.reshape(-1, *x.shape[2:]) for name, x in _shown(self.idata["posterior"], self._draws).items()}
        return own | self.process.derived(self._draws)

    def _noted(self, table: pd.DataFrame, fixed: Floats) -> pd.DataFrame:
        ours = {name: x for name, x in self._draws.items() if name in ("n", "excitation")}
        notes = self.process.notes(ours)
        return table.assign(
            note=[notes.get(row, "") if row.startswith(("n", "excitation[")) else "" for row in table.index]
        )

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        heading = [f"Your own model on {len(self.events):,} events", f"{self.convergence}; 90% intervals"]
        return heading, self.summary().drop(columns=["mean", "ess_tail"])


def _arguments(group: Any, given: Named) -> dict[str, Floats]:
    """Each argument of `hawkes_loglik`, with one axis for the draws of all chains."""
    count, arrays = group.sizes["chain"] * group.sizes["draw"], {}
    for name, source in given.items():
        if isinstance(source, str) and source not in group.data_vars:
            raise ValueError(
                f"The posterior has no {source!r}: keep it with pm.Deterministic, or give {name}= its name or value."
            )
        value = group[source].values if isinstance(source, str) else np.asarray(source)[None, None]
        value = np.atleast_3d(value).astype(float)
        arrays[name] = np.broadcast_to(value.reshape(-1, *value.shape[2:]), (count, *value.shape[2:]))
    return arrays


def _model(events: Events, arrays: Named, knots: Floats) -> ExternalHawkes:
    """Check the arguments' shapes, as `hawkes_loglik` does."""
    shapes, nodes = {name: value.shape[1:] for name, value in arrays.items()}, max(len(knots), 1)
    typed, terms = len(shapes["branching"]) == 3, shapes["branching"][-1]
    types = (len(events.type_names),) * typed
    wanted = {"mu": [(*types, nodes)] + [types] * (typed and nodes == 1), "branching": [(*types, *types, terms)]}
    wanted |= {"tau": [(terms,), *wanted["branching"]], "jumps": [(*x, len(events)) for x in ((), (1,), (terms,))]}
    for name, shape in shapes.items():
        if shape not in wanted[name]:
            raise ValueError(f"{name} has the shape {shape} in a draw, where {wanted[name][0]} is needed.")
    if not (
        np.all(arrays["tau"] > 0) and np.all(arrays["mu"] >= 0) and all(np.isfinite(x).all() for x in arrays.values())
    ):
        raise ValueError("The draws must be finite, with tau positive and mu not negative.")
    jumps = (np.prod(shapes["jumps"][:-1], dtype=int), len(events.history) + len(events)) if "jumps" in shapes else None
    options: dict[str, Any] = {"types": typed, "timescales": "pair" if len(shapes["tau"]) == 3 else "shared"}
    return ExternalHawkes(GivenTerms(terms), GivenKnots(tuple(knots.tolist())), jumps=jumps, **options)


def _params(process: Any, arrays: Named) -> Params:
    types, events, count = process.types, process.events, len(arrays["mu"])
    values = {name: types.own(name, arrays[name]) for name in ("branching", "tau")}
    values["mu"] = arrays["mu"].reshape(count, *types.lead("mu"), -1)
    if "jumps" in arrays:
        history = len(events.history)
        jumps = np.pad(
            arrays["jumps"].reshape(count, -1, len(events)), [(0, 0), (0, 0), (history, 0)], constant_values=1
        )
        kinds = process.data["types"].astype(int) if types.names else np.zeros(jumps.shape[-1], int)
        mine = kinds[history:, None] == np.arange(types.count)
        means = jumps[..., history:] @ (mine / mine.sum(0).clip(1))
        means[means == 0] = 1
        values["jumps"] = np.divide(jumps, means[..., kinds], out=jumps)
        values["branching"] = values["branching"] * (
            means[..., types.source].swapaxes(1, 2) if types.names else means[..., 0]
        )
    return process.public(values, None, np)


def from_pymc(
    events: Events,
    idata: "xr.DataTree",
    *,
    mu: str | ArrayLike = "mu",
    branching: str | ArrayLike = "branching",
    tau: str | ArrayLike = "tau",
    knots: ArrayLike = (),
    jumps: str | None = None,
) -> Draws:
    """The draws of a model built on `hawkes_loglik`, for the tests, `loo`, `compare`, forecasts, plots and reports.

    Give what that call was given: for each argument, the name of a variable in the posterior, or its constant value.
    If `idata` has a `prior` group too, `criticality` says what the prior made of `n`.
    """
    given: dict[str, Any] = {"mu": mu, "branching": branching, "tau": tau} | ({"jumps": jumps} if jumps else {})
    arrays, posterior = _arguments(idata["posterior"], given), idata["posterior"]
    process = (model := _model(events, arrays, checked_knots(knots))).bind(events)
    draws, prior = _params(process, arrays), np.empty(0)
    if "prior" in idata.children and all(x in idata["prior"].data_vars for x in given.values() if isinstance(x, str)):
        prior = _params(process, _arguments(idata["prior"], given))["n"]
    stats = idata["sample_stats"].data_vars if "sample_stats" in idata.children else {}
    lead = posterior.sizes["chain"], posterior.sizes["draw"]
    convergence = diagnose(
        rows(_shown(posterior, draws), 2), stats["diverging"].values if "diverging" in stats else np.zeros(lead)
    )
    return Draws(model, process, idata, convergence, draws, prior)
