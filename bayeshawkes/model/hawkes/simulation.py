"""Simulating a Hawkes process: over its events' segments, or onwards from a moment in them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats, frozen
from ...recursion.holes import merger_of
from ...recursion.intervals import END, START, edge_rates, split_intervals
from ...recursion.jumps import interpolate
from ...recursion.simulation import BATCH, Labelling, draw_paths, sums_at
from ..outcomes import Future, Path
from ..parameters import Values
from .causes import draw_causes
from .likelihood import HawkesLikelihood

# At the foot of a rise, nearly every candidate is rejected. That would go on for ever if the rise added more events
# than this, or more than one for each float of time.
MOST_RISE = 1e10


class Drawn(NamedTuple):
    """Events with their types and their places in the pool of sizes, which are empty where all events are alike."""

    times: Floats
    kinds: Floats
    picks: Floats


class Simulator:
    """A process at one set of its own values. `w`, in any method, is the number of a window, or 0."""

    def __init__(self, process: HawkesLikelihood, values: Values, rng: np.random.Generator) -> None:
        self.process, self.values, self.rng, count = process, values, rng, process.types.count
        _, branching, tau = process.inputs(values)
        self.tau = np.atleast_2d(tau)
        branching = branching.reshape(len(self.tau), count, -1)
        self.branching = branching.sum(1)
        self.shares = branching / np.where(self.branching, self.branching, 1)[:, None]
        alike: Any = np.ones(count), np.ones(count), np.arange(count + 1.0)
        pool: Any = next(filter(None, (jump.pool(values, count, rng) for jump in process.jumps)), alike)
        self.sizes, self.pool = pool[0], pool[1:]
        self.labelled = process.marked
        self.table: Any = process.seasons and process.seasons.public(values, process.data)["season"]

    def prepare(self, w: int, intervals: Floats, grid: Floats | None, seasons: Floats | None) -> tuple:
        """The intervals, cut wherever the `seasons` bend; the baseline at their ends; and what labels the events."""
        process, factors = self.process, np.ones((1, len(intervals), 2))
        if seasons is not None:
            intervals = split_intervals(intervals, seasons[:, START])
            # A season may step at the turn of the day, so its ends are found from two points inside.
            inside = intervals[:, [START, END]] @ np.array([[0.75, 0.25], [0.25, 0.75]])
            factors = interpolate(frozen(inside.ravel()), seasons, self.table).reshape(len(self.table), -1, 2)
            factors = factors @ np.array([[1.5, -0.5], [-0.5, 1.5]])
        edges = np.ascontiguousarray(edge_rates(intervals, np.atleast_2d(process.rates(self.values, grid))))
        if not np.all(edges >= 0):
            raise ValueError("The baseline is negative, or is not a number, somewhere in the time to simulate.")
        rows = process.types.data["rows"]
        labelling = Labelling(edges, self.shares[w], rows, factors, *self.pool) if self.labelled else None
        total, ends = edges.sum(0), intervals[:, END]
        least = np.maximum(np.spacing(np.abs(ends)), (ends - intervals[:, START]) / MOST_RISE)
        if np.any((total[:, 1] - total[:, 0]) * least > 1):
            raise ValueError(f"The baseline rises too steeply to simulate, to {total.max():.3g} events per second.")
        return np.array(intervals), total, labelling

    def run(
        self, w: int, prepared: tuple, sums: Floats, most: int, paths: int, tracked: bool
    ) -> Iterator[tuple[Drawn, Floats]]:
        """Each path from these `sums_at`; and, if `tracked`, its intensity at the end of each interval."""
        (intervals, edges, labelling), names = prepared, self.process.type_names
        kernel = self.branching[w], self.tau[w], self.branching[w] / self.tau[w] * sums
        merging = merger_of(self.process.events, bool(names)), len(names)
        while paths:
            batch = min(paths, 1 + BATCH // len(intervals))
            *found, closing, firsts = draw_paths(
                self.rng, intervals, edges, *kernel, labelling, tracked, most, batch, *merging
            )
            found[0].flags.writeable = False  # So that `Events` need not copy the times.
            for (first, last), ends in zip(pairwise(firsts.tolist()), closing, strict=True):
                yield Drawn(found[0][first:last], found[1][first:last], found[2][first:last]), ends
            paths -= len(closing)

    def _jumps(self, times: Floats, kinds: Floats) -> Any:
        """Rows of factors on what these events excite, besides their sizes."""
        return interpolate(times, self.process.data["season_intervals"], self.table) if self.process.seasons else 1.0

    def _joined(self, drawn: list[Drawn]) -> tuple[Floats, Any]:
        """The times of the history and of these paths, and their `Marking`."""
        process, history = self.process, self.process.events.history
        times = frozen(np.concatenate([history, *(x.times for x in drawn)]))
        if not process.marked:
            return times, None
        jumps = np.concatenate([np.ones(len(history)), *(self.pool[0][x.picks.astype(int)] for x in drawn)])[None]
        kinds = np.concatenate([process.data["types"][: len(history)], *(x.kinds for x in drawn if process.type_names)])
        return times, (jumps * self._jumps(times, kinds), kinds, process.data["rows"])

    def _sums(self, w: int, drawn: list[Drawn], since: float, at: Floats) -> Floats:
        """What the history and these paths leave in each term, of their events after `since`."""
        times, marking = self._joined([x for x in drawn if len(x.times) and x.times[-1] > since])
        if not len(times):
            return np.zeros(self.tau.shape[1])
        return sums_at(times, marking, self.tau[w], 1.0 * np.searchsorted(times, [since], "right"), at)[0]

    def _now(self, w: int, prepared: tuple, sums: Floats) -> float:
        """The intensity at the start of a future."""
        return prepared[1][0, 0] + self.branching[w] / self.tau[w] @ sums

    @property
    def heights(self) -> Floats:
        """The jump in the intensity, by window, target and term."""
        return self.shares * (self.branching / self.tau)[:, None]

    def whole(self, most: int) -> Path:
        process, drawn = self.process, list[Drawn]()
        rows, closes = (process.windows.rows, process.windows.since) if process.windows else ((0, None), [-np.inf])
        for w, ((top, bottom), since) in enumerate(zip(pairwise(rows), closes, strict=True)):
            intervals = process.data["intervals"][top:bottom]
            prepared = self.prepare(w, intervals, process.layout.grid, process.data.get("season_intervals"))
            sums = self._sums(w, drawn, since, np.array([intervals[0, START]]))
            drawn.append(next(self.run(w, prepared, sums, most, 1, tracked=False))[0])
            if (most := most - len(drawn[-1].times)) < 0:
                break
        times, kinds, picks = drawn[0] if len(drawn) == 1 else map(np.concatenate, zip(*drawn, strict=True))
        labels = {"types": kinds.astype(int), "type_names": process.type_names} if process.type_names else {}
        return Path(
            times,
            labels | ({"sizes": self.sizes[picks.astype(int)]} if process.marks else {}),
            lambda: draw_causes(self.process, self.values, self.heights, self.tau, *self._joined(drawn), self.rng),
        )

    def futures(self, origins: Floats, lags: Floats, repeats: int, most: int, known: dict) -> Iterator[Future]:
        """Under the kernel of the window in which each origin lies. `known` keeps what every draw asks for."""
        process, segments, marking = self.process, self.process.segments, self.process.marking(self.values)
        before = np.minimum(np.searchsorted(segments[:, 1], origins), len(segments) - 1)
        firsts = np.append(0.0, np.searchsorted(process.times, segments[:-1, 1], "right"))[before]
        windows = np.searchsorted(process.windows.edges if process.windows else [], origins)
        for w in np.unique(windows):
            mine = windows == w
            each = sums_at(process.times, marking, self.tau[w], firsts[mine], origins[mine])
            for origin, sums in zip(origins[mine].tolist(), each, strict=True):
                if (key := (origin, lags.tobytes())) not in known:
                    layout = process.baseline.ahead(process.events, process.layout, origin, lags[-1])
                    seasons = process.seasons and process.seasons.intervals(origin, lags[-1])
                    known[key] = split_intervals(layout.intervals, origin + lags), layout.grid, seasons
                prepared = self.prepare(w, *known[key])
                rows = np.searchsorted(prepared[0][:, END], origin + lags).clip(max=len(prepared[0]) - 1)
                later, now = lags > 0, self._now(w, prepared, sums)
                for path, closing in self.run(w, prepared, sums, most, repeats, tracked=True):
                    kinds = path.kinds.astype(int) if process.type_names else None
                    yield Future(path.times - origin, np.where(later, closing[rows], now), kinds)
