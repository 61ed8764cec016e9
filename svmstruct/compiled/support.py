"""Finding out which of numba's insides work as we expect, and compiling with those alone.

A new numba may change any of them. So a tiny kernel tries them when this module is imported, and what fails is left
out. The trial is cached like any kernel, and so is compiled once for each release of numba.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.haste import always_compiling
from svmstruct.compiled.absent import HAS_NUMBA
from svmstruct.compiled.forks import guard_forks

if HAS_NUMBA:
    import numba

log = logging.getLogger("svmstruct")


class Support(NamedTuple):
    cache: bool
    # Vector lanes, numba's private options, `callees` and `late`. Plain lanes are arrays, which `_nrt` forbids.
    fast_code: bool


def jit(
    function: Any,
    support: Support,
    fastmath: set[str] | bool = False,
    counts_references: bool = False,
    inlined: bool = False,
    checks_bounds: bool = False,
) -> Any:
    """`numba.njit`, with as much of our own as `support` allows."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    if checks_bounds:
        options["boundscheck"] = True
    if support.fast_code:
        options |= {"no_cfunc_wrapper": True, "_nrt": counts_references}
        if inlined:
            options["forceinline"] = True
    dispatcher = numba.njit(**options)(function)
    if support.fast_code:
        from svmstruct.compiled import callees

        callees.attach(dispatcher, options)
    if support.cache:
        from svmstruct.compiled import cache, uncompiled

        cache.attach(dispatcher, options)
        uncompiled.attach(dispatcher)
    return dispatcher


def _try_fast_code(with_cache: bool) -> None:
    from svmstruct.compiled import late, vector_lanes as lanes

    def fetch(numbers: Array) -> None:
        lanes.prefetch(numbers, 0)
        numbers[3] += 1

    callee = jit(fetch, Support(cache=with_cache, fast_code=True))

    def use_every_instruction(numbers: Array, address: int) -> float:
        callee(numbers)
        late.call_at(address, (numbers,))
        loaded = lanes.load(numbers, 1, 3)
        two = lanes.power_of_two(lanes.splat(1.5 * 2**52 + 1))
        larger = lanes.choose(loaded, two, loaded, two)
        lanes.store(numbers, 0, 2, larger * larger + two - loaded)
        return lanes.total(loaded)

    numbers = np.array([0.0, 1.0, 5.0, 5.0])
    total = jit(use_every_instruction, Support(cache=with_cache, fast_code=True))(
        numbers, late.address_of(callee, numbers)
    )
    if total != 13 or numbers.tolist() != [5, 22, 5, 7]:
        raise ArithmeticError("vector instructions give a wrong result")


def _try_cache() -> None:
    def double(number: int) -> int:
        return 2 * number

    jit(double, Support(cache=True, fast_code=False))(1)


def _passes(trial: Callable[[], None]) -> bool:
    try:
        trial()
    except Exception:  # there is no telling how a changed numba fails
        log.debug("a trial of numba failed", exc_info=True)
        return False
    return True


def _find_support() -> Support:
    is_compiling = HAS_NUMBA and numba.njit(_passes) is not _passes  # NUMBA_DISABLE_JIT hands the function back
    if not is_compiling:
        return Support(cache=False, fast_code=False)
    if _passes(lambda: _try_fast_code(with_cache=True)):
        return Support(cache=True, fast_code=True)
    support = Support(cache=_passes(_try_cache), fast_code=_passes(lambda: _try_fast_code(with_cache=False)))
    log.warning(
        "svmstruct does not fully support numba %s, and so is slower; upgrade svmstruct, or install an older numba",
        numba.__version__,
    )
    return support


guard_forks()
with always_compiling():
    SUPPORT = _find_support()
