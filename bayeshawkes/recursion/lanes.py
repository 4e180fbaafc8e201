"""A numba type for a short vector of floats, for loops that LLVM cannot vectorise by itself.

It is LLVM's own vector type, so it runs on any processor, in registers as wide as that one has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from .blocks import ROUNDER
from .jit import jit
from .pointers import instruction

LANES = 8
INDEX = ir.IntType(32)
VECTOR, BITS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
# Chebyshev interpolant of (2**r - 1) / r on [-1/2, 1/2], highest power first. It gives 2**r to 1e-8.
EXP2 = (
    0.00015453162941980736,
    0.0013390863364174759,
    0.00961808255728395,
    0.055503571142201544,
    0.24022650760568132,
    0.6931471880262287,
)
# At this power of two the exponent's bits are all zero, and so is the number.
ZERO_POWER = -1023.0


class Lanes(types.Type):
    """`LANES` floats. They take `+`, `-` and `*`, with each other or with a float on the right."""

    def __init__(self) -> None:
        super().__init__(name=f"Lanes{LANES}")


LANES_TYPE = Lanes()


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, VECTOR)


def _shuffle(builder: Any, vector: Any, sources: list[int]) -> Any:
    """Lane `i` gets lane `sources[i]`, or zero if there is no such lane."""
    mask = ir.Constant(ir.VectorType(INDEX, LANES), [i if 0 <= i < LANES else LANES for i in sources])
    return builder.shuffle_vector(vector, ir.Constant(VECTOR, None), mask)


def _vector(builder: Any, value: Any) -> Any:
    if value.type == VECTOR:
        return value
    return _shuffle(builder, builder.insert_element(ir.Constant(VECTOR, None), value, INDEX(0)), [0] * LANES)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, VECTOR.as_pointer()), [args[1]], source_etype=VECTOR)


@instruction
def load(_typing: Any, array: Any, _index: Any) -> Any:
    """The vector at this index of a contiguous array, taken as a flat list of vectors."""
    return LANES_TYPE(array, types.int64), lambda *call: call[1].load(_address(*call), align=8, typ=VECTOR)


@instruction
def store(_typing: Any, array: Any, _index: Any, _vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.void(array, types.int64, LANES_TYPE), emit


@instruction
def filled(_typing: Any, _value: Any) -> Any:
    return LANES_TYPE(types.float64), lambda _context, builder, _signature, args: _vector(builder, args[0])


@instruction
def shifted(_typing: Any, _vector: Any, places: Any) -> Any:
    """Every value moved up by a constant number of lanes, with zeros coming in."""
    if not isinstance(places, types.IntegerLiteral):
        return None
    sources = [lane - places.literal_value for lane in range(LANES)]
    return LANES_TYPE(LANES_TYPE, places), lambda _context, builder, _, args: _shuffle(builder, args[0], sources)


@instruction
def total(_typing: Any, _vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        vector, half = args[0], LANES
        while half := half // 2:
            vector = builder.fadd(vector, _shuffle(builder, vector, [lane + half for lane in range(LANES)]))
        return builder.extract_element(vector, INDEX(0))

    return types.float64(LANES_TYPE), emit


def _arithmetic(operation: Callable, name: str) -> None:
    @instruction
    def apply(_typing: Any, _left: Any, right: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return getattr(builder, name)(args[0], _vector(builder, args[1]), flags=("contract",))

        return LANES_TYPE(LANES_TYPE, right if right == LANES_TYPE else types.float64), emit

    @overload(operation, strict=False)
    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == LANES_TYPE else None


for _operation, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _arithmetic(_operation, _name)


@instruction
def _at_least(_typing: Any, _values: Any, _least: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        least = _vector(builder, args[1])
        return builder.select(builder.fcmp_ordered(">", args[0], least), args[0], least)

    return LANES_TYPE(LANES_TYPE, types.float64), emit


@instruction
def _raised(_typing: Any, _values: Any, _rounded: Any) -> Any:
    """Add the whole numbers in the lowest bits of `rounded` to the values' exponents."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values, rounded = (builder.bitcast(vector, BITS) for vector in args)
        return builder.bitcast(builder.add(values, builder.shl(rounded, ir.Constant(BITS, [52] * LANES))), VECTOR)

    return LANES_TYPE(LANES_TYPE, LANES_TYPE), emit


@jit
def decayed(powers: Any) -> Any:
    """2**powers, for powers up to zero. It has half the digits of `blocks.exp2`, and runs all the way down to 0."""
    powers = _at_least(powers, ZERO_POWER)
    rounded = powers + ROUNDER
    r, value = powers - (rounded - ROUNDER), filled(EXP2[0])
    for coefficient in EXP2[1:]:
        value = value * r + coefficient
    return _raised(value * r + 1.0, rounded)
