"""The interface of the ready searches, which work on plain arrays of scores."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from svmstruct.base.answers import Bounded
from svmstruct.base.arrays import Array
from svmstruct.base.errors import UsageError


class Search:
    """A search over one family of outputs. Each says which arrays of scores it takes; −∞ forbids a choice."""

    def best(self, *scores: Any, **options: Any) -> Bounded:
        """The best output, and by how much at most another scores higher, which is 0 where the search is exact."""
        raise NotImplementedError

    def k_best(self, *scores: Any, **k: Any) -> list[tuple[Any, float]]:
        """Up to `k=` outputs with their scores, best first."""
        raise NotImplementedError

    def marginals(self, *scores: Any, **options: Any) -> tuple[Any, ...]:
        """log Z, and for each array of scores its expected counts, in the same shape."""
        raise NotImplementedError

    @staticmethod
    def check_k(k: int) -> None:
        if k < 1:
            raise UsageError(f"k must be at least 1, not {k}")

    @classmethod
    def ranked(cls, best: Callable[[Array], tuple[Array, float]], scores: Array, k: int) -> list[tuple[Any, float]]:
        """The k best of outputs that give each part one label, from `best(scores)` on scores [part, label].

        Beside an output, every other first differs from it at some part. So each part splits off a set of outputs,
        whose best is the next candidate (Lawler 1972).
        """
        cls.check_k(k)
        found: list[tuple[Any, float]] = []
        queue: list[tuple[float, int, Array, int, list[int]]] = []
        serials = itertools.count()

        def offer(fixed: Array, part: int, forbidden: list[int]) -> None:
            """The outputs that have the `fixed` labels before this part, and there none that is `forbidden`."""
            narrowed = scores.copy()
            narrowed[:part] = np.where(np.arange(scores.shape[1]) == fixed[:part, None], scores[:part], -np.inf)
            narrowed[part, forbidden] = -np.inf
            labels, score = best(narrowed)
            if score > -np.inf:
                heapq.heappush(queue, (-score, next(serials), labels, part, forbidden))

        offer(np.zeros(len(scores), np.int64), 0, [])
        while queue:
            cost, _, labels, first, forbidden = heapq.heappop(queue)
            found.append((labels, -cost))
            if len(found) == k:
                break
            for part in range(first, len(scores)):
                offer(labels, part, [*forbidden, labels[part]] if part == first else [labels[part]])
            queue[:] = heapq.nsmallest(k - len(found), queue)
        return found
