"""One chain over the parameters and the events' positions in their ticks."""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..events import Events
from ..model.parameters import Params
from ..recursion.intervals import END, stretches_of
from ..recursion.positions import Intensity
from .gibbs import alternate
from .graphs import posterior_density
from .mixture import WIDEST
from .multistart import curvature

TARGET_ACCEPT = 0.85
# Compiled code cannot be interrupted, so each call to it is kept to about this many events times terms.
WORK_PER_CALL = 10_000_000
# A Metropolis chain offers new positions to this share of the events in a round, and aims to accept so many offers.
OFFERED, OFFERS_ACCEPTED = 0.1, 0.25


def tick_edges(events: Events, segments: Floats) -> Floats:
    """Each event's tick, within its segment, as (start, end)."""
    segments = segments[np.searchsorted(segments[:, 1], events.times)]
    edges = (np.floor(events.times / events.resolution)[:, None] + [0, 1]) * events.resolution
    edges = np.clip(edges, segments[:, :1], segments[:, 1:])
    # Just inside, so that no event lands on an edge that belongs to a neighbour.
    return edges + np.diff(edges) * [1e-6, -1e-6]


def cut_offs(process: Any, draws: Params) -> Ints | None:
    """For each term, the negative one that cuts it off, or -1. None if a weight is negative in any other way."""
    (branching, tau), cut_by = process.terms(draws), np.full(len(process.kernel.rows), -1)
    for k in np.flatnonzero((branching < 0).any(0)):
        part = process.kernel.rows == process.kernel.rows[k]
        heights = (branching / tau)[:, part]
        cancels = np.all(np.abs(heights.sum(1)) <= 1e-9 * np.abs(heights).sum(1))
        if cut_by[k] >= 0 or not cancels or np.any(tau[:, part].min(1) < tau[:, k]):
            return None
        cut_by[part] = k
    return cut_by


class Chain:
    """A short Hamiltonian trajectory moves the parameters. A subclass moves the `times`."""

    times: Floats
    most_rounds = 1

    def __init__(self, process: Any, draw: Params, rng: np.random.Generator, extras: int, **data: Floats) -> None:
        self.point, self.rng, self.step, self.kept = process.start_at(draw), rng, 0.5, np.empty(extras)
        self.density = posterior_density(process, extras, **data)
        self.set_metric(curvature(self.density, self.point, 1e-4, whitened=process.coordinates.whitened))

    def set_metric(self, precision: Floats) -> None:
        strengths, directions = np.linalg.eigh(precision)
        self.precision = directions * np.maximum(np.abs(strengths), WIDEST**-2) @ directions.T
        self.root = np.linalg.cholesky(np.linalg.inv(self.precision)).ravel()

    def run(self, count: int, positions: tuple | None = None) -> Floats:
        graph = self.density.function, self.density.table, self.density.extras
        chain = alternate(self.rng, *graph, self.kept, positions, self.root, self.step, self.point, count)
        self.point = chain[-1, : len(self.point)].copy()
        return chain

    def tune(self, chain: Floats) -> None:
        """The gradient's second moment is the mean curvature given the positions."""
        size, dense = len(self.point), len(self.precision)
        gradients, memory = chain[:, size : size + dense], 4.0 * dense + 50
        self.set_metric((gradients.T @ gradients + memory * self.precision) / (len(chain) + memory))
        self.step = min(self.step * np.exp(1.5 * (chain[:, -2].mean() - TARGET_ACCEPT)), 1.0)


class GibbsChain(Chain):
    """For a Hawkes process: `recursion/positions.py` draws the positions exactly. A season is constant in a tick."""

    def __init__(self, process: Any, draw: Params, rng: np.random.Generator, cut_by: Ints) -> None:
        events, intervals, values = process.events, process.data["intervals"], process.own(draw)
        times, past = process.times.copy(), len(events.history)
        ticks = np.vstack([np.column_stack([events.history] * 2), tick_edges(events, stretches_of(intervals))])
        rates, branching, tau = process.inputs(values)
        arrays = rates, *np.atleast_2d(branching, tau), (process.marking(values) or [np.empty((0, 0))])[0]
        seasons = {"season_times": ticks[:, 0].copy()} if process.seasons else {}
        super().__init__(process, draw, rng, sum(x.size for x in arrays), times=times, **seasons)
        parts = np.split(self.kept, np.cumsum([x.size for x in arrays]))
        views: Any = [part.reshape(x.shape) for part, x in zip(parts, arrays, strict=False)]
        spans = process.windows.spans(times) if process.windows else np.array([[0, len(times), 0, len(intervals)]])
        model = Intensity(np.array(intervals), spans, *views, process.kernel.rows.astype(int), cut_by)  # type: ignore[call-arg]
        rows = np.append(np.full(past, -1), np.searchsorted(intervals[:, END], events.times))
        self.times, self._positions = times[past:], (times, ticks, rows, model)
        self.most_rounds = max(1, WORK_PER_CALL // (len(times) * (len(cut_by) + 4)))

    def run(self, count: int, positions: tuple | None = None) -> Floats:
        return super().run(count, self._positions)


class MetropolisChain(Chain):
    """For the driven process, which has no causes to draw: a few events at a time are offered uniform positions."""

    def __init__(self, process: Any, draw: Params, rng: np.random.Generator) -> None:
        self._process, self._ticks = process, tick_edges(process.events, stretches_of(process.intervals))
        self.times, self._share, self._accepted = process.times.copy(), OFFERED / 10, list[bool]()
        super().__init__(process, draw, rng, 0, **{k: np.array(x) for k, x in process.step_data(process.steps).items()})

    def _at(self, times: Floats) -> float:
        for name, value in self._process.step_data(self._process.cut(times)).items():
            self.density.data[name][...] = value
        return self.density(self.point)[0]

    def run(self, count: int, positions: tuple | None = None) -> Floats:
        value = self._at(self.times)
        for _ in range(int(np.ceil(OFFERED / self._share))):
            offered = self.rng.random(len(self.times)) < self._share
            times = np.sort(np.where(offered, self.rng.uniform(*self._ticks.T), self.times))
            self._accepted.append((other := self._at(times)) > value - self.rng.standard_exponential())
            self.times, value = (times, other) if self._accepted[-1] else (self.times, value)
        self._at(self.times)
        return super().run(count)

    def tune(self, chain: Floats) -> None:
        change, self._accepted = np.exp(3 * (np.mean(self._accepted) - OFFERS_ACCEPTED)), []
        self._share = np.clip(self._share * change, 1 / len(self.times), 1)
        super().tune(chain)
