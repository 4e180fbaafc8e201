"""A numba type for a SIMD vector of floats, for loops that LLVM cannot vectorise by itself.

It is LLVM's own vector type, so it runs on any processor, in registers as wide as that one has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from .pointers import instruction

INDEX = ir.IntType(32)


class SimdVector(types.Type):
    """`width` floats. They take `+`, `-` and `*`, with each other or with a float on the right."""

    def __init__(self, width: int) -> None:
        super().__init__(name=f"SimdVector{width}")
        self.width = width


@register_model(SimdVector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: SimdVector) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.DoubleType(), kind.width))


def _shuffle(builder: Any, vector: Any, sources: list[int]) -> Any:
    """Lane `i` gets lane `sources[i]`, or zero if there is no such lane."""
    width = vector.type.count
    mask = ir.Constant(ir.VectorType(INDEX, len(sources)), [i if 0 <= i < width else width for i in sources])
    return builder.shuffle_vector(vector, ir.Constant(vector.type, None), mask)


def _packed(builder: Any, values: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(ir.DoubleType(), len(values)), None)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, INDEX(lane))
    return vector


def _like(builder: Any, value: Any, vector: Any) -> Any:
    return value if value.type == vector.type else _packed(builder, [value] * vector.type.count)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [args[1]], source_etype=vector)


def of_width(width: int) -> tuple[Any, Any]:
    """`load(array, index)` and `filled(value)`, for vectors of this width.

    `load` and `store` take a contiguous array as a flat list of vectors.
    """

    @instruction
    def load(_typing: Any, array: Any, _index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            return builder.load(_address(context, builder, signature, args, vector), align=8, typ=vector)

        return SimdVector(width)(array, types.int64), emit

    @instruction
    def filled(_typing: Any, _value: Any) -> Any:
        return SimdVector(width)(types.float64), lambda _context, builder, _, args: _packed(builder, [args[0]] * width)

    return load, filled


@instruction
def store(_typing: Any, array: Any, _index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=8)
        return context.get_dummy_value()

    return types.void(array, types.int64, vector), emit


@instruction
def packed(_typing: Any, values: Any) -> Any:
    """The vector of a tuple of floats."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _packed(builder, [builder.extract_value(args[0], lane) for lane in range(len(values))])

    return SimdVector(len(values))(values), emit


@instruction
def shifted(_typing: Any, vector: Any, places: Any) -> Any:
    """Every value moved up by a constant number of lanes, with zeros coming in."""
    if not isinstance(places, types.IntegerLiteral):
        return None
    sources = [lane - places.literal_value for lane in range(vector.width)]
    return vector(vector, places), lambda _context, builder, _, args: _shuffle(builder, args[0], sources)


@instruction
def total(_typing: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values, half = args[0], vector.width
        while half := half // 2:
            values = builder.fadd(*(_shuffle(builder, values, list(range(at, at + half))) for at in (0, half)))
        return builder.extract_element(values, INDEX(0))

    return types.float64(vector), emit


def _arithmetic(operation: Callable, name: str) -> None:
    @instruction
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return getattr(builder, name)(args[0], _like(builder, args[1], args[0]), flags=("contract",))

        return left(left, right if right == left else types.float64), emit

    @overload(operation, strict=False)
    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if isinstance(left, SimdVector) else None


for _operation, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _arithmetic(_operation, _name)


@instruction
def at_least(_typing: Any, values: Any, _least: Any) -> Any:
    """For a float or a vector."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        least = _like(builder, args[1], args[0])
        return builder.select(builder.fcmp_ordered(">", args[0], least), args[0], least)

    return values(values, types.float64), emit


@instruction
def raised(_typing: Any, values: Any, _rounded: Any) -> Any:
    """Add the whole numbers in the lowest bits of `rounded` to the exponents of a float or a vector."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = ir.VectorType(ir.IntType(64), values.width) if isinstance(values, SimdVector) else ir.IntType(64)
        mantissas, rounded = (builder.bitcast(value, bits) for value in args)
        return builder.bitcast(builder.add(mantissas, builder.shl(rounded, ir.Constant(bits, 52))), args[0].type)

    return values(values, values), emit


def _bitcast(source: types.Type, target: types.Type) -> Any:
    @instruction
    def cast(_typing: Any, _value: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(target))

        return target(source), emit

    return cast


to_bits = _bitcast(types.float64, types.int64)
from_bits = _bitcast(types.int64, types.float64)
