"""Running a kernel as plain Python while the inputs are small, so that a first prediction need not wait.

Each kernel has a budget of loop steps for the life of the process. A call that would overdraw it is undone, and made
again compiled. numba asks us only when it has no machine code for a call, so compiled calls cost nothing extra.
"""

from __future__ import annotations

import functools
import logging
import threading
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.dispatcher import OmittedArg

from svmstruct.base.arrays import Array
from svmstruct.base.haste import may_run_uncompiled

log = logging.getLogger("svmstruct")
# A step takes one to five microseconds, so this costs less than compiling a search does.
MOST_STEPS = 600_000
_LONGEST_LOOP = 50_000  # with the loops inside it, a longer one would use up the budget anyway
_COPIED_BYTES_PER_STEP = 4096


class _CompilingPays(Exception):
    pass


class _Outermost(threading.local):
    """The kernel that Python called, if this thread is running one uncompiled. It pays for those that it calls."""

    kernel: _Kernel | None = None


_outermost = _Outermost()


def _spend(steps: int) -> None:
    kernel = _outermost.kernel
    assert kernel is not None
    kernel.steps += steps
    if kernel.steps > MOST_STEPS:
        raise _CompilingPays


def _counted_range(*bounds: Any) -> range:
    numbers = range(*bounds)
    _spend(MOST_STEPS if len(numbers) > _LONGEST_LOOP else len(numbers) + 1)
    return numbers


def _writable_arrays(value: Any) -> Iterator[Array]:
    if isinstance(value, np.ndarray) and value.flags.writeable:
        yield value
    elif isinstance(value, tuple):
        for member in value:
            yield from _writable_arrays(member)


class _Kernel:
    def __init__(self, dispatcher: Any) -> None:
        self.steps = 0
        self._dispatcher, self._compile = dispatcher, dispatcher._compile_for_args

    def function_for(self, *arguments: Any) -> Callable[..., Any]:
        """What numba is to call with these arguments."""
        if _outermost.kernel is not None:
            return self._run_plain
        may_wait = self.steps < MOST_STEPS and may_run_uncompiled(self._dispatcher.py_func.__module__)
        if may_wait and not self._is_cached(arguments):
            return self._run_within_budget
        return self._compile(*arguments)

    def _is_cached(self, arguments: tuple[Any, ...]) -> bool:
        signature = tuple(
            numba.types.Omitted(argument.value) if isinstance(argument, OmittedArg) else numba.typeof(argument)
            for argument in arguments
        )
        return self._dispatcher.svmstruct_cache.holds(signature, self._dispatcher.targetctx)

    def _run_within_budget(self, *arguments: Any) -> Any:
        arrays = list(_writable_arrays(arguments))
        copies: list[Array] = []
        _outermost.kernel = self
        try:
            _spend(sum(array.nbytes for array in arrays) // _COPIED_BYTES_PER_STEP + 1)
            copies = [array.copy() for array in arrays]
            with np.errstate(all="ignore"):  # as in compiled code, where hashes overflow on purpose
                return self._run_plain(*arguments)
        except Exception:  # for any cause but the budget, the compiled kernel has the last word too
            log.debug("%s is compiled after all", self._dispatcher.py_func, exc_info=True)
            self.steps = MOST_STEPS
        finally:
            _outermost.kernel = None
        for array, copy in zip(arrays, copies, strict=False):
            if array.tobytes() != copy.tobytes():  # other threads may be reading the rest
                array[...] = copy
        return self._dispatcher(*arguments)

    def _run_plain(self, *arguments: Any) -> Any:
        given = (argument.value if isinstance(argument, OmittedArg) else argument for argument in arguments)
        return _counting(getattr(self._dispatcher, "svmstruct_numpy", self._dispatcher.py_func))(*given)


@functools.cache
def _counting(function: FunctionType) -> FunctionType:
    names = function.__globals__ | {"range": _counted_range}
    return FunctionType(function.__code__, names, closure=function.__closure__)


def attach(dispatcher: Any) -> None:
    """For a dispatcher that has our cache."""
    dispatcher._compile_for_args = _Kernel(dispatcher).function_for
