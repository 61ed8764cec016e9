"""log Z and the expected Ψ of any chain, from forward-backward on its lattice."""

import numpy as np

from svmstruct.blocks import Array, add_block_counts, add_counts, kernel
from svmstruct_chain.arcs import (
    arcs_at,
    count_edge_features,
    count_runs,
    has_edge_features,
    has_every_tag,
    new_arc_scorer,
)
from svmstruct_chain.lattice import most_arcs, new_lattice
from svmstruct_chain.layout import Layout, Tokens, emission_scores
from svmstruct_chain.searches.forward_backward import add_tag_marginals, forward, step_back


@kernel
def add_expectations(
    layout: Layout, w: Array, tokens: Tokens, indices: Array, weights: Array, gradient: Array
) -> float:
    """Over the sequences i in `indices`, add Σ weights[i] · E[Ψ] to `gradient`, and return Σ weights[i] · log Z."""
    scorer = new_arc_scorer(layout, w, tokens)
    total = 0.0
    # Positions that have every tag have the same arcs, so their marginals are summed first and counted once.
    of_shared_arcs = np.zeros(len(scorer.shared))
    for i in indices:
        first = tokens.starts[i]
        scores = emission_scores(layout, w, tokens, i)
        lattice = new_lattice(layout, w, scores, first)
        chart = forward(scorer, lattice)
        total += weights[i] * chart.log_z

        buffer, of_arcs = np.empty(most_arcs(lattice)), np.empty(most_arcs(lattice))
        of_states = np.full(len(chart.alpha), weights[i])
        of_tags = np.zeros(scores.shape)
        sharing_position = -1
        for p in range(len(lattice.width) - 1, lattice.depth - 1, -1):
            add_tag_marginals(lattice, p, of_states, of_tags)
            step_back(lattice, p, chart, arcs_at(scorer, lattice, p, buffer), of_states, of_arcs)
            if has_edge_features(scorer, lattice, p):
                count_edge_features(scorer, lattice, p, of_arcs, gradient)
            if has_every_tag(layout, lattice, p):
                sharing_position = p
                for arc in range(len(of_shared_arcs)):
                    of_shared_arcs[arc] += of_arcs[arc]
            else:
                count_runs(layout, lattice, p, of_arcs, gradient)
        if sharing_position >= 0:
            count_runs(layout, lattice, sharing_position, of_shared_arcs, gradient)
            of_shared_arcs = np.zeros(len(of_shared_arcs))
        add_counts(layout.emission, gradient, tokens.features, first, of_tags)
        add_block_counts(tokens.dense, gradient, first, of_tags)
    return total
