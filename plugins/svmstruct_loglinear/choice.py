"""Which optimiser runs. The choice depends on the problem alone, never on the clock or on the number of jobs."""

from __future__ import annotations

import logging
import math

from svmstruct import InputError, Training
from svmstruct_loglinear import ascent, lbfgs
from svmstruct_loglinear.dual import DualAscent
from svmstruct_loglinear.objective import FEW_WEIGHTS, Objective

log = logging.getLogger("svmstruct")
_GRADIENT_METHODS = {
    "lbfgs": lbfgs.minimise,
    "batch": ascent.batch,
    "sgd": ascent.stochastic,
    "minibatch": ascent.stochastic,
}
# The dual ascent gains from the overlap between examples, and keeps a row of numbers for each: here up to 2 GB.
_FEWEST_EXAMPLES, _MOST_ENTRIES = 500, 2**28


def optimise(objective: Objective) -> None:
    training, record = objective.training, objective.record
    record.optimizer = _of_checkpoint(training) or training.options.optimizer
    if record.optimizer == "dual" or (record.optimizer == "auto" and _suits_the_dual(objective)):
        most_entries = math.inf if record.optimizer == "dual" else _MOST_ENTRIES
        record.optimizer = "dual"
        rows = training.likelihood.dual_rows(objective.l1, objective.l2, most_entries)
        if rows is not None:
            if DualAscent(objective, rows).run():
                return
            log.info("the dual ascent has stalled after pass %d, so L-BFGS takes over", record.passes)
            del rows
    if record.optimizer not in _GRADIENT_METHODS:
        record.optimizer = "lbfgs"
    _GRADIENT_METHODS[record.optimizer](objective)


def _suits_the_dual(objective: Objective) -> bool:
    """With few weights, L-BFGS soon knows the whole curvature, and then proves its result too."""
    training, options = objective.training, objective.options
    if not objective.l2 or options.warm_start is not None or options.cluster is not None:
        return False
    if len(training.examples) < _FEWEST_EXAMPLES:
        return False
    for index, (_, y) in enumerate(training.examples[:_FEWEST_EXAMPLES]):
        if training.size > FEW_WEIGHTS:
            return True
        training.psi(index, y)  # named features count only once they have turned up
    return False


def _of_checkpoint(training: Training) -> str | None:
    """The optimiser that a resumed run must go on with. Release 0.1 did not store it, and had L-BFGS as its default."""
    asked = training.options.optimizer
    with training.resuming() as saved:
        if saved is None:
            return None
        found = str(saved.get("optimizer", "lbfgs" if asked in ("auto", "dual") else asked))
    # L-BFGS may have taken over from the dual ascent.
    if found != asked and found not in {"auto": ("dual", "lbfgs"), "dual": ("lbfgs",)}.get(asked, ()):
        raise InputError(f"the checkpoint is from a run with another optimizer: {found!r}", training.options.checkpoint)
    return found
