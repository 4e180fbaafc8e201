"""Raw addresses in numba, so that cached code can call a model that is compiled later, as nutpie does."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..arrays import Floats
from .jit import jit

DOUBLES = types.CPointer(types.float64)
GRAPH = types.void(DOUBLES, types.int64, DOUBLES)
"""A compiled graph: (point, address of its table of data, output)."""


def instruction(definition: Callable) -> Any:
    """A numba intrinsic. It is called without its definition's first argument, which mypy cannot follow."""
    return intrinsic(definition)


@instruction
def pointer(_typing: Any, _address: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), emit


@instruction
def call_address(_typing: Any, _function: Any, _first: Any, _second: Any, _third: Any) -> Any:
    """Call a C function of three words."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 3)
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.int64, types.int64), emit


@jit
def call_graph(function: int, table: int, point: Floats, output: Floats) -> None:
    """Run a compiled graph. `output` gets the value, the gradient, and then any further outputs."""
    call_address(function, point.ctypes.data, table, output.ctypes.data)
