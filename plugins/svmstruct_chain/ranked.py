"""Searches that keep several paths per state: the k best, or the best for each value of the loss."""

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
from svmstruct_chain.psi import path_score
from svmstruct_chain.viterbi import token_cost


@kernel
def ranked_chart(
    layout: Layout, w: Array, tokens: Tokens, lattice: Lattice, space: Workspace, ranks: int, gold: Array, costs: Array
) -> tuple[Array, Array]:
    """The final scores [rank], and back [state, rank], which holds previous state · ranks + previous rank.

    Without `gold`, rank r is the r-th best path into the state. With it, rank r is the best path of total cost r:
    best[p, s′, r + cost(j)] = max over s of best[p − 1, s, r] + arc[s, j] + unary[p, j].
    """
    depth, widths, states = lattice.depth, lattice.width, lattice.states
    own, most = np.empty(most_arcs(lattice)), states.max()
    old, new = np.full((most, ranks), -np.inf), np.full((most, ranks), -np.inf)
    back = np.empty((lattice.before[-1], ranks), np.int32)
    old[0, 0], used = 0.0, 1
    for p in range(depth, len(widths)):
        arcs = arcs_at(layout, w, tokens, lattice, p, space, own)
        width, kept, reach = widths[p], states[p] // widths[p], used
        for state in range(states[p]):
            for rank in range(ranks):
                new[state, rank] = -np.inf
        for j in range(width):
            cost = token_cost(costs, gold[p - depth], lattice.candidates[p, j]) if p - depth < len(gold) else 0
            reach = max(reach, used + cost)
            for s in range(states[p - 1]):
                arc, state = arcs[s * width + j] + lattice.unary[p, j], s % kept * width + j
                row = lattice.before[p] + state
                if len(gold):
                    for rank in range(unsigned(used)):
                        place, reached = rank + unsigned(cost), old[s, rank] + arc
                        if reached > new[state, place]:
                            new[state, place], back[row, place] = reached, s * ranks + signed(rank)
                    continue
                for r in range(ranks):
                    reached, slot = old[s, r] + arc, ranks - 1
                    if not reached > new[state, slot]:
                        break
                    while slot and new[state, slot - 1] < reached:
                        new[state, slot], back[row, slot] = new[state, slot - 1], back[row, slot - 1]
                        slot -= 1
                    new[state, slot], back[row, slot] = reached, s * ranks + r
        old, new, used = new, old, reach
    return old[0], back


@borrowing_kernel
def trace(lattice: Lattice, back: Array, rank: int, path: Array) -> None:
    s = 0
    for p in range(len(lattice.width) - 1, lattice.depth - 1, -1):
        if p - lattice.depth < len(path):
            path[p - lattice.depth] = lattice.candidates[p, s % lattice.width[p]]
        s, rank = divmod(signed(back[lattice.before[p] + s, rank]), back.shape[1])


@kernel
def k_best_paths(layout: Layout, w: Array, tokens: Tokens, lattice: Lattice, k: int) -> tuple[Array, Array]:
    """Up to k paths [rank, token] with their scores."""
    no_gold, no_costs = np.empty(0, np.int32), np.empty((0, 0), np.int64)
    scores, back = ranked_chart(layout, w, tokens, lattice, new_workspace(layout), k, no_gold, no_costs)
    count = 0
    while count < k and scores[count] > -np.inf:
        count += 1
    paths = np.empty((count, len(lattice.width) - 2 * lattice.depth), np.int32)
    for rank in range(count):
        trace(lattice, back, rank, paths[rank])
    return paths, scores[:count]


@kernel
def worst_paths(
    layout: Layout,
    w: Array,
    tokens: Tokens,
    indices: Array,
    loss: tuple[Array, Array, float],
    objective: tuple[float, bool],
    out: Array,
) -> None:
    """Fill `out` with the paths that are most violated, or the gold ones where none is.

    `loss` is (gold tags, costs, the largest cost). `objective` is (power, rescales slack): the violation is
    cost^power · (1 − margin), or else cost^power − margin. At power 0 the best and the second-best path suffice.
    """
    (golds, costs, largest_cost), (power, rescales_slack) = loss, objective
    space, done = new_workspace(layout), 0
    for i in indices:
        first, length = tokens.starts[i], tokens.starts[i + 1] - tokens.starts[i]
        gold, path = golds[first : first + length], out[done : done + length]
        done += length
        lattice = new_lattice(layout, w, emission_scores(layout, w, tokens, i), first)
        ranks = int(largest_cost) * length + 1 if power else 2
        scores, back = ranked_chart(layout, w, tokens, lattice, space, ranks, gold if power else gold[:0], costs)
        gold_score, worst, largest = path_score(layout, w, tokens, first, gold), -1, 0.0
        for rank in range(ranks):
            height, margin = float(rank) ** power, gold_score - scores[rank]
            violation = height * (1 - margin) if rescales_slack else height - margin
            if violation > largest:
                trace(lattice, back, rank, path)
                if _differs(path, gold):
                    worst, largest = rank, violation
        if worst >= 0:
            trace(lattice, back, worst, path)
        for t in range(length if worst < 0 else 0):
            path[t] = gold[t]


@borrowing_kernel
def _differs(path: Array, gold: Array) -> bool:
    t = 0
    while t < len(path) and path[t] == gold[t]:
        t += 1
    return t < len(path)
