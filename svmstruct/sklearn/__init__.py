"""Estimators for scikit-learn's Pipeline, GridSearchCV, clone and pickle."""

from svmstruct.base.imports import import_extra
from svmstruct.loading.plugins import contributed_attributes, installed

import_extra("sklearn", "sklearn")

from svmstruct.sklearn import metrics, scorers, utils  # noqa: E402
from svmstruct.sklearn.classifier import MulticlassClassifier  # noqa: E402
from svmstruct.sklearn.structured import StructuredEstimator  # noqa: E402
from svmstruct.sklearn.tagger import SequenceTagger  # noqa: E402

# Plugins contribute further estimators, such as `CRF`.
__getattr__ = contributed_attributes(__name__, "svmstruct.estimators")
__all__ = [
    "MulticlassClassifier",
    "SequenceTagger",
    "StructuredEstimator",
    "metrics",
    "scorers",
    "utils",
    *installed("svmstruct.estimators"),
]
