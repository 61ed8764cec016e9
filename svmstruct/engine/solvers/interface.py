"""What the cutting-plane loop asks of a QP solver."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.engine.working_sets import WorkingSets


class Goal(NamedTuple):
    """How well to solve: `gap` is the duality gap on the stored rows that is good enough.

    For the hard margin (`worst_only`) it is the largest breach of optimality. `oracle_effort` is the cost of the last
    oracle pass, in arithmetic operations. `tightness` starts at 1 and falls whenever progress stalls. A solver returns
    what it has once `must_stop()` is true, or if it cannot ask, after `seconds_left`.
    """

    gap: float
    worst_only: bool
    oracle_effort: float
    tightness: float
    random: np.random.Generator
    must_stop: Callable[[], bool]
    seconds_left: float


class Solver(Protocol):
    """One that `keeps_own_w` gives a w of its own choosing. With any other, w is Σ α·a."""

    name: str
    steps_during_pass: bool
    keeps_own_w: bool

    def optimise(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        """Raise the dual over the stored rows, keeping α feasible, and set w."""


class Unbounded(Exception):
    """The dual has no maximum, so no w satisfies the rows."""
