"""The classifier as a maximum-entropy model."""

from __future__ import annotations

import numpy as np

from svmstruct.blocks import Array, add_block_counts, add_counts, exponentiate, kernel
from svmstruct_multiclass.searches.best_class import Features, Layout, score_classes


@kernel
def add_likelihood(
    layout: Layout, w: Array, rows: Features, golds: Array, indices: Array, weights: Array, gradient: Array
) -> float:
    """Σ weights[i] · (log Z − the gold score) over `indices`, whose gradient is added to `gradient`.

    `golds` and `weights` are [example]. For a gold class of -1 this gives log Z and the expected Ψ.
    """
    paths = layout.paths
    node_count = layout.table[1]
    nodes = np.empty((1, node_count))
    scores = np.empty(len(paths))
    total = 0.0
    for i in indices:
        score_classes(layout, w, rows, i, nodes, scores)
        top = scores.max()
        shortfall = top - (scores[golds[i]] if golds[i] >= 0 else 0.0)
        for label in range(len(scores)):
            scores[label] -= top
        exponentiate(scores, len(scores))
        mass = 0.0
        for label in range(len(scores)):
            mass += scores[label]
        total += weights[i] * (shortfall + np.log(mass))
        # From here on `nodes` holds the derivative by each node's score.
        for node in range(nodes.shape[1]):
            nodes[0, node] = 0.0
        for label in range(len(scores)):
            residual = scores[label] / mass
            if label == golds[i]:
                residual -= 1.0
            for depth in range(paths.shape[1]):
                if paths[label, depth] >= 0:
                    nodes[0, paths[label, depth]] += weights[i] * residual
        add_counts(layout.table, gradient, rows.sparse, i, nodes)
        add_block_counts(rows.dense, gradient, i, nodes)
    return total


def normalise(scores: Array) -> tuple[Array, Array]:
    """log Z [...] and the probabilities [..., class], for scores [..., class]."""
    top = scores.max(axis=-1, keepdims=True)
    masses = np.exp(scores - top)
    totals = masses.sum(axis=-1, keepdims=True)
    return (top + np.log(totals))[..., 0], masses / totals
