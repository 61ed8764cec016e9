"""How near the optimum training provably is.

Any feasible α gives a lower bound, the dual. An exact oracle pass at a fixed w gives an upper bound, that w's primal.
"""

from __future__ import annotations

import logging
import math
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import TrainingError
from svmstruct.engine.constraints import InitialConstraints
from svmstruct.engine.loop_state import LoopState
from svmstruct.engine.problem import Problem
from svmstruct.engine.row_store import squared_norm
from svmstruct.engine.separation import SOME_EXAMPLE, Pass
from svmstruct.engine.working_sets import WorkingSets
from svmstruct.io.archive import pack_weights

log = logging.getLogger("svmstruct")
DEFAULT_RELATIVE_GAP = 0.01
DEFAULT_HARD_EPSILON = 0.01
ROUNDING = 1e-14
_STRAGGLERS = 0.01


class Certificate:
    """Keeps the best primal in the loop's state, and compares it with the dual there."""

    def __init__(self, problem: Problem, state: LoopState) -> None:
        self._problem, self._state = problem, state

    @property
    def gap(self) -> float:
        return max(self._state.primal - self._state.dual, 0.0)

    def target(self) -> float:
        """The gap at which to stop; for the hard margin, the violation."""
        problem = self._problem
        if problem.is_hard:
            return problem.epsilon or DEFAULT_HARD_EPSILON
        if problem.epsilon is not None:
            return problem.c * problem.epsilon
        return DEFAULT_RELATIVE_GAP / (1 - DEFAULT_RELATIVE_GAP) * self._state.dual

    def threshold(self, sets: WorkingSets) -> float:
        """By how much a row must exceed its set's slack to be added."""
        per_example = self.target()
        if not self._problem.is_hard:
            per_example /= float(self._problem.costs.sum())
        if self._state.exact:
            return per_example * self._state.tightness / 10
        # With no certificate to wait for, this threshold is what ends training.
        if self._problem.epsilon is None:
            return max(per_example, sets.mean_b() / 20)
        return per_example

    def note_primal(self, slacks: Array, doubts: Array | None, constraints: InitialConstraints) -> None:
        """Keep the current w if it is the best so far. These are its true slacks, or at most `doubts` above them."""
        problem, state = self._problem, self._state
        doubt = None
        half_norm = squared_norm(state.w) / 2
        if problem.is_hard:
            smallest_margin = 1 - float(slacks.max())
            if not smallest_margin > 0:
                return
            scale = 1 / smallest_margin  # w times this satisfies every constraint
            primal = half_norm * scale**2
        else:
            scale = 1.0
            primal = half_norm + problem.formulation.slack_cost(problem.costs, slacks)
            if not math.isfinite(primal):
                raise TrainingError("the objective is too large to compute with; scale the features down or lower C")
            if doubts is not None:
                doubt = primal - half_norm - problem.formulation.slack_cost(problem.costs, slacks - doubts)
        primal += constraints.penalty(state.w)
        # An inexact search makes early objectives look too good, and loose bounds make late ones look too bad. So
        # there the latest w is kept.
        to_beat = state.primal if state.exact and not self._is_loose(doubt) else math.inf
        if primal < to_beat:
            state.doubt = doubt
            state.primal, state.best_w, state.best_slacks = primal, pack_weights(state.w, scale), slacks.copy()

    def _is_loose(self, doubt: float | None) -> bool:
        """Whether the search's bounds leave the gap little chance to close."""
        return doubt is not None and doubt > self.target() / 2

    def note_beaten_oracle(self, example: int) -> None:
        where = "" if example == SOME_EXAMPLE else f"example {example + 1}: "
        self._void(
            f"{where}the oracle returned an output that is less violated than one it found before, so it is not exact"
        )

    def _void(self, reason: str) -> None:
        if self._state.exact:
            self._state.exact = False
            log.warning("%s and the result has no certificate; `svmstruct check` can find the fault", reason)

    def is_met(self, found: Pass, sets: WorkingSets, slacks: Array) -> bool:
        """Whether training may stop, after a pass at a fixed w that found these slacks."""
        state, target = self._state, self.target()
        if not state.exact:
            return self.has_few_rows(found, sets) and state.estimate <= 2 * max(
                target, self.threshold(sets) * self._problem.c
            )
        if self._problem.is_hard:
            # Violations of up to ε put up to about 2ε of the objective into the gap, and the rest is held to as much.
            is_separated = state.best_w is not None and slacks.max() <= target
            return bool(is_separated and self.gap <= 4 * target * state.primal)
        if state.primal == 0:
            return True
        if state.doubt is not None and self._is_loose(state.doubt):
            return self.gap - state.doubt <= target / 2 or self.gap <= target
        return self.gap <= target and state.primal - state.dual + self._rounding_error(sets) <= target

    def has_few_rows(self, found: Pass, sets: WorkingSets) -> bool:
        """An inexact search goes on finding the odd row, long after the objective has settled."""
        return found.added <= (0 if self._state.exact else _STRAGGLERS * sets.set_count)

    def _rounding_error(self, sets: WorkingSets) -> float:
        size = self._state.primal
        if self._problem.formulation.norm == 1:
            # Each slack is a difference of numbers as large as b, and C multiplies its error.
            size += float(self._problem.costs.sum()) * sets.totals().largest_b
        return ROUNDING * size

    def figures(self, example_weights: Array, training_loss: float | None, converged: bool) -> dict[str, Any]:
        """For the summary. The slacks bound the training loss, which is one more test of the searches."""
        state = self._state
        assert state.best_slacks is not None
        bound = self._problem.formulation.risk_bound(example_weights, state.best_slacks)
        if state.doubt is not None:  # a prediction that is not the best output may lose any amount
            bound = None
        if bound is not None and training_loss is not None and training_loss > bound + 1e-6 * (1 + training_loss):
            self._void(
                "the training loss exceeds its bound, so a search is not exact or cannot reach some gold output,"
            )
        is_loose = self._is_loose(state.doubt) and self.gap > self.target()
        if converged and state.exact and is_loose:
            log.info(
                "the result is not certified, since the search is not exact here; its bounds prove only that the "
                "objective is at most %.3g above the optimum",
                self.gap,
            )
        return {
            "primal": state.primal,
            "dual": state.dual,
            "gap": self.gap if state.exact else None,
            "certified": converged and state.exact and not is_loose,
            "mean_slack": float(state.best_slacks.mean()),
            "nonzero_slacks": int(np.count_nonzero(state.best_slacks)),
            "training_loss": training_loss,
            "loss_bound": bound if state.exact else None,
        }
