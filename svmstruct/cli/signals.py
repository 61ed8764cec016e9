"""Ctrl-C and SIGTERM during training: the first ends it with the best model so far, and the second aborts."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

from svmstruct.training import Training

_NAMES = {signal.SIGINT: "Ctrl-C", signal.SIGTERM: "SIGTERM"}


class Interruption:
    """`status` is what the command should exit with."""

    def __init__(self) -> None:
        self._training: Training | None = None
        self.status = 0

    def watch(self, training: Training) -> None:
        self._training = training

    def _handle(self, number: int, _: Any) -> None:
        if self._training is None or self.status:
            raise KeyboardInterrupt
        self.status = 128 + number
        self._training.request_stop(_NAMES[signal.Signals(number)])

    @contextlib.contextmanager
    def handled(self) -> Iterator[None]:
        numbers = _NAMES if threading.current_thread() is threading.main_thread() else {}
        before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
