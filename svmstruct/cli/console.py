"""What commands print. Users' text is shown as text: no markup or escape code in it is interpreted."""

from __future__ import annotations

import contextlib
import gc
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TextIO

from svmstruct.base import interruption
from svmstruct.base.errors import Error, PluginError, UsageError, users_frames
from svmstruct.cli.streams import forgiving
from svmstruct.io.escaping import cell, printable

if TYPE_CHECKING:
    from svmstruct.base.scores import Evaluation, Table

log = logging.getLogger("svmstruct")
_json_output: ContextVar[TextIO | None] = ContextVar("json_output", default=None)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


@contextlib.contextmanager
def _as_command() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    handler, level, thresholds = _Notices(), log.level, gc.get_threshold()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # Reading makes millions of small objects and no cycles; looking for some at the usual rate is slow.
    gc.set_threshold(200_000, 50, 50)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        gc.set_threshold(*thresholds)


def guarded(command: Callable[[], int | None]) -> int:
    """Run a command with notices on standard error, and turn its errors into one message and an exit status.

    Once it has begun to train, a first signal only makes `learn` return early, and a failure of standard output is
    held back until the model is saved. A failure of standard error is ignored.
    """
    with (
        _as_command(),
        interruption.handled() as signals,
        forgiving("stderr", lambda: True),
        forgiving("stdout", lambda: signals.is_training) as output,
    ):
        try:
            status = command() or signals.status
            sys.stdout.flush()
            if output.error is not None and signals.is_training:
                raise output.error
            return status
        except Error as error:
            if isinstance(error, PluginError):
                _print_users_frames(error)
            return _fail(error, 2 if isinstance(error, UsageError) else 1)
        except ModuleNotFoundError as error:
            return _fail(f"{error.name} is not installed; the commands need svmstruct with all its dependencies", 1)
        except MemoryError:
            return _fail("out of memory", 1)
        except KeyboardInterrupt:
            return _fail("interrupted", signals.status or 130)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit complains again
            return 141
        except OSError as error:
            return _fail(f"{error.filename or 'output'}: {error.strerror or error}", 1)


def _fail(message: Any, status: int) -> int:
    print(printable(message), file=sys.stderr)
    return status


def _print_users_frames(error: PluginError) -> None:
    """Those from another process come as a note."""
    frames = "".join(getattr(error, "__notes__", ())) if error.__cause__ is None else users_frames(error.__cause__)
    print(printable(frames), end="", file=sys.stderr)


@contextlib.contextmanager
def only_json() -> Iterator[None]:
    """Keep standard output for `show_json`, and send whatever else is printed, as by plugins, to standard error."""
    token = _json_output.set(sys.stdout)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _json_output.reset(token)


def show_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, default=_as_plain), file=_json_output.get())


def _as_plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def show_figures(figures: Mapping[str, Any], file: TextIO | None = None) -> None:
    """A line for each figure that is a single value."""
    shown = {name: value for name, value in figures.items() if not isinstance(value, dict | list | None)}
    width = max(map(len, shown), default=0)
    for name, value in shown.items():
        print(f"{printable(name).replace('_', ' '):<{width}}  {cell(value)}", file=file)


def show_table(table: Table, file: TextIO | None = None) -> None:
    import rich.box
    import rich.console
    import rich.table
    import rich.text

    drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(table.header):
        numeric = any(isinstance(row[column], int | float) for row in table.rows)
        drawn.add_column(rich.text.Text(printable(heading)), justify="right" if numeric else "left")
    for row in table.rows:
        drawn.add_row(*(rich.text.Text(cell(value)) for value in row))
    print(f"\n{printable(table.title)}", file=file)
    # Wide enough never to cut a cell short.
    rich.console.Console(file=file or sys.stdout, width=10_000).print(drawn)


def show_evaluation(evaluation: Evaluation, as_json: bool, file: TextIO | None = None) -> None:
    if as_json:
        show_json({"examples": evaluation.examples, "metrics": evaluation.metrics})
        return
    show_figures({"examples": evaluation.examples} | (evaluation.metrics or {}), file)
    for table in evaluation.tables:
        show_table(table, file)
