"""Choosing a solver for independent parts, and running it pass by pass. Every pass ends with its exact gap."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, SparseRows
from svmstruct.base.errors import TrainingError
from svmstruct.engine.certificate import ROUNDING, Certificate
from svmstruct.engine.early_stopping import BestPass
from svmstruct.engine.independent.by_label import ByLabel
from svmstruct.engine.independent.by_part import ByPart
from svmstruct.engine.independent.steps import DUAL, FIGURES, LOSS, PRIMAL, SLACK
from svmstruct.engine.loop_state import LoopState
from svmstruct.engine.problem import Problem
from svmstruct.engine.row_store import squared_norm
from svmstruct.engine.solvers.choice import FEW_WEIGHTS, QUICK_ROWS
from svmstruct.io.archive import unpack_weights
from svmstruct.structure.parts.kinds import TableParts
from svmstruct.training.context import Training
from svmstruct.training.development import EARLY_STOPPING
from svmstruct.training.results import Fit, WorkingSet

# Up to so many, a working set for each example soon has the labels that count.
_FEW_LABELS, _FEW_CLASSES = 20, 100
_MOST_PASSES = 1000


class FoundAlphas(NamedTuple):
    """What a run leaves for one with another C."""

    alphas: SparseRows


def kind_to_solve(training: Training) -> TableParts | None:
    """The kind of part, if its parts are independent, and working sets are not the better choice."""
    options = training.options
    is_plain_svm1 = options.slack_norm == 1 and options.rescaling == "margin" and not options.hard_margin
    if not is_plain_svm1 or options.one_slack or options.keep_working_sets or options.qp not in ("auto", "block"):
        return None
    with training.resuming() as saved:
        if saved is not None and "alphas" not in saved:
            return None
    kind = training._shard.only_kind()
    if kind is None or not _pays(kind, options.qp):
        return None
    return kind if training._shard.has_independent_parts() and not training.initial_constraints()[1] else None


def _pays(kind: TableParts, qp: str) -> bool:
    table = kind.table
    if kind.labelling.options > 1:
        has_labels = isinstance(kind.gold, np.ndarray) and kind.gold.min(initial=0) >= 0
        return table.width > _FEW_CLASSES and table.is_full and has_labels
    # OSQP is quick on few rows, and Newton steps on few weights, however uneven the features are.
    is_small = kind.sizes.sum() <= QUICK_ROWS or (table.end <= FEW_WEIGHTS and table.width <= _FEW_LABELS)
    return qp == "block" or not is_small


class IndependentParts:
    def __init__(self, training: Training, kind: TableParts) -> None:
        self._training, self._problem, self._starts = training, Problem.of(training), kind.starts
        self._steps = (ByLabel if kind.labelling.options == 1 else ByPart)(training, self._problem, kind)
        self._at_zero = kind.labelling.choices_per_part * float((self._steps.costs * self._steps.margins).sum())
        self._state = LoopState(np.zeros(training.size))
        self._certificate = Certificate(self._problem, self._state)
        development = training.development()
        self._best_pass = None if development is None else BestPass(development)
        self._best_totals = np.zeros(len(FIGURES))
        with training.resuming() as saved:
            if saved is not None:
                self._restore(saved)
            elif training.previous is not None and isinstance(training.previous.carry, FoundAlphas):
                self._steps.start_from(training.previous.carry.alphas)

    def _saved(self) -> dict[str, Any]:
        return {
            "C": self._problem.c,
            "iteration": self._state.iteration,
            "alphas": list(self._steps.alphas.arrays),
            "best_pass": self._best_pass and [self._best_pass.save(), self._best_totals],
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        self._state.iteration = int(saved["iteration"])
        self._steps.start_from(SparseRows(*saved["alphas"]))
        if self._best_pass is not None:
            self._best_pass.since = self._state.iteration
            if saved["best_pass"]:
                self._best_pass.restore(saved["best_pass"][0], len(self._state.w))
                self._best_totals = saved["best_pass"][1]

    def run(self) -> Fit:
        training, state = self._training, self._state
        while True:
            state.iteration += 1
            totals = self._steps.run_pass(state.w, state.iteration)
            if not math.isfinite(totals[PRIMAL]):
                raise TrainingError("the objective is too large to compute with; scale the features down or lower C")
            state.primal, state.dual = totals[PRIMAL], totals[DUAL]
            self._report(totals)
            if self._is_certified():
                return self._fit(totals, None)
            limit = training.stop_reason(state.iteration, _MOST_PASSES)
            if limit is None and self._best_pass is not None:
                limit = self._best_pass.stop_reason(state.iteration)
            training.checkpoint(self._saved, now=limit is not None)
            if limit is not None:
                return self._fit(totals, limit)

    def _is_certified(self) -> bool:
        primal, dual = self._state.primal, self._state.dual
        rounding = ROUNDING * (primal + self._at_zero)
        return bool(primal == 0 or primal - dual + rounding <= self._certificate.target())

    def _working_set(self, i: int) -> WorkingSet:
        """For a callback. Each α stands for one label of one of the example's parts."""
        ((_, found),) = self._training.oracle.violations(self._state.w, np.array([i]), None, outputs=False)
        margin = (found.differences.explicit_values() * self._state.w[found.differences.indices]).sum()
        stored, first, stop = self._steps.alphas, *self._starts[i : i + 2]
        parts = stored.indices if isinstance(self._steps, ByLabel) else stored.row_numbers()
        alphas = stored.values[(first <= parts) & (parts < stop)].tolist()
        return WorkingSet([None] * len(alphas), alphas, max(float(found.losses[0] - margin), 0.0))

    def _report(self, totals: Array) -> None:
        state = self._state
        development = {}
        if self._best_pass is not None and not self._training.must_cut_pass():
            if self._best_pass.offer(state.w, state.iteration):
                self._best_totals = totals
            development = self._best_pass.development.figures
        self._training.report(
            state.iteration,
            state.w,
            self._working_set,
            dual=state.dual,
            primal=state.primal,
            gap=self._certificate.gap,
            target=self._certificate.target(),
            rows=len(self._steps.alphas.indices),
            active_rows=len(self._steps.alphas.indices),
            **development,
        )

    def _fit(self, last: Array, stopped_by: str | None) -> Fit:
        w, totals, best, c = self._state.w, last, self._best_pass, self._problem.c
        if best is not None and best.w is not None and self._best_totals is not last:
            w, totals, stopped_by = unpack_weights(best.w, into=w), self._best_totals, stopped_by or EARLY_STOPPING
        figures = {
            "converged": stopped_by is None,
            "certified": stopped_by is None,
            "stopped_by": stopped_by,
            "primal": totals[PRIMAL],
            "dual": last[DUAL],
            "gap": max(totals[PRIMAL] - last[DUAL], 0.0),
            "iterations": self._state.iteration,
            "qp": "block",
            "seconds": self._training.seconds,
            "formulation": self._problem.formulation.name,
            "C": c,
            "rows": len(self._steps.alphas.indices),
            "active_rows": len(self._steps.alphas.indices),
        }
        if not math.isnan(totals[LOSS]):  # every label has been measured
            figures |= {
                "mean_slack": totals[SLACK] / len(self._problem.costs),
                "training_loss": totals[LOSS] / c,
                "loss_bound": (totals[PRIMAL] - squared_norm(w) / 2) / c,
            }
        figures |= {} if best is None else best.figures
        return Fit(w, figures, carry=FoundAlphas(self._steps.alphas))
