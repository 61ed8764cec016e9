"""Progress on standard error: a bar on a terminal; in a log, a line per pass and a few within a long one."""

from __future__ import annotations

import contextlib
import logging
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from svmstruct.base import activity

if TYPE_CHECKING:
    from svmstruct.training.results import Progress

# How long a log may be silent, and a terminal may show the last pass, before they say what is going on.
_LOG_SECONDS, _TERMINAL_SECONDS = 10.0, 1.0
_LOOK_SECONDS = 0.2


def describe(progress: Progress) -> str:
    figures = {
        name: value
        for name, value in progress.figures.items()
        if value is not None and name not in ("target", "active_rows")
    }
    if figures.get("gap", 0) > figures.get("objective", math.inf):  # such a bound says nothing
        del figures["gap"]
    shown = [
        f"{_label(name)} {value:.6g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in figures.items()
    ]
    return "  ".join([f"pass {progress.iteration}", *shown, f"{progress.seconds:.1f} s"])


def _label(name: str) -> str:
    return "gap about" if name == "estimate" else name.replace("_", " ")


@contextlib.contextmanager
def _repeating(action: Callable[[], Any]) -> Iterator[None]:
    """Run the action several times a second in a thread, since the work may be in a call that takes minutes."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(_LOOK_SECONDS):
            action()

    thread = threading.Thread(target=repeat, name="svmstruct progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def showing_progress(quiet: bool) -> contextlib.AbstractContextManager[Callable[[Progress], Any] | None]:
    """Gives the callback for the passes. `quiet` also holds back notices, for the rest of the command."""
    activity.begin("starting")
    if quiet:
        logging.getLogger("svmstruct").setLevel(logging.WARNING)
        return contextlib.nullcontext()
    return _on_a_terminal() if sys.stderr.isatty() else _in_a_log()


@contextlib.contextmanager
def _in_a_log() -> Iterator[Callable[[Progress], Any]]:
    last_line = time.monotonic()

    def write(line: object) -> None:
        nonlocal last_line
        last_line = time.monotonic()
        sys.stderr.write(f"{line}\n")

    def break_silence() -> None:
        if time.monotonic() - last_line >= _LOG_SECONDS:
            write(activity.current)

    with _repeating(break_silence):
        yield lambda progress: write(describe(progress))


@contextlib.contextmanager
def _on_a_terminal() -> Iterator[Callable[[Progress], Any]]:
    import rich.console
    import rich.progress

    columns = (rich.progress.BarColumn(20), rich.progress.TextColumn("{task.description}", markup=False))
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        distances: list[float] = []
        last_pass, last_pass_at = "", -math.inf

        def show() -> None:
            is_long = time.monotonic() - last_pass_at >= _TERMINAL_SECONDS
            bar.update(task, description=f"{activity.current}  {last_pass}" if is_long else last_pass)

        def update(progress: Progress) -> None:
            nonlocal last_pass, last_pass_at
            last_pass, last_pass_at = describe(progress), time.monotonic()
            # The gap falls about geometrically, so its logarithm fills the bar evenly.
            gap = progress.figures.get("gap") or progress.figures.get("estimate")
            if gap and progress.figures.get("target"):
                distances.append(math.log(max(gap / progress.figures["target"], 1.0)))
                bar.update(task, total=max(distances) or 1, completed=max(distances) - distances[-1])
            show()

        with _repeating(show):
            yield update
