"""The errors that reach users. Each carries one complete message."""

import contextlib
import os
import traceback
from collections.abc import Iterator
from typing import Any

PathLike = str | os.PathLike[str]
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Error(Exception):
    """Base of every error that svmstruct raises on purpose."""


class UsageError(Error, ValueError):
    """Options that are unknown, out of range or at odds with each other."""


class InputError(Error, ValueError):
    """Bad data or a bad model file, reported as `FILE:LINE: cause`."""

    def __init__(self, cause: str, path: PathLike | None = None, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = None if path is None else os.fspath(path)
        self.line = line

    def __str__(self) -> str:
        if self.path is None:
            return self.cause
        name = "<stdin>" if self.path == "-" else self.path
        return f"{name}: {self.cause}" if self.line is None else f"{name}:{self.line}: {self.cause}"


class PluginError(Error):
    """A plugin that cannot be loaded, lacks a hook, raises, or breaks a hook's contract."""


class TrainingError(Error):
    """Training cannot give a model, as when a hard margin meets data that cannot be separated."""


class CutShort(Exception):
    """Raised to a learner in the middle of a search, when training is overdue or its workers are lost.

    The learner returns the best that it has. `reason` completes "training was ended by …".
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def users_frames(error: BaseException) -> str:
    """The traceback, without what lies in svmstruct."""
    frames = traceback.extract_tb(error.__traceback__)
    return "".join(traceback.format_list([one for one in frames if not one.filename.startswith((_PACKAGE, "<frozen"))]))


def path_of(data: Any) -> str | None:
    return os.fspath(data) if isinstance(data, str | os.PathLike) else None


@contextlib.contextmanager
def blaming(data: Any) -> Iterator[None]:
    """Name the data's file in any InputError that has none."""
    try:
        yield
    except InputError as error:
        error.path = error.path or path_of(data)
        raise
