"""A Hawkes process on the recursion: its log-likelihood, and its intensity and compensator at any times."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Floats, frozen
from ...recursion import likelihood
from ...recursion.dead_loglik import DeadTime, baseline_gain
from ...recursion.dead_time import NO_DEAD
from ...recursion.intervals import END, OPENS
from ..days import is_open
from ..outcomes import Trace, tracer
from ..parameters import Named, Params, Values
from .dead_time import lost
from .params import HawkesParams

type Traced = tuple[Floats, Floats, Floats]
"""As `recursion.likelihood.trace` gives it."""


class HawkesLikelihood(HawkesParams):
    def inputs(self, values: Values) -> tuple[Floats, ...]:
        """The recursion's (rates, branching, tau), from values that are laid. With windows, each has a row of terms."""
        return tuple(np.array(x, order="C") for x in self._inputs(values, self.data, np))

    def plain_gradient(self, *inputs: Floats) -> tuple[float, Floats]:
        """`likelihood.loglik_gradient` at any (rates, branching, tau), for one kernel and events that are alike."""
        value, gradient = likelihood.loglik_gradient(self.times, self.intervals, *inputs)
        if self.dead and value > -np.inf:
            gain, slopes = self.dead.loglik_gradient(*inputs)
            value, gradient = value + gain, gradient + slopes
        if self.given and value > -np.inf:
            return value - self.given.terms(inputs[0], self.data, np), gradient - self.given.gradient(
                inputs[0], len(gradient)
            )
        return value, gradient

    def loglik(self, values: Values) -> float:
        values = self.lay(values)[0]
        inputs, marking = self.inputs(values), self.marking(values)
        if self.windows:
            intensity, increments, tails = self._scored(self.times, marking, inputs, self._scaling(values))
            past, closes = len(self.events.history), np.append(self.intervals[1:, OPENS], 1) > 0
            with np.errstate(divide="ignore", invalid="ignore"):
                value = np.log(intensity[past:]).sum() - increments[past:].sum() - tails[closes].sum()
            return float(value) if np.isfinite(value) else -np.inf
        gain = self.factors.gain(values, inputs, marking, None, np) if self.factors else 0.0
        if marking is None:
            return self.plain_gradient(*inputs)[0] + gain
        gain -= self.given.terms(inputs[0], self.data, np) if self.given else 0.0
        if self.dead:
            return self.dead.marked_loglik(marking, *inputs) + gain
        return likelihood.marked_gradient(self.times, marking, self.intervals, *inputs, np.empty(0))[0] + gain

    def loglik_graph(self, values: Named, data: Named) -> Any:
        import pytensor.tensor as pt

        values = self.lay(values, data, pt)[0]
        inputs, marking = self._inputs(values, data, pt), self.marking(values, data, pt)
        value = self._recursion_graph(*inputs, marking, data)
        value = value + self.factors.gain(values, inputs, marking, data, pt) if self.factors else value
        return value - self.given.terms(inputs[0], data, pt) if self.given else value

    def _recursion_graph(self, rates: Any, branching: Any, tau: Any, marking: Any, data: Named) -> Any:
        import pytensor.tensor as pt

        from ...recursion.ops.hawkes import loglik_graph
        from ...recursion.ops.marked import WindowsLoglik

        inputs = data["times"], data["intervals"], rates, branching, tau
        # With equal jumps, tables give the excitation in dead time.
        rows, none = data["dead_rows"] if (self.marked or self.windows) and not self.jumps else None, np.empty((0, 0))
        if not self.windows:
            return loglik_graph(inputs, marking or (), data if self.dead else None, rows)
        dead: Any = NO_DEAD
        if self.dead and marking:
            dead = data["dead_holes"] if rows is None else none, data["dead_ties"], data["dead_tick"]
        value = WindowsLoglik()(*inputs, *(marking or (none, np.empty(0), none)), *dead, data["spans"])[0]
        if self.dead and rows is not None:
            begun, terms = pt.arange(data["spans"].shape[0]), pt.arange(rows.shape[0]) % tau.shape[1]
            hidden = lost(data, begun[:, None] * self.types.count**2 + rows, tau[begun][:, terms], pt)
            value += (branching[begun] * hidden).sum()
        return value + baseline_gain(data, rates) if self.dead else value

    def _target(
        self, kind: int | None, times: Floats, marking: Any, dead: DeadTime | None, inputs: tuple, scaling: Any
    ) -> Traced:
        """The trace of one type; or, where there is no dead time and no factor, of all of them together."""
        rates, branching = (x.reshape(*x.shape[:-1], self.types.count, -1) for x in inputs[:2])
        rates, branching = (x.sum(-2) if kind is None else x[..., kind, :] for x in (rates, branching))

        def one(branching: Floats, tau: Floats, span: Any = None) -> Traced:
            at, rows = (slice(*span[:2]), slice(*span[2:])) if span else (slice(None), slice(None))
            own = marking and (np.ascontiguousarray(marking[0][:, at]), marking[1][at], marking[2])
            if dead:
                return dead.trace(own, rates, branching, tau, kind or 0, span)
            return likelihood.trace(times[at], own, self.data["intervals"][rows], rates, branching, tau)

        traced = self.windows.trace(one, times, branching, inputs[2]) if self.windows else one(branching, inputs[2])
        return scaling(traced, kind, (rates, branching, inputs[2]), marking) if scaling else traced

    def _scaling(self, values: Values, cells: Any = None) -> Any:
        """What applies the factors to a type's trace, if there are any."""
        return self.factors and partial(self.factors.traced, cells or self.factors.cells, values)

    def _scored(self, times: Floats, marking: Any, inputs: tuple, scaling: Any) -> Traced:
        traced = self._trace(times, marking, self.dead, inputs, scaling)
        if self.given:
            traced[0][self.given.places] = 1
        return traced

    def _trace(
        self, times: Floats, marking: Any, dead: DeadTime | None, inputs: tuple, scaling: Any, own: bool = True
    ) -> Traced:
        """The compensators are those of all types together. So is the intensity, unless it is the `own` type's."""
        kinds: Any = range(self.types.count) if own or dead or scaling else [None]
        traces = (self._target(kind, times, marking, dead, inputs, scaling) for kind in kinds)
        intensity, increments, tails = next(traces)
        for kind, other in enumerate(traces, start=1):
            intensity = np.where(marking[1] == kind, other[0], intensity) if own else intensity + other[0]
            increments += other[1]
            tails += other[2]
        return intensity, increments, tails

    def _each(self, values: Values) -> Iterator[tuple[Any, tuple, Any]]:
        """The marking, the inputs and the scaling of each draw."""
        for i, inputs in enumerate(zip(*self.inputs(values), strict=True)):
            own = self.scalings(values, i)
            yield self.marking(own), inputs, self._scaling(own)

    def traces(self, draws: Params, times: Floats | None = None) -> Iterator[Trace]:
        return self.own_traces(self.own(draws), times)

    def own_traces(self, values: Values, times: Floats | None = None) -> Iterator[Trace]:
        """`traces`, for the process's own values."""
        finish = tracer(self.events, self.intervals)
        if times is not None and (self.dead or self.factors):
            raise ValueError("The dead time of merged events, and any factors, follow from the events' own times.")
        times = self.times if times is None else frozen(np.concatenate([self.events.history, times]))
        return (finish(*self._scored(times, *each)) for each in self._each(values))

    def residuals(self, draws: Params, kind: int | None = None) -> Iterator[Floats]:
        """One type's run from each of its events to the next, or from the opening of a segment.

        Merged events give each type's in turn. Equal stamps do not disturb those, as they do those of all together.
        """
        if kind is not None:
            return self._type_residuals(draws, kind)
        if self.type_names and self.dead:
            each = (self._type_residuals(draws, kind) for kind in range(self.types.count))
            return map(np.concatenate, zip(*each, strict=True))
        return (
            map(partial(np.delete, obj=self.events.given), super().residuals(draws))
            if self.given
            else super().residuals(draws)
        )

    def _type_residuals(self, draws: Params, kind: int) -> Iterator[Floats]:
        history = len(self.events.history)
        mine = np.flatnonzero(self.data["types"][history:] == kind) + history
        closes = np.searchsorted(self.times, self.intervals[:-1, END][self.intervals[1:, OPENS] > 0], "right")
        since = np.maximum(np.append(0, mine[:-1] + 1), np.append(0, closes)[np.searchsorted(closes, mine, "right")])
        if self.given:
            scored = ~np.isin(mine, self.given.places)
            mine, since = mine[scored], since[scored]
        for marking, inputs, scaling in self._each(self.own(draws)):
            total = np.append(0, np.cumsum(self._target(kind, self.times, marking, self.dead, inputs, scaling)[1]))
            yield total[mine + 1] - total[since]

    def probe(self, params: Params, times: Floats) -> tuple[Floats, Floats]:
        # Each time, and each close, joins the events as one with no jump, ahead of any event that it ties with.
        segments, values = self.segments, self.own(params)
        inside = is_open(segments, times)
        merged = np.concatenate([times[inside], segments[:, 1], self.times])
        order, added = np.argsort(merged, kind="stable"), len(merged) - len(self.times)
        jumps, types, rows = self.marking(values) or ((), self.types.data["types"], self.types.data["rows"])
        jumps = np.pad(jumps if len(jumps) else np.ones((1, len(self.times))), ((0, 0), (added, 0))).take(order, 1)
        types = np.pad(types, (added, 0))[order] if self.type_names else types
        dead = self.dead_time(merged[order], types, order >= added)
        scaling = self.factors and self._scaling(
            values, self.factors.probed(merged[order], types, dead, order >= added)
        )
        intensity, increments, _ = self._trace(
            merged[order], (jumps, types, rows), dead, self.inputs(values), scaling, own=False
        )
        at = np.zeros(len(times))
        at[inside] = intensity[order < inside.sum()]
        return at, np.append(0, np.cumsum(increments))[np.searchsorted(merged[order], times, "right")]
