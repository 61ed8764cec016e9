"""What sklearn-crfsuite has in its module of this name."""

from svmstruct.sklearn.metrics import flatten as flatten
