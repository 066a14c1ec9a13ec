"""Lets a kernel test WIDTH bytes in one step. A test gives a mask, whose bit k is for the byte at place k.

These are LLVM's portable vector operations, which Numba has no words for. No load reads past an array's end.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from corpusmill.text.jit import helper, kernel

WIDTH = 32
ALL = (1 << WIDTH) - 1
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_BYTE, _NUMBER = ir.IntType(8), ir.IntType(64)
_VECTOR = ir.VectorType(_BYTE, WIDTH)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes("lanes")


def _loader(kind: Any, size: int) -> Callable[..., Any]:
    vector, places = ir.VectorType(_BYTE, size), ir.VectorType(_BYTE, size)(list(range(size)))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        source = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
        left, result = builder.sub(array.nitems, arguments[1]), cgutils.alloca_once(builder, vector)
        with builder.if_else(builder.icmp_signed(">=", left, _NUMBER(size)), likely=True) as (whole, cut_short):
            with whole:
                builder.store(builder.load(source, align=1), result)
            with cut_short:  # a call of memcpy here would cost the loop around it its registers
                left = builder.select(builder.icmp_signed(">", left, _NUMBER(0)), left, _NUMBER(0))
                inside = builder.icmp_signed("<", places, _spread(builder, left, size))
                given = [source, ir.IntType(32)(1), inside, vector(None)]
                function = ir.FunctionType(vector, [each.type for each in given])
                masked = cgutils.get_or_insert_function(builder.module, function, f"llvm.masked.load.v{size}i8.p0")
                builder.store(builder.call(masked, given), result)
        return builder.bitcast(builder.load(result), kind)

    return generate


@intrinsic
def load(_: Any, data: Any, i: Any) -> Any:
    """Compile load(data, i), which returns the WIDTH bytes of a contiguous array from i on, with zeros past its end."""
    return _LANES(data, types.int64), _loader(_VECTOR, WIDTH)


@intrinsic
def eight_bytes(_: Any, data: Any, i: Any) -> Any:
    """Compile eight_bytes(data, i), which returns eight bytes as one number, with the first byte lowest."""
    return types.uint64(data, types.int64), _loader(_NUMBER, 8)


@intrinsic
def store(_: Any, data: Any, i: Any, lanes: Any) -> Any:
    """Compile store(data, i, lanes), which writes all WIDTH bytes, or none if they do not fit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, place = context.make_array(data)(context, builder, arguments[0]), arguments[1]
        with builder.if_then(builder.icmp_signed(">=", builder.sub(array.nitems, place), _NUMBER(WIDTH)), likely=True):
            builder.store(
                arguments[2], builder.bitcast(builder.gep(array.data, [place]), _VECTOR.as_pointer()), align=1
            )

    return types.void(data, types.int64, _LANES), generate


def _spread(builder: Any, number: Any, size: int = WIDTH) -> Any:
    first = builder.insert_element(ir.VectorType(_BYTE, size)(None), builder.trunc(number, _BYTE), _NUMBER(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), size)(None))


@intrinsic
def between(_: Any, lanes: Any, low: Any, high: Any) -> Any:
    """Compile between(lanes, low, high), which returns the mask of the bytes in that range, both ends included."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, low, high = arguments
        above, span = builder.sub(values, _spread(builder, low)), _spread(builder, builder.sub(high, low))
        return builder.zext(builder.bitcast(builder.icmp_unsigned("<=", above, span), ir.IntType(WIDTH)), _NUMBER)

    return types.int64(_LANES, types.int64, types.int64), generate


@intrinsic
def folded(_: Any, lanes: Any) -> Any:
    """Compile folded(lanes), which sets in each byte the bit that makes an ASCII letter small."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.or_(arguments[0], _spread(builder, _NUMBER(0x20)))

    return _LANES(_LANES), generate


@intrinsic
def lower_case(_: Any, lanes: Any) -> Any:
    """Compile lower_case(lanes), which makes ASCII capitals small and, unlike `folded`, changes no other byte."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, letters, case_bit = (_spread(builder, _NUMBER(each)) for each in (ord("A"), 26, 0x20))
        is_capital = builder.icmp_unsigned("<", builder.sub(arguments[0], first), letters)
        return builder.select(is_capital, builder.or_(arguments[0], case_bit), arguments[0])

    return _LANES(_LANES), generate


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """Compile lowest_bit(mask), which returns the index of the lowest set bit, or 64 if there is none."""
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.cttz(arguments[0], cgutils.false_bit)


@intrinsic
def bit_count(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@intrinsic
def copy(_: Any, target: Any, place: Any, source: Any) -> Any:
    """Compile copy(target, index, source) for contiguous arrays of one type, which returns the index after the copy.

    The caller makes room for it. Were it not to fit, it would be left out, and other memory left alone.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to, place = context.make_array(target)(context, builder, arguments[0]), arguments[1]
        what, room = context.make_array(source)(context, builder, arguments[2]), builder.sub(to.nitems, place)
        with builder.if_then(builder.icmp_signed("<=", what.nitems, room), likely=True):
            cgutils.raw_memcpy(
                builder, builder.gep(to.data, [place]), what.data, what.nitems, source.dtype.bitwidth // 8
            )
        return builder.add(place, what.nitems)

    return types.int64(target, types.int64, source), generate


@helper
def equal(lanes: Any, byte: int) -> int:
    return between(lanes, byte, byte)


@helper
def first_bytes(count: int) -> Any:
    """Return the mask for the first `count` bytes of `eight_bytes`: none below 0, and all above 8."""
    return _FIRST_BYTES[np.uint64(min(max(count, 0), 8))]


@helper
def below(place: int) -> int:
    """Return the mask of all SIMD lanes before this one."""
    return (1 << min(place, WIDTH)) - 1


@helper
def find(data: np.ndarray, i: int, byte: int) -> int:
    """Return the index of a byte's next occurrence from i on, or the array's length. The byte must not be 0."""
    return find_either(data, i, byte, byte)


@helper
def find_either(data: np.ndarray, i: int, byte: int, other: int) -> int:
    while i < len(data):
        lanes = load(data, i)
        found = equal(lanes, byte) | equal(lanes, other)
        if found:
            return i + lowest_bit(found)
        i += WIDTH
    return len(data)


@kernel
def count_of(data: np.ndarray, byte: int) -> int:
    """Return how often a byte occurs. The byte must not be 0."""
    count = 0
    for i in range(0, len(data), WIDTH):
        count += bit_count(equal(load(data, i), byte))
    return count
