"""The block solver: one working set at a time, with the others frozen."""

from __future__ import annotations

import itertools

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.engine.solvers import block_steps
from svmstruct.engine.solvers.interface import Goal
from svmstruct.engine.working_sets import WorkingSets

# Work is counted in sweeps over all stored rows.
_FEWEST_SWEEPS, _MOST_SWEEPS = 2.5, 50
# However little progress there is, the loop gets control back after this many, and can stop.
_LONGEST_SOLVE = 2000
# A stored non-zero costs a cache miss, where the oracle's arithmetic is vectorised.
_EFFORT_PER_NONZERO = 30
# Sweeps over a small problem are cheaper than the Python around an oracle pass.
_LEAST_EFFORT = 5e7
# Sets with less than this share of the mean gap are skipped, except in every few sweeps.
_SETTLED, _SWEEPS_PER_FULL_ONE = 0.1, 8

# After this many sweeps, a dual that has hardly closed a wide gap shows features of very different scales.
_PATIENT = 50


class BlockSolver:
    name = "block"
    steps_during_pass = True
    stalled = False

    def optimise(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        """Sweep the stored rows until the goal is met, or an oracle pass would be the better buy."""
        cost = _EFFORT_PER_NONZERO * sets.totals().nonzeros + 100 * sets.count + 30_000
        effort = max(float(np.clip(goal.oracle_effort, _FEWEST_SWEEPS * cost, _MOST_SWEEPS * cost)), _LEAST_EFFORT)
        budget = min(effort / goal.tightness**0.5 / cost, _LONGEST_SOLVE)
        # The dearer a row was to find, the longer it is kept.
        sets.patience = int(max(2 * budget, 3) if len(sets.sets) > 1 else 50 * budget)
        scratch, gaps, occupied = sets.scratch(), sets.sets["gap"], np.flatnonzero(sets.sets["count"])
        dual_before = sets.dual(w) if budget >= _PATIENT else None
        for sweep in itertools.count(1):
            if budget <= 0 or not len(occupied):
                break
            own = gaps[occupied]
            is_fresh = sweep > 1 and sweep % _SWEEPS_PER_FULL_ONE == 1
            if is_fresh and (own.max() if goal.worst_only else own.sum()) <= goal.gap:
                break
            chosen = occupied[own >= _SETTLED * own.mean()] if sweep % _SWEEPS_PER_FULL_ONE else occupied
            block_steps.sweep(sets.store, goal.random.permutation(chosen), w, sets.patience, scratch)
            budget -= max(len(chosen) / len(occupied), 0.2)
        self.stalled = False
        if dual_before is not None and budget <= 0 and not goal.worst_only:
            dual, left = sets.dual(w), gaps[occupied].sum()
            self.stalled = bool(left > max(dual / 10, 100 * (dual - dual_before)))
