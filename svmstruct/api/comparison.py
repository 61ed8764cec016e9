"""`compare`: two models on one test set."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from svmstruct.api.significance import paired_test, ratio
from svmstruct.base.errors import InputError, UsageError, blaming, path_of
from svmstruct.base.haste import answering_quickly
from svmstruct.base.scores import headline
from svmstruct.io.decoding import reading_as
from svmstruct.model.model import Model
from svmstruct.structure.examples import stream_examples

_BATCH = 1024
Shares = dict[str, tuple[float, float]]


class Comparison(NamedTuple):
    """The two scores. `interval` holds b − a with 95% confidence, and `p_value` is the chance of so large a difference
    between equally good models."""

    metric: str
    a: float
    b: float
    p_value: float
    interval: tuple[float, float]
    examples: int
    lower_is_better: bool


@answering_quickly()
def compare(
    test: Any, model_a: Model, model_b: Model, *, metric: str | None = None, encoding: str | None = None
) -> Comparison:
    """Score two models on a file or on (x, y) pairs, and test whether they differ by more than chance.

    `metric` defaults to the one that `tune` goes by, or to the loss if the plugin gives no `shares` of that.
    """
    if not isinstance(model_a, Model) or not isinstance(model_b, Model):
        raise UsageError("compare(test, a, b) takes two Models after the data; open a model file with svmstruct.load")
    if path_of(test) == "-":
        raise UsageError("each model reads the test data, so it cannot come from standard input")
    test = test if path_of(test) else list(test)
    with blaming(test), reading_as(encoding, test):
        of_a, of_b = list(_shares(model_a, test)), list(_shares(model_b, test))
        if len(of_a) != len(of_b):
            raise InputError(f"one model reads {len(of_a):,} examples here, and the other {len(of_b):,}")
        pairs = [(a, b) for a, b in zip(of_a, of_b, strict=True) if a is not None and b is not None]
        if not pairs:
            raise InputError("there are no labelled examples to score")
    scorer, shared = model_a._structure.scorer(), {name: 0 for name in pairs[0][0] if name in pairs[0][1]}
    if metric is None and len(shared) == 1 and model_a.describe()["plugins"] != model_b.describe()["plugins"]:
        raise UsageError(
            "the models have different plugins, whose losses may differ; to compare those, name the metric"
        )
    metric = metric or headline(shared, scorer)
    if metric not in shared:
        raise UsageError(f"the models cannot be compared by {metric!r} (but by: {', '.join(shared)})")
    a, b = (np.array([pair[side][metric] for pair in pairs], np.float64) for side in range(2))
    scores = float(ratio(a.sum(axis=0))), float(ratio(b.sum(axis=0)))
    return Comparison(metric, *scores, *paired_test(a, b), len(pairs), metric in ("loss", *scorer.lower_is_better))


def _shares(model: Model, test: Any) -> Iterator[Shares | None]:
    """None for an example that is unlabelled, or that the model's scorer leaves out."""
    structure = model._structure
    examples, scorer = stream_examples(structure.hooks, test, model.options, model.state), structure.scorer()
    while batch := list(itertools.islice(examples, _BATCH)):
        for (x, y), y_hat in zip(batch, model.predict([x for x, _ in batch]), strict=True):
            is_scored = scorer.admit(x, y_hat) and y is not None
            yield scorer.shares(y, y_hat) | {"loss": (structure.loss(y, y_hat, x), 1)} if is_scored else None
