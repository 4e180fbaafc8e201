"""nutpie's NUTS on a C function of ours. Its own compiler would take seconds for each new size of a model."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba import types

from ..arrays import Floats, Ints
from .jit import callback
from .pointers import DOUBLES

WORD = types.int64


def _store_draw(size: int, _stored: int, point: Any, draw: Any, _context: Any) -> int:
    for i in range(size):
        draw[i] = point[i]
    return 0


def sample(
    logp: Callable, context: Ints, owners: Any, size: int, start: Callable, stats: Iterable[str], **options: Any
) -> tuple[Floats, dict[str, Floats]]:
    """The draws, (chains, draws, size), and the named statistics, (chains, draws); both with the tuning steps.

    `logp(size, point, gradient, value, context)` is compiled, and takes pointers. It returns 0, or a positive code for
    a point to reject. `owners` hold the memory at any addresses in `context`. `start` gives a chain's first point from
    a seed, and the `options` are those of `nutpie.sample`.
    """
    import nutpie
    import pyarrow
    from nutpie.compile_pymc import CompiledPyMCModel

    model = CompiledPyMCModel(
        dims={},
        compiled_logp_func=callback(logp, WORD(WORD, DOUBLES, DOUBLES, DOUBLES, types.CPointer(WORD))),
        compiled_expand_func=callback(_store_draw, WORD(WORD, WORD, DOUBLES, DOUBLES, types.voidptr)),
        initial_point_func=start,
        shared_data={},
        shared_var_keys={},
        user_data=context,
        n_expanded=size,
        shape_info=(["z"], [slice(0, size)], [(size,)]),
        logp_func=owners,  # nutpie only keeps it alive.
        expand_func=None,
        _n_dim=size,
        _shapes={"z": (size,)},
        _coords={},
    )
    # Left to block, nutpie would swallow Ctrl-C and return a short trace.
    sampler = nutpie.sample(model, progress_bar=False, return_raw_trace=True, blocking=False, **options)
    try:
        batches, stat_batches = sampler.wait().get_arrow_trace()
    except BaseException:
        sampler.cancel()
        raise
    draws = np.array([pyarrow.array(batch.column("z")).flatten().to_numpy().reshape(-1, size) for batch in batches])
    return draws, {
        x: np.array([pyarrow.array(batch.column(x)).to_numpy(False) for batch in stat_batches]) for x in stats
    }
