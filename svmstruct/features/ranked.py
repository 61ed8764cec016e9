"""Yes-or-no decisions in the order of their scores, and the metrics that hold for all thresholds at once."""

from __future__ import annotations

import numpy as np

from svmstruct.base.arrays import Array


class RankedDecisions:
    """`is_positive` has the right answers, and `missed` counts further positives, which have no score.

    Where a method takes `weights`, they say how often each decision counts.
    """

    def __init__(self, scores: Array, is_positive: Array, missed: int = 0) -> None:
        self.is_positive, self._missed = is_positive, missed
        self._order = np.argsort(-scores, kind="stable")
        ranked = scores[self._order]
        self._last_of_ties = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
        self._levels = ranked[self._last_of_ties]

    def _counts(self, weights: Array | None) -> tuple[Array, Array]:
        """The positives and the negatives that score at least each level."""
        weights = np.ones(len(self._order)) if weights is None else weights[self._order]
        positives = np.cumsum(weights * self.is_positive[self._order])[self._last_of_ties]
        return positives, np.cumsum(weights)[self._last_of_ties] - positives

    def auc(self, weights: Array | None = None) -> float:
        """The chance that a positive outscores a negative, with a tie as half."""
        positives, negatives = self._counts(weights)
        above = positives - np.diff(positives, prepend=0) / 2
        return float((np.diff(negatives, prepend=0) * above).sum() / ((positives[-1] + self._missed) * negatives[-1]))

    def curve(self, weights: Array | None = None) -> tuple[Array, Array]:
        """Precision and recall at each level, from the highest down."""
        positives, negatives = self._counts(weights)
        return positives / np.maximum(positives + negatives, 1), positives / (positives[-1] + self._missed)

    def average_precision(self, weights: Array | None = None) -> float:
        precision, recall = self.curve(weights)
        return float((precision * np.diff(recall, prepend=0)).sum())

    def best_threshold(self) -> tuple[float, float]:
        """The threshold with the highest F1, half way between two scores, and that F1."""
        positives, negatives = self._counts(None)
        f1 = 2 * positives / (positives + negatives + positives[-1] + self._missed)
        best = int(f1.argmax())
        below = np.append(self._levels[1:], self._levels[-1] - 1)
        return float(self._levels[best] + below[best]) / 2, float(f1[best])
