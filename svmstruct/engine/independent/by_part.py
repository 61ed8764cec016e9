"""Parts that each take one of many labels. A step solves for many of a part's labels at once (Crammer and Singer 2001).

    W[:, k] = Σ_i (costs[i] · [k is gold] − α_ik) x_i        α_ik ≥ 0,  Σ_k α_ik = costs[i]

The gold label's α is what the others leave, and is not stored.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, Rows, SparseRows
from svmstruct.compiled.decorators import borrowing_kernel, kernel, strict_kernel, unsigned
from svmstruct.engine.independent.steps import DUAL, FIGURES, LOSS, PRIMAL, SLACK, Steps, kernel_rows
from svmstruct.engine.problem import Problem
from svmstruct.engine.row_store import squared_norm
from svmstruct.structure.parts.kinds import TableParts
from svmstruct.training.context import Training

# At w = 0 all labels are violated alike. A step takes in only so many, or α and w would fill up.
_NEW_LABELS = 24
_SWEEPS_PER_PASS = 3
_BELOW_ONE = 1 - 1e-13
_SCORES_BETWEEN_STOPS = 2**21


class _Parts(NamedTuple):
    """The features of `dense` are numbered after those of the `rows`. `lengths` has each part's ‖x‖²."""

    rows: Rows
    dense: Array
    lengths: Array
    gold: Array
    costs: Array
    margins: Array


class ByPart(Steps):
    """α is [part, label]."""

    def __init__(self, training: Training, problem: Problem, kind: TableParts) -> None:
        super().__init__(training, problem, kind)
        lengths = np.asarray(self._matrix.power(2).sum(axis=1), np.float64)
        if self._dense.size:
            lengths += np.einsum("if,if->i", self._dense, self._dense, dtype=np.float64)
        self._parts = _Parts(kernel_rows(self._matrix), self._dense, lengths, kind.gold, self.costs, self.margins)
        self.shape = len(self.costs), kind.table.width
        self.alphas = SparseRows.from_lengths(np.zeros(len(self.costs)), [])
        self._is_in_w = False

    def run_pass(self, w: Array, iteration: int) -> Array:
        table, count = w.reshape(self._table.height, self._table.width), len(self.costs)
        if not self._is_in_w:
            self._recompute(table)
        for sweep in range(_SWEEPS_PER_PASS):
            order, stepped = self._training.random(iteration, sweep).permutation(count), []
            for some in np.array_split(order, math.ceil(count * table.shape[1] / _SCORES_BETWEEN_STOPS)):
                own = self.alphas.take(some)
                is_late = self._training.must_cut_pass()
                stepped.append(own if is_late else SparseRows(*_step(self._parts, some, own.arrays, table)))
            self.alphas = SparseRows.concatenate(stepped).take(np.argsort(order))
        self._recompute(table)
        figures, half_norm = np.zeros(len(FIGURES)), squared_norm(w) / 2
        _measure(self._parts, table, figures)
        figures[PRIMAL] += half_norm
        figures[DUAL] = (self.alphas.values * self.margins[self.alphas.row_numbers()]).sum() - half_norm
        return figures

    def _recompute(self, table: Array) -> None:
        """From α alone, once that is feasible to the last bit."""
        starts, labels, values = self.alphas.arrays
        owners = self.alphas.row_numbers()
        totals = np.bincount(owners, values, len(self.costs))
        shrinking = np.divide(self.costs * _BELOW_ONE, totals, where=totals > self.costs, out=np.ones(len(totals)))
        self.alphas, self._is_in_w = SparseRows(starts, labels, values * shrinking[owners]), True
        table.fill(0)
        _add_all(self._parts, self.alphas.arrays, table)


@borrowing_kernel
def _score(parts: _Parts, i: int, table: Array, scores: Array) -> None:
    """Each label's score, and its Δ."""
    starts, features, values = parts.rows
    for label in range(len(scores)):
        scores[label] = parts.margins[i]
    scores[parts.gold[i]] = 0.0
    for entry in range(starts[i], starts[i + 1]):
        value, weights = values[entry], table[features[entry]]
        for label in range(unsigned(len(scores))):
            scores[label] += value * weights[label]
    for feature in range(parts.dense.shape[1]):
        value, weights = parts.dense[i, feature], table[len(table) - parts.dense.shape[1] + feature]
        for label in range(unsigned(len(scores))):
            scores[label] += value * weights[label]


@borrowing_kernel
def _take_off(parts: _Parts, i: int, labels: Array, amounts: Array, table: Array) -> None:
    """Move so much of x from each of these labels' weights to the gold label's."""
    starts, features, values = parts.rows
    sparse, total = starts[i + 1] - starts[i], 0.0
    for amount in amounts:
        total += amount
    for k in range(sparse + parts.dense.shape[1]):
        if k < sparse:
            value, weights = values[starts[i] + k], table[features[starts[i] + k]]
        else:
            value, weights = parts.dense[i, k - sparse], table[len(table) - parts.dense.shape[1] + k - sparse]
        weights[parts.gold[i]] += total * value
        for place in range(len(labels)):
            weights[labels[place]] -= amounts[place] * value


@borrowing_kernel
def _add_all(parts: _Parts, alphas: Rows, table: Array) -> None:
    starts, labels, values = alphas
    for i in range(len(starts) - 1):
        _take_off(parts, i, labels[starts[i] : starts[i + 1]], values[starts[i] : starts[i + 1]], table)


@kernel
def _measure(parts: _Parts, table: Array, figures: Array) -> None:
    scores = np.empty(table.shape[1])
    for i in range(len(parts.gold)):
        _score(parts, i, table, scores)
        gold, rival, highest = parts.gold[i], -1, -np.inf
        for label in range(len(scores)):
            if scores[label] > highest and label != gold:
                rival, highest = label, scores[label]
        slack = max(highest - scores[gold], 0.0)
        figures[PRIMAL] += parts.costs[i] * slack
        figures[SLACK] += slack
        if slack > parts.margins[i] or (slack == parts.margins[i] and rival < gold):
            figures[LOSS] += parts.costs[i] * parts.margins[i]


@kernel
def _step(parts: _Parts, some: Array, alphas: Rows, table: Array) -> Rows:
    """For each of these parts, whose rows of α are given, α_k ← max(0, α_k + (score_k + Δ_k − θ) / ‖x‖²)."""
    starts, old_labels, old_values = alphas
    room = len(old_labels) + _NEW_LABELS * len(some)
    new_starts, labels, values = np.zeros(len(some) + 1, np.int64), np.empty(room, np.uint32), np.empty(room)
    scores, (wanted, changes) = np.empty(table.shape[1]), np.empty((2, table.shape[1] + _NEW_LABELS))
    for k in range(len(some)):
        i, first, count = some[k], new_starts[k], starts[k + 1] - starts[k]
        length, rest = max(parts.lengths[i], 1e-100), parts.costs[i]
        _score(parts, i, table, scores)
        of_gold, scores[parts.gold[i]] = scores[parts.gold[i]], -np.inf
        for place in range(count):
            label, alpha = old_labels[starts[k] + place], old_values[starts[k] + place]
            labels[first + place], changes[place], rest = label, -alpha, rest - alpha
            wanted[place], scores[label] = alpha + (scores[label] - of_gold) / length, -np.inf
        added = _highest(scores, of_gold, labels[first + count :], wanted[count:])
        for place in range(count, count + added):
            wanted[place], changes[place] = (wanted[place] - of_gold) / length, 0.0
        count += added

        wanted[count] = rest  # the gold label's
        _project(wanted[: count + 1], parts.costs[i])
        for place in range(count):
            changes[place] += wanted[place]
        _take_off(parts, i, labels[first : first + count], changes[:count], table)
        new_starts[k + 1] = first
        for place in range(count):
            labels[new_starts[k + 1]], values[new_starts[k + 1]] = labels[first + place], wanted[place]
            new_starts[k + 1] += wanted[place] > 0
    return new_starts, labels[: new_starts[-1]], values[: new_starts[-1]]


@borrowing_kernel
def _highest(scores: Array, floor: float, labels: Array, found: Array) -> int:
    """Fill in the labels with the highest scores above the floor, best first, and return how many there are."""
    count = 0
    for label in range(len(scores)):
        if scores[label] > floor:
            count = min(count + 1, _NEW_LABELS)
            place = count - 1
            while place > 0 and found[place - 1] < scores[label]:
                labels[place], found[place] = labels[place - 1], found[place - 1]
                place -= 1
            labels[place], found[place] = label, scores[label]
            floor = found[count - 1] if count == _NEW_LABELS else floor
    return count


@strict_kernel
def _project(point: Array, total: float) -> None:
    """Onto the numbers ≥ 0 that add up to `total`, by raising a level θ until nothing more falls below it.

    The largest is taken off first, since a very short x makes them all huge.
    """
    top = -np.inf
    for value in point:
        top = max(top, value)
    level, count = -total, 0
    while total > 0:
        above, their_sum = 0, 0.0
        for value in point:
            if value - top > level:
                above, their_sum = above + 1, their_sum + (value - top)
        if above == count or not above:
            break
        level, count = max((their_sum - total) / above, level), above
    for place in range(len(point)):
        point[place] = max(point[place] - top - level, 0.0)
