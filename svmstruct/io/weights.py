"""The weights of examples, as a file or a list gives them."""

import contextlib
import math
import os
import re
from typing import Any

from svmstruct.base.errors import InputError
from svmstruct.io.text import read_lines


def read_weights(path: str | os.PathLike[str]) -> list[tuple[int, float]]:
    """Each weight of a file, after the number of its line. Comments after `#` and blank lines are passed over."""
    entries = [(line, text) for line, raw in read_lines(path) if (text := raw.partition("#")[0].strip())]
    return [(line, as_weight(text, os.fspath(path), line)) for line, text in entries]


def as_weight(entry: Any, path: str | None, line: int) -> float:
    if isinstance(entry, str) and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", entry):  # which may be thousands
        entry = entry.replace(",", ".")
    with contextlib.suppress(TypeError, ValueError):
        if 0 <= float(entry) < math.inf:
            return float(entry)
    raise InputError(f"a weight must be a finite number ≥ 0, not {entry!r:.40}", path, line)
