"""Ψ of tag sequences."""

import numpy as np

from svmstruct.blocks import Array, Rows, borrowing_kernel, emit_block, emit_pairs, kernel, pair_position
from svmstruct_chain.layout import Layout, Tokens, has_rows


@borrowing_kernel
def _tag_at(path: Array, t: int, boundary_tag: int) -> int:
    return path[t] if 0 <= t < len(path) else boundary_tag


@borrowing_kernel
def _emit_steps(
    layout: Layout,
    tokens: Tokens,
    first: int,
    path: Array,
    other: Array,
    sign: float,
    out: tuple[Array, Array],
    at: int,
) -> int:
    """Write sign · Ψ(path) to `out` from `at`, without its emissions and the terms that it shares with `other`.

    Returns the new end. A tag of -1 is one that training never saw, and has no weights.
    An empty `other` shares nothing.
    """
    positions, values = out
    boundary = layout.tags
    agreed = layout.order + 1 if len(other) else 0  # how many tags in a row, up to here, the paths share
    for t in range(len(path) + 1):
        tag, previous = _tag_at(path, t, boundary), _tag_at(path, t - 1, boundary)
        if len(other) and tag == _tag_at(other, t, boundary):
            agreed += 1
        else:
            agreed = 0
        if tag < 0 or agreed > layout.order:
            continue

        if t < len(path):
            has_previous = previous >= 0 and (t > 0 or layout.boundary)
            if agreed < 2 and has_previous and has_rows(tokens.edges):
                at = emit_pairs(layout.edge, tokens.edges, first + t, previous * layout.tags + tag, sign, out, at)

        history, digit_value = 0, 1
        for length in range(1, layout.order + 1):
            earlier = _tag_at(path, t - length, boundary)
            if earlier < 0:
                break
            history += digit_value * earlier
            digit_value *= layout.tags + 1
            if length >= agreed:
                position = pair_position(layout.runs, layout.histories[length - 1] + history, tag)
                if position >= 0:
                    positions[at], values[at] = position, sign
                    at += 1
    return at


@borrowing_kernel
def _most_steps(layout: Layout, tokens: Tokens, first: int, path: Array, other: Array) -> int:
    """A bound on what `_emit_steps` writes."""
    edge_starts, _, _ = tokens.edges
    terms = layout.order * (len(path) + 1)
    previous_differs = False
    for t in range(len(path)):
        differs = len(other) == 0 or path[t] != other[t]
        if has_rows(tokens.edges) and (differs or previous_differs):
            terms += edge_starts[first + t + 1] - edge_starts[first + t]
        previous_differs = differs
    return terms


@kernel
def path_terms(layout: Layout, tokens: Tokens, first: int, path: Array) -> tuple[Array, Array]:
    """The positions and values of Ψ(path)."""
    no_other = path[:0]
    feature_starts, _, _ = tokens.features
    room = feature_starts[first + len(path)] - feature_starts[first]
    room += len(path) * (tokens.dense.end - tokens.dense.offset) // layout.tags
    room += _most_steps(layout, tokens, first, path, no_other)
    positions, values = np.empty(room, np.uint32), np.empty(room)
    end = 0
    for t in range(len(path)):
        if path[t] >= 0:
            end = emit_pairs(layout.emission, tokens.features, first + t, path[t], 1.0, (positions, values), end)
            end = emit_block(tokens.dense, first + t, path[t], (positions, values), end)
    end = _emit_steps(layout, tokens, first, path, no_other, 1.0, (positions, values), end)
    return positions[:end], values[:end]


@kernel
def path_score(layout: Layout, w: Array, tokens: Tokens, first: int, path: Array) -> float:
    """⟨w, Ψ(path)⟩, for the tags `path` [token] of the sequence that begins at token `first`."""
    positions, values = path_terms(layout, tokens, first, path)
    total = 0.0
    for entry in range(len(positions)):
        total += w[positions[entry]] * values[entry]
    return total


@kernel
def differences(layout: Layout, size: int, tokens: Tokens, golds: Array, indices: Array, paths: Array) -> Rows:
    """A row of δΨ = Ψ(gold) − Ψ(path) for each of the sequences at `indices`, whose `paths` lie end to end.

    Emissions are by reference: the index of token t with a tag is `size`, the length of w, plus t · tags + tag.
    """
    starts = np.empty(len(indices) + 1, np.int64)
    room = done = 0
    for i in indices:
        first = tokens.starts[i]
        length = tokens.starts[i + 1] - first
        steps = _most_steps(layout, tokens, first, golds[first : first + length], paths[done : done + length])
        room += 2 * (length + steps)
        done += length
    positions, values = np.empty(room, np.uint32), np.empty(room)
    at = done = 0
    for k in range(len(indices)):
        first = tokens.starts[indices[k]]
        length = tokens.starts[indices[k] + 1] - first
        gold, path = golds[first : first + length], paths[done : done + length]
        starts[k] = at
        for t in range(length):
            if gold[t] != path[t]:
                positions[at], values[at] = size + t * layout.tags + gold[t], 1.0
                positions[at + 1], values[at + 1] = size + t * layout.tags + path[t], -1.0
                at += 2
        at = _emit_steps(layout, tokens, first, gold, path, 1.0, (positions, values), at)
        at = _emit_steps(layout, tokens, first, path, gold, -1.0, (positions, values), at)
        done += length
    starts[len(indices)] = at
    return starts, positions[:at], values[:at]


@kernel
def subtract_golds(
    layout: Layout, w: Array, tokens: Tokens, golds: Array, indices: Array, weights: Array, gradient: Array
) -> float:
    """Take Σ weight · Ψ(gold) from `gradient`, and return Σ weight · score."""
    total = 0.0
    for i in indices:
        first, stop = tokens.starts[i], tokens.starts[i + 1]
        positions, values = path_terms(layout, tokens, first, golds[first:stop])
        for entry in range(len(positions)):
            total += weights[i] * values[entry] * w[positions[entry]]
            gradient[positions[entry]] -= weights[i] * values[entry]
    return total
