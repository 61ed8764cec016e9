"""Compiled scoring and search over classes.

A class is a path of nodes, and Ψ puts x in the block of each. Flat classes are their own single node.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, Rows, add_scores, borrowing_kernel, emit_pairs, prefetch_rows, signed, unsigned

MARGIN = -1.0


class Layout(NamedTuple):
    """`paths` [class, depth] lists nodes from the top, padded with -1. `costs` [gold, class] is Δ.

    Without costs, Δ is half the distance between the paths if `tree_loss`, else 0/1.
    """

    table: Any
    paths: Array
    costs: Array
    tree_loss: bool


@borrowing_kernel
def score_classes(layout: Layout, w: Array, rows: Rows, row: int, nodes: Array, scores: Array) -> None:
    """scores[c] = Σ over the nodes of c of ⟨w[node], x[row]⟩. `nodes` [1, node] is scratch space."""
    paths = layout.paths
    for node in range(nodes.shape[1]):
        nodes[0, node] = 0.0
    add_scores(layout.table, w, rows, row, nodes)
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
def score_all(layout: Layout, w: Array, rows: Rows, indices: Array, nodes: Array, scores: Array) -> None:
    """Fill scores [example, class]."""
    for k in range(len(indices)):
        score_classes(layout, w, rows, indices[k], nodes, scores[k])


@borrowing_kernel
def _tree_loss(paths: Array, gold: int, label: int) -> float:
    steps = 0
    for depth in range(paths.shape[1]):
        if paths[gold, depth] != paths[label, depth]:
            steps += signed(paths[gold, depth] >= 0) + signed(paths[label, depth] >= 0)
    return steps / 2


@borrowing_kernel
def most_violated(
    layout: Layout,
    w: Array,
    rows: Rows,
    golds: Array,
    indices: Array,
    power: float,
    scratch: tuple[Array, Array],
    found: tuple[Array, Array],
) -> None:
    """Fill `found` = (class, Δ) [example] with the class of largest H, or the gold class where none is violated."""
    nodes, scores = scratch
    paths, costs = layout.paths, layout.costs
    for k in range(len(indices)):
        gold = golds[indices[k]]
        prefetch_rows(rows, indices, k)
        score_classes(layout, w, rows, indices[k], nodes, scores)
        worst, worst_loss, largest = gold, 0.0, 0.0
        if not len(costs) and not layout.tree_loss:  # with 0/1 loss every formulation wants the best wrong class
            rival, scores[gold] = scores[gold] - 1, -np.inf
            for label in range(unsigned(len(scores))):
                worst, rival = (signed(label), scores[label]) if scores[label] > rival else (worst, rival)
            found[0][k], found[1][k] = worst, worst != gold
            continue
        for label in range(len(scores)):
            loss = costs[gold, label] if len(costs) else _tree_loss(paths, gold, label)
            margin = scores[gold] - scores[label]
            if power == MARGIN:
                violation = loss - margin
            else:
                violation = (loss if power == 1 else np.sqrt(loss) if power else 1.0) * (1 - margin)
            if violation > largest and label != gold:
                worst, worst_loss, largest = label, loss, violation
        found[0][k], found[1][k] = worst, worst_loss


@borrowing_kernel
def differences(layout: Layout, rows: Rows, indices: Array, plus: Array, minus: Array, out: Rows) -> None:
    """Write Ψ(x, plus[k]) − Ψ(x, minus[k]) for each example to `out`. A class of -1 has Ψ = 0."""
    paths, starts, entries = layout.paths, out[0], (out[1], out[2])
    at = 0
    for k in range(len(indices)):
        starts[k] = at
        for depth in range(paths.shape[1]):
            added = paths[plus[k], depth] if plus[k] >= 0 else -1
            removed = paths[minus[k], depth] if minus[k] >= 0 else -1
            if added != removed and added >= 0:
                at = emit_pairs(layout.table, rows, indices[k], added, 1.0, entries, at)
            if added != removed and removed >= 0:
                at = emit_pairs(layout.table, rows, indices[k], removed, -1.0, entries, at)
    starts[len(indices)] = at
