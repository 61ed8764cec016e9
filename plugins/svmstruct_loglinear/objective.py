"""The penalised negative log-likelihood, and what all optimisers share: progress, stopping and the result."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Fit, Training, TrainingError
from svmstruct.blocks import Array
from svmstruct_loglinear.slices import Slices
from svmstruct_loglinear.vectors import penalise

_PATIENCE = 15
_WINDOW = 5
_MANY_WEIGHTS, _MANY_EXAMPLES = 20_000, 2000


class Point(NamedTuple):
    """`gradient` is that of the smooth part, and `steepest` the shortest subgradient of the whole objective."""

    w: Array
    value: float
    gradient: Array
    steepest: Array
    norm: float


class _Best(NamedTuple):
    """The point with the lowest `rank` so far, and the pass that first reached that rank."""

    rank: float
    w: Array
    value: float
    norm: float
    since: int


class Objective:
    def __init__(self, training: Training, l1: float, l2: float, slices: Slices) -> None:
        self.slices = slices
        self.training, self.options, self.l1, self.l2 = training, training.options, l1, l2
        self._score = None if self.options.dev is None else training.held_out(self.options.dev)
        self._values: list[float] = []
        self._best: _Best | None = None
        self._development: dict[str, float] = {}
        self._best_development: dict[str, float] = {}
        self._floor = self._first_norm = 0.0
        self._converged, self._stopped_by, self._evaluations = False, "", 0

    def at(self, w: Array) -> Point:
        self._evaluations += 1
        value, gradient = self.training.likelihood.total(w)
        w = self.training.pad(w)
        steepest = np.empty(len(w)) if self.l1 else gradient
        penalty, squared_norm = self.slices.sum(penalise, len(w), w, gradient, self.l1, self.l2, steepest).tolist()
        is_finite = math.isfinite(value + penalty + squared_norm)
        return Point(w, value + penalty if is_finite else math.inf, gradient, steepest, math.sqrt(squared_norm))

    def origin(self) -> Point:
        point = self.at(np.zeros(self.training.size))
        if point.value == math.inf:
            raise TrainingError(
                "the likelihood is not finite even at w = 0: psi is too large, or y is not a possible output"
            )
        self._floor, self._first_norm = 1e-6 * point.value, point.norm
        return point

    def start(self, origin: Point, save: Callable[[], Any], restore: Callable[[Any], Any]) -> Point:
        """Where to begin. `save` gives what the optimiser needs to go on after a checkpoint, and `restore` takes it."""
        self._save_optimiser = save
        with self.training.resuming() as saved:
            if saved is not None:
                rank, w, value, norm, since = saved["best"]
                w = np.array(w, np.float64).reshape(self.training.size)
                self._best = _Best(float(rank), w, float(value), float(norm), int(since))
                self._values, self._best_development = list(map(float, saved["values"])), dict(saved["development"])
                restore(saved["optimiser"])
                point = self.at(np.array(saved["w"], np.float64).reshape(self.training.size))
                self._evaluations = int(saved["evaluations"])
                return point
        previous = self.training.previous
        if previous is None:
            return origin
        return min(origin, self.at(self.training.pad(previous.w.copy())), key=lambda one: one.value)

    @property
    def passes(self) -> int:
        return len(self._values)

    def _bound(self, norm: float) -> float:
        """By strong convexity, the objective is at most this far above its minimum."""
        if norm == 0:
            return 0.0
        return norm * norm / (2 * self.l2) if self.l2 else math.inf

    def _forecast(self) -> float:
        """What is left to gain, if the gains of the last two windows of passes go on shrinking at their rate."""
        window = _WINDOW if self.l2 else 3 * _WINDOW
        if len(self._values) <= 2 * window:
            return math.inf
        first, middle, last = self._values[-2 * window - 1 :: window]
        rate = min(max((middle - last) / max(first - middle, 1e-300), 0.6), 0.95)
        return (1.5 if self.l2 else 4) * (middle - last) * rate / (1 - rate)

    def _trusts_forecast(self, point: Point, allowed: float) -> bool:
        """Badly scaled features slow progress far from the optimum, too. A small problem can afford to make sure."""
        is_wide, is_long = len(point.w) >= _MANY_WEIGHTS, len(self.training.examples) >= _MANY_EXAMPLES
        if self.l2:  # the bound is often a hundred times too cautious
            if is_wide:
                allowed *= 300
            elif is_long:
                allowed *= 20
            return self._bound(point.norm) <= allowed
        if self.l1 and not is_wide:
            return point.norm <= self.l1 * (5 if is_long else 0.05)
        return point.norm <= self._first_norm / 100

    def finished(self, point: Point, most_passes: int, steady: bool) -> bool:
        """Report a pass that ended at `point`, and say whether to stop. `steady` progress can be forecast."""
        self._values.append(point.value)
        allowed = self.options.tolerance * max(point.value, self._floor)
        left = self._bound(point.norm)
        if steady and self._trusts_forecast(point, allowed):
            left = min(left, self._forecast())
        best = self._keep_if_best(point)
        self.training.report(self.passes, point.w, objective=point.value, gradient_norm=point.norm, **self._development)
        self._converged = left <= allowed
        self._stopped_by = self.training.stop_reason(self.passes, self.options.epochs or most_passes) or ""
        if self._score is not None and self.passes - best.since >= (self.options.patience or _PATIENCE):
            self._stopped_by = "early stopping on the development data"
        if not self._converged:
            self.training.checkpoint(lambda: self._saved(point), now=bool(self._stopped_by))
        return self._converged or bool(self._stopped_by)

    def _keep_if_best(self, point: Point) -> _Best:
        """Points rank by their score on the development data, or without such data by the objective."""
        rank = point.value
        if self._score is not None:
            name, score = self._score(point.w)
            self._development = {f"development_{name}": score}
            rank = score if name == "loss" else -score
        if self._best is None or (rank, point.value) <= (self._best.rank, self._best.value):
            since = self.passes if self._best is None or rank < self._best.rank else self._best.since
            self._best = _Best(rank, point.w, point.value, point.norm, since)
            self._best_development = self._development
        return self._best

    def _saved(self, point: Point) -> dict[str, Any]:
        progress = {"values": self._values, "best": tuple(self._best or ()), "development": self._best_development}
        return progress | {"w": point.w, "optimiser": self._save_optimiser(), "evaluations": self._evaluations}

    def stalled(self, point: Point) -> None:
        """No step lowers the objective, which in floating point also happens at the optimum."""
        if not self._values or self._values[-1] != point.value:
            self.finished(point, most_passes=1, steady=True)
        allowed = max(self.options.tolerance, 1e-9) * max(point.value, self._floor)
        flat = not self.l2 and self._trusts_forecast(point, allowed)
        flat = flat and point.norm * float(np.abs(point.w).max(initial=0)) <= 1e3 * allowed
        self._converged = self._converged or self._bound(point.norm) <= allowed or flat
        self._stopped_by = "the limit of numerical precision"

    def result(self) -> Fit:
        assert self._best is not None
        _, w, value, norm, _ = self._best
        bound = self._bound(norm)
        figures = {
            "primal": value,
            "converged": self._converged,
            "certified": bound <= self.options.tolerance * value,
            "iterations": self.passes,
            "oracle_calls": self._evaluations * len(self.training.examples),
            "stopped_by": None if self._converged else self._stopped_by,
            "probabilistic": True,
            "optimizer": self.options.optimizer,
            "l1": self.l1,
            "l2": self.l2,
            "gradient_norm": norm,
            "gap_bound": bound if bound < math.inf else None,
            "nonzero_weights": int(np.count_nonzero(w)),
        }
        return Fit(w, figures | self._best_development)
