"""Training with hidden variables: rounds of cutting planes, with new imputations between them."""

from __future__ import annotations

import logging
import math
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import CutShort, UsageError
from svmstruct.engine.cutting_planes import CuttingPlanes, WarmStartRows
from svmstruct.engine.imputations import Imputations, MovingImputations
from svmstruct.engine.separation import Pass, Separator
from svmstruct.io.archive import pack_weights, unpack_weights
from svmstruct.training.context import Training
from svmstruct.training.development import EARLY_STOPPING
from svmstruct.training.results import Fit, plain_figures

log = logging.getLogger("svmstruct")
# Another round of imputing must promise to lower the objective by this share of the allowed gap.
_WORTH_A_ROUND = 0.5
_PASSES_FOR_A_GUESS = 3
_FIGURES_OF_BOTH = ("iterations", "seconds", "oracle_calls")


class ImputingRounds(CuttingPlanes):
    """Each round is an ordinary SVM, in which the imputed outputs stand for the data's.

    A poor first guess is a local optimum of its own. So the rounds from it are followed by rounds from no guess, and
    `_from_guess` keeps the first result meanwhile, with its rank on any development data.
    """

    # A closed gap ends a round, and another may have been worth while.
    _closed_gap_is_final = False

    def __init__(self, training: Training) -> None:
        self._imputations = Imputations(training)
        self._tries_both = training.hidden == "guessed" and training.previous is None
        self._from_guess: tuple[Fit, float] | None = None
        super().__init__(training)

    def run(self) -> Fit:
        fit = super().run()
        has_finished = fit.figures["stopped_by"] in (None, EARLY_STOPPING) and "primal" in fit.figures
        if self._tries_both and self._from_guess is None and has_finished and not self._training.stop_reason():
            self._from_guess = fit, self._rank()
            try:
                self._start_without_guess()
            except CutShort:
                return fit
            fit = super().run()
        if self._from_guess is None:
            return fit
        first, rank = self._from_guess
        if (self._rank(), fit.figures.get("primal", math.inf)) < (rank, first.figures["primal"]):
            return fit
        if fit.figures["stopped_by"] not in (None, EARLY_STOPPING):
            log.info("the second start was ended by %s, so the result is that of the first", fit.figures["stopped_by"])
        return first._replace(figures=first.figures | {name: fit.figures[name] for name in _FIGURES_OF_BOTH})

    def _rank(self) -> float:
        return 0.0 if self._best_pass is None else self._best_pass.rank

    def _start_without_guess(self) -> None:
        log.info("starting again without the first guess, in case that ends lower")
        iteration, calls = self._state.iteration, self._separator.calls
        self._imputations = Imputations(self._training)
        self._set_up()
        self._state.iteration, self._separator.calls = iteration, calls
        if self._best_pass is not None:
            self._best_pass.since = iteration
        self._start_from_weights(self._first_weights())

    def _new_separator(self, kind: type[Separator]) -> Separator:
        if self._problem.formulation.rescales_slack:
            cause = "hidden variables need margin rescaling, so they go with neither -o slack nor --hard-margin"
            raise UsageError(cause)
        return kind(self._training, self._problem, self._imputations)

    def _cut_planes(self) -> tuple[Pass, str | None]:
        found, stopped_by = super()._cut_planes()
        while stopped_by is None and self._impute_again(found):
            found, stopped_by = super()._cut_planes()
        return found, stopped_by

    def _impute_again(self, last: Pass) -> bool:
        """Begin another round, if imputing the hidden variables at the result lowers the objective enough."""
        state, imputations = self._state, self._imputations
        if state.best_w is None or state.best_slacks is None:
            return False
        proposal = imputations.propose(self._training.pad(unpack_weights(state.best_w)))
        costs, slack_cost = self._problem.costs, self._problem.formulation.slack_cost
        fall = slack_cost(costs, state.best_slacks) - slack_cost(costs, (state.best_slacks - proposal.gains).clip(0))
        if fall <= _WORTH_A_ROUND * self._certificate.target():
            return False
        self._report(last)
        imputations.corrections, imputations.rounds = proposal.corrections, imputations.rounds + 1
        state.w = self._training.pad(state.w)
        if self._options.one_slack:  # its rows do not say which examples they are of
            self._sets.sets["count"][0] = 0
        else:
            self._sets.subtract_from_rows(proposal.changes, len(state.w))
        state.begin_round()
        state.dual, state.estimate = self._sets.recompute_w(state.w), fall
        self._sets.sets["gap"] = math.inf
        if self._sets.count:
            self._solve_qp(self._sets.count, last.effort)
        return True

    def _start_afresh(self) -> None:
        if self._training.hidden == "unknown":
            self._start_from_weights(self._first_weights())

    def _first_weights(self) -> Array:
        """A w from which to guess the hidden variables, learnt from what is observed."""
        separator = Separator(self._training, self._problem, MovingImputations(self._training))
        w = np.zeros(self._training.size)
        for number in range(_PASSES_FOR_A_GUESS):
            self._training._fallback_w = w  # which the pass moves in place
            w = separator.improve(w, 0.0, self._training.random(number).spawn(1)[0]).w
        self._training._fallback_w = w
        self._separator.calls += separator.calls
        return w

    def _start_from_weights(self, w: Array) -> None:
        self._imputations.corrections = self._imputations.propose(w).corrections
        super()._start_from_weights(w)

    def _start_from_rows(self, earlier: WarmStartRows) -> None:
        if earlier.corrections is not None:
            self._imputations.corrections = earlier.corrections
        super()._start_from_rows(earlier)

    def _saved(self) -> dict[str, Any]:
        saved = super()._saved() | {"imputations": self._imputations.save(), "tries_both": self._tries_both}
        if self._from_guess is not None:
            fit, rank = self._from_guess
            saved["from_guess"] = [pack_weights(fit.w), plain_figures(fit.figures), rank]
        return saved

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        self._imputations.restore(saved["imputations"])
        self._tries_both = bool(saved.get("tries_both"))
        if saved.get("from_guess"):
            w, figures, rank = saved["from_guess"]
            self._from_guess = Fit(self._training.pad(unpack_weights(w)), dict(figures)), float(rank)

    def _rows_to_carry(self) -> WarmStartRows:
        return super()._rows_to_carry()._replace(corrections=self._imputations.corrections)

    def _work_figures(self) -> dict[str, Any]:
        return super()._work_figures() | {"rounds": self._imputations.rounds}
