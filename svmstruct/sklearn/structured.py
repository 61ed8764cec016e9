"""`StructuredEstimator`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self

from sklearn.utils import validation

from svmstruct.base.errors import InputError
from svmstruct.features.frames import Names, column_names, in_order
from svmstruct.loading.plugins import PluginSpec
from svmstruct.sklearn.estimator import ListEstimator
from svmstruct.sklearn.inputs import paired, sample_weights
from svmstruct.sklearn.predictions import Predictions


class StructuredEstimator(ListEstimator):
    """Any plugin, on sequences of whatever objects it takes. `C` and the `options` are those of `learn`.

    scikit-learn copies parameters and cannot copy a module, so give such a plugin by its name or its file.
    """

    _output_columns: Names = None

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
        examples = paired(self._fit_inputs(X), y)
        self._output_columns = column_names(y)
        weights = None if sample_weight is None else sample_weights(sample_weight, len(examples))
        self._learn(examples, self.plugin, C=self.C, weights=weights)
        return self

    def predict(self, X: Iterable[Any]) -> list[Any]:
        validation.check_is_fitted(self)
        return Predictions(self.model_.predict(self._inputs(X)))

    def score(self, X: Iterable[Any], y: Iterable[Any], sample_weight: Any = None) -> float:
        """Minus the weighted mean of the plugin's loss, since scikit-learn takes higher for better."""
        validation.check_is_fitted(self)
        examples = self.model_._converted(paired(self._inputs(X), in_order(y, self._output_columns)))
        weights = sample_weights(sample_weight, len(examples))
        predictions = self.model_._inside.predict([x for x, _ in examples])
        structure = self.model_._structure
        scorer = structure.scorer()
        total_loss = total_weight = 0.0
        for (x, gold), predicted, weight in zip(examples, predictions, weights.tolist(), strict=True):
            if scorer.admit(x, predicted) and gold is not None:
                total_loss += weight * structure.loss(gold, predicted, x)
                total_weight += weight
        if not total_weight:
            raise InputError("there are no labelled examples to score")
        return 0.0 - total_loss / total_weight  # a plain minus would give -0.0
