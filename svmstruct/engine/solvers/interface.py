"""What the cutting-plane loop asks of a QP solver."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.engine.working_sets import WorkingSets


class Goal(NamedTuple):
    """How well to solve: `gap` is the duality gap on the stored rows that is good enough.

    For the hard margin (`worst_only`) it is the largest breach of optimality. `oracle_effort` is the cost of the last
    oracle pass, in arithmetic operations. `tightness` starts at 1 and falls whenever progress stalls.
    """

    gap: float
    worst_only: bool
    oracle_effort: float
    tightness: float
    random: np.random.Generator


class Solver(Protocol):
    name: str
    steps_during_pass: bool

    def optimise(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        """Raise the dual over the stored rows, keeping α feasible and w = Σ α·a."""


class Unbounded(Exception):
    """The dual has no maximum, so no w satisfies the rows."""
