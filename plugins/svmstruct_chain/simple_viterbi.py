"""Viterbi for the commonest chain: first order, with every tag open to every token.

It keeps a row of tags in vector registers, and is several times faster than the general lattice.
"""

from typing import NamedTuple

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
    splat,
    store,
    unsigned,
)
from svmstruct_chain.lattice import Layout, Tokens, transition_scores


class _Chart(NamedTuple):
    """`plain` is [previous tag, tag] with the boundary last, and `best` [token, tag].

    `steps` is `plain` without the last column, flat, so that an edge feature's column is its cell. `spare` is a copy.
    """

    plain: Array
    steps: Array
    spare: Array
    best: Array


@borrowing_kernel
def _shift_edges(layout: Layout, w: Array, edges: Rows, token: int, chart: _Chart, undo: bool) -> None:
    """Add the token's edge features to `steps`, or take them off again. Their table is one of seen pairs."""
    offset, _, starts, columns = layout.edge
    for entry in range(edges[0][token], edges[0][token + 1]):
        feature, value = unsigned(edges[1][entry]), edges[2][entry] if len(edges[2]) else 1.0
        for pair in range(unsigned(starts[feature]), unsigned(starts[feature + unsigned(1)])):
            cell = columns[pair]
            chart.steps[cell] = chart.spare[cell] if undo else chart.steps[cell] + value * w[unsigned(offset) + pair]


@borrowing_kernel
def _step(chart: _Chart, t: int) -> None:
    """best[t, b] += max over a of best[t − 1, a] + steps[a, b]. Two maxima at a time hide the latency of each."""
    best, steps, tags = chart.best, chart.steps, chart.best.shape[1]
    for column in range(0, tags, LANES):
        count, last = tags - column, tags - 1
        even = odd = splat(best[t - 1, last]) + load(steps, last * tags + column, count)
        for a in range(0, last, 2):
            first = splat(best[t - 1, a]) + load(steps, a * tags + column, count)
            second = splat(best[t - 1, a + 1]) + load(steps, (a + 1) * tags + column, count)
            even, odd = choose(first, even, first, even), choose(second, odd, second, odd)
        store(best, t * tags + column, count, choose(even, odd, even, odd) + load(best, t * tags + column, count))


@borrowing_kernel
def _source(best: Array, t: int, scores: Array, first: int, stride: int) -> tuple[int, float]:
    """The tag a with the largest best[t, a] + scores[first + a · stride], and that sum."""
    source, top = 0, -np.inf
    for a in range(best.shape[1]):
        reached = best[t, a] + scores[unsigned(first + a * stride)]
        source, top = (a, reached) if reached > top else (source, top)
    return source, top


@borrowing_kernel
def _best_path(layout: Layout, w: Array, edges: Rows, first: int, chart: _Chart, path: Array) -> float:
    """`best` starts as the emission scores. Finding one source per token on the way back beats storing all."""
    tags, best, has_edges = layout.tags, chart.best, len(edges[0]) > 1
    if not len(path):
        return 0.0
    for t in range(len(path)):
        if has_edges:
            _shift_edges(layout, w, edges, first + t, chart, False)
        if t:
            _step(chart, t)
        for b in range(0 if t else tags):
            best[0, b] += chart.steps[tags * tags + b]
        if has_edges:
            _shift_edges(layout, w, edges, first + t, chart, True)
    path[-1], score = _source(best, len(path) - 1, chart.plain[:, tags], 0, 1)
    for t in range(len(path) - 1, 0, -1):
        if has_edges:
            _shift_edges(layout, w, edges, first + t, chart, False)
        path[t - 1] = _source(best, t - 1, chart.steps, path[t], tags)[0]
        if has_edges:
            _shift_edges(layout, w, edges, first + t, chart, True)
    return score


@kernel
def best_paths(
    layout: Layout, w: Array, tokens: Tokens, indices: Array, loss: tuple[Array, Array, float], out: tuple[Array, Array]
) -> None:
    """As `viterbi.best_paths`."""
    tags, plain, longest = layout.tags, transition_scores(layout, w), 0
    for i in indices:
        longest = max(longest, tokens.starts[i + 1] - tokens.starts[i])
    chart = _Chart(plain, np.empty((tags + 1) * tags), np.empty((tags + 1) * tags), np.empty((longest, tags)))
    for a in range(tags + 1):
        for b in range(tags):
            chart.steps[a * tags + b] = chart.spare[a * tags + b] = plain[a, b]
    _all_best_paths(layout, w, tokens, indices, loss, chart, out)


@borrowing_kernel
def _all_best_paths(
    layout: Layout,
    w: Array,
    tokens: Tokens,
    indices: Array,
    loss: tuple[Array, Array, float],
    chart: _Chart,
    out: tuple[Array, Array],
) -> None:
    (golds, costs, unit), scores, done = loss, chart.best, 0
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
        out[1][k] = _best_path(layout, w, tokens.edges, first, chart, out[0][done : done + length])
        done += length
