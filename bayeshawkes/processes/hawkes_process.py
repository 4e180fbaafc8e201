"""A Hawkes model with its events: the `Process` that fits and tests work on."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats, frozen
from ..events import Events
from ..recursion import likelihood
from ..recursion.pieces import END, OPENS, exposures, pieces_until
from .hawkes import Hawkes
from .hawkes_params import own_values, per_node, public_params, read_params, recursion_inputs
from .hawkes_priors import HawkesPriors
from .hawkes_starts import best_order, find_starts
from .parameters import Parameter, Params, Space, Values
from .protocol import Process, Trace
from .scales import CLOCK_TICKS

if TYPE_CHECKING:
    import pymc as pm

MOST_BRANCHING = 100.0
MOST_EPSILON = 20.0
# A timescale whose interval reaches within this factor of its lower bound has no lower end of its own.
UNRESOLVED = 1.25


class HawkesProcess:
    """See `protocol.Process`. `model` must be resolved."""

    def __init__(self, model: Hawkes, events: Events, stop: float = np.inf) -> None:
        assert model.baseline is not None
        assert model.scales is not None
        self.model, self.events, self.kernel, self.scales, self.stop = (model, events, model.kernel, model.scales, stop)
        self.layout = model.baseline.layout(events)
        self.pieces = frozen(pieces_until(self.layout.pieces, stop))
        scored = events.times[: np.searchsorted(events.times, stop, "right")]
        self.times = frozen(np.concatenate([events.history, scored])) if len(events.history) else scored
        self.data = {"times": self.times, "pieces": self.pieces} | self.kernel.constants()
        parts = self.kernel.exponentials > 0, self.kernel.power_law is not None, self.layout.levels > 1
        self.structure = f"Hawkes {parts}"

    def until(self, time: float) -> "HawkesProcess":
        return HawkesProcess(self.model, self.events, time)

    def simpler(self, **changes: Any) -> "HawkesProcess":
        """The same events under a changed model, with nothing fixed but the baseline."""
        fixed = {name: value for name, value in self.model.fixed.items() if name in ("mu", "level")}
        return HawkesProcess(replace(self.model, priors={}, fixed=fixed, **changes), self.events, self.stop)

    @cached_property
    def space(self) -> Space:
        layout, scales, root = self.layout, self.scales, np.sqrt(max(len(self.events), 1))
        fixed = {name: np.array(value, dtype=float) for name, value in self.model.fixed.items()}
        counts, seconds = layout.tally(self.events)
        mu = per_node("mu", fixed.get("mu", np.nan), layout)
        if np.any(np.isnan(mu) & (seconds.sum(0) == 0)):
            raise ValueError(
                f"{np.sum(seconds.sum(0) == 0)} of the baseline's knots have no open time next to them: "
                f"the events run from {self.events.start:g} to {self.events.end:g} s."
            )
        parameters = [Parameter("mu", mu.shape, 0, np.inf, "root", 2 * np.sqrt(seconds.sum(0)), mu)]
        if layout.levels == 1 and "level" in fixed:
            raise ValueError("level is fixed, but this baseline has no levels on these events.")
        if layout.levels > 1:
            level = per_node("level", fixed.get("level", np.nan), layout)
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
        return Space(parameters, (("branching", "n_power"), float(fixed["n"])) if "n" in fixed else None)

    @cached_property
    def coordinates(self) -> HawkesPriors:
        return HawkesPriors(self.kernel, self.space, self.scales, self.model.priors, self.model.fixed.get("n"))

    def starts(self, optima: Callable[[Process], list[Values]]) -> list[Values]:
        return find_starts(self, optima)

    def start_at(self, params: Params) -> Floats:
        """The sampling coordinates of reported parameters, whose terms may have left their fixed places."""
        return self.coordinates.locate(best_order(self, own_values(self.kernel, params)))

    def inputs(self, values: Values) -> tuple[Floats, ...]:
        """The recursion's (rates, branching, tau)."""
        return tuple(np.array(x, order="C") for x in recursion_inputs(self.kernel, values, self.data))

    def loglik(self, values: Values) -> float:
        return likelihood.loglik_gradient(self.times, self.pieces, *self.inputs(values))[0]

    def loglik_graph(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        import pytensor.tensor as pt

        from ..ops.hawkes import HawkesLoglik

        return HawkesLoglik()(data["times"], data["pieces"], *recursion_inputs(self.kernel, values, data, pt))[0]

    def to_pymc(self) -> "pm.Model":
        import pytensor.tensor as pt

        return self.coordinates.to_pymc(
            self.data, self.loglik_graph, lambda values: public_params(self.kernel, self.layout.knots, values, pt)
        )

    def report(self, values: Values) -> Params:
        params = public_params(self.kernel, self.layout.knots, values)
        if "n" in self.model.fixed:
            params["n"] = np.full(np.shape(params["n"]), self.model.fixed["n"])
        return {name: frozen(value) if np.ndim(value) else float(value) for name, value in params.items()}

    def values(self, params: Mapping[str, Any]) -> Values:
        return read_params(self.kernel, self.layout, self.model.fixed, params)

    def consistent(self, params: Params) -> Params:
        total = np.sum(params.get("branching", 0))
        if total > params["n"] or (total > 0 and not self.kernel.power_law):
            held = np.isin(params["branching"], np.array(self.model.fixed.get("branching", []), float))
            rest = params["n"] - params["branching"] @ held
            scale = rest / max(params["branching"] @ ~held, 1e-300)
            params = params | {"branching": np.where(held, 1, scale) * params["branching"]}
        return self.report(own_values(self.kernel, params))

    def terms(self, params: Params) -> tuple[Floats, Floats]:
        """(branching, tau) of every exponential in the kernel, on the last axis."""
        return self.kernel.terms(own_values(self.kernel, params), self.data)

    def mean_baseline(self, params: Params) -> Floats:
        """The baseline's mean over the open hours, in events per second."""
        rates = self.inputs(own_values(self.kernel, params))[0]
        return rates @ exposures(self.layout.pieces, rates.shape[-1]) / self.events.duration

    def derived(self, params: Params) -> Params:
        branching, tau = self.terms(params)
        window = self.scales.window
        derived = {"n_window": (branching * -np.expm1(-window / tau)).sum(-1)}
        if self.events.resolution:
            limited = np.maximum((branching * (tau <= CLOCK_TICKS * self.events.resolution)).sum(-1), 0)
            if np.any(limited > 0):
                derived |= {"n_clock": limited, "n_resolved": np.maximum(params["n"] - limited, 0)}
        return derived

    @property
    def caveats(self) -> list[str]:
        if self.scales.longest >= self.scales.window:
            return []
        return [
            f"This baseline ends timescales at {self.scales.longest:.0f} s and takes the credit for part of any "
            f"excitation slower than about {self.scales.longest / 10:.0f} s; try wider knots to see how n moves."
        ]

    def notes(self, draws: Params) -> dict[str, str]:
        notes = {
            "n_window": "the part of n that acts within the window",
            "n_clock": f"the part of n within {CLOCK_TICKS} ticks of the clock",
            "n_resolved": "the rest of n",
        }
        timescales = {f"tau[{k}]": tau for k, tau in enumerate(np.transpose(draws.get("tau", [])))}
        for row, tau in (timescales | ({"tau0": draws["tau0"]} if "tau0" in draws else {})).items():
            lower, median, upper = np.quantile(tau, [0.05, 0.5, 0.95])
            if median <= CLOCK_TICKS * self.events.resolution:
                notes[row] = notes[row.replace("tau[", "branching[")] = "clock-limited"
                if lower < UNRESOLVED * self.scales.shortest and row.split("[")[0] not in self.model.fixed:
                    limit = f"shorter than {upper:.2g} s" if len(tau) > 1 else "near its lower bound"
                    notes[row] = f"clock-limited: {limit}"
            elif median > self.scales.longest / 2 and upper > self.scales.longest / UNRESOLVED:
                notes[row] = f"near its upper bound of {self.scales.longest:.3g} s"
        return notes

    @cached_property
    def _closes(self) -> tuple[Any, Any]:
        """The rows that close a segment, and the event that takes the empty stretch before each."""
        rows = np.flatnonzero(np.append(self.pieces[1:, OPENS], 1))
        return rows, np.maximum(np.searchsorted(self.events.times, self.pieces[rows, END], "right") - 1, 0)

    def traces(self, draws: Params, times: Floats | None = None) -> Iterator[Trace]:
        history, (rows, owners) = len(self.events.history), self._closes
        times = self.times if times is None else frozen(np.concatenate([self.events.history, times]))
        for inputs in zip(*self.inputs(own_values(self.kernel, draws)), strict=True):
            intensity, residuals, tails = likelihood.trace(times, None, self.pieces, *inputs)
            exposure = residuals[history:].copy()
            if len(exposure):
                np.add.at(exposure, owners, tails[rows])
            yield Trace(intensity[history:], residuals[history:], exposure)

    def probe(self, params: Params, times: Floats) -> tuple[Floats, Floats]:
        # Each time, and each close, joins the events as one with no jump, ahead of any event that it ties with.
        segments = self.events.segments
        inside = times <= segments[np.searchsorted(segments[:, 0], times, "right") - 1, 1]
        merged = np.concatenate([times[inside], segments[:, 1], self.times])
        order = np.argsort(merged, kind="stable")
        jumps = (order >= len(merged) - len(self.times)).astype(float)
        inputs = self.inputs(own_values(self.kernel, params))
        intensity, spent, _ = likelihood.trace(merged[order], jumps, self.pieces, *inputs)
        at = np.zeros(len(times))
        at[inside] = intensity[order < inside.sum()]
        return at, np.append(0, np.cumsum(spent))[np.searchsorted(merged[order], times, "right")]
