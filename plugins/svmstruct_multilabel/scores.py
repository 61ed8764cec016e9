"""Scoring predicted sets of labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import Any

from svmstruct import Scorer, Table
from svmstruct.blocks import Labels, rates

_UNSEEN_SHOWN = 10


class SetScorer(Scorer):
    """An example has a decision for each label that is `known` or turns up in the test."""

    lower_is_better = ("hamming",)
    main_metric = "micro_f1"

    def __init__(self, known: Labels) -> None:
        self._known = known
        self._gold, self._predicted, self._correct = Counter[Any](), Counter[Any](), Counter[Any]()
        self._examples = self._exact = 0

    def add(self, y: Collection[Any], y_hat: Collection[Any]) -> None:
        gold, predicted = set(y), set(y_hat)
        self._gold.update(gold)
        self._predicted.update(predicted)
        self._correct.update(gold & predicted)
        self._examples += 1
        self._exact += gold == predicted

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
        return {
            "hamming": (predicted + gold - 2 * correct) / max(self._examples * len(per_label), 1),
            "micro_f1": rates(correct, predicted, gold)["f1"],
            "macro_f1": sum(one["f1"] for one in per_label.values()) / max(len(per_label), 1),
            "exact_match": self._exact / self._examples,
            "per_label": per_label,
        }

    def tables(self) -> list[Table]:
        return [Table.of("Per label", "label", self.metrics()["per_label"])]

    def warnings(self) -> list[str]:
        shown = ", ".join(map(repr, self._unseen()[:_UNSEEN_SHOWN]))
        return [f"training never saw these labels, so they count as missed: {shown}"] if shown else []
