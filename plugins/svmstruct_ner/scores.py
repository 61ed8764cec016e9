"""Scores as conlleval gives them: an entity is right if its start, end and type all match."""

from __future__ import annotations

import operator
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
        gold, predicted = (set(self._tags.scheme.spans(tags)) for tags in (y, y_hat))
        for counter, spans in [(self._correct, gold & predicted), (self._predicted, predicted), (self._gold, gold)]:
            counter.update(span.type for span in spans)
        self._tokens += len(y)
        self._right_tokens += sum(map(operator.eq, y, y_hat))

    def metrics(self) -> dict[str, Any]:
        counters = self._correct, self._predicted, self._gold
        per_type = {
            kind: rates(*(counter[kind] for counter in counters)) | {"support": self._gold[kind]}
            for kind in sorted(self._gold | self._predicted)
        }
        overall = rates(*(counter.total() for counter in counters))
        return overall | {"accuracy": self._right_tokens / max(self._tokens, 1), "per_type": per_type}

    def tables(self) -> list[Table]:
        return [Table.of("Per type", "type", self.metrics()["per_type"])]

    def warnings(self) -> list[str]:
        unseen = sorted(self._gold.keys() - set(self._tags.types))
        return [f"types that training never saw count as errors: {', '.join(unseen)}"] if unseen else []
