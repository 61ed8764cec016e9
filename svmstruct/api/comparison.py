"""`compare`: two models on one test set."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from svmstruct.api.given import BATCH, in_batches, require_models, rereadable
from svmstruct.api.significance import paired_bootstrap, paired_test, ratio
from svmstruct.base.arrays import Array
from svmstruct.base.errors import InputError, UsageError, blaming
from svmstruct.base.haste import answering_quickly
from svmstruct.base.scores import headline, is_lower_better
from svmstruct.io.decoding import reading_as
from svmstruct.model.model import Model
from svmstruct.structure.examples import stream_examples
from svmstruct.structure.searches import same

log = logging.getLogger("svmstruct")
# These count the items that were found, whatever tokens or tags spell them.
_OF_ITEMS = ("precision", "recall", "f1")
_OF_RANKS = ("auc", "average_precision")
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


class _Answer(NamedTuple):
    """An example as one model reads it, and that model's prediction."""

    x: Any
    y: Any
    y_hat: Any


class _Judge:
    """One model's way of scoring."""

    def __init__(self, model: Model) -> None:
        self._model, self.scorer = model, model._structure.scorer(model.w)

    def answers(self, test: Any) -> Iterator[_Answer | None]:
        """None for an example that is unlabelled, or that the scorer leaves out."""
        model = self._model
        examples = stream_examples(model._structure.hooks, test, model.options, model.state)
        for batch in in_batches(examples):
            for (x, y), y_hat in zip(batch, model._inside.predict([x for x, _ in batch]), strict=True):
                yield _Answer(x, y, y_hat) if self.scorer.admit(x, y_hat) and y is not None else None

    def shares(self, example: _Answer, y_hat: Any) -> Shares:
        loss = self._model._structure.loss(example.y, y_hat, example.x)
        return self.scorer.shares(example.y, y_hat) | {"loss": (loss, 1)}


@answering_quickly()
def compare(
    test: Any, model_a: Model, model_b: Model, *, metric: str | None = None, encoding: str | None = None
) -> Comparison:
    """Score two models on a file or on (x, y) pairs, and test whether they differ by more than chance.

    `metric` defaults to the one that `tune` goes by, or to the loss if the plugin gives no `shares` of that.
    """
    require_models("compare(test, a, b) takes two Models after the data", model_a, model_b)
    test = rereadable(test, "each model reads the test data")
    judges = _Judge(model_a), _Judge(model_b)
    with blaming(test), reading_as(encoding, test):
        of_a, of_b = (list(judge.answers(test)) for judge in judges)
        if len(of_a) != len(of_b):
            raise InputError(f"one model reads {len(of_a):,} examples here, and the other {len(of_b):,}")
        pairs = [(a, b) for a, b in zip(of_a, of_b, strict=True) if a is not None and b is not None]
        if not pairs:
            raise InputError("there are no labelled examples to score")
        if metric in _OF_RANKS and (by_ranks := _by_ranks(judges, pairs, str(metric))) is not None:
            return by_ranks
        own = [[judge.shares(pair[side], pair[side].y_hat) for pair in pairs] for side, judge in enumerate(judges)]
        names = {name: 0 for name in own[0][0] if name in own[1][0]}
        metric = metric or headline(names, judges[0].scorer)
        if metric not in names:
            raise UsageError(f"the models cannot be compared by {metric!r} (but by: {', '.join(names)})")
        if all(same(a.y, b.y) for a, b in pairs):
            a, b = _by_one_judge(judges, pairs, own, list(names), metric)
        else:
            a, b = _by_items(own, metric)

    p_value, (low, high) = paired_test(a, b)
    if np.array_equal(a, b) and np.array_equal(model_a._vector, model_b._vector):  # it is one model
        low = high = 0.0
    elif metric != "loss" and all(((side[:, 0] >= 0) & (side[:, 0] <= side[:, 1])).all() for side in (a, b)):
        low, high = max(low, -1.0), min(high, 1.0)
    scores = float(ratio(a.sum(axis=0))), float(ratio(b.sum(axis=0)))
    lower_is_better = is_lower_better(metric, judges[0].scorer)
    return Comparison(metric, *scores, p_value, (low, high), len(pairs), lower_is_better)


def _by_ranks(judges: tuple[_Judge, _Judge], pairs: list[tuple[_Answer, _Answer]], metric: str) -> Comparison | None:
    """None unless each example is one ranked decision."""
    for side, judge in enumerate(judges):
        for first in range(0, len(pairs), BATCH):
            answers = [pair[side] for pair in pairs[first : first + BATCH]]
            for answer in answers:
                judge.scorer.add(answer.y, answer.y_hat)
            judge.scorer.add_examples([(answer.x, answer.y) for answer in answers])
    a, b = (judge.scorer.decisions() for judge in judges)
    if a is None or b is None or len(a.is_positive) != len(pairs):
        return None
    if not np.array_equal(a.is_positive, b.is_positive):
        raise UsageError("the models have different positive classes; train them with the same --positive")
    of_a, of_b = getattr(a, metric), getattr(b, metric)
    return Comparison(metric, of_a(), of_b(), *paired_bootstrap(of_a, of_b, a.is_positive), len(pairs), False)


def _column(shares: list[Shares], metric: str) -> Array:
    return np.array([one[metric] for one in shares], np.float64)


def _by_one_judge(
    judges: tuple[_Judge, _Judge],
    pairs: list[tuple[_Answer, _Answer]],
    own: list[list[Shares]],
    names: list[str],
    metric: str,
) -> tuple[Array, Array]:
    """Both predictions, scored as the first model does, unless the second knows that fewer tokens have an answer."""
    counted = [name for name in names if name not in ("precision", "f1")]  # those two count predictions too
    first, second = (sum(one[name][1] for one in shares for name in counted) for shares in own)
    side = 1 if second < first else 0
    other = 1 - side
    of_other = _column([judges[side].shares(pair[side], pair[other].y_hat) for pair in pairs], metric)
    if not np.array_equal(of_other, _column(own[other], metric)):
        log.info("the models count %s differently; both are scored as the %s does", metric, ("first", "second")[side])
    of_judge = _column(own[side], metric)
    return (of_judge, of_other) if side == 0 else (of_other, of_judge)


def _by_items(own: list[list[Shares]], metric: str) -> tuple[Array, Array]:
    """Models that read other tokens or tags are each scored by their own, which must spell the same items."""
    has_items = all("recall" in shares[0] for shares in own)
    if not has_items or [one["recall"][1] for one in own[0]] != [one["recall"][1] for one in own[1]]:
        raise InputError("the models read different right answers here, so their scores cannot be compared")
    if metric not in _OF_ITEMS:
        raise UsageError(
            f"the models read different tokens or tags here, so they cannot be compared by {metric!r} "
            f"(but by: {', '.join(_OF_ITEMS)})"
        )
    return _column(own[0], metric), _column(own[1], metric)
