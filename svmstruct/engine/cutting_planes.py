"""The cutting-plane loop, which alternates oracle passes with QP solves and stops on a certificate."""

from __future__ import annotations

import logging
import math
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array, SparseRows
from svmstruct.base.errors import CutShort, UsageError
from svmstruct.engine import hard_margin
from svmstruct.engine.certificate import Certificate
from svmstruct.engine.constraints import InitialConstraints
from svmstruct.engine.early_stopping import BestPass
from svmstruct.engine.formulation import Formulation
from svmstruct.engine.loop_state import LoopState
from svmstruct.engine.problem import Problem
from svmstruct.engine.separation import OneSlackSeparator, Pass, Separator
from svmstruct.engine.solvers.choice import ChosenSolver
from svmstruct.engine.solvers.interface import Goal, Unbounded
from svmstruct.engine.working_sets import WorkingSets
from svmstruct.io.archive import unpack_weights
from svmstruct.training.context import Training
from svmstruct.training.development import EARLY_STOPPING
from svmstruct.training.results import Fit, WorkingSet

log = logging.getLogger("svmstruct")
_TIGHTEST = 1e-6
_LAST_SOLVE_SECONDS = 0.5
# The estimate of the gap is not expected to fall below this share of itself in one pass.
_FASTEST_SHRINKING = 0.3
_FEW_SETS, _PASSES_BEFORE_STEADYING, _STEP_FROM_BEST = 10, 5, 0.1
_STALLED = "a lack of progress (standardise the features, lower C, or allow a larger gap)"


class WarmStartRows(NamedTuple):
    """The working sets that a run leaves, from which a run with another C can start if its rows mean the same."""

    sets: WorkingSets
    formulation: Formulation
    one_slack: bool
    corrections: SparseRows | None = None


class CuttingPlanes:
    """Trains a structural SVM. docs/mathematics.md describes the method."""

    _closed_gap_is_final = True

    def __init__(self, training: Training) -> None:
        self._training, self._options = training, training.options
        self._problem = Problem.of(training)
        self._set_up()
        self._start()
        self._began = clock.now()

    def _set_up(self) -> None:
        training = self._training
        self._separator = self._new_separator(OneSlackSeparator if self._options.one_slack else Separator)
        self._constraints = InitialConstraints(training, self._problem, self._sets)
        self._solver = ChosenSolver(self._options.qp, self._sets.set_count, self._problem.is_hard)
        self._state = LoopState(np.zeros(training.size), exact=not training.inexact)
        self._certificate = Certificate(self._problem, self._state)
        development = training.development()
        if development is not None and self._problem.is_hard:
            raise UsageError("--hard-margin has no result before its last pass, so it does not go with --dev")
        self._best_pass = None if development is None else BestPass(development)

    def _new_separator(self, kind: type[Separator]) -> Separator:
        return kind(self._training, self._problem)

    def run(self) -> Fit:
        try:
            found, stopped_by = self._cut_planes()
            self._report(found)
            if self._state.best_w is None and stopped_by is not None and self._training.stop_reason() is not None:
                return self._finish_unmeasured(stopped_by)  # an interruption does not show that no w is feasible
            if self._goes_back_to_best_pass():
                stopped_by = stopped_by or EARLY_STOPPING
            return self._best_measured_fit(stopped_by)
        except CutShort as cut:
            return self._finish_unmeasured(cut.reason)

    def _cut_planes(self) -> tuple[Pass, str | None]:
        """Search, add rows, solve the QP and test the gap, pass after pass.

        Returns the last pass, and what stopped training unless it has converged.
        """
        while True:
            limit = self._begin_pass()
            if limit is not None:
                return self._stop_early(limit)

            if self._w_swings():
                found = self._search_near_best_w()
            elif self._is_time_to_measure():
                found = self._search_at_fixed_w()
            else:
                found = self._search_while_w_moves()
            if self._gap_is_closed(found):
                return found, None

            if found.measured and not found.added:
                self._state.tightness /= 10
                if self._state.tightness < _TIGHTEST:
                    return found, _STALLED

            self._solve_qp(found.added, found.effort)
            if self._dual_has_closed_the_gap(found):
                return found, None
            self._report(found)

    @property
    def _sets(self) -> WorkingSets:
        return self._separator.sets

    # Starting

    def _start(self) -> None:
        """From a checkpoint, from an earlier run, or from nothing."""
        with self._training.resuming() as saved:
            if saved is not None:
                self._restore(saved)
                return
        previous = self._training.previous
        if previous is None:
            self._start_afresh()
        elif not isinstance(previous.carry, WarmStartRows):
            self._start_from_weights(previous.w)
        else:
            self._start_from_rows(previous.carry)

    def _start_afresh(self) -> None:
        """w = 0 and empty working sets need no preparing."""

    def _saved(self) -> dict[str, Any]:
        return {
            "C": self._problem.c,
            "loop": self._state.save(),
            "sets": self._sets.save(),
            "solver": self._solver.save(),
            "calls": self._separator.calls,
            "best_pass": self._best_pass and self._best_pass.save(),
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        self._state.restore(saved["loop"], self._training.size, len(self._problem.costs))
        self._sets.restore(saved["sets"], self._training.size)
        self._solver.restore(saved["solver"])
        self._separator.calls = int(saved["calls"])
        if self._best_pass is not None:
            self._best_pass.since = self._state.iteration
            if saved.get("best_pass"):
                self._best_pass.restore(saved["best_pass"], self._training.size)

    def _start_from_weights(self, w: Array) -> None:
        """A w alone has no α. But it is a candidate result, and the rows that it violates are likely to count."""
        state = self._state
        state.w = self._separator.measure(self._training.pad(w), threshold=0.0).w
        state.estimate = self._sets.gap()
        self._note_primal()
        state.w = np.zeros(len(state.w))
        self._solve_qp(self._sets.added, math.inf)

    def _start_from_rows(self, earlier: WarmStartRows) -> None:
        same_rows = earlier.formulation == self._problem.formulation and earlier.one_slack == self._options.one_slack
        if same_rows and not self._sets.count:
            earlier.sets.sets[["limit", "ridge"]] = self._sets.sets[["limit", "ridge"]]
            self._separator.sets = earlier.sets
            self._state.dual = self._sets.recompute_w(self._state.w)

    # One pass

    def _begin_pass(self) -> str | None:
        """Returns the limit that makes this pass the last, if there is one."""
        limit = self._training.stop_reason(self._state.iteration + 1, self._default_pass_limit())
        if limit is None and self._best_pass is not None:
            limit = self._best_pass.stop_reason(self._state.iteration)
        if self._state.iteration > 0:
            self._training.checkpoint(self._saved, now=limit is not None)
        self._state.iteration += 1
        return limit

    def _default_pass_limit(self) -> int:
        if self._options.one_slack:
            return 10_000
        return 200 if self._training.inexact else 1000

    def _w_may_move(self) -> bool:
        is_one_batch = self._options.one_slack or self._training.shards is not None
        return self._solver.current.steps_during_pass and not is_one_batch

    def _is_time_to_measure(self) -> bool:
        return self._state.measure_next or not self._w_may_move()

    def _search_at_fixed_w(self) -> Pass:
        """Add each example's most violated row. With w held still, the slacks found give its true primal."""
        state = self._state
        self._constraints.project(state.w)
        self._recompute_dual()
        found = self._separator.measure(state.w, self._certificate.threshold(self._sets))
        state.w = found.w
        if found.beaten is not None:
            self._certificate.note_beaten_oracle(found.beaten)
        self._note_primal()
        self._estimate_gap(found)
        return found

    def _w_swings(self) -> bool:
        """With few working sets the QP knows little, and its w jumps far beyond the optimum from pass to pass."""
        state = self._state
        has_best_w = state.exact and state.doubt is None and state.best_w is not None and not self._problem.is_hard
        return has_best_w and self._sets.set_count <= _FEW_SETS and state.iteration > _PASSES_BEFORE_STEADYING

    def _search_near_best_w(self) -> Pass:
        """Search a little way from the best w towards the QP's, where rows say more of the optimum (Franc and
        Sonnenburg 2008). If there is no new row there, search at the QP's w."""
        state = self._state
        assert state.best_w is not None
        self._constraints.project(state.w)
        self._recompute_dual()
        of_qp, best = state.w, self._training.pad(unpack_weights(state.best_w))
        found = self._separator.measure(
            best + _STEP_FROM_BEST * (of_qp - best), self._certificate.threshold(self._sets)
        )
        state.w = found.w
        self._note_primal()
        state.w, state.estimate = self._training.pad(of_qp), self._certificate.gap
        self._sets.sets["gap"] = math.inf  # they were measured at another w
        return found if found.added and found.beaten is None else self._search_at_fixed_w()

    def _search_while_w_moves(self) -> Pass:
        """Add each example's most violated row and solve its set at once, which is quicker but proves nothing."""
        state = self._state
        random = self._training.random(2 * state.iteration)
        found = self._separator.improve(state.w, self._certificate.threshold(self._sets), random)
        state.w = found.w
        self._estimate_gap(found)
        return found

    def _note_primal(self) -> None:
        self._certificate.note_primal(self._separator.slacks, self._separator.doubts, self._constraints)

    def _estimate_gap(self, found: Pass) -> None:
        """Plan to measure in the next pass if the gap is likely to be closed by then."""
        state = self._state
        previous = state.estimate
        state.estimate = self._sets.gap(worst_only=self._problem.is_hard)
        shrinking = min(state.estimate / previous, 1.0) if 0 < previous < math.inf else 1.0
        expected = state.estimate * max(shrinking, _FASTEST_SHRINKING)
        has_few_rows = self._certificate.has_few_rows(found, self._sets)
        state.measure_next = has_few_rows or (state.exact and expected <= self._certificate.target())

    def _solve_qp(self, added: int, oracle_effort: float) -> None:
        state = self._state
        gap = self._certificate.target() * state.tightness / 4
        if added:  # more rows will follow, so a rough solution will do
            gap = max(gap, state.estimate / 10)
        random = self._training.random(2 * state.iteration + 1)
        goal = Goal(
            gap,
            self._problem.is_hard,
            oracle_effort,
            state.tightness,
            random,
            self._training.must_cut_pass,
            self._seconds_left(),
        )
        self._optimise(goal)

    def _optimise(self, goal: Goal) -> None:
        state = self._state
        try:
            self._solver.optimise(self._sets, state.w, goal)
        except Unbounded:
            raise self._problem.infeasible("the constraints contradict each other, or nearly so") from None
        totals = self._sets.totals()
        if self._solver.current.keeps_own_w:
            self._recompute_dual()
        else:
            state.dual = totals.dual(state.w)
        self._sets.tidy(totals.entries)
        if self._problem.is_hard and state.best_w is None:
            hard_margin.check_separable(self._sets, state.w)

    def _seconds_left(self) -> float:
        return self._training._deadline.seconds_left + _LAST_SOLVE_SECONDS

    def _recompute_dual(self) -> None:
        """From α alone, free of the rounding that steps pile up in w."""
        state = self._state
        if self._solver.current.keeps_own_w:  # it starts afresh each time, so an earlier α may have been better
            state.dual = max(state.dual, self._sets.recompute_w(np.empty(len(state.w))))
        else:
            state.dual = self._sets.recompute_w(state.w)

    def _gap_is_closed(self, found: Pass) -> bool:
        return found.measured and self._certificate.is_met(found, self._sets, self._separator.slacks)

    def _dual_has_closed_the_gap(self, found: Pass) -> bool:
        """Whether the dual has risen enough to certify the w just measured, which saves measuring another."""
        if self._problem.is_hard or not self._state.exact or not self._gap_is_closed(found):
            return False
        self._recompute_dual()
        return self._gap_is_closed(found)

    def _report(self, found: Pass) -> None:
        state = self._state
        gap_is_known = found.measured and state.exact and state.best_w is not None
        development = {}
        if self._best_pass is not None and self._constraints.penalty(state.w) < math.inf:
            self._best_pass.offer(state.w, state.iteration)
            development = self._best_pass.development.figures
        self._training.report(
            state.iteration,
            state.w,
            lambda i: self._sets.view(i, state.w),
            dual=state.dual,
            primal=state.primal if gap_is_known else None,
            gap=self._certificate.gap if gap_is_known else None,
            estimate=None if gap_is_known else state.estimate,
            target=self._certificate.target(),
            rows=self._sets.count,
            active_rows=self._sets.totals().active,
            **development,
        )

    # Ending

    def _stop_early(self, limit: str) -> tuple[Pass, str | None]:
        """The last pass is spent on measuring, so that even a stopped run knows its gap if there is time for that."""
        if self._state.iteration == 1:  # nothing has been learnt yet
            found = self._search_while_w_moves() if self._w_may_move() else self._search_at_fixed_w()
            self._solve_qp(found.added, found.effort)
            self._state.iteration += 1
        if not self._has_measured_weights():  # w = 0 may have the lower objective, but it predicts nothing
            self._state.primal = math.inf
        found = self._search_at_fixed_w()
        return found, None if self._gap_is_closed(found) and self._closed_gap_is_final else limit

    def _goes_back_to_best_pass(self) -> bool:
        """If an earlier w scored better on the development data than the result does, measure it as the result."""
        state, best, pad = self._state, self._best_pass, self._training.pad
        if best is None or state.best_w is None or best.offer(pad(unpack_weights(state.best_w)), state.iteration):
            return False
        assert best.w is not None
        state.w, state.primal = self._separator.measure(pad(unpack_weights(best.w)), math.inf).w, math.inf
        self._note_primal()
        return True

    def _finish_unmeasured(self, stopped_by: str) -> Fit:
        """End in the middle of a pass, with no time or no workers left to search."""
        state = self._state
        if self._best_pass is not None and self._best_pass.w is not None:
            figures = {"converged": False, "certified": False, "stopped_by": stopped_by} | self._work_figures()
            return Fit(unpack_weights(self._best_pass.w), figures)
        has_measured_weights = self._has_measured_weights()
        state.w = self._training.pad(state.w)
        if has_measured_weights and self._closed_gap_is_final and self._dual_has_closed_the_gap(Pass(state.w, True)):
            return self._best_measured_fit(None)
        if has_measured_weights and self._best_is_recent():
            return self._best_measured_fit(stopped_by)
        self._recompute_dual()
        if self._sets.count and not state.w.any():  # the rows of the first pass have not been used yet
            self._solve_qp(self._sets.added, oracle_effort=0.0)
        self._constraints.project(state.w)
        self._recompute_dual()
        figures = {"converged": False, "certified": False, "stopped_by": stopped_by, "dual": state.dual}
        return Fit(state.w, figures | self._work_figures(), self._working_sets())

    def _has_measured_weights(self) -> bool:
        return self._state.best_w is not None and len(self._state.best_w["values"]) > 0

    def _best_is_recent(self) -> bool:
        """Whether every pass was measured, or the best measured w is as near the optimum as the last seems to be."""
        return not self._w_may_move() or self._certificate.gap <= self._state.estimate

    def _best_measured_fit(self, stopped_by: str | None) -> Fit:
        state, training = self._state, self._training
        if state.best_w is None:
            reason = f"no w that meets the constraints was found before {stopped_by} ended the search"
            raise self._problem.infeasible(reason)
        figures = {"converged": stopped_by is None, "stopped_by": stopped_by} | self._work_figures()
        working_sets = self._working_sets()
        w = training.pad(unpack_weights(state.best_w, into=state.w))
        figures |= self._certificate.figures(training.example_weights, self._training_loss(w), stopped_by is None)
        return Fit(w, figures, working_sets, self._rows_to_carry())

    def _rows_to_carry(self) -> Any:
        return WarmStartRows(self._sets, self._problem.formulation, self._options.one_slack)

    def _training_loss(self, w: Array) -> float | None:
        try:
            return self._training.mean_loss(w)
        except CutShort:
            return None

    def _working_sets(self) -> list[WorkingSet] | None:
        if not self._options.keep_working_sets:
            return None
        return self._sets.views(self._state.w)

    def _work_figures(self) -> dict[str, Any]:
        seconds = clock.now() - self._began
        oracle_share = min(self._separator.seconds / seconds, 1.0) if seconds > 0 else 0.0
        return {
            "iterations": self._state.iteration,
            "constraints": self._sets.added,
            "oracle_calls": self._separator.calls,
            "qp": self._solver.current.name,
            "seconds": self._training.seconds,
            "formulation": self._problem.formulation.name,
            "C": None if self._problem.is_hard else self._problem.c,
            "rows": self._sets.count,
            "active_rows": self._sets.totals().active,
            "longest_row": self._sets.longest_row(),
            "oracle_share": oracle_share,
            "qp_share": 1 - oracle_share,
            **({} if self._best_pass is None else self._best_pass.figures),
        }
