"""Keeping compiled kernels on disk, as one checksummed file per signature.

numba's own cache raises when no folder is writable or a file is damaged, shares an unlocked index between processes,
and misses changes to the kernels that a kernel calls. Here each of those, and any other failure, just means compiling.
"""

from __future__ import annotations

import hashlib
import logging
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from svmstruct.base.cached import cached_attribute
from svmstruct.compiled import prebuilt
from svmstruct.compiled.cache_key import Uncacheable, describe_type, digest, give_own_name, kernel_key

log = logging.getLogger("svmstruct")
_CHECKSUM_BYTES = 32
_FILE_FORMAT = 2
_POLL_SECONDS = 0.05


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
        self.helper: subprocess.Popen[bytes] | None = None  # a process that is compiling this kernel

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
            return any(path.exists() for path in self._files(signature, context.codegen()))
        except Uncacheable:
            return False

    def holds_any(self) -> bool:
        """Whether there is a file for today's source, for whichever types and processor."""
        folders = [*([self._folder] if self.is_writable else []), prebuilt.FOLDER]
        return any(any(folder.glob(f"{self._name}.*.{self._source}.kernel")) for folder in folders)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            paths = self._files(signature, context.codegen())
            while self.helper is not None and self.helper.poll() is None and not self.holds_any():
                time.sleep(_POLL_SECONDS)
            return next(filter(None, (_load(path, context) for path in paths)), None)
        except Exception:
            log.debug("%s cannot be loaded from the cache", self._function, exc_info=True)
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            if self.is_writable and self._codec.check_cachable(result) and not _calls_in_a_circle(result):
                self._save(signature, result)
        except Exception:
            log.debug("%s cannot be cached", self._function, exc_info=True)

    def _save(self, signature: Any, result: Any) -> None:
        payload = serialize.dumps(self._codec.reduce(result))
        path = self._folder / self._file_name(signature, result.codegen.magic_tuple())
        name_and_target = path.name.rsplit(".", 2)[0]
        for outdated in path.parent.glob(f"{name_and_target}.*.kernel"):
            outdated.unlink(missing_ok=True)
        scratch = path.with_suffix(f".{os.getpid()}")
        scratch.write_bytes(hashlib.sha256(payload).digest() + payload)
        scratch.replace(path)

    @property
    def _folder(self) -> Path:
        return Path(self._codec.locator.get_cache_path())

    @property
    def _name(self) -> str:
        return f"{self._function.__module__.rpartition('.')[2]}-{self._function.__name__.strip('<>')}"

    @property
    def _source(self) -> str:
        return digest(kernel_key(self._dispatcher), numba.__version__, llvmlite.__version__, _FILE_FORMAT)

    def _files(self, signature: Any, codegen: Any) -> list[Path]:
        """Where its code may lie: compiled for this very processor, or else in the wheel."""
        processor = codegen.magic_tuple()
        files = [self._folder / self._file_name(signature, processor)] if self.is_writable else []
        if prebuilt.FOLDER.is_dir():
            files += [
                prebuilt.FOLDER / self._file_name(signature, (processor[0], level, "")) for level in prebuilt.levels()
            ]
        return files

    def _file_name(self, signature: Any, processor: tuple[str, str, str]) -> str:
        """NAME.TARGET.SOURCE.kernel, so that files which differ only in SOURCE are known to be outdated."""
        machine = processor, numba.config.BOUNDSCHECK, sys.implementation.cache_tag
        target = digest(self._function.__module__, give_own_name(self._dispatcher), describe_type(signature), machine)
        return f"{self._name}.{target}.{self._source}.kernel"


def _load(path: Path, context: Any) -> Any:
    if not path.exists():
        return None
    content = path.read_bytes()
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if hashlib.sha256(payload).digest() != checksum:
        return None
    # Not `context.refresh()`, which imports all of numba's library and scipy.linalg, and only compiling needs.
    rtsys.initialize(context)
    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
