"""`learn --plot`: the convergence, as a picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from svmstruct.base.errors import UsageError
from svmstruct.base.imports import import_extra
from svmstruct.io.files import atomic_write

_FORMATS = ("png", "svg", "pdf")


class Plot:
    """Made before training, so that a wrong name or a missing library is found before the work."""

    def __init__(self, path: str) -> None:
        self._path, self._format = path, Path(path).suffix.lower()[1:]
        if self._format not in _FORMATS:
            raise UsageError(f"--plot: the file's extension must be one of {', '.join(_FORMATS)}")
        self._figure = import_extra("matplotlib.figure", "plots").Figure(layout="constrained")

    def write(self, history: Sequence[dict[str, Any]]) -> None:
        panels = [(curves, scale) for curves, scale in _panels(history) if any(curves.values())] or [({}, "linear")]
        self._figure.set_size_inches(4.5 * len(panels), 3.5)
        for axes, (curves, scale) in zip(self._figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            axes.set(xlabel="pass", yscale=scale)
            axes.xaxis.get_major_locator().set_params(integer=True)
            for label, points in curves.items():
                if points:
                    axes.plot(*zip(*points, strict=True), "o" if label.startswith("proven") else ".-", label=label)
                    axes.legend()
        with atomic_write(self._path) as file:
            self._figure.savefig(file, format=self._format)


def _objective(record: dict[str, Any]) -> float | None:
    """A pass that does not measure the objective gives an estimate of it, so that the curve has no holes."""
    measured = record.get("objective") if record.get("primal") is None else record["primal"]
    if measured is None and None not in (record.get("dual"), record.get("estimate")):
        return float(record["dual"] + record["estimate"])
    return measured


def _panels(history: Sequence[dict[str, Any]]) -> list[tuple[dict[str, list[tuple[int, float]]], str]]:
    """The curves of each panel, by their label, and its scale."""
    records: list[dict[str, Any]] = [one | {"objective": _objective(one)} for one in history]

    def curve(*keys: str, above: float = -math.inf) -> list[tuple[int, float]]:
        """Each iteration with its value for the first of the keys that it has, where that can be drawn."""
        points = []
        for record in records:
            values = [record[key] for key in keys if record.get(key) is not None]
            if values and above < values[0] < math.inf:
                points.append((record["iteration"], values[0]))
        return points

    gaps = {"gap, estimated or proven": curve("gap", "estimate", above=0), "proven gap": curve("gap", above=0)}
    scores = sorted({key for one in history for key in one if key.startswith("development_")})
    return [
        ({"objective": curve("objective"), "lower bound": curve("dual", above=0)}, "linear"),
        (gaps | {"gradient norm": curve("gradient_norm", above=0)}, "log"),
        ({key.replace("_", " "): curve(key) for key in scores}, "linear"),
    ]
