"""The best and the most violated paths of many sequences: score each one, and hand it to a search.

Each kernel takes the sequences at `indices`, and their `paths` lie end to end in one array of tag numbers.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import (
    LANES,
    Array,
    Rows,
    add_block_scores,
    add_scores,
    borrowing_kernel,
    kernel,
    signed,
    splat,
    store,
    unsigned,
)
from svmstruct_chain.arcs import new_arc_scorer
from svmstruct_chain.lattice import new_lattice
from svmstruct_chain.layout import Layout, Tokens, count_edge_pairs, emission_scores, has_rows, transition_scores
from svmstruct_chain.psi import path_score
from svmstruct_chain.searches.first_order_viterbi import (
    EdgeScores,
    Transitions,
    best_path as first_order_best_path,
    new_transitions,
)
from svmstruct_chain.searches.k_best_viterbi import k_best_chart, trace
from svmstruct_chain.searches.viterbi import best_path
from svmstruct_chain.searches.viterbi_by_cost import chart_by_cost, token_cost


class TokenLoss(NamedTuple):
    """A token adds unit · costs[golds[token], tag] to the loss. Empty `costs` are 1 for each wrong tag."""

    golds: Array
    costs: Array
    unit: float


class Violation(NamedTuple):
    """A path's violation is cost^power · (1 − margin) if it `rescales_slack`, and else cost^power − margin."""

    power: float
    rescales_slack: bool
    largest_token_cost: int


class _Scratch(NamedTuple):
    """The arrays of the first-order search, large enough for every sequence. `chart` is [token, tag]."""

    chart: Array
    transitions: Transitions
    edges: EdgeScores


@kernel
def best_paths(layout: Layout, w: Array, tokens: Tokens, indices: Array, loss: TokenLoss, paths: Array) -> Array:
    """Fill `paths` with the argmax of score + loss, and return those maxima [sequence]."""
    scorer = new_arc_scorer(layout, w, tokens)
    maxima = np.empty(len(indices))
    done = 0
    for k in range(len(indices)):
        first = tokens.starts[indices[k]]
        scores = emission_scores(layout, w, tokens, indices[k])
        if loss.unit != 0:
            for t in range(len(scores)):
                for tag in range(layout.tags):
                    scores[t, tag] += loss.unit * token_cost(loss.costs, loss.golds[first + t], tag)
        lattice = new_lattice(layout, w, scores, first)
        maxima[k] = best_path(scorer, lattice, paths[done : done + len(scores)])
        done += len(scores)
    return maxima


@kernel
def first_order_best_paths(
    layout: Layout, w: Array, tokens: Tokens, indices: Array, loss: TokenLoss, paths: Array
) -> Array:
    """As `best_paths`, where `Chains.is_plain_first_order`."""
    longest = most_pairs = 0
    for i in indices:
        first, stop = tokens.starts[i], tokens.starts[i + 1]
        longest = max(longest, stop - first)
        most_pairs = max(most_pairs, count_edge_pairs(layout, tokens.edges, first, stop))
    transitions = new_transitions(transition_scores(layout, w))
    edges = EdgeScores(np.zeros(longest + 1, np.int64), np.empty(most_pairs, np.uint32), np.empty(most_pairs))
    scratch = _Scratch(np.empty((longest, layout.tags)), transitions, edges)
    maxima = np.empty(len(indices))
    _search_first_order(layout, w, tokens, indices, loss, scratch, paths, maxima)
    return maxima


@borrowing_kernel
def _search_first_order(
    layout: Layout,
    w: Array,
    tokens: Tokens,
    indices: Array,
    loss: TokenLoss,
    scratch: _Scratch,
    paths: Array,
    maxima: Array,
) -> None:
    """The loop over sequences stands apart from the allocations, so that it counts no references."""
    done = 0
    for k in range(len(indices)):
        first = tokens.starts[indices[k]]
        length = tokens.starts[indices[k] + 1] - first
        scores = scratch.chart[:length]
        _fill_with_loss(loss, first, scores)
        add_scores(layout.emission, w, tokens.features, first, scores)
        add_block_scores(tokens.dense, w, first, scores)
        if has_rows(tokens.edges):
            _list_edge_scores(layout, w, tokens.edges, first, length, scratch.edges)
        maxima[k] = first_order_best_path(scores, scratch.transitions, scratch.edges, paths[done : done + length])
        done += length


@borrowing_kernel
def _fill_with_loss(loss: TokenLoss, first: int, scores: Array) -> None:
    """Set `scores` [token, tag] to what each tag adds to the loss."""
    length, tags = scores.shape
    for t in range(length):
        for column in range(0, tags, LANES):
            store(scores, t * tags + column, tags - column, splat(loss.unit))
        if loss.unit != 0:
            gold = loss.golds[first + t]
            if len(loss.costs):
                for tag in range(tags):
                    scores[t, tag] *= loss.costs[gold, tag]
            if gold < tags:  # any further rows of costs are for sets of tags
                scores[t, gold] = 0.0


@borrowing_kernel
def _list_edge_scores(layout: Layout, w: Array, edges: Rows, first: int, length: int, out: EdgeScores) -> None:
    """List the scores of one sequence's edge features, whose table is one of seen pairs."""
    offset, _, starts, columns = layout.edge
    token_starts, features, values = edges
    count = 0
    for t in range(length):
        for entry in range(token_starts[first + t], token_starts[first + t + 1]):
            feature = unsigned(features[entry])
            value = values[entry] if len(values) else 1.0
            for pair in range(unsigned(starts[feature]), unsigned(starts[feature + unsigned(1)])):
                out.steps[unsigned(count)] = columns[pair]
                out.scores[unsigned(count)] = value * w[unsigned(offset) + pair]
                count += 1
        out.starts[t + 1] = count


@kernel
def most_violated_paths(
    layout: Layout, w: Array, tokens: Tokens, indices: Array, loss: TokenLoss, form: Violation, paths: Array
) -> None:
    """Fill `paths` with the most violated ones, or the gold ones where none is violated.

    The answer is among the best paths of each total cost. At power 0 all wrong paths have the same loss, so it is among
    the two best paths.
    """
    scorer = new_arc_scorer(layout, w, tokens)
    done = 0
    for i in indices:
        first = tokens.starts[i]
        length = tokens.starts[i + 1] - first
        gold, path = loss.golds[first : first + length], paths[done : done + length]
        done += length
        lattice = new_lattice(layout, w, emission_scores(layout, w, tokens, i), first)
        if form.power == 0:
            scores, back = k_best_chart(scorer, lattice, signed(2))
        else:
            scores, back = chart_by_cost(scorer, lattice, gold, loss.costs, form.largest_token_cost * length)
        gold_score = path_score(layout, w, tokens, first, gold)
        worst, largest_violation = -1, 0.0
        for column in range(len(scores)):
            path_loss = float(column) ** form.power
            margin = gold_score - scores[column]
            violation = path_loss * (1 - margin) if form.rescales_slack else path_loss - margin
            if violation > largest_violation:
                trace(lattice, back, column, path)
                if _differs(path, gold):
                    worst, largest_violation = column, violation
        if worst >= 0:
            trace(lattice, back, worst, path)
        else:
            for t in range(length):
                path[t] = gold[t]


@borrowing_kernel
def _differs(path: Array, gold: Array) -> bool:
    for t in range(len(path)):  # noqa: SIM110, since numba compiles no generator
        if path[t] != gold[t]:
            return True
    return False


@borrowing_kernel
def path_costs(starts: Array, indices: Array, loss: TokenLoss, paths: Array, totals: Array) -> None:
    """Fill `totals` [sequence] with the summed token costs of each path."""
    done = 0
    for k in range(len(indices)):
        totals[k] = 0
        for token in range(starts[indices[k]], starts[indices[k] + 1]):
            totals[k] += token_cost(loss.costs, loss.golds[token], paths[done])
            done += 1
