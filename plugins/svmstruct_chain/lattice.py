"""The lattice of one sequence: its positions, their candidate tags, and the states that a search passes through.

With K tags, the number K is the boundary tag. A search of depth m pads the T tokens with m boundary positions on
each side, so token t is position t + m. Each position has some candidate tags. A state at position p is a choice of
candidates for the last m positions, numbered with the newest as the fastest digit, so that

    state s at p − 1, followed by candidate j at p, is state (s mod kept) · width[p] + j,

where kept = states[p] / width[p]. That step is the arc s · width[p] + j, so an arc leads to the state whose number is
its own modulo states[p]. The first and the last position have a single state.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_chain.beam import keep_beam
from svmstruct_chain.steps import Steps


class Lattice(NamedTuple):
    """`candidates` [position, candidate] holds tags, and `unary` their scores.

    Position p has `width[p]` candidates and `states[p]` states. In an array over the states of all positions, its own
    begin at `first_state[p]`, and `first_state[-1]` is that array's length.
    """

    first_token: int
    depth: int
    candidates: Array
    unary: Array
    width: Array
    states: Array
    first_state: Array


@kernel
def new_lattice(steps: Steps, scores: Array, first_token: int) -> Lattice:
    """The lattice over the tags whose `scores` [token, tag] are finite. A token with none keeps tag 0, at −∞."""
    tags, depth = steps.rules.tags, max(steps.rules.order, 1)
    most_candidates = tags
    if 0 < steps.rules.beam < tags:
        keep_beam(steps, scores)
        most_candidates = steps.rules.beam
    positions = len(scores) + 2 * depth
    candidates = np.empty((positions, most_candidates), np.int32)
    unary = np.empty((positions, most_candidates))
    width, states = np.ones(positions, np.int64), np.ones(positions, np.int64)
    first_state = np.zeros(positions + 1, np.int64)
    for p in range(positions):
        t = p - depth
        if 0 <= t < len(scores):
            candidates[p, 0], unary[p, 0] = 0, -np.inf
            count = 0
            for tag in range(tags):
                if scores[t, tag] > -np.inf:
                    candidates[p, count], unary[p, count] = tag, scores[t, tag]
                    count += 1
            width[p] = max(count, 1)
        else:
            candidates[p, 0], unary[p, 0] = tags, 0.0
        for back in range(min(depth, p)):
            states[p] *= width[p - back]
        first_state[p + 1] = first_state[p] + states[p]
    return Lattice(first_token, depth, candidates, unary, width, states, first_state)


@borrowing_kernel
def arc_count(lattice: Lattice, p: int) -> int:
    """How many arcs lead into position p."""
    return lattice.states[p - 1] * lattice.width[p]


@borrowing_kernel
def most_arcs(lattice: Lattice) -> int:
    most = 1
    for p in range(1, len(lattice.width)):
        most = max(most, arc_count(lattice, p))
    return most


@borrowing_kernel
def newest_tag(lattice: Lattice, p: int, state: int) -> int:
    """The tag that a state of position p gives to that position."""
    return lattice.candidates[p, state % lattice.width[p]]
