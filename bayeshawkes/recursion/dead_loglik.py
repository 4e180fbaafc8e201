"""A Hawkes likelihood with dead time, whose part in it is linear in the rates and in the kernel's weights."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Floats
from ..events import Events
from . import likelihood
from .dead_tables import look_up, tabulate, timescale_grid
from .holes import Holes
from .intervals import START, stretches_of
from .marking import Marking
from .windows import dead_between

# All models of the same events share their tables. A record keeps those of this many cuts of it.
_TABLES: WeakKeyDictionary[Events, dict[Any, Floats]] = WeakKeyDictionary()
MOST_KEPT = 8


class DeadTime:
    """The `holes` of these events, under a baseline of so many `nodes`.

    `spans` are windows with kernels of their own, as in `windows.py`.
    """

    def __init__(self, events: Events, holes: Holes, nodes: int, spans: Any = None) -> None:
        self._events, self.holes, self._nodes = events, holes, nodes
        self._spans = np.array([[0, len(holes.times), 0, len(holes.intervals)]]) if spans is None else spans

    @cached_property
    def _hats(self) -> Any:
        return self.holes.hats(self._nodes)

    @cached_property
    def data(self) -> dict[str, Floats]:
        """What needs no table: the events' part in the dead time, and each type's and node's dead seconds."""
        holes = self.holes
        return {
            "dead_holes": holes.scoring,
            "dead_ties": holes.ties,
            "dead_tick": np.asarray(holes.tick),
            "dead_constant": np.asarray(holes.constant),
            "dead_seconds": (holes.shares[1] @ self._hats).ravel(),
        }

    @cached_property
    def tables(self) -> dict[str, Floats]:
        """A row for each (window, source, target); and the events of that window and source."""
        holes, segments = self.holes, stretches_of(self.holes.intervals)
        grid, kept = (
            timescale_grid(holes.tick, np.diff(self._events.segments).max()),
            _TABLES.setdefault(self._events, {}),
        )
        types, tables, counts = np.empty(0) if holes.types is None else holes.types, [], []
        key = segments.tobytes(), len(self._spans), holes.types is None
        table = kept.get(key)
        for first, last, top, bottom in self._spans:
            times, intervals = holes.times[first:last], holes.intervals[top:bottom]
            scored = times >= intervals[0, START]
            counts += [
                np.sum(scored & (types[first:last] == kind) if len(types) else scored) for kind in range(holes.count)
            ]
            if table is None:
                dead = dead_between((holes.scoring, holes.ties, holes.tick), first, last)
                tables.append(tabulate(times, types[first:last], holes.count, dead, intervals, grid))
        if table is None:
            if len(kept) >= MOST_KEPT:
                kept.clear()
            table = kept[key] = np.reshape(tables, (-1, *tables[0].shape[2:]))
        sources = np.repeat(np.maximum(counts, 1.0), holes.count)
        return {"dead_table": table, "dead_low": np.asarray(grid[0]), "dead_sources": sources}

    def loglik_gradient(self, rates: Floats, branching: Floats, tau: Floats) -> tuple[float, Floats]:
        """What dead time adds to `likelihood.loglik_gradient`."""
        data = self.data | self.tables
        lost, slopes = look_up(data["dead_table"], float(data["dead_low"]), np.zeros(len(tau)), tau)
        return float(baseline_gain(data, rates) + branching @ lost), np.r_[
            data["dead_seconds"], lost, branching * slopes
        ]

    def marked_loglik(self, marking: Marking, rates: Floats, branching: Floats, tau: Floats) -> float:
        holes, inputs = self.holes, (rates, branching, tau, np.empty(0))
        value = likelihood.dead_gradient(
            holes.times, marking, (holes.scoring, holes.ties, holes.tick), holes.intervals, *inputs
        )[0]
        return float(value + baseline_gain(self.data, rates))

    def trace(
        self,
        marking: Marking | None,
        rates: Floats,
        branching: Floats,
        tau: Floats,
        kind: int = 0,
        span: tuple[int, int, int, int] | None = None,
    ) -> tuple[Floats, Floats, Floats]:
        """`likelihood.trace` for one type; with a `span`, for that window alone."""
        holes, (first, last, top, bottom) = self.holes, span or (0, len(self.holes.times), 0, len(self.holes.intervals))
        times, intervals = holes.times[first:last], holes.intervals[top:bottom]
        marking = marking or (np.empty((0, 0)), np.empty(0), np.zeros((len(tau), 2)))
        dead = (holes.tracing[kind], holes.ties, holes.tick)
        dead = dead_between(dead, first, last) if span else dead
        intensity, increments, tails, lost = likelihood.dead_trace(
            times, marking, dead, intervals, rates, branching, tau
        )
        lost += holes.shares[1][kind, first:last] * ((self._hats[first:last] if span else self._hats) @ rates)
        lost[: np.searchsorted(times, intervals[0, START])] = 0.0
        events, rows = holes.closing
        inside = (events >= first) & (events < last) & (rows >= top) & (rows < bottom)
        tails[rows[inside] - top] -= lost[events[inside] - first]
        lost[events[inside] - first] = 0.0
        increments[1:] -= lost[:-1]
        intensity *= 1 - holes.shares[0][kind, first:last]
        return intensity, np.maximum(increments, 0, out=increments), tails


def baseline_gain(data: Mapping[str, Any], rates: Any) -> Any:
    """What dead time adds to the log-likelihood, but for the excitation in it."""
    return data["dead_constant"] + (data["dead_seconds"] * rates).sum()
