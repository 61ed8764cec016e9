"""Estimators for scikit-learn's Pipeline, GridSearchCV, clone and pickle."""

from __future__ import annotations

import math
import numbers
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from svmstruct._lazy import import_extra
from svmstruct.batch import Array
from svmstruct.blocks import SparseRows
from svmstruct.errors import InputError, UsageError
from svmstruct.hookspecs import Example
from svmstruct.learning import learn
from svmstruct.loading import PluginSpec

import_extra("sklearn", "sklearn")

from scipy import sparse, special  # noqa: E402
from sklearn import base, exceptions  # noqa: E402
from sklearn.utils import class_weight, metaestimators, multiclass, validation  # noqa: E402

__all__ = ["MulticlassClassifier", "SequenceTagger", "StructuredEstimator"]


class _Estimator(base.BaseEstimator):
    learner: str
    max_iter: int | None
    tol: float | None
    n_jobs: int | None
    options: Mapping[str, Any] | None

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn; `options__NAME` sets one of the `options`, so that a grid can vary it."""
        single = {name: params.pop(name) for name in list(params) if name.startswith("options__")}
        super().set_params(**params)
        if single:
            self.options = {**(self.options or {}), **{name.partition("__")[2]: single[name] for name in single}}
        return self

    def _learn(self, examples: list[Example], plugin: PluginSpec, **settings: Any) -> None:
        limit, precision = ("epochs", "tolerance") if self.learner == "crf" else ("max_passes", "epsilon")
        jobs = None if self.n_jobs == -1 else 1 if self.n_jobs is None else self.n_jobs
        settings |= {"learner": self.learner, limit: self.max_iter, precision: self.tol, "jobs": jobs}
        options = dict(self.options or {})
        for name in options:
            if settings.get(name) is not None:
                raise UsageError(f"{type(self).__name__} sets {name!r} itself, so it cannot be among the options")
        # The joint QP imports cvxpy, which takes longer than most small fits.
        quick: dict[str, Any] = {"qp": "block"} if self.learner == "svm" else {}
        self.model_ = learn(examples, plugin, **(quick | settings | options))
        self.n_iter_ = self.model_.summary.iterations
        if not self.model_.summary.converged:
            message = "training did not converge; raise max_iter or tol, or scale the features"
            warnings.warn(message, exceptions.ConvergenceWarning, stacklevel=3)

    def _has_probabilities(self) -> bool:
        if self.learner != "crf":
            raise AttributeError('probabilities need learner="crf"')
        return True


class MulticlassClassifier(base.ClassifierMixin, _Estimator):
    """A Crammer-Singer SVM, or multinomial logistic regression with `learner="crf"`.

    `C` weighs the sum of the losses, as in LinearSVC and LogisticRegression, and not their mean, as in `learn`.
    The intercept is the weight of a constant feature, `intercept_scaling`, and is penalised like any other.
    """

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
        cost = _number("C", self.C)
        scaling = _number("intercept_scaling", self.intercept_scaling) if self.fit_intercept else 0.0
        X, y = validation.validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        multiclass.check_classification_targets(y)
        weights = _sample_weights(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        classes, labels = np.unique(y[kept], return_inverse=True)
        if len(classes) < 2:
            raise InputError("training needs two classes or more, but the data has only one class")
        weights = weights[kept] * self._class_weights(y, weights, classes)[labels]
        rows = sparse.hstack([sparse.csr_matrix(X)[kept], sparse.csr_matrix(np.full((len(kept), 1), scaling))], "csr")
        examples, weights = _distinct(rows, labels, weights)
        penalty = {"l2": 1 / cost} if self.learner == "crf" else {"C": cost * len(examples)}
        self._learn(examples, "multiclass", weights=weights, **penalty)

        # The model has weights only for the features in use.
        table, used = np.zeros((len(classes), rows.shape[1])), np.flatnonzero(self.model_.w)
        for (label, feature), weight in zip(self.model_.weight_names(used), self.model_.w[used], strict=True):
            table[int(label), int(feature)] = weight
        if len(classes) == 2:
            table = table[1:] - table[:1]
        self.classes_, self.coef_, self.intercept_ = classes, table[:, :-1].copy(), table[:, -1] * scaling
        return self

    def _class_weights(self, y: Array, weights: Array, classes: Array) -> Array:
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            totals = np.array([weights[y == label].sum() for label in classes])
            return totals.mean() / totals
        return class_weight.compute_class_weight(self.class_weight, classes=classes, y=y[weights > 0])

    def decision_function(self, X: Any) -> Array:
        """[sample, class]; with two classes, the score of the second minus that of the first."""
        validation.check_is_fitted(self, "coef_")
        X = validation.validate_data(self, X, accept_sparse="csr", reset=False)
        scores = X @ self.coef_.T + self.intercept_
        return scores.ravel() if len(self.classes_) == 2 else scores

    def _class_scores(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores

    def predict(self, X: Any) -> Array:
        best = self._class_scores(X).argmax(axis=1)
        return self.classes_[best]

    @metaestimators.available_if(_Estimator._has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        return special.softmax(self._class_scores(X), axis=1)

    @metaestimators.available_if(_Estimator._has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        return special.log_softmax(self._class_scores(X), axis=1)


class SequenceTagger(_Estimator):
    """A linear-chain CRF, or a structural SVM with `learner="svm"`, for the data that sklearn-crfsuite takes.

    The CRF's penalty is c1·‖w‖₁ + c2·‖w‖², as in CRFsuite. `C` is for the SVM, and is that of `learn`.
    """

    def __init__(
        self,
        *,
        learner: str = "crf",
        c1: float = 0.0,
        c2: float = 1.0,
        C: float | None = None,
        order: int = 1,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.learner, self.c1, self.c2, self.C, self.order = learner, c1, c2, C, order
        self.tol, self.max_iter, self.n_jobs, self.options = tol, max_iter, n_jobs, options

    def fit(self, X: Iterable[Any], y: Iterable[Sequence[Any]], sample_weight: Any = None) -> Self:
        """`sample_weight` has one number for each sequence."""
        examples = _tagged(X, y)
        weights = _sample_weights(sample_weight, len(examples))
        kept = [number for number, (_, tags) in enumerate(examples) if tags]
        penalty: dict[str, Any] = {"C": self.C}
        if self.learner == "crf":
            penalty = {"l1": _number("c1", self.c1, zero=True), "l2": 2 * _number("c2", self.c2, zero=True)}
        self._learn([examples[number] for number in kept], "chain", weights=weights[kept], order=self.order, **penalty)
        self.classes_ = list(self.model_.describe()["labels"])
        return self

    def predict(self, X: Iterable[Any]) -> list[list[Any]]:
        validation.check_is_fitted(self)
        xs = list(X)
        found = iter(self.model_.predict([x for x in xs if _length(x)]))
        return [list(next(found)) if _length(x) else [] for x in xs]

    def predict_single(self, xseq: Any) -> list[Any]:
        return self.predict([xseq])[0]

    @metaestimators.available_if(_Estimator._has_probabilities)
    def predict_marginals(self, X: Iterable[Any]) -> list[list[dict[Any, float]]]:
        """For each token of each sequence, the probability of every tag."""
        validation.check_is_fitted(self)
        return [self.model_.marginals(x).tags if _length(x) else [] for x in X]

    @metaestimators.available_if(_Estimator._has_probabilities)
    def predict_marginals_single(self, xseq: Any) -> list[dict[Any, float]]:
        return self.predict_marginals([xseq])[0]

    def score(self, X: Iterable[Any], y: Iterable[Sequence[Any]], sample_weight: Any = None) -> float:
        """The share of tokens that get the right tag."""
        examples = _tagged(X, y)
        weights = _sample_weights(sample_weight, len(examples))
        tokens = weights @ [len(tags) for _, tags in examples]
        if not tokens:
            raise InputError("there are no tokens to score")
        pairs = zip(examples, self.predict(x for x, _ in examples), strict=True)
        right = [sum(tag == guess for tag, guess in zip(tags, found, strict=True)) for (_, tags), found in pairs]
        return float(weights @ right / tokens)


class StructuredEstimator(_Estimator):
    """Any plugin, on sequences of whatever objects it takes. `C` and the `options` are those of `learn`.

    scikit-learn copies parameters and cannot copy a module, so give such a plugin by its name or its file.
    """

    def __init__(
        self,
        plugin: PluginSpec,
        *,
        learner: str = "svm",
        C: float | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.plugin, self.learner, self.C = plugin, learner, C
        self.tol, self.max_iter, self.n_jobs, self.options = tol, max_iter, n_jobs, options

    def fit(self, X: Iterable[Any], y: Iterable[Any], sample_weight: Any = None) -> Self:
        self._learn(_paired(X, y), self.plugin, C=self.C, weights=sample_weight)
        return self

    def predict(self, X: Iterable[Any]) -> list[Any]:
        validation.check_is_fitted(self)
        return self.model_.predict(_items(X))

    def score(self, X: Iterable[Any], y: Iterable[Any]) -> float:
        """Minus the mean of the plugin's loss, since scikit-learn takes higher for better."""
        validation.check_is_fitted(self)
        metrics = self.model_.evaluate(_paired(X, y), warn=False).metrics
        if metrics is None:
            raise InputError("there are no labelled examples to score")
        return 0.0 - float(metrics["loss"])  # a plain minus would give -0.0


def _number(name: str, value: Any, *, zero: bool = False) -> float:
    """Check a parameter before it is converted, so that the error shows the name and value that the user gave."""
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf or not (value or zero):
        raise UsageError(f"{name} must be a finite number {'of at least' if zero else 'above'} 0, not {value!r}")
    return float(value)


def _sample_weights(given: Any, count: int) -> Array:
    weights = np.asarray(1.0 if given is None else given, np.float64)
    if not weights.ndim:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise InputError(f"sample_weight has the shape {weights.shape}, but there are {count} samples")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must hold finite numbers of at least 0")
    if count and not weights.any():
        raise InputError("sample_weight must have at least one non-zero weight")
    return weights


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


def _items(values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"X and y must each hold one item for every example, not {values!r:.60}")
    if hasattr(values, "columns"):  # iterating over a data frame gives the names of its columns
        return list(np.asarray(values))
    return list(values.tocsr() if hasattr(values, "tocsr") else values)


def _paired(X: Any, y: Any) -> list[Example]:
    xs, ys = _items(X), _items(y)
    if len(xs) != len(ys):
        raise InputError(f"X has {len(xs)} examples, but y has {len(ys)}")
    return list(zip(xs, ys, strict=True))


def _length(sequence: Any) -> int:
    if isinstance(sequence, str | Mapping) or not hasattr(sequence, "__len__"):
        raise InputError(f"a sequence must be a list with one item for each token, not {sequence!r:.60}")
    return sequence.shape[0] if hasattr(sequence, "shape") else len(sequence)


def _tagged(X: Any, y: Any) -> list[Example]:
    examples = _paired(X, y)
    for number, (x, tags) in enumerate(examples, 1):
        if _length(x) != _length(tags):
            raise InputError(f"sequence {number} has {_length(x)} tokens, but {_length(tags)} tags")
    return [(x, tuple(tags)) for x, tags in examples]
