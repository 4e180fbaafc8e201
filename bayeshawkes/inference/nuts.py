"""One run of nutpie's NUTS on a compiled posterior, standardised by a mixture."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..backend import nutpie_run
from .graphs import Density
from .mixture import Mixture
from .warp_u import draw_labels, nutpie_logp

STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
    "maxdepth_reached": "reached_max_treedepth",
}
"""nutpie's statistics that are kept, and ArviZ's names for them."""


# Chains start this many standard deviations about every mode at once. Further out, a start that is on a
# steep wall throws the chain into regions of no weight, where it can stay.
START_SD = 0.3


class Run(NamedTuple):
    points: Floats
    """(chains, draws, coordinates)."""
    stats: dict[str, Floats]


def run_nuts(
    density: Density,
    mixture: Mixture,
    rng: np.random.Generator,
    *,
    chains: int,
    draws: int,
    tune: int,
    target_accept: float,
    depth: int,
    cores: int | None,
    progress: Callable[[float], None] | None,
) -> Run:
    def report(states: list) -> None:
        if progress is not None:
            progress(sum(state.finished_draws for state in states) / (chains * (tune + draws)))

    components, centre = mixture.components(), np.append(np.zeros(mixture.size), mixture.rest)
    trace, stats = nutpie_run.sample(
        nutpie_logp,
        np.array([density.function, density.table, components.ctypes.data, *components.shape]),
        (density, components),
        density.size,
        lambda seed: np.random.default_rng(seed).normal(centre, START_SD),
        STATS,
        chains=chains,
        draws=draws,
        tune=tune,
        cores=cores,
        seed=int(rng.integers(2**63)),
        target_accept=target_accept,
        maxdepth=depth,
        progress_callback=progress and report,
    )
    z = np.concatenate(trace[:, tune:])
    labels = draw_labels(density.function, density.table, components, z, rng.gumbel(size=(len(z), len(components))))
    points = mixture.place(z, labels).reshape(chains, draws, -1)
    return Run(points, {name: stats[key][:, tune:] for key, name in STATS.items()})
