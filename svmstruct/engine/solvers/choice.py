"""`--qp`: choosing between the solvers, from sizes and counts of work and never from the clock."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

from svmstruct.base.arrays import Array
from svmstruct.engine.solvers.block import BlockSolver
from svmstruct.engine.solvers.interface import Goal, Solver
from svmstruct.engine.solvers.interior import InteriorSolver
from svmstruct.engine.solvers.joint import JointSolver
from svmstruct.engine.working_sets import WorkingSets

log = logging.getLogger("svmstruct")
QUICK_EXAMPLES = 300
QUICK_ROWS = 1000
QUICK_NONZEROS = 50_000
QUICK_ITERATIONS = 5000
# The factor that OSQP computes can fill in to a dense triangle over the smaller of the rows and the columns.
OVERSIZED_SIDE = 2000
NARROW_SIDE = 1000
OVERSIZED_NONZEROS = 400_000
# The interior-point solver factors a matrix of weights × weights in every step.
FEW_WEIGHTS = 4000
# It takes over once the block solver has spent the effort of this many of its steps. The last is about a whole run of
# its own, so that a wrong choice costs at most as much again.
_STEPS_IF_STUCK, _STEPS_IF_FAR, _STEPS_IF_NEAR = 4, 20, 200


class ChosenSolver:
    """Runs one of the solvers. "auto" starts small problems with OSQP, and the others with the block solver.

    Where those crawl, as on features of very different scales, the interior-point solver takes over if there are few
    weights, and OSQP if there are few rows.
    """

    def __init__(self, choice: str, set_count: int, is_hard: bool) -> None:
        self._is_auto, self._is_hard = choice == "auto", is_hard
        self._joint, self._block, self._interior = JointSolver(), BlockSolver(), InteriorSolver()
        if self._is_auto:
            choice = "osqp" if set_count <= QUICK_EXAMPLES else "block"
        self.current = self._named(choice)
        self._has_warned = self._osqp_has_rescued = False

    def _named(self, name: str) -> Solver:
        solvers: list[Solver] = [self._joint, self._block, self._interior]
        return {solver.name: solver for solver in solvers}[name]

    def save(self) -> tuple[Any, ...]:
        joint = self._joint
        flags = bool(joint.struggled), bool(joint.failed), self._osqp_has_rescued
        return self.current.name, int(joint.iterations), *flags, float(self._block.effort_spent)

    def restore(self, saved: Sequence[Any]) -> None:
        name, iterations, struggled, failed, has_rescued, effort = saved
        self.current = self._named(name)
        self._joint.iterations = int(iterations)
        self._joint.struggled, self._joint.failed = bool(struggled), bool(failed)
        self._osqp_has_rescued = bool(has_rescued)
        self._block.effort_spent = float(effort)

    def optimise(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        if self._is_auto:
            self._optimise_automatically(sets, w, goal)
            return
        if self.current is self._joint and not self._has_warned and _is_oversized(sets, len(w)):
            self._has_warned = True
            log.warning(
                "%s rows with %s non-zeros are a lot for OSQP; --qp block, --qp auto or --one-slack is much faster",
                f"{sets.count:,}",
                f"{sets.totals().nonzeros:,}",
            )
        self.current.optimise(sets, w, goal)

    def _optimise_automatically(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        suits_interior = len(w) <= FEW_WEIGHTS and not self._is_hard
        if self.current is self._joint and self._has_outgrown_osqp(sets, len(w), goal):
            if self._joint.iterations:
                log.info("the problem has outgrown OSQP at %s rows; the block solver takes over", f"{sets.count:,}")
            self.current = self._block
        if self.current is self._interior and not suits_interior:  # a named Ψ has grown
            self.current = self._block
            sets.recompute_w(w)

        self.current.optimise(sets, w, goal)
        if self.current is not self._block or goal.must_stop():
            return
        if suits_interior and self._block_solver_crawls(sets, w, goal):
            log.info("the block solver is slow on these features; the interior-point solver takes over")
            self.current = self._interior
            self.current.optimise(sets, w, goal)
        elif not suits_interior and self._block.stalled and not self._osqp_has_rescued and _is_narrow(sets, len(w)):
            log.info("the block solver stalls, as on features of very different scales; OSQP takes over")
            self.current, self._osqp_has_rescued = self._joint, True
            self.current.optimise(sets, w, goal)

    def _has_outgrown_osqp(self, sets: WorkingSets, size: int, goal: Goal) -> bool:
        if self._osqp_has_rescued:
            return self._joint.failed or not _is_narrow(sets, size)
        if sets.count > QUICK_ROWS or self._joint.struggled or goal.tightness < 1e-3:
            return True
        # A single set goes to OSQP as its Gram matrix, however long the rows are.
        is_large = sets.totals().nonzeros > QUICK_NONZEROS or self._joint.iterations > QUICK_ITERATIONS
        return len(sets.sets) > 1 and is_large

    def _block_solver_crawls(self, sets: WorkingSets, w: Array, goal: Goal) -> bool:
        if goal.tightness < 1e-4:  # the loop is about to give up
            return True
        gap = sets.sets["gap"].sum()
        if gap <= goal.gap:
            return False
        dual = sets.dual(w)
        if gap > 50 * dual:
            steps = _STEPS_IF_STUCK
        elif gap > dual / 2:
            steps = _STEPS_IF_FAR
        else:
            steps = _STEPS_IF_NEAR
        return self._block.effort_spent > steps * self._interior.effort_per_step(sets, len(w))


def _is_narrow(sets: WorkingSets, size: int) -> bool:
    return min(sets.count, size) <= NARROW_SIDE and sets.totals().nonzeros <= OVERSIZED_NONZEROS


def _is_oversized(sets: WorkingSets, size: int) -> bool:
    return min(sets.count, size) > OVERSIZED_SIDE and sets.totals().nonzeros > OVERSIZED_NONZEROS
