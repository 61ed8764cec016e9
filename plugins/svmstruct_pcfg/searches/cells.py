"""Keeping several trees for each node of a full forest: the k best, or those that could be the most violated.

    kept[head] = those to keep of edge + left + right, over the head's edges and kept[left] × kept[right]

The violation rises with the score and the wrong brackets and falls with the correct ones, so a tree that another
beats on all three is of no use. Those that are left form the Pareto frontier.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_pcfg.searches.forest import EDGE, EDGES, MAX_EDGES, NODES, ROOT, Forest, trace
from svmstruct_pcfg.searches.inputs import NONE, PART, GrammarTables

# A cell is one tree under a node: its totals, the edge at its top, and the cells under that edge.
CELL = np.dtype(
    [("score", np.float64)] + [(name, np.int32) for name in ("correct", "wrong", "edge", "left", "right")], align=True
)
EMPTY = 0  # the cell of the empty tree, which stands in for a missing tail
FRONTIER = 0  # in place of k
_ROUNDING = 1e-9


class _Pruned(NamedTuple):
    """The edges that some tree with a score above `floor` uses, as a linked list for each head."""

    floor: float
    outside: Array  # [node]: the best score of the rest of a tree
    first_edge: Array  # [node], or NONE
    next_edge: Array  # [edge], or NONE


@kernel
def kept_cells(forest: Forest, floor: float, k: int) -> tuple[Array, int, int]:
    """Of the trees that score above `floor`, the k best with the best first, or else the FRONTIER.

    Returns all cells, and the first and the stop of the root's. Past MAX_EDGES cells it raises OverflowError.
    """
    pruned, nodes = _prune(forest, floor), forest.header[NODES]
    cells, starts = np.empty(4 * nodes + 16, CELL), np.empty(nodes + 1, np.int64)
    while not _fill(forest, pruned, k, cells, starts):
        if len(cells) >= MAX_EDGES:
            raise OverflowError
        cells = np.empty(min(4 * len(cells), MAX_EDGES), CELL)
    first, stop = _cells_of(starts, forest.header[ROOT])
    return cells, first, stop


@kernel
def _prune(forest: Forest, floor: float) -> _Pruned:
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
    return _Pruned(floor, outside, first_edge, next_edge)


@borrowing_kernel
def _fill(forest: Forest, pruned: _Pruned, k: int, cells: Array, starts: Array) -> bool:
    """Give each node its `cells[starts[node]:starts[node + 1]]`. False means that `cells` is too small."""
    cells[EMPTY]["score"], cells[EMPTY]["correct"], cells[EMPTY]["wrong"] = 0.0, 0, 0
    starts[0] = EMPTY + 1
    for node in range(len(pruned.outside)):
        first = end = starts[node]
        number = pruned.first_edge[node]
        while number != NONE:
            edge = forest.edges[number]
            for left in range(*_cells_of(starts, edge["left"])):
                for right in range(*_cells_of(starts, edge["right"])):
                    if end == len(cells):
                        return False
                    score = edge["weight"] + cells[left]["score"] + cells[right]["score"]
                    is_above_floor = score + pruned.outside[node] > pruned.floor
                    if k == FRONTIER:
                        if is_above_floor:
                            _set_cell(cells, end, score, edge, number, left, right)
                            end = _admit(cells, first, end)
                    elif is_above_floor and (end - first < k or score > cells[end - 1]["score"]):
                        end = min(end + 1, first + k)
                        _set_cell(cells, _free_slot(cells, first, end, score), score, edge, number, left, right)
                    else:
                        break  # the rest of the sorted list is no better
            number = pruned.next_edge[number]
        starts[node + 1] = end
    return True


@borrowing_kernel
def _cells_of(starts: Array, node: int) -> tuple[int, int]:
    """The first and the stop of a node's cells."""
    if node == NONE:
        return EMPTY, EMPTY + 1
    return starts[node], starts[node + 1]


@borrowing_kernel
def _set_cell(cells: Array, slot: int, score: float, edge: Any, edge_number: int, left: int, right: int) -> None:
    cell = cells[slot]
    cell["score"] = score
    cell["correct"] = edge["correct"] + cells[left]["correct"] + cells[right]["correct"]
    cell["wrong"] = edge["wrong"] + cells[left]["wrong"] + cells[right]["wrong"]
    cell["edge"], cell["left"], cell["right"] = edge_number, left, right


@borrowing_kernel
def _admit(cells: Array, first: int, candidate: int) -> int:
    """Unless it is beaten, add the candidate to the cells before it, and drop those it beats. Returns their end."""
    score, correct, wrong = cells[candidate]["score"], cells[candidate]["correct"], cells[candidate]["wrong"]
    end = candidate
    for slot in range(candidate - 1, first - 1, -1):
        cell = cells[slot]
        if cell["score"] >= score and cell["correct"] <= correct and cell["wrong"] >= wrong:
            return end
        if cell["score"] <= score and cell["correct"] >= correct and cell["wrong"] <= wrong:
            end -= 1
            cells[slot] = cells[end]
    cells[end] = cells[candidate]
    return end + 1


@borrowing_kernel
def _free_slot(cells: Array, first: int, end: int, score: float) -> int:
    """Free the place of `score` in the sorted cells first:end, by moving the worse ones down over the last."""
    slot = end - 1
    while slot > first and cells[slot - 1]["score"] < score:
        cells[slot] = cells[slot - 1]
        slot -= 1
    return slot


@kernel
def tree_of(grammar: GrammarTables, forest: Forest, cells: Array, root_cell: int, room: int) -> Array:
    """The parts of a cell's tree, of which there are at most `room`."""
    # Its edges are linked to each other as `trace` takes them, with the root at 0.
    edges, queue = np.empty(3 * room, EDGE), np.empty(3 * room, np.int64)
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
    parts = np.empty(room, PART)
    return parts[: trace(grammar, edges, 0, parts).size]
