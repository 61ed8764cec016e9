"""Which pairs of labels have a weight for occurring together, and the search over the sets of labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array
from svmstruct_graph import GraphSearch

KINDS = ("none", "tree", "all")
MOST_LABELS = {"none": 100_000, "tree": 2000, "all": 200}
_MOST_FOR_ALL, _MOST_FOR_TREE = 10, 200


def default_kind(labels: int) -> str:
    if labels <= _MOST_FOR_ALL:
        return "all"
    return "tree" if labels <= _MOST_FOR_TREE else "none"


def choose_pairs(kind: str, labels: int, sets: Sequence[Array]) -> Array:
    """[pair, 2]. `sets` has the numbers of the labels of each training example."""
    if labels > MOST_LABELS[kind]:
        raise InputError(f"--label-pairs {kind} takes at most {MOST_LABELS[kind]:,} labels, but there are {labels:,}")
    if kind == "all":
        return np.column_stack(np.triu_indices(labels, 1))
    return _chow_liu_tree(labels, sets) if kind == "tree" else np.empty((0, 2), np.int64)


def _chow_liu_tree(labels: int, sets: Sequence[Array]) -> Array:
    """The spanning tree whose pairs have the most mutual information."""
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.special import rel_entr

    both = np.zeros((labels, labels))
    for numbers in sets:
        both[np.ix_(numbers, numbers)] += 1 / len(sets)
    first, second = both.diagonal()[:, None], both.diagonal()[None, :]
    cases = [
        (both, first * second),
        (first - both, first * (1 - second)),
        (second - both, (1 - first) * second),
        (1 - first - second + both, (1 - first) * (1 - second)),
    ]
    information = sum(rel_entr(joint.clip(0), independent.clip(1e-300)) for joint, independent in cases)
    # Information is below 1 here, and scipy takes a length of 0 for a missing edge.
    return np.column_stack(minimum_spanning_tree(np.triu(1 - information, 1)).nonzero()).astype(np.int64)


class LabelGraph:
    """A set scores `alone` for each of its labels, and `together` for each of the `pairs` that it holds."""

    def __init__(self, labels: int, pairs: Array) -> None:
        self.pairs = pairs
        self._search = GraphSearch(labels, pairs, 2) if len(pairs) else None
        self.is_exact = self._search is None or self._search.is_exact

    def _tables(self, alone: Array, together: Array) -> tuple[Array, Array]:
        unary, pairwise = np.zeros((len(alone), 2)), np.zeros((len(together), 2, 2))
        unary[:, 1], pairwise[:, 1, 1] = alone, together
        return unary, pairwise

    def best(self, alone: Array, together: Array) -> tuple[Array, float]:
        """The numbers of the labels, and by how much at most another set scores higher."""
        if self._search is None:
            return (alone > 0).nonzero()[0], 0.0
        is_on, excess = self._search.best(*self._tables(alone, together))
        return is_on.nonzero()[0], excess

    def marginals(self, alone: Array, together: Array) -> tuple[float, Array, Array]:
        """log Z, and the probabilities of the labels and of the pairs."""
        if self._search is None:
            log_sums = np.logaddexp(0, alone)
            return float(log_sums.sum()), np.exp(alone - log_sums), np.empty(0)
        log_z, of_labels, of_pairs = self._search.marginals(*self._tables(alone, together))
        return log_z, of_labels[:, 1], of_pairs[:, 1, 1]
