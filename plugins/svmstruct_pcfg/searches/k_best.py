"""The k best trees of a full forest."""

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_pcfg.searches.cells import Pruned, cells_of, more_cells, new_cells, prune
from svmstruct_pcfg.searches.forest import ROOT, Forest
from svmstruct_pcfg.searches.inputs import NONE


@kernel
def k_best_cells(forest: Forest, floor: float, k: int) -> tuple[Array, int, int]:
    """The k best trees that score above `floor`, best first: all cells, and the first and the stop of the root's.

    best[head] = the k highest of weight + left + right, over the head's edges and best[left] × best[right]
    """
    pruned = prune(forest, floor)
    cells, starts = new_cells(forest)
    while not _fill(forest, pruned, k, cells, starts):
        cells = more_cells(cells)
    first, stop = cells_of(starts, forest.header[ROOT])
    return cells, first, stop


@borrowing_kernel
def _fill(forest: Forest, pruned: Pruned, k: int, cells: Array, starts: Array) -> bool:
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
                    has_place = end - first < k or score > cells[end - 1]["score"]
                    if not (has_place and score + pruned.outside[node] > pruned.floor):
                        break  # the rest of the sorted list is no better
                    end = min(end + 1, first + k)
                    cell = cells[_free_slot(cells, first, end, score)]
                    cell["score"] = score
                    cell["correct"] = edge["correct"] + cells[left]["correct"] + cells[right]["correct"]
                    cell["wrong"] = edge["wrong"] + cells[left]["wrong"] + cells[right]["wrong"]
                    cell["edge"], cell["left"], cell["right"] = number, left, right
            number = pruned.next_edge[number]
        starts[node + 1] = end
    return True


@borrowing_kernel
def _free_slot(cells: Array, first: int, end: int, score: float) -> int:
    """Free the place of `score` in the sorted cells first:end, by moving the worse ones down over the last."""
    slot = end - 1
    while slot > first and cells[slot - 1]["score"] < score:
        cells[slot] = cells[slot - 1]
        slot -= 1
    return slot
