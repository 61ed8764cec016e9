"""`MulticlassClassifier`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn import base
from sklearn.utils import class_weight, metaestimators, multiclass, validation

from svmstruct.base.arrays import Array, Example, SparseRows
from svmstruct.base.errors import InputError
from svmstruct.sklearn.estimator import Estimator
from svmstruct.sklearn.inputs import checked_number, sample_weights

_ROWS_AT_ONCE = 4096


class MulticlassClassifier(base.ClassifierMixin, Estimator):
    """A Crammer-Singer SVM, or multinomial logistic regression with `learner="crf"`.

    `C` weighs the sum of the losses, as in LinearSVC and LogisticRegression, and not their mean, as in `learn`.
    The intercept is the weight of a constant feature, `intercept_scaling`, and is penalised like any other.
    With a kernel among the `options` there is no `coef_` and no `intercept_`.
    """

    coef_: Array
    intercept_: Array

    def __init__(
        self,
        C: float = 1.0,
        *,
        learner: str = "svm",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float | None = None,
        max_iter: int | None = 1000,
        n_jobs: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.C, self.learner, self.class_weight = C, learner, class_weight
        self.fit_intercept, self.intercept_scaling = fit_intercept, intercept_scaling
        self.tol, self.max_iter, self.n_jobs, self.options = tol, max_iter, n_jobs, options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        cost = checked_number("C", self.C)
        scaling = checked_number("intercept_scaling", self.intercept_scaling) if self.fit_intercept else 0.0
        X, y = validation.validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        multiclass.check_classification_targets(y)
        weights = sample_weights(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        classes, labels = np.unique(y[kept], return_inverse=True)
        if len(classes) < 2:
            raise InputError("training needs two classes or more, but the data has only one class")
        weights = weights[kept] * self._class_weights(y, weights, classes)[labels]
        rows = _with_constant(sparse.csr_matrix(X)[kept], scaling)
        examples, weights = _distinct(rows, labels, weights)
        penalty = {"l2": 1 / cost} if self.learner == "crf" else {"C": cost * len(examples)}
        self._learn(examples, "multiclass", weights=weights, **penalty)
        self.classes_, self._constant = classes, scaling
        if self.model_.summary.get("kernel"):
            if hasattr(self, "coef_"):  # from an earlier fit
                del self.coef_, self.intercept_
        else:
            self._set_coefficients(rows)
        return self

    def _set_coefficients(self, rows: Any) -> None:
        """From the scores of unit vectors, which hold whatever the options made of the columns."""
        width, used = rows.shape[1], np.unique(rows.indices)
        at_origin = self._model_scores(sparse.csr_matrix((1, width)))[0]
        table = np.zeros((len(at_origin), width))
        table[:, used] = (self._model_scores(sparse.identity(width, format="csr")[used]) - at_origin).T
        self.coef_, self.intercept_ = table[:, :-1].copy(), table[:, -1] * self._constant + at_origin

    def _model_scores(self, rows: Any) -> Array:
        """[row, class] as the model gives them; with two classes, one column of the second minus the first."""
        state = self.model_.state
        rows.sum_duplicates()
        vectors = SparseRows(rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data)
        scores = np.empty((len(vectors), len(self.classes_)))
        for first in range(0, len(vectors), _ROWS_AT_ONCE):
            stop = min(first + _ROWS_AT_ONCE, len(vectors))
            xs = [vectors.slice(row, row + 1) for row in range(first, stop)]
            scores[first:stop, state.labels.names] = (
                np.concatenate(list(state.scores(self.model_.w, xs))) + state.offsets
            )
        return scores[:, 1:] - scores[:, :1] if len(self.classes_) == 2 else scores

    def _class_weights(self, y: Array, weights: Array, classes: Array) -> Array:
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            totals = np.array([weights[y == label].sum() for label in classes])
            return totals.mean() / totals
        return class_weight.compute_class_weight(self.class_weight, classes=classes, y=y[weights > 0])

    def decision_function(self, X: Any) -> Array:
        """[sample, class]; with two classes, the score of the second minus that of the first."""
        validation.check_is_fitted(self, "classes_")
        X = validation.validate_data(self, X, accept_sparse="csr", reset=False)
        if hasattr(self, "coef_"):
            scores = X @ self.coef_.T + self.intercept_
        else:
            scores = self._model_scores(_with_constant(sparse.csr_matrix(X), self._constant))
        return scores.ravel() if len(self.classes_) == 2 else scores

    def _class_scores(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores

    def predict(self, X: Any) -> Array:
        best = self._class_scores(X).argmax(axis=1)
        return self.classes_[best]

    @metaestimators.available_if(Estimator._has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        return special.softmax(self._class_scores(X), axis=1)

    @metaestimators.available_if(Estimator._has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        return special.log_softmax(self._class_scores(X), axis=1)


def _with_constant(rows: Any, constant: float) -> Any:
    return sparse.hstack([rows, sparse.csr_matrix(np.full((rows.shape[0], 1), constant))], "csr", np.float64)


def _distinct(rows: Any, labels: Array, weights: Array) -> tuple[list[Example], Array]:
    """The distinct examples in a fixed order, with their summed weights.

    Training stops short of the optimum, at a point that depends on the order of the examples. This way a weight of 2
    still gives exactly the model that a repeated row does, and shuffling the rows changes nothing.
    """
    rows.sum_duplicates()
    rows.eliminate_zeros()
    features, totals = rows.indices.astype(np.uint32), defaultdict[tuple[bytes, bytes, int], float](float)
    for start, end, label, weight in zip(rows.indptr[:-1], rows.indptr[1:], labels.tolist(), weights, strict=True):
        totals[rows.data[start:end].tobytes(), features[start:end].tobytes(), label] += weight
    keys = sorted(totals)
    examples: list[Example] = [
        (SparseRows.from_lengths([len(values) // 8], np.frombuffer(indices, np.uint32), np.frombuffer(values)), label)
        for values, indices, label in keys
    ]
    return examples, np.array([totals[key] for key in keys])
