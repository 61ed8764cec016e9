"""MAP, NDCG and swapped pairs. Documents with equal scores count as lying in their worst order."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from svmstruct import Scorer
from svmstruct.blocks import Array
from svmstruct_ranking.swaps import swapped_pairs

USUAL_CUTOFF = 10


def average_precision(grades: Array) -> float:
    """`grades` are in ranked order, and those above 0 are relevant."""
    ranks = np.flatnonzero(grades > 0) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).mean()) if len(ranks) else 0.0


def ndcg(grades: Array, cutoff: int) -> float:
    """With the gain 2^grade − 1, and the discount log₂(rank + 1)."""
    top = grades.max(initial=0)
    gains = np.exp2(grades.clip(0) - top) - np.exp2(-top)  # in units of 2^top, which keeps large grades finite
    discounts = np.log2(np.arange(min(cutoff, len(grades))) + 2)
    ideal = (np.sort(gains)[::-1][:cutoff] / discounts).sum()
    return float((gains[:cutoff] / discounts).sum() / ideal) if ideal > 0 else 0.0


class RankScorer(Scorer):
    lower_is_better = ("swapped",)
    main_metric = f"ndcg@{USUAL_CUTOFF}"  # MAP is always 1 where all grades are above 0

    def __init__(self, cutoff: int) -> None:
        self._cutoffs = sorted({cutoff, USUAL_CUTOFF})
        self._sums: Any = Counter()
        self._queries = self._swapped = self._pairs = 0

    def _of_query(self, y: Any, y_hat: Any) -> tuple[dict[str, float], int, int]:
        """Its scores, its swapped pairs and all its pairs."""
        swapped, pairs = swapped_pairs(y, y_hat)
        grades = np.asarray(y, np.float64)
        grades = grades[np.lexsort([grades, -np.asarray(y_hat)])]
        gains = {f"ndcg@{cutoff}": ndcg(grades, cutoff) for cutoff in self._cutoffs}
        return {"map": average_precision(grades), **gains, "swapped": swapped / max(pairs, 1)}, swapped, pairs

    def add(self, y: Any, y_hat: Any) -> None:
        scores, swapped, pairs = self._of_query(y, y_hat)
        self._sums.update(scores)
        self._queries += 1
        self._swapped += swapped
        self._pairs += pairs

    def shares(self, y: Any, y_hat: Any) -> dict[str, tuple[float, float]]:
        scores, _, _ = self._of_query(y, y_hat)
        return {name: (score, 1) for name, score in scores.items()}

    def metrics(self) -> dict[str, Any]:
        means = {name: total / self._queries for name, total in self._sums.items()}
        return means | {"swapped_pairs": self._swapped, "pairs": self._pairs}
