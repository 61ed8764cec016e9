"""A model and its data in the form that compiled code takes, and the scores of single tags and of pairs.

With K tags, the number K is the boundary tag, which stands before and after each sequence.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, DenseBlock, Rows, add_block_scores, add_scores, borrowing_kernel, kernel, signed


class Layout(NamedTuple):
    """The tables of w, each as `PairTable.arrays`, and what limits the search.

    `emission` is [feature, tag], `edge` is [feature, previous tag · K + tag], and `runs` is [history, tag], where the
    histories of length j start at row `histories[j − 1]`, numbered in base K + 1 with the oldest tag first.
    `allowed` [previous tag, tag] is empty if every pair is legal. `beam` is 0 for exact search.
    """

    tags: int
    order: int
    boundary: bool
    beam: int
    emission: Any
    edge: Any
    runs: Any
    histories: Array
    allowed: Array


class Tokens(NamedTuple):
    """Sequence i has the tokens starts[i]:starts[i + 1]. `edges` and `choices` have a row per token, or no rows.

    A token with a non-empty row of `choices` may take only those tags. `dense` has the emission features that
    `features` leaves out.
    """

    starts: Array
    features: Rows
    edges: Rows
    choices: Rows
    dense: DenseBlock = DenseBlock()


@borrowing_kernel
def has_rows(rows: Rows) -> bool:
    starts, _, _ = rows
    return len(starts) > 1


@borrowing_kernel
def is_allowed(allowed: Array, previous: int, tag: int) -> bool:
    return len(allowed) == 0 or allowed[previous, tag]


@borrowing_kernel
def _forbid_other_tags(choices: Rows, first: int, scores: Array) -> None:
    """Give −∞ in `scores` [token, tag] to the tags that a token's row, which is in rising order, leaves out."""
    starts, chosen, _ = choices
    for t in range(len(scores)):
        entry, end = starts[first + t], starts[first + t + 1]
        if entry == end:
            continue
        for tag in range(scores.shape[1]):
            if entry < end and chosen[entry] == tag:
                entry += 1
            else:
                scores[t, tag] = -np.inf


@kernel
def emission_scores(layout: Layout, w: Array, tokens: Tokens, i: int) -> Array:
    """The scores [token, tag] of sequence i, with −∞ for the tags that a token may not take."""
    first = tokens.starts[i]
    scores = np.zeros((tokens.starts[i + 1] - first, layout.tags))
    add_scores(layout.emission, w, tokens.features, first, scores)
    add_block_scores(tokens.dense, w, first, scores)
    if has_rows(tokens.choices):
        _forbid_other_tags(tokens.choices, first, scores)
    return scores


@kernel
def transition_scores(layout: Layout, w: Array) -> Array:
    """The first-order scores [previous tag, tag], with the boundary last and −∞ for an illegal pair."""
    offset, _, starts, columns = layout.runs
    scores = np.zeros((layout.tags + 1, layout.tags + 1))
    for previous in range(len(scores)):
        for entry in range(starts[previous], starts[previous + 1]):
            scores[previous, columns[entry]] = w[offset + entry]
        for tag in range(len(scores)):
            if not is_allowed(layout.allowed, previous, tag):
                scores[previous, tag] = -np.inf
    return scores


@borrowing_kernel
def count_edge_pairs(layout: Layout, edges: Rows, first: int, stop: int) -> int:
    """How many weights the edge features of the tokens first:stop have, in a table of seen pairs."""
    if not has_rows(edges):
        return 0
    _, _, starts, _ = layout.edge
    token_starts, features, _ = edges
    count = 0
    for feature in features[token_starts[first] : token_starts[stop]]:
        count += starts[signed(feature) + 1] - starts[feature]
    return count
