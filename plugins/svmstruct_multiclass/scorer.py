"""Scoring classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svmstruct import Table
from svmstruct.blocks import Array, Example, Labels, LabelScorer, RankedDecisions, rate_shares, rates
from svmstruct_tables import UnseenCategories


class ClassScorer(LabelScorer):
    """Also warns of a table's `unseen` categories, and sets the commonest class beside the model."""

    def __init__(self, labels: Labels, unseen: UnseenCategories | None) -> None:
        super().__init__(labels)
        self._unseen = unseen

    def admit(self, x: Any, y_hat: Any) -> bool:
        if self._unseen is not None:
            self._unseen.add(x)
        return True

    def warnings(self) -> list[str]:
        return super().warnings() + ([] if self._unseen is None else self._unseen.warnings())

    def _gold_counts(self) -> Counter[Any]:
        counts = Counter[Any]()
        for (gold, _), count in self.confusions.items():
            counts[gold] += count
        return counts

    def _rates(self, confusions: Counter[tuple[Any, Any]]) -> dict[str, float]:
        right = sum(count for (gold, guess), count in confusions.items() if gold == guess)
        return {"accuracy": right / max(confusions.total(), 1)}

    def report_tables(self) -> list[Table]:
        counts = self._gold_counts()
        ((commonest, _),) = counts.most_common(1)
        constant = Counter({(gold, commonest): count for gold, count in counts.items()})
        answers = {"the model's": self._rates(self.confusions), f"always {commonest}": self._rates(constant)}
        return [Table.of("Beside the commonest class", "answers", answers), *super().report_tables()]


class TwoClassScorer(ClassScorer):
    """`positive` is the number of one of the two classes, or None for the rarer one here.

    `lead(xs)` gives the score of the second class less that of the first, if there is a model.
    """

    def __init__(
        self,
        labels: Labels,
        unseen: UnseenCategories | None,
        positive: int | None,
        lead: Callable[[list[Any]], Array] | None,
    ) -> None:
        super().__init__(labels, unseen)
        self._classes, self._positive, self._lead = labels.names, positive, lead
        self._leads: list[Array] = []
        self._golds: list[Array] = []

    @property
    def positive(self) -> Any:
        if self._positive is not None:
            return self._classes[self._positive]
        return min(reversed(self._classes), key=self._gold_counts().__getitem__)

    def add_examples(self, examples: Sequence[Example]) -> None:
        if self._lead is not None:
            self._leads.append(self._lead([x for x, _ in examples]))
            self._golds.append(np.array([[y == label for label in self._classes] for _, y in examples]))

    def decisions(self) -> RankedDecisions | None:
        number = self._classes.index(self.positive)
        is_positive = np.concatenate(self._golds)[:, number] if self._golds else np.empty(0, bool)
        if is_positive.all() or not is_positive.any():
            return None
        return RankedDecisions(np.concatenate(self._leads) * (1 if number else -1), is_positive)

    def _rates(self, confusions: Counter[tuple[Any, Any]]) -> dict[str, float]:
        positive = self.positive
        predicted = sum(count for (_, guess), count in confusions.items() if guess == positive)
        return super()._rates(confusions) | rates(
            confusions[positive, positive], predicted, self._gold_counts()[positive]
        )

    def metrics(self) -> dict[str, Any]:
        figures = {"positive": str(self.positive), **self._rates(self.confusions)}
        if (ranked := self.decisions()) is not None:
            figures |= {"auc": ranked.auc(), "average_precision": ranked.average_precision()}
        return figures | super().metrics()

    def shares(self, y: Any, y_hat: Any) -> dict[str, tuple[float, float]]:
        is_gold, is_predicted = y == self.positive, y_hat == self.positive
        return super().shares(y, y_hat) | rate_shares(is_gold and is_predicted, is_predicted, is_gold)
