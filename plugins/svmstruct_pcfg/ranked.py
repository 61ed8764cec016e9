"""Searches that keep several trees per node of a forest: the k best, or those that could be the most violated."""

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_pcfg.forest import EDGE, MAX_EDGES, Forest

# A cell is one tree under a node: its totals, the edge at its top, and the cells under that edge.
CELL = np.dtype(
    [("score", np.float64)] + [(name, np.int32) for name in ("correct", "wrong", "edge", "left", "right")], align=True
)
_ROUNDING = 1e-9


@kernel
def _outside(forest: Forest, floor: float) -> tuple[Array, Array, Array]:
    """Each node's best outside score, and linked lists (first, next) of its edges that some tree above `floor` uses."""
    nodes, edges, root = forest.counts[0], forest.counts[1], forest.counts[2]
    inside, outside = forest.inside, np.full(nodes, -np.inf)
    first, following = np.full(nodes, -1, np.int32), np.empty(edges, np.int32)
    outside[root] = 0.0
    for number in range(edges - 1, -1, -1):
        edge = forest.edges[number]
        through = outside[edge["head"]] + edge["weight"]
        if through > -np.inf:
            for tail in (edge["left"], edge["right"]):
                through += inside[tail] if tail >= 0 else 0.0
            if through > floor:
                following[number], first[edge["head"]] = first[edge["head"]], number
                for tail in (edge["left"], edge["right"]):
                    if tail >= 0:
                        outside[tail] = max(outside[tail], through - inside[tail])
    return outside, first, following


@borrowing_kernel
def _place_among_best(cells: Array, first: int, end: int, score: float, k: int) -> tuple[int, int]:
    """Make room in a list that is sorted and at most k long. Returns the slot, or -1, and the new end."""
    if end - first == k and not score > cells[end - 1]["score"]:
        return -1, end
    end = min(end + 1, first + k)
    slot = end - 1
    while slot > first and cells[slot - 1]["score"] < score:
        cells[slot] = cells[slot - 1]
        slot -= 1
    return slot, end


@borrowing_kernel
def _place_on_frontier(cells: Array, first: int, end: int, score: float, correct: int, wrong: int) -> tuple[int, int]:
    """The violation rises with the score and the wrong brackets and falls with the correct ones, so a tree that is
    beaten on all three is of no use. Returns the slot, or -1, and the new end."""
    for slot in range(end - 1, first - 1, -1):
        cell = cells[slot]
        if cell["score"] >= score and cell["correct"] <= correct and cell["wrong"] >= wrong:
            return -1, end
        if cell["score"] <= score and cell["correct"] >= correct and cell["wrong"] <= wrong:
            end -= 1
            cells[slot] = cells[end]
    return end, end + 1


@kernel
def _fill_cells(forest: Forest, floor: float, k: int, cells: Array, starts: Array) -> bool:
    """False means that `cells` is too small. Cell 0 is the empty tree, which stands in for a missing tail."""
    outside, first_edge, next_edge = _outside(forest, floor)
    cells[0]["score"], cells[0]["correct"], cells[0]["wrong"], starts[0] = 0.0, 0, 0, 1
    for node in range(len(outside)):
        first = end = starts[node]
        number = first_edge[node]
        while number >= 0:
            edge = forest.edges[number]
            lefts = (starts[edge["left"]], starts[edge["left"] + 1]) if edge["left"] >= 0 else (0, 1)
            rights = (starts[edge["right"]], starts[edge["right"] + 1]) if edge["right"] >= 0 else (0, 1)
            for left in range(*lefts):
                for right in range(*rights):
                    score = edge["weight"] + cells[left]["score"] + cells[right]["score"]
                    correct = edge["correct"] + cells[left]["correct"] + cells[right]["correct"]
                    wrong = edge["wrong"] + cells[left]["wrong"] + cells[right]["wrong"]
                    if end == len(cells):
                        return False
                    slot = -1
                    if score + outside[node] > floor and k:
                        slot, end = _place_among_best(cells, first, end, score, k)
                    elif score + outside[node] > floor:
                        slot, end = _place_on_frontier(cells, first, end, score, correct, wrong)
                    if slot >= 0:
                        cell = cells[slot]
                        cell["score"], cell["correct"], cell["wrong"] = score, correct, wrong
                        cell["edge"], cell["left"], cell["right"] = number, left, right
                    elif k:
                        break  # the rest of the sorted list is no better
            number = next_edge[number]
        starts[node + 1] = end
    return True


@kernel
def ranked_trees(forest: Forest, floor: float, k: int) -> tuple[Array, int, int]:
    """The k best trees that score above `floor`, best first, or for k = 0 all that could be the most violated.

    Returns the cells, and the first and the stop of those of whole trees.
    """
    cells, starts = np.empty(4 * forest.counts[0] + 16, CELL), np.empty(forest.counts[0] + 1, np.int64)
    while not _fill_cells(forest, floor - _ROUNDING * (1 + abs(floor)), k, cells, starts):
        if len(cells) >= MAX_EDGES:
            raise OverflowError
        cells = np.empty(min(4 * len(cells), MAX_EDGES), CELL)
    return cells, starts[forest.counts[2]], starts[forest.counts[2] + 1]


@kernel
def derivation(forest: Forest, cells: Array, whole: int, most_parts: int) -> Array:
    """The edges of a cell's tree, linked to each other as `trace` takes them, with the root at 0."""
    edges, source = np.empty(3 * most_parts, EDGE), np.empty(3 * most_parts, np.int64)
    source[0], done, count = whole, 0, 1
    while done < count:
        cell = cells[source[done]]
        edges[done] = forest.edges[cell["edge"]]
        if cell["left"]:
            edges[done]["left"], source[count], count = count, cell["left"], count + 1
        if cell["right"]:
            edges[done]["right"], source[count], count = count, cell["right"], count + 1
        done += 1
    return edges
