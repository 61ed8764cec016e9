"""Which pairs of labels have a weight for occurring together, and the search over the sets of labels."""

from __future__ import annotations

import functools
import heapq
from collections.abc import Sequence

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, Sample, surveyed
from svmstruct_graph import GraphBatch, GraphSearch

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


def _shares_of_pairs(labels: int, share: float, sets: Sequence[Array]) -> Array:
    both = np.zeros((labels, labels))
    for numbers in sets:
        both[np.ix_(numbers, numbers)] += share
    return both


def _chow_liu_tree(labels: int, sets: Sequence[Array]) -> Array:
    """The spanning tree whose pairs have the most mutual information."""
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.special import rel_entr

    share = 1 / (sets.total if isinstance(sets, Sample) else len(sets))
    both = functools.reduce(np.add, surveyed(functools.partial(_shares_of_pairs, labels, share), sets))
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


def _k_best_alone(scores: Array, k: int) -> list[Array]:
    """Each set turns over some labels of the best. Its heirs turn over the next dearer one, too or instead."""
    cheapest = np.argsort(np.abs(scores), kind="stable")[:k]
    prices, sets = np.abs(scores[cheapest]).tolist(), [scores > 0]
    waiting: list[tuple[float, tuple[int, ...]]] = [(prices[0], (0,))]
    while waiting and len(sets) < k:
        _, turned = heapq.heappop(waiting)
        sets.append(sets[0].copy())
        sets[-1][cheapest[list(turned)]] ^= True
        if (following := turned[-1] + 1) < len(prices):
            for heir in ((*turned, following), (*turned[:-1], following)):
                heapq.heappush(waiting, (sum(prices[rank] for rank in heir), heir))
    return sets


class LabelGraph:
    """A set scores `alone` [example, label] for each of its labels, and `together` [example, pair] for each of the
    `pairs` that it holds."""

    def __init__(self, labels: int, pairs: Array) -> None:
        self.pairs = pairs
        self._search = GraphSearch(labels, pairs, 2) if len(pairs) else None
        self._batch = None if self._search is None else GraphBatch([self._search])
        self.is_exact = self._search is None or self._search.is_exact

    def _as_graphs(self, alone: Array, together: Array) -> tuple[Array, Array, Array]:
        unary, pairwise = np.zeros((alone.size, 2)), np.zeros((together.size, 2, 2))
        unary[:, 1], pairwise[:, 1, 1] = alone.reshape(-1), together.reshape(-1)
        return np.zeros(len(alone), np.int64), unary, pairwise

    def best(self, alone: Array, together: Array) -> tuple[Array, Array | None]:
        """Which labels each set has, and unless the search is exact, by how much at most another scores higher."""
        if self._batch is None:
            return alone > 0, None
        is_on, excesses = self._batch.best(*self._as_graphs(alone, together))
        return is_on.reshape(alone.shape) > 0, excesses

    def leads(self, alone: Array, together: Array) -> Array:
        """[example, label]: the score of the best set with the label, less that of the best set without."""
        if self._batch is None:
            return alone
        is_on, _ = self.best(alone, together)
        best, leads = self._set_scores(is_on, alone, together), np.empty(alone.shape)
        decisive = 1 + 2 * (np.abs(alone).sum(axis=1) + np.abs(together).sum(axis=1))
        for label in range(alone.shape[1]):
            signs, forced = np.where(is_on[:, label], 1, -1), alone.copy()
            forced[:, label] -= signs * decisive
            leads[:, label] = signs * (best - self._set_scores(self.best(forced, together)[0], alone, together))
        return leads

    def _set_scores(self, is_on: Array, alone: Array, together: Array) -> Array:
        firsts, seconds = self.pairs.T
        return (alone * is_on).sum(axis=1) + (together * (is_on[:, firsts] & is_on[:, seconds])).sum(axis=1)

    def k_best(self, alone: Array, together: Array, k: int) -> list[Array]:
        """The same for the k best sets of a single example."""
        if self._search is None:
            return _k_best_alone(alone, k)
        _, unary, pairwise = self._as_graphs(alone, together)
        return [is_on > 0 for is_on, _ in self._search.k_best(unary, pairwise, k=k)]

    def marginals(self, alone: Array, together: Array) -> tuple[Array, Array, Array]:
        """log Z, and the probabilities of the labels and of the pairs."""
        if self._batch is None:
            log_sums = np.logaddexp(0, alone)
            return log_sums.sum(axis=1), np.exp(alone - log_sums), together
        log_z, of_labels, of_pairs = self._batch.marginals(*self._as_graphs(alone, together))
        return log_z, of_labels[:, 1].reshape(alone.shape), of_pairs[:, 1, 1].reshape(together.shape)
