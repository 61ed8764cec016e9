"""Eight numbers at a time, as plain loops over small arrays. These need only numba's public interface.

`count` is how many of the eight lanes to read or write, and may be larger.
"""

from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.absent import HAS_NUMBA

if HAS_NUMBA:
    from numba.extending import register_jitable
else:

    def register_jitable(function: Any) -> Any:
        return function


LANES = 8
Lanes = Any


@register_jitable
def splat(number: float) -> Lanes:
    """The number in every lane."""
    values = np.empty(LANES)
    for lane in range(LANES):
        values[lane] = number
    return values


@register_jitable
def load(array: Array, at: int, count: int) -> Lanes:
    """From the flat position `at` of a contiguous float64 array; the other lanes are 0."""
    values = splat(0.0)
    for lane in range(min(int(np.int64(count)), LANES)):
        values[lane] = array.flat[np.int64(at) + lane]
    return values


@register_jitable
def store(array: Array, at: int, count: int, values: Lanes) -> None:
    """To the flat position `at` of a contiguous float64 array."""
    for lane in range(min(int(np.int64(count)), LANES)):
        array.flat[np.int64(at) + lane] = values[lane]


@register_jitable
def choose(left: Lanes, right: Lanes, if_greater: Lanes, otherwise: Lanes) -> Lanes:
    """`if_greater` where left > right."""
    values = np.empty(LANES)
    for lane in range(LANES):
        values[lane] = if_greater[lane] if left[lane] > right[lane] else otherwise[lane]
    return values


@register_jitable
def total(values: Lanes) -> float:
    """The sum of the lanes."""
    result = 0.0
    for lane in range(LANES):
        result += values[lane]
    return result


@register_jitable
def prefetch(array: Array, at: int) -> None:
    """Ask for this element's cache line, of any contiguous array. The position may lie outside it."""


@register_jitable
def power_of_two(shifted: Lanes) -> Lanes:
    """2^k, given k + 1.5 · 2^52, whose low bits are k."""
    return ((shifted.view(np.int64) + 1023) << 52).view(np.float64)
