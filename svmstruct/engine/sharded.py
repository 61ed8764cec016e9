"""The cutting-plane loop with its working sets in shards. There, w is not Σ α·a, but the merge of the shards' steps."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array
from svmstruct.base.errors import CutShort
from svmstruct.engine.cutting_planes import CuttingPlanes, WarmStartRows
from svmstruct.engine.problem import Problem
from svmstruct.engine.separation import Pass, Separator
from svmstruct.engine.shard_steps import SetFigures, ShardSteps, Sweep
from svmstruct.engine.solvers.block import SETTLED
from svmstruct.engine.solvers.choice import ChosenSolver
from svmstruct.engine.solvers.interface import Goal
from svmstruct.engine.working_sets import Totals, WorkingSets
from svmstruct.training.context import Training
from svmstruct.training.results import Fit, WorkingSet
from svmstruct.training.shards import Shards, Standing

# All shards wait for each merge, so a sweep costs far more than its arithmetic. This is in the oracle's unit of effort.
_EFFORT_PER_MERGE_AND_SHARD = 1e7
# Between two passes. There are more once progress has stalled.
_FEWEST_SWEEPS, _MOST_SWEEPS, _LONGEST_SOLVE = 4, 16, 2000


class ShardedSets(WorkingSets):
    """Holds no row, and answers from the `figures` that the shards last gave."""

    def __init__(self, shards: Shards) -> None:
        super().__init__(np.empty(0), np.empty(0))
        self._shards = shards
        self.figures = SetFigures(Totals(0, 0, 0, 0.0, 0.0), 0, 0, 0.0, 0.0, 0, 0, 0.0)
        self._squared_norm = self._squared_distance = self._longest_row = 0.0

    def note(self, standing: Standing) -> None:
        self.figures = SetFigures.of_all(standing.figures)
        self._squared_norm, self._squared_distance = standing.squared_norm, standing.squared_distance

    def totals(self) -> Totals:
        return self.figures.totals

    @property
    def set_count(self) -> int:
        return sum(map(len, self._shards.members))

    @property
    def count(self) -> int:
        return self.figures.rows

    @property
    def added(self) -> int:
        return self.figures.ever_added

    def gap(self, worst_only: bool = False) -> float:
        return self.figures.gap + self._squared_distance / 2

    def mean_b(self) -> float:
        return self.figures.sum_of_b / max(self.count, 1)

    def dual(self, w: Array) -> float:
        """α = 0 is feasible too, and early merges may do worse."""
        return max(self.figures.totals.dual_terms - self._squared_norm / 2, 0.0)

    def longest_row(self) -> float:
        with contextlib.suppress(CutShort):
            self._longest_row = max(self._shards.ask(ShardSteps.longest_row, np.empty(0)))
        return self._longest_row

    def view(self, i: int, w: Array) -> WorkingSet:
        return self.views(w)[i]

    def views(self, w: Array) -> list[WorkingSet]:
        found = [view for own in self._shards.ask(ShardSteps.views, w) for view in own]
        return [found[place] for place in np.argsort(np.concatenate(self._shards.members))]

    def save(self) -> dict[str, Any]:
        """The shards save their own."""
        return {"patience": self.patience}

    def restore(self, saved: dict[str, Any], size: int) -> None:
        self.patience = int(np.int64(saved["patience"]))


class ShardedSeparator(Separator):
    sets: ShardedSets

    def __init__(self, training: Training, problem: Problem) -> None:
        assert training.shards is not None
        self._training, self._shards = training, training.shards
        self.sets = ShardedSets(self._shards)
        self._searches_per_pass = int(np.count_nonzero(problem.costs))
        self.slacks, self.doubts = np.zeros(len(problem.costs)), None
        self.calls, self.seconds = 0, 0.0
        self._shards.start(ShardSteps, problem.formulation, problem.c / len(problem.costs))

    def measure(self, w: Array, threshold: float, batches: int = 1) -> Pass:
        began = clock.now()
        answers = self._shards.ask(ShardSteps.measure, w, threshold)
        self.calls, self.seconds = self.calls + self._searches_per_pass, self.seconds + clock.now() - began
        figures = SetFigures.of_all([one.figures for one in answers])
        self.sets.figures = figures._replace(totals=figures.totals._replace(dual_terms=self.sets.totals().dual_terms))
        found = Pass(self._training.pad(w), measured=True, added=figures.added, effort=figures.effort)
        if any(one.doubts is not None for one in answers):
            self.doubts = np.zeros(len(self.slacks))
        for members, (_, slacks, doubts, beaten) in zip(self._shards.members, answers, strict=True):
            self.slacks[members] = slacks
            if self.doubts is not None and doubts is not None:
                self.doubts[members] = doubts
            if found.beaten is None and beaten is not None:
                found.beaten = int(members[beaten])
        return found

    def search_while_merging(self, w: Array, threshold: float, iteration: int) -> Pass:
        began = clock.now()
        self.sets.note(self._shards.sweep(Sweep(iteration, 0, self.sets.patience, threshold)))
        self.calls, self.seconds = self.calls + self._searches_per_pass, self.seconds + clock.now() - began
        return Pass(self._training.pad(w), False, self.sets.figures.added, self.sets.figures.effort)


class ShardedPlanes(CuttingPlanes):
    _separator: ShardedSeparator

    def _set_up(self) -> None:
        super()._set_up()
        assert self._training.shards is not None
        self._shards = self._training.shards
        self._solver = ChosenSolver("block", self._sets.set_count, is_hard=False)

    def _new_separator(self, kind: type[Separator]) -> Separator:
        return ShardedSeparator(self._training, self._problem)

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        self._separator.sets.note(self._shards.standing())

    def _start_from_rows(self, earlier: WarmStartRows) -> None:
        """They lie in this process, where the shards cannot take them over."""
        assert self._training.previous is not None
        self._start_from_weights(self._training.previous.w)

    def _w_may_move(self) -> bool:
        return True

    def _w_swings(self) -> bool:
        return False

    def _search_while_w_moves(self) -> Pass:
        state = self._state
        found = self._separator.search_while_merging(state.w, self._certificate.threshold(self._sets), state.iteration)
        self._estimate_gap(found)
        return found

    def _estimate_gap(self, found: Pass) -> None:
        super()._estimate_gap(found)
        self._shards.note_gap(self._state.estimate)

    def _optimise(self, goal: Goal) -> None:
        """As in the block solver, most sweeps skip the sets that are settled."""
        sets, state = self._separator.sets, self._state
        per_sweep = self._shards.merges * len(self._shards.members) * _EFFORT_PER_MERGE_AND_SHARD
        affordable = np.clip(goal.oracle_effort / per_sweep, _FEWEST_SWEEPS, _MOST_SWEEPS)
        sweeps = int(min(affordable / goal.tightness**0.5, _LONGEST_SOLVE)) if sets.count else 0
        sets.patience = max(2 * sweeps, sets.patience)
        for number in range(1, sweeps + 1):
            is_full = number % _FEWEST_SWEEPS == 0
            least_gap = -math.inf if is_full else SETTLED * sets.figures.gap / max(sets.figures.occupied, 1)
            sets.note(self._shards.sweep(Sweep(state.iteration, number, sets.patience, least_gap=least_gap)))
            if goal.must_stop() or (is_full and sets.gap() <= goal.gap):
                break
        state.w, state.dual = self._shards.weights(), sets.dual(state.w)

    def _recompute_dual(self) -> None:
        self._separator.sets.note(self._shards.recount())
        self._state.dual = self._sets.dual(self._state.w)
        self._state.w = self._training.pad(self._state.w)

    def _finish_unmeasured(self, stopped_by: str) -> Fit:
        if self._best_pass is not None and self._best_pass.w is not None:
            return super()._finish_unmeasured(stopped_by)
        if self._has_measured_weights() and self._best_is_recent():
            self._state.w = self._training.pad(self._state.w)
            return self._best_measured_fit(stopped_by)
        figures = {"converged": False, "certified": False, "stopped_by": stopped_by, "dual": self._state.dual}
        return Fit(self._shards.latest(self._state.w), figures | self._work_figures())

    def _working_sets(self) -> list[WorkingSet] | None:
        with contextlib.suppress(CutShort):
            return super()._working_sets()
        return None

    def _rows_to_carry(self) -> None:
        """They end with their hosts."""
