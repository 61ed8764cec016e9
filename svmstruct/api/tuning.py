"""`tune`: choosing the learner's settings on development data or by cross-validation."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct.api.configuration import Run
from svmstruct.api.learning import Session, new_shard
from svmstruct.base import interruption
from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import InputError, UsageError, blaming
from svmstruct.base.options import Options
from svmstruct.base.scores import headline
from svmstruct.loading.plugins import PluginSpec
from svmstruct.model.model import Model
from svmstruct.structure.examples import held_out_set, training_set

log = logging.getLogger("svmstruct")
Setting = dict[str, Any]


class Tuned(NamedTuple):
    """The best model and its setting, with a row of figures for every setting that was tried."""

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
    folds: int = 5,
    grid: Mapping[str, Iterable[Any]] | None = None,
    metric: str | None = None,
    **options: Any,
) -> Tuned:
    """Try each combination in `grid`, by default a path of the learner's own, and keep the best.

    Settings are scored on `dev`, or else by cross-validation, after which the best is trained on all the data. Each
    starts from the solution before it. `metric` defaults to f1, else accuracy, else loss.
    """
    return tune_with(Run(plugin, options.get("learner")), data, dev, folds, grid, metric, options)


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
    settings = _combinations(run, grid, given) if grid else None
    with blaming(data):
        examples, weights = training_set(run.hooks, data, options)
        whole = Session(run, new_shard(run.hooks, examples, options), weights)
        settings = settings or _combinations(run, whole.default_grid(), given)
    if dev is None:
        with blaming(data):
            scores = _cross_validate(run, examples, weights, options, settings, folds, metric)
            best = whole.train(settings[_best(scores)])
    else:
        with blaming(dev):
            best, scores = _on_development(whole, settings, held_out_set(run.hooks, dev, options, whole.state), metric)
    if len(scores) == len(settings) > 2 and _best(scores) in (0, len(settings) - 1):
        log.info("the best setting is at the edge of the grid; a wider --grid may do better")
    rows = [
        setting | {"iterations": score.iterations, "seconds": score.seconds, score.metric: score.value}
        for setting, score in zip(settings, scores, strict=False)
    ]
    return Tuned(best, settings[_best(scores)], scores[0].metric, rows)


def _combinations(run: Run, grid: Mapping[str, Iterable[Any]], given: Setting) -> list[Setting]:
    known = {spelling.lstrip("-"): one for one in run.learner.options for spelling in [one.name, *one.spellings]}
    values = {}
    for name, listed in grid.items():
        if name not in known or given.get(known[name].name) is not None:
            raise UsageError(
                f"cannot tune {name}: it must be an option of --learner {run.learner.name} that is not also set"
            )
        values[known[name].name] = [known[name].convert(value) for value in listed]
    if not values or not all(values.values()):
        raise UsageError(f"there is nothing to tune for --learner {run.learner.name} with these options; give a --grid")
    settings = [dict(zip(values, combination, strict=True)) for combination in itertools.product(*values.values())]
    for setting in settings:
        run.resolve(given | setting)
    return settings


def _trials(
    session: Session, settings: Sequence[Setting], held_out: list[Example], metric: str | None
) -> Iterator[tuple[Model, _Score]]:
    for setting in settings:
        model = session.train(setting)
        metrics = model.evaluate(held_out, warn=False).metrics
        if metrics is None:
            raise InputError("the development data has no labelled example to score")
        name = metric or headline(metrics)
        if not isinstance(metrics.get(name), float):
            known = ", ".join(name for name, value in metrics.items() if isinstance(value, float))
            raise UsageError(f"there is no metric {name!r} (there are: {known})")
        log.info("%s: %s %.4f", ", ".join(f"{key} = {value}" for key, value in setting.items()), name, metrics[name])
        sign = -1 if name in ("loss", *model._structure.scorer().lower_is_better) else 1
        yield model, _Score(name, sign, metrics[name], model.summary.iterations or 0, model.summary.seconds)


def _on_development(
    session: Session, settings: Sequence[Setting], held_out: list[Example], metric: str | None
) -> tuple[Model, list[_Score]]:
    """The best model, and the scores of all settings; after a command's Ctrl-C, of those tried so far."""
    scores: list[_Score] = []
    try:
        for model, score in _trials(session, settings, held_out, metric):
            scores.append(score)
            if _best(scores) == len(scores) - 1:
                best = model
    except KeyboardInterrupt:
        if not scores or not interruption.received():
            raise
        log.warning("%s ended the search after %d of %d settings", interruption.received(), len(scores), len(settings))
    return best, scores


def _cross_validate(
    run: Run,
    examples: list[Example],
    weights: Array,
    options: Options,
    settings: list[Setting],
    folds: int,
    metric: str | None,
) -> list[_Score]:
    if not 2 <= folds <= len(examples):
        raise UsageError(f"--folds must be from 2 to the number of examples, {len(examples)}")
    order = np.random.default_rng(options.seed).permutation(len(examples))
    if all(isinstance(y, str | int) for _, y in examples):  # spread each class over the folds
        order = np.array(sorted(order, key=lambda index: str(examples[index][1])))
    per_fold = []
    for fold in range(folds):
        log.info("fold %d of %d", fold + 1, folds)
        held, kept = order[fold::folds], np.setdiff1d(order, order[fold::folds])
        session = Session(run, new_shard(run.hooks, [examples[index] for index in kept], options), weights[kept])
        per_fold.append([score for _, score in _trials(session, settings, [examples[i] for i in held], metric)])
    means = np.mean([[score[2:] for score in scores] for scores in per_fold], axis=0).tolist()
    return [_Score(first.metric, first.sign, *mean) for first, mean in zip(per_fold[0], means, strict=True)]


def _best(scores: Sequence[_Score]) -> int:
    return int(np.argmax([score.sign * score.value for score in scores]))
