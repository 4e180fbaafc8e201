"""Simulating under factors, or from given first events; see `recursion/thinning.py`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...arrays import Floats, frozen
from ...recursion.holes import merger_of
from ...recursion.intervals import END, START
from ...recursion.thinning import Steps, thin
from ..factors.cells import last_events
from ..factors.factor import Moments
from ..factors.table import Table
from ..factors.weights import just_after
from ..outcomes import Future
from ..parameters import Values
from .likelihood import HawkesLikelihood
from .simulation import Drawn, Simulator


class Thinning(Simulator):
    """A whole path follows the events' states and outside events. A future knows those only up to its origin."""

    def __init__(self, process: HawkesLikelihood, values: Values, rng: np.random.Generator) -> None:
        super().__init__(process, values, rng)
        self.labelled, self._ahead = True, False
        self._before = process.times, process.types.data["types"]
        """The times and the types of the events that the next path follows."""

    def _product(self, tables: list[Table], events: Any, at: Moments) -> Floats:
        """By moment and type."""
        each = (x.logs(self.values, x.known(x.factor.places(events, at, self.process.type_names)), np) for x in tables)
        return np.ascontiguousarray(np.exp(sum(each, np.zeros((self.process.types.count, len(at.times))))).T)

    def _weights(self, events: Any, times: Floats) -> Floats:
        return self._product([x for x in self.process.tables if x.factor.on_jumps], events, just_after(events, times))

    def _jumps(self, times: Floats, kinds: Floats) -> Any:
        weights = self._weights(self.process.events, times)[
            np.arange(len(times)), kinds.astype(int) if len(kinds) else 0
        ]
        return super()._jumps(times, kinds) * weights

    def _sums(self, w: int, drawn: list[Drawn], since: float, at: Floats) -> Floats:
        times, marking = self._joined(drawn)
        self._before = times, marking[1] if marking else np.empty(0)
        return super()._sums(w, drawn, since, at)

    def _steps(self, intervals: Floats) -> Steps:
        process, (start, end) = self.process, (intervals[0, START], intervals[-1, END])
        events, count = process.events.known_at(start) if self._ahead else process.events, process.types.count
        by_lag = [x for x in process.tables if x.factor.lags is not None]
        by_time = [x for x in process.tables if x not in by_lag]
        spans = np.array([[start, end]]) if self._ahead else process.segments
        cuts = [x.factor.cuts(events, spans) - events.resolution * x.factor.on_jumps for x in by_time]
        edges = np.unique(np.clip(np.concatenate([[start, end], *cuts]), start, end))
        middles = (edges[1:] + edges[:-1]) / 2 if end > start else edges
        lags = np.unique([np.inf, *(lag for x in by_lag for lag in x.factor.lags or ())])
        last, inside = np.divmod(np.arange(count * len(lags)), len(lags))
        given = np.full(len(intervals), -1.0)
        if not self._ahead and len(events.given):
            rows = np.flatnonzero(np.isin(intervals[:, START], times := events.times[events.given]))
            kinds = events.types[events.given] if process.type_names and events.types is not None else 0 * times
            given[rows] = kinds[np.searchsorted(times, intervals[rows, START])]
        return Steps(
            np.append(edges[1:-1], np.inf),
            self._product(
                [x for x in by_time if not x.factor.on_jumps],
                events,
                Moments(middles, np.inf + middles, (0 * middles).astype(int)),
            ),
            self._weights(events, middles),
            lags,
            self._product(by_lag, events, Moments(0.0 * last, np.nextafter(lags, 0)[inside], last)).reshape(
                count, len(lags), count
            ),
            given,
        )

    def prepare(self, w: int, intervals: Floats, grid: Floats | None, seasons: Floats | None) -> tuple:
        intervals, _, labelling = super().prepare(w, intervals, grid, seasons)
        at = np.nextafter(intervals[:1, START], np.inf) if self._ahead else intervals[:1, START]
        last = last_events(*self._before, self.process.segments, at)
        return intervals, labelling, self._steps(intervals), (float(at[0] - last.lags[0]), int(last.last[0]))

    def _now(self, w: int, prepared: tuple, sums: Floats) -> float:
        intervals, labelling, steps, (before, source) = prepared
        lag = np.searchsorted(steps.lags, intervals[0, START] - before)
        factors = steps.by_time[0] * (steps.by_lag[source, lag] if before > -np.inf else 1)
        return float(factors @ (labelling.edges[:, 0, 0] + self.heights[w] @ sums))

    def run(
        self, w: int, prepared: tuple, sums: Floats, most: int, paths: int, tracked: bool
    ) -> Iterator[tuple[Drawn, Floats]]:
        (intervals, labelling, steps, last), typed = prepared, bool(self.process.type_names)
        kernel, merger = (
            (self.heights[w], self.tau[w], np.array(sums)),
            merger_of(self.process.events, typed) or (0.0, np.zeros(1)),
        )
        for _ in range(paths):
            times, kinds, picks, closing = thin(
                self.rng, intervals, labelling, *kernel, steps, last, most, merger, typed
            )
            yield Drawn(frozen(times), kinds, picks), closing

    def futures(self, origins: Floats, lags: Floats, repeats: int, most: int, known: dict) -> Iterator[Future]:
        self._ahead = True
        return super().futures(origins, lags, repeats, most, known)


def simulator(process: HawkesLikelihood, values: Values, rng: np.random.Generator) -> Simulator:
    return (Thinning if process.tables or process.given else Simulator)(process, values, rng)
