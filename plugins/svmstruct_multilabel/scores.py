"""The scores of single labels, and scoring predicted sets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np

from svmstruct import Model, Scorer, Table, UsageError
from svmstruct.blocks import Array, Example, Labels, RankedDecisions, rates
from svmstruct_multilabel.label_sets import LabelSets

# So many of each example's labels are on the report's curve.
_RANKED = 20
_UNSEEN_SHOWN = 10


def label_scores(model: Model, x: Any, top: int | None = None) -> dict[Any, float]:
    """The `top` labels, or all, best first. Each scores as the best set with it does, less the best set without."""
    if not isinstance(model.state, LabelSets):
        raise UsageError("label_scores needs a model of the plugin multilabel")
    (scores,) = model.state.label_scores(model.w, [x])
    return {model.state.labels.names[label]: float(scores[label]) for label in np.argsort(-scores, kind="stable")[:top]}


class SetScorer(Scorer):
    """An example has a decision for each label that is `known` or turns up in the test.

    `scores(xs)` gives those of each example's labels, if there is a model.
    """

    lower_is_better = ("hamming",)
    main_metric = "micro_f1"

    def __init__(self, known: Labels, scores: Callable[[list[Any]], Iterable[Array]] | None) -> None:
        self._known, self._scores = known, scores
        self._top_scores: list[Array] = []
        self._top_are_gold: list[Array] = []
        self._gold, self._predicted, self._correct = Counter[Any](), Counter[Any](), Counter[Any]()
        self._examples = self._exact = 0

    def add(self, y: Collection[Any], y_hat: Collection[Any]) -> None:
        gold, predicted = set(y), set(y_hat)
        self._gold.update(gold)
        self._predicted.update(predicted)
        self._correct.update(gold & predicted)
        self._examples += 1
        self._exact += gold == predicted

    def add_examples(self, examples: Sequence[Example]) -> None:
        if self._scores is None:
            return
        top_scores, are_gold = [], []
        for (_, y), scores in zip(examples, self._scores([x for x, _ in examples]), strict=True):
            top = np.argpartition(-scores, min(_RANKED, len(scores)) - 1)[:_RANKED]
            top = top[np.lexsort((top, -scores[top]))]
            top_scores.append(scores[top])
            are_gold.append([self._known.names[label] in y for label in top.tolist()])
        self._top_scores.append(np.array(top_scores, np.float32))
        self._top_are_gold.append(np.array(are_gold))

    def decisions(self) -> RankedDecisions | None:
        if not self._top_scores or not self._gold:
            return None
        are_gold = np.concatenate(self._top_are_gold).ravel()
        return RankedDecisions(np.concatenate(self._top_scores).ravel(), are_gold, self._gold.total() - are_gold.sum())

    def shares(self, y: Collection[Any], y_hat: Collection[Any]) -> dict[str, tuple[float, float]]:
        gold, predicted = set(y), set(y_hat)
        return {
            "micro_f1": (2 * len(gold & predicted), len(gold) + len(predicted)),
            "exact_match": (gold == predicted, 1),
        }

    def _unseen(self) -> list[Any]:
        return sorted((label for label in self._gold if label not in self._known), key=str)

    def metrics(self) -> dict[str, Any]:
        per_label = {
            str(label): rates(self._correct[label], self._predicted[label], self._gold[label])
            | {"support": self._gold[label]}
            for label in [*self._known.names, *self._unseen()]
        }
        correct, predicted, gold = self._correct.total(), self._predicted.total(), self._gold.total()
        firsts = [own[:, 0] for own in self._top_are_gold]
        return {
            "hamming": (predicted + gold - 2 * correct) / max(self._examples * len(per_label), 1),
            "micro_f1": rates(correct, predicted, gold)["f1"],
            "macro_f1": sum(one["f1"] for one in per_label.values()) / max(len(per_label), 1),
            "exact_match": self._exact / self._examples,
            **({"precision@1": float(np.concatenate(firsts).mean())} if firsts else {}),
            "per_label": per_label,
        }

    def tables(self) -> list[Table]:
        return [Table.of("Per label", "label", self.metrics()["per_label"])]

    def warnings(self) -> list[str]:
        shown = ", ".join(map(repr, self._unseen()[:_UNSEEN_SHOWN]))
        return [f"training never saw these labels, so they count as missed: {shown}"] if shown else []
