"""One oracle pass: finding violated rows and offering them to the working sets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array, SparseRows
from svmstruct.base.errors import TrainingError
from svmstruct.engine import offers
from svmstruct.engine.imputations import Imputations
from svmstruct.engine.offers import BEATEN, KNOWN, NEW, NOT_FINITE, Offered
from svmstruct.engine.problem import Problem
from svmstruct.engine.working_sets import WorkingSets
from svmstruct.structure.results import Violations
from svmstruct.training.context import Training

# w moves between batches. Their size depends on the data alone, so that the model does not depend on the jobs.
_MOVING_BATCHES, LARGEST_MOVING_BATCH = 32, 2048
_FIXED_BATCHES, _LARGEST_FIXED_BATCH = 8, 4096
_SMALLEST_BATCH = 32
_ROUNDING = 1e-6
# Stands for the example at fault where a row is a mean over all of them.
SOME_EXAMPLE = -1
_NOT_FINITE = "a feature in psi, or the loss, is NaN, infinite or too large to square"


@dataclass
class Pass:
    """What a pass found. `w` is the pass's own, padded for new names.

    A pass is `measured` if w was held still throughout. `beaten` is then an example whose oracle lost to a stored row.
    """

    w: Array
    measured: bool
    added: int = 0
    effort: float = 0.0
    beaten: int | None = None


class _Answer(NamedTuple):
    """The oracle's answer for some examples, and the rows that it stands for."""

    members: Array
    violations: Violations
    rows: Offered


class Separator:
    """Keeps a working set per example. After `measure`, `slacks` are the examples' true ξ.

    If the search gives bounds, `slacks` bound the true ξ from above, and lie `doubts` above the largest H found.
    """

    def __init__(self, training: Training, problem: Problem, imputations: Imputations | None = None) -> None:
        self._training, self._formulation, self._imputations = training, problem.formulation, imputations
        self._examples = np.flatnonzero(problem.costs > 0)
        self._keeps_outputs = training.options.keep_working_sets
        self.sets = WorkingSets(*self._formulation.dual_terms(problem.costs), training.oracle.parts)
        self.slacks = np.zeros(len(problem.costs))
        self.doubts: Array | None = None
        self.calls = 0
        self.seconds = 0.0

    def measure(self, w: Array, threshold: float, batches: int = _FIXED_BATCHES) -> Pass:
        """Visit every example with w held still."""
        found = Pass(w, measured=True)
        for batch in self._batches(self._examples, batches, _LARGEST_FIXED_BATCH):
            self.visit(batch, threshold, found)
        self.slacks = self.sets.sets["slack"][: len(self.slacks)].copy()
        if self.doubts is not None:
            self.slacks += self.doubts
        return found

    def improve(self, w: Array, threshold: float, random: np.random.Generator) -> Pass:
        """Visit the examples in a random order, and solve each one's set at once."""
        found = Pass(w, measured=False)
        for batch in self._batches(random.permutation(self._examples), _MOVING_BATCHES, LARGEST_MOVING_BATCH):
            self.visit(batch, threshold, found)
            if self._training.must_cut_pass():
                break
        return found

    def _batches(self, order: Array, count: int, largest: int) -> list[Array]:
        if self._training.shards is not None:  # a call of the shards is so dear that it should cover all examples
            return [order]
        size = min(max(math.ceil(len(order) / count), _SMALLEST_BATCH), largest)
        return [order[first : first + size] for first in range(0, len(order), size)]

    def _search(self, w: Array, batch: Array) -> list[_Answer]:
        formulation = self._formulation
        needs_outputs = self._keeps_outputs or formulation.is_hard
        began = clock.now()
        parts = list(
            self._training.oracle.violations(w, batch, formulation.power, outputs=needs_outputs, by_reference=True)
        )
        self.seconds += clock.now() - began
        self.calls += len(batch)
        answers = []
        for members, violations in parts:
            factors, b = formulation.row_terms(violations)
            differences = violations.differences
            if self._imputations is not None:
                differences = self._imputations.corrected(differences, members, self._training.pad(w))
            answers.append(_Answer(members, violations, Offered.of(differences, factors, b)))
        return answers

    def _note_doubts(self, members: Array, excesses: Array | None, found: Array, slacks: Array) -> None:
        """`found` is the H of the search's outputs, and `slacks` the largest H known, or 0."""
        if excesses is not None and self.doubts is None:
            self.doubts = np.zeros(len(self.slacks))
        if self.doubts is not None:
            self.doubts[members] = 0.0 if excesses is None else np.maximum(found + excesses - slacks, 0.0)

    def visit(self, batch: Array, threshold: float, found: Pass) -> None:
        """Search for these examples' rows, offer them to their sets, and note in `found` what came of it."""
        answers = self._search(found.w, batch)
        found.w = self._training.pad(found.w)
        for members, violations, rows in answers:
            first_serial = self.sets.added
            verdicts, violated_by = self.sets.offer(members, rows, found.w, threshold, solve=not found.measured)
            slacks = self.sets.sets["slack"][members]
            self._note_doubts(members, violations.excesses, violated_by, slacks)
            if violations.excesses is not None:  # such a search may lose to a stored row, by as much as it admits
                is_within_bound = violated_by + violations.excesses >= slacks * (1 - _ROUNDING) - _ROUNDING
                verdicts[(verdicts == BEATEN) & is_within_bound] = KNOWN
            found.added += self.sets.added - first_serial
            found.effort += violations.effort
            if verdicts.max() > NEW:
                self._refuse_non_finite(members[verdicts == NOT_FINITE])
                # While w moves, an answer may fairly lose to a stored row.
                if found.measured and found.beaten is None:
                    found.beaten = int(members[verdicts == BEATEN][0])
            if self._keeps_outputs:
                for serial, k in enumerate(np.flatnonzero(verdicts == NEW).tolist(), first_serial):
                    self.sets.outputs[serial] = violations.output(k)

    def _refuse_non_finite(self, examples: Array) -> None:
        if len(examples):
            raise TrainingError(f"example {self._training._shard.number(examples[0]) + 1}: {_NOT_FINITE}")


class OneSlackSeparator(Separator):
    """Keeps a single working set, whose rows are means over all examples. w never moves during its passes."""

    def __init__(self, training: Training, problem: Problem, imputations: Imputations | None = None) -> None:
        super().__init__(training, problem, imputations)
        total = problem.costs.sum()
        self._shares = problem.costs / total
        self.sets = WorkingSets(limits=np.array([total]), ridges=np.zeros(1), parts=training.oracle.parts)

    def measure(self, w: Array, threshold: float, batches: int = _FIXED_BATCHES) -> Pass:
        found = Pass(w, measured=True)
        mean_a, mean_b = np.zeros(len(w)), 0.0
        for batch in self._batches(self._examples, batches, _LARGEST_FIXED_BATCH):
            answers = self._search(found.w, batch)
            found.w, mean_a = self._training.pad(found.w), self._training.pad(mean_a)
            for members, violations, rows in answers:
                mean_b = offers.add_to_mean(
                    self.sets.store, rows, members, self._shares, found.w, self.slacks, mean_a, mean_b
                )
                found.effort += violations.effort
                violated_by = self.slacks[members]
                self._refuse_non_finite(members[~np.isfinite(violated_by)])
                self.slacks[members] = np.maximum(violated_by, 0.0)
                self._note_doubts(members, violations.excesses, violated_by, self.slacks[members])
        if self.doubts is not None:
            self.slacks += self.doubts

        columns = np.flatnonzero(mean_a)
        row = Offered.single(SparseRows.from_lengths([len(columns)], columns, mean_a[columns]), mean_b)
        (verdict,), _ = self.sets.offer(np.zeros(1, np.int64), row, found.w, threshold, solve=False)
        if verdict == NEW:
            found.added = 1
        elif verdict == NOT_FINITE:
            raise TrainingError(_NOT_FINITE)
        elif verdict == BEATEN and self.doubts is None:
            found.beaten = SOME_EXAMPLE
        return found
