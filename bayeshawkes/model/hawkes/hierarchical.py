"""The dimension of windows, each of which has its own kernel.

A hierarchical model's own values hold each window's kernel on a leading axis and, where a prior or the user gave them,
the population's under `centre_...` and the standard deviations between windows under `spread_...`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Floats, frozen, trailing
from ...events import Events
from ...recursion.forward import remembered
from ...recursion.intervals import END, OPENS, START, intervals_until, split_intervals, stretches_of
from ..parameters import Named, Parameter, Values
from .multivariate import Univariate

WINDOW, SPREAD = "window_", "_spread"


def spread_name(name: str) -> str:
    return name.removeprefix("n_") + SPREAD


def moments(values: Any, weights: Floats, axis: int) -> tuple[Any, Any]:
    """The weighted mean and standard deviation."""
    shares = weights / np.sum(weights, axis, keepdims=True)
    mean = (shares * values).sum(axis, keepdims=True)
    variance = (shares * (values - mean) ** 2).sum(axis) / np.maximum(1 - np.sum(shares**2, axis), 1e-9)
    return mean.sum(axis), variance**0.5


def step_size(p: Parameter, value: Floats) -> Floats:
    """The slope of `p.moved`."""
    return np.maximum((p.moved(value, 1e-6) - value) / 1e-6, 1e-300)


class Windows:
    """Excitation runs on across a cut within a segment: earlier events are history, under the new kernel."""

    def __init__(self, edges: Sequence[float], events: Events, intervals: Floats, stop: float, times: Floats) -> None:
        self.events, self.edges, self.count = events, np.array(edges), len(edges) + 1
        closes, intervals = np.append(-np.inf, stretches_of(intervals)[:-1, 1]), split_intervals(intervals, self.edges)
        rows = np.searchsorted(intervals[:, START], [-np.inf, *edges, np.inf])
        if np.any(np.diff(rows) == 0):
            raise ValueError("Each pooled window needs some open time, and these events have none in one of them.")
        self.opens, self.continues = intervals[rows[:-1], START], intervals[rows[:-1], OPENS] == 0
        self.since = closes[np.searchsorted(closes, self.opens, "right") - 1]
        """The close before each window, after which events excite it."""
        self.sizes = np.diff(np.searchsorted(events.times, [*self.opens, np.inf]))
        self.intervals = frozen(intervals_until(intervals, stop))
        self.rows = rows.clip(max=len(self.intervals))
        # For the recursion, each window's first row opens it. Residuals need the true openings.
        intervals[rows[:-1], OPENS] = 1
        self.data = {"intervals": intervals_until(intervals, stop), "spans": self.spans(times).astype(float)}
        self.data["window_shares"] = self.sizes / max(len(events), 1)

    def spans(self, times: Floats) -> Any:
        """For each window that has begun: its events from the start of its history, and its rows of intervals."""
        own = np.searchsorted(times, [*self.opens, np.inf])
        first = np.where(self.continues, np.searchsorted(times, self.since, "right"), own[:-1])
        first[0] = 0
        return np.column_stack([first, own[1:], self.rows[:-1], self.rows[1:]])[np.diff(self.rows) > 0]

    def widened(self, p: Parameter) -> Parameter:
        shares = trailing(np.sqrt((self.sizes + 1) / len(self.events)), len(p.shape))
        return replace(p, shape=(self.count, *p.shape), scale=p.scale * shares)

    def population(self, values: Named, types: Univariate) -> tuple[Values, Values]:
        """The kernel's centre, and the standard deviations about it, in the steps of `Parameter.moved`.

        Where no prior gave them, the windows count by their events, and for a timescale by its term's weight too.
        """
        centre, spread = {}, {}
        for name, p in types.kernel.parameters.items():
            counts = trailing(self.sizes + 1e-9, axes := len(types.lead(name) + p.shape))
            if f"centre_{name}" in values:
                centre[name], spread[name] = values[f"centre_{name}"], values[f"spread_{name}"]
            elif p.timescale:
                weights = counts * (types.weight_behind(name, values) + 1e-9)
                mean, spread[name] = moments(np.log(values[name]), weights, -1 - axes)
                centre[name] = np.exp(mean)
                if (p.lower, p.upper) != (0, np.inf):
                    # On a bound, a step has no size.
                    spread[name] = spread[name] / np.maximum(step_size(p, centre[name]) / centre[name], 0.01)
            else:
                centre[name], deviation = moments(values[name], counts, -1 - axes)
                spread[name] = deviation / step_size(p, centre[name])
        return centre, spread

    @property
    def labels(self) -> list[str]:
        events = self.events
        changes = np.empty(0, int) if events.types is None else np.flatnonzero(np.diff(events.types)) + 1
        if events.types is not None and np.array_equal(changes, np.cumsum(self.sizes)[:-1]):
            return [events.type_names[kind] for kind in events.types[np.append(0, changes)]]
        if events.origin is None:
            return [f"{start:.10g} s" for start in self.opens]
        return [events.timestamp(start).isoformat(" ", "seconds") for start in self.opens]

    def trace(self, one: Callable, times: Floats, branching: Floats, tau: Floats) -> tuple[Floats, Floats, Floats]:
        """`likelihood.trace` over all windows. `one(branching, tau, span)` gives it for one of them."""
        intensity, increments, tails = np.zeros(len(times)), np.zeros(len(times)), np.zeros(len(self.intervals))
        carried = 0.0
        for w, (first, last, top, bottom) in enumerate(self.spans(times)):
            first += remembered(times[first:last], self.opens[w], tau[w])
            found = one(branching[w], tau[w], (first, last, top, bottom))
            own = max(np.searchsorted(times, self.opens[w]), first)
            intensity[own:last], increments[own:last] = found[0][own - first :], found[1][own - first :]
            tails[top:bottom] = found[2]
            # What the window before left of a gap goes to the first event, or else to the first close.
            close = top + np.append(self.intervals[top + 1 : bottom, OPENS], 1).argmax()
            if own < last and times[own] <= self.intervals[close, END]:
                increments[own] += carried
            else:
                tails[close] += carried
            carried = tails[bottom - 1] if w + 1 < self.count and self.continues[w + 1] else 0.0
        return intensity, increments, tails
