"""`tune`: choosing the learner's settings on development data or by cross-validation."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct.batch import Array
from svmstruct.dataset import blaming, stream_examples, training_set
from svmstruct.errors import InputError, UsageError
from svmstruct.hookspecs import Example
from svmstruct.learning import Session, new_shard
from svmstruct.loading import PluginSpec
from svmstruct.model import Model
from svmstruct.options import Options
from svmstruct.run import Run
from svmstruct.scoring import headline

log = logging.getLogger("svmstruct")
Setting = dict[str, Any]


class Tuned(NamedTuple):
    """The best model and its setting, with a row of figures for every setting that was tried."""

    model: Model
    best: Setting
    metric: str
    rows: list[dict[str, Any]]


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
    if dev is not None:
        with blaming(dev):
            held_out = list(stream_examples(run.hooks, dev, options.replace(format=None), whole.state))
            trials = _trials(whole, settings, held_out, metric)
            rows, best = [], None
            for model, row in trials:
                rows.append(row)
                best = model if _best(rows) == len(rows) - 1 else best
    else:
        with blaming(data):
            rows = _cross_validate(run, examples, weights, options, settings, folds, metric)
            best = whole.train(settings[_best(rows)])
    chosen = _best(rows)
    if len(settings) > 2 and chosen in (0, len(settings) - 1):
        log.info("the best setting is at the edge of the grid; a wider --grid may do better")
    assert best is not None
    return Tuned(
        best, settings[chosen], list(rows[0])[-1], [one | row for one, row in zip(settings, rows, strict=True)]
    )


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
) -> Iterator[tuple[Model, dict[str, Any]]]:
    """Each setting's model with its figures, of which the last is the metric."""
    for setting in settings:
        model = session.train(setting)
        metrics = model.evaluate(held_out, warn=False).metrics
        if metrics is None:
            raise InputError("the development data has no labelled example to score")
        name = metric or headline(metrics)
        if not isinstance(metrics.get(name), float):
            raise UsageError(f"there is no metric {name!r} (there are: {', '.join(metrics)})")
        log.info("%s: %s %.4f", ", ".join(f"{key} = {value}" for key, value in setting.items()), name, metrics[name])
        yield (
            model,
            {"iterations": model.summary.iterations or 0, "seconds": model.summary.seconds, name: metrics[name]},
        )


def _cross_validate(
    run: Run,
    examples: list[Example],
    weights: Array,
    options: Options,
    settings: list[Setting],
    folds: int,
    metric: str | None,
) -> list[dict[str, Any]]:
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
        per_fold.append([row for _, row in _trials(session, settings, [examples[index] for index in held], metric)])
    return [
        {key: float(np.mean([row[key] for row in rows])) for key in rows[0]} for rows in zip(*per_fold, strict=True)
    ]


def _best(rows: Sequence[dict[str, Any]]) -> int:
    name = list(rows[0])[-1]
    lower_is_better = name in ("loss", "crossing_brackets")
    return int(np.argmax([-row[name] if lower_is_better else row[name] for row in rows]))
