"""Counting swapped pairs in O(n log n), by sorting (Joachims 2006).

A pair is a document i with a higher grade than a document j. It is swapped if s_i − s_j is below a margin.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, borrowing_kernel, kernel

# The margin at which just the wrong orders and the ties are swapped.
TIES = 1e-300


def ranked(grades: Array) -> tuple[Array, int]:
    """Each grade's place among the distinct ones, from 0, and the number of pairs."""
    _, ranks, counts = np.unique(grades, return_inverse=True, return_counts=True)
    return ranks.astype(np.int64), (len(grades) ** 2 - int((counts**2).sum())) // 2


def swapped_pairs(grades: Any, scores: Any, margin: float = TIES) -> tuple[int, int]:
    """How many pairs of one query are swapped, and how many there are. A tie counts as swapped."""
    ranks, pairs = ranked(np.asarray(grades, np.float64))
    return balances(ranks, scores, margin)[0], pairs


def balances(ranks: Array, scores: Any, margin: float) -> tuple[int, Array]:
    """As `count_swaps`, for one query."""
    scores = np.array(scores, np.float64)
    if scores.shape != ranks.shape:
        raise InputError(f"{len(ranks)} grades cannot be compared with {scores.size} scores")
    swapped, found = count_swaps(np.array([0, len(ranks)]), ranks, scores, margin)
    return int(swapped[0]), found


@borrowing_kernel
def _add_one(tree: Array, rank: int) -> None:
    """`tree` is a Fenwick tree of how many documents have each rank."""
    at = rank + 1
    while at < len(tree):
        tree[at] += 1
        at += at & -at


@borrowing_kernel
def _count_below(tree: Array, rank: int) -> int:
    count, at = 0, rank
    while at > 0:
        count += tree[at]
        at -= at & -at
    return count


@kernel
def count_swaps(starts: Array, ranks: Array, scores: Array, margin: float) -> tuple[Array, Array]:
    """For each query, its swapped pairs. For each document, its balance: those that it should win, less those that it
    should lose. Query q has the documents `starts[q]:starts[q + 1]`."""
    swapped, found = np.zeros(len(starts) - 1, np.int64), np.zeros(len(scores))
    for query in range(len(swapped)):
        first, stop = starts[query], starts[query + 1]
        order = np.argsort(scores[first:stop]) + first
        own_scores, own_ranks, count = scores[order], ranks[order], stop - first
        levels = 0
        for i in range(count):
            levels = max(levels, own_ranks[i] + 1)

        tree, j = np.zeros(levels + 1, np.int64), count - 1
        for i in range(count - 1, -1, -1):  # the tree holds every j that i does not beat by the margin
            while j >= 0 and own_scores[i] - own_scores[j] < margin:
                _add_one(tree, own_ranks[j])
                j -= 1
            should_win = _count_below(tree, own_ranks[i])
            swapped[query] += should_win
            found[order[i]] = should_win

        tree, i = np.zeros(levels + 1, np.int64), 0
        for j in range(count):  # the tree holds every i that does not beat j by the margin
            while i < count and own_scores[i] - own_scores[j] < margin:
                _add_one(tree, own_ranks[i])
                i += 1
            found[order[j]] -= i - _count_below(tree, own_ranks[j] + 1)
    return swapped, found
