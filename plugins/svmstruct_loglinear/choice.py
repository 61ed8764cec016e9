"""Which optimiser runs. The choice depends on the problem alone, never on the clock or on the number of jobs."""

from __future__ import annotations

import logging

from svmstruct import InputError, Training
from svmstruct_loglinear import ascent, lbfgs
from svmstruct_loglinear.dual import DualAscent
from svmstruct_loglinear.dual_rows import DualRows, are_cheap
from svmstruct_loglinear.objective import MANY_WEIGHTS, Objective

log = logging.getLogger("svmstruct")
_GRADIENT_METHODS = {
    "lbfgs": lbfgs.minimise,
    "batch": ascent.batch,
    "sgd": ascent.stochastic,
    "minibatch": ascent.stochastic,
}
_MANY_EXAMPLES = 500


def optimise(objective: Objective) -> None:
    training, record = objective.training, objective.record
    record.optimizer = _of_checkpoint(training) or training.options.optimizer
    if record.optimizer == "dual" or (record.optimizer == "auto" and _suits_the_dual(objective)):
        record.optimizer = "dual"
        if DualAscent(objective, DualRows(training, objective.l1, objective.l2)).run():
            return
        log.info("the dual ascent has stalled after pass %d, so L-BFGS takes over", record.passes)
    if record.optimizer not in _GRADIENT_METHODS:
        record.optimizer = "lbfgs"
    _GRADIENT_METHODS[record.optimizer](objective)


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
    is_possible = objective.l2 > 0 and options.warm_start is None and options.cluster is None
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
