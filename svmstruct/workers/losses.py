"""What the loss of workers means for training, and how they are kept from being lost to Ctrl-C."""

from __future__ import annotations

import contextlib
import multiprocessing.resource_tracker
import signal
from collections.abc import Iterator

from svmstruct.base import interruption
from svmstruct.base.errors import CutShort, TrainingError

TERMINAL_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)]


def lost(cause: str, has_results: bool) -> Exception:
    """The exception to raise. `cause` completes "training was ended by …"."""
    if not has_results:
        advice = "without --jobs and --cluster, a fault in the plugin may show"
        return TrainingError(f"there is no model, since training was ended at its start by {cause}; {advice}")
    # A signal to the whole process group may be what killed them.
    return CutShort(interruption.received() or cause)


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
    before = signal.pthread_sigmask(signal.SIG_BLOCK, TERMINAL_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
