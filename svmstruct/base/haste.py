"""When a kernel may run as plain Python instead of waiting for the compiler. This imports no numba."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Iterator

_packages = {"svmstruct"}
_is_allowed = contextvars.ContextVar("svmstruct_uncompiled", default=False)
_is_forbidden = contextvars.ContextVar("svmstruct_compiled", default=False)


def allow_uncompiled(package: str) -> None:
    """Say that the kernels of this package give the same results as plain Python, whose integers overflow sooner."""
    _packages.add(package)


@contextlib.contextmanager
def _setting(variable: contextvars.ContextVar[bool]) -> Iterator[None]:
    token = variable.set(True)
    try:
        yield
    finally:
        variable.reset(token)


def answering_quickly() -> contextlib._GeneratorContextManager[None]:
    """Around prediction, in this thread."""
    return _setting(_is_allowed)


def always_compiling() -> contextlib._GeneratorContextManager[None]:
    """Around training, whose result must not depend on what the cache holds. It outranks `answering_quickly`."""
    return _setting(_is_forbidden)


def may_run_uncompiled(module: str) -> bool:
    return _is_allowed.get() and not _is_forbidden.get() and module.partition(".")[0] in _packages
