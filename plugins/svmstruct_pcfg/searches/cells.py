"""What the searches share that keep several trees for each node of a full forest."""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_pcfg.searches.forest import EDGE, EDGES, MAX_EDGES, NODES, ROOT, Forest
from svmstruct_pcfg.searches.inputs import NONE

# A cell is one tree under a node: its totals, the edge at its top, and the cells under that edge.
CELL = np.dtype(
    [("score", np.float64)] + [(name, np.int32) for name in ("correct", "wrong", "edge", "left", "right")], align=True
)
EMPTY = 0  # the cell of the empty tree, which stands in for a missing tail
_ROUNDING = 1e-9


class Pruned(NamedTuple):
    """The edges that some tree with a score above `floor` uses, as a linked list for each head."""

    floor: float
    outside: Array  # [node]: the best score of the rest of a tree
    first_edge: Array  # [node], or NONE
    next_edge: Array  # [edge], or NONE


@kernel
def prune(forest: Forest, floor: float) -> Pruned:
    """outside[tail] = max over its edges of outside[head] + weight + inside[the other tail], from the root down."""
    floor -= _ROUNDING * (1 + abs(floor))
    nodes, edges, inside = forest.header[NODES], forest.header[EDGES], forest.inside
    outside = np.full(nodes, -np.inf)
    outside[forest.header[ROOT]] = 0.0
    first_edge, next_edge = np.full(nodes, NONE, np.int32), np.empty(edges, np.int32)
    for number in range(edges - 1, -1, -1):
        edge = forest.edges[number]
        best_through = outside[edge["head"]] + edge["weight"]
        if best_through == -np.inf:
            continue
        for tail in (edge["left"], edge["right"]):
            if tail != NONE:
                best_through += inside[tail]
        if best_through > floor:
            next_edge[number] = first_edge[edge["head"]]
            first_edge[edge["head"]] = number
            for tail in (edge["left"], edge["right"]):
                if tail != NONE:
                    outside[tail] = max(outside[tail], best_through - inside[tail])
    return Pruned(floor, outside, first_edge, next_edge)


@kernel
def new_cells(forest: Forest) -> tuple[Array, Array]:
    """Room for cells, and their starts [node + 1]: a node has `cells[starts[node]:starts[node + 1]]`."""
    nodes = forest.header[NODES]
    cells, starts = np.empty(4 * nodes + 16, CELL), np.empty(nodes + 1, np.int64)
    cells[EMPTY]["score"], cells[EMPTY]["correct"], cells[EMPTY]["wrong"] = 0.0, 0, 0
    starts[0] = EMPTY + 1
    return cells, starts


@kernel
def more_cells(cells: Array) -> Array:
    """More room, with only the empty tree in it. Past MAX_EDGES it raises OverflowError."""
    if len(cells) >= MAX_EDGES:
        raise OverflowError
    larger = np.empty(min(4 * len(cells), MAX_EDGES), CELL)
    larger[EMPTY] = cells[EMPTY]
    return larger


@borrowing_kernel
def cells_of(starts: Array, node: int) -> tuple[int, int]:
    """The first and the stop of a node's cells."""
    if node == NONE:
        return EMPTY, EMPTY + 1
    return starts[node], starts[node + 1]


@kernel
def derivation(forest: Forest, cells: Array, root_cell: int, most_parts: int) -> Array:
    """The edges of a cell's tree, linked to each other as `trace` takes them, with the root at 0."""
    edges, queue = np.empty(3 * most_parts, EDGE), np.empty(3 * most_parts, np.int64)
    queue[0] = root_cell
    done, queued = 0, 1
    while done < queued:
        cell = cells[queue[done]]
        edges[done] = forest.edges[cell["edge"]]
        if cell["left"] != EMPTY:
            edges[done]["left"] = queued
            queue[queued] = cell["left"]
            queued += 1
        if cell["right"] != EMPTY:
            edges[done]["right"] = queued
            queue[queued] = cell["right"]
            queued += 1
        done += 1
    return edges
