"""`sample`: NUTS that checks its own draws, and tries again, more carefully, until they pass."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..events import Events
from ..model.model import Model
from ..model.process import Process
from .convergence import Budget, Convergence
from .graphs import Density, posterior_density
from .idata import build_idata, check_run, with_log_likelihood
from .mixture import Mixture, around_modes, improve, misfit
from .nuts import Run, run_nuts
from .optimize import Search, bind, maximum, one_thread, posterior_modes
from .positions import check_positions, needs_positions, sample_positions
from .results import Fit, Posterior

type Progress = Callable[[float], None]

# Each run's (multiple of the draws, tuning steps, target acceptance, greatest tree depth). The first suits the
# posterior: three long steps cross a small Gaussian one, and one far from Gaussian needs short steps.
GAUSSIAN_RUN, PLAIN_RUN, SLOPPY_RUN = (1, 150, 0.7, 2), (1, 150, 0.8, 10), (1, 200, 0.93, 10)
GAUSSIAN_MISFIT, PLAIN_MISFIT, SMALL = 0.5, 0.75, 8
RETRIES = ((1, 300, 0.95, 10), (2, 400, 0.98, 10), (4, 500, 0.99, 10), (8, 600, 0.995, 10))
# Beside a learned baseline, what is mostly lacking is draws along the ridge. The first retry adds a chart only if R-hat
# is above `STUCK`.
LEARNED_RUNS, STUCK = ((1, 200, 0.93, 10), (2, 300, 0.95, 10), *RETRIES[1:]), 1.03


def _first_run(density: Density, mixture: Mixture, rng: np.random.Generator) -> tuple[int, int, float, int]:
    # Each coordinate adds a little to the misfit of even a tame posterior.
    distance = misfit(density, mixture, rng) / np.sqrt(max(density.size / SMALL, 1))
    if distance < GAUSSIAN_MISFIT and density.size <= SMALL:
        return GAUSSIAN_RUN
    return PLAIN_RUN if distance < PLAIN_MISFIT and len(mixture) == 1 else SLOPPY_RUN


def converge(
    process: Process, search: Search, budget: Budget, rng: np.random.Generator, progress: Progress | None = None
) -> tuple[Run, Convergence]:
    """Draws in the process's coordinates. Each retry is standardised by a mixture fitted to the run before it.

    Only the last run's draws are kept.
    """
    density = posterior_density(process)
    mixture = around_modes(density, posterior_modes(process, density, search), process.coordinates.whitened)
    if process.coordinates.whitened:
        plan = list(LEARNED_RUNS[: 1 + budget.retries])
    else:
        plan = [_first_run(density, mixture, rng), *RETRIES[: budget.retries]]
    for number, (multiple, tune, target_accept, depth) in enumerate(plan, start=1):
        run = run_nuts(
            density,
            mixture,
            rng,
            chains=budget.chains,
            draws=multiple * budget.draws,
            tune=tune,
            target_accept=target_accept,
            depth=depth,
            cores=budget.cores,
            progress=progress,
        )
        convergence = check_run(process, run, number)
        if convergence.passed or number == len(plan):
            break
        stuck = max(convergence.r_hat.values(), default=np.inf) > STUCK
        mixture = improve(mixture, run.points, added=int(stuck or number > 1) if process.coordinates.whitened else 2)
    return run, convergence


def posterior(mle: Fit, search: Search, budget: Budget, seed: int, progress: Progress | None = None) -> Posterior:
    if not (process := mle.process).space.count:
        raise ValueError("Every parameter is fixed, so there is nothing to sample.")
    run, convergence = converge(process, search, budget, np.random.default_rng(seed), progress)
    return Posterior(mle.model, process, build_idata(process, run), mle, convergence, seed)


@one_thread()
def sample(
    model: Model,
    events: Events,
    *,
    seed: int | np.random.Generator | None = None,
    draws: int = Budget.draws,
    chains: int = Budget.chains,
    retries: int = Budget.retries,
    cores: int | None = None,
    positions: bool | None = None,
    log_likelihood: bool = False,
    progress: Progress | None = None,
) -> Posterior:
    """Draw from the posterior by NUTS.

    Until R-hat, bulk and tail ESS and the divergences pass, it runs again with smaller steps and then more draws, up
    to `retries` times (at most 4); `post.converged` says whether they did. `positions` also samples each event's place
    in its tick: by default, where tied stamps were spread and a timescale is within five ticks.
    `log_likelihood` adds that group, draws by events, for `az.loo`; `bh.loo` does not need it.
    `progress` is called with the finished share of the current run.
    """
    budget, process = Budget(draws, chains, retries, cores), bind(model, events)
    if process.sparse:
        process.sparse.refuse()
    if positions:
        check_positions(process)
    seed = int(seed if isinstance(seed, int | np.integer) else np.random.default_rng(seed).integers(2**63))
    search = Search(cores)
    post = posterior(maximum(model, process, search), search, budget, seed, progress)
    if log_likelihood:
        post = replace(post, idata=with_log_likelihood(post))
    if needs_positions(post) if positions is None else positions:
        post = sample_positions(post, draws=draws, retries=retries, cores=cores, progress=progress)
    return post
