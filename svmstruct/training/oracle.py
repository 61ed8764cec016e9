"""The most violated outputs of the training examples, wherever the workers are."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from svmstruct.base.arrays import Array, SparseRows
from svmstruct.features.cells import PartStore
from svmstruct.structure.results import Violations, no_output
from svmstruct.structure.searches import oracle
from svmstruct.structure.shard import FoundOutput, Shard, numbered
from svmstruct.workers import MOST_PARTS_PER_JOB, Workers, as_asked

# Below this many operations, waking a thread and moving w to its core costs more than it saves.
_WORTH_A_THREAD = 3e6
# Several parts for each worker even out their differences, and those of the examples.
_WORTH_A_PART = 1e7


class Oracle:
    def __init__(self, shard: Shard, workers: Workers) -> None:
        self._shard, self._workers = shard, workers
        self._effort_per_example = math.inf

    @property
    def parts(self) -> PartStore:
        return self._shard.parts

    def violations(
        self, w: Array, indices: Array, power: float | None, outputs: bool = True, by_reference: bool = False
    ) -> Iterator[tuple[Array, Violations]]:
        """The answers at w, in parts, each with the indices that it covers. All are found before the first.

        A learner that never calls `Violations.output` passes `outputs=False`, so that workers need not send them.
        The rows are written out, unless the learner takes them `by_reference` to `parts`.
        """
        parts = self._workers.split(indices, self._part_count(len(indices)))
        search = oracle(self._shard.structure.hooks, power)
        answers = self._workers.map(Shard.violations, w, parts, power, outputs, by_reference, search=search)
        found = self._numbered(answers)
        self._effort_per_example = sum(one.effort for one in found) / len(indices)
        yield from zip(parts, found, strict=True)

    def imputations(self, w: Array, indices: Array) -> Violations:
        """δΨ, by reference to `parts`, and Δ, from each y to its best output with the same observed part."""
        parts = self._workers.split(indices)
        found = self._numbered(self._workers.map(Shard.imputations, w, parts, search="impute"))
        differences = SparseRows.concatenate([one.differences for one in found])
        losses, order = np.concatenate([one.losses for one in found]), as_asked(indices, parts)
        return Violations(differences.take(order), losses[order], no_output)

    def _numbered(self, answers: Iterable[Violations | list[FoundOutput]]) -> list[Violations]:
        return [numbered(answer, self._workers.space) if isinstance(answer, list) else answer for answer in answers]

    def _part_count(self, examples: int) -> int:
        effort, jobs = self._effort_per_example * examples, self._workers.jobs
        # Even one job gets a long batch in parts, between which it can stop. Plain Python can stop at any example.
        if not effort >= _WORTH_A_THREAD or (jobs == 1 and effort == math.inf):
            return 1
        return jobs * int(min(effort / (jobs * _WORTH_A_PART) + 1, MOST_PARTS_PER_JOB))
