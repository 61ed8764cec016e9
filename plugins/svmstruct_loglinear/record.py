"""The record of a run, whichever optimiser makes it: its passes, its best point, its checkpoints and its result."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Fit, Training
from svmstruct.blocks import Array

_EARLY_STOPPING = "early stopping on the development data"


class Best(NamedTuple):
    """The point with the lowest `rank` so far, and the pass that first reached that rank."""

    rank: float
    w: Array
    value: float
    norm: float
    since: int


class Record:
    """`optimizer` names the one at work, and `lower_bound` is proven to lie below the optimum, if it `is_convex`.

    `unmeasured` is the result of a run that is cut short while it has no `best`.
    """

    def __init__(self, training: Training) -> None:
        self._training, self._options = training, training.options
        self.development = training.development()
        self.optimizer: str = self._options.optimizer
        self.is_convex = training.hidden == "nothing"
        self.passes = self.evaluations = 0
        self.lower_bound, self._latest = -math.inf, math.inf
        self.converged, self.stopped_by = False, ""
        self.best: Best | None = None
        self._figures: dict[str, float] = {}
        self._best_development: dict[str, float] = {}
        self.unmeasured = np.zeros(training.size) if training.previous is None else training.previous.w
        with training.resuming() as saved:
            if saved is not None:
                self._restore(saved)

    def _restore(self, saved: dict[str, Any]) -> None:
        if saved["best"]:
            rank, w, value, norm, since = saved["best"]
            w = np.array(w, np.float64).reshape(self._training.size)
            self.best = Best(float(rank), w, float(value), float(norm), int(since))
        self._best_development = dict(saved["development"])
        self.passes = int(saved["passes"])
        self.evaluations = int(saved["evaluations"])
        self.lower_bound = float(saved["lower_bound"])

    def keep_if_best(self, w: Array, value: float, norm: float) -> None:
        """Points rank by their score on the development data, or without such data by the objective."""
        rank = self._latest = value
        if self.development is not None:
            self.development.measure(w)
            rank, self._figures = self.development.rank, self.development.figures
        if self.best is None or (rank, value) <= (self.best.rank, self.best.value):
            since = self.passes if self.best is None or rank < self.best.rank else self.best.since
            self.best = Best(rank, w, value, norm, since)
            self._best_development = self._figures

    def stop_reason(self, most_passes: int) -> str:
        """Why the run must end after this pass, if it must."""
        passes_since_best = 0 if self.best is None else self.passes - self.best.since
        if self.development is not None and (reason := self.development.stop_reason(passes_since_best)):
            return reason
        return self._training.stop_reason(self.passes, self._options.epochs or most_passes) or ""

    def report(self, w: Array, **figures: float | None) -> None:
        self._training.report(self.passes, w, **figures, **self._figures)

    def checkpoint(self, of_optimiser: Callable[[], dict[str, Any]], now: bool) -> None:
        def state() -> dict[str, Any]:
            return of_optimiser() | {
                "optimizer": self.optimizer,
                "passes": self.passes,
                "evaluations": self.evaluations,
                "lower_bound": self.lower_bound,
                "best": tuple(self.best or ()),
                "development": self._best_development,
            }

        self._training.checkpoint(state, now)

    def result(self, l1: float, l2: float) -> Fit:
        w, value, norm, gap = self.unmeasured, None, None, None
        if self.best is not None:
            _, w, value, norm, _ = self.best
            if self.is_convex and self.lower_bound > -math.inf:
                gap = max(value - self.lower_bound, 0.0)
        certified = value is not None and gap is not None and gap <= self._options.tolerance * value
        converged, stopped_by = self.converged or certified, self.stopped_by
        if not certified and converged and self.best is not None and self.best.value > self._latest:
            converged, stopped_by = False, _EARLY_STOPPING  # the result is an earlier w than the one that converged
        figures = {
            "primal": value,
            "dual": None if value is None or gap is None else value - gap,
            "gap": gap,
            "converged": converged,
            "certified": certified,
            "iterations": self.passes,
            "oracle_calls": self.evaluations * len(self._training.examples),
            "stopped_by": None if converged else stopped_by,
            "probabilistic": True,
            "optimizer": self.optimizer,
            "l1": l1,
            "l2": l2,
            "gradient_norm": norm,
            "nonzero_weights": int(np.count_nonzero(w)),
        }
        return Fit(w, figures | self._best_development)
