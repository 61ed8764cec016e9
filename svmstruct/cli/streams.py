"""Standard streams that may fail, as on a full disk or a closed pipe, without ending the work."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TextIO


class _Forgiving:
    """Drops the text that it cannot write while `forgives()`, and keeps the error."""

    def __init__(self, stream: TextIO, forgives: Callable[[], bool]) -> None:
        self._stream, self._forgives = stream, forgives
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _attempt(self, action: Callable[..., Any], *arguments: Any) -> None:
        try:
            action(*arguments)
        except OSError as error:
            self.error = error
            if not self._forgives():
                raise

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)


@contextlib.contextmanager
def forgiving(name: str, forgives: Callable[[], bool]) -> Iterator[_Forgiving]:
    """Replace `sys.stdout` or `sys.stderr`, which is None if the command was started with it closed."""
    original = getattr(sys, name)
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        stream = _Forgiving(original or nowhere, forgives)
        setattr(sys, name, stream)
        try:
            yield stream
        finally:
            setattr(sys, name, original)
            if stream.error is not None:
                with contextlib.suppress(OSError):
                    os.dup2(nowhere.fileno(), stream.fileno())  # or the flush at exit fails again
