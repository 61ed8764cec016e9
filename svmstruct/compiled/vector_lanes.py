"""The functions of `plain_lanes` as LLVM's vector instructions, on a value that stays in registers."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from svmstruct.compiled import plain_lanes
from svmstruct.compiled.plain_lanes import LANES

Emitter = Callable[..., Any]


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("svmstruct.Lanes")


_TYPE = _LanesType()
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
_INT = ir.IntType(32)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _register(function: Any, result: Any, kinds: tuple[Any, ...], emit: Emitter, of_any_dtype: bool = False) -> None:
    """Compile calls of `function` by `emit(builder, *arguments)`, which gets an array as the address of its data."""

    def fits(given: Any, kind: Any) -> bool:
        if not isinstance(given, kind):
            return False
        if kind is types.Array:
            return given.layout == "C" and (of_any_dtype or given.dtype == types.float64)
        return True

    def result_type(*given: Any) -> Any:
        return result if all(map(fits, given, kinds)) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = []
        for given, kind, value in zip(signature.args, kinds, arguments, strict=True):
            if kind is types.Array:
                value = context.make_array(given)(context, builder, value).data
            elif kind is types.Integer:
                value = context.cast(builder, value, given, types.int64)
            elif kind is types.Number:
                value = context.cast(builder, value, given, types.float64)
            values.append(value)
        emitted = emit(builder, *values)
        return context.get_dummy_value() if result is types.none else emitted

    # numba reads the number of arguments from the typing function's signature.
    by_count = {
        1: lambda a: result_type(a),
        2: lambda a, b: result_type(a, b),
        3: lambda a, b, c: result_type(a, b, c),
        4: lambda a, b, c, d: result_type(a, b, c, d),
    }
    type_callable(function)(lambda context: by_count[len(kinds)])
    lower_builtin(function, *kinds)(lower)


def _replaces(plain: Any, result: Any, *kinds: Any, of_any_dtype: bool = False) -> Callable[[Emitter], Any]:
    """Turn an emitter into a function that is `plain` when Python calls it, and the emitted code in a kernel."""

    def decorate(emit: Emitter) -> Any:
        @functools.wraps(plain)
        def function(*arguments: Any, **named: Any) -> Any:
            return plain(*arguments, **named)

        function.__module__ = __name__  # where pickle finds it
        _register(function, result, kinds, emit, of_any_dtype)
        return function

    return decorate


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


@_replaces(plain_lanes.load, _TYPE, types.Array, types.Integer, types.Integer)
def load(builder: Any, data: Any, at: Any, count: Any) -> Any:
    arguments = _address(builder, data, at), _INT(8), _mask(builder, count), _DOUBLES(None)
    return _call(builder, "llvm.masked.load.v8f64.p0", _DOUBLES, *arguments)


@_replaces(plain_lanes.store, types.none, types.Array, types.Integer, types.Integer, _LanesType)
def store(builder: Any, data: Any, at: Any, count: Any, values: Any) -> None:
    # Not a masked store, which on many processors is slower than these branches.
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(values, _address(builder, data, at), align=8)
        with part:
            for lane in range(LANES - 1):
                with builder.if_then(builder.icmp_signed(">", count, count.type(lane))):
                    place = builder.gep(data, [builder.add(at, at.type(lane))])
                    builder.store(builder.extract_element(values, _INT(lane)), place)


@_replaces(plain_lanes.prefetch, types.none, types.Array, types.Integer, of_any_dtype=True)
def prefetch(builder: Any, data: Any, at: Any) -> None:
    address = builder.bitcast(builder.gep(data, [at]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))


@_replaces(plain_lanes.choose, _TYPE, _LanesType, _LanesType, _LanesType, _LanesType)
def choose(builder: Any, left: Any, right: Any, if_greater: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), if_greater, otherwise)


@_replaces(plain_lanes.total, types.float64, _LanesType)
def total(builder: Any, values: Any) -> Any:
    zero = ir.DoubleType()(0)
    return _call(builder, "llvm.vector.reduce.fadd.v8f64", ir.DoubleType(), zero, values, fastmath=("reassoc", "nsz"))


@_replaces(plain_lanes.power_of_two, _TYPE, _LanesType)
def power_of_two(builder: Any, shifted: Any) -> Any:
    exponents = builder.add(builder.bitcast(shifted, _WORDS), _WORDS([1023] * LANES))
    return builder.bitcast(builder.shl(exponents, _WORDS([52] * LANES)), _DOUBLES)


@_replaces(plain_lanes.splat, _TYPE, types.Number)
def splat(builder: Any, number: Any) -> Any:
    return _repeat(builder, number)


_TWO = (_LanesType, _LanesType)
_register(operator.add, _TYPE, _TWO, lambda builder, a, b: builder.fadd(a, b, flags=("contract",)))
_register(operator.sub, _TYPE, _TWO, lambda builder, a, b: builder.fsub(a, b, flags=("contract",)))
_register(operator.mul, _TYPE, _TWO, lambda builder, a, b: builder.fmul(a, b, flags=("contract",)))
