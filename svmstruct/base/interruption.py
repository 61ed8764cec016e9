"""Signals in commands. Once training has begun, the first only ends it, so that its model is saved."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from svmstruct.base import clock

_NAMES = {signal.SIGINT: "Ctrl-C", signal.SIGTERM: "SIGTERM"}
_HANGUP = getattr(signal, "SIGHUP", None)
if _HANGUP is not None:
    _NAMES[_HANGUP] = "SIGHUP"


@dataclass
class Signals:
    """What one command has received."""

    last: signal.Signals | None = None
    is_training: bool = False
    received_at: float = math.inf

    @property
    def status(self) -> int:
        return 0 if self.last is None else 128 + self.last

    def receive(self, number: int, _: Any) -> None:
        is_first = self.last is None
        if number == _HANGUP and not is_first:  # a closing terminal and its shell each send one
            return
        self.last, self.received_at = signal.Signals(number), clock.now()
        if not (is_first and self.is_training):
            raise KeyboardInterrupt
        _announce(f"stopping on {_NAMES[self.last]}, to save the best model so far; a second signal aborts")


def _announce(line: str) -> None:
    """Past Python's buffers and the progress bar, whose locks the interrupted code may hold."""
    if sys.__stderr__ is not None:
        with contextlib.suppress(OSError, ValueError):
            descriptor = sys.__stderr__.fileno()
            start = "\n" if os.isatty(descriptor) else ""
            os.write(descriptor, f"{start}{line}\n".encode())


_current = Signals()


@contextlib.contextmanager
def handled() -> Iterator[Signals]:
    """Until training begins, a signal aborts as a KeyboardInterrupt, so that half-written files are removed."""
    global _current
    _current = Signals()
    numbers = list(_NAMES) if threading.current_thread() is threading.main_thread() else []
    if _HANGUP in numbers and signal.getsignal(_HANGUP) == signal.SIG_IGN:  # as under nohup
        numbers.remove(_HANGUP)
    before = {number: signal.signal(number, _current.receive) for number in numbers}
    try:
        yield _current
    finally:
        _current = Signals()
        for number, handler in before.items():
            signal.signal(number, handler)


def begin_training() -> None:
    """A command that trains several models starts no further one after a signal."""
    if _current.last is not None:
        raise KeyboardInterrupt
    _current.is_training = True


def received_at() -> float:
    return _current.received_at


def received() -> str | None:
    """The name of the signal that asks training to end."""
    return None if _current.last is None else _NAMES[_current.last]
