"""The SVM for independent labels, whose objective is a sum of one binary SVM for each label."""

from __future__ import annotations

import functools
import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, SparseRows
from svmstruct.base.errors import InputError, TrainingError
from svmstruct.engine import label_steps
from svmstruct.engine.certificate import DEFAULT_RELATIVE_GAP, ROUNDING
from svmstruct.engine.early_stopping import BestPass
from svmstruct.engine.label_steps import DUAL, FIGURES, LOSS, PRIMAL, SLACK, Decisions
from svmstruct.engine.problem import Problem
from svmstruct.engine.solvers.choice import FEW_WEIGHTS, QUICK_ROWS
from svmstruct.io.archive import unpack_weights
from svmstruct.structure.parts.kinds import TableParts
from svmstruct.training.context import Training
from svmstruct.training.development import EARLY_STOPPING
from svmstruct.training.results import Fit

_FEW_LABELS = 20
# Each pass brings every label's relative gap to this share of the one before, so an early stop serves all labels alike.
_SHRINKING = 0.1
_MOST_PASSES = 1000


class LabelAlphas(NamedTuple):
    """What a run leaves for one with another C: the α that are not 0, with a row for each label."""

    alphas: SparseRows


def independent_labels(training: Training) -> TableParts | None:
    """The kind of part, if the problem splits by its labels, and the other solvers are not the better choice."""
    options = training.options
    is_plain_svm1 = options.slack_norm == 1 and options.rescaling == "margin" and not options.hard_margin
    if not is_plain_svm1 or options.one_slack or options.keep_working_sets or options.qp not in ("auto", "block"):
        return None
    with training.resuming() as saved:
        if saved is not None and "label_alphas" not in saved:
            return None
    kind = training._shard.independent_labels()
    if kind is None or training.initial_constraints()[1]:
        return None
    # OSQP is quick on few rows, and Newton steps on few weights, however uneven the features are.
    is_small = kind.sizes.sum() <= QUICK_ROWS or (training.size <= FEW_WEIGHTS and kind.table.width <= _FEW_LABELS)
    return None if is_small and options.qp == "auto" else kind


class ByLabel:
    """Each label's α, weights and figures always agree, so the certificate holds wherever training stops."""

    def __init__(self, training: Training, kind: TableParts) -> None:
        self._training, self._problem, self._table = training, Problem.of(training), kind.table
        self._parts = _decisions(kind, self._problem.costs)
        self._positives = _positives_by_label(kind)
        labels, count = kind.table.width, len(self._parts.costs)
        self._w, self._iteration = np.zeros(training.size), 0
        self._alphas = [SparseRows.from_lengths([0], [])] * labels
        self._figures = np.zeros((labels, len(FIGURES)))
        self._figures[:, PRIMAL] = self._parts.costs @ self._parts.margins
        self._figures[:, [SLACK, LOSS]] = math.nan
        if not kind.table.is_full:
            features, own_labels = kind.table.pairs(np.arange(training.size))
            self._weights_of = _grouped(np.arange(training.size), own_labels, labels)
            self._feature_of = features.astype(np.uint32)
        development = training.development()
        self._best_pass = None if development is None else BestPass(development)
        self._best_totals = self._figures.sum(axis=0)
        with training.resuming() as saved:
            if saved is not None:
                self._restore(saved, count)
            elif training.previous is not None and isinstance(training.previous.carry, LabelAlphas):
                self._take_alphas(training.previous.carry.alphas, count)

    def _take_alphas(self, rows: SparseRows, count: int) -> None:
        fits = rows.is_sound() and len(rows) == len(self._alphas) and len(rows.values) == len(rows.indices)
        if not fits or (rows.indices >= count).any() or not (rows.values >= 0).all():
            raise InputError("its state does not fit this run")
        self._alphas = [rows.slice(label, label + 1) for label in range(len(rows))]

    def _saved(self) -> dict[str, Any]:
        return {
            "C": self._problem.c,
            "iteration": self._iteration,
            "label_alphas": list(SparseRows.concatenate(self._alphas).arrays),
            "best_pass": self._best_pass and [self._best_pass.save(), self._best_totals],
        }

    def _restore(self, saved: dict[str, Any], count: int) -> None:
        self._iteration = int(saved["iteration"])
        self._take_alphas(SparseRows(*saved["label_alphas"]), count)
        if self._best_pass is not None:
            self._best_pass.since = self._iteration
            if saved["best_pass"]:
                self._best_pass.restore(saved["best_pass"][0], len(self._w))
                self._best_totals = saved["best_pass"][1]

    def run(self) -> Fit:
        training = self._training
        with ThreadPoolExecutor(training.jobs, "svmstruct") as pool:
            while True:
                self._iteration += 1
                seeds = training.random(self._iteration).integers(2**62, size=self._table.width).tolist()
                list(pool.map(functools.partial(self._improve, self._goal()), range(self._table.width), seeds))
                totals = self._figures.sum(axis=0)
                if not math.isfinite(totals[PRIMAL]):
                    raise TrainingError(
                        "the objective is too large to compute with; scale the features down or lower C"
                    )
                self._report(totals)
                if self._is_certified(totals):
                    return self._fit(totals, None)
                limit = training.stop_reason(self._iteration, _MOST_PASSES)
                if limit is None and self._best_pass is not None:
                    limit = self._best_pass.stop_reason(self._iteration)
                training.checkpoint(self._saved, now=limit is not None)
                if limit is not None:
                    return self._fit(totals, limit)

    def _target(self, dual: float) -> float:
        if self._problem.epsilon is not None:
            return self._problem.c * self._problem.epsilon
        return DEFAULT_RELATIVE_GAP / (1 - DEFAULT_RELATIVE_GAP) * dual

    def _is_certified(self, totals: Array) -> bool:
        rounding = ROUNDING * (totals[PRIMAL] + self._table.width * (self._parts.costs @ self._parts.margins))
        return bool(totals[PRIMAL] == 0 or totals[PRIMAL] - totals[DUAL] + rounding <= self._target(totals[DUAL]))

    def _goal(self) -> tuple[float, float]:
        """A label's gap as a share of its dual, and a gap that is small enough whatever the dual."""
        share = _SHRINKING**self._iteration
        if self._problem.epsilon is None:
            return max(share, DEFAULT_RELATIVE_GAP), 0.0
        return share, self._target(0.0) / (2 * self._table.width)

    def _improve(self, goal: tuple[float, float], label: int, seed: int) -> None:
        if self._training.must_cut_pass():
            return
        table, parts, before = self._table, self._parts, self._alphas[label]
        alphas = np.zeros(len(parts.costs))
        alphas[before.indices] = np.minimum(before.values, parts.costs[before.indices])
        if table.is_full:
            is_open = np.ones(table.height, np.uint8)
        else:
            positions, is_open = _row(self._weights_of, label), np.zeros(table.height, np.uint8)
            is_open[self._feature_of[positions]] = 1
        w = label_steps.improve(parts, _row(self._positives, label), is_open, alphas, goal, seed, self._figures[label])
        if table.is_full:
            label_steps.store(parts.rows, before.indices, w, self._w.reshape(table.height, table.width), label)
        else:
            self._w[positions] = w[self._feature_of[positions]]
        used = np.flatnonzero(alphas > 0)
        self._alphas[label] = SparseRows.from_lengths([len(used)], used, alphas[used])

    def _active_rows(self) -> int:
        return sum(len(own.indices) for own in self._alphas)

    def _report(self, totals: Array) -> None:
        development = {}
        if self._best_pass is not None and not self._training.must_cut_pass():
            if self._best_pass.offer(self._w, self._iteration):
                self._best_totals = totals
            development = self._best_pass.development.figures
        self._training.report(
            self._iteration,
            self._w,
            dual=totals[DUAL],
            primal=totals[PRIMAL],
            gap=max(totals[PRIMAL] - totals[DUAL], 0.0),
            target=self._target(totals[DUAL]),
            rows=self._active_rows(),
            active_rows=self._active_rows(),
            **development,
        )

    def _fit(self, last: Array, stopped_by: str | None) -> Fit:
        w, totals, best, c = self._w, last, self._best_pass, self._problem.c
        if best is not None and best.w is not None and self._best_totals is not last:
            w, totals, stopped_by = unpack_weights(best.w, into=w), self._best_totals, stopped_by or EARLY_STOPPING
        figures = {
            "converged": stopped_by is None,
            "certified": stopped_by is None,
            "stopped_by": stopped_by,
            "primal": totals[PRIMAL],
            "dual": last[DUAL],
            "gap": max(totals[PRIMAL] - last[DUAL], 0.0),
            "iterations": self._iteration,
            "qp": "block",
            "seconds": self._training.seconds,
            "formulation": self._problem.formulation.name,
            "C": c,
            "rows": self._active_rows(),
            "active_rows": self._active_rows(),
        }
        if not math.isnan(totals[LOSS]):  # every label has been measured
            figures |= {
                "mean_slack": totals[SLACK] / len(self._problem.costs),
                "training_loss": totals[LOSS] / c,
                "loss_bound": (totals[PRIMAL] - float(np.einsum("i,i", w, w)) / 2) / c,
            }
        figures |= {} if best is None else best.figures
        return Fit(w, figures, carry=LabelAlphas(SparseRows.concatenate(self._alphas)))


def _decisions(kind: TableParts, costs: Array) -> Decisions:
    sparse, dense, count = kind.features.sparse, kind.features.dense, int(kind.starts[-1])
    sparse = sparse if len(sparse) else SparseRows.from_lengths(np.zeros(count), [])
    matrix = sparse.to_scipy(kind.table.height - dense.shape[1])  # in which repeated features are added up
    rows, columns = (
        (form.indptr.astype(np.int64), form.indices.astype(np.uint32), form.data) for form in (matrix, matrix.tocsc())
    )
    parts_per_example = np.diff(kind.starts)
    return Decisions(rows, columns, dense, *(np.repeat(own, parts_per_example) for own in (costs, kind.costs.scales)))


def _positives_by_label(kind: TableParts) -> SparseRows:
    gold = kind.gold_counts
    places, labels = np.divmod(gold.indices.astype(np.int64), kind.table.width)
    return _grouped(kind.starts[gold.row_numbers()] + places, labels, kind.table.width)


def _grouped(items: Array, labels: Array, count: int) -> SparseRows:
    return SparseRows.from_lengths(np.bincount(labels, minlength=count), items[np.argsort(labels, kind="stable")])


def _row(rows: SparseRows, number: int) -> Array:
    return rows.indices[rows.starts[number] : rows.starts[number + 1]]
