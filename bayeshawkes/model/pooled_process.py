"""A pooled model with its events.

Its own values hold each window's kernel on a leading axis and, where a prior or the user gave them, the
population's under `centre_...` and their spreads under `spread_...`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, frozen
from ..events import Events
from ..recursion import likelihood
from ..recursion.dead_loglik import DeadTime, baseline_gain
from ..recursion.forward import remembered
from ..recursion.holes import Holes, merger_of
from ..recursion.intervals import END, OPENS, START, intervals_until, split_intervals
from ..recursion.simulation import sums_at
from ..recursion.windows import windows_gradient
from .baselines import StepBaseline, joined
from .dead_time import dead_shares, lost, whole, without_dead
from .hawkes_params import names_of, own_values, public_params, sorted_terms
from .hawkes_paths import Simulator
from .hawkes_process import HawkesProcess
from .hawkes_starts import LEAST_START
from .learned.walk import without_sizes
from .outcomes import Future, Path
from .parameters import Params, Space, Values, reported
from .pooled import Pooled
from .pooled_priors import KERNEL, PooledPriors
from .protocol import Process

WINDOW, SPREAD = "window_", "_spread"


def _weighted(values: Floats, weights: Floats, axis: int) -> tuple[Floats, Floats]:
    """The mean and the standard deviation."""
    shares = weights / np.sum(weights, axis, keepdims=True)
    mean = np.sum(shares * values, axis, keepdims=True)
    variance = np.sum(shares * (values - mean) ** 2, axis) / np.maximum(1 - np.sum(shares**2, axis), 1e-9)
    return mean.squeeze(axis), np.sqrt(variance)


class PooledProcess(HawkesProcess):
    """Excitation runs on across a cut within a segment: earlier events are history, under the new kernel."""

    def __init__(self, model: Pooled, events: Events, stop: float = np.inf) -> None:
        super().__init__(model.model, events, stop)
        self.one = HawkesProcess(model.model, events, stop)
        """The process with one kernel for all the windows."""
        self.model, self.plain, self.edges = model, False, np.array(model.by)
        self.count, intervals = len(self.edges) + 1, split_intervals(self.layout.intervals, self.edges)
        rows = np.searchsorted(intervals[:, START], [-np.inf, *self.edges, np.inf])
        if np.any(np.diff(rows) == 0):
            raise ValueError("Each pooled window needs some open time, and these events have none in one of them.")
        self.opens, self.continues = intervals[rows[:-1], START], intervals[rows[:-1], OPENS] == 0
        closes = np.append(-np.inf, self.segments[:-1, 1])
        self.since = closes[np.searchsorted(closes, self.opens, "right") - 1]
        """The close before each window, after which events excite it."""
        self.intervals = frozen(intervals_until(intervals, stop))
        self.sizes = np.diff(np.searchsorted(events.times, [*self.opens, np.inf]))
        # Each window's first row opens it; the process's own intervals keep the true openings, for its residuals.
        intervals[rows[:-1], OPENS] = 1
        self.rows = rows.clip(max=len(self.intervals))
        self.data |= {"intervals": intervals_until(intervals, stop), "spans": self._spans(self.times).astype(float)}
        self.data |= {"window_shares": self.sizes / max(len(events), 1)}

    def _spans(self, times: Floats) -> Any:
        """For each window that has begun: its events from the start of its history, and its rows of intervals."""
        own = np.searchsorted(times, [*self.opens, np.inf])
        first = np.where(self.continues, np.searchsorted(times, self.since, "right"), own[:-1])
        first[0] = 0
        return np.column_stack([first, own[1:], self.rows[:-1], self.rows[1:]])[np.diff(self.rows) > 0]

    def _dead_time(self, times: Floats, types: Floats, real: np.ndarray | None = None) -> DeadTime | None:
        if (merger := merger_of(self.events)) is None:
            return None
        holes = Holes(merger, times, self.data["intervals"], real=real)
        return DeadTime(self.events, holes, self.layout.knots * self.layout.levels, self._spans(times))

    def _dead_gain(self, data: Mapping[str, Any], rates: Any, branching: Any, tau: Any, xp: Any) -> Any:
        """What dead time adds to the log-likelihood, in the windows that have begun."""
        begun = data["spans"].shape[0]
        gains = branching[:begun] * lost(data, xp.arange(begun)[:, None] * 1.0, tau[:begun], xp)
        return baseline_gain(data, rates) + gains.sum()

    @cached_property
    def own_space(self) -> Space:
        shares, parameters = np.sqrt((self.sizes + 1) / len(self.events)), []
        for p in self.one.own_space.parameters.values():
            scale = p.scale * (shares[:, None] if p.shape else shares) if p.name in KERNEL else None
            parameters.append(p if scale is None else replace(p, shape=(self.count, *p.shape), scale=scale))
        return Space(parameters)

    def own_priors(self) -> PooledPriors:
        return PooledPriors(self.one._prior_arguments(self.one.own_space), self.sizes)

    def _starts(self, optima: Callable[[Process], list[Values]]) -> list[Values]:
        return [
            values
            | {name: np.maximum(values[name], LEAST_START) for name in ("branching", "n_power") if name in values}
            for values in optima(self.one)
        ]

    def mean_terms(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> tuple[Any, Any]:
        branching, tau = self.kernel.terms(values, data, xp)
        return joined(branching * data["window_shares"][:, None], xp), joined(tau, xp)

    def marking(self, values: Values) -> None:
        return None

    def loglik(self, values: Values) -> float:
        inputs = self.inputs(values)
        value = windows_gradient(self.times, self.data["intervals"], self.data["spans"], *inputs)[0]
        if self.dead is None:
            return value
        return value + self._dead_gain(
            self.data | self.dead.data | self.dead.tables, inputs[0], inputs[1], inputs[2], np
        )

    def loglik_graph(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        import pytensor.tensor as pt

        from ..recursion.ops.marked import WindowsLoglik

        inputs = self._inputs(self.laid(values, data, pt), data, pt)
        value = WindowsLoglik()(data["times"], data["intervals"], data["spans"], *inputs)[0]
        return value + self._dead_gain(data, *inputs, pt) if self.dead else value

    def _kernel_params(self, values: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        params = public_params(self.kernel, 2, {**values, "mu": None}, xp)
        return {name: value for name, value in params.items() if name != "mu"}

    def _moments(self, windows: Values) -> tuple[Values, Values]:
        """A population from its windows alone. They count by their events, and for a timescale by its term's too."""
        centre, spread = {}, {}
        for name, value in windows.items():
            axis, weight = (-2, "branching") if name in ("branching", "tau") else (-1, "n_power")
            counts = (self.sizes + 1e-9)[(..., None) if axis == -2 else ...]
            if name.startswith("tau"):
                mean, spread[name] = _weighted(np.log(value), counts * (windows[weight] + 1e-9), axis)
                centre[name] = np.exp(mean)
            else:
                centre[name], deviation = _weighted(value, counts, axis)
                spread[name] = deviation / np.maximum(centre[name], 1e-300)
        return centre, spread

    def _public(self, values: Mapping[str, Any], xp: Any) -> dict[str, Any]:
        names = [name for name in KERNEL if name in values]
        windows = sorted_terms(self.kernel, {name: values[name] for name in names}, xp)
        own = self._kernel_params(windows, xp)
        if modelled := f"centre_{names[0]}" in values:
            centre, spread = ({name: values[f"{kind}_{name}"] for name in names} for kind in ("centre", "spread"))
        else:
            centre, spread = self._moments(windows)
        variance = (centre["n_power"] * spread["n_power"]) ** 2 if self.kernel.power_law else 0
        if self.kernel.exponentials:
            variance = variance + ((centre["branching"] * spread["branching"]) ** 2).sum(-1)
            order = xp.argsort(centre["tau"], axis=-1)
            spread |= {name: xp.take_along_axis(spread[name], order, axis=-1) for name in ("branching", "tau")}
        if not modelled:
            variance = _weighted(own["n"], self.sizes + 1e-9, -1)[1] ** 2
        baseline = {name: values[name] for name in ("mu", "level") if name in values}
        params = public_params(self.kernel, self.layout.knots, centre | baseline, xp) | {
            "n" + SPREAD: xp.sqrt(variance)
        }
        params |= {name.removeprefix("n_") + SPREAD: value for name, value in spread.items()}
        return params | {WINDOW + name: value for name, value in own.items()}

    def _observed(self, params: Params, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> Params:
        """A window that has not begun takes the dead time of the last that has, and the population that of all."""
        begun = np.arange(len(self.data["spans"]))
        branching, tau = self.kernel.terms(values, data, xp)
        own = dead_shares(data, np.minimum(np.arange(self.count), begun[-1])[:, None], tau, xp)
        params = without_dead(params, WINDOW + "n", (branching * own).sum(-1))
        power = params["n"] - (params["branching"].sum(-1) if self.kernel.exponentials else 0)
        branching, tau = self.kernel.terms(params | {"n_power": power}, data, xp)
        shares = lost(data, begun[:, None] * 1.0, tau[..., None, :], xp).sum(-2) / data["dead_sources"].sum()
        return without_dead(params, "n", (branching * shares).sum(-1))

    def observed_terms(self, params: Params) -> tuple[Floats, Floats]:
        return self.one.observed_terms(self._population(params))

    def report(self, values: Values) -> Params:
        return reported(self._whole(values, None, np))

    def _population(self, params: Mapping[str, Any]) -> dict[str, Any]:
        return {name: params[name] for name in (*names_of(self.kernel), "n_dead") if name in params}

    def own(self, params: Mapping[str, Any]) -> Values:
        centre = own_values(self.kernel, self._population(params))
        given = {name.removeprefix(WINDOW): value for name, value in params.items() if name.startswith(WINDOW)}
        windows = own_values(self.kernel, given | {"mu": given["n"]})
        values = {name: windows[name] if name in KERNEL else value for name, value in centre.items()}
        values |= self.baseline_sizes(params)
        for name in set(KERNEL) & set(centre):
            values[f"centre_{name}"] = centre[name]
            values[f"spread_{name}"] = np.asarray(params[name.removeprefix("n_") + SPREAD])
        return values

    def values(self, params: Mapping[str, Any]) -> Values:
        """A window takes the population's value of whatever has none under `window_...`."""
        params = whole(params)
        given = {name.removeprefix(WINDOW): value for name, value in params.items() if name.startswith(WINDOW)}
        known = {*names_of(self.kernel), *(name.removeprefix("n_") + SPREAD for name in (*KERNEL, "n"))}
        known |= {WINDOW + name for name in names_of(self.kernel) if name not in ("mu", "level")}
        if unknown := [name for name in without_sizes(params) if name not in known]:
            raise ValueError(f"{self.model.name} has no parameter {unknown[0]!r}.")
        if wrong := [name for name, value in given.items() if np.shape(value)[:1] != (self.count,)]:
            raise ValueError(f"{WINDOW}{wrong[0]} needs a value for each of the {self.count} windows.")
        common = self._population(params)
        if "branching" in given and not self.kernel.power_law:
            common.pop("n", None)
        each = [self.one.values(common | {name: x[w] for name, x in given.items()}) for w in range(self.count)]
        return {name: np.stack([x[name] for x in each]) if name in KERNEL else each[0][name] for name in each[0]}

    def with_windows(self, params: Mapping[str, Any], rng: np.random.Generator) -> Mapping[str, Any]:
        """These parameters, with windows drawn from the population if they have none."""
        if any(name.startswith(WINDOW) for name in params):
            return params
        if "n" + SPREAD in params and not {"branching" + SPREAD, "power" + SPREAD} & set(params):
            raise ValueError("n_spread follows from branching_spread and power_spread, so give those.")
        values = {name: value for name, value in self.values(params).items() if name in KERNEL}
        for name, value in values.items():
            spread = np.asarray(params.get(name.removeprefix("n_") + SPREAD, 0.0))
            values[name] = value * np.exp(spread * rng.normal(size=value.shape))
        return {**params, **{WINDOW + name: value for name, value in self._kernel_params(values, np).items()}}

    def consistent(self, params: Params) -> Params:
        return self.report(self.own(params | self.one.consistent(self._population(params))))

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        axes = super().axes | {name + SPREAD: ("term",) for name in ("branching", "tau")}
        axes |= {WINDOW + "n_dead": ("window",)}
        return axes | {WINDOW + name: ("window", "term") for name in names_of(self.kernel)}

    @property
    def labels(self) -> dict[str, Sequence[Any]]:
        events = self.events
        changes = np.empty(0, int) if events.types is None else np.flatnonzero(np.diff(events.types)) + 1
        if events.types is not None and np.array_equal(changes, np.cumsum(self.sizes)[:-1]):
            return {"window": [events.type_names[kind] for kind in events.types[np.append(0, changes)]]}
        if events.origin is None:
            return {"window": [f"{start:.10g} s" for start in self.opens]}
        return {"window": [events.timestamp(start).isoformat(" ", "seconds") for start in self.opens]}

    def derived(self, params: Params) -> Params:
        return self.one.derived(self._population(params))

    @property
    def caveats(self) -> list[str]:
        stepped = "Each window has its own rate too, so a fair comparison gives the plain model this same baseline."
        return self.one.caveats + [stepped] * isinstance(self.one.model.baseline, StepBaseline)

    def notes(self, draws: Params) -> dict[str, str]:
        notes = self.one.notes(self._population(draws)) | {"n": "of the population"}
        notes |= {f"{WINDOW}n[{w}]": label for w, label in enumerate(self.labels["window"])}
        return notes | {"n" + SPREAD: "its standard deviation between windows; the other spreads are of logs"}

    def _trace(
        self, times: Floats, marking: Any, dead: DeadTime | None, *inputs: Floats
    ) -> tuple[Floats, Floats, Floats]:
        intensity, spent, tails = np.zeros(len(times)), np.zeros(len(times)), np.zeros(len(self.intervals))
        rates, branching, tau = inputs
        carried = 0.0
        for w, (first, last, top, bottom) in enumerate(self._spans(times)):
            first += remembered(times[first:last], self.opens[w], tau[w])
            part = marking and (marking[0][:, first:last].copy(), *marking[1:])
            if dead:
                found = dead.trace(part, rates, branching[w], tau[w], span=(first, last, top, bottom))
            else:
                found = likelihood.trace(
                    times[first:last], part, self.data["intervals"][top:bottom], rates, branching[w], tau[w]
                )
            own = max(np.searchsorted(times, self.opens[w]), first)
            intensity[own:last], spent[own:last] = found[0][own - first :], found[1][own - first :]
            tails[top:bottom] = found[2]
            # What the window before left of a gap goes to the first event, or else to the first close.
            close = top + np.append(self.intervals[top + 1 : bottom, OPENS], 1).argmax()
            if own < last and times[own] <= self.intervals[close, END]:
                spent[own] += carried
            else:
                tails[close] += carried
            carried = tails[bottom - 1] if w + 1 < self.count and self.continues[w + 1] else 0.0
        return intensity, spent, tails

    def _window(self, values: Values, w: int) -> Values:
        return {
            name: values[name][w] if name in KERNEL else values[name]
            for name in (*KERNEL, "mu", "level")
            if name in values
        }

    def simulate(self, values: Values, rng: np.random.Generator, most: int) -> Path:
        parts = [self.events.history]
        for w in range(self.count):
            simulator = Simulator(self.one, self._window(values, w), rng)
            past = np.concatenate(parts)
            past = past[past > self.since[w]]
            left = sums_at(frozen(past), None, simulator.tau, np.zeros(1), self.opens[[w]])[0] * simulator.heights
            prepared = simulator.prepare(self.data["intervals"][self.rows[w] : self.rows[w + 1]], None)
            parts.append(next(simulator.run(prepared, left, most, 1, tracked=False))[0].times)
            if (most := most - len(parts[-1])) < 0:
                break
        return Path(np.concatenate(parts[1:]))

    def futures(
        self, params: Params, origins: Floats, lags: Floats, repeats: int, rng: np.random.Generator, most: int
    ) -> Iterator[Future]:
        """Under the kernel of the window in which each origin lies."""
        values, windows = self.own(params), np.searchsorted(self.edges, origins)
        for w in np.unique(windows):
            yield from Simulator(self.one, self._window(values, w), rng).futures(
                origins[windows == w], lags, repeats, most
            )
