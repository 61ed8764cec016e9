"""The public searches, which check their input before a kernel reads it."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct import Bounded, UsageError
from svmstruct.blocks import Array, Search
from svmstruct_spanning.chu_liu_edmonds import best_heads
from svmstruct_spanning.matrix_tree import arc_marginals


def _checked_copy(scores: Any) -> Array:
    """The scores with −∞ for loops and for arcs into the root, which no tree has."""
    arcs = np.array(scores, np.float64, order="C")
    if arcs.ndim != 2 or arcs.shape[0] != arcs.shape[1] or len(arcs) < 2:
        raise UsageError(f"scores {arcs.shape} must be a square [head, dependent], over the root and at least one node")
    arcs[:, 0] = -np.inf
    np.fill_diagonal(arcs, -np.inf)
    if not arcs.max() < np.inf:
        raise UsageError("the scores of arcs must be finite or −∞, but they hold NaN or +∞")
    return arcs


def best_spanning_tree(scores: Any, single_root: bool = False) -> tuple[Array, float]:
    """The heads of the nodes 1 to n in the best tree under node 0, and its score, from scores [head, dependent].

    With `single_root`, node 0 has exactly one child. A score of −∞ forbids an arc. Without a tree the result is an
    empty array and −∞.
    """
    return best_heads(_checked_copy(scores), bool(single_root))


def spanning_tree_marginals(scores: Any, single_root: bool = False) -> tuple[float, Array]:
    """log Z over the same trees, and the probability of each arc [head, dependent]. Without a tree: −∞ and zeros."""
    return arc_marginals(_checked_copy(scores), bool(single_root))


class SpanningSearch(Search):
    """Spanning trees, from scores as for `best_spanning_tree`."""

    def __init__(self, single_root: bool = False) -> None:
        self._single_root = single_root

    def best(self, scores: Any) -> Bounded:
        return Bounded(best_spanning_tree(scores, self._single_root)[0], 0.0)

    def k_best(self, scores: Any, *, k: int) -> list[tuple[Any, float]]:
        def best(by_dependent: Array) -> tuple[Array, float]:
            return best_spanning_tree(np.pad(by_dependent.T, ((0, 0), (1, 0))), self._single_root)

        return self.ranked(best, _checked_copy(scores).T[1:], k)

    def marginals(self, scores: Any) -> tuple[float, Array]:
        return spanning_tree_marginals(scores, self._single_root)
