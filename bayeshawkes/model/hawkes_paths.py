"""Simulating a Hawkes process: over its events' segments, or onwards from a moment in them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats, frozen
from ..recursion.holes import merger_of
from ..recursion.intervals import END, START, edge_rates, split_intervals
from ..recursion.jumps import interpolate
from ..recursion.simulation import BATCH, Labelling, draw_paths, sums_at
from .baselines import intervals_ahead
from .outcomes import Future, Path
from .parameters import Values

if TYPE_CHECKING:
    from .hawkes_process import HawkesProcess

# At the foot of a rise, nearly every candidate is rejected. That would go on for ever if the rise added more events
# than this, or more than one for each float of time.
MOST_RISE = 1e10


class Simulator:
    """A process at one set of its own values."""

    def __init__(self, process: "HawkesProcess", values: Values, rng: np.random.Generator) -> None:
        self.process, self.values, self.rng = process, values, rng
        rates, branching, self.tau = process.inputs(values)
        self.rates, branching = rates.reshape(process.targets, -1), branching.reshape(process.targets, -1)
        self.branching = branching.sum(0)
        self.heights, self.shares = self.branching / self.tau, branching / np.where(self.branching, self.branching, 1)
        self.sizes, *self.pool = process.jumps.pool(values, process.targets, rng)

    def excitation(self, origins: Floats, history_only: bool = False) -> Floats:
        """What the events so far leave in each term, at increasing times."""
        process, segments = self.process, self.process.segments
        if history_only and not len(process.events.history):
            return np.zeros((len(origins), len(self.tau)))
        before = np.minimum(np.searchsorted(segments[:, 1], origins), len(segments) - 1)
        firsts = np.append(0.0, np.searchsorted(process.times, segments[:-1, 1], "right"))[before]
        times = process.times[: len(process.events.history)] if history_only else process.times
        return self.heights * sums_at(times, process.marking(self.values), self.tau, firsts, origins)

    def prepare(self, intervals: Floats, seasons: Floats | None) -> tuple[Floats, Floats, Labelling | None]:
        """The intervals, cut wherever the `seasons` bend; the baseline at their ends; and what labels the events."""
        process, factors = self.process, np.ones((1, len(intervals), 2))
        if seasons is not None:
            intervals = split_intervals(intervals, seasons[:, START])
            # A season may step at the turn of the day, so its ends are found from two points inside.
            inside = intervals[:, [START, END]] @ np.array([[0.75, 0.25], [0.25, 0.75]])
            table = process.jumps.report(self.values, process.data)["season"]
            factors = interpolate(frozen(inside.ravel()), seasons, table).reshape(len(table), -1, 2)
            factors = factors @ np.array([[1.5, -0.5], [-0.5, 1.5]])
        edges = np.ascontiguousarray(edge_rates(intervals, self.rates))
        labelling = None if process.plain else Labelling(edges, self.shares, process.data["rows"], factors, *self.pool)
        total, ends = edges.sum(0), intervals[:, END]
        least = np.maximum(np.spacing(np.abs(ends)), (ends - intervals[:, START]) / MOST_RISE)
        if np.any((total[:, 1] - total[:, 0]) * least > 1):
            raise ValueError(f"The baseline rises too steeply to simulate, to {total.max():.3g} events per second.")
        return np.array(intervals), total, labelling

    def run(
        self, prepared: tuple, excitation: Floats, most: int, paths: int, tracked: bool
    ) -> Iterator[tuple[Path, Floats]]:
        """Each path's events, and, if `tracked`, its intensity at the end of each interval."""
        (intervals, edges, labelling), names = prepared, self.process.model.types
        merging = merger_of(self.process.events, bool(names)), len(names or ())
        while paths:
            batch = min(paths, 1 + BATCH // len(intervals))
            times, kinds, picks, closing, firsts = draw_paths(
                self.rng,
                intervals,
                edges,
                self.branching,
                self.tau,
                excitation,
                labelling,
                tracked,
                most,
                batch,
                *merging,
            )
            times.flags.writeable = False  # So that `Events` need not copy them.
            for (first, last), ends in zip(pairwise(firsts.tolist()), closing, strict=True):
                labels: dict[str, Any] = {"types": kinds[first:last].astype(int), "type_names": names} if names else {}
                if self.process.jumps.marks:
                    labels["sizes"] = self.sizes[picks[first:last].astype(int)]
                yield Path(times[first:last], labels), ends
            paths -= len(closing)

    def whole(self, most: int) -> Path:
        process = self.process
        prepared = self.prepare(process.intervals, process.data.get("season_intervals"))
        opening = self.excitation(np.array([process.events.start]), history_only=True)[0]
        return next(self.run(prepared, opening, most, 1, tracked=False))[0]

    def futures(self, origins: Floats, lags: Floats, repeats: int, most: int) -> Iterator[Future]:
        for origin, excitation in zip(origins, self.excitation(origins), strict=True):
            prepared = self.prepare(*_ahead(self.process, float(origin), lags))
            rows = np.searchsorted(prepared[0][:, END], origin + lags).clip(max=len(prepared[0]) - 1)
            later, now = lags > 0, prepared[1][0, 0] + excitation.sum()
            for path, closing in self.run(prepared, excitation, most, repeats, tracked=True):
                yield Future(path.times - origin, np.where(later, closing[rows], now), path.labels.get("types"))


def _ahead(process: "HawkesProcess", origin: float, lags: Floats) -> tuple[Floats, Floats | None]:
    """The baseline's intervals, cut at the lags, and the seasons'. Every draw asks for the same ones."""
    if (key := (origin, lags.tobytes())) not in process.ahead:
        assert process.model.baseline is not None
        intervals = intervals_ahead(process.model.baseline, process.events, process.layout, origin, lags[-1])
        seasons = process.jumps.season_intervals(origin, lags[-1]) if process.jumps.seasonal else None
        process.ahead[key] = split_intervals(intervals, origin + lags), seasons
    return process.ahead[key]
