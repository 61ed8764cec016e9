"""Forward-backward for the commonest chain: first order, with every tag open to every token.

It buys only speed over `forward_backward`, and benchmarks/recurrences.py measures how much. It multiplies factors,
which are exponentiated scores rescaled at each token, with a row of tags in vector registers. Where underflow could
matter it answers NaN, and the caller turns to `forward_backward`.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import LANES, Array, borrowing_kernel, exponentiate, kernel, load, splat, store

# What underflow loses, below 1e-307, reaches Z multiplied by beta / mass, so these bounds make it negligible.
_LEAST_MASS = 1e-100
_MOST_BETA = 1e150


class Transitions(NamedTuple):
    """`factors` = exp(scores − shift). Both are [previous tag, tag] with the boundary last, unlike `transposed`."""

    scores: Array
    shift: float
    factors: Array
    transposed: Array


class Chart(NamedTuple):
    """`unary`, `alpha` and `beta` are [token, tag].

    Token t has the records `edges[edge_starts[t]:edge_starts[t + 1]]`. Each adds its "excess" to the factor of the
    step from its "previous" to its "tag", at that token alone.
    """

    unary: Array
    alpha: Array
    beta: Array
    edges: Array
    edge_starts: Array


@kernel
def new_transitions(scores: Array) -> Transitions:
    factors, transposed = np.empty(scores.shape), np.empty(scores.shape)
    shift = -np.inf
    for score in scores.flat:  # `max` would make numba import scipy.linalg, even for cached code
        shift = max(shift, score)
    for a in range(len(scores)):
        for b in range(len(scores)):
            factors[a, b] = transposed[b, a] = np.exp(scores[a, b] - shift)
    return Transitions(scores, shift, factors, transposed)


@borrowing_kernel
def _times_matrix(vectors: Array, row: int, matrix: Array, out: Array, out_row: int) -> None:
    """out[out_row, b] = Σ over the real tags a of vectors[row, a] · matrix[a, b], for LANES tags b at a time.

    Even and odd tags a have a running sum each, so that neither waits for the other.
    """
    tags, stride = vectors.shape[1], matrix.shape[1]
    for column in range(0, tags, LANES):
        count = tags - column
        even, odd = splat(0.0), splat(0.0)
        for a in range(0, tags - 1, 2):
            even = even + splat(vectors[row, a]) * load(matrix, a * stride + column, count)
            odd = odd + splat(vectors[row, a + 1]) * load(matrix, (a + 1) * stride + column, count)
        if tags % 2 == 1:
            even = even + splat(vectors[row, tags - 1]) * load(matrix, (tags - 1) * stride + column, count)
        store(out, out_row * tags + column, count, even + odd)


@borrowing_kernel
def alpha_before(chart: Chart, t: int, previous: int) -> float:
    """alpha[t − 1, previous]. Before the first token stands the boundary, for certain."""
    return chart.alpha[t - 1, previous] if t > 0 else 1.0


@borrowing_kernel
def forward(transitions: Transitions, scores: Array, chart: Chart) -> float:
    """alpha[t, b] = unary[t, b] · Σ over a of alpha[t − 1, a] · factor[t, a, b].

    `unary` gets the factors of the `scores` [token, tag], scaled so that each row of alpha sums to 1.
    Returns log Z without the step to the boundary at the end, or NaN.
    """
    unary, alpha, factors = chart.unary, chart.alpha, transitions.factors
    length, tags = unary.shape
    log_z = length * transitions.shift
    for t in range(length):
        top = -np.inf
        for b in range(tags):
            if scores[t, b] > top:
                top = scores[t, b]
        for b in range(tags):
            unary[t, b] = scores[t, b] - top
        log_z += top
    exponentiate(unary, unary.size)

    product = 1.0  # of the masses that log_z still lacks, which saves a logarithm per token
    for t in range(length):
        if t == 0:
            for b in range(tags):
                alpha[0, b] = factors[tags, b]
        else:
            _times_matrix(alpha, t - 1, factors, alpha, t)
        for number in range(chart.edge_starts[t], chart.edge_starts[t + 1]):
            edge = chart.edges[number]
            alpha[t, edge["tag"]] += edge["excess"] * alpha_before(chart, t, edge["previous"])
        mass = 0.0
        for b in range(tags):
            alpha[t, b] *= unary[t, b]
            mass += alpha[t, b]
        if not mass > _LEAST_MASS:
            return np.nan
        scale = 1 / mass
        for b in range(tags):
            alpha[t, b], unary[t, b] = alpha[t, b] * scale, unary[t, b] * scale
        product *= mass
        if not _LEAST_MASS < product < 1 / _LEAST_MASS:
            log_z += np.log(product)
            product = 1.0
    return log_z + np.log(product)


@borrowing_kernel
def backward(transitions: Transitions, chart: Chart) -> float:
    """beta[t − 1, a] = Σ over b of factor[t, a, b] · unary[t, b] · beta[t, b].

    Once a row has been used, `unary[t]` is multiplied by beta, and `beta[t]` by alpha. So `beta` leaves as the
    marginals of tags, and that of the step from a to b is alpha[t − 1, a] · factor[t, a, b] · unary[t, b].
    Returns the part of log Z that `forward` left out, or NaN.
    """
    unary, alpha, beta = chart.unary, chart.alpha, chart.beta
    length, tags = unary.shape
    final_mass = 0.0
    for a in range(tags):
        final_mass += alpha[length - 1, a] * transitions.factors[a, tags]
    for a in range(tags):
        beta[length - 1, a] = transitions.factors[a, tags] / final_mass
    beta_sum = 0.0
    for t in range(length - 1, -1, -1):
        for b in range(tags):
            beta_sum += beta[t, b]
            unary[t, b] *= beta[t, b]
            beta[t, b] *= alpha[t, b]
        if t > 0:
            _times_matrix(unary, t, transitions.transposed, beta, t - 1)
            for number in range(chart.edge_starts[t], chart.edge_starts[t + 1]):
                edge = chart.edges[number]
                beta[t - 1, edge["previous"]] += edge["excess"] * unary[t, edge["tag"]]
    if final_mass > _LEAST_MASS and beta_sum <= _MOST_BETA:
        return np.log(final_mass) + transitions.shift
    return np.nan


@borrowing_kernel
def write_step_marginals(transitions: Transitions, chart: Chart, sums: Array) -> None:
    """After `backward`: sums[a, b] = factor[a, b] · Σ over t of alpha[t − 1, a] · unary[t, b], with the boundary last.

    That is the expected count of the step, but for the excesses of edges.
    """
    unary, alpha, factors = chart.unary, chart.alpha, transitions.factors
    length, tags = unary.shape
    sums[tags, tags] = 0.0
    for a in range(tags):
        sums[tags, a], sums[a, tags] = factors[tags, a] * unary[0, a], chart.beta[length - 1, a]
        for column in range(0, tags, LANES):
            cell, count = a * (tags + 1) + column, tags - column
            running = splat(0.0)
            for t in range(1, length):
                running = running + splat(alpha[t - 1, a]) * load(unary, t * tags + column, count)
            store(sums, cell, count, running * load(factors, cell, count))
