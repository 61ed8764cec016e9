"""Training progress on standard error: a bar on a terminal, a line per pass in a pipe."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svmstruct.training.results import Progress


def describe(progress: Progress) -> str:
    figures = {
        name: value
        for name, value in progress.figures.items()
        if value is not None and name not in ("target", "active_rows")
    }
    shown = [
        f"{_label(name)} {value:.6g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in figures.items()
    ]
    return "  ".join([f"pass {progress.iteration}", *shown, f"{progress.seconds:.1f} s"])


def _label(name: str) -> str:
    return "gap about" if name == "estimate" else name.replace("_", " ")


@contextlib.contextmanager
def showing_progress() -> Iterator[Callable[[Progress], Any]]:
    if not sys.stderr.isatty():
        yield lambda progress: print(describe(progress), file=sys.stderr)
        return

    import rich.console
    import rich.progress

    columns = (rich.progress.BarColumn(20), rich.progress.TextColumn("{task.description}", markup=False))
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("preparing", total=None)
        distances: list[float] = []

        def update(progress: Progress) -> None:
            # The gap falls about geometrically, so its logarithm fills the bar evenly.
            gap = progress.figures.get("gap") or progress.figures.get("estimate")
            if gap and progress.figures.get("target"):
                distances.append(math.log(max(gap / progress.figures["target"], 1.0)))
                bar.update(task, total=max(distances) or 1, completed=max(distances) - distances[-1])
            bar.update(task, description=describe(progress))

        yield update
