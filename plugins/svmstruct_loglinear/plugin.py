"""The learner `crf`: maximum entropy and conditional random fields for any structure."""

from __future__ import annotations

import logging
from typing import Any

from svmstruct import CutShort, Fit, Learner, Option, Options, Training, UsageError, hookimpl
from svmstruct.blocks import DEVELOPMENT_OPTIONS, bounded, positive

log = logging.getLogger("svmstruct")
OPTIONS = (
    Option(
        "l2",
        bounded(float, 0),
        metavar="MU",
        help="the penalty MU/2·‖w‖² (default: to suit the data; 0 with --l1)",
        has_units=True,
    ),
    Option("l1", bounded(float, 0), 0.0, "the penalty MU·‖w‖₁, which gives exact zeros", metavar="MU", has_units=True),
    Option(
        "optimizer",
        str,
        "auto",
        "dual coordinate ascent, L-BFGS, or plain gradient ascent; auto picks one of the first two",
        ("auto", "dual", "lbfgs", "batch", "sgd", "minibatch"),
        scope="stopping",  # a checkpoint names its optimiser itself
    ),
    Option(
        "tolerance",
        positive,
        1e-3,
        "stop within this share of the optimal objective",
        metavar="SHARE",
        scope="stopping",
    ),
    Option(
        "learning_rate", positive, metavar="ETA", help="the first step size of gradient ascent (default: estimated)"
    ),
    Option(
        "schedule",
        choices=("constant", "inverse", "sqrt"),
        help="how the step size falls with the epochs (default: constant for batch, else inverse)",
    ),
    Option("batch_size", bounded(int, 1), metavar="N", help="examples per step of minibatch (default: 32)"),
    Option(
        "epochs",
        bounded(int, 1),
        metavar="N",
        help="the pass limit; --max-passes wins (default: 50 stochastic, else 1000)",
        scope="stopping",
    ),
    *DEVELOPMENT_OPTIONS,
)
# The default μ₂ is this over the plugin's default C/n, so that it follows the squared size of the features.
# On large problems, four times as much lost at most 0.3 points on development data, and saved most of the passes.
_L2_TIMES_COST, _L2_TIMES_COST_IF_LARGE = 0.01, 0.04


def _check(hooks: Any, options: Options) -> None:
    if hooks.topmost("expectation", "outputs") is None:
        raise hooks.missing("--learner crf", "expectation", "outputs")
    if hooks.has("initial_constraints"):
        raise UsageError("the plugin has initial_constraints, which only --learner svm can meet")
    ascent = ("batch", "sgd", "minibatch")
    for name, optimizers in {"learning_rate": ascent, "schedule": ascent, "batch_size": ("minibatch",)}.items():
        if options.was_given(name) and options.optimizer not in optimizers:
            raise UsageError(f"--{name.replace('_', '-')} has no effect on --optimizer {options.optimizer}")
    if options.optimizer == "dual":
        if options.l2 == 0 or (options.l1 and options.l2 is None):
            raise UsageError("--optimizer dual needs --l2 above 0")
        if options.warm_start is not None:
            raise UsageError("--optimizer dual takes no --warm-start; use --optimizer lbfgs")


def _usual_l2(training: Training) -> float:
    from svmstruct_loglinear.choice import is_large

    cost = training.default_c()
    if not cost:
        return 1.0
    return float(f"{(_L2_TIMES_COST_IF_LARGE if is_large(training) else _L2_TIMES_COST) / cost:.2g}")


def _l2_of_checkpoint(training: Training) -> float | None:
    """A resumed run keeps the default μ₂ that it began with."""
    with training.resuming() as saved:
        return None if saved is None or saved["l2"] is None else float(positive(saved["l2"]))


def _train(training: Training) -> Fit:
    from svmstruct_loglinear.choice import optimise
    from svmstruct_loglinear.objective import Objective
    from svmstruct_loglinear.slices import Slices
    from svmstruct_loglinear.upgrade import upgrade_checkpoint, upgrade_default_l2

    options = training.options
    if training.inexact:
        raise UsageError("--learner crf needs exact sums, but the search is inexact; for tags, use --beam 0")
    if training.hidden != "nothing" and options.optimizer == "dual":
        raise UsageError("with hidden variables the objective has no dual; use --optimizer lbfgs")
    upgrade_checkpoint(training)
    with Slices(training.jobs) as slices:
        objective = Objective(training, options.l1, options.l2 or 0.0, slices)
        try:
            if options.l2 is None and not options.l1:
                upgrade_default_l2(training)
                objective.l2 = _l2_of_checkpoint(training) or _usual_l2(training)
                log.info("using L2 = %g; set another with --l2", objective.l2)
            optimise(objective)
        except CutShort as cut:
            objective.cut_short(cut.reason)
    return objective.record.result(objective.l1, objective.l2)


def _grid(training: Training) -> dict[str, list[float]]:
    """From strong penalties to weak ones, since each run starts from the last."""
    usual, options = _usual_l2(training), training.options
    grid = {"l1": [1.0, 0.1, 0.0], "l2": [float(f"{usual * factor:.2g}") for factor in (100, 10, 1, 0.1)]}
    return {name: values for name, values in grid.items() if not options.was_given(name)}


@hookimpl
def learners() -> list[Learner]:
    variants: list[dict[str, Any]] = [{"optimizer": "lbfgs"}, {"optimizer": "lbfgs", "l1": 0.1}, {"optimizer": "dual"}]
    return [
        Learner(
            "crf",
            _train,
            OPTIONS,
            _check,
            uses_loss=False,
            grid=_grid,
            catches_cut_short=True,
            variants=variants,
            imputes=True,
            weaker_penalty="lower --l2 or --l1",
            leaves_data_to_workers=lambda options: options.optimizer in ("auto", "dual", "lbfgs"),
        )
    ]
