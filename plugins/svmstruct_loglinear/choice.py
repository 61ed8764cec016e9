"""Which optimiser runs. The choice depends on the problem alone, never on the clock or on the number of workers."""

from __future__ import annotations

import logging

import numpy as np

from svmstruct import InputError, Training
from svmstruct.blocks import Array
from svmstruct_loglinear import ascent, lbfgs
from svmstruct_loglinear.dual import DualAscent
from svmstruct_loglinear.dual_rows import are_cheap
from svmstruct_loglinear.objective import MANY_WEIGHTS, Objective
from svmstruct_loglinear.vectors import dot

log = logging.getLogger("svmstruct")
_GRADIENT_METHODS = {
    "lbfgs": lbfgs.minimise,
    "batch": ascent.batch,
    "sgd": ascent.stochastic,
    "minibatch": ascent.stochastic,
}
_MANY_EXAMPLES = 500
_PASSES_FOR_A_GUESS = 20


def optimise(objective: Objective) -> None:
    training, record = objective.training, objective.record
    record.optimizer = _of_checkpoint(training) or training.options.optimizer
    if record.optimizer == "dual" or (record.optimizer == "auto" and _suits_the_dual(objective)):
        record.optimizer = "dual"
        if DualAscent(objective).run():
            return
        log.info("the dual ascent has stalled after pass %d, so L-BFGS takes over", record.passes)
    if record.optimizer not in _GRADIENT_METHODS:
        record.optimizer = "lbfgs"
    if training.hidden == "guessed" and objective.head_start is None and not record.passes:
        objective.head_start = _fit_to_guess(objective)
    _GRADIENT_METHODS[record.optimizer](objective)


def _fit_to_guess(objective: Objective) -> Array:
    """From w = 0, hidden values that are alike would never part."""
    from scipy.optimize import minimize

    likelihood = objective.training.likelihood
    likelihood.number_all_names()

    def penalised(w: Array) -> tuple[float, Array]:
        value, gradient = likelihood.total(w)
        return value + objective.l2 / 2 * dot(w, w), gradient + objective.l2 * w

    likelihood.is_marginal = False
    try:
        options = {"maxiter": _PASSES_FOR_A_GUESS, "maxcor": 5}
        return minimize(penalised, np.zeros(objective.training.size), jac=True, method="L-BFGS-B", options=options).x
    finally:
        likelihood.is_marginal = True


def is_large(training: Training) -> bool:
    """With fewer weights or examples, L-BFGS needs less time than the dual ascent, though more passes."""
    if len(training.examples) < _MANY_EXAMPLES:
        return False
    for index, (_, y) in enumerate(training.examples[:_MANY_EXAMPLES]):
        if training.size >= MANY_WEIGHTS:
            return True
        training.psi(index, y)  # named features count only once they have turned up
    return False


def _suits_the_dual(objective: Objective) -> bool:
    options = objective.options
    is_possible = objective.l2 > 0 and options.warm_start is None and objective.record.is_convex
    if objective.training.shards is not None:
        return is_possible and all(objective.training.shards.of_each(are_cheap))
    return is_possible and is_large(objective.training) and are_cheap(objective.training)


def _of_checkpoint(training: Training) -> str | None:
    """The optimiser that a resumed run must go on with."""
    asked = training.options.optimizer
    with training.resuming() as saved:
        if saved is None:
            return None
        found = str(saved["optimizer"])
    # L-BFGS may have taken over from the dual ascent.
    if found != asked and found not in {"auto": ("dual", "lbfgs"), "dual": ("lbfgs",)}.get(asked, ()):
        raise InputError(f"the checkpoint is from a run with another optimizer: {found!r}", training.options.checkpoint)
    return found
