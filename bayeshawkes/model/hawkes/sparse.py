"""A Hawkes process whose matrix is mostly zeros. Nothing in it costs types squared per event, or builds a graph."""

from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from ...arrays import Floats
from ...recursion import likelihood
from ...recursion.dead_loglik import DeadTime
from ...recursion.intervals import exposures
from ...recursion.many_types import Decays, Stream, holes_of
from ..learned.features import PARAMETERS
from ..parameters import Named, Params, Values, rows
from .likelihood import Traced
from .process import NOTES, HawkesProcess

DENSE_TYPES, MOST_TYPES = 10, 128
SPARSE = f"A sparse model (any with more than {DENSE_TYPES} types)"
MEAN = "mean_branching"


def check_sparse(model: Any) -> None:
    """Refuse what a sparse model cannot have."""
    extras = {
        "marks": model.marks,
        "seasons": model.seasonal,
        "factors, and so no state": model.factors,
        "timescales per pair": model.timescales == "pair",
        f"kernel such as {model.kernel.name}": model.kernel.parametric,
        "baseline of your own": model.baseline and not model.baseline.built_in,
    }
    if found := [name for name, present in extras.items() if present]:
        raise ValueError(
            f"{SPARSE} takes no {found[0]}: use a plain sum of exponentials, such as exp3, or fewer types."
        )


class SparseProcess(HawkesProcess):
    @property
    def sparse(self) -> Self:
        return self

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(f"{SPARSE} has no priors and no posterior: use fit_mle (--method mle), or fewer types.")

    own_space = own_priors = loglik_graph = refuse

    @cached_property
    def stream(self) -> Stream:
        types, holes = self.data["types"].astype(int), self.dead.holes if self.dead else None
        past, nodes = len(self.events.history), self.layout.nodes
        return Stream(self.times, types, self.types.count, past, self.intervals, nodes, holes)

    @cached_property
    def dead_data(self) -> Values:
        return self.data

    def dead_shares(self, tau: Any, data: Named, xp: Any, by_window: bool = False) -> Any:
        types, each = self.types, tau.reshape(-1, tau.shape[-1])
        lost = np.array([types.own("branching", Decays(self.stream, x).lost()) for x in each])
        return lost.reshape(*tau.shape[:-2], *lost.shape[1:]) / np.maximum(types.counts, 1)[types.source, None]

    def loglik(self, values: Values) -> float:
        weights = self.types.public("branching", values["branching"])
        return Decays(self.stream, values["tau"]).loglik_gradient(self.rates(values, None), weights)[0]

    def _target(
        self, kind: int | None, times: Floats, marking: Any, dead: DeadTime | None, inputs: tuple, _: Any
    ) -> Traced:
        """Only the terms that have a weight are traced."""
        rates, branching = (x.reshape(self.types.count, -1) for x in inputs[:2])
        rates, branching = (x.sum(0) if kind is None else x[kind] for x in (rates, branching))
        used = np.union1d(0, np.flatnonzero(branching))
        marking, terms = (*marking[:2], marking[2][used]), (branching[used], inputs[2][used])
        if dead:
            alone = DeadTime(self.events, holes_of(dead.holes, kind or 0), self.layout.nodes)
            return alone.trace(marking, rates, *terms)
        return likelihood.trace(times, marking, self.data["intervals"], rates, *terms)

    def counted(self, params: Params) -> int:
        """The weights that are not zero, the types' levels, the free timescales, and what the shape takes."""
        shape = self.layout.knots + self.layout.levels - 2
        if latent := self.latent:
            shape = len(latent.used) + sum(PARAMETERS[x.kind] for x in latent.baseline.features or ())
        free = np.isnan(self.fixed.get("tau", np.nan) + params["tau"])
        return shape + int(sum(map(np.count_nonzero, (params["branching"], self.types.counts, free))))

    def overall(self, params: Params) -> Params:
        """What a fit's covariance has: `n`, and the kernel of an average event."""
        return {"n": params["n"], MEAN: self.average_terms(params)[0], "tau": params["tau"]}

    def mean_rates(self, rates: Floats) -> Floats:
        """Over the open time, of rates by node."""
        return rates @ exposures(self.layout.intervals, self.layout.nodes) / self.events.duration

    def derived(self, params: Params) -> Params:
        means = {"mean_mu": self.mean_rates(self.rates(self.own(params), None))} if self.layout.nodes > 1 else {}
        return super().derived(params) | {MEAN: self.overall(params)[MEAN]} | means

    def listed(self, params: Params) -> dict[str, Any]:
        """Without the zeros of the matrices, and with each type's mean baseline in place of its value at each knot."""
        matrices = [name for name in params if self.axes.get(name, ())[:1] == ("source",)]
        hidden = [*matrices, *("mu", "level") * (self.layout.nodes > 1)]
        listed = rows({name: value for name, value in params.items() if name not in hidden})
        for name in matrices:
            places = map(tuple, np.argwhere(params[name]))
            listed |= {f"{name}[{','.join(map(str, place))}]": params[name][place] for place in places}
        return listed

    def notes(self, draws: Params) -> dict[str, str]:
        names, notes = self.type_names, NOTES | dict(self._timescale_notes(draws))
        for i, j in np.argwhere(draws["excitation"].any(0)):
            pair = [f"excitation[{i},{j}]", f"excitation_dead[{i},{j}]"]
            pair += [f"branching[{i},{j},{k}]" for k in range(self.kernel.exponentials)]
            notes |= dict.fromkeys(pair, f"{names[i]} -> {names[j]}")
        notes |= {f"{x}[{i}]": name for i, name in enumerate(names) for x in ("mu", "mean_mu")}
        notes |= {f"{MEAN}[{k}]": "what an average event triggers" for k in range(self.kernel.exponentials)}
        return notes | {"n": "the spectral radius of excitation"}

    @property
    def caveats(self) -> list[str]:
        shape = "The types share the shape of their baseline, which the intervals take as known."
        return [
            *super().caveats,
            f"{SPARSE} takes only sums of exponentials, by maximum likelihood: nothing is sampled.",
            "Entries too weak to tell from zero are set to zero, and are missing from n.",
            *[shape] * (self.layout.nodes > 1),
        ]
