"""The classifier as a maximum-entropy model."""

from __future__ import annotations

import numpy as np

from svmstruct.blocks import Array, add_block_counts, add_counts, borrowing_kernel, exponentiate, kernel
from svmstruct_multiclass.searches.best_class import Features, Layout, score_classes


@borrowing_kernel
def _compare_with_gold(paths: Array, gold: int, weight: float, scores: Array, nodes: Array) -> float:
    """log Z less the gold score, from `scores` [class], which are overwritten.

    `nodes` [1, node] gets the derivative of that by each node's score, times the `weight`.
    """
    top = -np.inf
    for score in scores:
        top = max(top, score)
    shortfall = top - (scores[gold] if gold >= 0 else 0.0)
    for label in range(len(scores)):
        scores[label] -= top
    exponentiate(scores, len(scores))
    mass = 0.0
    for label in range(len(scores)):
        mass += scores[label]
    for node in range(nodes.shape[1]):
        nodes[0, node] = 0.0
    for label in range(len(scores)):
        residual = scores[label] / mass
        if label == gold:
            residual -= 1.0
        for depth in range(paths.shape[1]):
            if paths[label, depth] >= 0:
                nodes[0, paths[label, depth]] += weight * residual
    return shortfall + np.log(mass)


@kernel
def add_likelihood(
    layout: Layout, w: Array, rows: Features, golds: Array, indices: Array, weights: Array, gradient: Array
) -> float:
    """Σ weights[i] · (log Z − the gold score) over `indices`, whose gradient is added to `gradient`.

    `golds` and `weights` are [example]. For a gold class of -1 this gives log Z and the expected Ψ.
    """
    nodes = np.empty((1, layout.table[1]))
    scores = np.empty(len(layout.paths))
    total = 0.0
    for i in indices:
        score_classes(layout, w, rows, i, nodes, scores)
        total += weights[i] * _compare_with_gold(layout.paths, golds[i], weights[i], scores, nodes)
        add_counts(layout.table, gradient, rows.sparse, i, nodes)
        add_block_counts(rows.dense, gradient, i, nodes)
    return total


@kernel
def gradients(layout: Layout, w: Array, rows: Features, golds: Array, indices: Array) -> tuple[Array, Array, Array]:
    """The losses and the entropies [example] of `Gradients`, and its table [example, node]."""
    node_count = layout.table[1]
    losses, entropies, table = np.empty(len(indices)), np.empty(len(indices)), np.empty((len(indices), node_count))
    nodes, scores = np.empty((1, node_count)), np.empty(len(layout.paths))
    for k in range(len(indices)):
        score_classes(layout, w, rows, indices[k], nodes, scores)
        losses[k] = entropies[k] = _compare_with_gold(layout.paths, golds[indices[k]], 1.0, scores, table[k : k + 1])
        for node in range(node_count):  # the entropy is the loss less ⟨w, its gradient⟩
            entropies[k] -= nodes[0, node] * table[k, node]
    return losses, entropies, table


def normalise(scores: Array) -> tuple[Array, Array]:
    """log Z [...] and the probabilities [..., class], for scores [..., class]."""
    top = scores.max(axis=-1, keepdims=True)
    masses = np.exp(scores - top)
    totals = masses.sum(axis=-1, keepdims=True)
    return (top + np.log(totals))[..., 0], masses / totals
