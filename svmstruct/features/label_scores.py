"""Scoring predicted labels against the gold ones."""

from __future__ import annotations

import copy
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from svmstruct.base.errors import InputError
from svmstruct.base.scores import Scorer, Table
from svmstruct.features.labels import natural_order
from svmstruct.features.numbering import FeatureIndex

_LARGEST_CONFUSION_TABLE = 30
_CONFUSIONS_SHOWN = 20
_UNSEEN_SHOWN = 10


def rates(correct: int, predicted: int, gold: int) -> dict[str, float]:
    """Precision, recall and F1, each 0 where it is undefined."""
    return {
        "precision": correct / predicted if predicted else 0.0,
        "recall": correct / gold if gold else 0.0,
        "f1": 2 * correct / (predicted + gold) if correct else 0.0,
    }


def rate_shares(correct: int, predicted: int, gold: int) -> dict[str, tuple[float, float]]:
    """The `Scorer.shares` of `rates`."""
    return {"precision": (correct, predicted), "recall": (correct, gold), "f1": (2 * correct, predicted + gold)}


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

    def shares(self, y: Any, y_hat: Any) -> dict[str, tuple[float, float]]:
        # Through a copy, since a subclass may take other outputs in `add`.
        own = copy.copy(self)
        own.confusions = Counter()
        own.add(y, y_hat)
        right = sum(count for (gold, guess), count in own.confusions.items() if gold == guess)
        return {"accuracy": (right, own.confusions.total())}

    def _totals(self) -> tuple[Counter[Any], Counter[Any]]:
        """How often each label is the gold one, and how often it is predicted."""
        gold: Counter[Any] = Counter()
        predicted: Counter[Any] = Counter()
        for (label, guess), count in self.confusions.items():
            gold[label] += count
            predicted[guess] += count
        return gold, predicted

    def _labels(self) -> list[Any]:
        return sorted({label for pair in self.confusions for label in pair}, key=natural_order)

    def metrics(self) -> dict[str, Any]:
        gold, predicted = self._totals()
        correct = {label: self.confusions[label, label] for label in self._labels()}
        per_label = {
            str(label): rates(count, predicted[label], gold[label]) | {"support": gold[label]}
            for label, count in correct.items()
        }
        return {"accuracy": sum(correct.values()) / max(gold.total(), 1), "per_label": per_label}

    def tables(self) -> list[Table]:
        per_label = Table.of("Per label", "label", self.metrics()["per_label"])
        if self._sequences:
            return [per_label]
        return [per_label, self._confusion_table()]

    def report_tables(self) -> list[Table]:
        return [*self.tables(), self._confusion_table()] if self._sequences else self.tables()

    def _confusion_table(self) -> Table:
        labels = self._labels()
        if len(labels) <= _LARGEST_CONFUSION_TABLE:
            rows = [[gold, *(self.confusions[gold, guess] for guess in labels)] for gold in labels]
            return Table("Confusion (rows are gold, columns predicted)", ["", *labels], rows)
        errors = [[gold, guess, count] for (gold, guess), count in self.confusions.most_common() if gold != guess]
        return Table("Commonest confusions", ["gold", "predicted", "count"], errors[:_CONFUSIONS_SHOWN])

    def warnings(self) -> list[str]:
        if self._known is None:
            return []
        gold, _ = self._totals()
        unseen = [str(label) for label in gold if label not in self._known]
        if not unseen:
            return []
        shown = ", ".join(unseen[:_UNSEEN_SHOWN])
        if len(unseen) > _UNSEEN_SHOWN:
            shown += f" and {len(unseen) - _UNSEEN_SHOWN} more"
        return [f"labels that training never saw count as errors: {shown}"]


def line_up(gold: Iterable[Any], predicted: Iterable[Any], path: str, what: str) -> Iterator[Sequence[Any]]:
    """Pair gold items with the predicted ones from the file `path`, which must have just as many."""
    absent = object()
    for number, (item, guess) in enumerate(itertools.zip_longest(gold, predicted, fillvalue=absent), 1):
        if item is absent:
            raise InputError(f"there is a prediction for {what} {number}, but the gold file ends before it", path)
        if guess is absent:
            raise InputError(f"there is no prediction for {what} {number} of the gold file", path)
        yield item, guess
