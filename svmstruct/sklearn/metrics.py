"""scikit-learn's metrics for sequences of tags, under the names that sklearn-crfsuite gives them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sklearn import metrics

Sequences = Iterable[Sequence[Any]]


def flatten(y: Sequences) -> list[Any]:
    return [tag for tags in y for tag in tags]


def flat_accuracy_score(y_true: Sequences, y_pred: Sequences) -> float:
    return metrics.accuracy_score(flatten(y_true), flatten(y_pred))


def flat_precision_score(y_true: Sequences, y_pred: Sequences, **kwargs: Any) -> Any:
    return metrics.precision_score(flatten(y_true), flatten(y_pred), **kwargs)


def flat_recall_score(y_true: Sequences, y_pred: Sequences, **kwargs: Any) -> Any:
    return metrics.recall_score(flatten(y_true), flatten(y_pred), **kwargs)


def flat_f1_score(y_true: Sequences, y_pred: Sequences, **kwargs: Any) -> Any:
    return metrics.f1_score(flatten(y_true), flatten(y_pred), **kwargs)


def flat_fbeta_score(y_true: Sequences, y_pred: Sequences, beta: float, **kwargs: Any) -> Any:
    return metrics.fbeta_score(flatten(y_true), flatten(y_pred), beta=beta, **kwargs)


def flat_classification_report(y_true: Sequences, y_pred: Sequences, labels: Any = None, **kwargs: Any) -> Any:
    return metrics.classification_report(flatten(y_true), flatten(y_pred), labels=labels, **kwargs)


def sequence_accuracy_score(y_true: Sequences, y_pred: Sequences) -> float:
    """The share of sequences whose tags are all right."""
    is_right = [list(gold) == list(found) for gold, found in zip(y_true, y_pred, strict=True)]
    return sum(is_right) / len(is_right) if is_right else 0.0
