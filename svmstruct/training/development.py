"""Early stopping: scoring each pass's w on development data."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from svmstruct.base.arrays import Array

EARLY_STOPPING = "early stopping on the development data"


class Development:
    """`figures` has the last score by its name, and `rank` is lower the better that is."""

    def __init__(self, score: Callable[[Array], tuple[str, float]], patience: int) -> None:
        self._score, self._patience = score, patience
        self.figures: dict[str, Any] = {}
        self.rank = math.inf

    def measure(self, w: Array) -> None:
        name, score = self._score(w)
        self.figures, self.rank = {f"development_{name}": score}, score if name == "loss" else -score

    def stop_reason(self, passes_since_best: int) -> str | None:
        return EARLY_STOPPING if passes_since_best >= self._patience else None
