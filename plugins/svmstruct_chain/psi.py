"""Ψ of tag sequences."""

import numpy as np

from svmstruct.blocks import Array, Rows, borrowing_kernel, emit_pairs, kernel, pair_position
from svmstruct_chain.lattice import Layout, Tokens


@borrowing_kernel
def _tag_at(path: Array, t: int, boundary_tag: int) -> int:
    return path[t] if 0 <= t < len(path) else boundary_tag


@borrowing_kernel
def emit_path(
    layout: Layout,
    tokens: Tokens,
    first: int,
    path: Array,
    other: Array,
    sign: float,
    out: tuple[Array, Array],
    at: int,
) -> int:
    """Write sign · Ψ(path) to `out` from `at`, without the terms that it shares with `other`. Returns the new end.

    A tag of -1 is one that training never saw, and has no weights. An empty `other` shares nothing.
    """
    tags = layout.tags
    agreed = layout.order + 1 if len(other) else 0  # how many tags in a row, up to here, the paths share
    for t in range(len(path) + 1):
        tag, previous = _tag_at(path, t, tags), _tag_at(path, t - 1, tags)
        agreed = agreed + 1 if len(other) and tag == _tag_at(other, t, tags) else 0
        if tag < 0 or agreed > layout.order:
            continue
        if t < len(path) and agreed == 0:
            at = emit_pairs(layout.emission, tokens.features, first + t, tag, sign, out, at)
        if t < len(path) and agreed < 2 and len(tokens.edges[0]) > 1 and previous >= 0 and (t or layout.boundary):
            at = emit_pairs(layout.edge, tokens.edges, first + t, previous * tags + tag, sign, out, at)
        code, place = 0, 1
        for back in range(1, layout.order + 1):
            earlier = _tag_at(path, t - back, tags)
            if earlier < 0:
                break
            code, place = code + place * earlier, place * (tags + 1)
            position = pair_position(layout.runs, layout.histories[back - 1] + code, tag) if back >= agreed else -1
            if position >= 0:
                out[0][at], out[1][at] = position, sign
                at += 1
    return at


@borrowing_kernel
def most_terms(layout: Layout, tokens: Tokens, first: int, path: Array, other: Array) -> int:
    """A bound on what `emit_path` writes."""
    features, edges = tokens.features[0], tokens.edges[0]
    terms, differed = layout.order * (len(path) + 1), False
    for t in range(len(path)):
        differs = len(other) == 0 or path[t] != other[t]
        if differs:
            terms += features[first + t + 1] - features[first + t]
        if len(edges) > 1 and (differs or differed):
            terms += edges[first + t + 1] - edges[first + t]
        differed = differs
    return terms


@kernel
def path_terms(layout: Layout, tokens: Tokens, first: int, path: Array) -> tuple[Array, Array]:
    """The positions and values of Ψ(path)."""
    room = most_terms(layout, tokens, first, path, path[:0])
    out = np.empty(room, np.uint32), np.empty(room)
    end = emit_path(layout, tokens, first, path, path[:0], 1.0, out, 0)
    return out[0][:end], out[1][:end]


@kernel
def path_score(layout: Layout, w: Array, tokens: Tokens, first: int, path: Array) -> float:
    positions, values = path_terms(layout, tokens, first, path)
    total = 0.0
    for entry in range(len(positions)):
        total += w[positions[entry]] * values[entry]
    return total


@kernel
def differences(layout: Layout, tokens: Tokens, golds: Array, indices: Array, paths: Array) -> Rows:
    """δΨ for the sequences at `indices`, whose other `paths` lie end to end."""
    starts = np.empty(len(indices) + 1, np.int64)
    room = done = 0
    for i in indices:
        first, length = tokens.starts[i], tokens.starts[i + 1] - tokens.starts[i]
        room += 2 * most_terms(layout, tokens, first, golds[first : first + length], paths[done : done + length])
        done += length
    out = np.empty(room, np.uint32), np.empty(room)
    at = done = 0
    for k in range(len(indices)):
        first, length = tokens.starts[indices[k]], tokens.starts[indices[k] + 1] - tokens.starts[indices[k]]
        gold, path = golds[first : first + length], paths[done : done + length]
        starts[k] = at
        at = emit_path(layout, tokens, first, gold, path, 1.0, out, at)
        at = emit_path(layout, tokens, first, path, gold, -1.0, out, at)
        done += length
    starts[len(indices)] = at
    return starts, out[0][:at], out[1][:at]


@kernel
def subtract_golds(
    layout: Layout, w: Array, tokens: Tokens, golds: Array, indices: Array, weights: Array, gradient: Array
) -> float:
    """Take Σ weight · Ψ(gold) from `gradient`, and return Σ weight · score."""
    total = 0.0
    for i in indices:
        positions, values = path_terms(layout, tokens, tokens.starts[i], golds[tokens.starts[i] : tokens.starts[i + 1]])
        for entry in range(len(positions)):
            total += weights[i] * values[entry] * w[positions[entry]]
            gradient[positions[entry]] -= weights[i] * values[entry]
    return total
