"""Labels that are each on or off, for which the objective is a sum of one binary SVM for each label."""

from __future__ import annotations

import functools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from svmstruct.base.arrays import Array, SparseRows
from svmstruct.engine.certificate import DEFAULT_RELATIVE_GAP
from svmstruct.engine.independent import label_steps
from svmstruct.engine.independent.steps import FIGURES, LOSS, PRIMAL, SLACK, Steps, kernel_rows
from svmstruct.engine.problem import Problem
from svmstruct.structure.parts.kinds import TableParts
from svmstruct.training.context import Training

# Each pass brings every label's relative gap to this share of the one before, so an early stop serves all labels alike.
_SHRINKING = 0.1


class ByLabel(Steps):
    """α is [label, part]."""

    def __init__(self, training: Training, problem: Problem, kind: TableParts) -> None:
        super().__init__(training, problem, kind)
        rows, columns = kernel_rows(self._matrix), kernel_rows(self._matrix.tocsc())
        self._parts = label_steps.Decisions(rows, columns, self._dense, self.costs, self.margins)
        table, gold = kind.table, kind.gold_counts
        self.shape = table.width, len(self.costs)
        self.alphas = SparseRows.from_lengths(np.zeros(table.width), [])
        places, labels = np.divmod(gold.indices.astype(np.int64), table.width)
        self._positives = _grouped(kind.starts[gold.row_numbers()] + places, labels, table.width)
        if not table.is_full:
            self._weights_of = _grouped(np.arange(table.end), table.columns, table.width)
            self._feature_of = np.repeat(np.arange(table.height, dtype=np.uint32), np.diff(table.starts))
        self._figures = np.zeros((table.width, len(FIGURES)))  # at w = 0, until a label has been worked on
        self._figures[:, PRIMAL], self._figures[:, [SLACK, LOSS]] = (self.costs * self.margins).sum(), math.nan

    def run_pass(self, w: Array, iteration: int) -> Array:
        labels, share, epsilon = self._table.width, _SHRINKING**iteration, self._problem.epsilon
        if epsilon is None:
            goal = max(share, DEFAULT_RELATIVE_GAP), 0.0
        else:
            goal = share, self._problem.c * epsilon / (2 * labels)
        seeds = self._training.random(iteration).integers(2**62, size=labels).tolist()
        with ThreadPoolExecutor(self._training.jobs, "svmstruct") as pool:
            rows = list(pool.map(functools.partial(self._improve, w, goal), range(labels), seeds))
        self.alphas = SparseRows.concatenate(rows)
        return self._figures.sum(axis=0)

    def _improve(self, w: Array, goal: tuple[float, float], label: int, seed: int) -> SparseRows:
        table, before = self._table, self.alphas.slice(label, label + 1)
        if self._training.must_cut_pass():
            has_been_worked_on = not math.isnan(self._figures[label, SLACK])
            if has_been_worked_on or not len(before.indices):
                return before
            goal = 0.0, math.inf  # no step is taken, but the α of a checkpoint must still reach w
        alphas = np.zeros(len(self.costs))
        alphas[before.indices] = np.minimum(before.values, self.costs[before.indices])
        if table.is_full:
            is_open = np.ones(table.height, np.uint8)
        else:
            positions, is_open = _row(self._weights_of, label), np.zeros(table.height, np.uint8)
            is_open[self._feature_of[positions]] = 1
        positives, figures = _row(self._positives, label), self._figures[label]
        own = label_steps.improve(self._parts, positives, is_open, alphas, goal, seed, figures)
        if table.is_full:
            label_steps.store(self._parts.rows, before.indices, own, w.reshape(table.height, table.width), label)
        else:
            w[positions] = own[self._feature_of[positions]]
        used = np.flatnonzero(alphas > 0)
        return SparseRows.from_lengths([len(used)], used, alphas[used])


def _grouped(items: Array, labels: Array, count: int) -> SparseRows:
    return SparseRows.from_lengths(np.bincount(labels, minlength=count), items[np.argsort(labels, kind="stable")])


def _row(rows: SparseRows, number: int) -> Array:
    return rows.indices[rows.starts[number] : rows.starts[number + 1]]
