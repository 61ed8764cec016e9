"""`SequenceTagger`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from sklearn.utils import metaestimators, validation

from svmstruct.base.arrays import Example
from svmstruct.base.errors import InputError
from svmstruct.features.frames import column_names
from svmstruct.sklearn.estimator import Estimator, ListEstimator
from svmstruct.sklearn.inputs import checked_number, paired, sample_weights
from svmstruct.sklearn.predictions import Predictions


class SequenceTagger(ListEstimator):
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
        examples = _tagged(self._fit_inputs(X), y)
        if self._item_columns is None and any(column_names(x) for x, _ in examples):
            raise InputError("the sequences are data frames that do not all have the same columns")
        weights = sample_weights(sample_weight, len(examples))
        kept = [number for number, (_, tags) in enumerate(examples) if tags]
        penalty: dict[str, Any] = {"C": self.C}
        if self.learner == "crf":
            penalty = {
                "l1": checked_number("c1", self.c1, zero=True),
                "l2": 2 * checked_number("c2", self.c2, zero=True),
            }
        self._learn([examples[number] for number in kept], "chain", weights=weights[kept], order=self.order, **penalty)
        self.classes_ = list(self.model_.describe()["labels"])
        return self

    def predict(self, X: Iterable[Any]) -> list[list[Any]]:
        validation.check_is_fitted(self)
        xs = self._inputs(X)
        found = iter(self.model_.predict([x for x in xs if _length(x)]))
        return Predictions(list(next(found)) if _length(x) else [] for x in xs)

    def predict_single(self, xseq: Any) -> list[Any]:
        return self.predict([xseq])[0]

    @metaestimators.available_if(Estimator._has_probabilities)
    def predict_marginals(self, X: Iterable[Any]) -> list[list[dict[Any, float]]]:
        """For each token of each sequence, the probability of every tag."""
        validation.check_is_fitted(self)
        return [self.model_.marginals(x).tags if _length(x) else [] for x in self._inputs(X)]

    @metaestimators.available_if(Estimator._has_probabilities)
    def predict_marginals_single(self, xseq: Any) -> list[dict[Any, float]]:
        return self.predict_marginals([xseq])[0]

    def score(self, X: Iterable[Any], y: Iterable[Sequence[Any]], sample_weight: Any = None) -> float:
        """The share of tokens that get the right tag."""
        validation.check_is_fitted(self)
        examples = self.model_._converted(_tagged(self._inputs(X), y))
        weights = sample_weights(sample_weight, len(examples))
        tokens = weights @ [len(tags) for _, tags in examples]
        if not tokens:
            raise InputError("there are no tokens to score")
        pairs = zip(examples, self.predict(x for x, _ in examples), strict=True)
        right = [sum(tag == guess for tag, guess in zip(tags, found, strict=True)) for (_, tags), found in pairs]
        return float(weights @ right / tokens)


def _length(sequence: Any) -> int:
    if isinstance(sequence, str | Mapping) or not hasattr(sequence, "__len__"):
        raise InputError(f"a sequence must be a list with one item for each token, not {sequence!r:.60}")
    return sequence.shape[0] if hasattr(sequence, "shape") else len(sequence)


def _tagged(X: Any, y: Any) -> list[Example]:
    examples = paired(X, y)
    for number, (x, tags) in enumerate(examples, 1):
        if _length(x) != _length(tags):
            raise InputError(f"sequence {number} has {_length(x)} tokens, but {_length(tags)} tags")
    return [(x, tuple(tags)) for x, tags in examples]
