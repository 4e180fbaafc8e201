"""Draws from your own PyMC model, made ready for the residual tests and LOO."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats, frozen
from ..events import Events
from ..model.outcomes import Trace, tracer
from ..model.parameters import Params, rows
from ..recursion import likelihood
from ..recursion.dead_loglik import plain_dead_time
from ..recursion.intervals import checked_knots, cut_intervals
from .convergence import Convergence, diagnose
from .results import Sampled, interval

if TYPE_CHECKING:
    import xarray as xr


class _Terms:
    """As much of a process as the tests need: the arguments of `hawkes_loglik`, draw by draw."""

    def __init__(self, events: Events, knots: Floats) -> None:
        self.events, self.intervals = events, frozen(cut_intervals(events.segments, knots))
        self.dead = plain_dead_time(events, knots)

    def traces(self, draws: Params) -> Iterator[Trace]:
        times, finish = frozen(np.append(self.events.history, self.events.times)), tracer(self.events, self.intervals)
        for i, inputs in enumerate(
            zip(*(np.array(draws[x], order="C") for x in ("mu", "branching", "tau")), strict=True)
        ):
            marking: Any = None
            if "jumps" in draws:
                jumps = np.pad(
                    np.atleast_2d(draws["jumps"][i]), ((0, 0), (len(self.events.history), 0)), constant_values=1
                )
                marking = jumps, np.empty(0), np.outer(np.arange(len(inputs[2])) % len(jumps), [0.0, 1.0])
            if self.dead:
                yield finish(*self.dead.trace(marking, *inputs))
            else:
                yield finish(*likelihood.trace(times, marking, self.intervals, *inputs))


@dataclass(frozen=True, eq=False, repr=False)
class Draws(Sampled):
    """What `from_pymc` returns. It has no maximum of the likelihood, and so no AIC."""

    idata: "xr.DataTree"
    convergence: Convergence
    spread = None
    loglik = aic = n_parameters = np.nan  # type: ignore[assignment]

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        draws = pd.DataFrame(rows({name: x for name, x in self.draws().items() if name != "jumps"}, draw_axes=1))
        table = pd.DataFrame(interval(draws.to_numpy(), 0.9), draws.columns)[["median", "lower", "upper"]]
        heading = [f"Your own model on {len(self.events):,} events", f"{self.convergence}; 90% intervals"]
        return heading, table.assign(note="")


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
    """The draws of a model built on `hawkes_loglik`, for `residual_tests` and its kin, `loo` and `compare`.

    Give what that call was given: for each argument, the name of a variable in the posterior, or its constant value.
    """
    import xarray as xr

    knots, posterior = checked_knots(knots), idata["posterior"]
    lead, arrays = (posterior.sizes["chain"], posterior.sizes["draw"]), {}
    given: dict[str, Any] = {"mu": mu, "branching": branching, "tau": tau} | ({"jumps": jumps} if jumps else {})
    for name, source in given.items():
        if isinstance(source, str) and source not in posterior.data_vars:
            raise ValueError(
                f"The posterior has no {source!r}: keep it with pm.Deterministic, or give {name}= its name or value."
            )
        value: Any = (
            posterior[source].values if isinstance(source, str) else np.broadcast_to(source, lead + np.shape(source))
        )
        arrays[name] = np.atleast_3d(value).astype(float)
    wanted = {"mu": max(len(knots), 1), "tau": arrays["branching"].shape[-1], "jumps": len(events)}
    for name, size in wanted.items():
        if name in arrays and arrays[name].shape[-1] != size:
            raise ValueError(f"{name} has {arrays[name].shape[-1]} values to a draw, where {size} are needed.")
    if not (
        np.all(arrays["tau"] > 0) and np.all(arrays["mu"] >= 0) and all(np.isfinite(x).all() for x in arrays.values())
    ):
        raise ValueError("The draws must be finite, with tau positive and mu not negative.")
    stats = idata["sample_stats"].data_vars if "sample_stats" in idata.children else {}
    diverging = stats["diverging"].values if "diverging" in stats else np.zeros(lead)
    convergence = diagnose(rows({name: x for name, x in arrays.items() if name != "jumps"}, 2), diverging)
    plain = {name: (("chain", "draw", *(f"{name}_{i}" for i in range(x.ndim - 2))), x) for name, x in arrays.items()}
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(plain)})
    return Draws(None, _Terms(events, knots), tree, convergence)  # type: ignore[arg-type]
