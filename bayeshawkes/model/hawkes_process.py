"""A Hawkes model with its events: the `Process` that fits and tests work on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..arrays import Floats, frozen
from ..events import Events
from ..recursion import likelihood
from ..recursion.dead_loglik import DeadTime
from ..recursion.holes import Holes, merger_of
from ..recursion.intervals import exposures, intervals_until, stretches_of
from . import hawkes_notes
from .baselines import ConstantBaseline
from .days import is_open
from .dead_time import dead_shares, whole, without_dead
from .hawkes import Hawkes
from .hawkes_jumps import Jumps
from .hawkes_params import own_values, public_params, read_params, recursion_inputs
from .hawkes_paths import Simulator
from .hawkes_priors import HawkesPriors
from .hawkes_starts import best_order, find_starts
from .learned.baseline import LearnedBaseline
from .learned.fitting import Fitting
from .learned.hawkes import HawkesLatent
from .learned.latent import MEANINGS
from .learned.walk import without_sizes
from .outcomes import Future, Path, Trace, tracer
from .parameters import Parameter, Params, Space, Values, reported
from .protocol import Process
from .scales import CLOCK_TICKS

if TYPE_CHECKING:
    import pymc as pm

MOST_BRANCHING = 100.0
MOST_EPSILON = 20.0
CONSISTENT_ROUNDS = 4


class HawkesProcess(Fitting):
    """See `protocol.Process`. `model` must be resolved."""

    def __init__(self, model: Hawkes, events: Events, stop: float = np.inf) -> None:
        assert model.baseline is not None
        assert model.scales is not None
        self.model, self.events, self.kernel, self.scales, self.stop = (model, events, model.kernel, model.scales, stop)
        self.layout = model.baseline.layout(events)
        self.intervals = frozen(intervals_until(self.layout.intervals, stop))
        self.segments = stretches_of(self.layout.intervals)
        """The events' segments, less any halts of a learned baseline."""
        scored = events.times[: np.searchsorted(events.times, stop, "right")]
        self.times = frozen(np.concatenate([events.history, scored])) if len(events.history) else scored
        self.targets = len(model.types or (None,))
        self.jumps = Jumps(
            model, events, len(scored), events.types if model.types else np.zeros(len(events) * model.marks)
        )
        self.plain = not (self.jumps or model.types)
        """Whether all events are alike."""
        self.data = {"times": self.times, "intervals": self.intervals} | self.kernel.constants() | self.jumps.data
        if self.jumps:
            self.data |= {"types": np.empty(0), "rows": np.column_stack([0 * self.jumps.rows, self.jumps.rows])}
        self.latent: HawkesLatent | None = None
        if isinstance(model.baseline, LearnedBaseline):
            self.latent = HawkesLatent(model.baseline, events, stop, bool(model.types), self.mean_terms)
            self.data["longest"] = np.asarray(self.scales.longest)
        parts = (
            self.kernel.exponentials > 0,
            self.kernel.power_law is not None,
            self.layout.levels > 1,
            bool(self.latent),
            bool(events.merging),
        )
        self.structure = f"{type(self).__name__} {parts}"
        self.ahead: dict[Any, Any] = {}

    def until(self, time: float) -> Self:
        return type(self)(self.model, self.events, time)

    def _dead_time(self, times: Floats, types: Floats, real: np.ndarray | None = None) -> DeadTime | None:
        if (merger := merger_of(self.events, bool(self.model.types))) is None:
            return None
        holes = Holes(merger, times, self.intervals, types if self.model.types else None, self.targets, real)
        return DeadTime(self.events, holes, self.layout.knots * self.layout.levels)

    @cached_property
    def dead(self) -> DeadTime | None:
        """The dead time of merged events."""
        return self._dead_time(self.times, self.data.get("types", np.empty(0)))

    @cached_property
    def graph_data(self) -> Values:
        return (
            self.data
            | (self.latent.data if self.latent else {})
            | (self.dead.data | self.dead.tables if self.dead else {})
        )

    def simpler(self, **changes: Any) -> "HawkesProcess":
        """The same events under a changed model, with nothing fixed but the baseline."""
        fixed = {name: value for name, value in self.model.fixed.items() if name in ("mu", "level")}
        return HawkesProcess(replace(self.model.plain, priors={}, fixed=fixed, **changes), self.events, self.stop)

    @cached_property
    def own_space(self) -> Space:
        return self._one_stream()

    def _one_stream(self) -> Space:
        """The parameters of one kernel and one baseline for all the events."""
        layout, scales, root = self.layout, self.scales, np.sqrt(max(len(self.events), 1))
        fixed = {name: np.array(value, dtype=float) for name, value in self.model.fixed.items()}
        if self.latent:  # Its own mu is one level.
            layout = ConstantBaseline().layout(self.events)
        counts, seconds = layout.tally(self.events)
        mu = layout.per_node("mu", fixed.get("mu", np.nan))
        if np.any(np.isnan(mu) & (seconds.sum(0) == 0)):
            raise ValueError(
                f"{np.sum(seconds.sum(0) == 0)} of the baseline's knots have no open time next to them: "
                f"the events run from {self.events.start:g} to {self.events.end:g} s."
            )
        parameters = [Parameter("mu", mu.shape, 0, np.inf, "root", 2 * np.sqrt(seconds.sum(0)), mu)]
        if layout.levels == 1 and "level" in fixed:
            raise ValueError("level is fixed, but this baseline has no levels on these events.")
        if layout.levels > 1:
            level = layout.per_node("level", fixed.get("level", np.nan))
            if np.isnan(level).all() and np.isnan(mu).all():
                level[counts.sum(1).argmax()] = 1.0
            scale = 2 * np.sqrt(seconds.sum(1) * scales.rate / 2)
            parameters.append(Parameter("level", level.shape, 0, np.inf, "root", scale, level))

        def add(name: str, shape: tuple[int, ...], lower: float, upper: float, link: Any, scale: float) -> None:
            parameters.append(Parameter(name, shape, lower, upper, link, scale * root, fixed.get(name, np.nan)))

        if self.kernel.exponentials:
            add("branching", (self.kernel.exponentials,), 0, MOST_BRANCHING, "root", 1.5)
            add("tau", (self.kernel.exponentials,), scales.shortest, scales.longest, "log", 0.2)
        if self.kernel.power_law:
            add("n_power", (), 0, MOST_BRANCHING, "root", 1.5)
            add("epsilon", (), 0, MOST_EPSILON, "plain", 1.0)
            add("tau0", (), scales.shortest, scales.longest, "log", 0.2)
        total = ({"branching": 1, "n_power": 1}, float(fixed["n"])) if "n" in fixed else None
        return Space(parameters + self.jumps.parameters(), total, self.jumps.parts * self.jumps.seasonal)

    @property
    def has_free_n(self) -> bool:
        weights = [p for name, p in self.own_space.parameters.items() if name in ("branching", "n_power")]
        return self.own_space.total is None and any(np.isnan(p.fixed).any() for p in weights)

    def own_priors(self) -> HawkesPriors:
        return HawkesPriors(*self._prior_arguments(self.own_space))

    def _prior_arguments(self, space: Space) -> tuple:
        return (
            self.kernel,
            space,
            self.scales,
            self.model.priors,
            self.model.fixed.get("n"),
            self.jumps,
            bool(self.latent),
        )

    def starts(self, optima: Callable[[Process], list[Values]]) -> list[Values]:
        return list(map(self.started, self._starts(lambda process: list(map(process.laid, optima(process))))))  # type: ignore[attr-defined]

    def _starts(self, optima: Callable[[Process], list[Values]]) -> list[Values]:
        if not self.jumps:
            return find_starts(self, optima)
        return [values | self.jumps.neutral for values in self._plain_optima(optima)]

    def _plain_optima(self, optima: Callable[[Process], list[Values]]) -> list[Values]:
        return optima(HawkesProcess(self.model.plain, self.events, self.stop))

    def own(self, params: Mapping[str, Any]) -> Values:
        """The inverse of `report`, without checks. Leading axes count draws."""
        return own_values(self.kernel, params)

    def start_at(self, params: Params) -> Floats:
        """The sampling coordinates of reported parameters, whose terms may have left their fixed places."""
        return self.coordinates.locate(best_order(self, self.own(params)))

    def _inputs(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> tuple[Any, Any, Any]:
        return recursion_inputs(self.kernel, values, data, xp)

    def mean_terms(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> tuple[Any, Any]:
        """(branching, tau) of all that an average event excites, on the last axis."""
        return self.kernel.terms(values, data, xp)

    def inputs(self, values: Values) -> tuple[Floats, ...]:
        """The recursion's (rates, branching, tau)."""
        return tuple(np.array(x, order="C") for x in self._inputs(self.laid(values), self.data, np))

    def marking(self, values: Values) -> Any:
        """The recursion's `Marking`, for one set of values."""
        return None if self.plain else (self.jumps.of(values, self.data), self.data["types"], self.data["rows"])

    def plain_gradient(self, *inputs: Floats) -> tuple[float, Floats]:
        """`likelihood.loglik_gradient` at any (rates, branching, tau), for a plain process."""
        value, gradient = likelihood.loglik_gradient(self.times, self.intervals, *inputs)
        if self.dead is None or value == -np.inf:
            return value, gradient
        gain, slopes = self.dead.loglik_gradient(*inputs)
        return value + gain, gradient + slopes

    def loglik(self, values: Values) -> float:
        if self.plain:
            return self.plain_gradient(*self.inputs(values))[0]
        if self.dead:
            return self.dead.marked_loglik(self.marking(values), *self.inputs(values))
        return likelihood.marked_gradient(
            self.times, self.marking(values), self.intervals, *self.inputs(values), np.empty(0)
        )[0]

    def loglik_graph(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        import pytensor.tensor as pt

        from ..recursion.ops.hawkes import loglik_graph

        inputs = data["times"], data["intervals"], *self._inputs(self.laid(values, data, pt), data, pt)
        marking = () if self.plain else (self.jumps.of(values, data, pt), data["types"], data["rows"])
        return loglik_graph(inputs, marking, data if self.dead else None, data.get("dead_rows"))

    def _public(self, values: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        return public_params(self.kernel, self.layout.knots, {**values, **self.jumps.report(values, self.data)}, xp)

    def to_pymc(self) -> "pm.Model":
        from .pymc_model import to_pymc

        return to_pymc(self)

    def _whole(self, values: Mapping[str, Any], data: Mapping[str, Any] | None, xp: Any) -> dict[str, Any]:
        params = self._public(self.laid(values, data, xp), xp) | self.baseline_sizes(values)
        return self._observed(params, values, data or self.data | self.dead.tables, xp) if self.dead else params

    public = _whole

    def _observed(self, params: Params, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Params:
        """These parameters, with the part of `n` that falls in dead time set apart."""
        branching, tau = self.kernel.terms(values, data, xp)
        return without_dead(params, "n", (branching * dead_shares(data, np.zeros(1, int), tau, xp)).sum(-1))

    def report(self, values: Values) -> Params:
        params = self._whole(values, None, np)
        if "n" in self.model.fixed:
            params["n"] = np.full(np.shape(params["n"]), self.model.fixed["n"]) - params.get("n_dead", 0)
        return reported(params)

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        return {
            "mu": ("knot",),
            "level": ("day",),
            "branching": ("term",),
            "tau": ("term",),
            "season": ("part", "hour"),
        }

    @property
    def labels(self) -> dict[str, Sequence[Any]]:
        return {"part": self.part_names, "hour": self.jumps.hours.tolist()}

    @property
    def part_names(self) -> list[str]:
        return ["power law"] * self.jumps.power + [f"term {k}" for k in range(self.kernel.exponentials)]

    def _read(self, params: Mapping[str, Any]) -> Values:
        """Check one kernel and one baseline."""
        fixed, given = ({k: v for k, v in x.items() if k not in self.jumps.neutral} for x in (self.model.fixed, params))
        return read_params(self.kernel, self.layout, fixed, given)

    def values(self, params: Mapping[str, Any]) -> Values:
        return self.jumps.read(self._read(without_sizes(params)), params)

    def consistent(self, params: Params) -> Params:
        # The dead part follows from the kernel, and the kernel from n and the dead part.
        found = self._consistent(whole(params))
        for _ in range(CONSISTENT_ROUNDS if "n_dead" in found and found["n"] > 0 else 0):
            found = self._consistent(whole(params) | {"n": (found["n"] + found["n_dead"]) * params["n"] / found["n"]})
        return found

    def _consistent(self, params: Params) -> Params:
        total = np.sum(params.get("branching", 0))
        if total > params["n"] or (total > 0 and not self.kernel.power_law):
            held = np.isin(params["branching"], np.array(self.model.fixed.get("branching", []), float))
            rest = params["n"] - params["branching"] @ held
            scale = rest / max(params["branching"] @ ~held, 1e-300)
            params = params | {"branching": np.where(held, 1, scale) * params["branching"]}
        return self.report(self.own(params))

    def terms(self, params: Params) -> tuple[Floats, Floats]:
        """(branching, tau) of every exponential in the kernel, on the last axis."""
        return self.kernel.terms(own_values(self.kernel, params), self.data)

    def observed_terms(self, params: Params) -> tuple[Floats, Floats]:
        """`terms`, each without its part in dead time. These weights add up to `n`."""
        branching, tau = self.terms(params)
        return branching * (1 - dead_shares(self.dead.tables, np.zeros(1, int), tau, np) if self.dead else 1), tau

    def mean_baseline(self, params: Params) -> Floats:
        """The baseline's mean over the open hours, in events per second."""
        rates = self.inputs(self.own(params))[0]
        rates = rates.reshape(*rates.shape[:-1], self.targets, -1).sum(-2)
        return rates @ exposures(self.layout.intervals, rates.shape[-1]) / self.events.duration

    def derived(self, params: Params) -> Params:
        branching, tau = self.observed_terms(params)
        window = self.scales.window
        derived = {"n_window": (branching * -np.expm1(-window / tau)).sum(-1)}
        if self.events.resolution:
            limited = np.maximum((branching * (tau <= CLOCK_TICKS * self.events.resolution)).sum(-1), 0)
            if np.any(limited > 0):
                derived |= {"n_clock": limited, "n_resolved": np.maximum(params["n"] - limited, 0)}
        return derived

    @property
    def caveats(self) -> list[str]:
        return hawkes_notes.caveats(self)

    def notes(self, draws: Params) -> dict[str, str]:
        return hawkes_notes.notes(self, draws) | MEANINGS

    def traces(self, draws: Params, times: Floats | None = None) -> Iterator[Trace]:
        return self.own_traces(self.own(draws), times)

    def own_traces(self, values: Values, times: Floats | None = None) -> Iterator[Trace]:
        """`traces`, for the process's own values."""
        finish = tracer(self.events, self.intervals)
        if times is not None and self.dead:
            raise ValueError("The dead time of merged events follows from their own times.")
        times = self.times if times is None else frozen(np.concatenate([self.events.history, times]))
        for i, inputs in enumerate(zip(*self.inputs(values), strict=True)):
            marking = None if self.plain else self.marking({name: values[name][i] for name in self.jumps.neutral})
            yield finish(*self._trace(times, marking, self.dead, *inputs))

    def _trace(self, times: Floats, marking: Any, dead: DeadTime | None, *inputs: Any) -> tuple[Floats, Floats, Floats]:
        return dead.trace(marking, *inputs) if dead else likelihood.trace(times, marking, self.intervals, *inputs)

    def _probed(
        self, times: Floats, marking: Any, dead: DeadTime | None, *inputs: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """`_trace`, with the intensity of all types together."""
        return self._trace(times, marking, dead, *inputs)

    def probe(self, params: Params, times: Floats) -> tuple[Floats, Floats]:
        # Each time, and each close, joins the events as one with no jump, ahead of any event that it ties with.
        segments, values = self.segments, self.own(params)
        inside = is_open(segments, times)
        merged, inputs = np.concatenate([times[inside], segments[:, 1], self.times]), self.inputs(values)
        order, added = np.argsort(merged, kind="stable"), len(merged) - len(self.times)
        jumps, types, rows = self.marking(values) or ((), np.empty(0), np.zeros((inputs[2].shape[-1], 2)))
        jumps = np.pad(jumps if len(jumps) else np.ones((1, len(self.times))), ((0, 0), (added, 0))).take(order, 1)
        types = np.pad(types, (added, 0))[order] if len(types) else types
        dead = self._dead_time(merged[order], types, order >= added)
        intensity, spent, _ = self._probed(merged[order], (jumps, types, rows), dead, *inputs)
        at = np.zeros(len(times))
        at[inside] = intensity[order < inside.sum()]
        return at, np.append(0, np.cumsum(spent))[np.searchsorted(merged[order], times, "right")]

    def continued(self, fitted: "HawkesProcess", draws: Params) -> Params:
        self.jumps.known = len(fitted.events)
        if self.layout.levels == 1:
            return draws
        level = draws.get("level", np.ones((*np.shape(draws["n"]), *[self.targets] * ("excitation" in draws), 1)))
        return draws | {"level": self.layout.carried(level)}

    def simulate(self, values: Values, rng: np.random.Generator, most: int) -> Path:
        return Simulator(self, values, rng).whole(most)

    def futures(
        self, params: Params, origins: Floats, lags: Floats, repeats: int, rng: np.random.Generator, most: int
    ) -> Iterator[Future]:
        return Simulator(self, self.own(params), rng).futures(origins, lags, repeats, most)
