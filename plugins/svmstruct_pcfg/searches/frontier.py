"""The trees of a full forest that could be the most violated.

The violation rises with the score and the wrong brackets and falls with the correct ones, so a tree that another
beats on all three is of no use. Those that are left form the Pareto frontier.
"""

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_pcfg.searches.cells import Pruned, cells_of, more_cells, new_cells, prune
from svmstruct_pcfg.searches.forest import ROOT, Forest
from svmstruct_pcfg.searches.inputs import NONE


@kernel
def frontier_cells(forest: Forest, floor: float) -> tuple[Array, int, int]:
    """The frontier of the trees that score above `floor`: all cells, and the first and the stop of the root's.

    frontier[head] = the unbeaten among edge + left + right, over the head's edges and frontier[left] × frontier[right]
    """
    pruned = prune(forest, floor)
    cells, starts = new_cells(forest)
    while not _fill(forest, pruned, cells, starts):
        cells = more_cells(cells)
    first, stop = cells_of(starts, forest.header[ROOT])
    return cells, first, stop


@borrowing_kernel
def _fill(forest: Forest, pruned: Pruned, cells: Array, starts: Array) -> bool:
    """False means that `cells` is too small."""
    for node in range(len(pruned.outside)):
        first = end = starts[node]
        number = pruned.first_edge[node]
        while number != NONE:
            edge = forest.edges[number]
            for left in range(*cells_of(starts, edge["left"])):
                for right in range(*cells_of(starts, edge["right"])):
                    if end == len(cells):
                        return False
                    score = edge["weight"] + cells[left]["score"] + cells[right]["score"]
                    if score + pruned.outside[node] > pruned.floor:
                        candidate = cells[end]
                        candidate["score"] = score
                        candidate["correct"] = edge["correct"] + cells[left]["correct"] + cells[right]["correct"]
                        candidate["wrong"] = edge["wrong"] + cells[left]["wrong"] + cells[right]["wrong"]
                        candidate["edge"], candidate["left"], candidate["right"] = number, left, right
                        end = _admit(cells, first, end)
            number = pruned.next_edge[number]
        starts[node + 1] = end
    return True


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
