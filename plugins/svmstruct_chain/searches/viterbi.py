"""The best path through a lattice: any order, any constraints."""

import numpy as np

from svmstruct.blocks import Array, kernel, unsigned
from svmstruct_chain.arcs import ArcScorer, arcs_at
from svmstruct_chain.lattice import Lattice, most_arcs, newest_tag


@kernel
def best_path(scorer: ArcScorer, lattice: Lattice, path: Array) -> float:
    """Fill `path` [token] with the best tags, and return their score.

    best[p, s′] = unary[p, j] + max over s of best[p − 1, s] + arc[s, j], where state s and candidate j lead to s′.

    `best` and `back`, which holds the winning s, have an entry for each state of each position.
    """
    depth, first_state = lattice.depth, lattice.first_state
    buffer = np.empty(most_arcs(lattice))
    best = np.empty(first_state[-1])
    back = np.empty(first_state[-1], np.int32)
    best[first_state[depth - 1]] = 0.0
    for p in range(depth, len(lattice.width)):
        arcs = arcs_at(scorer, lattice, p, buffer)
        width = unsigned(lattice.width[p])
        first, stop = unsigned(first_state[p]), unsigned(first_state[p + 1])
        for state in range(first, stop):
            best[state], back[state] = -np.inf, 0
        target = first  # where s leads with candidate 0; it wraps round as the oldest tag drops out
        for s in range(lattice.states[p - 1]):
            score = best[first_state[p - 1] + s]
            first_arc = unsigned(s) * width
            for j in range(width):
                reached = score + arcs[first_arc + j]
                is_better = reached > best[target + j]
                # Storing in both cases lets the loop vectorise.
                best[target + j] = reached if is_better else best[target + j]
                back[target + j] = s if is_better else back[target + j]
            target += width
            if target == stop:
                target = first
        for target in range(first, stop, width):
            for j in range(width):
                best[target + j] += lattice.unary[p, j]
    s = 0
    for p in range(len(lattice.width) - 1, depth - 1, -1):
        if p - depth < len(path):
            path[p - depth] = newest_tag(lattice, p, s)
        s = back[first_state[p] + s]
    return best[-1]
