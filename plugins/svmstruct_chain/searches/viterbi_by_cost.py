"""Viterbi that keeps, for each state, the best path of each total cost.

It buys exact search where the violation is no sum over tokens: with slack rescaling, or a power of the loss.
benchmarks/recurrences.py shows how much of that violation `viterbi` with the loss added would find.
"""

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, signed, unsigned
from svmstruct_chain.arcs import ArcScorer, arcs_at
from svmstruct_chain.lattice import Lattice, most_arcs
from svmstruct_chain.searches.k_best_viterbi import clear_rows


@borrowing_kernel
def token_cost(costs: Array, gold: int, tag: int) -> int:
    """Without a matrix of costs [gold, tag], every wrong tag costs 1."""
    if len(costs):
        return costs[gold, tag]
    return 0 if tag == gold else 1


@kernel
def chart_by_cost(scorer: ArcScorer, lattice: Lattice, gold: Array, costs: Array, most: int) -> tuple[Array, Array]:
    """The best score [total cost] for each total from 0 to `most`, and `back` for `k_best_viterbi.trace`.

    best[p, s′, c + cost(j)] = max over s of best[p − 1, s, c] + arc[s, j] + unary[p, j].

    `gold` is [token]. Only two positions of `best` are kept, as `old` and `new` [state, total cost].
    """
    buffer = np.empty(most_arcs(lattice))
    columns = most + 1
    shape = lattice.states.max(), columns
    old, new = np.full(shape, -np.inf), np.full(shape, -np.inf)
    back = np.empty((lattice.first_state[-1], columns), np.int32)
    old[0, 0] = 0.0
    columns_in_use = 1
    for p in range(lattice.depth, len(lattice.width)):
        arcs = arcs_at(scorer, lattice, p, buffer)
        t, width = p - lattice.depth, lattice.width[p]
        kept = lattice.states[p] // width
        clear_rows(new, lattice.states[p])
        dearest = 0
        for j in range(width):
            cost = token_cost(costs, gold[t], lattice.candidates[p, j]) if t < len(gold) else 0
            dearest = max(dearest, cost)
            for s in range(lattice.states[p - 1]):
                step = arcs[s * width + j] + lattice.unary[p, j]
                state = s % kept * width + j
                row = lattice.first_state[p] + state
                for so_far in range(unsigned(columns_in_use)):
                    total = so_far + unsigned(cost)
                    reached = old[s, so_far] + step
                    if reached > new[state, total]:
                        new[state, total], back[row, total] = reached, s * columns + signed(so_far)
        old, new = new, old
        columns_in_use += dearest
    return old[0], back
