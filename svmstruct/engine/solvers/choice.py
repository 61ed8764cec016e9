"""`--qp`: choosing between the solvers, from sizes and iteration counts and never from the clock."""

from __future__ import annotations

import logging

from svmstruct.base.arrays import Array
from svmstruct.engine.solvers.block import BlockSolver
from svmstruct.engine.solvers.interface import Goal, Solver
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


class ChosenSolver:
    """Runs OSQP or the block solver. "auto" leaves OSQP once the problem outgrows it.

    It comes back only to rescue a narrow problem on which the block solver stalls, and stays while OSQP copes.
    """

    def __init__(self, choice: str, set_count: int) -> None:
        self._choice = choice
        self._joint, self._block = JointSolver(), BlockSolver()
        uses_osqp = choice == "osqp" or (choice == "auto" and set_count <= QUICK_EXAMPLES)
        self._current: Solver = self._joint if uses_osqp else self._block
        self._warned = self._rescuing = False

    @property
    def name(self) -> str:
        return self._current.name

    @property
    def steps_during_pass(self) -> bool:
        return self._current.steps_during_pass

    def save(self) -> tuple[str, int, bool, bool, bool]:
        return self.name, int(self._joint.iterations), bool(self._joint.struggled), self._joint.failed, self._rescuing

    def restore(self, saved: tuple[str, int, bool, bool, bool]) -> None:
        name, iterations, *flags = saved
        self._joint.iterations = int(iterations)
        self._joint.struggled, self._joint.failed, self._rescuing = map(bool, flags)
        self._current = self._joint if name == self._joint.name else self._block

    def optimise(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        if self._current is self._joint and self._choice == "auto" and self._outgrown(sets, len(w), goal):
            if self._joint.iterations:
                log.info("the problem has outgrown OSQP at %s rows; the block solver takes over", f"{sets.count:,}")
            self._current = self._block
        if self._choice == "osqp" and not self._warned and _oversized(sets, len(w)):
            self._warned = True
            log.warning(
                "%s rows with %s non-zeros are a lot for OSQP; --qp block, --qp auto or --one-slack is much faster",
                f"{sets.count:,}",
                f"{sets.totals().nonzeros:,}",
            )
        self._current.optimise(sets, w, goal)
        stalled = self._choice == "auto" and self._current is self._block and self._block.stalled
        if stalled and not self._rescuing and _is_narrow(sets, len(w)):
            log.info("the block solver stalls, as on features of very different scales; OSQP takes over")
            self._current, self._rescuing = self._joint, True
            self._current.optimise(sets, w, goal)

    def _outgrown(self, sets: WorkingSets, size: int, goal: Goal) -> bool:
        if self._rescuing:
            return self._joint.failed or not _is_narrow(sets, size)
        if sets.count > QUICK_ROWS or self._joint.struggled or goal.tightness < 1e-3:
            return True
        # A single set goes to OSQP as its Gram matrix, however long the rows are.
        is_large = sets.totals().nonzeros > QUICK_NONZEROS or self._joint.iterations > QUICK_ITERATIONS
        return len(sets.sets) > 1 and is_large


def _is_narrow(sets: WorkingSets, size: int) -> bool:
    return min(sets.count, size) <= NARROW_SIDE and sets.totals().nonzeros <= OVERSIZED_NONZEROS


def _oversized(sets: WorkingSets, size: int) -> bool:
    return min(sets.count, size) > OVERSIZED_SIDE and sets.totals().nonzeros > OVERSIZED_NONZEROS
