"""Telling the user that kernels are being compiled, and taking the time for it off the clock.

Both rest on numba's events. If those change, a run only lacks the notice, and counts compiling as optimisation.
"""

from __future__ import annotations

import contextlib
import logging
import time
import weakref
from typing import Any

from svmstruct.base import clock

log = logging.getLogger("svmstruct")
_SECONDS_BETWEEN_NOTICES = 4
_kernels: weakref.WeakSet[Any] = weakref.WeakSet()


def announce_compiling_of(dispatcher: Any) -> None:
    _kernels.add(dispatcher)


class _Timer:
    """Takes the time spent compiling and loading kernels off the optimisation clock."""

    depth = 0
    began = 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.began = time.perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            clock.discount(time.perf_counter() - self.began)


class _Notice:
    """Says once that compiling has begun, and then every few seconds how far it has come."""

    begun = 0
    last_said = 0.0

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if dispatcher not in _kernels:
            return
        self.begun += 1
        if self.begun > 1 and time.monotonic() - self.last_said < _SECONDS_BETWEEN_NOTICES:
            return
        self.last_said = time.monotonic()
        if self.begun > 1:
            log.info("compiling kernel %d (%s)", self.begun, dispatcher.py_func.__name__.strip("_").replace("_", " "))
        elif not hasattr(dispatcher, "svmstruct_cache"):
            log.info("compiling for this machine")
        elif dispatcher.svmstruct_cache.is_writable:
            log.info("compiling for this machine; later runs reuse the result")
        else:
            log.info("compiling for this machine; to keep the result, set NUMBA_CACHE_DIR")

    def on_end(self, _: Any) -> None:
        pass


def _listen(kind: str, handler: _Timer | _Notice) -> None:
    with contextlib.suppress(Exception):
        from numba.core import event

        class Listener(event.Listener):
            def on_start(self, *details: Any) -> None:
                with contextlib.suppress(Exception):
                    handler.on_start(*details)

            def on_end(self, *details: Any) -> None:
                with contextlib.suppress(Exception):
                    handler.on_end(*details)

        event.register(kind, Listener())


_listen("numba:compiler_lock", _Timer())
_listen("numba:compile", _Notice())
