"""The best path, with or without the loss added."""

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, signed, unsigned
from svmstruct_chain.lattice import (
    Lattice,
    Layout,
    Tokens,
    Workspace,
    arcs_at,
    emission_scores,
    most_arcs,
    new_lattice,
    new_workspace,
)


@kernel
def best_path(layout: Layout, w: Array, tokens: Tokens, lattice: Lattice, space: Workspace, path: Array) -> float:
    """Fill `path` [token] and return its score: best[p, s′] = unary[p, j] + max_s (best[p − 1, s] + arc[s, j])."""
    depth, widths, states, before = lattice.depth, lattice.width, lattice.states, lattice.before
    own, best = np.empty(most_arcs(lattice)), np.empty(before[-1])
    back = np.empty(before[-1], np.int32)
    best[before[depth - 1]] = 0.0
    for p in range(depth, len(widths)):
        arcs = arcs_at(layout, w, tokens, lattice, p, space, own)
        width, new = unsigned(widths[p]), unsigned(before[p])
        for s in range(unsigned(states[p])):
            best[new + s], back[new + s] = -np.inf, 0
        target = new
        for s in range(states[p - 1]):
            score, row = best[before[p - 1] + s], unsigned(s) * width
            for j in range(width):
                reached = score + arcs[row + j]
                better = reached > best[target + j]
                best[target + j] = reached if better else best[target + j]
                back[target + j] = s if better else back[target + j]
            target = target + width if target + width < new + unsigned(states[p]) else new
        for target in range(new, new + unsigned(states[p]), width):
            for j in range(width):
                best[target + j] += lattice.unary[p, j]
    s = 0
    for p in range(len(widths) - 1, depth - 1, -1):
        if p - depth < len(path):
            path[p - depth] = lattice.candidates[p, s % widths[p]]
        s = back[before[p] + s]
    return best[-1]


@borrowing_kernel
def token_cost(costs: Array, gold: int, tag: int) -> int:
    """Without a matrix of costs [gold, tag], every wrong tag costs 1."""
    return costs[gold, tag] if len(costs) else signed(gold != tag)


@kernel
def best_paths(
    layout: Layout, w: Array, tokens: Tokens, indices: Array, loss: tuple[Array, Array, float], out: tuple[Array, Array]
) -> None:
    """Fill `out` = (paths end to end, scores). `loss` is (gold tags, costs, unit); a unit of 0 leaves it out."""
    golds, costs, unit = loss
    space, done = new_workspace(layout), 0
    for k in range(len(indices)):
        first = tokens.starts[indices[k]]
        scores = emission_scores(layout, w, tokens, indices[k])
        for t in range(len(scores) if unit else 0):
            for tag in range(layout.tags):
                scores[t, tag] += unit * token_cost(costs, golds[first + t], tag)
        lattice = new_lattice(layout, w, scores, first)
        out[1][k] = best_path(layout, w, tokens, lattice, space, out[0][done : done + len(scores)])
        done += len(scores)


@borrowing_kernel
def path_costs(starts: Array, golds: Array, costs: Array, indices: Array, paths: Array, totals: Array) -> None:
    """Sum the token costs of each path."""
    done = 0
    for k in range(len(indices)):
        totals[k] = 0
        for token in range(starts[indices[k]], starts[indices[k] + 1]):
            totals[k] += token_cost(costs, golds[token], paths[done])
            done += 1
