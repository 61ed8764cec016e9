"""Timing whole commands and stretches of code, each in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# Some machines pin BLAS to a slow code path, or deny a checkout the bytecode that an installed package has.
_HANDICAPS = ("OPENBLAS_CORETYPE", "PYTHONDONTWRITEBYTECODE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in _HANDICAPS}


@dataclass
class Timing:
    """`seconds` and `megabytes` (peak resident memory), with whatever JSON the process printed."""

    seconds: float
    megabytes: float
    result: dict[str, Any] = field(default_factory=dict)


def command(*arguments: object, environment: dict[str, str] | None = None, cores: int | None = None) -> Timing:
    def confine() -> None:
        if cores and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, arguments)), stdout=out, stderr=err, env=ENVIRONMENT | (environment or {}), preexec_fn=confine
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        out.seek(0), err.seek(0)
        if status:
            raise RuntimeError(f"{arguments} failed:\n{err.read().decode()[-2000:]}")
        last = (out.read().decode().splitlines() or [""])[-1]
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Timing(seconds, megabytes, json.loads(last) if last.startswith("{") else {})


def svmstruct(*arguments: object, environment: dict[str, str] | None = None) -> Timing:
    """A whole command, from the start of Python to its exit."""
    return command(sys.executable, "-m", "svmstruct", *arguments, environment=environment)


def inner(module: str, function: str, *arguments: object) -> Timing:
    """Call a function of a benchmark module that times itself and returns {"seconds": ...}."""
    call = f"{module}.{function}(*{list(map(str, arguments))})"
    timing = command(
        sys.executable,
        "-c",
        f"import sys, json; sys.path.insert(0, {str(HERE)!r}); import {module}; print(json.dumps({call}))",
    )
    timing.seconds = timing.result["seconds"]
    return timing


def table(header: str, rows: Sequence[Sequence[object]]) -> str:
    """In Markdown. The header's cells are parted by semicolons."""
    lines = [header.split(";"), ["---"] * len(rows[0]), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
