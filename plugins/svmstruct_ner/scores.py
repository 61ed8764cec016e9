"""Scores as conlleval gives them: an entity is right if its start, end and type all match."""

from __future__ import annotations

from collections import Counter
from typing import Any

from svmstruct import Scorer, Table
from svmstruct.blocks import rate_shares, rates
from svmstruct_chain import MAX_BRANCHES, Unproven
from svmstruct_ner.tagset import EntityTags
from svmstruct_words import Mention, mentions

_NOTHING = "(no entity)"
_CONFUSIONS_SHOWN = 15


class EntityScorer(Scorer):
    def __init__(self, tags: EntityTags) -> None:
        self._tags = tags
        self._correct, self._predicted, self._gold = Counter[str](), Counter[str](), Counter[str]()
        self._tokens = self._right_tokens = self._examples = self._exact = self._unproven = 0
        self._confusions = Counter[tuple[str, str]]()

    def admit(self, x: Any, y_hat: Any) -> bool:
        self._unproven += isinstance(y_hat, Unproven)
        return True

    def add(self, y: Any, y_hat: Any) -> None:
        gold, predicted = mentions(y, self._tags.scheme), mentions(y_hat, self._tags.scheme)
        self._gold.update(span.type for span in gold)
        self._predicted.update(span.type for span in predicted)
        self._correct.update(span.type for span in gold & predicted)
        if gold != predicted:
            self._count_confusions(gold - predicted, predicted - gold)
        self._examples, self._exact = self._examples + 1, self._exact + (gold == predicted)
        self._tokens += len(y)
        self._right_tokens += sum(1 for tag, guess in zip(y, y_hat, strict=False) if tag == guess)

    def _count_confusions(self, misses: frozenset[Mention], false_alarms: frozenset[Mention]) -> None:
        at_token = {token: span for span in false_alarms for token in range(span.start, span.end)}
        for miss in misses:
            rival = next((at_token[token] for token in range(miss.start, miss.end) if token in at_token), None)
            if rival is None:
                self._confusions[miss.type, _NOTHING] += 1
            else:
                self._confusions[miss.type, rival.type if rival[1:] == miss[1:] else f"{rival.type}, other edges"] += 1
        missed_tokens = {token for span in misses for token in range(span.start, span.end)}
        for span in false_alarms:
            if missed_tokens.isdisjoint(range(span.start, span.end)):
                self._confusions[_NOTHING, span.type] += 1

    def shares(self, y: Any, y_hat: Any) -> dict[str, tuple[float, float]]:
        gold, predicted = mentions(y, self._tags.scheme), mentions(y_hat, self._tags.scheme)
        right_tokens = sum(1 for tag, guess in zip(y, y_hat, strict=False) if tag == guess)
        own = {"accuracy": (right_tokens, len(y)), "exact_match": (gold == predicted, 1)}
        return rate_shares(len(gold & predicted), len(predicted), len(gold)) | own

    def report_tables(self) -> list[Table]:
        rows = [[*pair, count] for pair, count in self._confusions.most_common(_CONFUSIONS_SHOWN)]
        return [*self.tables(), Table("Commonest confusions", ["right", "predicted", "count"], rows)]

    def metrics(self) -> dict[str, Any]:
        per_type = {}
        for kind in sorted(self._gold | self._predicted):
            scores = rates(self._correct[kind], self._predicted[kind], self._gold[kind])
            per_type[kind] = scores | {"support": self._gold[kind]}
        overall = rates(self._correct.total(), self._predicted.total(), self._gold.total())
        own = {
            "accuracy": self._right_tokens / max(self._tokens, 1),
            "exact_match": self._exact / max(self._examples, 1),
        }
        return overall | own | {"per_type": per_type}

    def tables(self) -> list[Table]:
        return [Table.of("Per type", "type", self.metrics()["per_type"])]

    def warnings(self) -> list[str]:
        unseen = sorted(self._gold.keys() - set(self._tags.types))
        warnings = [f"types that training never saw count as errors: {', '.join(unseen)}"] if unseen else []
        if self._unproven:
            warnings.append(
                f"for {self._unproven:,} examples, --once reached its limit of {MAX_BRANCHES} branches; "
                "their answers keep to it, but may not be the best"
            )
        return warnings
