"""From the scores of steps to those of a lattice's arcs, and from the arcs' probabilities back to the steps'.

An array of arcs belongs to one position p, and is indexed by [state at p − 1] · width[p] + candidate.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, pair_position, unsigned
from svmstruct_chain.lattice import Lattice, arc_count, newest_tag
from svmstruct_chain.steps import Rules, Steps, is_allowed

# A row of `runs` is searched for each candidate if it has this many times their number of entries, and else read whole.
_WORTH_SEARCHING = 8


class ArcScorer(NamedTuple):
    """What `arcs_at` needs. A search passes it on without looking inside.

    All positions that have every tag share their arcs, which are kept in `shared` once `is_filled[0]` is set.
    `places` and `previous_places` [K + 1] give a tag's place among a position's candidates, and are all -1 when idle.
    """

    steps: Steps
    shared: Array
    is_filled: Array
    places: Array
    previous_places: Array


@kernel
def new_arc_scorer(steps: Steps) -> ArcScorer:
    rules = steps.rules
    is_pruned = 0 < rules.beam < rules.tags
    shared = np.empty(0 if is_pruned else rules.tags ** (max(rules.order, 1) + 1))
    places = np.full(rules.tags + 1, -1, np.int64)
    previous_places = np.full(rules.tags + 1, -1, np.int64)
    return ArcScorer(steps, shared, np.zeros(1, np.int64), places, previous_places)


@borrowing_kernel
def _note_places(places: Array, lattice: Lattice, p: int) -> None:
    for j in range(lattice.width[p]):
        places[lattice.candidates[p, j]] = j


@borrowing_kernel
def _forget_places(places: Array, lattice: Lattice, p: int) -> None:
    for j in range(lattice.width[p]):
        places[lattice.candidates[p, j]] = -1


@borrowing_kernel
def _history_row(rules: Rules, lattice: Lattice, p: int, s: int, length: int) -> int:
    """The row of `runs` for the last `length` tags of state s at position p − 1."""
    row = rules.histories[length - 1]
    digit_value = 1
    for back in range(1, length + 1):
        s, candidate = divmod(s, lattice.width[p - back])
        row += digit_value * lattice.candidates[p - back, candidate]
        digit_value *= rules.tags + 1
    return row


@borrowing_kernel
def _score_runs(scorer: ArcScorer, lattice: Lattice, p: int, arcs: Array) -> None:
    """Set each arc to the summed scores of the runs of tags that it completes, or to −∞ if it is illegal."""
    rules, runs, places = scorer.steps.rules, scorer.steps.runs, scorer.places
    _, _, starts, columns = rules.runs
    candidates, width = lattice.candidates, lattice.width[p]
    _note_places(places, lattice, p)
    for s in range(lattice.states[p - 1]):
        previous = newest_tag(lattice, p - 1, s)
        for j in range(width):
            arcs[s * width + j] = 0.0 if is_allowed(rules.allowed, previous, candidates[p, j]) else -np.inf
        for length in range(1, rules.order + 1):
            row = _history_row(rules, lattice, p, s, length)
            if starts[row + 1] - starts[row] > _WORTH_SEARCHING * width:
                for j in range(width):
                    position = pair_position(rules.runs, row, candidates[p, j])
                    if position >= 0:
                        arcs[s * width + j] += runs[position]
            else:
                for entry in range(starts[row], starts[row + 1]):
                    j = places[columns[entry]]
                    if j >= 0:
                        arcs[s * width + j] += runs[entry]
    _forget_places(places, lattice, p)


@borrowing_kernel
def count_runs(rules: Rules, lattice: Lattice, p: int, arcs: Array, counts: Array) -> None:
    """Add each arc's probability to the `counts` of the runs of tags that it completes."""
    for s in range(lattice.states[p - 1]):
        for length in range(1, rules.order + 1):
            row = _history_row(rules, lattice, p, s, length)
            for j in range(lattice.width[p]):
                position = pair_position(rules.runs, row, lattice.candidates[p, j])
                if position >= 0:
                    counts[position] += arcs[s * lattice.width[p] + j]


@borrowing_kernel
def has_edges(scorer: ArcScorer, lattice: Lattice, p: int) -> bool:
    token, starts = lattice.first_token + p - lattice.depth, scorer.steps.edges[0]
    return p < len(lattice.width) - lattice.depth and starts[token] < starts[token + 1]


@borrowing_kernel
def visit_edges(scorer: ArcScorer, lattice: Lattice, p: int, arcs: Array, counts: Array) -> None:
    """Add each of the token's edge scores to the arcs that it lies on. Or, with `counts` [entry], add those to it."""
    starts, pairs, scores = scorer.steps.edges
    token, tags = lattice.first_token + p - lattice.depth, np.uint32(scorer.steps.rules.tags)
    width, previous_width, states = lattice.width[p], lattice.width[p - 1], lattice.states[p - 1]
    _note_places(scorer.previous_places, lattice, p - 1)
    _note_places(scorer.places, lattice, p)
    for entry in range(unsigned(starts[token]), unsigned(starts[token + 1])):
        previous = pairs[entry] // tags
        s, j = scorer.previous_places[previous], scorer.places[pairs[entry] - previous * tags]
        while 0 <= s < states and j >= 0:
            if len(counts):
                counts[entry] += arcs[unsigned(s * width + j)]
            else:
                arcs[unsigned(s * width + j)] += scores[entry]
            s += previous_width
    _forget_places(scorer.previous_places, lattice, p - 1)
    _forget_places(scorer.places, lattice, p)


@borrowing_kernel
def has_every_tag(rules: Rules, lattice: Lattice, p: int) -> bool:
    """Whether position p and all that it looks back on have every tag as a candidate."""
    return arc_count(lattice, p) == rules.tags ** (lattice.depth + 1) and rules.tags > 1


@kernel
def arcs_at(scorer: ArcScorer, lattice: Lattice, p: int, buffer: Array) -> Array:
    """The scores of the arcs into position p, without the unary ones.

    The result is `buffer` or, where the position has nothing special, a shared array that must not be changed.
    """
    has_own_scores = has_edges(scorer, lattice, p)
    if has_every_tag(scorer.steps.rules, lattice, p):
        shared = scorer.shared
        if not scorer.is_filled[0]:
            _score_runs(scorer, lattice, p, shared)
            scorer.is_filled[0] = 1
        if not has_own_scores:
            return shared
        for arc in range(len(shared)):
            buffer[arc] = shared[arc]
    else:
        _score_runs(scorer, lattice, p, buffer)
    if has_own_scores:
        visit_edges(scorer, lattice, p, buffer, buffer[:0])
    return buffer
