"""`StructuredEstimator`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self

from sklearn.utils import validation

from svmstruct.base.errors import InputError
from svmstruct.loading.plugins import PluginSpec
from svmstruct.sklearn.estimator import Estimator
from svmstruct.sklearn.inputs import items, paired


class StructuredEstimator(Estimator):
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
        self._learn(paired(X, y), self.plugin, C=self.C, weights=sample_weight)
        return self

    def predict(self, X: Iterable[Any]) -> list[Any]:
        validation.check_is_fitted(self)
        return self.model_.predict(items(X))

    def score(self, X: Iterable[Any], y: Iterable[Any]) -> float:
        """Minus the mean of the plugin's loss, since scikit-learn takes higher for better."""
        validation.check_is_fitted(self)
        metrics = self.model_.evaluate(paired(X, y), warn=False).metrics
        if metrics is None:
            raise InputError("there are no labelled examples to score")
        return 0.0 - float(metrics["loss"])  # a plain minus would give -0.0
