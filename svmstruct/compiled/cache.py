"""Keeping compiled kernels on disk, as one checksummed file per signature.

numba's own cache raises when no folder is writable or a file is damaged, shares an unlocked index between processes,
and misses changes to the kernels that a kernel calls. Here each of those, and any other failure, just means compiling.
"""

from __future__ import annotations

import hashlib
import logging
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from svmstruct.base.cached import cached_attribute
from svmstruct.compiled.cache_key import Uncacheable, describe_type, digest, give_own_name, kernel_key

log = logging.getLogger("svmstruct")
_CHECKSUM_BYTES = 32
_FILE_FORMAT = 2


def attach(dispatcher: Any, options: dict[str, Any]) -> None:
    """Put our cache in the place of numba's, for a dispatcher that was made with these options."""
    if not isinstance(dispatcher._cache, caching.NullCache):
        raise TypeError("numba keeps a dispatcher's cache elsewhere")
    dispatcher.svmstruct_options = options
    dispatcher._cache = dispatcher.svmstruct_cache = _Cache(dispatcher)


def _calls_in_a_circle(result: Any) -> bool:
    """numba links such kernels only when it compiles them, so they would crash when loaded."""
    return any("unresolved" in variable.name for variable in result.library._final_module.global_variables)


class _Cache(caching.NullCache):
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self._function = dispatcher.py_func

    @cached_attribute
    def _codec(self) -> Any:
        try:
            return caching.CompileResultCacheImpl(self._function)
        except RuntimeError:  # no folder is writable, or the function has no file
            return None

    @property
    def is_writable(self) -> bool:
        return self._codec is not None

    def holds(self, signature: Any, context: Any) -> bool:
        try:
            return self.is_writable and self._file(signature, context.codegen()).exists()
        except Uncacheable:
            return False

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return self._load(signature, context) if self.is_writable else None
        except Exception:
            log.debug("%s cannot be loaded from the cache", self._function, exc_info=True)
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            if self.is_writable and self._codec.check_cachable(result) and not _calls_in_a_circle(result):
                self._save(signature, result)
        except Exception:
            log.debug("%s cannot be cached", self._function, exc_info=True)

    def _load(self, signature: Any, context: Any) -> Any:
        path = self._file(signature, context.codegen())
        if not path.exists():
            return None
        content = path.read_bytes()
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        # Not `context.refresh()`, which imports all of numba's library and scipy.linalg, and only compiling needs.
        rtsys.initialize(context)
        return self._codec.rebuild(context, pickle.loads(payload))

    def _save(self, signature: Any, result: Any) -> None:
        payload = serialize.dumps(self._codec.reduce(result))
        path = self._file(signature, result.codegen)
        name_and_target = path.name.rsplit(".", 2)[0]
        for outdated in path.parent.glob(f"{name_and_target}.*.kernel"):
            outdated.unlink(missing_ok=True)
        scratch = path.with_suffix(f".{os.getpid()}")
        scratch.write_bytes(hashlib.sha256(payload).digest() + payload)
        scratch.replace(path)

    def _file(self, signature: Any, codegen: Any) -> Path:
        """NAME.TARGET.SOURCE.kernel, so that files which differ only in SOURCE are known to be outdated."""
        function, key = self._function, kernel_key(self._dispatcher)
        identity = give_own_name(self._dispatcher)
        machine = codegen.magic_tuple(), numba.config.BOUNDSCHECK, sys.implementation.cache_tag
        target = digest(function.__module__, identity, describe_type(signature), machine)
        source = digest(key, numba.__version__, llvmlite.__version__, _FILE_FORMAT)
        name = f"{function.__module__.rpartition('.')[2]}-{function.__name__.strip('<>')}"
        return Path(self._codec.locator.get_cache_path(), f"{name}.{target}.{source}.kernel")
