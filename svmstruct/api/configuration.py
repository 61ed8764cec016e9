"""Setting up one run: its plugins, its learner and its options."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from svmstruct.base.errors import UsageError
from svmstruct.base.options import (
    CLUSTER_OPTION,
    DEVELOPMENT_OPTIONS,
    PREDICTION_OPTIONS,
    Option,
    Options,
    bounded,
    is_taken,
    path_or_value,
    positive,
    resolve_options,
    with_encoding,
)
from svmstruct.compiled.absent import HAS_NUMBA
from svmstruct.engine import learner as svm
from svmstruct.io.archive import is_archive, read_header, reading
from svmstruct.loading.plugins import LEARNER_GROUP, Plugin, PluginSpec, installed, load_entry_point, load_plugins
from svmstruct.model.model import Model
from svmstruct.structure.layers import Hooks
from svmstruct.structure.registration import refuse_unmarked
from svmstruct.structure.searches import predictor
from svmstruct.training.checkpoints import as_begun
from svmstruct.training.learner import Learner


def _model_or_path(value: Any) -> Any:
    if not isinstance(value, Model | str | os.PathLike):
        kind = type(value).__name__
        raise ValueError(f"must be a Model or its file, not {kind}; Model.assemble makes one from weights")
    return path_or_value(value)


def _numbers_or_path(value: Any) -> Any:
    if isinstance(value, Mapping) or not isinstance(value, Iterable | os.PathLike):
        raise ValueError(f"must be a number for each example, or a file of them, not {type(value).__name__}")
    return path_or_value(value)


def _starts_unscaled(source: Any) -> bool:
    if isinstance(source, Model):
        return not source.options.get("standardize")
    if source is None or not is_archive(source):
        return source is not None  # another program's model
    with reading(source, "model"):
        return not read_header(source, "model")["options"].get("standardize")


_SHARDS_ON_A_CLUSTER = 16
SHARDS_OPTION = Option(
    "shards",
    bounded(int, 1, 4096),
    metavar="K",
    help=f"train in K shards of the examples (default: 1, and {_SHARDS_ON_A_CLUSTER} with --cluster)",
    scope="run",
)
RUN_OPTIONS = (
    Option("learner", default="svm", metavar="NAME", help="how w is found: svm, crf, or one that a plugin contributes"),
    Option("seed", bounded(int, 0), 0, "seed of the order in which examples are visited"),
    *PREDICTION_OPTIONS,
    CLUSTER_OPTION,
    SHARDS_OPTION,
    Option("max_passes", bounded(int, 1), help="stop after this many passes over the data", scope="stopping"),
    Option(
        "time_limit",
        positive,
        metavar="SECONDS",
        help="stop optimising after this long, and keep the best model",
        scope="stopping",
    ),
    Option(
        "warm_start",
        _model_or_path,
        metavar="MODEL",
        names_input=True,
        help="start from this model's weights",
        scope="run",
    ),
    Option(
        "weights",
        _numbers_or_path,
        metavar="FILE",
        names_input=True,
        help="example weights, one number per line",
        scope="run",
    ),
    Option(
        "checkpoint", os.fspath, metavar="FILE", help="save the state of training here, between passes", scope="run"
    ),
    Option("checkpoint_every", bounded(float, 0), 30, "at most this often", metavar="SECONDS", scope="stopping"),
    Option("resume", bool, False, "continue from the checkpoint, if it exists", scope="run"),
    Option("class_weight", choices=("balanced",), help="weight examples so that every class counts the same"),
)


class Run:
    """The plugins that the user named, on top of the framework's defaults, and the learner chosen among theirs."""

    def __init__(self, plugin: PluginSpec, learner: str | None = None) -> None:
        self.plugins = load_plugins(plugin)
        self.hooks = Hooks(self.plugins)
        for loaded in self.plugins:
            refuse_unmarked(loaded)
        self.learner = self._find_learner(learner or "svm")

    def _learners(self, *below: Plugin) -> dict[str, Learner]:
        offered = [*Hooks([Plugin("svmstruct", svm), *below]).collect("learners"), *self.hooks.collect("learners")]
        return {learner.name: learner for learner in offered}

    def _find_learner(self, name: str) -> Learner:
        learners = self._learners()
        if name not in learners and name in installed(LEARNER_GROUP):
            learners = self._learners(load_entry_point(installed(LEARNER_GROUP)[name]))
        if name not in learners:
            known = ", ".join(sorted({*learners, *installed(LEARNER_GROUP)}))
            raise UsageError(f"there is no learner {name!r} for this plugin (there are: {known})")
        return learners[name]

    def declared_options(self) -> list[Option]:
        own = self.hooks.declared_options()
        given_up = [option for option in DEVELOPMENT_OPTIONS if is_taken(option, own)]
        options = [*RUN_OPTIONS, *(option for option in self.learner.options if option not in given_up), *own]
        return with_encoding({option.name: option for option in options}.values())

    def refuse_foreign(self, word: str) -> None:
        """Raise if this name or flag is an option of another learner."""
        others = [load_entry_point(point) for point in installed(LEARNER_GROUP).values()]
        for learner in self._learners(*others).values():
            if any(word == option.name or word in option.spellings for option in learner.options):
                raise UsageError(f"{word} is an option of --learner {learner.name}, not of {self.learner.name}")

    def resolve(self, given: Mapping[str, Any]) -> Options:
        """The run's options, once it is clear that the plugins have every hook that these options need."""
        if not HAS_NUMBA:
            raise UsageError("this install can only predict; to train, install svmstruct with its dependencies")
        declared = self.declared_options()
        stages = {option.name: option.stage for option in declared}
        for name in (name for name, value in given.items() if value is not None):
            if name not in stages:
                self.refuse_foreign(name)
            elif stages[name] == "classify":
                raise UsageError(f"{name} is an option of prediction, not of training")
        options = resolve_options(declared, given)
        options._shards = 1 if options.cluster is None else _SHARDS_ON_A_CLUSTER
        options = as_begun(options)
        if options.shards is not None and self.hooks.leaves_to_core(SHARDS_OPTION):
            options._shards = options.shards
        if options.was_given("loss") and not self.learner.uses_loss:
            raise UsageError(f"--loss has no effect on --learner {self.learner.name}")
        if not self.plugins:
            raise UsageError("name a plugin, such as --plugin multiclass; `svmstruct plugins` lists them")
        if not self.hooks.has("psi"):
            raise self.hooks.missing("training", "psi", "parts")
        predictor(self.hooks)
        self.learner.check(self.hooks, options)
        # Constraints on w, and weights to start from, are in the units of the features that they were made for.
        if self.hooks.has("initial_constraints") or _starts_unscaled(options.warm_start):
            options.keeps_units = True
        return options
