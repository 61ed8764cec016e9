"""Estimators for scikit-learn's Pipeline, GridSearchCV, clone and pickle."""

from typing import Any

from svmstruct.base.imports import import_extra
from svmstruct.loading.plugins import installed

import_extra("sklearn", "sklearn")

from svmstruct.sklearn import metrics, scorers, utils  # noqa: E402
from svmstruct.sklearn.classifier import MulticlassClassifier  # noqa: E402
from svmstruct.sklearn.structured import StructuredEstimator  # noqa: E402
from svmstruct.sklearn.tagger import SequenceTagger  # noqa: E402

_CONTRIBUTED = installed("svmstruct.estimators")
__all__ = [
    "MulticlassClassifier",
    "SequenceTagger",
    "StructuredEstimator",
    "metrics",
    "scorers",
    "utils",
    *_CONTRIBUTED,
]


def __getattr__(name: str) -> Any:
    """An estimator that a plugin contributes, such as `CRF`."""
    if name not in _CONTRIBUTED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _CONTRIBUTED[name].load()
