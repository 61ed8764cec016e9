"""Eight numbers at a time, for the innermost loops of kernels.

Loops over a few dozen tags are too short for the compiler to vectorise well by itself. These functions work on a value
that supports +, − and ·. `plain_lanes` says what each does, and stands in where `vector_lanes` does not work.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, strict_kernel
from svmstruct.compiled.plain_lanes import LANES as LANES
from svmstruct.compiled.support import SUPPORT

if TYPE_CHECKING or not SUPPORT.fast_code:
    from svmstruct.compiled import plain_lanes as _chosen
else:
    from svmstruct.compiled import vector_lanes as _chosen

choose = _chosen.choose
load = _chosen.load
power_of_two = _chosen.power_of_two
prefetch = _chosen.prefetch
splat = _chosen.splat
store = _chosen.store
total = _chosen.total

# Prefetching pays only for more weights than this.
FITS_IN_CACHE = 2**18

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
        rest = clipped - k * splat(_LOG2_HIGH) - k * splat(_LOG2_LOW)
        series = splat(0.0)
        for coefficient in _TAYLOR:
            series = series * rest + splat(coefficient)
        store(array, at, count - at, choose(splat(_UNDERFLOW), x, splat(0.0), series * power_of_two(shifted)))


@borrowing_kernel
def prefetch_stretch(array: Array, start: int, end: int) -> None:
    """Ask for all of array[start:end]."""
    per_line = 64 // array.itemsize
    for at in range(start, end + per_line - 1, per_line):
        prefetch(array, at)
