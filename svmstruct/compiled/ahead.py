"""Compiling some kernels in a second process, while this one compiles others. They meet in the cache."""

from __future__ import annotations

import atexit
import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

from svmstruct.base import clock

# Looking for cycles among the compiler's objects would take a fifth of its time.
_HELPER = """
import gc, importlib, sys
gc.disable()
_, module, function, *sys.path = sys.argv
getattr(importlib.import_module(module), function)()
"""


def compile_ahead(kernels: Sequence[Any], use_them: Callable[[], None]) -> None:
    """`use_them` is a module's function that calls these kernels in turn. Nothing is lost if its process fails."""
    caches = [getattr(kernel, "svmstruct_cache", None) for kernel in kernels]
    is_needless = any(cache is None or cache.helper is not None or not cache.is_writable for cache in caches)
    if is_needless or kernels[0].signatures or kernels[0].svmstruct_cache.holds_any():
        return
    if not os.path.basename(sys.executable or "").lower().startswith("python"):  # it is embedded in another program
        return
    command = [sys.executable, "-c", _HELPER, use_them.__module__, use_them.__name__, *map(str, sys.path)]
    with contextlib.suppress(OSError), clock.stopped():
        quiet = subprocess.DEVNULL
        helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
        atexit.register(_end, helper, os.getpid())
        for kernel in kernels:
            kernel.svmstruct_cache.helper = helper


def _end(helper: subprocess.Popen[bytes], parent: int) -> None:
    if os.getpid() == parent:
        helper.kill()
        helper.wait()
