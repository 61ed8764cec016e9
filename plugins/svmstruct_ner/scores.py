"""Scores as conlleval gives them: an entity is right if its start, end and type all match."""

from __future__ import annotations

from collections import Counter
from typing import Any

from svmstruct import Scorer, Table
from svmstruct.blocks import rates
from svmstruct_ner.tagset import EntityTags


class EntityScorer(Scorer):
    def __init__(self, tags: EntityTags) -> None:
        self._tags = tags
        self._correct, self._predicted, self._gold = Counter[str](), Counter[str](), Counter[str]()
        self._tokens = self._right_tokens = 0

    def add(self, y: Any, y_hat: Any) -> None:
        gold = set(self._tags.scheme.spans(y))
        predicted = set(self._tags.scheme.spans(y_hat))
        self._gold.update(span.type for span in gold)
        self._predicted.update(span.type for span in predicted)
        self._correct.update(span.type for span in gold & predicted)
        self._tokens += len(y)
        self._right_tokens += sum(1 for tag, guess in zip(y, y_hat, strict=False) if tag == guess)

    def metrics(self) -> dict[str, Any]:
        per_type = {}
        for kind in sorted(self._gold | self._predicted):
            scores = rates(self._correct[kind], self._predicted[kind], self._gold[kind])
            per_type[kind] = scores | {"support": self._gold[kind]}
        overall = rates(self._correct.total(), self._predicted.total(), self._gold.total())
        return overall | {"accuracy": self._right_tokens / max(self._tokens, 1), "per_type": per_type}

    def tables(self) -> list[Table]:
        return [Table.of("Per type", "type", self.metrics()["per_type"])]

    def warnings(self) -> list[str]:
        unseen = sorted(self._gold.keys() - set(self._tags.types))
        return [f"types that training never saw count as errors: {', '.join(unseen)}"] if unseen else []
