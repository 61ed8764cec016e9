"""A sentence's parses as a hypergraph, whose nodes and edges are in topological order."""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel

JOIN, RULE, CHAIN, WORD = range(4)
# `left` and `right` are nodes or -1. `correct` and `wrong` count the edge's own brackets against the gold tree.
# Only a CHAIN and a WORD have their span.
EDGE = np.dtype(
    [("weight", np.float64)]
    + [(name, np.int32) for name in ("head", "left", "right", "label")]
    + [(name, np.int16) for name in ("start", "end")]
    + [(name, np.int8) for name in ("kind", "correct", "wrong")],
    align=True,
)
# The columns of a tree's parts: its nodes in preorder. A tag's RULE_OF is -1.
SYMBOL, START, END, RULE_OF = range(4)
MAX_EDGES = 2**25


class Forest(NamedTuple):
    """With `keep_all` it has every edge; otherwise only each node's best, at the node's number.

    `counts` is (nodes, edges, root node or -1). `inside` has each node's best score.
    """

    keep_all: bool
    edges: Array
    inside: Array
    counts: Array


@kernel
def new_forest(keep_all: bool, room: int) -> Forest:
    return Forest(keep_all, np.empty(room, EDGE), np.empty(room), np.zeros(3, np.int64))


@borrowing_kernel
def new_node(forest: Forest) -> int:
    node = forest.counts[0]
    forest.inside[node] = -np.inf
    forest.counts[0] += 1
    return node


@borrowing_kernel
def link(
    forest: Forest, head: int, tails: tuple[int, int], weight: float, what: tuple[int, int, int, int, int, int]
) -> None:
    """Add an edge. `what` is (kind, label, start, end, correct, wrong)."""
    left, right = tails
    score = weight + (forest.inside[left] if left >= 0 else 0.0) + (forest.inside[right] if right >= 0 else 0.0)
    if forest.keep_all or score > forest.inside[head]:
        edge = forest.edges[forest.counts[1] if forest.keep_all else head]
        edge["weight"], edge["head"], edge["left"], edge["right"] = weight, head, left, right
        edge["kind"], edge["label"], edge["start"], edge["end"], edge["correct"], edge["wrong"] = what
        forest.counts[1] += forest.keep_all
        forest.inside[head] = max(forest.inside[head], score)


@kernel
def trace(grammar: Any, edges: Array, root: int, parts: Array) -> tuple[int, int, int]:
    """Write the parts of the tree in which `edges[node]` is each node's edge. Returns (parts, correct, wrong)."""
    starts, steps = grammar.steps
    stack, depth, count, correct, wrong, bottom = np.empty(len(parts) + 1, np.int64), 1, 0, 0, 0, 0
    stack[0] = root
    while depth:
        depth -= 1
        edge = edges[stack[depth]]
        correct, wrong = correct + edge["correct"], wrong + edge["wrong"]
        if edge["kind"] == CHAIN:
            for step in range(starts[edge["label"]], starts[edge["label"] + 1]):
                parts[count, SYMBOL], parts[count, RULE_OF] = steps[step, 0], steps[step, 1]
                parts[count, START], parts[count, END] = edge["start"], edge["end"]
                bottom, count = count, count + 1
        elif edge["kind"] == RULE:
            parts[bottom, RULE_OF] = edge["label"]
        for tail in (edge["right"], edge["left"]):
            if tail >= 0:
                stack[depth] = tail
                depth += 1
    return count, correct, wrong
