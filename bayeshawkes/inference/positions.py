"""Inference that knows the clock: each event's position in its tick is unknown, and is sampled too.

The positions are thousands of coordinates, which NUTS would move slowly. `recursion/positions.py` draws them
directly, and a short Hamiltonian trajectory on the PyMC model then moves the parameters.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..arrays import Floats
from ..backend.threads import core_count
from ..events import Events
from ..model.hawkes.process import HawkesProcess
from ..model.process import Process
from ..model.scales import CLOCK_TICKS
from ..recursion.intervals import END
from .convergence import Budget
from .gibbs import alternate
from .graphs import posterior_density
from .idata import build_idata, check_run, dataset
from .mixture import WIDEST
from .multistart import curvature
from .nuts import Run
from .optimize import one_thread
from .results import Posterior

# Rounds per kept draw in the first run. Each retry doubles the length of the chains, and there are two more
# retries than NUTS has, since they cost no new tuning.
ROUNDS = 2
TUNING = (20, 20, 20, 40, 40, 60, 100, 100, 100, 100)
TARGET_ACCEPT = 0.85
# Sets of positions are kept for the residual tests: this many, or fewer where they would pass this many times.
MOST_SETS, MOST_TIMES = 200, 5_000_000
# Compiled code cannot be interrupted, so each call to it is kept to about this many events times terms.
WORK_PER_CALL = 10_000_000


def _tick_numbers(events: Events) -> Floats:
    return np.floor(events.times / events.resolution)


def _tick_edges(events: Events, segments: Floats) -> Floats:
    """Each event's tick, within its segment, as (start, end)."""
    number = _tick_numbers(events)
    segments = segments[np.searchsorted(segments[:, 1], events.times)]
    edges = np.clip((number[:, None] + [0, 1]) * events.resolution, segments[:, :1], segments[:, 1:])
    # Just inside, so that no event lands on an edge that belongs to a neighbour.
    return edges + np.diff(edges) * [1e-6, -1e-6]


def _plain(process: Process) -> bool:
    return bool(process.kernel and not (process.marks or process.seasons or process.windows or process.type_names))


def check_positions(process: Process) -> None:
    if not process.events.resolution:
        raise ValueError("These events have exact times, so there are no positions to sample.")
    if process.events.merging:
        raise ValueError(
            "Merged events have a dead time in place of sampled positions. To sample those, read the events with "
            'ties="spread" (--ties spread).'
        )
    if not _plain(process):
        raise ValueError(
            "Positions are sampled only for a plain Hawkes model. The others use one spreading of the times: with "
            "types or marks, the likelihood jumps when two events swap."
        )


def needs_positions(post: Posterior) -> bool:
    """Whether tied stamps were spread, and a fitted timescale is short enough for that to bias it.

    Merging the fills of an order removes events, which no choice of positions accounts for.
    """
    events = post.events
    if not _plain(post.process) or not events.resolution or post.spread is not None:
        return False
    if events.merging or (events.cleaning and events.cleaning.merged) or np.all(np.diff(_tick_numbers(events))):
        return False
    shortest = min(np.min(post.params.get(name, np.inf)) for name in ("tau", "tau0"))
    return bool(shortest <= CLOCK_TICKS * events.resolution)


class _Chain:
    def __init__(self, process: HawkesProcess, start: Floats, rng: np.random.Generator) -> None:
        history = len(process.events.history)
        sizes = [len(x) for x in process.inputs(process.lay(process.coordinates.values(start))[0])]
        self.point, self.rng, self.times, self.intervals = start, rng, process.times.copy(), process.intervals
        self.density = posterior_density(process, sum(sizes), times=self.times)
        self.inputs = tuple(np.split(self.density.extras, np.cumsum(sizes)[:-1]))
        self.ticks = np.concatenate([np.zeros((history, 2)), _tick_edges(process.events, process.segments)])
        self.rows = np.append(np.full(history, -1), np.searchsorted(process.intervals[:, END], process.events.times))
        self.most_rounds = max(1, WORK_PER_CALL // (len(self.times) * (sizes[1] + 4)))
        law: Any = process.kernel.parts and process.kernel.parts[0].kernel
        self.cut, self.step = law.M + 1 if getattr(law, "cutoff", 0) else 0, 0.5
        self.set_metric(curvature(self.density, start, 1e-4, whitened=process.coordinates.whitened))

    def set_metric(self, precision: Floats) -> None:
        strengths, directions = np.linalg.eigh(precision)
        self.precision = directions * np.maximum(np.abs(strengths), WIDEST**-2) @ directions.T
        self.root = np.linalg.cholesky(np.linalg.inv(self.precision)).ravel()

    def run(self, count: int) -> Floats:
        graph, state = (
            (self.density.function, self.density.table),
            (self.times, self.ticks, self.rows, self.intervals, self.cut),
        )
        chain = alternate(self.rng, *graph, self.inputs, *state, self.root, self.step, self.point, count)
        self.point = chain[-1, : len(self.point)].copy()
        return chain

    def tune(self, chain: Floats) -> None:
        """The gradient's second moment is the mean curvature given the positions."""
        size, dense = len(self.point), len(self.precision)
        gradients, memory = chain[:, size : size + dense], 4.0 * dense + 50
        self.set_metric((gradients.T @ gradients + memory * self.precision) / (len(chain) + memory))
        self.step = min(self.step * np.exp(1.5 * (chain[:, -2].mean() - TARGET_ACCEPT)), 1.0)


def _advance(pool: ThreadPoolExecutor, chains: list[_Chain], count: int) -> Floats:
    """`count` more rounds of every chain; (chains, rounds, columns)."""
    most = chains[0].most_rounds
    counts = [min(most, count - done) for done in range(0, count, most)]
    return np.concatenate([list(pool.map(_Chain.run, chains, [part] * len(chains))) for part in counts], axis=1)


@one_thread()
def sample_positions(
    post: Posterior,
    *,
    draws: int = Budget.draws,
    retries: int = Budget.retries,
    cores: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Posterior:
    """The posterior with the events' positions in their ticks unknown, started from one on a single spreading."""
    Budget(draws, retries=retries, cores=cores)
    post = post.spread or post
    process, events = cast(HawkesProcess, post.process), post.events
    check_positions(process)
    coordinates, count = process.coordinates, post.idata.posterior.sizes["chain"]
    starts, rngs = post.draws(count), np.random.default_rng([post.seed, 1]).spawn(count)
    chains = [
        _Chain(process, process.start_at({name: value[c] for name, value in starts.items()}), rng)
        for c, rng in enumerate(rngs)
    ]
    size, sets = len(chains[0].point), int(np.clip(MOST_TIMES // len(events), count, MOST_SETS)) // count
    parts: list[Floats] = []
    with ThreadPoolExecutor(cores or core_count()) as pool:
        for length in TUNING:
            for chain, rounds in zip(chains, _advance(pool, chains, length), strict=True):
                chain.tune(rounds)
        for number in range(1, retries + 2 + 2 * (retries > 0)):
            length, kept = -(-ROUNDS * draws * 2 ** max(number - 2, 0) // sets), []
            for done in range(sets):
                parts.append(_advance(pool, chains, length)[..., [*range(size), -2, -1]])
                kept += [(chain.point, chain.times[len(events.history) :].copy()) for chain in chains]
                if progress is not None:
                    progress((done + 1) / sets)
            rounds = np.concatenate(parts, axis=1)
            # The first tenth may still remember the spreading that it began with.
            rounds = rounds[:, np.linspace(rounds.shape[1] // 10, rounds.shape[1] - 1, draws).astype(int)]
            run = Run(rounds[..., :size], {"acceptance_rate": rounds[..., -2], "diverging": rounds[..., -1] > 0})
            convergence = check_run(process, run, number)
            if convergence.passed:
                break
    # The priors' densities are left out, since no likelihood goes with these draws. LOO takes the spreading's.
    idata = build_idata(process, run).drop_nodes("log_prior")
    if "log_likelihood" in post.idata.children:
        terms = post.idata["log_likelihood"].to_dataset()
        chosen = np.linspace(0, terms.sizes["draw"], draws, endpoint=False).astype(int)
        idata["log_likelihood"] = terms.isel(draw=chosen).assign_coords(draw=np.arange(draws))
    points, times = (np.array(column) for column in zip(*kept, strict=True))
    idata["positions"] = dataset(process.report(coordinates.values(points)) | {"times": times}, ("set",), process)
    return replace(post, idata=idata, convergence=convergence, spread=post)
