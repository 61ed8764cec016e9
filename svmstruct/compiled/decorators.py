"""The `kernel` decorator: numba, without the GIL, and with a cache that cannot go stale or break a run."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, event, serialize
from numba.core.runtime import rtsys

from svmstruct.base import clock

log = logging.getLogger("svmstruct")
Function = TypeVar("Function", bound=Callable[..., Any])
_DIGEST_BYTES = 32
_REORDERED = {"reassoc", "contract", "nsz"}
_kernels: set[Any] = set()

# Casts for use in kernels. An unsigned index skips the test for a negative one, which lets loops vectorise.
signed: Any = np.int64
unsigned: Any = np.uint64


def kernel(function: Function) -> Function:
    """Compile a function on first use. Sums may be reordered and fused; infinities and NaN keep their meaning."""
    return _compile(function, fastmath=_REORDERED, _nrt=True)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that makes and returns no array, nor calls one that does, and so can do without reference counts.

    Those are atomic, and threads that share their arrays spend more time on them than on the arithmetic.
    """
    return _compile(function, fastmath=_REORDERED, _nrt=False)


def strict_kernel(function: Function) -> Function:
    """A borrowing kernel whose floating-point operations happen exactly as written."""
    return _compile(function, fastmath=False, _nrt=False)


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT hands the function back
        _kernels.add(dispatcher)
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(caching.NullCache):
    """One checksummed file per compiled signature.

    numba's own cache raises when no folder is writable or a file is damaged, shares an unlocked index between
    processes, and misses changes to the kernels that a kernel calls. Here each of those just means compiling.
    """

    def __init__(self, function: Any) -> None:
        self._function = function

    @functools.cached_property
    def _codec(self) -> Any:
        try:
            return caching.CompileResultCacheImpl(self._function)
        except RuntimeError:
            return None

    @property
    def is_writable(self) -> bool:
        return self._codec is not None

    def _file(self, signature: Any, codegen: Any) -> Path:
        """NAME.TARGET.SOURCE.kernel, so that files which differ only in SOURCE are known to be outdated."""
        target = repr((str(signature), codegen.magic_tuple(), numba.config.BOUNDSCHECK, sys.version_info[:2]))
        sources = sorted(_source_files(self._function, set()))
        source = repr((numba.__version__, [_file_digest(path) for path in sources]))
        parts = [hashlib.sha256(text.encode()).hexdigest()[:12] for text in (target, source)]
        name = f"{self._function.__module__.rpartition('.')[2]}-{self._function.__name__}"
        return Path(self._codec.locator.get_cache_path(), ".".join([name, *parts, "kernel"]))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Not `context.refresh()`, which imports all of numba's library and scipy.linalg, and only compiling needs.
        rtsys.initialize(context)
        if self._codec is None:
            return None
        with contextlib.suppress(OSError):
            content = self._file(signature, context.codegen()).read_bytes()
            digest, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
            if hashlib.sha256(payload).digest() == digest:
                return self._codec.rebuild(context, pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._codec is None or not self._codec.check_cachable(result):
            return
        payload = serialize.dumps(self._codec.reduce(result))
        with contextlib.suppress(OSError):
            path = self._file(signature, result.codegen)
            for outdated in path.parent.glob(path.name.rsplit(".", 2)[0] + ".*.kernel"):
                outdated.unlink(missing_ok=True)
            scratch = path.with_suffix(f".{os.getpid()}")
            scratch.write_bytes(hashlib.sha256(payload).digest() + payload)
            scratch.replace(path)


def _source_files(function: FunctionType, seen: set[FunctionType]) -> set[str]:
    """The files of a kernel and of every kernel that it calls."""
    seen.add(function)
    files = {__file__, function.__code__.co_filename}
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        callee = getattr(value, "py_func", value)
        if isinstance(callee, FunctionType) and callee not in seen:
            files |= _source_files(callee, seen)
    return files


@functools.cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


class _CompilerTimer(event.Listener):
    """Takes the time spent compiling and loading kernels off the optimisation clock."""

    depth = 0
    began = 0.0

    def on_start(self, _: Any) -> None:
        if not self.depth:
            self.began = time.perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if not self.depth:
            clock.discount(time.perf_counter() - self.began)


class _CompilerNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"] in _kernels:
            self.said = True
            is_cached = started.data["dispatcher"]._cache.is_writable
            advice = "later runs reuse the result" if is_cached else "to keep the result, set NUMBA_CACHE_DIR"
            log.info("compiling for this machine; %s", advice)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compiler_lock", _CompilerTimer())
event.register("numba:compile", _CompilerNotice())
