"""Kernels over what outputs use, as choices (see `Labelling`) or as counts (see `Found`).

What is gold is stored for all examples: example i has the choices `starts[i]:starts[i + 1]`, or row i of the counts.
What was found, and the scores, are those of the examples at `indices`, end to end.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, Rows
from svmstruct.compiled.decorators import borrowing_kernel, kernel, unsigned
from svmstruct.structure.parts.answers import UNUSED


class Costs(NamedTuple):
    """A wrong option of a choice in example i costs scales[i] · matrix[rows[choice], option].

    An empty matrix is all 1. A part that only one of two outputs uses costs scales[i] · `most`.
    """

    scales: Array
    matrix: Array
    rows: Array
    most: float


@borrowing_kernel
def add_costs(starts: Array, indices: Array, gold: Array, costs: Costs, scores: Array) -> None:
    """To scores [choice, option], add what each option costs more than leaving the part unused."""
    done = 0
    for i in indices:
        scale = costs.scales[i]
        for choice in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            if gold[choice] == UNUSED:
                for option in range(scores.shape[1]):
                    scores[done, option] += scale * costs.most
            elif len(costs.matrix):
                for option in range(scores.shape[1]):
                    scores[done, option] += scale * (costs.matrix[costs.rows[choice], option] - costs.most)
            else:
                scores[done, gold[choice]] -= scale
            done += 1


@kernel
def choice_differences(
    starts: Array, indices: Array, gold: Array, found: Array, options: int, costs: Costs, firsts: Array, losses: Array
) -> Rows:
    """The cells of the choices that differ, numbered from `firsts` [example], with +1 for gold and −1 for found.

    Their costs are added to `losses` [example].
    """
    row_starts = np.zeros(len(indices) + 1, np.int64)
    cells, signs = np.empty(2 * len(found), np.uint32), np.empty(2 * len(found))
    done = at = 0
    for k in range(len(indices)):
        first, cost = starts[indices[k]], 0.0
        for place in range(starts[indices[k] + 1] - first):
            right, other = gold[unsigned(first + place)], found[unsigned(done)]
            done += 1
            if right == other:
                continue
            has_own_cost = len(costs.matrix) > 0 and right != UNUSED and other != UNUSED
            cost += costs.matrix[costs.rows[first + place], other] if has_own_cost else costs.most
            for option, sign in ((right, 1.0), (other, -1.0)):
                if option != UNUSED:
                    cells[at], signs[at] = firsts[k] + place * options + option, sign
                    at += 1
        losses[k] += costs.scales[indices[k]] * cost
        row_starts[k + 1] = at
    return row_starts, cells[:at], signs[:at]


@kernel
def count_differences(gold: Rows, indices: Array, found: Rows, firsts: Array, zeros: Array) -> Rows:
    """Gold less found, without what cancels, and numbered from `firsts`. `zeros` has room for any example's cells."""
    gold_starts, gold_cells, gold_counts = gold
    found_starts, found_cells, found_counts = found
    room = found_starts[-1]
    for i in indices:
        room += gold_starts[i + 1] - gold_starts[i]
    row_starts, cells, counts = np.zeros(len(indices) + 1, np.int64), np.empty(room, np.uint32), np.empty(room)
    at = 0
    for k in range(len(indices)):
        end = at
        for entry in range(unsigned(gold_starts[indices[k]]), unsigned(gold_starts[indices[k] + 1])):
            zeros[gold_cells[entry]] += gold_counts[entry] if len(gold_counts) else 1.0
            cells[unsigned(end)] = gold_cells[entry]
            end += 1
        for entry in range(unsigned(found_starts[k]), unsigned(found_starts[k + 1])):
            zeros[found_cells[entry]] -= found_counts[entry] if len(found_counts) else 1.0
            cells[unsigned(end)] = found_cells[entry]
            end += 1
        for entry in range(unsigned(at), unsigned(end)):
            cell = cells[entry]
            if zeros[cell] != 0:
                cells[at], counts[at], zeros[cell] = firsts[k] + cell, zeros[cell], 0.0
                at += 1
        row_starts[k + 1] = at
    return row_starts, cells[:at], counts[:at]


@kernel
def side_by_side(left: Rows, right: Rows) -> Rows:
    """Each row of `left`, followed by the same row of `right`. Both have their values."""
    size = left[0][-1] + right[0][-1]
    row_starts, indices, values = np.zeros(len(left[0]), np.int64), np.empty(size, np.uint32), np.empty(size)
    at = 0
    for row in range(len(row_starts) - 1):
        for entry in range(unsigned(left[0][row]), unsigned(left[0][row + 1])):
            indices[unsigned(at)], values[unsigned(at)] = left[1][entry], left[2][entry]
            at += 1
        for entry in range(unsigned(right[0][row]), unsigned(right[0][row + 1])):
            indices[unsigned(at)], values[unsigned(at)] = right[1][entry], right[2][entry]
            at += 1
        row_starts[row + 1] = at
    return row_starts, indices, values


@borrowing_kernel
def first_misfit(starts: Array, cells: Array, limits: Array) -> int:
    """The first row that names a cell from its limit on, or -1."""
    for row in range(len(limits)):
        highest = -1
        for entry in range(unsigned(starts[row]), unsigned(starts[row + 1])):
            highest = max(highest, cells[entry])
        if highest >= limits[row]:
            return row
    return -1


@borrowing_kernel
def take_off_gold(
    gold: Rows, indices: Array, sizes: Array, scores: Array, is_shared: bool, table: Array, sums: Array
) -> None:
    """Take the gold counts off the flat `table` of probabilities, unless that is empty.

    Example i has `sizes[i]` cells in it, and as many `scores`, unless all share those. `sums[0]` [example] gains the
    gold score, and `sums[1]`, if there is one, the product of the scores with what is left in the table.
    """
    starts, cells, counts = gold
    done = 0
    for k in range(len(indices)):
        i, first = indices[k], 0 if is_shared else done
        for entry in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            count = counts[entry] if len(counts) else 1.0
            sums[0, k] += count * scores[first + cells[entry]]
            if len(table):
                table[done + cells[entry]] -= count
        if len(sums) > 1:
            product = 0.0
            for cell in range(unsigned(sizes[i])):
                slope, score = table[unsigned(done) + cell], scores[unsigned(first) + cell]
                product += slope * (score if slope != 0 else 0.0)  # a label that is not allowed scores −∞
            sums[1, k] += product
        done += sizes[i]


@borrowing_kernel
def forbid_others(allowed: Rows, starts: Array, indices: Array, kept: Array, scores: Array) -> None:
    """Give −∞ in scores [part, label] to the labels that a part's row leaves out. `kept` [label] is scratch space."""
    row_starts, labels, _ = allowed
    done = 0
    for i in indices:
        for part in range(starts[i], starts[i + 1]):
            if row_starts[part] < row_starts[part + 1]:
                for label in range(len(kept)):
                    kept[label], scores[done, label] = scores[done, label], -np.inf
                for entry in range(row_starts[part], row_starts[part + 1]):
                    scores[done, labels[entry]] = kept[labels[entry]]
            done += 1
