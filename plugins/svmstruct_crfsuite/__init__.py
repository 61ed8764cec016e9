"""For users of CRFsuite: its features and objective, its model files, and the estimator of sklearn-crfsuite."""

from svmstruct_crfsuite.writing import write_crfsuite

__all__ = ["write_crfsuite"]
