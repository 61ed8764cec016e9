"""Sets of labels, and scoring predictions of them."""

from __future__ import annotations

import itertools
import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from svmstruct.blocks.features import FeatureIndex
from svmstruct.errors import InputError
from svmstruct.scoring import Scorer, Table

log = logging.getLogger("svmstruct")
MAX_LABELS = 1_000_000
_LARGEST_CONFUSION_TABLE = 30
_WHOLE_NUMBER = re.compile(r"([+-]?)(0|[1-9][0-9]{0,17})(\.0*)?")


def plain_label(label: Any) -> Any:
    """A label as a Python string or number."""
    label = label.item() if isinstance(label, np.generic) else label
    if not isinstance(label, str | int | float) or label != label:
        raise InputError(f"a label must be a string or a number, not {label!r:.60}")
    return label


def spelling_of(known: Iterable[object]) -> Callable[[str], str]:
    """A function under which `+1`, `1` and `1.0` are one label, spelt as in `known` or else as first met."""
    exact, by_value = set(map(str, known)), dict[int, str]()

    def spell(label: str) -> str:
        number = _WHOLE_NUMBER.fullmatch(label)
        return by_value.setdefault(int(number[1] + number[2]), label) if number else label

    for label in sorted(exact):
        spell(label)
    return lambda label: label if label in exact else spell(label)


def warn_of_lookalikes(names: Iterable[Any], what: str) -> None:
    """Names such as `red` and `Red.` are mostly slips. Single letters are not, as in recognising characters."""
    first_spelling: dict[str, str] = {}
    for name in map(str, names):
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if len(key) > 1 and first_spelling.setdefault(key, name) != name:
            log.warning(
                "%.60r and %.60r are two %s; if they are one, spell them alike", first_spelling[key], name, what
            )
            return


class Labels(FeatureIndex):
    """Labels numbered in their natural order (2 before 10), which also breaks ties between equal scores."""

    @classmethod
    def load(cls, names: Iterable[Any]) -> Self:
        """From the `names` that a model file holds."""
        return cls(map(plain_label, names))

    @classmethod
    def fit(cls, labels: Iterable[Any], what: str = "label", limit: int = MAX_LABELS) -> Labels:
        try:
            found = set(labels)
            cls.check_count(len(found), what, limit)
            distinct = sorted(map(plain_label, found), key=_natural_order)
        except TypeError as error:
            raise InputError(f"a {what} must be a string or a number ({error})") from None
        if len(distinct) < 2:
            raise InputError(f"training needs at least two different {what}s, but found only {distinct}")
        return cls(distinct)

    @staticmethod
    def check_count(count: int, what: str = "label", limit: int = MAX_LABELS) -> None:
        if count > limit:
            raise InputError(f"there are at least {count:,} different {what}s, above the limit of {limit:,}")


def _natural_order(label: Any) -> tuple[float, str]:
    is_number = not isinstance(label, str) or re.fullmatch(r"[-+]?\d+(\.\d*)?", label)
    return float(label) if is_number else math.inf, str(label)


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
        return sorted({label for pair in self.confusions for label in pair}, key=_natural_order)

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
