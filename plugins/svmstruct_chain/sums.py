"""Forward-backward on the lattice, in logarithms: any order, any constraints and any size of score."""

import numpy as np

from svmstruct.blocks import Array, add_counts, borrowing_kernel, exponentiate, kernel, pair_position, unsigned
from svmstruct_chain.lattice import (
    Lattice,
    Layout,
    Tokens,
    Workspace,
    arcs_at,
    emission_scores,
    has_edges,
    history_row,
    is_full,
    meet_edges,
    most_arcs,
    new_lattice,
    new_workspace,
)

_LOWEST = -1e300


@borrowing_kernel
def _reach(lattice: Lattice, p: int, alpha: Array, arcs: Array, out: Array) -> None:
    """out[arc] = alpha[its source state] + its score. An arc's target state is its number modulo states[p]."""
    width = unsigned(lattice.width[p])
    for s in range(lattice.states[p - 1]):
        row, source = unsigned(s) * width, alpha[lattice.before[p - 1] + s]
        for j in range(width):
            out[row + j] = source + arcs[row + j]


@borrowing_kernel
def _shares(lattice: Lattice, p: int, reached: Array, into: Array) -> None:
    """Replace each arc's number by exp(that − into[its target state])."""
    states, first = unsigned(lattice.states[p]), unsigned(lattice.before[p])
    cells = lattice.states[p - 1] * lattice.width[p]
    for row in range(unsigned(0), unsigned(cells), states):
        for state in range(states):
            reached[row + state] -= into[first + state]
    exponentiate(reached, cells)


@kernel
def forward(layout: Layout, w: Array, tokens: Tokens, lattice: Lattice, space: Workspace) -> tuple[float, Array, Array]:
    """log Z, and for each state `into`, the log-sum of its arcs, and `alpha`, which adds the unary score.

    into[p, s′] = log Σ_s exp(alpha[p − 1, s] + arc[s, j]). Each position's alpha is lowered to a maximum of 0.
    """
    own, reached, sums = np.empty(most_arcs(lattice)), np.empty(most_arcs(lattice)), np.empty(lattice.states.max())
    alpha, into, log_z = np.zeros(lattice.before[-1]), np.full(lattice.before[-1], _LOWEST), 0.0
    for p in range(lattice.depth, len(lattice.width)):
        states, first, width = unsigned(lattice.states[p]), unsigned(lattice.before[p]), unsigned(lattice.width[p])
        cells = unsigned(lattice.states[p - 1]) * width
        _reach(lattice, p, alpha, arcs_at(layout, w, tokens, lattice, p, space, own), reached)
        for row in range(unsigned(0), cells, states):
            for state in range(states):
                into[first + state] = max(into[first + state], reached[row + state])
        _shares(lattice, p, reached, into)
        for state in range(states):
            sums[state] = 0.0
        for row in range(unsigned(0), cells, states):
            for state in range(states):
                sums[state] += reached[row + state]
        top = _LOWEST
        for row in range(unsigned(0), states, width):
            for j in range(width):
                state = first + row + j
                total = into[state] + np.log(sums[row + j])
                alpha[state], into[state] = total + lattice.unary[p, j], max(total, _LOWEST)
                top = max(top, alpha[state])
        for state in range(first, first + states):
            alpha[state] -= top
        log_z += top
    return log_z + alpha[-1], alpha, into


@borrowing_kernel
def _count_runs(layout: Layout, lattice: Lattice, p: int, arcs: Array, gradient: Array) -> None:
    """Add each arc's number to the weights of the runs of tags that it completes."""
    for s in range(lattice.states[p - 1]):
        for length in range(1, layout.order + 1):
            row = history_row(layout, lattice, p, s, length)
            for j in range(lattice.width[p]):
                position = pair_position(layout.runs, row, lattice.candidates[p, j])
                if position >= 0:
                    gradient[position] += arcs[s * lattice.width[p] + j]


@borrowing_kernel
def _arc_marginals(lattice: Lattice, p: int, arcs: Array, into: Array, marginals: Array) -> None:
    """Turn what `_reach` gave into probabilities, and pass those on from the states at p to those at p − 1."""
    states, width, first = unsigned(lattice.states[p]), unsigned(lattice.width[p]), unsigned(lattice.before[p])
    _shares(lattice, p, arcs, into)
    for row in range(unsigned(0), unsigned(lattice.states[p - 1]) * width, states):
        for state in range(states):
            arcs[row + state] *= marginals[first + state]
    for s in range(lattice.states[p - 1]):
        total = 0.0
        for j in range(width):
            total += arcs[unsigned(s) * width + j]
        marginals[lattice.before[p - 1] + s] = total


@borrowing_kernel
def _add_tag_marginals(lattice: Lattice, p: int, marginals: Array, tags: Array) -> None:
    if p - lattice.depth >= len(tags):
        return
    for row in range(lattice.before[p], lattice.before[p + 1], lattice.width[p]):
        for j in range(lattice.width[p]):
            tags[p - lattice.depth, lattice.candidates[p, j]] += marginals[row + j]


@kernel
def tag_marginals(layout: Layout, w: Array, tokens: Tokens, lattice: Lattice, tags: Array, pairs: Array) -> float:
    """Add to tags [token, tag] and, unless it is empty, to pairs [token, tag, next token's tag]. Returns log Z."""
    space = new_workspace(layout)
    log_z, alpha, into = forward(layout, w, tokens, lattice, space)
    own, arcs, marginals = np.empty(most_arcs(lattice)), np.empty(most_arcs(lattice)), np.ones(len(alpha))
    for p in range(len(lattice.width) - 1, lattice.depth - 1, -1):
        t, width = p - lattice.depth, lattice.width[p]
        _add_tag_marginals(lattice, p, marginals, tags)
        _reach(lattice, p, alpha, arcs_at(layout, w, tokens, lattice, p, space, own), arcs)
        _arc_marginals(lattice, p, arcs, into, marginals)
        for s in range(lattice.states[p - 1] if 0 < t <= len(pairs) else 0):
            previous = lattice.candidates[p - 1, s % lattice.width[p - 1]]
            for j in range(width):
                pairs[t - 1, previous, lattice.candidates[p, j]] += arcs[s * width + j]
    return log_z


@kernel
def add_expectations(
    layout: Layout, w: Array, tokens: Tokens, indices: Array, weights: Array, gradient: Array
) -> float:
    """Add Σ weight · E[Ψ] to `gradient`, and return Σ weight · log Z."""
    space, total = new_workspace(layout), 0.0
    shared = np.zeros(len(space.full))  # the arcs of all positions that have every tag, counted together
    for k in range(len(indices)):
        first, tags = tokens.starts[indices[k]], emission_scores(layout, w, tokens, indices[k])
        lattice = new_lattice(layout, w, tags, first)
        log_z, alpha, into = forward(layout, w, tokens, lattice, space)
        total += weights[indices[k]] * log_z
        own, arcs = np.empty(most_arcs(lattice)), np.empty(most_arcs(lattice))
        marginals, tags, a_full_one = np.full(len(alpha), weights[indices[k]]), np.zeros(tags.shape), -1
        for p in range(len(lattice.width) - 1, lattice.depth - 1, -1):
            _add_tag_marginals(lattice, p, marginals, tags)
            _reach(lattice, p, alpha, arcs_at(layout, w, tokens, lattice, p, space, own), arcs)
            _arc_marginals(lattice, p, arcs, into, marginals)
            if has_edges(layout, tokens, lattice, p):
                meet_edges(layout, w, tokens, lattice, p, space.where, arcs, gradient)
            if is_full(layout, lattice, p):
                a_full_one = p
                for cell in range(len(shared)):
                    shared[cell] += arcs[cell]
            else:
                _count_runs(layout, lattice, p, arcs, gradient)
        if a_full_one >= 0:
            _count_runs(layout, lattice, a_full_one, shared, gradient)
            shared = np.zeros(len(shared))
        add_counts(layout.emission, gradient, tokens.features, first, tags)
    return total
