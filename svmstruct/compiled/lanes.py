"""Eight numbers at a time, for the innermost loops of kernels.

Loops over a few dozen tags are too short for the compiler to vectorise well by itself. These functions work on a value
that LLVM keeps in vector registers, whatever the processor has; it supports +, − and ·. `count` is how many of the
eight lanes to read or write, and may be larger. With compilation off, the value is a numpy array.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, strict_kernel

LANES = 8
# Prefetching pays only for more weights than this.
FITS_IN_CACHE = 2**18
Lanes = Any


def splat(number: float) -> Lanes:
    return np.full(LANES, float(number))


def load(array: Array, at: int, count: int) -> Lanes:
    """From the flat position `at` of a contiguous float64 array; the other lanes are 0."""
    values = np.zeros(LANES)
    values[:count] = array.reshape(-1)[int(at) : int(at) + min(count, LANES)]
    return values


def store(array: Array, at: int, count: int, values: Lanes) -> None:
    array.reshape(-1)[int(at) : int(at) + min(count, LANES)] = values[:count]


def choose(left: Lanes, right: Lanes, if_greater: Lanes, otherwise: Lanes) -> Lanes:
    """`if_greater` where left > right."""
    return np.where(left > right, if_greater, otherwise)


def total(values: Lanes) -> float:
    return float(values.sum())


def prefetch(array: Array, at: int) -> None:
    """Ask for this element's cache line, of any contiguous array. The position may lie outside it."""


def _power_of_two(shifted: Lanes) -> Lanes:
    """2^k, given k + _ROUNDER, whose low bits are k."""
    return ((shifted.view(np.int64) + 1023) << 52).view(np.float64)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("svmstruct.Lanes")


_TYPE, _DOUBLES = _LanesType(), ir.VectorType(ir.DoubleType(), LANES)
_WORDS, _INT = ir.VectorType(ir.IntType(64), LANES), ir.IntType(32)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _compiled(function: Any, result: Any, *kinds: Any) -> Callable[[Any], None]:
    """Give `function` a compiled form: `emit(builder, *arguments)`, with an array as the address of its data."""

    def register(emit: Any) -> None:
        def result_type(*given: Any) -> Any:
            arrays_fit = all(
                one.layout == "C" and (one.dtype == types.float64 or function is prefetch)
                for one in given
                if isinstance(one, types.Array)
            )
            return result if arrays_fit and all(map(isinstance, given, kinds)) else None

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = []
            for given, kind, value in zip(signature.args, kinds, arguments, strict=True):
                if kind is types.Array:
                    value = context.make_array(given)(context, builder, value).data
                elif kind is not _LanesType:
                    value = context.cast(builder, value, given, types.int64 if kind is types.Integer else types.float64)
                values.append(value)
            emitted = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else emitted

        # numba reads the number of arguments from the typing function's signature.
        by_count = [
            lambda a: result_type(a),
            lambda a, b: result_type(a, b),
            lambda a, b, c: result_type(a, b, c),
            lambda a, b, c, d: result_type(a, b, c, d),
        ]
        type_callable(function)(lambda context: by_count[len(kinds) - 1])
        lower_builtin(function, *kinds)(lower)

    return register


def _repeat(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(
        builder.insert_element(vector, value, _INT(0)), vector, ir.VectorType(_INT, LANES)(None)
    )


def _mask(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _WORDS(list(range(LANES))), _repeat(builder, count))


def _address(builder: Any, data: Any, at: Any) -> Any:
    return builder.bitcast(builder.gep(data, [at]), _DOUBLES.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, **flags)


@_compiled(load, _TYPE, types.Array, types.Integer, types.Integer)
def _emit_load(builder: Any, data: Any, at: Any, count: Any) -> Any:
    arguments = _address(builder, data, at), _INT(8), _mask(builder, count), _DOUBLES(None)
    return _call(builder, "llvm.masked.load.v8f64.p0", _DOUBLES, *arguments)


@_compiled(store, types.none, types.Array, types.Integer, types.Integer, _LanesType)
def _emit_store(builder: Any, data: Any, at: Any, count: Any, values: Any) -> None:
    # Not a masked store, which on many processors is slower than these branches.
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(values, _address(builder, data, at), align=8)
        with part:
            for lane in range(LANES - 1):
                with builder.if_then(builder.icmp_signed(">", count, count.type(lane))):
                    place = builder.gep(data, [builder.add(at, at.type(lane))])
                    builder.store(builder.extract_element(values, _INT(lane)), place)


@_compiled(prefetch, types.none, types.Array, types.Integer)
def _emit_prefetch(builder: Any, data: Any, at: Any) -> None:
    address = builder.bitcast(builder.gep(data, [at]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))


@_compiled(choose, _TYPE, _LanesType, _LanesType, _LanesType, _LanesType)
def _emit_choose(builder: Any, left: Any, right: Any, if_greater: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), if_greater, otherwise)


@_compiled(total, types.float64, _LanesType)
def _emit_total(builder: Any, values: Any) -> Any:
    zero = ir.DoubleType()(0)
    return _call(builder, "llvm.vector.reduce.fadd.v8f64", ir.DoubleType(), zero, values, fastmath=("reassoc", "nsz"))


@_compiled(_power_of_two, _TYPE, _LanesType)
def _emit_power_of_two(builder: Any, shifted: Any) -> Any:
    exponents = builder.add(builder.bitcast(shifted, _WORDS), _WORDS([1023] * LANES))
    return builder.bitcast(builder.shl(exponents, _WORDS([52] * LANES)), _DOUBLES)


_compiled(splat, _TYPE, types.Number)(_repeat)
_compiled(operator.add, _TYPE, _LanesType, _LanesType)(lambda builder, a, b: builder.fadd(a, b, flags=("contract",)))
_compiled(operator.sub, _TYPE, _LanesType, _LanesType)(lambda builder, a, b: builder.fsub(a, b, flags=("contract",)))
_compiled(operator.mul, _TYPE, _LanesType, _LanesType)(lambda builder, a, b: builder.fmul(a, b, flags=("contract",)))

_ROUNDER = 1.5 * 2**52
_LOG2_HIGH = float(np.float32(math.log(2)))
_LOG2_LOW = -1.904654299957768e-09  # log 2 − _LOG2_HIGH
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_UNDERFLOW = -708.0


@strict_kernel
def exponentiate(array: Array, count: int) -> None:
    """Replace the first `count` numbers, none far above 0, by their exponentials: e^x = 2^k · e^(x − k log 2)."""
    for at in range(0, count, LANES):
        x = load(array, at, count - at)
        clipped = choose(splat(_UNDERFLOW), x, splat(_UNDERFLOW), x)
        shifted = clipped * splat(1 / math.log(2)) + splat(_ROUNDER)
        k = shifted - splat(_ROUNDER)
        rest, series = clipped - k * splat(_LOG2_HIGH) - k * splat(_LOG2_LOW), splat(0.0)
        for coefficient in _TAYLOR:
            series = series * rest + splat(coefficient)
        store(array, at, count - at, choose(splat(_UNDERFLOW), x, splat(0.0), series * _power_of_two(shifted)))


@borrowing_kernel
def prefetch_stretch(array: Array, start: int, end: int) -> None:
    """Ask for all of array[start:end]."""
    per_line = 64 // array.itemsize
    for at in range(start, end + per_line - 1, per_line):
        prefetch(array, at)
