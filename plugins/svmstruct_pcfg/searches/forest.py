"""A sentence's parses as a hypergraph, whose nodes and edges are in topological order."""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_pcfg.searches.inputs import NONE, GrammarTables

# The kinds of edge. The label of a RULE is its rule, that of a CHAIN its unary chain, and that of a WORD its tag.
JOIN, RULE, CHAIN, WORD = range(4)
# The tails `left` and `right` are nodes or NONE. `correct` and `wrong` count the edge's own brackets against the gold
# tree. Only a CHAIN and a WORD have their span.
EDGE = np.dtype(
    [("weight", np.float64)]
    + [(name, np.int32) for name in ("head", "left", "right", "label")]
    + [(name, np.int16) for name in ("start", "end")]
    + [(name, np.int8) for name in ("kind", "correct", "wrong")],
    align=True,
)
NODES, EDGES, ROOT = range(3)  # the entries of `Forest.header`
FIRST_ROOM = 2**16
MAX_EDGES = 2**25


class Forest(NamedTuple):
    """A full forest has every edge. A Viterbi forest has only each node's best edge, at the node's number."""

    is_full: bool
    edges: Array  # [room] of EDGE
    inside: Array  # [room]: each node's best score
    header: Array  # how many NODES and EDGES there are, and the ROOT node, which is NONE without a parse


class Traced(NamedTuple):
    """How many parts a tree has, and how many of its brackets are correct and wrong."""

    size: int
    correct: int
    wrong: int


@kernel
def new_forest(is_full: bool, room: int) -> Forest:
    return Forest(is_full, np.empty(room, EDGE), np.empty(room), np.zeros(3, np.int64))


@kernel
def full_forest() -> Forest:
    return new_forest(True, FIRST_ROOM)


@kernel
def viterbi_forest() -> Forest:
    return new_forest(False, FIRST_ROOM)


@borrowing_kernel
def has_parse(forest: Forest) -> bool:
    return forest.header[ROOT] != NONE


@borrowing_kernel
def add_node(forest: Forest) -> int:
    node = forest.header[NODES]
    forest.inside[node] = -np.inf
    forest.header[NODES] += 1
    return node


@borrowing_kernel
def set_edge(edge: Any, head: int, left: int, right: int, weight: float, kind: int, label: int) -> None:
    edge["head"], edge["left"], edge["right"] = head, left, right
    edge["weight"], edge["kind"], edge["label"] = weight, kind, label
    edge["correct"], edge["wrong"] = 0, 0


@borrowing_kernel
def add_unary_edge(forest: Forest, head: int, tail: int, weight: float, kind: int, label: int) -> int:
    """inside[head] = max(inside[head], weight + inside[tail]). Returns the edge's number, or NONE if it is not kept."""
    score = weight
    if tail != NONE:
        score += forest.inside[tail]
    if forest.is_full:
        number = forest.header[EDGES]
        forest.header[EDGES] += 1
    elif score > forest.inside[head]:
        number = head
    else:
        return NONE
    set_edge(forest.edges[number], head, tail, NONE, weight, kind, label)
    forest.inside[head] = max(forest.inside[head], score)
    return number


@kernel
def trace(grammar: GrammarTables, edges: Array, root: int, parts: Array) -> Traced:
    """Write to `parts` the tree under `root` in which `edges[node]` is each node's edge."""
    steps = grammar.steps
    size = correct = wrong = 0
    stack = np.empty(len(parts) + 1, np.int64)
    stack[0] = root
    depth = 1
    while depth > 0:
        depth -= 1
        edge = edges[stack[depth]]
        correct += edge["correct"]
        wrong += edge["wrong"]
        if edge["kind"] == CHAIN:
            for entry in range(steps.starts[edge["label"]], steps.starts[edge["label"] + 1]):
                step, part = steps.rows[entry], parts[size]
                part["symbol"], part["rule"] = step["symbol"], step["rule"]
                part["start"], part["end"] = edge["start"], edge["end"]
                size += 1
        elif edge["kind"] == RULE:  # it expands the bottom of the chain that was just written
            parts[size - 1]["rule"] = edge["label"]
        for tail in (edge["right"], edge["left"]):
            if tail != NONE:
                stack[depth] = tail
                depth += 1
    return Traced(size, correct, wrong)
