"""`learn --plot`: the convergence, as a picture."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from svmstruct.base.errors import UsageError
from svmstruct.base.imports import import_extra
from svmstruct.io.files import atomic_write

_FORMATS = ("png", "svg", "pdf")
# The figures of each panel, by their label, and its scale.
_PANELS = [
    ({"primal": "primal", "dual": "dual", "objective": "objective"}, "linear"),
    ({"gap": "certified gap", "estimate": "estimated gap", "gradient_norm": "gradient norm"}, "log"),
]


class Plot:
    """Made before training, so that a wrong name or a missing library is found before the work."""

    def __init__(self, path: str) -> None:
        self._path, self._format = path, Path(path).suffix.lower()[1:]
        if self._format not in _FORMATS:
            raise UsageError(f"--plot: the file's extension must be one of {', '.join(_FORMATS)}")
        self._figure = import_extra("matplotlib.figure", "plots").Figure(figsize=(9, 3.5), layout="constrained")

    def write(self, history: Sequence[dict[str, Any]]) -> None:
        for axes, (labels, scale) in zip(self._figure.subplots(1, 2), _PANELS, strict=True):
            axes.set(xlabel="pass")
            for key, label in labels.items():
                if points := [(one["iteration"], one[key]) for one in history if (one.get(key) or 0) > 0]:
                    axes.plot(*zip(*points, strict=True), ".-", label=label)
                    axes.set(yscale=scale)
                    axes.legend()
        with atomic_write(self._path) as file:
            self._figure.savefig(file, format=self._format)
