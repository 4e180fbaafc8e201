"""From a PyTensor graph to a C function of one flat vector, compiled once per structure and kept on disk.

Sizes and data reach the function through a table of addresses, so one function serves any events, any
number of knots and any number of terms. The graph is built only if no earlier run left that function in
numba's cache: a second run needs neither PyTensor nor PyMC for it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from hashlib import sha256
from math import prod
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload

from ..arrays import Floats
from .jit import compiling, jit
from .pointers import GRAPH, call_graph, pointer

type Shapes = Mapping[str, tuple[int, ...]]

MOST_AXES = 3


class Graph(NamedTuple):
    """A scalar, as a function of variables and named data. `extras` are vectors to compute on the way."""

    value: Any
    variables: Sequence[Any]
    data: Mapping[str, Any]
    extras: Sequence[Any] = ()


# Each entry makes, when numba asks for it, the function behind one key.
_BUILDERS: dict[str, Callable[[], Callable]] = {}
_COMPILED: dict[str, Any] = {}


def _run(key: str, point: Any, table: int, output: Any) -> None:
    """Stands for the graph with this key, in compiled code."""


@overload(_run, prefer_literal=True, strict=False)
def _run_graph(key: Any, point: Any, table: Any, output: Any) -> Callable:
    return _BUILDERS[key.literal_value]()


@jit
def _put(output: Floats, at: int, values: Floats) -> int:
    for i in range(min(len(values), len(output) - at)):
        output[at + i] = values[i]
    return at + len(values)


def _adapter(graph: Graph, names: Sequence[str]) -> Callable:
    """Compile the graph's value and gradient, and write the function that feeds it from a table."""
    import pytensor
    import pytensor.tensor as pt
    from pytensor.graph import clone_replace, rewrite_graph

    inputs = [*graph.variables, *(graph.data[name].type() for name in names)]
    data = {graph.data[name]: new for name, new in zip(names, inputs[len(graph.variables) :], strict=True)}
    stable = ["canonicalize", "stabilize"]
    rewritten: Any = rewrite_graph(clone_replace([graph.value, *graph.extras], data), include=stable)
    value, *extras = rewritten
    gradients: Any = pt.grad(value, list(graph.variables), disconnected_inputs="ignore")
    outputs = [value, *gradients]
    function = pytensor.function(inputs, outputs + extras, mode="NUMBA", on_unused_input="ignore")

    arguments = []
    for i, variable in enumerate(inputs):
        start = f"row[{i}, 0]" if i >= len(graph.variables) else f"base + row[{i}, 0]"
        shape = "(" + "".join(f"row[{i}, {1 + axis}], " for axis in range(variable.ndim)) + ")"
        arguments.append(f"carray(pointer({start}), {shape}, float64)")
    lines = [
        "def adapter(key, point, table, output):",
        "base = np.int64(carray(point, 1).ctypes.data)",
        f"row = carray(pointer(table), ({len(inputs) + 1}, {1 + MOST_AXES}), int64)",
        f"results = function({', '.join(arguments)})",
        "at, target = 0, carray(output, row[-1, 2])",
    ]
    for i, result in enumerate(outputs + extras):
        if i == len(outputs):
            lines.append("at, target = 0, carray(pointer(row[-1, 0]), row[-1, 1], float64)")
        scalar = f"target[at] = results[{i}].item(); at += 1"
        lines.append(f"at = put(target, at, results[{i}]{'.ravel()' * (result.ndim > 1)})" if result.ndim else scalar)
    scope = {"np": np, "function": function.vm.jit_fn, "pointer": pointer, "put": _put}
    scope |= {name: getattr(numba, name) for name in ("carray", "float64", "int64")}
    exec("\n    ".join(lines), scope)
    return scope["adapter"]


def _in_float64(build: Callable[[], Graph], names: Sequence[str]) -> Callable:
    """The cache's key ignores PyTensor's `floatX`, which would round event times into ties."""
    import pytensor

    with pytensor.config.change_flags(floatX="float64"):
        return _adapter(build(), names)


def _compile(structure: str, names: Sequence[str], build: Callable[[], Graph]) -> int:
    key = sha256(f"{structure} {names}".encode()).hexdigest()[:20]
    with compiling():  # It also holds back the other threads of a worker, which may all ask at once.
        if key not in _COMPILED:
            _BUILDERS[key] = cache(lambda: _in_float64(build, names))

            def graph(point: Any, table: int, output: Any) -> None:
                output[0] = np.nan  # What is left if the graph raises, which a C function cannot pass on.
                _run(key, point, table, output)

            graph.__qualname__ = f"graph_{key}"
            try:
                _COMPILED[key] = numba.cfunc(GRAPH, cache=True)(graph)
            finally:
                del _BUILDERS[key]
    return _COMPILED[key].address


class Density:
    """A compiled log-density with its data. Calling it at a point gives the value and the gradient.

    `structure` is its key in the cache, so it must change with all that `build` depends on.
    Each call also writes the graph's extras into `extras`, as far as they fit.
    """

    def __init__(
        self, structure: str, shapes: Shapes, data: Mapping[str, Floats], build: Callable[[], Graph], extras: int = 0
    ) -> None:
        self.function = _compile(structure, list(data), build)
        self.data = {name: np.asarray(value, dtype=float, order="C") for name, value in data.items()}
        self.extras = np.zeros(extras)
        starts = np.cumsum([0, *map(prod, shapes.values())])
        self.size = int(starts[-1])
        rows = [(8 * start, *shape) for start, shape in zip(starts, shapes.values(), strict=False)]
        rows += [(array.ctypes.data, *array.shape) for array in self.data.values()]
        rows.append((self.extras.ctypes.data, extras, 1 + self.size))
        self._table = np.array([row + (1,) * (1 + MOST_AXES - len(row)) for row in rows], dtype=np.int64)
        self.table: int = self._table.ctypes.data

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        if np.shape(point) != (self.size,):
            raise ValueError(f"Expected a point of {self.size} coordinates, not {np.shape(point)}.")
        output = np.empty(1 + self.size)
        call_graph(self.function, self.table, np.ascontiguousarray(point, dtype=float), output)
        return output[0], output[1:]
