"""One oracle pass: finding violated rows and offering them to the working sets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from svmstruct.base import clock
from svmstruct.base.answers import Violations
from svmstruct.base.arrays import Array, SparseRows
from svmstruct.base.errors import TrainingError
from svmstruct.engine.formulation import Formulation
from svmstruct.engine.solvers import block_steps
from svmstruct.engine.working_sets import WorkingSets
from svmstruct.training.context import Training

# w moves between batches. Their size depends on the data alone, so that the model does not depend on the jobs.
_BATCHES_PER_PASS = 32
_SMALLEST_BATCH = 32
_LARGEST_BATCH = 2048


class Pass(NamedTuple):
    """`w` is the pass's own, padded for new names. `beaten` is an example whose oracle lost to a stored row."""

    w: Array
    added: int
    effort: float
    beaten: int | None
    complete: bool


class Separator:
    """Keeps a working set per example. After a pass at a fixed w, `slacks` are the examples' true ξ."""

    def __init__(self, training: Training, formulation: Formulation, costs: Array) -> None:
        self._training, self._formulation = training, formulation
        self._examples = np.flatnonzero(costs > 0)
        self.sets = self._new_sets(costs)
        self.slacks = np.zeros(len(costs))
        self.calls = 0
        self.seconds = 0.0

    def _new_sets(self, costs: Array) -> WorkingSets:
        return WorkingSets(*self._formulation.dual_terms(costs))

    def _answers(self, w: Array, order: Array) -> Iterator[tuple[Array, Violations, Array, Array]]:
        began = clock.now()
        answers = list(self._training.oracle.violations(w, order, self._formulation.power))
        self.seconds += clock.now() - began
        self.calls += len(order)
        for members, found in answers:
            losses = np.ascontiguousarray(found.losses, np.float64)
            wrong = losses > 0
            if self._formulation.norm == 0:  # the hard margin also binds outputs that cost nothing
                wrong[~wrong] = [found.output(k) is not None for k in np.flatnonzero(~wrong).tolist()]
            yield members, found, *self._formulation.rows(losses, wrong)

    def _batches(self, order: Array, moving: bool = False) -> list[Array]:
        if self._training.oracle.once_per_pass:
            return [order]
        count, largest = (_BATCHES_PER_PASS, _LARGEST_BATCH) if moving else (8, 2 * _LARGEST_BATCH)
        size = min(max(-(-len(order) // count), _SMALLEST_BATCH), largest)
        return [order[first : first + size] for first in range(0, len(order), size)]

    def run(self, w: Array, threshold: float, random: np.random.Generator | None) -> Pass:
        """With a generator, visit the examples in its order and solve each set at once; without, keep w fixed."""
        order = self._examples if random is None else random.permutation(self._examples)
        before, effort, beaten = self.sets.added, 0.0, None
        for batch in self._batches(order, random is not None):
            parts = list(self._answers(w, batch))
            for _, found, factors, _ in parts:  # for the whole batch, so that the number of jobs plays no part
                self.sets.widen_for(found.differences, factors)
            for members, found, factors, b in parts:
                w, serial = self._training.pad(w), self.sets.added
                verdicts = self.sets.offer(members, found.differences, factors, b, w, threshold, random is not None)
                effort += found.effort
                if verdicts.max() > block_steps.NEW:
                    _refuse_non_finite(members[verdicts == block_steps.NOT_FINITE])
                    beaten = int(members[verdicts.argmax()]) if beaten is None else beaten
                if self._training.options.keep_working_sets:
                    new = np.flatnonzero(verdicts == block_steps.NEW).tolist()
                    self.sets.outputs.update(enumerate(map(found.output, new), serial))
            if random is not None and self._training.must_cut_pass():
                return Pass(w, self.sets.added - before, effort, None, False)
        self.slacks = self.sets.sets["slack"][: len(self.slacks)].copy()
        # While w moves, an answer may fairly lose to a stored row.
        return Pass(w, self.sets.added - before, effort, beaten if random is None else None, True)


class OneSlackSeparator(Separator):
    """Keeps a single working set, whose rows are means over all examples."""

    def _new_sets(self, costs: Array) -> WorkingSets:
        self._shares = costs / costs.sum()
        return WorkingSets(np.array([costs.sum()]), np.zeros(1))

    def run(self, w: Array, threshold: float, random: np.random.Generator | None) -> Pass:
        mean_a, mean_b, effort = np.zeros(len(w)), 0.0, 0.0
        for batch in self._batches(self._examples):
            parts = list(self._answers(w, batch))
            w, mean_a = self._training.pad(w), self._training.pad(mean_a)
            for members, found, factors, b in parts:
                rows = found.differences
                offered = (rows.starts, rows.indices, rows.explicit_values(), factors, b)
                mean_b = block_steps.average(offered, members, self._shares, w, self.slacks, mean_a, mean_b)
                effort += found.effort
        _refuse_non_finite(np.flatnonzero(~np.isfinite(self.slacks)))
        columns = np.flatnonzero(mean_a)
        row = SparseRows.from_lengths([len(columns)], columns, mean_a[columns])
        self.sets.widen_for(row, np.ones(1))
        (verdict,) = self.sets.offer(np.zeros(1, np.int64), row, np.ones(1), np.array([mean_b]), w, threshold, False)
        return Pass(w, int(verdict == block_steps.NEW), effort, -1 if verdict == block_steps.BEATEN else None, True)


def _refuse_non_finite(examples: Array) -> None:
    if len(examples):
        raise TrainingError(f"example {examples[0] + 1}: psi or the loss is NaN, infinite or too large to compute with")
