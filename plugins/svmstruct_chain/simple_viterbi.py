"""Viterbi for the commonest chain: first order, with every tag open to every token.

It keeps a row of tags in vector registers, and is several times faster than the general lattice.
"""

from typing import Any

import numpy as np

from svmstruct.blocks import (
    LANES,
    Array,
    Rows,
    add_scores,
    borrowing_kernel,
    choose,
    kernel,
    load,
    signed,
    splat,
    store,
)
from svmstruct_chain.lattice import Layout, Tokens, transition_scores


@borrowing_kernel
def _shift_edges(
    layout: Layout, w: Array, edges: Rows, token: int, plain: Array, transitions: Array, undo: bool
) -> None:
    """Add the token's features to `transitions`, or put back what `plain` has. The table is one of seen pairs."""
    offset, _, starts, columns = layout.edge
    for entry in range(edges[0][token], edges[0][token + 1]):
        feature, value = edges[1][entry], edges[2][entry] if len(edges[2]) else 1.0
        for pair in range(starts[feature], starts[feature + 1]):
            a, b = divmod(signed(columns[pair]), layout.tags)
            transitions[a, b] = plain[a, b] if undo else transitions[a, b] + value * w[offset + pair]


@borrowing_kernel
def _viterbi_step(best: Array, t: int, transitions: Array, back: Array) -> None:
    """best[t, b] += max over a of best[t − 1, a] + transitions[a, b], with that a in back[t, b]."""
    tags = best.shape[1]
    for column in range(0, tags, LANES):
        top, source, number = splat(-np.inf), splat(0.0), splat(0.0)
        for a in range(tags):
            reached = splat(best[t - 1, a]) + load(transitions, a * (tags + 1) + column, tags - column)
            top, source = choose(reached, top, reached, top), choose(reached, top, number, source)
            number = number + splat(1.0)
        store(best, t * tags + column, tags - column, top + load(best, t * tags + column, tags - column))
        store(back, t * tags + column, tags - column, source)


@borrowing_kernel
def _best_path(
    layout: Layout, w: Array, edges: Rows, first: int, matrices: Any, best: Array, back: Array, path: Array
) -> float:
    """`best` [token, tag] starts as the emission scores. `matrices` has the transitions twice."""
    tags, plain, transitions = layout.tags, matrices[0], matrices[1]
    for t in range(len(path)):
        if len(edges[0]) > 1:
            _shift_edges(layout, w, edges, first + t, plain, transitions, False)
        if t:
            _viterbi_step(best, t, transitions, back)
        for b in range(0 if t else tags):
            best[0, b] += transitions[tags, b]
        if len(edges[0]) > 1:
            _shift_edges(layout, w, edges, first + t, plain, transitions, True)
    tag, score = 0, -np.inf if len(path) else 0.0
    for a in range(tags if len(path) else 0):
        if best[len(path) - 1, a] + plain[a, tags] > score:
            tag, score = a, best[len(path) - 1, a] + plain[a, tags]
    for t in range(len(path) - 1, -1, -1):
        path[t], tag = tag, int(back[t, tag]) if t else 0
    return score


@kernel
def best_paths(
    layout: Layout, w: Array, tokens: Tokens, indices: Array, loss: tuple[Array, Array, float], out: tuple[Array, Array]
) -> None:
    """As `viterbi.best_paths`."""
    tags, longest = layout.tags, 0
    for i in indices:
        longest = max(longest, tokens.starts[i + 1] - tokens.starts[i])
    matrices = transition_scores(layout, w), transition_scores(layout, w)
    scratch = matrices, np.empty((longest, tags)), np.empty((longest, tags))
    _all_best_paths(layout, w, tokens, indices, loss, scratch, out)


@borrowing_kernel
def _all_best_paths(
    layout: Layout,
    w: Array,
    tokens: Tokens,
    indices: Array,
    loss: tuple[Array, Array, float],
    scratch: tuple[Any, Array, Array],
    out: tuple[Array, Array],
) -> None:
    (golds, costs, unit), (matrices, scores, back), done = loss, scratch, 0
    for k in range(len(indices)):
        first, length = tokens.starts[indices[k]], tokens.starts[indices[k] + 1] - tokens.starts[indices[k]]
        for t in range(length):
            for column in range(0, layout.tags, LANES):
                store(scores, t * layout.tags + column, layout.tags - column, splat(unit))
            for tag in range(layout.tags if unit and len(costs) else 0):
                scores[t, tag] *= costs[golds[first + t], tag]
            if unit:
                scores[t, golds[first + t]] = 0.0
        add_scores(layout.emission, w, tokens.features, first, scores[:length])
        out[1][k] = _best_path(layout, w, tokens.edges, first, matrices, scores, back, out[0][done : done + length])
        done += length
