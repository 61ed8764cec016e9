"""`tune`: choosing the options of the learner and the plugin on development data or by cross-validation."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct.api import grid as grids
from svmstruct.api.configuration import Run
from svmstruct.api.folds import FOLDS, Folds, calibrated
from svmstruct.api.given import rereadable
from svmstruct.api.grid import Grid, Setting
from svmstruct.api.session import Session, new_shard
from svmstruct.base import interruption
from svmstruct.base.arrays import Example
from svmstruct.base.cached import cached_attribute
from svmstruct.base.errors import InputError, UsageError, blaming
from svmstruct.base.haste import always_compiling
from svmstruct.base.scores import headline, is_lower_better
from svmstruct.features.scaling import SCALING_OPTIONS
from svmstruct.io.decoding import reading_as
from svmstruct.loading.plugins import PluginSpec
from svmstruct.model.model import Model
from svmstruct.structure.examples import held_out_set, training_set

log = logging.getLogger("svmstruct")
_MOST_WIDENINGS = 4


class Tuned(NamedTuple):
    """The best model, and a row of figures for every setting that was tried.

    `best` has the options that repeat the model: its setting, and the defaults that giving those would turn off.
    """

    model: Model
    best: Setting
    metric: str
    rows: list[dict[str, Any]]


class _Score(NamedTuple):
    """How one setting did. `sign` is −1 where a lower value is better."""

    metric: str
    sign: int
    value: float
    iterations: float
    seconds: float


def tune(
    data: Any,
    plugin: PluginSpec,
    *,
    dev: Any = None,
    folds: int = FOLDS,
    grid: Mapping[str, Iterable[Any]] | None = None,
    metric: str | None = None,
    **options: Any,
) -> Tuned:
    """Try each combination in `grid`, by default a path of the learner's own, and keep the best.

    `grid` names options of the learner or of the plugin. The default grid is widened while its best value lies at an
    edge. Settings are scored on `dev`, or else by cross-validation, after which the best is trained on all the data.
    `metric` defaults to the plugin's main one, else f1, else accuracy, else loss.
    """
    return tune_with(Run(plugin, options.get("learner")), data, dev, folds, grid, metric, options)


@always_compiling()
def tune_with(
    run: Run,
    data: Any,
    dev: Any,
    folds: int,
    grid: Mapping[str, Iterable[Any]] | None,
    metric: str | None,
    given: Setting,
) -> Tuned:
    options = run.resolve(given)
    if options.checkpoint is not None:
        raise UsageError("tune trains many models, so it takes no checkpoint")
    values = grids.checked(run, grid, given) if grid else {}
    with reading_as(options.encoding, data, dev):
        search = _Search(run, data, dev, folds, metric, given, values)
        try:
            if values:
                search.try_all(values)
                if grids.beyond_edges(values, search.winners()):
                    log.info("the best setting is at the edge of the grid; a wider --grid may do better")
            else:
                _search_default_grid(search, run, given)
        except KeyboardInterrupt:
            if search.best_model is None or not interruption.received():
                raise
            tried = len(search.scores), search.planned
            log.warning("%s ended the search after %d of %d settings", interruption.received(), *tried)
        return search.result()


def _search_default_grid(search: _Search, run: Run, given: Setting) -> None:
    grid = grids.checked(run, search.default_grid(), given)
    search.try_all(grid)
    for _ in range(_MOST_WIDENINGS):
        beyond = grids.beyond_edges(grid, search.winners())
        wider = grid | {name: [*grid[name], value] for name, value in beyond.items()}
        if not beyond or not _is_allowed(run, wider, given):
            return
        log.info("the best setting is at the edge of the grid, which is widened to %s", _described(beyond))
        grid = wider
        search.try_all(grid)
    if grids.beyond_edges(grid, search.winners()):
        log.warning("the best setting is still at the edge after %d widenings; go on with --grid", _MOST_WIDENINGS)


def _is_allowed(run: Run, grid: Grid, given: Setting) -> bool:
    try:
        grids.checked(run, grid, given)
    except UsageError:  # the option's range ends here
        return False
    return True


def _described(setting: Setting) -> str:
    return ", ".join(f"{name} = {value}" for name, value in setting.items())


class _Prepared:
    """The data as read and prepared under one choice of the plugin's options."""

    def __init__(self, run: Run, data: Any, dev: Any, given: Setting) -> None:
        self._run, self._dev, self._options = run, dev, run.resolve(given)
        self._examples, self._weights = training_set(run.hooks, data, self._options)

    @cached_attribute
    def whole(self) -> Session:
        return Session(self._run, new_shard(self._run.hooks, self._examples, self._options), self._weights)

    @cached_attribute
    def development(self) -> list[Example]:
        return held_out_set(self._run.hooks, self._dev, self._options, self.whole.state)

    def folds(self, count: int) -> Folds:
        return Folds(self._run, self._examples, self._weights, self._options, count)


class _Search:
    """The settings tried so far with their scores. `best_model` is kept when they are scored on development data.

    Settings that agree in the plugin's options share the prepared data, and each starts from the one before it.
    """

    def __init__(
        self, run: Run, data: Any, dev: Any, folds: int, metric: str | None, given: Setting, grid: Grid
    ) -> None:
        self._run, self._folds, self._metric, self._given = run, folds, metric, given
        self._of_plugin = [name for name in grid if name not in {option.name for option in run.learner.options}]
        if self._of_plugin:  # which may change how the data is read
            why = "tuning a plugin's option reads the data several times"
            data, dev = rereadable(data, why), rereadable(dev, why)
        self._data, self._dev = data, dev
        self._current: tuple[Setting, _Prepared] | None = None
        self.settings: list[Setting] = []
        self.scores: list[_Score] = []
        self.best_model: Model | None = None
        self.planned = 0

    def _prepared(self, setting: Setting) -> _Prepared:
        choice = {name: setting[name] for name in self._of_plugin}
        if self._current is None or self._current[0] != choice:
            self._current = None  # so that two copies of the data are never held
            self._current = choice, _Prepared(self._run, self._data, self._dev, self._given | choice)
        return self._current[1]

    def _of_learner(self, setting: Setting) -> Setting:
        return {name: value for name, value in setting.items() if name not in self._of_plugin}

    def default_grid(self) -> Mapping[str, Iterable[Any]]:
        with blaming(self._data):
            return self._prepared({}).whole.default_grid()

    def try_all(self, grid: Grid) -> None:
        """Score the combinations that are new."""
        new = [setting for setting in grids.combinations(grid) if setting not in self.settings]
        self.planned += len(new)
        for choice in grids.combinations({name: grid[name] for name in self._of_plugin}):
            settings = [setting for setting in new if choice.items() <= setting.items()]
            with blaming(self._data):
                prepared = self._prepared(choice)
                if self._dev is None:
                    self._cross_validate(prepared, settings)
                    continue
                session = prepared.whole
            with blaming(self._dev):
                self._on_development(session, prepared.development, settings)

    def _trial(self, session: Session, setting: Setting, held_out: list[Example]) -> tuple[Model, _Score]:
        model = session.train(self._of_learner(setting))
        metrics = model._inside.evaluate(held_out, warn=False).metrics
        if metrics is None:
            raise InputError("the development data has no labelled example to score")
        name = self._metric or headline(metrics, model._structure.scorer())
        if not isinstance(metrics.get(name), float):
            known = ", ".join(name for name, value in metrics.items() if isinstance(value, float))
            raise UsageError(f"there is no metric {name!r} (there are: {known})")
        if name in setting:
            raise UsageError(f"cannot tune {name} by the metric {name}, which it changes; choose another --metric")
        log.info("%s: %s %.4f", _described(setting), name, metrics[name])
        sign = -1 if is_lower_better(name, model._structure.scorer()) else 1
        return model, _Score(name, sign, metrics[name], model.summary.iterations or 0, model.summary.seconds)

    def _on_development(self, session: Session, held_out: list[Example], settings: Sequence[Setting]) -> None:
        for setting in settings:
            model, score = self._trial(session, setting, held_out)
            self.settings.append(setting)
            self.scores.append(score)
            if self._best() == len(self.scores) - 1:
                self.best_model = model

    def _cross_validate(self, prepared: _Prepared, settings: Sequence[Setting]) -> None:
        folds, per_fold = prepared.folds(self._folds), []
        for session, held in folds.sessions():
            held_out = [folds.examples[index] for index in held]
            per_fold.append([self._trial(session, setting, held_out)[1] for setting in settings])
        means = np.mean([[score[2:] for score in scores] for scores in per_fold], axis=0).tolist()
        self.settings += settings
        self.scores += [_Score(first.metric, first.sign, *mean) for first, mean in zip(per_fold[0], means, strict=True)]

    def _best(self) -> int:
        return int(np.argmax([score.sign * score.value for score in self.scores]))

    def winners(self) -> list[Setting]:
        """The settings that share the best score."""
        best = self.scores[self._best()].value
        return [setting for setting, score in zip(self.settings, self.scores, strict=True) if score.value == best]

    def result(self) -> Tuned:
        best, model = self.settings[self._best()], self.best_model
        with blaming(self._data):
            if model is None:
                model = self._prepared(best).whole.train(self._of_learner(best))
            if model._structure.hooks.has("calibrate"):
                model = calibrated(model, self._prepared(best).folds(self._folds), self._of_learner(best))
        rows = [
            setting | {"iterations": score.iterations, "seconds": score.seconds, score.metric: score.value}
            for setting, score in zip(self.settings, self.scores, strict=True)
        ]
        scaling = {option.name: True for option in SCALING_OPTIONS if option.name in model.options._assumed}
        return Tuned(model, best | scaling, self.scores[0].metric, rows)
