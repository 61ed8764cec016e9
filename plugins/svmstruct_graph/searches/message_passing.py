"""Sequential tree-reweighted message passing (Kolmogorov 2006): a good labelling, and a bound on the best score.

Scores are `unary` [node, label] and `pairwise` [edge, label of its first node, label of its second].
`messages[edge, side]` is what the edge tells the node at that side.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, offsets

_ROUNDING = 1e-10
# The search ends once a sweep lowers the bound by less than this share of its distance to the best score.
_STALLED = 0.002


class Adjacency(NamedTuple):
    """Node s is at the ends `ends[starts[s]:starts[s + 1]]`, each of which is 2 · edge + side.

    `nodes` has the node at each end. A node hands each edge the part `shares[s]` of its belief.
    """

    starts: Array
    ends: Array
    nodes: Array
    shares: Array

    @classmethod
    def of(cls, nodes: int, edges: Array) -> Adjacency:
        to_later, to_earlier = (np.bincount(own, minlength=nodes) for own in (edges.min(axis=1), edges.max(axis=1)))
        shares = 1 / np.maximum(np.maximum(to_later, to_earlier), 1)
        return cls(offsets(to_later + to_earlier), np.argsort(edges.ravel(), kind="stable"), edges.flatten(), shares)


@borrowing_kernel
def _normalise(scores: Array) -> float:
    top = scores[0]
    for label in range(1, len(scores)):
        if scores[label] > top:
            top = scores[label]
    for label in range(len(scores)):
        scores[label] -= top
    return top


@borrowing_kernel
def _send(table: Array, side: int, offered: Array, message: Array) -> None:
    """message[b] = max over a of offered[a] + table[a, b], or of table[b, a] if a is at the second side."""
    for b in range(len(message)):
        top = -np.inf
        for a in range(len(message)):
            score = offered[a] + (table[a, b] if side == 0 else table[b, a])
            top = score if score > top else top
        message[b] = top


@borrowing_kernel
def _sweep(graph: Adjacency, unary: Array, pairwise: Array, messages: Array, is_forward: bool, scratch: Array) -> float:
    """Each node in turn sends to those that are still to come. Returns an upper bound on every labelling's score.

    A score is the sum of the beliefs and of the edges less their messages. Each of those terms is left with a maximum
    of 0, so what was taken off them bounds it.
    """
    count, labels = unary.shape
    belief, offered, bound = scratch[0], scratch[1], 0.0
    for step in range(count):
        node = step if is_forward else count - 1 - step
        for label in range(labels):
            belief[label] = unary[node, label]
        for at in range(graph.starts[node], graph.starts[node + 1]):
            edge, side = graph.ends[at] // 2, graph.ends[at] % 2
            for label in range(labels):
                belief[label] += messages[edge, side, label]
        bound += _normalise(belief)
        for at in range(graph.starts[node], graph.starts[node + 1]):
            edge, side = graph.ends[at] // 2, graph.ends[at] % 2
            if (graph.nodes[2 * edge + 1 - side] > node) == is_forward:
                for label in range(labels):
                    offered[label] = graph.shares[node] * belief[label] - messages[edge, side, label]
                _send(pairwise[edge], side, offered, messages[edge, 1 - side])
                bound += _normalise(messages[edge, 1 - side])
    return bound


@borrowing_kernel
def _choose_labels(graph: Adjacency, unary: Array, pairwise: Array, messages: Array, labelling: Array) -> float:
    """Each node's best label, given the labels before it and the messages from after it. Returns the score."""
    count, labels = unary.shape
    total = 0.0
    for node in range(count):
        best, best_settled = -np.inf, 0.0
        for label in range(labels):
            settled, expected = unary[node, label], 0.0
            for at in range(graph.starts[node], graph.starts[node + 1]):
                edge, side = graph.ends[at] // 2, graph.ends[at] % 2
                other = graph.nodes[2 * edge + 1 - side]
                if other > node:
                    expected += messages[edge, side, label]
                elif side == 0:
                    settled += pairwise[edge, label, labelling[other]]
                else:
                    settled += pairwise[edge, labelling[other], label]
            if settled + expected > best:
                best, best_settled, labelling[node] = settled + expected, settled, label
        total += best_settled
    return total


@kernel
def good_labels(graph: Adjacency, unary: Array, pairwise: Array, most_sweeps: int) -> tuple[Array, float]:
    """The best labelling found, and by how much at most another scores higher."""
    count, labels = unary.shape
    messages, scratch = np.zeros((len(pairwise), 2, labels)), np.empty((2, labels))
    labelling, best_labelling = np.zeros(count, np.int64), np.zeros(count, np.int64)
    best, bound = -np.inf, np.inf
    for _ in range(most_sweeps):
        earlier_bound = bound
        for direction in range(2):
            bound = min(bound, _sweep(graph, unary, pairwise, messages, direction == 0, scratch))
        score = _choose_labels(graph, unary, pairwise, messages, labelling)
        if score > best:
            best, best_labelling, labelling = score, labelling, best_labelling
        if bound - best <= _ROUNDING * abs(best) or earlier_bound - bound < _STALLED * (bound - best):
            break
    return best_labelling, max(bound - best, 0.0)
