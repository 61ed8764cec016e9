"""Running a user's Python file as a module of its own."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from svmstruct.base.errors import InputError, PathLike, PluginError, UsageError

# The location and source of every file that was run, by module name, for sending to other processes.
file_sources: dict[str, tuple[str, bytes]] = {}
# A thread holds a module's lock while it runs the file, so that no other thread is handed half a module.
_locks: dict[str, threading.RLock] = {}


def _forget_other_threads() -> None:
    """A forked child runs a file again if one of the parent's other threads was in the middle of it."""
    for name, lock in _locks.items():
        if name not in file_sources and not lock.acquire(blocking=False):
            sys.modules.pop(name, None)
    _locks.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


def source_digest(source: bytes) -> str:
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()


def import_file(path: PathLike) -> types.ModuleType:
    """Run a Python file as a module of its own. Like a script, it may import the files beside it."""
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
    return run_source(str(Path(path).resolve()), source)


def module_name(location: str, source: bytes) -> str:
    return "svmstruct_file_" + source_digest(os.fsencode(location) + source)[:16]


def run_source(location: str, source: bytes) -> types.ModuleType:
    name = module_name(location, source)
    with _locks.setdefault(name, threading.RLock()):
        if name in sys.modules:
            return sys.modules[name]
        module = sys.modules[name] = types.ModuleType(name)
        try:
            _fill(module, location, source)
        except BaseException:
            del sys.modules[name]
            raise
        file_sources[name] = location, source
        return module


def _fill(module: types.ModuleType, location: str, source: bytes) -> None:
    module.__file__ = location
    if os.path.dirname(location) not in sys.path:
        sys.path.append(os.path.dirname(location))
    try:
        exec(compile(source, location, "exec"), vars(module))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, ImportError | AttributeError) and re.search(
            r"(from|module) 'svmstruct(\.blocks)?'", cause
        ):
            cause += "; CHANGELOG.md lists the names that have been removed, and what to use instead"
        raise PluginError(f"{os.path.basename(location)} cannot be loaded: {cause}") from error


def user_function(source: Any, default_name: str) -> Callable[..., Any]:
    """A function itself, or the one that "FILE.py:NAME" names. NAME may be left out if it is `default_name`."""
    if callable(source):
        return source
    path, name = (source, default_name) if source.endswith(".py") else source.rpartition(":")[::2]
    function = getattr(import_file(path), name, None) if path.endswith(".py") else None
    if not callable(function):
        raise UsageError(f"{source} is not a function; write FILE.py:FUNCTION")
    return function
