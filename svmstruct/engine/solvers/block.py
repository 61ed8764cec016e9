"""The block solver: one working set at a time, with the others frozen."""

from __future__ import annotations

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.engine.solvers.interface import Goal
from svmstruct.engine.working_sets import WorkingSets

# Work is counted in sweeps over all stored rows.
_FEWEST_SWEEPS, _MOST_SWEEPS = 2.5, 50
# However little progress there is, the loop gets control back after this many, and can stop.
_LONGEST_SOLVE = 2000
# A stored non-zero costs a cache miss, where the oracle's arithmetic is vectorised.
_EFFORT_PER_NONZERO, _EFFORT_PER_ROW, _EFFORT_PER_SWEEP = 30, 100, 30_000
# Sweeps over a small problem are cheaper than the Python around an oracle pass.
_LEAST_EFFORT = 5e7
# Sets with less than this share of the mean gap are skipped, except in every few sweeps.
SETTLED, _SWEEPS_PER_FULL_ONE = 0.1, 8
# However few sets a sweep visits, it counts for this much.
_SMALLEST_SWEEP = 0.2
# After this many sweeps, a dual that has hardly closed a wide gap shows features of very different scales.
_SWEEPS_TO_SHOW_A_STALL = 50


class BlockSolver:
    name = "block"
    steps_during_pass = True
    keeps_own_w = False

    def __init__(self) -> None:
        self.stalled = False
        self.effort_spent = 0.0

    def optimise(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        """Sweep the stored rows until the goal is met, or an oracle pass would be the better buy."""
        per_sweep = _EFFORT_PER_NONZERO * sets.totals().nonzeros + _EFFORT_PER_ROW * sets.count + _EFFORT_PER_SWEEP
        budget = _affordable_sweeps(per_sweep, goal)
        # The dearer a row was to find, the longer it is kept.
        sets.patience = int(max(2 * budget, 3) if len(sets.sets) > 1 else 50 * budget)
        occupied = np.flatnonzero(sets.sets["count"])
        self.stalled = False
        if not len(occupied):
            return
        can_show_a_stall = budget >= _SWEEPS_TO_SHOW_A_STALL and not goal.worst_only
        dual_before = sets.dual(w) if can_show_a_stall else 0.0
        reached_goal = _sweep(sets, occupied, w, goal, budget)
        if not reached_goal:
            self.effort_spent += 2 * budget * per_sweep  # with the oracle pass, which costs about as much
        if can_show_a_stall and not reached_goal:
            dual, gap = sets.dual(w), sets.sets["gap"][occupied].sum()
            self.stalled = bool(gap > dual / 10 and gap > 100 * (dual - dual_before))


def _affordable_sweeps(per_sweep: float, goal: Goal) -> float:
    """About as many as cost one oracle pass, and more once progress has stalled."""
    effort = float(np.clip(goal.oracle_effort, _FEWEST_SWEEPS * per_sweep, _MOST_SWEEPS * per_sweep))
    effort = max(effort, _LEAST_EFFORT)
    return min(effort / goal.tightness**0.5 / per_sweep, _LONGEST_SOLVE)


def _sweep(sets: WorkingSets, occupied: Array, w: Array, goal: Goal, budget: float) -> bool:
    """Returns whether the goal was met before the budget ran out."""
    sweeps = 0
    gaps_are_fresh = False
    while budget > 0:
        gaps = sets.sets["gap"][occupied]
        if gaps_are_fresh and (gaps.max() if goal.worst_only else gaps.sum()) <= goal.gap:
            return True
        sweeps += 1
        is_full = sweeps % _SWEEPS_PER_FULL_ONE == 0
        chosen = occupied if is_full else occupied[gaps >= SETTLED * gaps.mean()]
        sets.sweep(goal.random.permutation(chosen), w, sets.patience)
        budget -= max(len(chosen) / len(occupied), _SMALLEST_SWEEP)
        gaps_are_fresh = is_full
        if goal.must_stop():
            break
    return False
