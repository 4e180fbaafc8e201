"""Large loops that compiled code calls by their address.

numba copies a function into each of its callers and optimises it again there. A graph is several callers deep,
so a loop that takes two seconds to compile would add ten to every model.
"""

import ctypes
from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, overload

from ..interrupts import interrupt_soon
from .jit import compiling, jit

VECTOR, TABLE = (types.Array(types.float64, axes, "C", readonly=True) for axes in (1, 2))
"""Arguments that take writeable arrays too."""
NEW_VECTOR, NEW_TABLE = types.float64[::1], types.float64[:, ::1]
_KEPT: list[Any] = []


def external(result: Any, *arguments: Any) -> Callable:
    """Like `jit`, for one signature. The function is compiled, or loaded, when it is first called.

    Cached callers find it by name, so its module must be imported before they are loaded.
    """

    def decorate(function: Callable) -> Callable:
        dispatcher: Any = jit(function)
        symbol = f"{function.__module__}.{function.__name__}"
        slots = (ctypes.c_void_p * 2)()  # The function's address, and that of what fills it in.

        def compiled() -> Callable:
            if not slots[0]:
                with compiling():  # Several threads may ask at once.
                    if not dispatcher.overloads:
                        dispatcher.compile(result(*arguments))
                    dispatcher.disable_compile()
                    (found,) = dispatcher.overloads.values()
                    slots[0] = found.library.get_pointer_to_function(found.fndesc.llvm_func_name)
            return dispatcher

        @ctypes.CFUNCTYPE(None)
        def fill() -> None:
            try:
                compiled()
            except KeyboardInterrupt:
                compiled()
                interrupt_soon()

        slots[1] = ctypes.cast(fill, ctypes.c_void_p)
        _KEPT.append((slots, fill))
        binding.add_symbol(symbol, ctypes.addressof(slots))

        @intrinsic
        def call(_typing: Any, given: Any) -> Any:
            def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
                return _call(context, builder, symbol, result, arguments, given, args[0])

            return result(given), emit

        @wraps(function)
        def entry(*args: Any) -> Any:
            return compiled()(*args)

        overload(entry, strict=False)(lambda *args: lambda *args: call(args))  # type: ignore[call-arg]
        del entry.__wrapped__
        entry.__qualname__ = function.__name__
        return entry

    return decorate


def _call(context: Any, builder: Any, symbol: str, result: Any, arguments: tuple, given: Any, packed: Any) -> Any:
    word = ir.IntType(64)
    slots = builder.module.globals.get(symbol) or ir.GlobalVariable(builder.module, ir.ArrayType(word, 2), symbol)

    def slot(i: int) -> Any:
        return builder.load(builder.gep(slots, [word(0), word(i)]))

    with builder.if_then(builder.icmp_unsigned("==", slot(0), word(0)), likely=False):
        builder.call(builder.inttoptr(slot(1), ir.FunctionType(ir.VoidType(), []).as_pointer()), [])
        with builder.if_then(builder.icmp_unsigned("==", slot(0), word(0))):
            context.call_conv.return_user_exc(builder, RuntimeError, (f"{symbol} was not compiled.",))
    values = [context.cast(builder, builder.extract_value(packed, i), given[i], to) for i, to in enumerate(arguments)]
    target = builder.inttoptr(slot(0), context.call_conv.get_function_type(result, arguments).as_pointer())
    status, value = context.call_conv.call_function(builder, target, result, arguments, values)
    with builder.if_then(status.is_error, likely=False):
        context.call_conv.return_status_propagate(builder, status)
    return value
