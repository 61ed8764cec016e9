"""The cutting-plane loop, which alternates oracle passes with QP solves and stops on a certificate."""

from __future__ import annotations

import logging
import math
from typing import Any

import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array
from svmstruct.base.errors import TrainingError
from svmstruct.engine.constraints import InitialConstraints
from svmstruct.engine.default_c import default_cost
from svmstruct.engine.formulation import Formulation
from svmstruct.engine.loop_state import LoopState
from svmstruct.engine.row_store import squared_norm
from svmstruct.engine.separation import OneSlackSeparator, Pass, Separator
from svmstruct.engine.solvers.choice import ChosenSolver
from svmstruct.engine.solvers.interface import Goal
from svmstruct.engine.solvers.joint import Unbounded
from svmstruct.engine.working_sets import Totals, WorkingSets
from svmstruct.io.archive import pack_weights, unpack_weights
from svmstruct.training.context import Training
from svmstruct.training.results import Fit

log = logging.getLogger("svmstruct")
DEFAULT_RELATIVE_GAP = 0.01
DEFAULT_HARD_EPSILON = 0.01
SMALLEST_RELATIVE_MARGIN = 1e-4
_TIGHTEST = 1e-6
_ROUNDING = 1e-14
_STALLED = "a lack of progress (centre and scale the features, lower C, or allow a larger gap)"


class CuttingPlanes:
    """Any feasible α gives a lower bound, the dual; an exact oracle pass at a fixed w gives that w's true primal."""

    def __init__(self, training: Training) -> None:
        self._training, self._options = training, training.options
        self._formulation = Formulation.of(self._options)
        self._hard = self._formulation.norm == 0
        self._declared_inexact = training.inexact
        count = len(training.examples)
        self._c = 1.0 if self._hard else self._options.C or default_cost(training)
        if not self._hard and self._options.C is None:
            log.info("using C = %g; set another with -c", self._c)
        self._costs = training.example_weights * self._c / count
        kind = OneSlackSeparator if self._options.one_slack else Separator
        self._separator = kind(training, self._formulation, self._costs)
        self._sets = self._separator.sets
        self._stated = InitialConstraints(training, self._formulation, self._c / count, self._sets)
        self._solver = ChosenSolver(self._options.qp, len(self._sets.sets))
        self._state = LoopState(np.zeros(training.size), exact=not self._declared_inexact)
        with training.resuming() as saved:
            if saved is not None:
                self._restore(saved)
                return
        if training.previous is not None and training.previous.carry is not None:
            self._adopt(*training.previous.carry)
        elif training.previous is not None:
            self._start_near(training.previous.w)

    def _saved(self) -> dict[str, Any]:
        loop = self._state.save()
        return {"loop": loop, "sets": self._sets.save(), "solver": self._solver.save(), "calls": self._separator.calls}

    def _restore(self, saved: dict[str, Any]) -> None:
        self._state = LoopState.load(saved["loop"], self._training.size, len(self._costs))
        self._sets.restore(saved["sets"], self._training.size)
        self._solver.restore(saved["solver"])
        self._separator.calls = int(saved["calls"])

    def _start_near(self, w: Array) -> None:
        """A w alone has no α. But it is a candidate result, and the rows that it violates are likely to count."""
        state = self._state
        state.w = self._separator.run(w, 0.0, None).w
        state.estimate = float(self._sets.sets["gap"].sum())
        self._note_primal()
        state.w = np.zeros(len(state.w))
        self._optimise(Pass(state.w, self._sets.added, math.inf, None, True))

    def _adopt(self, sets: WorkingSets, form: tuple[Formulation, bool]) -> None:
        """Start from the rows and the α that another C left."""
        if form == (self._formulation, self._options.one_slack) and not self._sets.count:
            sets.sets[["limit", "ridge"]] = self._sets.sets[["limit", "ridge"]]
            self._sets = self._separator.sets = sets
            self._state.dual = sets.settle(self._state.w)

    def run(self) -> Fit:
        state, began = self._state, clock.now()
        most_passes = 10_000 if self._options.one_slack else 200 if self._declared_inexact else 1000
        while True:
            # The last pass is spent on measuring, so that even a run that is cut short knows its gap.
            stopped_by = self._training.stop_reason(state.iteration + 1, most_passes)
            if state.iteration:
                self._training.checkpoint(self._saved, now=bool(stopped_by))
            state.iteration += 1
            if stopped_by and state.iteration == 1:
                self._optimise(self._separate(measuring=not self._moves))
                state.iteration += 1
            measuring = bool(stopped_by) or state.measure_next or not self._moves
            found = self._separate(measuring)
            converged = self._converged(found) if measuring else False
            if not converged and not found.added and found.complete:
                state.tightness /= 10 if measuring else 1
                stopped_by = stopped_by or (_STALLED if state.tightness < _TIGHTEST else None)
            goes_on = not converged and not stopped_by
            totals = self._optimise(found) if goes_on else self._sets.totals()
            converged = converged or (goes_on and measuring and self._closed_from_below(found))
            self._report(measuring, totals)
            if converged or stopped_by:
                return self._finish(converged, stopped_by, clock.now() - began)

    @property
    def _moves(self) -> bool:
        """Whether w may move during a pass."""
        one_batch = self._options.one_slack or self._training.oracle.once_per_pass
        return self._solver.steps_during_pass and not one_batch

    def _target(self) -> float:
        """The gap at which to stop; for the hard margin, the violation."""
        if self._hard:
            return self._options.epsilon or DEFAULT_HARD_EPSILON
        if self._options.epsilon is not None:
            return self._c * self._options.epsilon
        return DEFAULT_RELATIVE_GAP / (1 - DEFAULT_RELATIVE_GAP) * self._state.dual

    def _threshold(self) -> float:
        """By how much a row must exceed its set's slack to be added."""
        per_example = self._target() / (1.0 if self._hard else float(self._costs.sum()))
        if self._state.exact:
            return per_example * self._state.tightness / 10
        # With no certificate to wait for, this threshold is what ends training.
        b = self._sets.rows["b"][self._sets.slots()]
        return per_example if self._options.epsilon or not len(b) else max(per_example, float(b.mean()) / 20)

    def _separate(self, measuring: bool) -> Pass:
        state = self._state
        if measuring:
            self._stated.project(state.w)
            state.dual = self._sets.settle(state.w)
        random = None if measuring else self._training.random(2 * state.iteration)
        found = self._separator.run(state.w, self._threshold(), random)
        state.w = found.w
        gaps = self._sets.sets["gap"]
        previous, state.estimate = state.estimate, float(gaps.max() if self._hard else gaps.sum())
        if found.beaten is not None and state.exact:
            state.exact = False
            log.warning(
                "%sthe oracle returned an output that is less violated than one it found before, so it is not exact "
                "and the result has no certificate; `svmstruct check` can find the fault",
                f"example {found.beaten + 1}: " if found.beaten >= 0 else "",
            )
        if measuring:
            self._note_primal()
        shrink = min(state.estimate / previous, 1.0) if 0 < previous < math.inf else 1.0
        expected = state.estimate * max(shrink, 0.3)
        state.measure_next = not found.added or (state.exact and expected <= self._target())
        return found

    def _note_primal(self) -> None:
        """Keep the w just measured if it is the best so far."""
        state, slacks = self._state, self._separator.slacks
        half_norm, scale = squared_norm(state.w) / 2, 1.0
        if not self._hard:
            primal = half_norm + self._formulation.slack_cost(self._costs, slacks)
            if not math.isfinite(primal):
                raise TrainingError("the objective is too large to compute with; scale the features down or lower C")
        elif slacks.max() < 1:  # w divided by its smallest margin satisfies every constraint
            scale = 1 / (1 - float(slacks.max()))
            primal = half_norm * scale**2
        else:
            return
        primal += self._stated.penalty(state.w)
        if primal < (state.primal if state.exact else math.inf):
            state.primal, state.best_w, state.best_slacks = primal, pack_weights(state.w, scale), slacks.copy()

    def _converged(self, found: Pass) -> bool:
        state = self._state
        if not state.exact:
            return not found.added and state.estimate <= 2 * max(self._target(), self._threshold() * self._c)
        if self._hard:
            # Violations of up to ε put up to about 2ε of the objective into the gap, and the rest is held to as much.
            separated = state.best_w is not None and self._separator.slacks.max() <= self._target()
            return bool(separated and state.primal - state.dual <= 4 * self._target() * state.primal)
        if state.primal - state.dual > self._target() and state.primal:
            return False
        # Each slack is a difference of numbers as large as b, and C multiplies its rounding error.
        largest_b = self._sets.totals().largest_b
        rounding = _ROUNDING * (state.primal + float(self._costs.sum()) * largest_b * (self._formulation.norm == 1))
        return state.primal - state.dual + rounding <= self._target() or state.primal == 0

    def _closed_from_below(self, found: Pass) -> bool:
        """Whether the dual has risen enough to certify the w just measured, which saves measuring another."""
        state = self._state
        if self._hard or not state.exact or not self._converged(found):
            return False
        state.dual = self._sets.settle(state.w)
        return self._converged(found)

    def _optimise(self, found: Pass) -> Totals:
        state = self._state
        wanted = max(self._target() * state.tightness / 4, state.estimate / 10 if found.added else 0)
        random = self._training.random(2 * state.iteration + 1)
        try:
            self._solver.optimise(self._sets, state.w, Goal(wanted, self._hard, found.effort, state.tightness, random))
        except Unbounded:
            raise self._infeasible("the constraints contradict each other, or nearly so") from None
        totals = self._sets.totals()
        state.dual = totals.dual(state.w)
        self._sets.tidy(totals.nonzeros)
        if self._hard and state.best_w is None:
            self._check_separable()
        return totals

    def _infeasible(self, reason: str) -> TrainingError:
        return _inseparable(reason) if self._hard else TrainingError(f"the initial_constraints cannot be met: {reason}")

    def _check_separable(self) -> None:
        """No w of length 1 has a margin above ‖Σ α·a‖ / Σ α."""
        lengths = self._sets.squared_lengths()
        if (lengths == 0).any():
            raise _inseparable("a wrong output has the same Ψ as the right one")
        rows = self._sets.rows[self._sets.slots()]
        total = (rows["alpha"] * rows["b"]).sum()
        if squared_norm(self._state.w) < (SMALLEST_RELATIVE_MARGIN * total) ** 2 * lengths.max(initial=0):
            raise _inseparable(f"any margin would be below {SMALLEST_RELATIVE_MARGIN:g} of the longest δΨ")

    def _report(self, measured: bool, totals: Totals) -> None:
        state = self._state
        known = measured and state.exact and state.best_w is not None
        self._training.report(
            state.iteration,
            state.w,
            lambda i: self._sets.view(i, state.w),
            dual=state.dual,
            primal=state.primal if known else None,
            gap=max(state.primal - state.dual, 0.0) if known else None,
            estimate=None if known else state.estimate,
            target=self._target(),
            rows=self._sets.count,
            active_rows=totals.active,
        )

    def _finish(self, converged: bool, stopped_by: str | None, seconds: float) -> Fit:
        state, training = self._state, self._training
        if state.best_w is None or state.best_slacks is None:
            raise self._infeasible(f"no w that meets the constraints was found before {stopped_by} ended the search")
        kept = self._options.keep_working_sets
        views = [self._sets.view(i, state.w) for i in range(len(self._sets.sets))] if kept else None
        w = training.pad(unpack_weights(state.best_w, into=state.w))
        elapsed, loss = training.seconds, training.mean_loss(w)
        bound = self._formulation.risk_bound(training.example_weights, state.best_slacks)
        if state.exact and bound is not None and loss > bound + 1e-6 * (1 + loss):
            state.exact = False
            log.warning(
                "the training loss exceeds its bound, so a search is not exact or cannot reach some gold output, and "
                "the result has no certificate; `svmstruct check` can find the fault"
            )
        oracle_share = min(self._separator.seconds / seconds, 1.0) if seconds > 0 else 0.0
        figures: dict[str, Any] = {
            "primal": state.primal,
            "dual": state.dual,
            "gap": max(state.primal - state.dual, 0.0) if state.exact else None,
            "converged": converged,
            "certified": state.exact,
            "iterations": state.iteration,
            "constraints": self._sets.added,
            "oracle_calls": self._separator.calls,
            "qp": self._solver.name,
            "seconds": elapsed,
            "stopped_by": None if converged else stopped_by,
            "formulation": self._formulation.name,
            "C": None if self._hard else self._c,
            "rows": self._sets.count,
            "active_rows": self._sets.totals().active,
            "longest_row": math.sqrt(self._sets.squared_lengths().max(initial=0)),
            "mean_slack": float(state.best_slacks.mean()),
            "nonzero_slacks": int(np.count_nonzero(state.best_slacks)),
            "oracle_share": oracle_share,
            "qp_share": 1 - oracle_share,
            "training_loss": loss,
            "loss_bound": bound if state.exact else None,
        }
        return Fit(w, figures, views, (self._sets, (self._formulation, self._options.one_slack)))


def _inseparable(reason: str) -> TrainingError:
    return TrainingError(
        f"the data cannot be separated with a hard margin: {reason}; scale the features, or drop --hard-margin"
    )
