"""The `kernel` decorators: numba, without the GIL, and with a cache that cannot go stale or break a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from svmstruct.compiled import notices
from svmstruct.compiled.absent import HAS_NUMBA, as_python
from svmstruct.compiled.support import SUPPORT, jit

Function = TypeVar("Function", bound=Callable[..., Any])
_REORDERED = {"reassoc", "contract", "nsz"}

# Casts for use in kernels. An unsigned index skips the test for a negative one, which lets loops vectorise.
signed: Any = np.int64
unsigned: Any = np.uint64


def kernel(function: Function) -> Function:
    """Compile a function on first use. Sums may be reordered and fused; infinities and NaN keep their meaning."""
    return _compile(function, fastmath=_REORDERED, counts_references=True)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that makes and returns no array, nor calls one that does, and so can do without reference counts.

    Those are atomic, and threads that share their arrays spend more time on them than on the arithmetic.
    """
    return _compile(function, fastmath=_REORDERED, counts_references=False)


def inlined_kernel(function: Function) -> Function:
    """A borrowing kernel that is copied into its callers, where handing over its many arrays would cost more."""
    return _compile(function, fastmath={"contract", "nsz"}, counts_references=False, inlined=True)


def checked_kernel(function: Function) -> Function:
    """A borrowing kernel that raises IndexError beyond the end of an array, for users' loops."""
    return _compile(function, fastmath=False, counts_references=False, checks_bounds=True)


def strict_kernel(function: Function) -> Function:
    """A borrowing kernel whose floating-point operations happen exactly as written."""
    return _compile(function, fastmath=False, counts_references=False)


def numpy_form(compiled: Any) -> Callable[[Function], Function]:
    """Mark a function as the form of this kernel that runs where it is not compiled, with the same arguments."""

    def mark(function: Function) -> Function:
        compiled.svmstruct_numpy = function
        return function

    return mark


def _compile(function: Function, fastmath: set[str] | bool, counts_references: bool, **others: bool) -> Function:
    if not HAS_NUMBA:
        return as_python(function)
    dispatcher = jit(function, SUPPORT, fastmath, counts_references, **others)
    notices.announce_compiling_of(dispatcher)
    return dispatcher
