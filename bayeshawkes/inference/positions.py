"""Inference that knows the clock: each event's position in its tick is unknown, and is sampled too.

The positions are thousands of coordinates, which NUTS would move slowly. `position_chains.py` moves them on their own,
in turn with the parameters.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Floats
from ..backend.threads import core_count
from ..model.parameters import Params, each_draw
from ..model.scales import CLOCK_TICKS
from .convergence import Budget
from .idata import build_idata, check_run, dataset
from .nuts import Run
from .optimize import one_thread
from .position_chains import Chain, GibbsChain, MetropolisChain, cut_offs
from .results import Posterior

# Rounds per kept draw in the first run. Each retry doubles the length of the chains, and there are two more
# retries than NUTS has, since they cost no new tuning.
ROUNDS = 2
TUNING = (20, 20, 20, 40, 40, 60, 100, 100, 100, 100)
# Sets of positions are kept for the residual tests: this many, or fewer where they would pass this many times.
MOST_SETS, MOST_TIMES = 200, 5_000_000


def _obstacle(process: Any, draws: Params | None = None) -> str | None:
    """Why positions cannot be sampled, under these draws or else under the prior's."""
    if not process.events.resolution:
        return "These events have exact times, so there are no positions to sample."
    if process.events.merging:
        return (
            "Merged events have a dead time in place of sampled positions. To sample those, read the events with "
            'ties="spread" (--ties spread).'
        )
    if process.type_names or process.marks:
        return "With types or marks the likelihood jumps when two events swap, so their positions are not sampled."
    if process.tables or process.events.conditioned:
        return "The likelihood jumps at a factor's step and at a sequence's start, so positions are not sampled."
    if process.kernel and process.kernel.parts and process.space.count:
        draws = draws or process.report(process.coordinates.draw(np.random.default_rng(0), 20))
        if cut_offs(process, draws) is None:
            return "Positions are sampled by drawing each event's cause, and a term with a negative weight is no cause."
    return None


def check_positions(process: Any, draws: Params | None = None) -> None:
    if obstacle := _obstacle(process, draws):
        raise ValueError(obstacle)


def needs_positions(post: Posterior) -> bool:
    """Whether tied stamps were jittered, and a fitted timescale is short enough for that to bias it.

    Merging the fills of an order removes events, which no choice of positions accounts for.
    """
    events, kernel = post.events, post.process.kernel
    if not kernel or post.spread is not None or _obstacle(post.process, post.draws()):
        return False
    if (events.cleaning and events.cleaning.merged) or np.all(np.diff(np.floor(events.times / events.resolution))):
        return False
    timescales = [np.min(post.params[name]) for name, p in kernel.parameters.items() if p.timescale]
    return bool(min(timescales, default=np.inf) <= CLOCK_TICKS * events.resolution)


def _advance(pool: ThreadPoolExecutor, chains: list[Chain], count: int) -> Floats:
    """`count` more rounds of every chain; (chains, rounds, columns)."""
    most = chains[0].most_rounds
    counts = [min(most, count - done) for done in range(0, count, most)]
    return np.concatenate(
        [list(pool.map(type(chains[0]).run, chains, [part] * len(chains))) for part in counts], axis=1
    )


@one_thread()
def sample_positions(
    post: Posterior,
    *,
    draws: int = Budget.draws,
    retries: int = Budget.retries,
    cores: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Posterior:
    """The posterior with the events' positions in their ticks unknown, started from one on a single jitter."""
    Budget(draws, retries=retries, cores=cores)
    post = post.spread or post
    process, events = post.process, post.events
    check_positions(process, post.draws())
    coordinates, count = process.coordinates, post.idata.posterior.sizes["chain"]
    starts = zip(each_draw(post.draws(count)), np.random.default_rng([post.seed, 1]).spawn(count), strict=True)
    cut_by: Any = process.kernel and cut_offs(process, post.draws())
    chains: Any = [GibbsChain(process, *x, cut_by) if process.kernel else MetropolisChain(process, *x) for x in starts]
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
                kept += [(chain.point, chain.times.copy()) for chain in chains]
                if progress is not None:
                    progress((done + 1) / sets)
            rounds = np.concatenate(parts, axis=1)
            # The first tenth may still remember the jitter that it began with.
            rounds = rounds[:, np.linspace(rounds.shape[1] // 10, rounds.shape[1] - 1, draws).astype(int)]
            run = Run(rounds[..., :size], {"acceptance_rate": rounds[..., -2], "diverging": rounds[..., -1] > 0})
            convergence = check_run(process, run, number)
            if convergence.passed:
                break
    # The priors' densities are left out, since no likelihood goes with these draws. LOO takes the jitter's.
    idata = build_idata(process, run).drop_nodes("log_prior")
    if "log_likelihood" in post.idata.children:
        terms = post.idata["log_likelihood"].to_dataset()
        chosen = np.linspace(0, terms.sizes["draw"], draws, endpoint=False).astype(int)
        idata["log_likelihood"] = terms.isel(draw=chosen).assign_coords(draw=np.arange(draws))
    points, times = (np.array(column) for column in zip(*kept, strict=True))
    idata["positions"] = dataset(process.report(coordinates.values(points)) | {"times": times}, ("set",), process)
    return replace(post, idata=idata, convergence=convergence, spread=post)
