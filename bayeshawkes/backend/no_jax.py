"""A clear error where JAX is asked to run an Op on a numba loop."""

from typing import Any

from pytensor.compile import optdb
from pytensor.graph import Apply, Op, node_rewriter
from pytensor.graph.rewriting.basic import dfs_rewriter


def _refuse(op: Op, **kwargs: Any) -> None:
    raise NotImplementedError(
        'The likelihoods of bayeshawkes are numba code, which JAX cannot run. Use pm.sample(nuts_sampler="nutpie") '
        'or "pymc", with the default backend, or bh.sample.'
    )


def refuse_jax[Kind: type](kind: Kind) -> Kind:
    """For the Ops of this class. Registering imports jax, so it waits for a graph that is being rewritten for JAX."""

    @node_rewriter([kind])
    def register(fgraph: Any, node: Apply) -> None:
        from pytensor.link.jax.dispatch import jax_funcify

        jax_funcify.register(kind, _refuse)

    optdb.register("bayeshawkes_no_jax", dfs_rewriter(register), "jax", position=100)
    return kind
