"""Bringing the SVM's state in the checkpoints of earlier releases to today's form."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.engine.row_store import SET
from svmstruct.training.context import Training

_SOLVER_FIELDS = 6


def upgrade_checkpoint(training: Training) -> None:
    """Change the state that the run resumes from, if there is one."""
    with training.resuming() as saved:
        if saved is None or "C" in saved:
            return
        saved["C"] = _default_c(saved["sets"], training)
        saved["loop"].setdefault("doubt", None)
        if len(saved["solver"]) < _SOLVER_FIELDS:  # the block solver's effort was not counted
            saved["solver"] = [*saved["solver"], 0.0]
        if saved["sets"].get("values") == "int16":  # small counts were kept so
            *others, values = saved["sets"]["arrays"]
            saved["sets"]["arrays"] = [*others, values.view(np.int16).astype(np.float64).view(np.uint8)]


def _default_c(saved_sets: dict[str, Any], training: Training) -> float:
    """It was not stored, but a working set has its example's share of it. A default has two digits."""
    sets, weights = saved_sets["arrays"][0].view(SET), training.example_weights
    if training.options.one_slack:
        cost, weight = float(sets[0]["limit"]), float(weights.sum())
    else:
        heaviest, weight = sets[weights.argmax()], float(weights.max())
        cost = 1 / float(heaviest["ridge"]) if heaviest["ridge"] > 0 else float(heaviest["limit"])
    return float(f"{cost * len(weights) / weight:.2g}")
