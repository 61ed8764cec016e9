"""Compiled scoring and search over classes.

A class is a path of nodes, and Ψ puts x in the block of each. Flat classes are their own single node.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import (
    Array,
    DenseBlock,
    Rows,
    add_block_scores,
    add_scores,
    borrowing_kernel,
    prefetch_rows,
    signed,
    unsigned,
)

# The `power` that stands for margin rescaling.
MARGIN = -1.0


class Layout(NamedTuple):
    """`paths` [class, depth] lists nodes from the top, padded with -1. `costs` [gold, class] is Δ.

    Without costs, Δ is half the distance between the paths if `tree_loss`, else 0/1.
    """

    table: Any
    paths: Array
    costs: Array
    tree_loss: bool


class Features(NamedTuple):
    """Each has a row for every example, unless `dense` is empty."""

    sparse: Rows
    dense: DenseBlock


@borrowing_kernel
def score_classes(layout: Layout, w: Array, rows: Features, row: int, nodes: Array, scores: Array) -> None:
    """scores[c] = Σ over the nodes of c of ⟨w[node], x[row]⟩. `nodes` [1, node] is scratch space."""
    paths = layout.paths
    for node in range(nodes.shape[1]):
        nodes[0, node] = 0.0
    add_scores(layout.table, w, rows.sparse, row, nodes)
    if rows.dense.end:
        add_block_scores(rows.dense, w, row, nodes)
    if paths.shape[1] == 1 and len(paths) == nodes.shape[1]:  # flat classes
        for label in range(unsigned(len(paths))):
            scores[label] = nodes[0, unsigned(paths[label, 0])]
        return
    for label in range(len(paths)):
        total = nodes[0, unsigned(paths[label, 0])]
        for depth in range(1, paths.shape[1]):
            if paths[label, depth] >= 0:
                total += nodes[0, paths[label, depth]]
        scores[label] = total


@borrowing_kernel
def score_all(layout: Layout, w: Array, rows: Features, indices: Array, nodes: Array, scores: Array) -> None:
    """Fill scores [example, class]."""
    for k in range(len(indices)):
        score_classes(layout, w, rows, indices[k], nodes, scores[k])


@borrowing_kernel
def _tree_loss(paths: Array, gold: int, label: int) -> float:
    """Half the number of nodes that lie on only one of the two paths."""
    steps = 0
    for depth in range(paths.shape[1]):
        if paths[gold, depth] != paths[label, depth]:
            if paths[gold, depth] >= 0:
                steps += 1
            if paths[label, depth] >= 0:
                steps += 1
    return steps / 2


@borrowing_kernel
def _best_wrong_class(scores: Array, gold: int) -> int:
    """The best other class if it comes within 1 of the gold class, or else `gold`. This overwrites scores[gold]."""
    best, best_score = gold, scores[gold] - 1
    scores[gold] = -np.inf
    for label in range(unsigned(len(scores))):
        if scores[label] > best_score:
            best, best_score = signed(label), scores[label]
    return best


@borrowing_kernel
def _violation(loss: float, margin: float, power: float) -> float:
    """H is Δ − margin under margin rescaling, and else Δ^power · (1 − margin), for a power of 0, ½ or 1."""
    if power == MARGIN:
        return loss - margin
    if power == 0:
        return 1 - margin
    if power == 1:
        return loss * (1 - margin)
    return np.sqrt(loss) * (1 - margin)


@borrowing_kernel
def most_violated(
    layout: Layout,
    w: Array,
    rows: Features,
    golds: Array,
    indices: Array,
    power: float,
    nodes: Array,
    scores: Array,
    found: Array,
    losses: Array,
) -> None:
    """Fill `found` [example] with the class of largest H, or the gold class where none is violated.

    `losses` [example] gets its Δ. `nodes` [1, node] and `scores` [class] are scratch space.
    """
    paths, costs = layout.paths, layout.costs
    for k in range(len(indices)):
        gold = golds[indices[k]]
        prefetch_rows(rows.sparse, indices, k)
        score_classes(layout, w, rows, indices[k], nodes, scores)
        if len(costs) == 0 and not layout.tree_loss:  # with 0/1 loss every formulation wants the best wrong class
            found[k] = _best_wrong_class(scores, gold)
            losses[k] = 0.0 if found[k] == gold else 1.0
            continue
        worst, worst_loss, largest = gold, 0.0, 0.0
        for label in range(len(scores)):
            loss = costs[gold, label] if len(costs) else _tree_loss(paths, gold, label)
            violation = _violation(loss, scores[gold] - scores[label], power)
            if violation > largest and label != gold:
                worst, worst_loss, largest = label, loss, violation
        found[k] = worst
        losses[k] = worst_loss


@borrowing_kernel
def differences(paths: Array, size: int, golds: Array, found: Array, out: Rows) -> None:
    """Write a row for each example to `out`: +1 for each node on the gold path alone, and −1 for each on the other.

    The rows are by reference, so a node's index is `size`, the length of w, plus its number.
    """
    starts, indices, values = out
    at = 0
    for k in range(len(golds)):
        starts[k] = at
        for depth in range(paths.shape[1]):
            added, removed = paths[golds[k], depth], paths[found[k], depth]
            if added == removed:
                continue
            for node, sign in ((added, 1.0), (removed, -1.0)):
                if node >= 0:
                    indices[at], values[at] = size + node, sign
                    at += 1
    starts[len(golds)] = at
