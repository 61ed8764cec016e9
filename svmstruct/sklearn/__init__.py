"""Estimators for scikit-learn's Pipeline, GridSearchCV, clone and pickle."""

from svmstruct.base.imports import import_extra

import_extra("sklearn", "sklearn")

from svmstruct.sklearn.classifier import MulticlassClassifier  # noqa: E402
from svmstruct.sklearn.structured import StructuredEstimator  # noqa: E402
from svmstruct.sklearn.tagger import SequenceTagger  # noqa: E402

__all__ = ["MulticlassClassifier", "SequenceTagger", "StructuredEstimator"]
