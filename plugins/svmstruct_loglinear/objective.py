"""The penalised negative log-likelihood, and when an optimiser that follows its gradient may stop."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Training, TrainingError
from svmstruct.blocks import Array
from svmstruct_loglinear import scales
from svmstruct_loglinear.record import Record
from svmstruct_loglinear.slices import Slices
from svmstruct_loglinear.vectors import dot, penalise

# A forecast is from two windows of at least this many passes, and is multiplied for safety.
_WINDOW, _SAFETY = 25, 3
# By how many times the bound is taken to be too cautious, at most.
_CAUTION = 20
_FEW_WEIGHTS, MANY_WEIGHTS, _MANY_EXAMPLES = 2000, 20_000, 2000
# The share of the objective that may be rounding, and for how many passes a run may gain no more than that.
ROUNDING, _IDLE_PASSES = 1e-12, 50


class Point(NamedTuple):
    """`gradient` is that of the smooth part, and `steepest` the shortest subgradient of the whole objective."""

    w: Array
    value: float
    gradient: Array
    steepest: Array
    norm: float


class Objective:
    """`head_start` is a w to begin from, if that is better than 0."""

    def __init__(self, training: Training, l1: float, l2: float, slices: Slices) -> None:
        self.slices, self.record = slices, Record(training)
        self.training, self.options, self.l1, self.l2 = training, training.options, l1, l2
        self.head_start = None if training.previous is None else training.previous.w
        self._values: list[float] = []
        self._floor = self._first_norm = 0.0
        self._last: Point | None = None

    def at(self, w: Array) -> Point:
        self.record.evaluations += 1
        value, gradient = self.training.likelihood.total(w, saves_memory=self.record.optimizer == "dual")
        w = self.training.pad(w)
        steepest = np.empty(len(w)) if self.l1 else gradient
        penalty, squared_norm = self.slices.sum(penalise, len(w), w, gradient, self.l1, self.l2, steepest).tolist()
        is_finite = math.isfinite(value + penalty + squared_norm)
        return Point(w, value + penalty if is_finite else math.inf, gradient, steepest, math.sqrt(squared_norm))

    def origin(self) -> Point:
        point = self.at(np.zeros(self.training.size))
        if point.value == math.inf:
            raise TrainingError(
                "the likelihood or its gradient is not finite even at w = 0: "
                "a feature in psi is too large to square, or y is not a possible output"
            )
        self.has_few_weights = len(point.w) <= _FEW_WEIGHTS
        with np.errstate(over="ignore"):
            self.scales = scales.measure(self.training, point.gradient)
        self._floor, self._first_norm = 1e-6 * point.value, self._unit_free_norm(point)
        return point

    def start(self, origin: Point, save: Callable[[], Any], restore: Callable[[Any], Any]) -> Point:
        """Where to begin. `save` gives what the optimiser needs to go on after a checkpoint, and `restore` takes it."""
        self._save_optimiser = save
        with self.training.resuming() as saved:
            is_resumed = saved is not None and "optimiser" in saved  # the dual ascent leaves none
            if is_resumed:
                self._values = list(map(float, saved["values"]))
                restore(saved["optimiser"])
                w, evaluations = np.array(saved["w"], np.float64).reshape(self.training.size), int(saved["evaluations"])
        if is_resumed:
            point = self.at(w)
            self.record.evaluations = evaluations
            return point
        if self.head_start is None:
            return origin
        return min(origin, self.at(self.training.pad(self.head_start.copy())), key=lambda one: one.value)

    @property
    def passes(self) -> int:
        return self.record.passes

    @property
    def is_stuck(self) -> bool:
        values = self._values
        return len(values) > _IDLE_PASSES and values[-_IDLE_PASSES - 1] <= values[-1] * (1 + ROUNDING)

    def bound(self, point: Point) -> float:
        """The objective is at most this far above its minimum: by strong convexity with L2, by duality with L1."""
        if point.norm == 0:
            return 0.0
        bound = point.norm * point.norm / (2 * self.l2) if self.l2 else math.inf
        return min(bound, self._l1_gap(point)) if self.l1 and point.value < math.inf else bound

    def _l1_gap(self, point: Point) -> float:
        """The dual is the entropy of any distributions whose expected Ψ is within μ₁ of the gold Ψ in every place.

        A mixture of a share of the model's with the gold outputs is such a one, and has at least that share of the
        model's entropy, which is the negative log-likelihood less ⟨w, its gradient⟩.
        """
        w = point.w
        slopes = point.gradient - self.l2 * w if self.l2 else point.gradient
        entropy = point.value - self.l1 * float(np.abs(w).sum()) - self.l2 / 2 * dot(w, w) - dot(w, slopes)
        share = self.l1 / max(float(slopes.max()), -float(slopes.min()), self.l1)
        return max(point.value - share * entropy, 0.0)

    def _unit_free_norm(self, point: Point) -> float:
        """The length of the gradient, in which a large feature counts no more than another."""
        if self.has_few_weights:
            slopes = point.steepest / np.sqrt(np.where(self.scales.curvature > 0, self.scales.curvature, 1.0))
        else:
            slopes = point.steepest / self.scales.units
        return math.sqrt(dot(slopes, slopes))

    def _forecast(self) -> float:
        """What is left to gain, if the gains of the last two windows of passes go on shrinking at their rate.

        The windows grow with the run: a problem that needs many passes also has long stretches of little gain.
        """
        window = max(_WINDOW, len(self._values) // 4)
        if len(self._values) <= 2 * window:
            return math.inf
        first, middle, last = self._values[-2 * window - 1 :: window]
        rate = min(max((middle - last) / max(first - middle, 1e-300), 0.5), 0.95)
        return _SAFETY * (middle - last) * rate / (1 - rate)

    def _trusts_forecast(self, point: Point, bound: float, allowed: float) -> bool:
        """Progress also slows far from the optimum, above all on raw measurements. A small problem can make sure."""
        is_wide, is_long = len(point.w) >= MANY_WEIGHTS, len(self.training.examples) >= _MANY_EXAMPLES
        is_doubtful = self.has_few_weights or self.scales.has_large_features
        if not (self.l1 or self.l2):  # there is no bound
            return self._unit_free_norm(point) <= self._first_norm * (1e-6 if is_doubtful else 0.01)
        if is_doubtful:
            return is_wide and bound <= _CAUTION * allowed
        if self.l2:
            return (is_wide or is_long) and bound <= _CAUTION * allowed
        if not is_wide:
            return point.norm <= self.l1 * (5 if is_long else 0.05)
        return point.norm <= self._first_norm / 100

    def finished(self, point: Point, most_passes: int, steady: bool) -> bool:
        """Report a pass that ended at `point`, and say whether to stop. `steady` progress can be forecast."""
        record = self.record
        record.passes += 1
        self._values.append(point.value)
        allowed = self.options.tolerance * max(point.value, self._floor)
        bound = self.bound(point)
        if not record.is_convex:  # the bound then holds only nearby, and an earlier one says nothing
            record.lower_bound = -math.inf
        if bound < math.inf:
            record.lower_bound = max(record.lower_bound, point.value - bound)
        left = point.value - record.lower_bound
        if steady and self._trusts_forecast(point, bound, allowed):
            left = min(left, self._forecast())
        record.keep_if_best(point.w, point.value, point.norm)
        self._last = point
        record.report(point.w, objective=point.value, gradient_norm=point.norm)
        record.converged, record.stopped_by = left <= allowed, record.stop_reason(most_passes)
        if not record.converged:
            record.checkpoint(lambda: self._saved(point), now=bool(record.stopped_by))
        return record.converged or bool(record.stopped_by)

    def _saved(self, point: Point) -> dict[str, Any]:
        return {"values": self._values, "l2": self.l2, "w": point.w, "optimiser": self._save_optimiser()}

    def stalled(self, point: Point) -> None:
        """No step lowers the objective, which in floating point also happens at the optimum."""
        if not self._values or self._values[-1] != point.value:
            self.finished(point, most_passes=1, steady=True)
        allowed = max(self.options.tolerance, 1e-9) * max(point.value, self._floor)
        flat = not self.l2 and self._trusts_forecast(point, self.bound(point), allowed)
        flat = flat and float(np.abs(point.steepest * point.w).sum()) <= 1e3 * allowed
        record = self.record
        record.converged = record.converged or point.value - record.lower_bound <= allowed or flat
        record.stopped_by = "the limit of numerical precision"

    def cut_short(self, reason: str) -> None:
        """End in the middle of a pass. Stochastic steps have by then changed what a checkpoint would need."""
        self.record.converged, self.record.stopped_by = False, reason
        if (last := self._last) is not None and self.record.optimizer in ("lbfgs", "batch"):
            self.record.checkpoint(lambda: self._saved(last), now=True)
