"""Kernels for the commonest chain: first order, with every tag open to every token.

The general lattice gives the same results. These keep a row of tags in vector registers, and are several times faster.
`transitions` [previous tag, tag] has the boundary last.
"""

from typing import Any

import numpy as np

from svmstruct.blocks import (
    LANES,
    Array,
    add_counts,
    add_scores,
    choose,
    exponentiate,
    kernel,
    load,
    signed,
    splat,
    store,
)
from svmstruct_chain.lattice import Layout, Rows, Tokens, emission_scores

# While every factor stays above this, no product of the scaled recursion can underflow.
_SMALLEST = 1e-90
_LOG_SMALLEST = np.log(_SMALLEST)


@kernel
def transition_scores(layout: Layout, w: Array) -> Array:
    offset, _, starts, columns = layout.runs
    transitions = np.zeros((layout.tags + 1, layout.tags + 1))
    for previous in range(len(transitions)):
        for entry in range(starts[previous], starts[previous + 1]):
            transitions[previous, columns[entry]] = w[offset + entry]
    return transitions


@kernel
def _times_matrix(vectors: Array, row: int, matrix: Array, out: Array, out_row: int) -> None:
    """out[out_row] = vectors[row] · matrix, over the real tags. Two sums at a time hide the latency of each."""
    tags, stride = vectors.shape[1], matrix.shape[1]
    for column in range(0, tags, LANES):
        even, odd = splat(0.0), splat(0.0)
        for a in range(0, tags - 1, 2):
            even = even + splat(vectors[row, a]) * load(matrix, a * stride + column, tags - column)
            odd = odd + splat(vectors[row, a + 1]) * load(matrix, (a + 1) * stride + column, tags - column)
        if tags % 2:
            even = even + splat(vectors[row, tags - 1]) * load(matrix, (tags - 1) * stride + column, tags - column)
        store(out, out_row * tags + column, tags - column, even + odd)


@kernel
def _scaled_forward(factors: Array, unary: Array, alpha: Array) -> float:
    """Turn `unary` scores into factors that keep each row of alpha summing to 1. Returns log Z, or NaN on underflow."""
    (length, tags), log_z, lowest = unary.shape, 0.0, 0.0
    for t in range(length):
        top = -np.inf
        for b in range(tags):
            top = unary[t, b] if unary[t, b] > top else top
        for b in range(tags):
            unary[t, b] -= top
            lowest = unary[t, b] if unary[t, b] < lowest else lowest
        log_z += top
    if not lowest > _LOG_SMALLEST:
        return np.nan
    exponentiate(unary, unary.size)
    product = 1.0
    for t in range(length):
        if t:
            _times_matrix(alpha, t - 1, factors, alpha, t)
        mass = 0.0
        for b in range(tags):
            alpha[t, b] = (alpha[t, b] if t else factors[tags, b]) * unary[t, b]
            mass += alpha[t, b]
        for b in range(tags):
            alpha[t, b], unary[t, b] = alpha[t, b] * (1 / mass), unary[t, b] * (1 / mass)
        product *= mass
        if not _SMALLEST < product < 1 / _SMALLEST:
            log_z, product = log_z + np.log(product), 1.0
    return log_z + np.log(product)


@kernel
def add_likelihood(
    layout: Layout,
    w: Array,
    tokens: Tokens,
    golds: Array,
    indices: Array,
    weights: Array,
    gradient: Array,
    frequent: tuple[Any, Rows, Array, Array],
) -> tuple[float, Array]:
    """Add the gradient of the negative log-likelihood, by forward-backward on scaled probabilities.

    `frequent` is (table, rows, w, gradient) of further features, if its table has any.
    Returns that likelihood, and the sequences that it leaves out because their scores are too far apart.
    """
    tags, transitions = layout.tags, transition_scores(layout, w)
    factors, reverse, shift = np.empty(transitions.shape), np.empty(transitions.shape), transitions.max()
    for a in range(tags + 1):
        for b in range(tags + 1):
            factors[a, b] = reverse[b, a] = np.exp(transitions[a, b] - shift)
            if not factors[a, b] > _SMALLEST:
                return 0.0, indices
    expected, observed = np.zeros(factors.shape), np.zeros(factors.shape)  # `expected` lacks its factors until the end
    total, left, left_count = 0.0, np.empty(len(indices), np.int64), 0
    for i in indices:
        first, weight, unary = tokens.starts[i], weights[i], emission_scores(layout, w, tokens, i)
        if len(frequent[2]):
            add_scores(frequent[0], frequent[2], frequent[1], first, unary)
        length, score, previous = len(unary), 0.0, tags
        for t in range(length):
            score += unary[t, golds[first + t]] + transitions[previous, golds[first + t]]
            previous = golds[first + t]
        alpha, beta = np.empty(unary.shape), np.empty(unary.shape)
        log_z = _scaled_forward(factors, unary, alpha)
        if log_z != log_z:
            left[left_count], left_count = i, left_count + 1
            continue
        ending = 0.0
        for a in range(tags):
            ending += alpha[length - 1, a] * factors[a, tags]
        total += weight * (log_z + np.log(ending) + (length + 1) * shift - score - transitions[previous, tags])

        # From here `unary` holds what an arc into each tag leads to: its factor times beta.
        for a in range(tags):
            beta[length - 1, a] = weight * factors[a, tags] / ending
            expected[a, tags] += weight * alpha[length - 1, a] / ending
        for t in range(length - 1, -1, -1):
            for b in range(tags):
                unary[t, b] *= beta[t, b]
                beta[t, b] *= alpha[t, b]
            if t:
                _times_matrix(unary, t, reverse, beta, t - 1)
        for a in range(tags):
            expected[tags, a] += unary[0, a]
            for column in range(0, tags, LANES):
                sums = load(expected, a * (tags + 1) + column, tags - column)
                for t in range(1, length):
                    sums = sums + splat(alpha[t - 1, a]) * load(unary, t * tags + column, tags - column)
                store(expected, a * (tags + 1) + column, tags - column, sums)
        observed[previous, tags] += weight
        for t in range(length):
            beta[t, golds[first + t]] -= weight
            observed[golds[first + t - 1] if t else tags, golds[first + t]] += weight
        add_counts(layout.emission, gradient, tokens.features, first, beta)
        if len(frequent[2]):
            add_counts(frequent[0], frequent[3], frequent[1], first, beta)

    offset, _, starts, columns = layout.runs
    for a in range(tags + 1):
        for entry in range(starts[a], starts[a + 1]):
            gradient[offset + entry] += (
                expected[a, columns[entry]] * factors[a, columns[entry]] - observed[a, columns[entry]]
            )
    return total, left[:left_count]


@kernel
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


@kernel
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


@kernel
def _best_path(
    layout: Layout, w: Array, edges: Rows, first: int, matrices: Array, best: Array, back: Array, path: Array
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
    matrices, plain = np.empty((2, tags + 1, tags + 1)), transition_scores(layout, w)
    for a in range(tags + 1):
        for b in range(tags + 1):
            is_legal = len(layout.allowed) == 0 or layout.allowed[a, b]
            matrices[0, a, b] = matrices[1, a, b] = plain[a, b] if is_legal else -np.inf
    _all_best_paths(
        layout, w, tokens, indices, loss, (matrices, np.empty((longest, tags)), np.empty((longest, tags))), out
    )


@kernel
def _all_best_paths(
    layout: Layout,
    w: Array,
    tokens: Tokens,
    indices: Array,
    loss: tuple[Array, Array, float],
    scratch: tuple[Array, Array, Array],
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
