"""A Hawkes model with several types of event, each of which excites itself and the others.

Its own values have an axis over the pairs of source and target that have a kernel: for the weights, and for the
timescales if those are per pair. `mu` and `level` have one over the types. Users see (source, target) matrices.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats
from ..events import Events
from ..events.ties import one_per_tick
from ..recursion import likelihood
from ..recursion.dead_loglik import DeadTime
from ..recursion.intervals import END, OPENS
from .baselines import joined, node_rates
from .dead_time import dead_shares, whole, without_dead
from .hawkes import Hawkes
from .hawkes_params import sorted_terms
from .hawkes_process import HawkesProcess
from .hawkes_starts import LEAST_START
from .learned.latent import MEANINGS
from .learned.walk import SIZES
from .parameters import Params, Space, Values
from .protocol import Process
from .scales import CLOCK_TICKS
from .typed_priors import BASELINE, SHAPES, WEIGHTS, TypedPriors, pair_terms

WALKS = ("common", "between types")


def spectral_radius(matrix: Any, xp: Any = np) -> Any:
    """The branching ratio of the whole: the factor by which each generation of events grows, in the long run."""
    values = np.linalg.eigvals(np.nan_to_num(matrix)) if xp is np else xp.linalg.eig(matrix)[0]
    return xp.abs(values).max(-1)


class TypedProcess(HawkesProcess):
    def __init__(self, model: Hawkes, events: Events, stop: float = np.inf) -> None:
        super().__init__(model, events, stop)
        assert events.types is not None
        if len(events.history) and events.history_types is None:
            raise ValueError("The history has no types. Call by_side() before cutting a window with its history.")
        count, self.shared = self.targets, model.timescales == "shared"
        self.counts = np.bincount(events.types, minlength=count)
        self.source, self.target = np.nonzero(np.ones((count, count)) if model.cross else np.eye(count))
        pairs, terms = len(self.source), len(self.jumps.rows)
        self.pair_of = np.full((count, count), pairs)
        """Each (source, target)'s place among the pairs; one past the last where it has no kernel."""
        self.pair_of[self.source, self.target] = np.arange(pairs)
        # The recursion has a term for each source, or else for each pair.
        if self.shared:
            source, term = np.divmod(np.arange(count * terms), terms)
            timescale, pair = term, self.pair_of[source].T
        else:
            own, term = np.divmod(timescale := np.arange(pairs * terms), terms)
            source, pair = self.source[own], np.where(self.target[own] == np.arange(count)[:, None], own, pairs)
        past = np.empty(0) if events.history_types is None else events.history_types
        self.data |= {
            "types": np.append(past, events.types[: len(self.times) - len(past)]).astype(float),
            "rows": np.column_stack([source, self.jumps.rows[term]]).astype(float),
            "weight_places": np.minimum(pair * terms + term, pairs * terms).ravel().astype(float),
            "timescale_places": timescale.astype(float),
            "source_shares": self.counts[self.source] / max(len(events), 1),
        }
        if events.merging and not self.jumps:
            self.data["dead_rows"] = (source * count + np.arange(count)[:, None]).ravel().astype(float)
        self.structure += f" {self.shared}"

    @cached_property
    def own_space(self) -> Space:
        one, parameters = self._one_stream(), []
        rarer = np.sqrt(np.minimum(self.counts[self.source], self.counts[self.target]) / self.counts.sum())
        for p in one.parameters.values():
            if p.name in BASELINE:
                shares = np.sqrt(self.counts / self.counts.sum())[:, None]
                absent, scale = shares == 0, np.multiply(p.scale, shares if p.name == "level" else 1)
                p = replace(p, shape=(self.targets, *p.shape), scale=scale)
            elif p.name in WEIGHTS or (p.name in SHAPES and not self.shared):
                shares = rarer[:, None] if p.shape else rarer
                absent, p = shares == 0, replace(p, shape=(len(rarer), *p.shape), scale=p.scale * shares)
            else:
                absent = np.False_
            # A type with no events has no rate and no weights, and nothing of it is fitted.
            idle = self.scales.slow if p.name.startswith("tau") else 0.0
            parameters.append(replace(p, fixed=np.where(absent & np.isnan(p.fixed), idle, p.fixed)))
        return Space(parameters, uncounted=one.uncounted)

    def own_priors(self) -> TypedPriors:
        if not self.counts.all():
            raise ValueError(
                f"There are no events of the type {self.model.types[self.counts.argmin()]} to sample from."
            )
        return TypedPriors(
            self._prior_arguments(self._one_stream()), self.source, self.target, self.counts, self.shared
        )

    def _variant(self, **changes: Any) -> "TypedProcess":
        return TypedProcess(replace(self.model, **changes), self.events, self.stop)

    def _from_one_stream(self, values: Values, own: float) -> Values:
        """One stream's values, where the share `own` of each kernel stays with its source and the rest is by chance."""
        shares = self.counts / self.counts.sum()
        split = own * (self.source == self.target) + (1 - own) * shares[self.target]
        spread = {
            name: np.multiply.outer(split, np.maximum(values[name], LEAST_START)) for name in WEIGHTS if name in values
        }
        return values | spread | {"mu": np.outer(shares, values["mu"])} | self.jumps.neutral

    def _starts(self, optima: Callable[[Process], list[Values]]) -> list[Values]:
        # One stream would spend a term on the equal stamps, which is of no use here.
        events = one_per_tick(self.events)
        scales = replace(self.scales, rate=self.scales.rate * (len(events) / len(self.events)))
        plain = HawkesProcess(replace(self.model.plain, scales=scales), events, self.stop)
        own = (0.0, 0.9) if self.model.cross else (1.0,)
        starts = [self._from_one_stream(values, share) for values in optima(plain) for share in own]
        starts += [self._from_one_stream(values, own[-1]) for values in plain.starts(optima)[:4]]
        nested = [self._variant(timescales="shared")] * (not self.shared)
        for process in nested + [self._variant(cross=False)] * (self.model.cross and self.targets > 1):
            for values in optima(process)[:1]:
                start = self.own(process.report(values))
                starts.append(start | {x: np.maximum(start[x], LEAST_START) for x in WEIGHTS if x in start})
        return starts

    def _inputs(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> tuple[Any, Any, Any]:
        branching, tau = (joined(x, xp) for x in pair_terms(self.kernel, values, data, self.shared, xp))
        branching = xp.concatenate([branching, 0 * branching[..., :1]], -1)
        places = (data[f"{name}_places"].astype("int64") for name in ("weight", "timescale"))
        return (
            joined(node_rates(values["mu"], values.get("level"), xp), xp),
            branching[..., next(places)],
            tau[..., next(places)],
        )

    def mean_terms(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> tuple[Any, Any]:
        branching, tau = pair_terms(self.kernel, values, data, self.shared, xp)
        branching = branching * data["source_shares"][:, None]
        return (branching.sum(-2) if self.shared else joined(branching, xp)), joined(tau, xp)

    def _matrix(self, name: str, value: Any, xp: Any) -> Any:
        """From pairs to (source, target). A pair with no kernel has no weight, and its source's own timescales."""
        absent = self.pair_of == len(self.source)
        places = np.where(absent, self.pair_of.diagonal()[:, None], self.pair_of)
        if name in ("branching", "tau"):
            return value[..., places, :] * (~absent[..., None] | (name == "tau"))
        return value[..., places] * (~absent | (name in SHAPES))

    def _public(self, values: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        values = {**values, **self.jumps.report(values, self.data)}
        if self.shared and self.kernel.exponentials:
            order = xp.argsort(values["tau"], axis=-1)
            branching = xp.take_along_axis(values["branching"], order[..., None, :], axis=-1)
            values = sorted_terms(self.kernel, values | {"branching": values["tau"]}, xp) | {"branching": branching}
        else:
            values = sorted_terms(self.kernel, values, xp)
        total = values.get("n_power", 0) + (values["branching"].sum(-1) if self.kernel.exponentials else 0)
        excitation = self._matrix("excitation", total, xp)
        params = {name: values[name] for name in BASELINE if name in values}
        params |= {"mu": values["mu"] if self.layout.knots > 1 else values["mu"][..., 0]}
        params |= {"n": spectral_radius(excitation, xp), "excitation": excitation}
        for name in ("branching", *SHAPES, *self.jumps.neutral):
            if name in values:
                paired = name == "branching" or (name in SHAPES and not self.shared)
                params[name] = self._matrix(name, values[name], xp) if paired else values[name]
        return params

    def _dead_shares(self, tau: Any, data: Mapping[str, Any], xp: Any) -> Any:
        return dead_shares(data, (self.source * self.targets + self.target)[:, None], tau, xp)

    def _observed(self, params: Params, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Params:
        branching, tau = pair_terms(self.kernel, values, data, self.shared, xp)
        dead = self._matrix("excitation", (branching * self._dead_shares(tau, data, xp)).sum(-1), xp)
        params = without_dead(params, "excitation", dead)
        return params | {"n": spectral_radius(params["excitation"], xp)}

    def observed_terms(self, params: Params) -> tuple[Floats, Floats]:
        """By pair and term. Each pair's weights add up to its `excitation`."""
        branching, tau = pair_terms(self.kernel, self.own(params), self.data, self.shared, np)
        return branching * (1 - self._dead_shares(tau, self.dead.tables, np) if self.dead else 1), tau

    def own(self, params: Mapping[str, Any]) -> Values:
        values = {name: np.asarray(value, dtype=float) for name, value in whole(params).items() if name != "n"}
        excitation = values.pop("excitation")
        draws: Any = (slice(None),) * (excitation.ndim - 2)
        if self.layout.knots == 1:
            values["mu"] = values["mu"][..., None]
        for name in ("branching", *SHAPES):
            if name in values and values[name].ndim - len(draws) >= 2:
                values[name] = values[name][(*draws, self.source, self.target)]
        if self.kernel.power_law:
            rest = values["branching"].sum(-1) if self.kernel.exponentials else 0
            values["n_power"] = np.maximum(excitation[..., self.source, self.target] - rest, 0)
        return values

    def _read(self, params: Mapping[str, Any]) -> Values:
        """Check each type's baseline and each pair's kernel as those of one stream."""
        count, given = (
            self.targets,
            {k: v for k, v in whole(params).items() if k != "n" and k not in self.jumps.neutral},
        )
        paired = {"excitation", "branching"} | (set() if self.shared else set(SHAPES))
        for name, value in given.items():
            wanted = (count, count) if name in paired else (count,) if name in BASELINE else ()
            if np.shape(value)[: len(wanted)] != wanted:
                axes = "source and target" if name in paired else "type"
                raise ValueError(
                    f"{name} must begin with axes of {wanted}, by {axes}, not have shape {np.shape(value)}."
                )
        weights = [np.asarray(given[name], dtype=float) for name in ("excitation", "branching") if name in given]
        if not weights or (self.kernel.power_law and "excitation" not in given):
            raise ValueError("This model needs a value for excitation[source][target], or branching for exponentials.")
        if any(np.any(weight[self.pair_of == len(self.source)]) for weight in weights):
            raise ValueError("This model has no cross terms, so the weights between different types must be zero.")
        each = []
        for source, target in zip(self.source, self.target, strict=True):
            places = dict.fromkeys(paired, (source, target)) | dict.fromkeys(BASELINE, (target,))
            one = {name: np.asarray(value)[places.get(name, ())].tolist() for name, value in given.items()}
            each.append(super()._read({"n" if name == "excitation" else name: value for name, value in one.items()}))
        values = {name: np.stack([one[name] for one in each]) for name in each[0]}
        values |= {name: values[name][self.pair_of.diagonal()] for name in BASELINE if name in values}
        return values | {name: values[name][0] for name in SHAPES if name in values and self.shared}

    def consistent(self, params: Params) -> Params:
        return self.report(self.own(params))

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        pair = ("source", "target")
        axes = super().axes | {"mu": ("type", "knot"), "level": ("type", "day"), "excitation": pair}
        axes |= dict.fromkeys(SIZES, ("walk",)) | {"excitation_dead": pair}
        axes["branching"] = (*pair, "term")
        return axes | ({} if self.shared else {"tau": (*pair, "term"), "tau0": pair, "epsilon": pair})

    @property
    def labels(self) -> dict[str, Sequence[Any]]:
        return super().labels | dict.fromkeys(("type", "source", "target"), self.model.types) | {"walk": WALKS}

    def derived(self, params: Params) -> Params:
        branching, tau = self.observed_terms(params)

        def radius(shares: Any) -> Floats:
            return spectral_radius(self._matrix("excitation", (branching * shares).sum(-1), np))

        derived = {"n_window": radius(-np.expm1(-self.scales.window / tau))}
        # The radius is no sum of its terms' parts, so the clock's part is what the radius would lose without them.
        limited = tau <= CLOCK_TICKS * self.events.resolution
        if np.any(limited & (branching > 0)):
            resolved = np.minimum(radius(~limited), params["n"])
            derived |= {"n_clock": params["n"] - resolved, "n_resolved": resolved}
        return derived

    def notes(self, draws: Params) -> dict[str, str]:
        names, notes = self.model.types, super().notes(draws if self.shared else {})
        for name, axes in self.axes.items():
            if name in draws and axes[0] in ("source", "type") and name != "level":
                for index in np.ndindex(np.shape(draws[name])[1:]):
                    note = names[index[0]] + (f" -> {names[index[1]]}" if axes[0] == "source" else "")
                    absent = axes[0] == "source" and index[0] != index[1] and not self.model.cross
                    notes[f"{name}[{','.join(map(str, index))}]"] = note + ": left out" * absent
        notes |= {f"{name}[{i}]": f"{text}: {walk}" for name, text in MEANINGS.items() for i, walk in enumerate(WALKS)}
        return notes | {"n": "the spectral radius of excitation"}

    def _target(
        self, kind: int, times: Floats, marking: Any, dead: DeadTime | None, *inputs: Floats
    ) -> tuple[Floats, Floats, Floats]:
        rates, branching = (x.reshape(self.targets, -1)[kind] for x in inputs[:2])
        if dead:
            return dead.trace(marking, rates, branching, inputs[2], kind)
        return likelihood.trace(times, marking, self.intervals, rates, branching, inputs[2])

    def _trace(
        self, times: Floats, marking: Any, dead: DeadTime | None, *inputs: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Each event's intensity is its own type's, and the compensators are those of all types together."""
        (intensity, spent, tails), *others = (
            self._target(kind, times, marking, dead, *inputs) for kind in range(self.targets)
        )
        for kind, other in enumerate(others, start=1):
            intensity = np.where(marking[1] == kind, other[0], intensity)
            spent += other[1]
            tails += other[2]
        return intensity, spent, tails

    def _probed(
        self, times: Floats, marking: Any, dead: DeadTime | None, *inputs: Floats
    ) -> tuple[Floats, Floats, Floats]:
        if dead:
            each = (self._target(kind, times, marking, dead, *inputs) for kind in range(self.targets))
            intensity, spent, tails = (np.sum(x, 0) for x in zip(*each, strict=True))
            return intensity, spent, tails
        rates, branching = (x.reshape(self.targets, -1).sum(0) for x in inputs[:2])
        return likelihood.trace(times, marking, self.intervals, rates, branching, inputs[2])

    def chained_residuals(self, draws: Params) -> Iterator[Floats]:
        """Each type's residuals in turn. Equal stamps do not disturb them, as they do those of all events together."""
        each = (self.type_residuals(draws, kind) for kind in range(self.targets))
        return map(np.concatenate, zip(*each, strict=True))

    def type_residuals(self, draws: Params, kind: int) -> Iterator[Floats]:
        """One type's compensator from each of its events to the next, or from the opening of a segment."""
        values, history = self.own(draws), len(self.events.history)
        mine = np.flatnonzero(self.data["types"][history:] == kind) + history
        closes = np.searchsorted(self.times, self.intervals[:-1, END][self.intervals[1:, OPENS] > 0], "right")
        since = np.maximum(np.append(0, mine[:-1] + 1), np.append(0, closes)[np.searchsorted(closes, mine, "right")])
        for i, inputs in enumerate(zip(*self.inputs(values), strict=True)):
            marking = self.marking({name: values[name][i] for name in self.jumps.neutral})
            spent = np.append(0, np.cumsum(self._target(kind, self.times, marking, self.dead, *inputs)[1]))
            yield spent[mine + 1] - spent[since]
