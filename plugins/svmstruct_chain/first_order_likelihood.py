"""The likelihood of a plain first-order chain and its gradient, from `first_order_forward_backward`."""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, Rows, add_block_counts, add_block_scores, borrowing_kernel, kernel, signed, unsigned
from svmstruct_chain.frequency_split import SplitFeatures, add_split_counts, add_split_scores
from svmstruct_chain.layout import Layout, Tokens, count_edge_pairs, has_rows, transition_scores
from svmstruct_chain.searches.first_order_forward_backward import (
    Chart,
    Transitions,
    add_step_marginals,
    alpha_before,
    backward,
    forward,
    new_transitions,
)

# Edge features enter as differences from the usual factor, which would cancel if they scaled it by much less.
_LEAST_MULTIPLIER = 1e-5
_MOST_MULTIPLIER = 1e20

# One weight of an edge feature at one token.
_EDGE = np.dtype(
    [
        ("previous", np.int64),
        ("tag", np.int64),
        ("position", np.int64),  # of the weight in w
        ("value", np.float64),  # of the feature
        ("excess", np.float64),  # what it adds to the factor of its step
        ("factor", np.float64),  # of its step, with all of the token's edge features
        ("slope", np.float64),  # of the likelihood, by this weight
    ]
)


class _StepCounts(NamedTuple):
    """The gradient of the steps [previous tag, tag] is `expected` · their usual factors − `observed`."""

    expected: Array
    observed: Array


@borrowing_kernel
def _list_edges(
    layout: Layout, w: Array, edges: Rows, first: int, factors: Array, multipliers: Array, chart: Chart
) -> bool:
    """Fill in the chart's edges from a table of seen pairs, and say whether all are moderate enough for that search.

    `multipliers` [previous tag, tag] is scratch space, which is all 1 before and after.
    """
    if not has_rows(edges):
        return True
    offset, _, starts, columns = layout.edge
    token_starts, features, values = edges
    count = 0
    is_moderate = True
    for t in range(len(chart.unary)):
        for entry in range(token_starts[first + t], token_starts[first + t + 1]):
            feature = signed(features[entry])
            value = values[entry] if len(values) else 1.0
            for pair in range(starts[feature], starts[feature + 1]):
                a, b = divmod(signed(columns[pair]), layout.tags)
                follows_boundary, is_first_token = a == layout.tags, t == 0
                if follows_boundary != is_first_token:
                    continue
                before = multipliers[a, b]
                multipliers[a, b] *= np.exp(value * w[offset + pair])
                if not _LEAST_MULTIPLIER < multipliers[a, b] < _MOST_MULTIPLIER:
                    is_moderate = False
                edge = chart.edges[count]
                edge["previous"], edge["tag"] = a, b
                edge["position"], edge["value"] = offset + pair, value
                edge["excess"] = factors[a, b] * (multipliers[a, b] - before)
                count += 1
        chart.edge_starts[t + 1] = count
        own_edges = chart.edges[chart.edge_starts[t] : count]
        for edge in own_edges:
            a, b = edge["previous"], edge["tag"]
            edge["factor"] = factors[a, b] * multipliers[a, b]
        for edge in own_edges:
            multipliers[edge["previous"], edge["tag"]] = 1.0
    return is_moderate


@borrowing_kernel
def _gold_score(w: Array, gold: Array, transitions: Transitions, chart: Chart) -> float:
    """The score of `gold` [token], while `chart.unary` still holds scores."""
    boundary = len(transitions.scores) - 1
    score, previous = 0.0, boundary
    for t in range(len(gold)):
        score += chart.unary[t, gold[t]] + transitions.scores[previous, gold[t]]
        for number in range(chart.edge_starts[t], chart.edge_starts[t + 1]):
            edge = chart.edges[number]
            if edge["previous"] == previous and edge["tag"] == gold[t]:
                score += edge["value"] * w[edge["position"]]
        previous = gold[t]
    return score + float(transitions.scores[previous, boundary])


@borrowing_kernel
def _negative_log_likelihood(w: Array, gold: Array, weight: float, transitions: Transitions, chart: Chart) -> float:
    """Run both passes. Returns log Z − the gold score, or NaN if underflow could matter."""
    score = _gold_score(w, gold, transitions, chart)
    result = forward(transitions, chart) - score
    if np.isnan(result):
        return result
    return result + backward(transitions, chart, weight)


@borrowing_kernel
def _compare_with_gold(gold: Array, weight: float, chart: Chart, observed: Array) -> None:
    """Count the gold steps, give the edges their slopes, and turn `chart.beta` into the unary scores' gradient."""
    length, boundary = chart.unary.shape
    previous = boundary
    for t in range(length):
        for number in range(chart.edge_starts[t], chart.edge_starts[t + 1]):
            edge = chart.edges[number]
            a, b = edge["previous"], edge["tag"]
            without_factor = chart.unary[t, b] * alpha_before(chart, t, a)
            observed[a, b] -= without_factor * edge["excess"]  # the part of the marginal that `expected` misses
            gold_count = weight if a == previous and b == gold[t] else 0.0
            edge["slope"] = edge["value"] * (without_factor * edge["factor"] - gold_count)
        chart.beta[t, gold[t]] -= weight
        observed[previous, gold[t]] += weight
        previous = gold[t]
    observed[previous, boundary] += weight


@borrowing_kernel
def _add_step_gradient(layout: Layout, factors: Array, counts: _StepCounts, gradient: Array, offset: int) -> None:
    """The table of runs begins at `offset` in `gradient`."""
    _, _, starts, columns = layout.runs
    for a in range(layout.tags + 1):
        for entry in range(starts[a], starts[a + 1]):
            b = columns[entry]
            expected = counts.expected[a, b] * factors[a, b]
            gradient[offset + entry] += expected - counts.observed[a, b]


@kernel
def add_first_order_likelihood(
    layout: Layout,
    w: Array,
    tokens: Tokens,
    features: SplitFeatures,
    golds: Array,
    indices: Array,
    weights: Array,
    gradient: Array,
) -> tuple[float, Array]:
    """Add the gradient of Σ weights[i] · (log Z − the gold score) over the sequences i in `indices`.

    `features` stands for the sparse ones. Returns that sum, and the sequences that it leaves out as too extreme.
    """
    transitions = new_transitions(transition_scores(layout, w))
    square = transitions.scores.shape
    counts = _StepCounts(np.zeros(square), np.zeros(square))
    multipliers = np.ones(square)
    left_out, left_count = np.empty(len(indices), np.int64), 0
    total = 0.0
    for i in indices:
        first, stop = tokens.starts[i], tokens.starts[i + 1]
        gold, shape = golds[first:stop], (stop - first, layout.tags)
        edges = np.empty(count_edge_pairs(layout, tokens.edges, first, stop), _EDGE)
        chart = Chart(np.zeros(shape), np.empty(shape), np.empty(shape), edges, np.zeros(len(gold) + 1, np.int64))
        add_split_scores(layout.emission, w, features, first, chart.unary)
        add_block_scores(tokens.dense, w, first, chart.unary)

        term = np.nan
        if _list_edges(layout, w, tokens.edges, first, transitions.factors, multipliers, chart):
            term = _negative_log_likelihood(w, gold, weights[i], transitions, chart)
        if np.isnan(term):
            left_out[left_count] = i
            left_count += 1
            continue

        total += weights[i] * term
        add_step_marginals(transitions, chart, counts.expected)
        _compare_with_gold(gold, weights[i], chart, counts.observed)
        for edge in chart.edges[: chart.edge_starts[-1]]:
            gradient[edge["position"]] += edge["slope"]
        add_split_counts(layout.emission, gradient, features, first, chart.beta)
        add_block_counts(tokens.dense, gradient, first, chart.beta)
    _add_step_gradient(layout, transitions.factors, counts, gradient, layout.runs[0])
    return total, left_out[:left_count]


@kernel
def first_order_gradients(
    layout: Layout, w: Array, tokens: Tokens, golds: Array, indices: Array, tables: Array
) -> tuple[Array, Array, Rows]:
    """The losses, the entropies and the rest of `Gradients`, in which a sequence that is too extreme has NaN.

    `tables` [token, tag] comes in with the scores of these sequences, and leaves with their gradient.
    """
    transitions = new_transitions(transition_scores(layout, w))
    square, runs_offset, runs = transitions.scores.shape, layout.runs[0], len(layout.runs[3])
    multipliers = np.ones(square)
    longest = most_edges = room = 0
    for i in indices:
        edge_count = count_edge_pairs(layout, tokens.edges, tokens.starts[i], tokens.starts[i + 1])
        longest, most_edges = max(longest, tokens.starts[i + 1] - tokens.starts[i]), max(most_edges, edge_count)
        room += edge_count + runs
    shape = longest, layout.tags
    unary, alpha, beta = np.empty(shape), np.empty(shape), np.empty(shape)
    edges, edge_starts = np.empty(most_edges, _EDGE), np.zeros(longest + 1, np.int64)
    counts = _StepCounts(np.empty(square), np.empty(square))
    losses, entropies = np.empty(len(indices)), np.empty(len(indices))
    starts, positions, slopes = np.zeros(len(indices) + 1, np.int64), np.empty(room, np.uint32), np.zeros(room)
    done = at = 0
    for k in range(len(indices)):
        first, length = tokens.starts[indices[k]], tokens.starts[indices[k] + 1] - tokens.starts[indices[k]]
        gold, table = golds[first : first + length], tables[done : done + length].reshape(-1)
        chart = Chart(unary[:length], alpha[:length], beta[:length], edges, edge_starts[: length + 1])
        _copy(table, chart.unary.reshape(-1))
        loss = entropy = np.nan
        if _list_edges(layout, w, tokens.edges, first, transitions.factors, multipliers, chart):
            loss = entropy = _negative_log_likelihood(w, gold, 1.0, transitions, chart)
        if not np.isnan(loss):
            counts.expected.fill(0.0)
            counts.observed.fill(0.0)
            add_step_marginals(transitions, chart, counts.expected)
            _compare_with_gold(gold, 1.0, chart, counts.observed)
            for edge in edges[: edge_starts[length]]:
                positions[at], slopes[at] = edge["position"], edge["slope"]
                at += 1
            _add_step_gradient(layout, transitions.factors, counts, slopes, at)
            for entry in range(runs):
                positions[at + entry] = runs_offset + entry
            at += runs

            # The entropy is the loss less ⟨w, its gradient⟩.
            table_slopes = chart.beta.reshape(-1)
            for cell in range(len(table)):
                entropy -= table[cell] * table_slopes[cell]
            for entry in range(unsigned(starts[k]), unsigned(at)):
                entropy -= w[positions[entry]] * slopes[entry]
            _copy(table_slopes, table)
        losses[k], entropies[k], starts[k + 1] = loss, entropy, at
        done += length
    return losses, entropies, (starts, positions[:at], slopes[:at])


@borrowing_kernel
def _copy(source: Array, target: Array) -> None:
    for place in range(len(source)):
        target[place] = source[place]
