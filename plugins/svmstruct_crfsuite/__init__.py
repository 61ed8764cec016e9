"""For users of CRFsuite: its features and objective, its model files, and the estimator of sklearn-crfsuite."""
