"""One run of nutpie's NUTS on a compiled posterior, standardised by a mixture."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from .graphs import Density
from .mixture import Mixture
from .warp_u import draw_labels, for_nutpie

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
START_SPREAD = 0.3


class Run(NamedTuple):
    points: Floats
    """(chains, draws, coordinates)."""
    stats: dict[str, Floats]


def _nutpie_model(density: Density, charts: Floats, centre: Floats) -> Any:
    """nutpie's description of a compiled model. Its own compiler would take seconds for each new size."""
    from nutpie.compile_pymc import CompiledPyMCModel

    size, (logp, expand) = density.size, for_nutpie()
    return CompiledPyMCModel(
        dims={},
        compiled_logp_func=logp,
        compiled_expand_func=expand,
        initial_point_func=lambda seed: np.random.default_rng(seed).normal(centre, START_SPREAD),
        shared_data={},
        shared_var_keys={},
        user_data=np.array([density.function, density.table, charts.ctypes.data, *charts.shape]),
        n_expanded=size,
        shape_info=(["z"], [slice(0, size)], [(size,)]),
        logp_func=SimpleNamespace(density=density, charts=charts),  # Keeps alive what the addresses point to.
        expand_func=None,
        _n_dim=size,
        _shapes={"z": (size,)},
        _coords={},
    )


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
    import nutpie

    def report(states: list) -> None:
        if progress is not None:
            progress(sum(state.finished_draws for state in states) / (chains * (tune + draws)))

    charts = mixture.charts()
    # Left to block, nutpie would swallow Ctrl-C and return a short trace.
    sampler = nutpie.sample(
        _nutpie_model(density, charts, np.append(np.zeros(mixture.size), mixture.rest)),
        chains=chains,
        draws=draws,
        tune=tune,
        cores=cores,
        seed=int(rng.integers(2**63)),
        target_accept=target_accept,
        maxdepth=depth,
        progress_bar=False,
        progress_callback=progress and report,
        return_raw_trace=True,
        blocking=False,
    )
    try:
        batches, stat_batches = sampler.wait().get_arrow_trace()
    except BaseException:
        sampler.cancel()
        raise

    import pyarrow

    z = np.concatenate(
        [pyarrow.array(batch.column("z")).flatten().to_numpy().reshape(-1, density.size)[tune:] for batch in batches]
    )
    labels = draw_labels(density.function, density.table, charts, z, rng.gumbel(size=(len(z), len(charts))))
    stats = {
        name: np.array([pyarrow.array(batch.column(key)).to_numpy(False)[tune:] for batch in stat_batches])
        for key, name in STATS.items()
    }
    return Run(mixture.place(z, labels).reshape(chains, draws, -1), stats)
