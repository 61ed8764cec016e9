"""Data that is several files."""

from __future__ import annotations

import glob
import os
from typing import Any


def files_of(data: Any) -> list[str] | None:
    """The paths that `data` names, or None. A name that no file has may be a pattern, whose files come sorted."""
    if isinstance(data, list | tuple) and data and all(isinstance(one, str | os.PathLike) for one in data):
        return [path for one in data for path in files_of(one) or ()]
    if not isinstance(data, str | os.PathLike):
        return None
    path = os.fspath(data)
    is_pattern = glob.escape(path) != path and not os.path.lexists(path)
    matches = sorted(glob.glob(path, recursive=True)) if is_pattern else []
    # `**` also gives the folders that the files lie in.
    return [match for match in matches if os.path.isfile(match)] or matches or [path]
