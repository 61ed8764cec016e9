"""Making a fork wait while another thread compiles or loads a kernel.

The child would inherit the locks of numba and LLVM held by a thread that it lacks, and hang at its first new kernel.
"""

import contextlib
import os
from typing import Any


def _hold_across_forks(lock: Any) -> None:
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def guard_forks() -> None:
    # Some systems cannot fork, and a new numba may keep its locks elsewhere.
    with contextlib.suppress(ImportError, AttributeError):
        from llvmlite.binding import ffi
        from numba.core.compiler_lock import global_compiler_lock

        # A fork takes the last of these first, which is the order in which numba takes them.
        _hold_across_forks(ffi.lib._lock._lock)
        _hold_across_forks(global_compiler_lock._lock)
