"""The lattice of one sequence and the scores on its arcs, which every search shares.

With K tags, the number K is the boundary tag. A search of depth m pads the T tokens with m boundary positions on
each side, so token t is position t + m. Each position has some candidate tags. A state at position p is a choice of
candidates for the last m positions, numbered with the newest as the fastest digit, so that

    state s at p − 1, followed by candidate j at p, is state (s mod kept) · width[p] + j,

where kept = states[p] / width[p]. The first and the last position have a single state.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, Rows, add_scores, borrowing_kernel, kernel, pair_position, signed, unsigned


class Layout(NamedTuple):
    """The tables of w, and what limits the search.

    `emission` is [feature, tag], `edge` is [feature, previous tag · K + tag], and `runs` is [history, tag], where the
    histories of length j start at row `histories[j − 1]`, numbered in base K + 1 with the oldest tag first.
    `allowed` [previous tag, tag] is empty if every pair is legal. `beam` is 0 for exact search.
    """

    tags: int
    order: int
    boundary: bool
    beam: int
    emission: Any
    edge: Any
    runs: Any
    histories: Array
    allowed: Array


class Tokens(NamedTuple):
    """Sequence i has the tokens starts[i]:starts[i + 1]. `edges` and `choices` have a row per token, or no rows.

    A token with a non-empty row of `choices` may take only those tags.
    """

    starts: Array
    features: Rows
    edges: Rows
    choices: Rows


class Lattice(NamedTuple):
    """`unary` [position, candidate] scores `candidates`; `before[p]` counts the states before position p."""

    first_token: int
    depth: int
    candidates: Array
    unary: Array
    width: Array
    states: Array
    before: Array


class Workspace(NamedTuple):
    """`full` holds the arcs between positions that have every tag, once `ready`. `where` [2, K + 1] is all -1."""

    full: Array
    ready: Array
    where: Array


@kernel
def new_workspace(layout: Layout) -> Workspace:
    pruned = 0 < layout.beam < layout.tags
    full = np.empty(0 if pruned else layout.tags ** (max(layout.order, 1) + 1))
    return Workspace(full, np.zeros(1, np.int64), np.full((2, layout.tags + 1), -1, np.int64))


@kernel
def emission_scores(layout: Layout, w: Array, tokens: Tokens, i: int) -> Array:
    """[token, tag], with −∞ for the tags that a token may not take."""
    first = tokens.starts[i]
    scores = np.zeros((tokens.starts[i + 1] - first, layout.tags))
    add_scores(layout.emission, w, tokens.features, first, scores)
    starts, choices, _ = tokens.choices
    for t in range(len(scores) if len(starts) > 1 else 0):
        entry, end = starts[first + t], starts[first + t + 1]
        for tag in range(layout.tags if entry < end else 0):
            if entry < end and choices[entry] == tag:
                entry += 1
            else:
                scores[t, tag] = -np.inf
    return scores


@kernel
def transition_scores(layout: Layout, w: Array) -> Array:
    """The first-order scores [previous tag, tag], with the boundary last and −∞ for an illegal pair."""
    offset, _, starts, columns = layout.runs
    scores = np.zeros((layout.tags + 1, layout.tags + 1))
    for previous in range(len(scores)):
        for entry in range(starts[previous], starts[previous + 1]):
            scores[previous, columns[entry]] = w[offset + entry]
        for tag in range(len(layout.allowed)):
            if not layout.allowed[previous, tag]:
                scores[previous, tag] = -np.inf
    return scores


@borrowing_kernel
def _rule_out_dead_ends(allowed: Array, scores: Array) -> None:
    """Give −∞ to the tags from which no legal sequence goes on to the end, so that a beam cannot get stuck."""
    length, tags = scores.shape
    for t in range(length - 1, -1, -1):
        for tag in range(tags):
            goes_on = t == length - 1 and allowed[tag, tags]
            following = 0
            while not goes_on and t < length - 1 and following < tags:
                goes_on = allowed[tag, following] and scores[t + 1, following] > -np.inf
                following += 1
            if not goes_on:
                scores[t, tag] = -np.inf


@kernel
def _keep_beam(layout: Layout, w: Array, scores: Array) -> None:
    """Give −∞ to all but the `beam` tags per token that a first-order search from the left ranks highest."""
    offset, _, starts, columns = layout.runs
    tags, allowed = layout.tags, layout.allowed
    if len(allowed):
        _rule_out_dead_ends(allowed, scores)
    kept, kept_scores, count = np.full(layout.beam, tags, np.int64), np.zeros(layout.beam), 1
    reach, row = np.empty(tags), np.empty(tags + 1)
    for t in range(len(scores)):
        for tag in range(tags):
            reach[tag] = -np.inf
        for k in range(count):
            for tag in range(tags):
                row[tag] = kept_scores[k] if len(allowed) == 0 or allowed[kept[k], tag] else -np.inf
            if layout.order:
                for entry in range(starts[kept[k]], starts[kept[k] + 1]):
                    row[columns[entry]] += w[offset + entry]
            for tag in range(tags):
                reach[tag] = max(reach[tag], row[tag])
        count = 0
        for tag in range(tags):
            total = row[tag] = scores[t, tag]
            total += reach[tag]
            scores[t, tag] = -np.inf
            if total > (kept_scores[count - 1] if count == layout.beam else -np.inf):
                count = min(count + 1, layout.beam)
                k = count - 1
                while k and kept_scores[k - 1] < total:
                    kept[k], kept_scores[k] = kept[k - 1], kept_scores[k - 1]
                    k -= 1
                kept[k], kept_scores[k] = tag, total
        for k in range(count):
            scores[t, kept[k]] = row[kept[k]]


@kernel
def new_lattice(layout: Layout, w: Array, scores: Array, first_token: int) -> Lattice:
    """The lattice over the tags whose `scores` [token, tag] are finite. A token with none keeps tag 0, at −∞."""
    tags, depth = layout.tags, max(layout.order, 1)
    room = tags
    if 0 < layout.beam < tags:
        _keep_beam(layout, w, scores)
        room = layout.beam
    positions = len(scores) + 2 * depth
    candidates, unary = np.empty((positions, room), np.int32), np.empty((positions, room))
    width, states = np.ones(positions, np.int64), np.ones(positions, np.int64)
    before = np.zeros(positions + 1, np.int64)
    for p in range(positions):
        if p < depth or p >= positions - depth:
            candidates[p, 0], unary[p, 0] = tags, 0.0
        else:
            candidates[p, 0], unary[p, 0], count = 0, -np.inf, 0
            for tag in range(tags):
                if scores[p - depth, tag] > -np.inf:
                    candidates[p, count], unary[p, count] = tag, scores[p - depth, tag]
                    count += 1
            width[p] = max(count, 1)
        for back in range(min(depth, p)):
            states[p] *= width[p - back]
        before[p + 1] = before[p] + states[p]
    return Lattice(first_token, depth, candidates, unary, width, states, before)


@borrowing_kernel
def most_arcs(lattice: Lattice) -> int:
    most = 1
    for p in range(1, len(lattice.width)):
        most = max(most, lattice.states[p - 1] * lattice.width[p])
    return most


@borrowing_kernel
def _mark(where: Array, lattice: Lattice, p: int, on: bool) -> None:
    """Set where[tag] to the tag's place among the candidates of position p, or back to -1."""
    for j in range(lattice.width[p]):
        where[lattice.candidates[p, j]] = j if on else -1


@borrowing_kernel
def history_row(layout: Layout, lattice: Lattice, p: int, s: int, length: int) -> int:
    """The row of `runs` for the last `length` tags of state s at position p − 1."""
    row, place = layout.histories[length - 1], 1
    for back in range(1, length + 1):
        s, candidate = divmod(s, lattice.width[p - back])
        row, place = row + place * lattice.candidates[p - back, candidate], place * (layout.tags + 1)
    return row


@borrowing_kernel
def _fill_runs(layout: Layout, w: Array, lattice: Lattice, p: int, where: Array, arcs: Array) -> None:
    offset, _, starts, columns = layout.runs
    candidates, widths, allowed = lattice.candidates, lattice.width, layout.allowed
    width = widths[p]
    _mark(where, lattice, p, True)
    for s in range(lattice.states[p - 1]):
        previous = candidates[p - 1, s % widths[p - 1]]
        for j in range(width):
            arcs[s * width + j] = 0.0 if len(allowed) == 0 or allowed[previous, candidates[p, j]] else -np.inf
        for length in range(1, layout.order + 1):
            row = history_row(layout, lattice, p, s, length)
            if starts[row + 1] - starts[row] > 8 * width:
                for j in range(width):
                    position = pair_position(layout.runs, row, candidates[p, j])
                    arcs[s * width + j] += w[position] if position >= 0 else 0.0
            else:
                for entry in range(starts[row], starts[row + 1]):
                    if where[columns[entry]] >= 0:
                        arcs[s * width + where[columns[entry]]] += w[offset + entry]
    _mark(where, lattice, p, False)


@borrowing_kernel
def has_edges(layout: Layout, tokens: Tokens, lattice: Lattice, p: int) -> bool:
    starts, t = tokens.edges[0], p - lattice.depth
    if len(starts) == 1 or p >= len(lattice.width) - lattice.depth or (t == 0 and not layout.boundary):
        return False
    return starts[lattice.first_token + t] < starts[lattice.first_token + t + 1]


@borrowing_kernel
def _meet(w: Array, position: int, value: float, arcs: Array, arc: int, gradient: Array) -> None:
    if len(gradient):
        gradient[position] += value * arcs[arc]
    else:
        arcs[arc] += value * w[position]


@borrowing_kernel
def meet_edges(
    layout: Layout, w: Array, tokens: Tokens, lattice: Lattice, p: int, where: Array, arcs: Array, gradient: Array
) -> None:
    """Add the scores of the token's edge features to `arcs`; or, unless it is empty, the arcs' counts to `gradient`."""
    offset, row_width, starts, columns = layout.edge
    edge_starts, features, values = tokens.edges
    token, tags, candidates = lattice.first_token + p - lattice.depth, layout.tags, lattice.candidates
    width, previous_width, states = lattice.width[p], lattice.width[p - 1], lattice.states[p - 1]
    _mark(where[0], lattice, p - 1, True)
    _mark(where[1], lattice, p, True)
    for entry in range(edge_starts[token], edge_starts[token + 1]):
        feature, value = signed(features[entry]), values[entry] if len(values) else 1.0
        if len(starts) == 0:
            for s in range(states):
                row = offset + feature * row_width + candidates[p - 1, s % previous_width] * tags
                for j in range(width):
                    _meet(w, unsigned(row + candidates[p, j]), value, arcs, unsigned(s * width + j), gradient)
        else:
            for pair in range(starts[feature], starts[feature + 1]):
                i, j = where[0, columns[pair] // tags], where[1, columns[pair] % tags]
                if i >= 0 and j >= 0:
                    for s in range(i, states, previous_width):
                        _meet(w, unsigned(offset + pair), value, arcs, unsigned(s * width + j), gradient)
    _mark(where[0], lattice, p - 1, False)
    _mark(where[1], lattice, p, False)


@borrowing_kernel
def is_full(layout: Layout, lattice: Lattice, p: int) -> bool:
    """Whether position p and all that it looks back on have every tag."""
    cells = lattice.states[p - 1] * lattice.width[p]
    return cells == layout.tags ** (lattice.depth + 1) and layout.tags > 1


@kernel
def arcs_at(layout: Layout, w: Array, tokens: Tokens, lattice: Lattice, p: int, space: Workspace, own: Array) -> Array:
    """The scores of the arcs into position p, at [state at p − 1] · width[p] + candidate, without the unary ones.

    The result is `own` or, where the position has nothing special, the shared `space.full`.
    """
    edges = has_edges(layout, tokens, lattice, p)
    if is_full(layout, lattice, p):
        if not space.ready[0]:
            _fill_runs(layout, w, lattice, p, space.where[0], space.full)
            space.ready[0] = 1
        if not edges:
            return space.full
        for cell in range(len(space.full)):
            own[cell] = space.full[cell]
    else:
        _fill_runs(layout, w, lattice, p, space.where[0], own)
    if edges:
        meet_edges(layout, w, tokens, lattice, p, space.where, own, own[:0])
    return own
