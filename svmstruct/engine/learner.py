"""The learner `svm`, the framework's default: its options, and what it needs of a plugin."""

from __future__ import annotations

from typing import Any

from svmstruct.base.errors import CutShort, UsageError
from svmstruct.base.options import DEVELOPMENT_OPTIONS, Option, Options, positive
from svmstruct.engine.formulation import Formulation
from svmstruct.hookspecs import hookimpl
from svmstruct.structure.layers import Hooks
from svmstruct.structure.searches import oracle
from svmstruct.training.context import Training
from svmstruct.training.learner import Learner
from svmstruct.training.results import Fit
from svmstruct.workers import available_cores

# The summary has these keys even if training was cut short before it knew them.
_FIGURES = (
    *("formulation", "C", "rows", "active_rows", "longest_row", "oracle_share", "qp_share"),
    *("mean_slack", "nonzero_slacks", "training_loss", "loss_bound"),
)
_FAR_BELOW = 100


def _rescaling(value: Any) -> Any:
    return {"1": "slack", "2": "margin"}.get(str(value), value)


OPTIONS = (
    Option(
        "C",
        positive,
        flags=("-c", "--cost"),
        help="weight of the mean training loss against the margin (default: chosen to suit the data)",
        has_units=True,
    ),
    Option(
        "epsilon",
        positive,
        flags=("-e", "--epsilon"),
        metavar="EPS",
        help="stop at a certified gap of C·EPS (default: at 1% of the objective)",
        scope="stopping",
    ),
    Option("slack_norm", int, 1, "1 for linear slacks, 2 for squared ones", (1, 2), flags=("-p", "--slack-norm")),
    Option(
        "rescaling",
        _rescaling,
        "margin",
        "what the loss rescales: 1 or slack, 2 or margin",
        ("slack", "margin"),
        flags=("-o", "--rescaling"),
    ),
    Option(
        "hard_margin",
        bool,
        False,
        "allow no slack; stops when no margin is short by more than EPS (0.01)",
        has_units=True,
    ),
    Option(
        "qp",
        str,
        "auto",
        "solve the QP with OSQP, one example at a time, or by Newton steps in w",
        ("auto", "osqp", "block", "interior"),
    ),
    Option("one_slack", bool, False, "use the 1-slack form, which has the optimum of -p 1"),
    *DEVELOPMENT_OPTIONS,
    Option("keep_working_sets", bool, False),
)


def _check(hooks: Hooks, options: Options) -> None:
    if options.hard_margin:
        for option in OPTIONS:
            conflicts = option.name in ("C", "slack_norm", "rescaling", "one_slack")
            if conflicts and options[option.name] != option.default:
                raise UsageError(f"--hard-margin has no slack, so it does not go with {option.spellings[0]}")
        if options.qp == "interior":
            raise UsageError("--qp interior needs slacks, so it does not go with --hard-margin")
    if options.one_slack and options.slack_norm == 2:
        raise UsageError("--one-slack has the optimum of -p 1, so it does not go with -p 2")
    oracle(hooks, Formulation.of(options).power)


def _suits_shards(options: Options) -> bool:
    return options.qp in ("auto", "block") and not options.one_slack and not options.hard_margin


def _loop(training: Training) -> Any:
    from svmstruct.engine.cutting_planes import CuttingPlanes
    from svmstruct.engine.independent.loop import IndependentParts, kind_to_solve
    from svmstruct.engine.rounds import ImputingRounds
    from svmstruct.engine.sharded import ShardedPlanes

    if training.hidden != "nothing":
        return ImputingRounds(training)
    if training.shards is not None and _suits_shards(training.options) and not training.initial_constraints()[1]:
        return ShardedPlanes(training)
    kind = kind_to_solve(training) if training.shards is None else None
    return CuttingPlanes(training) if kind is None else IndependentParts(training, kind)


def _begin(options: Options) -> None:
    from svmstruct.engine.ahead import begin_compiling

    if (options.jobs or available_cores()) > 1 and options.cluster is None:
        begin_compiling()


def _train(training: Training) -> Fit:
    from svmstruct.engine.upgrade import upgrade_checkpoint

    upgrade_checkpoint(training)
    try:
        fit = _loop(training).run()
    except CutShort as cut:  # while choosing C, or measuring a warm start
        fit = training._last_fit(cut.reason)
    return fit._replace(figures=fit.figures | {name: None for name in _FIGURES if name not in fit.figures})


def _held_back(training: Training) -> str | None:
    from svmstruct.engine.default_c import default_c

    given = training.options.C
    if given is None or given * _FAR_BELOW > (usual := default_c(training)):
        return None
    return f"raise C (-c): {given:g} is far below {usual:g}, which suits this data"


def _grid(training: Training) -> dict[str, list[float]]:
    from svmstruct.engine.default_c import default_c

    if training.options.hard_margin:
        return {}
    usual = default_c(training)
    return {"C": [float(f"{usual * 3.0**step:.2g}") for step in range(-3, 3)]}


@hookimpl
def learners() -> list[Learner]:
    variants: list[dict[str, Any]] = [{"qp": "block", "epsilon": 1e-6}, {"qp": "osqp"}]
    return [
        Learner(
            "svm",
            _train,
            OPTIONS,
            _check,
            grid=_grid,
            catches_cut_short=True,
            held_back=_held_back,
            variants=variants,
            imputes=True,
            weaker_penalty="raise C (-c)",
            leaves_data_to_workers=_suits_shards,
            begin=_begin,
        )
    ]
