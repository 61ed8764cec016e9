"""Filling the compile cache, by training on a plugin's samples and predicting them."""

from __future__ import annotations

import contextlib
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from svmstruct.api.configuration import Run
from svmstruct.api.learning import learn
from svmstruct.api.prediction import classify
from svmstruct.base.errors import InputError, PluginError, UsageError
from svmstruct.base.haste import always_compiling
from svmstruct.loading.plugins import LEARNER_GROUP, Plugin, installed
from svmstruct.model.opening import load
from svmstruct.structure.examples import stream_examples
from svmstruct.structure.layers import Hooks

log = logging.getLogger("svmstruct")
_PASSES = 40  # enough for rows to be dropped


@always_compiling()
def rehearse(plugin: Plugin) -> bool:
    """False if the plugin has no samples, or has inherited some that it cannot read."""
    try:
        return _rehearse(plugin)
    except InputError:
        return False


def _rehearse(plugin: Plugin) -> bool:
    samples = list(Hooks([plugin]).first("samples") or ())
    with tempfile.TemporaryDirectory() as folder, _only_notices_of_compiling():
        data = Path(folder, "sample")
        for text, options in samples:
            data.write_text(text, encoding="utf-8")
            for learner in ["svm", *installed(LEARNER_GROUP)]:
                for variant in _variants(Run(plugin, learner)):
                    # Not every learner suits all data, but the SVM shows whether it can be read.
                    with contextlib.suppress(UsageError, *([] if learner == "svm" else [InputError])):
                        _learn_and_predict(plugin, data, {**options, **variant, "learner": learner})
    return bool(samples)


def _variants(run: Run) -> Sequence[Mapping[str, Any]]:
    """None if the plugin lacks a hook that the learner needs."""
    try:
        run.resolve({})
    except PluginError:
        return ()
    return run.learner.variants


def _learn_and_predict(plugin: Plugin, data: Path, options: Mapping[str, Any]) -> None:
    stored, predictions = data.with_name("model"), data.with_name("predictions")
    learn(data, plugin, max_passes=_PASSES, **options).save(stored)
    model = load(stored, plugin)._inside
    classify(model, data, predictions)
    x, y = next(iter(stream_examples(model._structure.hooks, data, model.options, model.state)))
    model.score(x, y)
    with contextlib.suppress(UsageError):
        model.explain(x)  # which finds the two best, where the plugin can
    if model.summary.get("probabilistic"):
        classify(load(stored, plugin, probabilities=True), data, predictions)
        model.marginals(x)
        load(stored, plugin, decode="marginals")._inside.predict_one(x)


@contextlib.contextmanager
def _only_notices_of_compiling() -> Iterator[None]:
    """What the runs say of the samples, such as that they did not converge, is of no interest."""

    def is_of_compiling(record: logging.LogRecord) -> bool:
        return Path(record.pathname).parent.name == "compiled"

    log.addFilter(is_of_compiling)
    try:
        yield
    finally:
        log.removeFilter(is_of_compiling)
