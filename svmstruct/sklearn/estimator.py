"""What the estimators share."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn import base, exceptions

from svmstruct.api.learning import learn
from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import UsageError
from svmstruct.features.frames import Names, column_names, in_order, is_frame
from svmstruct.loading.plugins import PluginSpec, contributed_attributes
from svmstruct.sklearn.inputs import items, thread_count


class Estimator(base.BaseEstimator):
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
        jobs = thread_count(self.n_jobs)
        settings |= {"learner": self.learner, limit: self.max_iter, precision: self.tol, "jobs": jobs}
        options = dict(self.options or {})
        for name in options:
            if settings.get(name) is not None:
                raise UsageError(f"{type(self).__name__} sets {name!r} itself, so it cannot be among the options")
        self.model_ = learn(examples, plugin, **(settings | options))
        self.n_iter_ = self.model_.summary.iterations
        if not self.model_.summary.converged:
            message = "training did not converge; raise max_iter or tol, or scale the features"
            warnings.warn(message, exceptions.ConvergenceWarning, stacklevel=3)

    def _has_probabilities(self) -> bool:
        if self.learner != "crf":
            raise AttributeError('probabilities need learner="crf"')
        return True


class ListEstimator(Estimator):
    """An estimator whose X is a list of any objects. X, or each of those objects, may be a data frame."""

    _columns: Names = None
    _item_columns: Names = None

    def _fit_inputs(self, X: Any) -> list[Any]:
        """The inputs of X, whose columns are remembered."""
        xs = items(X)
        self._columns, self._item_columns = column_names(X), _shared_column_names(xs)
        return [in_order(x, self._item_columns) for x in xs]

    def _inputs(self, X: Any) -> list[Any]:
        """The inputs of X, with their columns in the order that `fit` saw."""
        return [in_order(x, self._item_columns) for x in items(in_order(X, self._columns))]

    @property
    def feature_names_in_(self) -> Array:
        names = self._columns or self._item_columns
        if not names or not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_ needs a fit on data frames whose columns are named by strings")
        return np.array(names, object)


def _shared_column_names(xs: list[Any]) -> Names:
    """The columns of the data frames among `xs`, if they all have the same ones in some order."""
    frames = [list(x.columns) for x in xs if is_frame(x)]
    return frames[0] if frames and all(set(names) == set(frames[0]) for names in frames) else None


# Programs for sklearn-crfsuite may import `CRF` from its module of this name.
__getattr__ = contributed_attributes(__name__, "svmstruct.estimators")
