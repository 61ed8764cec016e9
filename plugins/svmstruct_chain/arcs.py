"""From weights to the scores of a lattice's arcs, and from the arcs' probabilities back to a gradient.

An array of arcs belongs to one position p, and is indexed by [state at p − 1] · width[p] + candidate.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, pair_position, signed, unsigned
from svmstruct_chain.lattice import Lattice, arc_count, newest_tag
from svmstruct_chain.layout import Layout, Tokens, has_rows, is_allowed

# A row of `runs` is searched for each candidate if it has this many times their number of entries, and else read whole.
_WORTH_SEARCHING = 8


class ArcScorer(NamedTuple):
    """What `arcs_at` needs. A search passes it on without looking inside.

    All positions that have every tag share their arcs, which are kept in `shared` once `is_filled[0]` is set.
    `places` and `previous_places` [K + 1] give a tag's place among a position's candidates, and are all -1 when idle.
    """

    layout: Layout
    w: Array
    tokens: Tokens
    shared: Array
    is_filled: Array
    places: Array
    previous_places: Array


@kernel
def new_arc_scorer(layout: Layout, w: Array, tokens: Tokens) -> ArcScorer:
    is_pruned = 0 < layout.beam < layout.tags
    shared = np.empty(0 if is_pruned else layout.tags ** (max(layout.order, 1) + 1))
    places = np.full(layout.tags + 1, -1, np.int64)
    previous_places = np.full(layout.tags + 1, -1, np.int64)
    return ArcScorer(layout, w, tokens, shared, np.zeros(1, np.int64), places, previous_places)


@borrowing_kernel
def _note_places(places: Array, lattice: Lattice, p: int) -> None:
    for j in range(lattice.width[p]):
        places[lattice.candidates[p, j]] = j


@borrowing_kernel
def _forget_places(places: Array, lattice: Lattice, p: int) -> None:
    for j in range(lattice.width[p]):
        places[lattice.candidates[p, j]] = -1


@borrowing_kernel
def _history_row(layout: Layout, lattice: Lattice, p: int, s: int, length: int) -> int:
    """The row of `runs` for the last `length` tags of state s at position p − 1."""
    row = layout.histories[length - 1]
    digit_value = 1
    for back in range(1, length + 1):
        s, candidate = divmod(s, lattice.width[p - back])
        row += digit_value * lattice.candidates[p - back, candidate]
        digit_value *= layout.tags + 1
    return row


@borrowing_kernel
def _score_runs(scorer: ArcScorer, lattice: Lattice, p: int, arcs: Array) -> None:
    """Set each arc to the summed weights of the runs of tags that it completes, or to −∞ if it is illegal."""
    layout, w, places = scorer.layout, scorer.w, scorer.places
    offset, _, starts, columns = layout.runs
    candidates, width = lattice.candidates, lattice.width[p]
    _note_places(places, lattice, p)
    for s in range(lattice.states[p - 1]):
        previous = newest_tag(lattice, p - 1, s)
        for j in range(width):
            arcs[s * width + j] = 0.0 if is_allowed(layout.allowed, previous, candidates[p, j]) else -np.inf
        for length in range(1, layout.order + 1):
            row = _history_row(layout, lattice, p, s, length)
            if starts[row + 1] - starts[row] > _WORTH_SEARCHING * width:
                for j in range(width):
                    position = pair_position(layout.runs, row, candidates[p, j])
                    if position >= 0:
                        arcs[s * width + j] += w[position]
            else:
                for entry in range(starts[row], starts[row + 1]):
                    j = places[columns[entry]]
                    if j >= 0:
                        arcs[s * width + j] += w[offset + entry]
    _forget_places(places, lattice, p)


@borrowing_kernel
def count_runs(layout: Layout, lattice: Lattice, p: int, arcs: Array, gradient: Array) -> None:
    """Add each arc's probability to the gradient of the runs of tags that it completes."""
    for s in range(lattice.states[p - 1]):
        for length in range(1, layout.order + 1):
            row = _history_row(layout, lattice, p, s, length)
            for j in range(lattice.width[p]):
                position = pair_position(layout.runs, row, lattice.candidates[p, j])
                if position >= 0:
                    gradient[position] += arcs[s * lattice.width[p] + j]


@borrowing_kernel
def has_edge_features(scorer: ArcScorer, lattice: Lattice, p: int) -> bool:
    t = p - lattice.depth
    is_past_the_end = p >= len(lattice.width) - lattice.depth
    if not has_rows(scorer.tokens.edges) or is_past_the_end:
        return False
    if t == 0 and not scorer.layout.boundary:
        return False
    starts, _, _ = scorer.tokens.edges
    return starts[lattice.first_token + t] < starts[lattice.first_token + t + 1]


@borrowing_kernel
def _score_or_count(w: Array, position: int, value: float, arcs: Array, arc: int, gradient: Array) -> None:
    if len(gradient):
        gradient[position] += value * arcs[arc]
    else:
        arcs[arc] += value * w[position]


@borrowing_kernel
def _visit_edge_weights(scorer: ArcScorer, lattice: Lattice, p: int, arcs: Array, gradient: Array) -> None:
    """Pair each weight of the token's edge features with each arc that it lies on, for the two functions below."""
    offset, row_width, starts, columns = scorer.layout.edge
    token_starts, features, values = scorer.tokens.edges
    w, tags = scorer.w, scorer.layout.tags
    token = lattice.first_token + p - lattice.depth
    width, previous_width, states = lattice.width[p], lattice.width[p - 1], lattice.states[p - 1]
    has_all_pairs = len(starts) == 0
    _note_places(scorer.previous_places, lattice, p - 1)
    _note_places(scorer.places, lattice, p)
    for entry in range(token_starts[token], token_starts[token + 1]):
        feature = signed(features[entry])
        value = values[entry] if len(values) else 1.0
        if has_all_pairs:
            for s in range(states):
                row = offset + feature * row_width + newest_tag(lattice, p - 1, s) * tags
                for j in range(width):
                    position = unsigned(row + lattice.candidates[p, j])
                    _score_or_count(w, position, value, arcs, unsigned(s * width + j), gradient)
        else:
            for pair in range(starts[feature], starts[feature + 1]):
                i = scorer.previous_places[columns[pair] // tags]
                j = scorer.places[columns[pair] % tags]
                if i >= 0 and j >= 0:
                    for s in range(i, states, previous_width):
                        _score_or_count(w, unsigned(offset + pair), value, arcs, unsigned(s * width + j), gradient)
    _forget_places(scorer.previous_places, lattice, p - 1)
    _forget_places(scorer.places, lattice, p)


@borrowing_kernel
def _score_edge_features(scorer: ArcScorer, lattice: Lattice, p: int, arcs: Array) -> None:
    """arcs[arc] += Σ over features f of x[f] · w[f, the arc's pair of tags]."""
    no_gradient = arcs[:0]
    _visit_edge_weights(scorer, lattice, p, arcs, no_gradient)


@borrowing_kernel
def count_edge_features(scorer: ArcScorer, lattice: Lattice, p: int, arcs: Array, gradient: Array) -> None:
    """gradient[f, the arc's pair of tags] += x[f] · arcs[arc]."""
    _visit_edge_weights(scorer, lattice, p, arcs, gradient)


@borrowing_kernel
def has_every_tag(layout: Layout, lattice: Lattice, p: int) -> bool:
    """Whether position p and all that it looks back on have every tag as a candidate."""
    return arc_count(lattice, p) == layout.tags ** (lattice.depth + 1) and layout.tags > 1


@kernel
def arcs_at(scorer: ArcScorer, lattice: Lattice, p: int, buffer: Array) -> Array:
    """The scores of the arcs into position p, without the unary ones.

    The result is `buffer` or, where the position has nothing special, a shared array that must not be changed.
    """
    has_edges = has_edge_features(scorer, lattice, p)
    if has_every_tag(scorer.layout, lattice, p):
        shared = scorer.shared
        if not scorer.is_filled[0]:
            _score_runs(scorer, lattice, p, shared)
            scorer.is_filled[0] = 1
        if not has_edges:
            return shared
        for arc in range(len(shared)):
            buffer[arc] = shared[arc]
    else:
        _score_runs(scorer, lattice, p, buffer)
    if has_edges:
        _score_edge_features(scorer, lattice, p, buffer)
    return buffer
