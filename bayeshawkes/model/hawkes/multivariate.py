"""The dimension of types, each of which excites itself and the others.

A multivariate model's own values have an axis over the pairs of source and target that have a kernel: for the weights,
and for the timescales if those are per pair. `mu` and `level` have one over the types. Users see (source, target)
matrices. `Univariate` answers the same calls and adds no axis.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Floats, trailing
from ...events import Events
from ..baselines import joined
from ..parameters import Named, Parameter, Values
from .terms import Terms

RATES = "mu", "level"


class Univariate:
    names: tuple[str, ...] = ()
    count, shared, total = 1, False, "n"
    """`total` names the sum of a kernel's weights."""
    dead_rows = np.zeros(1, int)
    """Each kernel's row in the tables of dead time."""

    def __init__(self, kernel: Terms, jump_rows: Floats) -> None:
        """`jump_rows` has the row of jumps that each of the kernel's terms takes."""
        self.kernel, self.paired, self.silent = kernel, set[str](), np.zeros(1, bool)
        self.data = {"types": np.empty(0), "rows": np.column_stack([0 * jump_rows, jump_rows])}
        self.data["dead_rows"] = 0 * jump_rows

    def lead(self, name: str) -> tuple[int, ...]:
        """The axes that a parameter gets before its own."""
        return ()

    def widened(self, p: Parameter) -> Parameter:
        return p

    def public(self, name: str, value: Any) -> Any:
        return value

    def own(self, name: str, value: Floats) -> Floats:
        return value

    def radius(self, totals: Any, xp: Any = np) -> Any:
        """`n`, from each kernel's total."""
        return totals

    def flattened(self, rates: Any, branching: Any, tau: Any, data: Named, xp: Any) -> tuple[Any, Any, Any]:
        """As the recursion takes them."""
        return rates, branching, tau

    def unflattened(self, value: Any) -> Any:
        """From (target, the recursion's term) to the shape of the kernel's terms."""
        return value[..., 0, :]

    def mean(self, branching: Any, tau: Any, data: Named, xp: Any) -> tuple[Any, Any]:
        """The terms of all that an average event excites."""
        return branching, tau

    def weight_behind(self, name: str, values: Named) -> Any:
        """The weight of the part of the kernel that a parameter belongs to, in a shape to broadcast with it."""
        weight = values[owner := self.kernel.owner[name]]
        if self.shared and name != owner:
            weight = weight.sum(-1 - (owner == "branching")) / self.count
        return trailing(weight, len(self.kernel.parameters[name].shape) - (owner == "branching"))


class Multivariate(Univariate):
    total = "excitation"

    def __init__(self, kernel: Terms, jump_rows: Floats, spec: Any, events: Events, length: int) -> None:
        """`length` counts the events that the likelihood sees, with their history."""
        assert events.types is not None
        if len(events.history) and events.history_types is None:
            raise ValueError("The history has no types. Call by_side() before cutting a window with its history.")
        self.kernel, self.names, self.shared = kernel, spec.types, spec.timescales == "shared"
        self.paired = {self.total, *(kernel.weights if self.shared else kernel.parameters)}
        count = self.count = len(self.names)
        self.counts = np.bincount(events.types, minlength=count)
        self.source, self.target = np.nonzero(np.ones((count, count)) if spec.cross else np.eye(count))
        pairs, terms = len(self.source), len(jump_rows)
        self.pair_of = np.full((count, count), pairs)
        """Each (source, target)'s place among the pairs; one past the last where it has no kernel."""
        self.pair_of[self.source, self.target] = np.arange(pairs)
        self.absent, self.dead_rows = self.pair_of == pairs, (self.source * count + self.target)[:, None]
        self.silent = np.zeros(pairs, bool)
        """The pairs whose excitation is fixed at zero."""
        # The recursion has a term for each source, or else for each pair.
        if self.shared:
            source, term = np.divmod(np.arange(count * terms), terms)
            timescale, pair = term, self.pair_of[source].T
        else:
            own, term = np.divmod(timescale := np.arange(pairs * terms), terms)
            source, pair = self.source[own], np.where(self.target[own] == np.arange(count)[:, None], own, pairs)
        past = np.empty(0) if events.history_types is None else events.history_types
        self.data = {
            "types": np.append(past, events.types[: length - len(past)]).astype(float),
            "rows": np.column_stack([source, jump_rows[term]]).astype(float),
            "dead_rows": (source * count + np.arange(count)[:, None]).ravel().astype(float),
            "weight_places": np.minimum(pair * terms + term, pairs * terms).ravel().astype(float),
            "timescale_places": timescale.astype(float),
            "source_shares": self.counts[self.source] / max(len(events), 1),
        }

    def lead(self, name: str) -> tuple[int, ...]:
        return (self.count,) if name in RATES else self.source.shape if name in self.paired else ()

    def widened(self, p: Parameter) -> Parameter:
        """A type with no events has no rate and no weights, and nothing of it is fitted. Nor of a silent pair."""
        if not (lead := self.lead(p.name)):
            return p
        counts = np.minimum(self.counts[self.source], self.counts[self.target]) * ~self.silent
        shares = trailing(np.sqrt((self.counts if p.name in RATES else counts) / self.counts.sum()), len(p.shape))
        fixed = np.where((shares == 0) & np.isnan(p.fixed), p.start or 0.0, p.fixed)
        return replace(p, shape=lead + p.shape, scale=p.scale * (1 if p.name == "mu" else shares), fixed=fixed)

    def _own_axes(self, name: str) -> tuple[slice, ...]:
        return (slice(None),) * (name != self.total and len(self.kernel.parameters[name].shape))

    def public(self, name: str, value: Any) -> Any:
        """From pairs to (source, target). A pair with no kernel has no weight, and its source's own timescales."""
        if name not in self.paired:
            return value
        axes = self._own_axes(name)
        value = value[(..., np.where(self.absent, self.pair_of.diagonal()[:, None], self.pair_of), *axes)]
        return value * trailing(~self.absent, len(axes)) if name in (self.total, *self.kernel.weights) else value

    def own(self, name: str, value: Any) -> Floats:
        return value[(..., self.source, self.target, *self._own_axes(name))] if name in self.paired else value

    def radius(self, totals: Any, xp: Any = np) -> Any:
        """The spectral radius: the factor by which each generation of events grows, in the long run."""
        matrices = self.public(self.total, totals)
        if xp is np:
            return np.abs(np.linalg.eigvals(np.nan_to_num(matrices))).max(-1)
        from ...recursion.ops.spectral_radius import SpectralRadius

        return SpectralRadius()(matrices.reshape((-1, self.count, self.count)))[0].reshape(totals.shape[:-1])

    def flattened(self, rates: Any, branching: Any, tau: Any, data: Named, xp: Any) -> tuple[Any, Any, Any]:
        branching, (weights, timescales) = joined(branching, xp), ("weight_places", "timescale_places")
        branching = xp.concatenate([branching, 0 * branching[..., :1]], -1)[..., data[weights].astype("int64")]
        return joined(rates, xp), branching, joined(tau, xp)[..., data[timescales].astype("int64")]

    def unflattened(self, value: Any) -> Any:
        places = np.argsort(self.data["weight_places"], kind="stable")[: len(self.source) * len(self.kernel.rows)]
        return value[(..., *np.divmod(places.reshape(len(self.source), -1), len(self.data["rows"])))]

    def mean(self, branching: Any, tau: Any, data: Named, xp: Any) -> tuple[Any, Any]:
        branching = branching * data["source_shares"][:, None]
        return (branching.sum(-2) if self.shared else joined(branching, xp)), joined(tau, xp)

    def divided(self, values: Values, own: float) -> Values:
        """A univariate model's values, where the share `own` of a kernel stays with its source at least."""
        shares = self.counts / self.counts.sum()
        split = own * (self.source == self.target) + (1 - own) * shares[self.target]
        return values | self.kernel.scaled(values, split) | {"mu": np.outer(shares, values["mu"])}
