"""Kernels for the commonest chain: first order, every tag open to every token, and no features on transitions.

The general lattice gives the same results. These keep a row of tags in vector registers, and are several times faster.
`transitions` [previous tag, tag] has the boundary last.
"""

import numpy as np

from svmstruct.blocks import LANES, Array, add_counts, exponentiate, kernel, load, splat, store
from svmstruct_chain.lattice import Layout, Tokens, emission_scores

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
    layout: Layout, w: Array, tokens: Tokens, golds: Array, indices: Array, weights: Array, gradient: Array
) -> tuple[float, Array]:
    """Add the gradient of the negative log-likelihood, by forward-backward on scaled probabilities.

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

    offset, _, starts, columns = layout.runs
    for a in range(tags + 1):
        for entry in range(starts[a], starts[a + 1]):
            gradient[offset + entry] += (
                expected[a, columns[entry]] * factors[a, columns[entry]] - observed[a, columns[entry]]
            )
    return total, left[:left_count]
