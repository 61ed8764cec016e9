"""Scoring predicted labels against the gold ones."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from svmstruct.base.errors import InputError
from svmstruct.base.scores import Scorer, Table
from svmstruct.features.labels import natural_order
from svmstruct.features.numbering import FeatureIndex

_LARGEST_CONFUSION_TABLE = 30


def rates(correct: int, predicted: int, gold: int) -> dict[str, float]:
    """Precision, recall and F1, each 0 where it is undefined."""
    return {
        "precision": correct / predicted if predicted else 0.0,
        "recall": correct / gold if gold else 0.0,
        "f1": 2 * correct / (predicted + gold) if correct else 0.0,
    }


class LabelScorer(Scorer):
    """Accuracy, rates per label and confusions. With `sequences`, each y is a sequence of labels."""

    def __init__(self, known: FeatureIndex | None, sequences: bool = False) -> None:
        self._known, self._sequences = known, sequences
        self.confusions: Counter[tuple[Any, Any]] = Counter()

    def add(self, y: Any, y_hat: Any) -> None:
        if self._sequences:
            self.confusions.update(zip(y, y_hat, strict=True))
        else:
            self.confusions[y, y_hat] += 1

    def _totals(self, side: int) -> Counter[Any]:
        totals: Counter[Any] = Counter()
        for pair, count in self.confusions.items():
            totals[pair[side]] += count
        return totals

    def _labels(self) -> list[Any]:
        return sorted({label for pair in self.confusions for label in pair}, key=natural_order)

    def metrics(self) -> dict[str, Any]:
        gold, predicted = self._totals(0), self._totals(1)
        correct = {label: self.confusions[label, label] for label in self._labels()}
        per_label = {
            str(label): rates(count, predicted[label], gold[label]) | {"support": gold[label]}
            for label, count in correct.items()
        }
        return {"accuracy": sum(correct.values()) / max(gold.total(), 1), "per_label": per_label}

    def tables(self) -> list[Table]:
        tables, labels = [Table.of("Per label", "label", self.metrics()["per_label"])], self._labels()
        if self._sequences:
            return tables
        if len(labels) <= _LARGEST_CONFUSION_TABLE:
            rows = [[gold, *(self.confusions[gold, guess] for guess in labels)] for gold in labels]
            return [*tables, Table("Confusion (rows are gold, columns predicted)", ["", *labels], rows)]
        errors = [[gold, guess, count] for (gold, guess), count in self.confusions.most_common() if gold != guess]
        return [*tables, Table("Commonest confusions", ["gold", "predicted", "count"], errors[:20])]

    def warnings(self) -> list[str]:
        unseen = [str(label) for label in self._totals(0) if self._known is not None and label not in self._known]
        shown = ", ".join(unseen[:10]) + (f" and {len(unseen) - 10} more" if len(unseen) > 10 else "")
        return [f"labels that training never saw count as errors: {shown}"] if unseen else []


def line_up(gold: Iterable[Any], predicted: Iterable[Any], path: str, what: str) -> Iterator[Sequence[Any]]:
    """Pair gold items with the predicted ones from the file `path`, which must have just as many."""
    absent = object()
    for number, pair in enumerate(itertools.zip_longest(gold, predicted, fillvalue=absent), 1):
        if pair[0] is absent:
            raise InputError(f"there is a prediction for {what} {number}, but the gold file ends before it", path)
        if pair[1] is absent:
            raise InputError(f"there is no prediction for {what} {number} of the gold file", path)
        yield pair
