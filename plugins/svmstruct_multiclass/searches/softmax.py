"""The classifier as a maximum-entropy model."""

from __future__ import annotations

import numpy as np

from svmstruct.blocks import Array, Rows, add_counts, exponentiate, kernel
from svmstruct_multiclass.searches.best_class import Layout, score_classes


@kernel
def add_likelihood(
    layout: Layout, w: Array, rows: Rows, golds: Array, indices: Array, weights: Array, gradient: Array
) -> float:
    """For a gold class of -1 this gives log Z and the expected Ψ."""
    paths, total = layout.paths, 0.0
    nodes, scores = np.empty((1, layout.table[1])), np.empty(len(paths))
    for i in indices:
        score_classes(layout, w, rows, i, nodes, scores)
        top, mass = scores.max(), 0.0
        shortfall = top - (scores[golds[i]] if golds[i] >= 0 else 0.0)
        for label in range(len(scores)):
            scores[label] -= top
        exponentiate(scores, len(scores))
        for label in range(len(scores)):
            mass += scores[label]
        total += weights[i] * (shortfall + np.log(mass))
        for node in range(nodes.shape[1]):
            nodes[0, node] = 0.0
        for label in range(len(scores)):
            for depth in range(paths.shape[1]):
                if paths[label, depth] >= 0:
                    nodes[0, paths[label, depth]] += weights[i] * (scores[label] / mass - (label == golds[i]))
        add_counts(layout.table, gradient, rows, i, nodes)
    return total


def normalise(scores: Array) -> tuple[Array, Array]:
    """log Z [example] and the probabilities [example, class]."""
    top = scores.max(axis=1, keepdims=True)
    masses = np.exp(scores - top)
    totals = masses.sum(axis=1, keepdims=True)
    return (top + np.log(totals))[:, 0], masses / totals
