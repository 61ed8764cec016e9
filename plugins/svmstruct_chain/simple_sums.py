"""Forward-backward for the commonest chain: first order, with every tag open to every token.

It works on probabilities that are rescaled at each token, with a row of tags in vector registers, and is several times
faster than `sums`. A sequence on which underflow could matter is left to that.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import (
    LANES,
    Array,
    Rows,
    add_counts,
    add_scores,
    borrowing_kernel,
    exponentiate,
    kernel,
    load,
    signed,
    splat,
    store,
)
from svmstruct_chain.frequent import add_listed_counts, add_listed_scores
from svmstruct_chain.lattice import Layout, Tokens, transition_scores

# What underflow loses, below 1e-307, reaches Z multiplied by beta / mass, so these bounds make it negligible.
_LEAST_MASS, _MOST_BETA = 1e-100, 1e150
# Edge features enter as differences from the plain factor, which would cancel if they scaled it by much less.
_LEAST_MULTIPLIER, _MOST_MULTIPLIER = 1e-5, 1e20

# One weight of an edge feature at one token. It adds `excess` to its arc's factor, which ends up as `factor`.
_ARC = np.dtype(
    [(name, np.int64) for name in ("previous", "tag", "position")]
    + [(name, np.float64) for name in ("value", "excess", "factor")]
)


class _Transitions(NamedTuple):
    """Each is [previous tag, tag] with the boundary last, except `reverse`, the transpose of `factors`.

    `factors` are exp(scores − shift). `expected` counts lack their factors. `multipliers` is scratch space, all 1.
    """

    scores: Array
    shift: float
    factors: Array
    reverse: Array
    expected: Array
    observed: Array
    multipliers: Array


class _Chart(NamedTuple):
    """`unary`, `alpha` and `beta` are [token, tag]. Token t has `arcs[bounds[t]:bounds[t + 1]]`."""

    unary: Array
    alpha: Array
    beta: Array
    arcs: Array
    bounds: Array


@borrowing_kernel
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


@borrowing_kernel
def _most_arcs(layout: Layout, edges: Rows, first: int, stop: int) -> int:
    starts, count = layout.edge[2], 0
    if len(edges[0]) > 1:
        for feature in edges[1][edges[0][first] : edges[0][stop]]:
            count += starts[signed(feature) + 1] - starts[feature]
    return count


@borrowing_kernel
def _list_arcs(layout: Layout, w: Array, edges: Rows, first: int, transitions: _Transitions, chart: _Chart) -> bool:
    """Fill in the chart's arcs, from a table of seen pairs. False means that some weight is too extreme."""
    offset, _, starts, columns = layout.edge
    tags, multipliers, count, moderate = layout.tags, transitions.multipliers, 0, True
    for t in range(len(chart.unary) if len(edges[0]) > 1 else 0):
        for entry in range(edges[0][first + t], edges[0][first + t + 1]):
            feature, value = signed(edges[1][entry]), edges[2][entry] if len(edges[2]) else 1.0
            for pair in range(starts[feature], starts[feature + 1]):
                a, b = divmod(signed(columns[pair]), tags)
                if (a == tags) == (t == 0):
                    arc, before, count = chart.arcs[count], multipliers[a, b], count + 1
                    multipliers[a, b] *= np.exp(value * w[offset + pair])
                    moderate &= _LEAST_MULTIPLIER < multipliers[a, b] < _MOST_MULTIPLIER
                    arc["previous"], arc["tag"], arc["position"], arc["value"] = a, b, offset + pair, value
                    arc["excess"] = transitions.factors[a, b] * (multipliers[a, b] - before)
        chart.bounds[t + 1] = count
        for arc in chart.arcs[chart.bounds[t] : count]:
            arc["factor"] = transitions.factors[arc["previous"], arc["tag"]] * multipliers[arc["previous"], arc["tag"]]
        for arc in chart.arcs[chart.bounds[t] : count]:
            multipliers[arc["previous"], arc["tag"]] = 1.0
    return moderate


@borrowing_kernel
def _gold_score(w: Array, gold: Array, transitions: _Transitions, chart: _Chart) -> float:
    score, previous = 0.0, len(transitions.scores) - 1
    for t in range(len(gold)):
        score += chart.unary[t, gold[t]] + transitions.scores[previous, gold[t]]
        for number in range(chart.bounds[t], chart.bounds[t + 1]):
            arc = chart.arcs[number]
            if arc["previous"] == previous and arc["tag"] == gold[t]:
                score += arc["value"] * w[arc["position"]]
        previous = gold[t]
    return score + float(transitions.scores[previous, -1])


@borrowing_kernel
def _forward(transitions: _Transitions, chart: _Chart) -> float:
    """alpha[t] = (alpha[t − 1] · factors) ∘ unary[t], with the scores in `unary` turned into factors that keep each
    row summing to 1. Returns log Z without the last transition, or NaN."""
    unary, alpha, factors = chart.unary, chart.alpha, transitions.factors
    length, tags = unary.shape
    log_z, product = length * transitions.shift, 1.0
    for t in range(length):
        top = -np.inf
        for b in range(tags):
            top = unary[t, b] if unary[t, b] > top else top
        for b in range(tags):
            unary[t, b] -= top
        log_z += top
    exponentiate(unary, unary.size)
    for t in range(length):
        if t:
            _times_matrix(alpha, t - 1, factors, alpha, t)
        for b in range(0 if t else tags):
            alpha[0, b] = factors[tags, b]
        for number in range(chart.bounds[t], chart.bounds[t + 1]):
            arc = chart.arcs[number]
            alpha[t, arc["tag"]] += arc["excess"] * (alpha[t - 1, arc["previous"]] if t else 1.0)
        mass = 0.0
        for b in range(tags):
            alpha[t, b] *= unary[t, b]
            mass += alpha[t, b]
        if not mass > _LEAST_MASS:
            return np.nan
        for b in range(tags):
            alpha[t, b], unary[t, b] = alpha[t, b] * (1 / mass), unary[t, b] * (1 / mass)
        product *= mass
        if not _LEAST_MASS < product < 1 / _LEAST_MASS:
            log_z, product = log_z + np.log(product), 1.0
    return log_z + np.log(product)


@borrowing_kernel
def _backward(transitions: _Transitions, chart: _Chart, weight: float) -> float:
    """Leave weight · the marginals in `beta`, and in `unary` what an arc into each tag leads to.

    Returns the last transition's share of log Z, or NaN.
    """
    unary, alpha, beta = chart.unary, chart.alpha, chart.beta
    (length, tags), ending, size = unary.shape, 0.0, 0.0
    for a in range(tags):
        ending += alpha[length - 1, a] * transitions.factors[a, tags]
    for a in range(tags):
        beta[length - 1, a] = weight * transitions.factors[a, tags] / ending
    for t in range(length - 1, -1, -1):
        for b in range(tags):
            size += beta[t, b]
            unary[t, b] *= beta[t, b]
            beta[t, b] *= alpha[t, b]
        if t:
            _times_matrix(unary, t, transitions.reverse, beta, t - 1)
            for number in range(chart.bounds[t], chart.bounds[t + 1]):
                arc = chart.arcs[number]
                beta[t - 1, arc["previous"]] += arc["excess"] * unary[t, arc["tag"]]
    return np.log(ending) + transitions.shift if ending > _LEAST_MASS and size <= weight * _MOST_BETA else np.nan


@borrowing_kernel
def _count(gold: Array, weight: float, transitions: _Transitions, chart: _Chart, gradient: Array) -> None:
    """Count the transitions, add the edge features' gradient, and leave that of the unary scores in `beta`."""
    unary, alpha, expected, observed = chart.unary, chart.alpha, transitions.expected, transitions.observed
    length, tags = unary.shape
    for a in range(tags):
        expected[tags, a] += unary[0, a]
        if transitions.factors[a, tags]:
            expected[a, tags] += chart.beta[length - 1, a] / transitions.factors[a, tags]
        for column in range(0, tags, LANES):
            sums = load(expected, a * (tags + 1) + column, tags - column)
            for t in range(1, length):
                sums = sums + splat(alpha[t - 1, a]) * load(unary, t * tags + column, tags - column)
            store(expected, a * (tags + 1) + column, tags - column, sums)
    previous = tags
    for t in range(length):
        for number in range(chart.bounds[t], chart.bounds[t + 1]):
            arc = chart.arcs[number]
            a, b = arc["previous"], arc["tag"]
            around = unary[t, b] * (alpha[t - 1, a] if t else 1.0)
            observed[a, b] -= around * arc["excess"]
            is_gold = a == previous and b == gold[t]
            gradient[arc["position"]] += arc["value"] * (around * arc["factor"] - weight * is_gold)
        chart.beta[t, gold[t]] -= weight
        observed[previous, gold[t]] += weight
        previous = gold[t]
    observed[previous, tags] += weight


@kernel
def _new_transitions(layout: Layout, w: Array) -> _Transitions:
    scores = transition_scores(layout, w)
    factors, reverse, shift = np.empty(scores.shape), np.empty(scores.shape), scores.max()
    for a in range(len(scores)):
        for b in range(len(scores)):
            factors[a, b] = reverse[b, a] = np.exp(scores[a, b] - shift)
    expected, observed, multipliers = np.zeros(scores.shape), np.zeros(scores.shape), np.ones(scores.shape)
    return _Transitions(scores, shift, factors, reverse, expected, observed, multipliers)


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
    listed: Rows,
) -> tuple[float, Array]:
    """Add the gradient of the negative log-likelihood. Returns that likelihood, and the sequences that it leaves out.

    `frequent` is (table, rows, w, gradient) of further features, if its table has any. If `listed` has rows, they
    replace the tokens' features; see `Split`.
    """
    transitions, total, left, left_count = _new_transitions(layout, w), 0.0, np.empty(len(indices), np.int64), 0
    for i in indices:
        first, stop, weight = tokens.starts[i], tokens.starts[i + 1], weights[i]
        shape, gold = (stop - first, layout.tags), golds[first:stop]
        arcs, bounds = np.empty(_most_arcs(layout, tokens.edges, first, stop), _ARC), np.zeros(len(gold) + 1, np.int64)
        chart = _Chart(np.zeros(shape), np.empty(shape), np.empty(shape), arcs, bounds)
        if len(listed[0]) > 1:
            add_listed_scores(layout.emission, w, listed, first, chart.unary)
        else:
            add_scores(layout.emission, w, tokens.features, first, chart.unary)
        if len(frequent[2]):
            add_scores(frequent[0], frequent[2], frequent[1], first, chart.unary)
        surprise = np.nan
        if _list_arcs(layout, w, tokens.edges, first, transitions, chart):
            score = _gold_score(w, gold, transitions, chart)
            surprise = _forward(transitions, chart) - score
        if surprise == surprise:
            surprise += _backward(transitions, chart, weight)
        if surprise != surprise:
            left[left_count], left_count = i, left_count + 1
            continue
        total += weight * surprise
        _count(gold, weight, transitions, chart, gradient)
        if len(listed[0]) > 1:
            add_listed_counts(layout.emission, gradient, listed, first, chart.beta)
        else:
            add_counts(layout.emission, gradient, tokens.features, first, chart.beta)
        if len(frequent[2]):
            add_counts(frequent[0], frequent[3], frequent[1], first, chart.beta)
    offset, _, starts, columns = layout.runs
    for a in range(layout.tags + 1):
        for entry in range(starts[a], starts[a + 1]):
            expected = transitions.expected[a, columns[entry]] * transitions.factors[a, columns[entry]]
            gradient[offset + entry] += expected - transitions.observed[a, columns[entry]]
    return total, left[:left_count]
