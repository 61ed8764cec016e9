"""Viterbi that keeps the k best paths into each state.

It buys `--k-best`, and the 0/1 loss, which needs the best path other than the gold one. With k = 1 it is a slower
`viterbi`. benchmarks/recurrences.py compares it with finding the runner-up by repeated calls of that.
"""

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, signed
from svmstruct_chain.arcs import ArcScorer, arcs_at
from svmstruct_chain.lattice import Lattice, most_arcs, newest_tag


@kernel
def k_best_chart(scorer: ArcScorer, lattice: Lattice, k: int) -> tuple[Array, Array]:
    """The scores [rank] of the k best paths, with −∞ where there are fewer, and `back` for `trace`.

    best[p, s′, ·] = the k largest, over states s and ranks r, of best[p − 1, s, r] + arc[s, j] + unary[p, j].

    Only two positions of `best` are kept, as `old` and `new` [state, rank].
    """
    buffer = np.empty(most_arcs(lattice))
    shape = lattice.states.max(), k
    old, new = np.full(shape, -np.inf), np.full(shape, -np.inf)
    back = np.empty((lattice.first_state[-1], k), np.int32)
    old[0, 0] = 0.0
    for p in range(lattice.depth, len(lattice.width)):
        arcs = arcs_at(scorer, lattice, p, buffer)
        width = lattice.width[p]
        kept = lattice.states[p] // width
        clear_rows(new, lattice.states[p])
        for j in range(width):
            for s in range(lattice.states[p - 1]):
                step = arcs[s * width + j] + lattice.unary[p, j]
                state = s % kept * width + j
                row = lattice.first_state[p] + state
                for rank in range(k):
                    reached = old[s, rank] + step
                    if not reached > new[state, k - 1]:
                        break
                    place = k - 1
                    while place > 0 and new[state, place - 1] < reached:
                        new[state, place], back[row, place] = new[state, place - 1], back[row, place - 1]
                        place -= 1
                    new[state, place], back[row, place] = reached, s * k + rank
        old, new = new, old
    return old[0], back


@borrowing_kernel
def clear_rows(scores: Array, count: int) -> None:
    for row in range(count):
        for column in range(scores.shape[1]):
            scores[row, column] = -np.inf


@borrowing_kernel
def trace(lattice: Lattice, back: Array, column: int, path: Array) -> None:
    """Fill `path` [token] with the path that ends in this column of a chart with several paths per state.

    `back` [state of any position, column] holds the previous state · the number of columns + the previous column.
    """
    s = 0
    for p in range(len(lattice.width) - 1, lattice.depth - 1, -1):
        if p - lattice.depth < len(path):
            path[p - lattice.depth] = newest_tag(lattice, p, s)
        s, column = divmod(signed(back[lattice.first_state[p] + s, column]), back.shape[1])


@kernel
def k_best_paths(scorer: ArcScorer, lattice: Lattice, k: int) -> tuple[Array, Array]:
    """Up to k paths [rank, token], best first, and their scores [rank]."""
    scores, back = k_best_chart(scorer, lattice, k)
    count = 0
    while count < k and scores[count] > -np.inf:
        count += 1
    paths = np.empty((count, len(lattice.width) - 2 * lattice.depth), np.int32)
    for rank in range(count):
        trace(lattice, back, rank, paths[rank])
    return paths, scores[:count]
