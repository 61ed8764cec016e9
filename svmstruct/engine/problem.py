"""The optimisation problem of one run."""

from __future__ import annotations

import logging
from dataclasses import dataclass

from svmstruct.base.arrays import Array
from svmstruct.base.errors import TrainingError
from svmstruct.base.options import positive
from svmstruct.engine import hard_margin
from svmstruct.engine.default_c import default_c
from svmstruct.engine.formulation import Formulation
from svmstruct.training.context import Training

log = logging.getLogger("svmstruct")


@dataclass(frozen=True)
class Problem:
    """`costs` is what each example's slack costs: C/n times its weight. `epsilon` is None for the default precision."""

    formulation: Formulation
    c: float
    costs: Array
    epsilon: float | None

    @classmethod
    def of(cls, training: Training) -> Problem:
        options = training.options
        if options.hard_margin:
            c = 1.0  # the costs then only say which examples count
        elif options.C is None:
            c = _c_of_checkpoint(training) or default_c(training)
            log.info("using C = %g; set another with -c", c)
        else:
            c = options.C
        costs = training.example_weights * c / len(training.examples)
        return cls(Formulation.of(options), c, costs, options.epsilon)

    @property
    def is_hard(self) -> bool:
        return self.formulation.is_hard

    def infeasible(self, reason: str) -> TrainingError:
        if self.is_hard:
            return hard_margin.inseparable(reason)
        return TrainingError(f"the initial_constraints cannot be met: {reason}")


def _c_of_checkpoint(training: Training) -> float | None:
    """A resumed run keeps the default C that it began with."""
    with training.resuming() as saved:
        return None if saved is None else positive(saved["C"])
