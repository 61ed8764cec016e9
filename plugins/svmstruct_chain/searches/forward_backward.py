"""Forward-backward on a lattice, in logarithms: any order, any constraints and any size of score."""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, exponentiate, kernel, unsigned
from svmstruct_chain.arcs import ArcScorer, arcs_at
from svmstruct_chain.lattice import Lattice, arc_count, most_arcs, newest_tag

# This stands in for −∞ where it is subtracted, since −∞ − (−∞) is NaN.
_LOWEST = -1e300


class Forward(NamedTuple):
    """`alpha` and `incoming` have an entry for each state of each position; `forward` defines them."""

    log_z: float
    alpha: Array
    incoming: Array


@borrowing_kernel
def _add_sources(lattice: Lattice, p: int, alpha: Array, arcs: Array, reached: Array) -> None:
    """reached[arc] = alpha[its source state] + arcs[arc], for the arcs into position p."""
    width = unsigned(lattice.width[p])
    for s in range(lattice.states[p - 1]):
        first_arc = unsigned(s) * width
        source = alpha[lattice.first_state[p - 1] + s]
        for j in range(width):
            reached[first_arc + j] = source + arcs[first_arc + j]


@borrowing_kernel
def _to_shares(lattice: Lattice, p: int, reached: Array, incoming: Array) -> None:
    """reached[arc] = exp(reached[arc] − incoming[its target state])."""
    states, first = unsigned(lattice.states[p]), unsigned(lattice.first_state[p])
    count = arc_count(lattice, p)
    for row in range(unsigned(0), unsigned(count), states):
        for state in range(states):
            reached[row + state] -= incoming[first + state]
    exponentiate(reached, count)


@kernel
def forward(scorer: ArcScorer, lattice: Lattice) -> Forward:
    """The forward pass, where state s and candidate j lead to state s′:

    incoming[p, s′] = log Σ over s of exp(alpha[p − 1, s] + arc[s, j])
    alpha[p, s′] = incoming[p, s′] + unary[p, j]

    Each position's alpha is then lowered to a maximum of 0, and log Z collects what was taken off.
    """
    buffer, reached = np.empty(most_arcs(lattice)), np.empty(most_arcs(lattice))
    sums = np.empty(lattice.states.max())
    alpha = np.zeros(lattice.first_state[-1])
    incoming = np.full(lattice.first_state[-1], _LOWEST)
    log_z = 0.0
    for p in range(lattice.depth, len(lattice.width)):
        states, width = unsigned(lattice.states[p]), unsigned(lattice.width[p])
        first, count = unsigned(lattice.first_state[p]), unsigned(arc_count(lattice, p))
        _add_sources(lattice, p, alpha, arcs_at(scorer, lattice, p, buffer), reached)

        # Each sum is taken relative to its largest term, which `incoming` holds meanwhile.
        for row in range(unsigned(0), count, states):
            for state in range(states):
                incoming[first + state] = max(incoming[first + state], reached[row + state])
        _to_shares(lattice, p, reached, incoming)
        for state in range(states):
            sums[state] = 0.0
        for row in range(unsigned(0), count, states):
            for state in range(states):
                sums[state] += reached[row + state]

        top = _LOWEST
        for row in range(unsigned(0), states, width):
            for j in range(width):
                state = first + row + j
                log_sum = incoming[state] + np.log(sums[row + j])
                alpha[state] = log_sum + lattice.unary[p, j]
                incoming[state] = max(log_sum, _LOWEST)
                top = max(top, alpha[state])
        for state in range(first, first + states):
            alpha[state] -= top
        log_z += top
    return Forward(log_z + alpha[-1], alpha, incoming)


@borrowing_kernel
def step_back(lattice: Lattice, p: int, chart: Forward, arcs: Array, of_states: Array, of_arcs: Array) -> None:
    """From the marginals of the states at p, fill in those of the arcs into p and of the states at p − 1.

    of_arcs[s, j] = of_states[p, s′] · exp(alpha[p − 1, s] + arcs[s, j] − incoming[p, s′])
    of_states[p − 1, s] = Σ over j of of_arcs[s, j]
    """
    states, width = unsigned(lattice.states[p]), unsigned(lattice.width[p])
    first = unsigned(lattice.first_state[p])
    _add_sources(lattice, p, chart.alpha, arcs, of_arcs)
    _to_shares(lattice, p, of_arcs, chart.incoming)
    for row in range(unsigned(0), unsigned(arc_count(lattice, p)), states):
        for state in range(states):
            of_arcs[row + state] *= of_states[first + state]
    for s in range(lattice.states[p - 1]):
        total = 0.0
        for j in range(width):
            total += of_arcs[unsigned(s) * width + j]
        of_states[lattice.first_state[p - 1] + s] = total


@borrowing_kernel
def add_tag_marginals(lattice: Lattice, p: int, of_states: Array, of_tags: Array) -> None:
    """Add the marginal of each state at p to that of its newest tag, in `of_tags` [token, tag]."""
    t = p - lattice.depth
    if t >= len(of_tags):
        return
    for row in range(lattice.first_state[p], lattice.first_state[p + 1], lattice.width[p]):
        for j in range(lattice.width[p]):
            of_tags[t, lattice.candidates[p, j]] += of_states[row + j]


@kernel
def marginals(scorer: ArcScorer, lattice: Lattice, chart: Forward, of_tags: Array, of_pairs: Array) -> Array:
    """Add to `of_tags` [token, tag] and, unless it is empty, to `of_pairs` [token, tag, next tag].

    Returns the marginal of each state of each position.
    """
    buffer, of_arcs = np.empty(most_arcs(lattice)), np.empty(most_arcs(lattice))
    of_states = np.ones(len(chart.alpha))
    for p in range(len(lattice.width) - 1, lattice.depth - 1, -1):
        t, width = p - lattice.depth, lattice.width[p]
        add_tag_marginals(lattice, p, of_states, of_tags)
        step_back(lattice, p, chart, arcs_at(scorer, lattice, p, buffer), of_states, of_arcs)
        if 0 < t <= len(of_pairs):
            for s in range(lattice.states[p - 1]):
                previous = newest_tag(lattice, p - 1, s)
                for j in range(width):
                    of_pairs[t - 1, previous, lattice.candidates[p, j]] += of_arcs[s * width + j]
    return of_states


@kernel
def event(scorer: ArcScorer, lattice: Lattice, chart: Forward, of_states: Array, first: int, listed: Array) -> float:
    """The probability that the tokens from `first` on have only tags that `listed` [token, tag] marks.

    The marginals `of_states` at the last of these tokens are stepped back to the first, dropping the states with other
    tags. So the time depends on the event's length, and not on the sequence's.
    """
    start, first_state = first + lattice.depth, lattice.first_state
    last = start + len(listed) - 1
    within = np.empty(len(of_states))
    for state in range(first_state[last], first_state[last + 1]):
        within[state] = of_states[state]
    for p in range(last, start - 1, -1):
        for state in range(lattice.states[p]):
            if not listed[p - start, newest_tag(lattice, p, state)]:
                within[first_state[p] + state] = 0.0
        if p > start:
            buffer, of_arcs = np.empty(arc_count(lattice, p)), np.empty(arc_count(lattice, p))
            step_back(lattice, p, chart, arcs_at(scorer, lattice, p, buffer), within, of_arcs)
    return within[first_state[start] : first_state[start + 1]].sum()
