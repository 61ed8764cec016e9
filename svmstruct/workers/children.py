"""Worker processes: starting and ending them, and keeping them from being lost to Ctrl-C."""

from __future__ import annotations

import contextlib
import multiprocessing.resource_tracker
import os
import signal
from collections.abc import Callable, Iterator
from typing import Any

_TERMINAL_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)]
_EXIT_SECONDS = 2


@contextlib.contextmanager
def deaf_children() -> Iterator[None]:
    """Processes and threads that start in this block, and all that they start, never get a terminal's signals.

    A terminal sends Ctrl-C to the whole process group, but it is for the coordinator, which gets it after the block
    at the latest. A handler in the worker would come too late, since starting one takes seconds.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    multiprocessing.resource_tracker.ensure_running()  # it unblocks SIGINT when it starts
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _TERMINAL_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def ignore_stops() -> None:
    """In a child. Sent to the whole group, these signals are for the coordinator."""
    for stop in (*_TERMINAL_SIGNALS, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)


def process_context() -> Any:
    """loky's processes, unlike those of multiprocessing, do not run the user's main script again."""
    from loky.backend import get_context

    return get_context("loky")


class Child:
    """A process that runs `serve(connection, *arguments)`, with our end of that `connection`."""

    def __init__(self, serve: Callable[..., None], *arguments: Any) -> None:
        context = process_context()
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, *arguments), daemon=True)
        with deaf_children():
            self.process.start()
        theirs.close()

    def is_alive(self) -> bool:
        return bool(self.process.is_alive())

    def death(self) -> str:
        """Completes "training was ended by …"."""
        self.process.join(_EXIT_SECONDS)
        status = self.process.exitcode
        if status is None:
            return "the loss of a worker process"
        if status < 0:
            return f"the death of a worker process (signal {-status}: {signal.strsignal(-status)})"
        return f"the death of a worker process (exit status {status})"

    def stop(self) -> None:
        if self.is_alive():  # in the middle of a search, it would not notice a closed pipe
            os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.process.join()
        self.connection.close()
