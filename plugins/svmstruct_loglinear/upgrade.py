"""Bringing the CRF's state in the checkpoints of earlier releases to today's form."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmstruct import Options, Training
from svmstruct.blocks import began_before

_STOCHASTIC_FIELDS = 5


def upgrade_checkpoint(training: Training) -> None:
    """Change the state that the run resumes from, if there is one."""
    with training.resuming() as saved:
        if saved is None:
            return
        if "optimizer" not in saved:
            optimizer = _optimizer(saved["optimiser"], training.options.optimizer)
            saved.update(optimizer=optimizer, passes=len(saved["values"]), lower_bound=-math.inf)
        optimizer, state = saved["optimizer"], saved.get("optimiser")
        if optimizer == "lbfgs":  # few weights had the short memory too, which a few passes make up for
            state.setdefault("pairs", [])
        elif optimizer == "batch" and isinstance(state, float):  # just the rate
            saved["optimiser"] = [state, 0, saved["w"]]
        elif optimizer in ("sgd", "minibatch") and len(state) < _STOCHASTIC_FIELDS:  # the rate never retreated
            saved["optimiser"] = [*state, 0]


def began_with_plain_steps(options: Options) -> bool:
    """Gradient ascent did not scale its steps, and its saved state is in the units of such steps."""
    return began_before(options, "0.2")


def _optimizer(state: Any, asked: str) -> str:
    """It was not named, but each kind left a state of its own type."""
    if isinstance(state, dict):
        return "lbfgs"
    if isinstance(state, float):
        return "batch"
    return "minibatch" if asked == "minibatch" else "sgd"


def upgrade_default_l2(training: Training) -> None:
    """It was not stored, but it is what the objective has beyond the likelihood. This takes a pass over the data."""
    with training.resuming() as saved:
        if saved is None or "l2" in saved:
            return
        w, value = np.array(saved["best"][1], np.float64).reshape(training.size), float(saved["best"][2])
    penalty, squared_norm = value - training.likelihood.total(w)[0], float((w * w).sum())
    is_recoverable = 0 < penalty < math.inf and squared_norm > 0
    saved["l2"] = float(f"{2 * penalty / squared_norm:.2g}") if is_recoverable else None  # a default has two digits
