"""Dual coordinate ascent, which proves how near the optimum it is. docs/crf.md describes the method."""

from __future__ import annotations

import math
from typing import Any

from svmstruct import CutShort
from svmstruct_loglinear.dual_steps import StepsHere, StepsInShards
from svmstruct_loglinear.objective import Objective, Point

_MOST_PASSES = 1000
# The ascent has stalled if its estimate of the gap does not halve in this many passes.
_PASSES_TO_HALVE = 12
_ROUNDING = 1e-9


class DualAscent:
    """The gaps that the steps meet only estimate the true one, which takes a pass at a fixed w.

    `_correction` is how many times the estimate the true gap was, when it was last measured.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective, self._training, self._record = objective, objective.training, objective.record
        self._shards = self._training.shards
        steps = StepsHere if self._shards is None else StepsInShards
        self._steps: StepsHere | StepsInShards = steps(self._training, objective.l1, objective.l2)
        self._estimates: list[float] = []
        self._correction = 1.0
        with self._training.resuming() as saved:
            if saved is not None:
                self._steps.restore(saved)
                self._estimates, self._correction = list(map(float, saved["estimates"])), float(saved["correction"])
        self._record.unmeasured = self._steps.w

    def _saved(self) -> dict[str, Any]:
        own = {"estimates": self._estimates, "correction": self._correction, "l2": self._objective.l2}
        return own | self._steps.save()

    def run(self) -> bool:
        """Returns False if another optimiser must go on from `objective.head_start`."""
        record = self._record
        while not self._has_stalled():
            self._forget_best()
            if not self._pass():
                break
            record.passes += 1
            record.evaluations += 1
            dual, estimate = self._steps.dual(), self._steps.estimate()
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
        self._objective.head_start = self._steps.w
        if self._shards is not None:
            self._shards.stop()
        return False

    def _forget_best(self) -> None:
        """Without development data, the result is the latest w, whether or not it has been measured."""
        if self._record.development is None:
            self._record.best = None

    def _may_have_converged(self) -> bool:
        return bool(self._steps.estimate() * self._correction <= self._objective.options.tolerance * self._steps.dual())

    def _has_stalled(self) -> bool:
        recent, earlier = self._estimates[-_PASSES_TO_HALVE:], self._estimates[:-_PASSES_TO_HALVE]
        return bool(earlier) and not min(recent) < min(earlier) / 2

    def _pass(self) -> bool:
        """Returns False if the rows cannot be mixed."""
        record, shards = self._record, self._shards
        losses = 0 if shards is None else shards.losses
        try:
            can_mix = self._steps.take_pass(record.passes + 1, self._may_have_converged)
        except CutShort:
            record.unmeasured = self._steps.w if shards is None else shards.latest(self._steps.w)
            raise
        record.unmeasured = self._steps.w
        if shards is not None and shards.losses > losses:  # a setback is no stall
            self._estimates.clear()
        return can_mix

    def _measure(self) -> Point:
        w = self._steps.w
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
        record.report(self._steps.w, **figures, dual=dual, target=tolerance * dual)
        record.stopped_by = record.stop_reason(_MOST_PASSES)
        if not record.converged:
            record.checkpoint(self._saved, now=bool(record.stopped_by))
        if record.stopped_by and point is None:
            self._measure()
        return record.converged or bool(record.stopped_by)
