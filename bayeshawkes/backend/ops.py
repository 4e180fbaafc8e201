"""A compiled loop as the function of a PyTensor Op, in Python and in PyTensor's numba backend."""

import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from .jit import source_digest


@cache
def on_tensors(loop: Callable, input_ndims: tuple[int, ...], output_ndims: tuple[int, ...]) -> Callable:
    """Loops take contiguous arrays and floats. PyTensor's arrays may have any strides, and its scalars are arrays."""
    inputs = [f"dense(x[{i}])" if ndim else f"x[{i}].item()" for i, ndim in enumerate(input_ndims)]
    outputs = [f"y[{i}]" if ndim else f"asarray(y[{i}])" for i, ndim in enumerate(output_ndims)]
    scope: dict[str, Any] = {"__name__": __name__, "loop": loop, "dense": np.ascontiguousarray, "asarray": np.asarray}
    # numba cannot loop over a tuple of several types, so the function is written out.
    results = ", ".join(outputs) if len(outputs) > 1 else "y"
    exec(f"def run(*x):\n    y = loop({', '.join(inputs)})\n    return {results}", scope)
    return scope["run"]


def run_in_numba[Kind: type](kind: Kind) -> Kind:
    """Let PyTensor compile the Ops of this class from their `function()`."""

    @register_funcify_default_op_cache_key(kind)
    def funcify(op: Any, node: Any = None, **kwargs: Any) -> tuple[Callable, int]:
        # PyTensor's cache key ignores the code behind an Op, so the version is a hash of that code.
        return numba_njit(op.function()), int(source_digest(Path(inspect.getfile(type(op)))), 16)

    return kind
