"""The search over classes, each of which is a path of nodes. Flat classes are their own single node.

`paths` [class, depth] lists nodes from the top, padded with -1.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, unsigned

# The `power` that stands for margin rescaling.
MARGIN = -1.0


class Loss(NamedTuple):
    """`costs` [gold, class] is Δ. Without them, Δ is half the distance between the paths if `by_tree`, else 0/1."""

    costs: Array
    by_tree: bool


@kernel
def class_scores(paths: Array, nodes: Array) -> Array:
    """scores[example, class] = Σ over the class's path of nodes[example, node]."""
    scores = np.empty((len(nodes), len(paths)))
    for k in range(len(nodes)):
        for label in range(len(paths)):
            total = nodes[k, unsigned(paths[label, 0])]
            for depth in range(1, paths.shape[1]):
                if paths[label, depth] >= 0:
                    total += nodes[k, unsigned(paths[label, depth])]
            scores[k, label] = total
    return scores


@kernel
def node_sums(paths: Array, of_classes: Array, node_count: int) -> Array:
    """The transpose of `class_scores`."""
    sums = np.zeros((len(of_classes), node_count))
    for k in range(len(of_classes)):
        for label in range(len(paths)):
            for depth in range(paths.shape[1]):
                if paths[label, depth] >= 0:
                    sums[k, unsigned(paths[label, depth])] += of_classes[k, label]
    return sums


@borrowing_kernel
def _loss(paths: Array, loss: Loss, gold: int, label: int) -> float:
    if len(loss.costs):
        return loss.costs[gold, label]
    if not loss.by_tree:
        return 1.0
    steps = 0  # the nodes that lie on only one of the two paths
    for depth in range(paths.shape[1]):
        if paths[gold, depth] != paths[label, depth]:
            if paths[gold, depth] >= 0:
                steps += 1
            if paths[label, depth] >= 0:
                steps += 1
    return steps / 2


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
    paths: Array, loss: Loss, scores: Array, golds: Array, power: float, found: Array, losses: Array
) -> None:
    """From scores [example, class], fill `found` with the class of largest H, or the gold one if none is violated.

    `losses` [example] gets its Δ.
    """
    for k in range(len(scores)):
        gold = golds[k]
        worst, worst_loss, largest = gold, 0.0, 0.0
        for label in range(len(paths)):
            cost = _loss(paths, loss, gold, label)
            violation = _violation(cost, scores[k, gold] - scores[k, label], power)
            if violation > largest and label != gold:
                worst, worst_loss, largest = label, cost, violation
        found[k], losses[k] = worst, worst_loss


def normalise(scores: Array) -> tuple[Array, Array]:
    """log Z [...] and the probabilities [..., class], for scores [..., class]."""
    top = scores.max(axis=-1, keepdims=True)
    masses = np.exp(scores - top)
    totals = masses.sum(axis=-1, keepdims=True)
    return (top + np.log(totals))[..., 0], masses / totals
