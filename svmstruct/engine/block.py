"""The block solver: one working set at a time, with the others frozen."""

from __future__ import annotations

import numpy as np

from svmstruct.batch import Array
from svmstruct.engine import block_kernels
from svmstruct.engine.solver import Goal
from svmstruct.engine.working_sets import WorkingSets

_MOST_SWEEPS = 50
# A stored non-zero costs a cache miss, where the oracle's arithmetic is vectorised.
_EFFORT_PER_NONZERO = 10
# Sweeps over a small problem are cheaper than the Python around an oracle pass.
_LEAST_EFFORT = 3e7


class BlockSolver:
    name = "block"
    steps_during_pass = True

    def optimise(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        """Sweep the stored rows until the goal is met, or an oracle pass would be the better buy."""
        cost = _EFFORT_PER_NONZERO * sets.nonzeros() + 100 * sets.count + 30_000
        budget = min(max(goal.oracle_effort, 3 * cost), _MOST_SWEEPS * cost)
        sweeps = int(max(budget, _LEAST_EFFORT) / goal.tightness**0.5 / cost)
        patience = max(2 * sweeps, 10 if len(sets.sets) > 1 else 50 * sweeps)
        scratch, gaps = sets.scratch(), sets.sets["gap"]
        occupied = np.flatnonzero(sets.sets["count"])
        for _ in range(sweeps):
            block_kernels.sweep(sets.store, goal.random.permutation(occupied), w, patience, scratch)
            left = gaps[occupied]
            if (left.max(initial=0) if goal.worst_only else left.sum()) <= goal.gap:
                break
