"""log Z and the marginals of a plain first-order chain, from `first_order_forward_backward`."""

import numpy as np

from svmstruct.blocks import Array, Rows, borrowing_kernel, kernel, signed, unsigned
from svmstruct_chain.expectations import Expected
from svmstruct_chain.searches.first_order_forward_backward import (
    Chart,
    Transitions,
    alpha_before,
    backward,
    forward,
    new_transitions,
    write_step_marginals,
)
from svmstruct_chain.steps import Steps, transition_scores

# Edge scores enter as differences from the usual factor, which would cancel if they scaled it by much less.
_LEAST_MULTIPLIER = 1e-5
_MOST_MULTIPLIER = 1e20

# One edge score at one token.
_EDGE = np.dtype(
    [
        ("previous", np.int64),
        ("tag", np.int64),
        ("entry", np.int64),
        ("excess", np.float64),  # what it adds to the factor of its step
        ("factor", np.float64),  # of its step, with all of the token's edge scores
    ]
)


@kernel
def fill_first_order_expected(steps: Steps, scores: Array, starts: Array, out: Expected) -> int:
    """As `fill_expected` for all sequences. Returns how many are too extreme for this search, and have NaN as log Z."""
    transitions, edge_starts = new_transitions(transition_scores(steps)), steps.edges[0]
    longest = most_edges = 0
    for k in range(len(starts) - 1):
        longest = max(longest, starts[k + 1] - starts[k])
        most_edges = max(most_edges, edge_starts[starts[k + 1]] - edge_starts[starts[k]])
    shape, square = (longest, scores.shape[1]), transitions.scores.shape
    room = Chart(
        np.empty(shape), np.empty(shape), out.tags, np.empty(most_edges, _EDGE), np.zeros(longest + 1, np.int64)
    )
    return _fill_all(steps, transitions, scores, starts, room, np.ones(square), np.empty(square), out)


@borrowing_kernel
def _fill_all(
    steps: Steps,
    transitions: Transitions,
    scores: Array,
    starts: Array,
    room: Chart,
    multipliers: Array,
    sums: Array,
    out: Expected,
) -> int:
    """The loop over sequences stands apart from the allocations, so that it counts no references."""
    left_out = 0
    for k in range(len(starts) - 1):
        first, stop = starts[k], starts[k + 1]
        length = stop - first
        chart = Chart(room.unary[:length], room.alpha[:length], out.tags[first:stop], room.edges, room.edge_starts)
        log_z = np.nan
        if length and _list_edges(steps.edges, first, transitions.factors, multipliers, chart, out.edges):
            log_z = forward(transitions, scores[first:stop], chart)
        if not np.isnan(log_z):
            log_z += backward(transitions, chart)
        out.log_z[k] = log_z
        if np.isnan(log_z):
            left_out += 1
        else:
            _count_steps(steps, transitions, chart, sums, out.runs[k], out.edges)
    return left_out


@borrowing_kernel
def _list_edges(edges: Rows, first: int, factors: Array, multipliers: Array, chart: Chart, counts: Array) -> bool:
    """Fill in the chart's edges, and say whether all are moderate enough for that search.

    An entry that no tagging can use gets the count −1. `multipliers` [previous tag, tag] is scratch space, which is
    all 1 before and after.
    """
    starts, pairs, scores = edges
    length, tags = chart.unary.shape
    count = 0
    is_moderate = True
    for t in range(length):
        for entry in range(unsigned(starts[first + t]), unsigned(starts[first + t + 1])):
            a = signed(pairs[entry] // np.uint32(tags))
            b = signed(pairs[entry]) - a * tags
            if (a == tags) != (t == 0):
                counts[entry] = -1.0
                continue
            before = multipliers[a, b]
            multipliers[a, b] *= np.exp(scores[entry])
            if not _LEAST_MULTIPLIER < multipliers[a, b] < _MOST_MULTIPLIER:
                is_moderate = False
            edge = chart.edges[count]
            edge["previous"], edge["tag"], edge["entry"] = a, b, entry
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
def _count_steps(steps: Steps, transitions: Transitions, chart: Chart, sums: Array, runs: Array, edges: Array) -> None:
    """After both passes, fill in the counts of one sequence's `runs` and of its entries in `edges`."""
    write_step_marginals(transitions, chart, sums)
    for t in range(len(chart.unary)):
        for edge in chart.edges[chart.edge_starts[t] : chart.edge_starts[t + 1]]:
            a, b = edge["previous"], edge["tag"]
            without_factor = chart.unary[t, b] * alpha_before(chart, t, a)
            sums[a, b] += without_factor * edge["excess"]  # the part of the marginal that the usual factor misses
            edges[edge["entry"]] = without_factor * edge["factor"]
    _, _, starts, columns = steps.rules.runs
    for a in range(len(sums)):
        for entry in range(unsigned(starts[a]), unsigned(starts[a + 1])):
            runs[entry] = sums[a, columns[entry]]
