"""A clear error where JAX is asked to run an Op on a numba loop."""

from typing import Any

from pytensor.compile import optdb
from pytensor.graph import Apply, Op, node_rewriter
from pytensor.graph.rewriting.basic import dfs_rewriter

from .base import NumbaOp


def _refuse(op: Op, **kwargs: Any) -> None:
    raise NotImplementedError(
        'The likelihoods of bayeshawkes are numba code, which JAX cannot run. Use pm.sample(nuts_sampler="nutpie") '
        'or "pymc", with the default backend, or bh.sample.'
    )


@node_rewriter([NumbaOp])
def _register_refusal(fgraph: Any, node: Apply) -> None:
    """Registering imports jax, so it waits for a graph that is being rewritten for JAX."""
    from pytensor.link.jax.dispatch import jax_funcify

    jax_funcify.register(NumbaOp, _refuse)


optdb.register("bayeshawkes_no_jax", dfs_rewriter(_register_refusal), "jax", position=100)
