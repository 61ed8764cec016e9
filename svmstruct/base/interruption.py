"""Ctrl-C and SIGTERM in commands. Once training has begun, the first only ends it, so that its model is saved."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_NAMES = {signal.SIGINT: "Ctrl-C", signal.SIGTERM: "SIGTERM"}


@dataclass
class Signals:
    """What one command has received."""

    last: signal.Signals | None = None
    is_training: bool = False

    @property
    def status(self) -> int:
        return 0 if self.last is None else 128 + self.last

    def receive(self, number: int, _: Any) -> None:
        aborts, self.last = self.last is not None or not self.is_training, signal.Signals(number)
        if aborts:
            raise KeyboardInterrupt


_current = Signals()


@contextlib.contextmanager
def handled() -> Iterator[Signals]:
    """Either signal aborts as a KeyboardInterrupt, so that half-written files are removed."""
    global _current
    _current = Signals()
    numbers = _NAMES if threading.current_thread() is threading.main_thread() else {}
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


def received() -> str | None:
    """The name of the signal that asks training to end."""
    return None if _current.last is None else _NAMES[_current.last]
