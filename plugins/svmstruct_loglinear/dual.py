"""Dual coordinate ascent, which proves how near the optimum it is. docs/crf.md describes the method."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmstruct_loglinear.dual_rows import DualRows
from svmstruct_loglinear.objective import Objective, Point
from svmstruct_loglinear.turns import Turns

_MOST_PASSES = 1000
# How often in a pass the examples' turns are worked out anew.
_ROUNDS_PER_PASS = 8
# Each call from Python has a fixed cost, but all rows of a call are found at one w, and stale rows need more passes.
_CALLS_PER_PASS = 500
# The ascent has stalled if its estimate of the gap does not halve in this many passes.
_PASSES_TO_HALVE = 12
_ROUNDING = 1e-9


class DualAscent:
    """The gaps that the steps meet only estimate the true one, which takes a pass at a fixed w.

    `_correction` is how many times the estimate the true gap was, when it was last measured.
    """

    def __init__(self, objective: Objective, rows: DualRows) -> None:
        self._objective, self._rows = objective, rows
        self._training, self._record = objective.training, objective.record
        self._examples = np.flatnonzero(self._training.example_weights)
        self._turns = Turns(self._training.example_weights > 0, self._training.random(0))
        self._estimates: list[float] = []
        self._correction = 1.0
        with self._training.resuming() as saved:
            if saved is not None:
                rows.restore(saved["rows"])
                self._turns.restore(saved["turns"])
                self._estimates, self._correction = list(map(float, saved["estimates"])), float(saved["correction"])
        self._record.unmeasured = rows.w

    def _saved(self) -> dict[str, Any]:
        own = {"rows": self._rows.save(), "estimates": self._estimates, "correction": self._correction}
        return own | {"turns": self._turns.save(), "l2": self._objective.l2}

    def run(self) -> bool:
        """Returns False if another optimiser must go on from `objective.head_start`."""
        record = self._record
        while not self._has_stalled():
            self._forget_best()
            if not self._pass():
                break
            record.passes += 1
            record.evaluations += 1
            dual, estimate = self._rows.dual(), float(self._rows.gaps.sum())
            record.lower_bound = max(record.lower_bound, dual)
            self._estimates.append(estimate)

            may_have_converged = self._may_have_converged()
            point = None
            if may_have_converged or self._record.development is not None or record.stop_reason(_MOST_PASSES):
                point = self._measure()
                if not dual - _ROUNDING * abs(dual) <= point.value < math.inf:
                    record.lower_bound, record.passes = -math.inf, record.passes - 1  # the plugin's sums are not exact
                    break
                if may_have_converged and estimate > 0:
                    self._correction = (point.value - dual) / estimate
            if self._finished(point, dual, estimate):
                return True
        self._forget_best()
        self._objective.head_start = self._rows.w
        return False

    def _forget_best(self) -> None:
        """Without development data, the result is the latest w, whether or not it has been measured."""
        if self._record.development is None:
            self._record.best = None

    def _may_have_converged(self) -> bool:
        return bool(self._rows.gaps.sum() * self._correction <= self._objective.options.tolerance * self._rows.dual())

    def _has_stalled(self) -> bool:
        recent, earlier = self._estimates[-_PASSES_TO_HALVE:], self._estimates[:-_PASSES_TO_HALVE]
        return bool(earlier) and not min(recent) < min(earlier) / 2

    def _pass(self) -> bool:
        """About as many steps as there are examples. Returns False if the rows cannot be mixed."""
        random = self._training.random(self._record.passes + 1)
        at_once = len(self._examples) // _CALLS_PER_PASS or 1
        for drawn in np.array_split(random.permutation(self._examples), _ROUNDS_PER_PASS):
            if self._record.passes > 0:
                drawn = random.permutation(self._turns.next_examples(len(drawn)))
            for first in range(0, len(drawn), at_once):
                if not self._rows.step(drawn[first : first + at_once]):
                    return False
            self._turns.note(drawn, self._rows.gaps[drawn])
            if self._training.must_cut_pass() or (self._record.passes > 0 and self._may_have_converged()):
                break
        return True

    def _measure(self) -> Point:
        w = self._rows.w
        point = self._objective.at(w if self._record.development is None else w.copy())  # a best w must not move
        if point.value < math.inf:
            self._record.keep_if_best(point.w, point.value, point.norm)
            self._record.lower_bound = max(self._record.lower_bound, point.value - self._objective.bound(point))
        return point

    def _finished(self, point: Point | None, dual: float, estimate: float) -> bool:
        """Report the pass, and say whether to stop."""
        record, tolerance = self._record, self._objective.options.tolerance
        if point is None:
            figures = {"objective": dual + estimate, "gradient_norm": None, "gap": None, "estimate": estimate}
        else:
            gap = max(point.value - record.lower_bound, 0.0)
            figures = {"objective": point.value, "gradient_norm": point.norm, "gap": gap, "estimate": None}
            record.converged = gap <= tolerance * point.value
        record.report(self._rows.w, **figures, dual=dual, target=tolerance * dual)
        record.stopped_by = record.stop_reason(_MOST_PASSES)
        if not record.converged:
            record.checkpoint(self._saved, now=bool(record.stopped_by))
        if record.stopped_by and point is None:
            self._measure()
        return record.converged or bool(record.stopped_by)
