"""The SVM's work in one shard: the ordinary steps of the block solver, on that shard's working sets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.engine.formulation import Formulation
from svmstruct.engine.problem import Problem
from svmstruct.engine.separation import LARGEST_MOVING_BATCH, Pass, Separator
from svmstruct.engine.working_sets import Totals
from svmstruct.training.context import Training
from svmstruct.training.results import WorkingSet


class Sweep(NamedTuple):
    """With a `threshold`, each example is searched. Without, the sets with at least the `least_gap` are solved.

    `number` tells the sweeps of one pass apart.
    """

    iteration: int
    number: int
    patience: int
    threshold: float | None = None
    least_gap: float = -np.inf


class SetFigures(NamedTuple):
    """Of some working sets. `added` and `effort` are those of the last sweep."""

    totals: Totals
    rows: int
    occupied: int
    gap: float
    sum_of_b: float
    ever_added: int
    added: int
    effort: float

    @classmethod
    def of_all(cls, shards: list[SetFigures]) -> SetFigures:
        *counts, largest_b = zip(*(one.totals for one in shards), strict=True)
        totals = Totals._make([*map(sum, counts), max(largest_b)])
        return cls._make([totals, *map(sum, zip(*(one[1:] for one in shards), strict=True))])


class Measured(NamedTuple):
    figures: SetFigures
    slacks: Array
    doubts: Array | None
    beaten: int | None


class ShardSteps:
    """A `ShardSolver`. Each example's slack costs `cost` times its weight."""

    def __init__(self, training: Training, formulation: Formulation, cost: float) -> None:
        self._training = training
        self._separator = Separator(training, Problem(formulation, cost, training.example_weights * cost, None))
        self._sets = self._separator.sets
        self._found = Pass(np.empty(0), measured=False)

    def plan(self, rounds: int, sweep: Sweep) -> Iterator[Array]:
        sets = self._sets.sets
        self._sweep, self._sets.patience = sweep, sweep.patience
        if sweep.threshold is None:
            chosen = np.flatnonzero((sets["count"] > 0) & (sets["gap"] >= sweep.least_gap))
        else:
            chosen = np.flatnonzero(self._training.example_weights)
            self._sets.tidy(self._sets.totals().entries)
        self._found = Pass(np.empty(0), measured=False)
        random = self._training.random(sweep.iteration, sweep.number)
        order = random.permutation(chosen)
        return (order[first::rounds].copy() for first in random.permutation(rounds))

    def visit(self, w: Array, examples: Array) -> Array:
        w = w[: self._training.size]
        if self._sweep.threshold is None:
            self._sets.sweep(examples, w, self._sweep.patience)
            return w
        self._found.w = w
        for first in range(0, len(examples), LARGEST_MOVING_BATCH):
            self._separator.visit(examples[first : first + LARGEST_MOVING_BATCH], self._sweep.threshold, self._found)
            if self._training.must_cut_pass():
                break
        return self._found.w

    def measure(self, w: Array, threshold: float) -> Measured:
        self._found = self._separator.measure(w, threshold, batches=1)
        self._found.w = np.empty(0)  # so that it is not kept
        return Measured(self.figures(), self._separator.slacks, self._separator.doubts, self._found.beaten)

    def add_rows(self, zeros: Array) -> Array:
        self._sets.add_rows(zeros[: self._training.size])
        return zeros

    def figures(self) -> SetFigures:
        sets, found = self._sets, self._found
        sizes = sets.count, int(np.count_nonzero(sets.sets["count"]))
        sums = sets.gap(), sets.mean_b() * sets.count
        return SetFigures(sets.totals(), *sizes, *sums, sets.added, found.added, found.effort)

    def longest_row(self, w: Array) -> float:
        return self._sets.longest_row()

    def views(self, w: Array) -> list[WorkingSet]:
        return self._sets.views(w)

    def save(self) -> Any:
        return self._sets.save()

    def restore(self, saved: Any) -> None:
        self._sets.restore(saved, self._training.size)
