"""log Z and the marginals of any chain, from forward-backward on its lattice."""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_chain.arcs import arcs_at, count_runs, has_edges, has_every_tag, new_arc_scorer, visit_edges
from svmstruct_chain.lattice import most_arcs, new_lattice
from svmstruct_chain.searches.forward_backward import add_tag_marginals, forward, step_back
from svmstruct_chain.steps import Steps


class Expected(NamedTuple):
    """Of some sequences: log Z [sequence], and the counts of `tags` [token, tag], `edges` [entry] and `runs`
    [sequence, run]."""

    log_z: Array
    tags: Array
    edges: Array
    runs: Array


@kernel
def fill_expected(steps: Steps, scores: Array, starts: Array, sequences: Array, out: Expected) -> None:
    """For these `sequences`, of which sequence k has the tokens `starts[k]:starts[k + 1]` of scores [token, tag]."""
    rules, scorer, edge_starts = steps.rules, new_arc_scorer(steps), steps.edges[0]
    # Positions that have every tag have the same arcs, so their marginals are summed first and counted once.
    of_shared_arcs = np.zeros(len(scorer.shared))
    for k in sequences:
        first, stop = starts[k], starts[k + 1]
        of_tags, of_runs = out.tags[first:stop], out.runs[k]
        of_tags.fill(0.0)
        of_runs.fill(0.0)
        out.edges[edge_starts[first] : edge_starts[stop]].fill(0.0)
        lattice = new_lattice(steps, scores[first:stop].copy(), first)
        chart = forward(scorer, lattice)
        out.log_z[k] = chart.log_z

        buffer, of_arcs = np.empty(most_arcs(lattice)), np.empty(most_arcs(lattice))
        of_states = np.ones(len(chart.alpha))
        sharing_position = -1
        for p in range(len(lattice.width) - 1, lattice.depth - 1, -1):
            add_tag_marginals(lattice, p, of_states, of_tags)
            step_back(lattice, p, chart, arcs_at(scorer, lattice, p, buffer), of_states, of_arcs)
            if has_edges(scorer, lattice, p):
                visit_edges(scorer, lattice, p, of_arcs, out.edges)
            if has_every_tag(rules, lattice, p):
                sharing_position = p
                for arc in range(len(of_shared_arcs)):
                    of_shared_arcs[arc] += of_arcs[arc]
            else:
                count_runs(rules, lattice, p, of_arcs, of_runs)
        if sharing_position >= 0:
            count_runs(rules, lattice, sharing_position, of_shared_arcs, of_runs)
            of_shared_arcs.fill(0.0)
        _mark_impossible_edges(steps, first, stop, out.edges)


@borrowing_kernel
def _mark_impossible_edges(steps: Steps, first: int, stop: int, counts: Array) -> None:
    """Only the first token follows the boundary."""
    edge_starts, pairs, _ = steps.edges
    for token in range(first, stop):
        for entry in range(edge_starts[token], edge_starts[token + 1]):
            if (pairs[entry] >= steps.rules.tags**2) != (token == first):
                counts[entry] = -1.0
